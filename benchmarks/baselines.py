"""SCL-Fish as a textbook writes it: a `deepcopy` of the model each iteration, and padded batches."""

import copy
import random
from collections.abc import Sequence
from typing import Any

import torch

from hf_sclfish import FishConfig
from hf_sclfish.training.contrastive import has_contrast, supervised_contrastive_loss

Rows = Sequence[dict[str, Any]]


def textbook_scl_fish(
    model: Any, tokenizer: Any, iterations: Sequence[Sequence[Rows]], args: FishConfig, padding: str
) -> None:
    def forward(module: Any, rows: Rows, **options: Any) -> tuple[Any, torch.Tensor]:
        texts = [row["text"] for row in rows]
        inputs = tokenizer(texts, padding=padding, truncation=True, max_length=args.max_length, return_tensors="pt")
        labels = torch.tensor([row["label"] for row in rows], device=args.device)
        with torch.autocast(args.device.type, torch.bfloat16, enabled=bool(args.bf16)):
            return module(**inputs.to(args.device), labels=labels, **options), labels

    def step(module: Any, optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), args.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()

    model.to(args.device).train()
    outer, moments, size = (
        torch.optim.AdamW(model.parameters(), args.contrastive_rate),
        None,
        args.per_device_train_batch_size,
    )
    for minibatches in iterations:
        clone = copy.deepcopy(model)
        inner = torch.optim.AdamW(clone.parameters(), args.learning_rate)
        if moments is not None:
            inner.load_state_dict(moments)
        for rows in minibatches:
            step(clone, inner, forward(clone, rows)[0].loss)
        moments = inner.state_dict()
        with torch.no_grad():
            for theta, theta_tilde in zip(model.parameters(), clone.parameters(), strict=True):
                theta += args.meta_learning_rate * (theta_tilde - theta)
        pool = [row for rows in minibatches for row in rows]
        random.shuffle(pool)
        for rows in (pool[start : start + size] for start in range(0, len(pool), size)):
            if has_contrast([row["label"] for row in rows]):
                outputs, labels = forward(model, rows, output_hidden_states=True)
                step(
                    model,
                    outer,
                    supervised_contrastive_loss(outputs.hidden_states[-1][:, 0], labels, args.scl_temperature),
                )
