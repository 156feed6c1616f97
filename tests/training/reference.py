"""The algorithm and its loss as a textbook would write them: `deepcopy`, padding and loops."""

import copy

import numpy as np
import torch
from transformers import get_linear_schedule_with_warmup


def contrastive_loss(features, labels, temperature):
    features = [feature / feature.norm() for feature in features]
    per_anchor = []
    for i, anchor in enumerate(features):
        others = [k for k in range(len(features)) if k != i]
        denominator = sum(torch.exp(anchor @ features[k] / temperature) for k in others)
        terms = [
            -torch.log(torch.exp(anchor @ features[j] / temperature) / denominator)
            for j in others
            if labels[j] == labels[i]
        ]
        if terms:
            per_anchor.append(sum(terms) / len(terms))
    return sum(per_anchor) / len(per_anchor)


def train(model, tokenizer, iterations, args):
    """`iterations` holds, for each iteration, one list of rows per inner step."""

    def adamw(module, rate):
        named = [(name, weight) for name, weight in module.named_parameters() if weight.requires_grad]
        exempt = {name for name, _ in named if "bias" in name or "LayerNorm" in name}
        groups = [
            {"params": [weight for name, weight in named if name not in exempt], "weight_decay": args.weight_decay},
            {"params": [weight for name, weight in named if name in exempt], "weight_decay": 0.0},
        ]
        return torch.optim.AdamW(groups, lr=rate, eps=args.adam_epsilon)

    def forward(module, rows):
        inputs = tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
        return module(**inputs, labels=torch.tensor([row["label"] for row in rows]), output_hidden_states=True)

    def step(module, optimizer, loss):
        loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), args.max_grad_norm)
        optimizer.step()
        optimizer.zero_grad()

    inner, outer = adamw(model, args.learning_rate), adamw(model, args.scl_learning_rate)
    schedules = [get_linear_schedule_with_warmup(each, args.warmup_steps, len(iterations)) for each in (inner, outer)]
    for number, minibatches in enumerate(iterations):
        rng = np.random.default_rng([args.seed, number])
        order = rng.permutation(len(minibatches))
        if "fish" in args.algorithm:
            clone = copy.deepcopy(model)
            optimizer = adamw(clone, args.learning_rate)
            optimizer.load_state_dict(inner.state_dict())
            for index in order:
                step(clone, optimizer, forward(clone, minibatches[index]).loss)
            inner.load_state_dict(optimizer.state_dict())
            with torch.no_grad():
                for theta, theta_tilde in zip(model.parameters(), clone.parameters(), strict=True):
                    theta += args.meta_learning_rate * (theta_tilde - theta)
        else:
            for index in order:
                step(model, inner, forward(model, minibatches[index]).loss)
        if "scl" in args.algorithm:
            pool = [row for minibatch in minibatches for row in minibatch]
            pool = [pool[index] for index in rng.permutation(len(pool))]
            size = args.per_device_train_batch_size
            for start in range(0, len(pool), len(minibatches[0])):
                losses = []
                for offset in range(start, start + len(minibatches[0]), size):
                    rows = pool[offset : offset + size]
                    labels = [row["label"] for row in rows]
                    if len(set(labels)) > 1:
                        features = forward(model, rows).hidden_states[-1][:, 0]
                        losses.append(contrastive_loss(features, labels, args.scl_temperature))
                if losses:
                    step(model, outer, sum(losses) / len(losses))
        for schedule in schedules:
            schedule.step()
