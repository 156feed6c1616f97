"""Run by `accelerate launch` for test_processes.py: trains each case, and saves every process's weights."""

import sys
from pathlib import Path

import torch
from peft import LoraConfig

from hf_sclfish import FishTrainer
from tests.toys import config, tiny_model, tiny_tokenizer, toy_dataset

CASES = {
    "fish": {"algorithm": "fish"},
    "scl-fish": {"weight_decay": 0.1},
    "accumulation": {"algorithm": "scl-erm", "gradient_accumulation_steps": 2},
    "lora": {"gradient_checkpointing": True},
    "padded": {"packing": False},
}


def train(folder, case, batch_size, resume=None):
    settings = CASES[case] | {
        "save_strategy": "steps",
        "save_steps": 3,
        "max_steps": 6,
        "eval_strategy": "epoch",
        "logging_steps": 3,
    }
    trainer = FishTrainer(
        tiny_model().double(),
        config(folder, per_device_train_batch_size=batch_size, use_cpu=True, log_gradient_cosine=True, **settings),
        train_dataset=toy_dataset(),
        eval_dataset=toy_dataset(rows=7, seed=1),
        processing_class=tiny_tokenizer(),
        peft_config=LoraConfig(r=2, target_modules="all-linear") if case == "lora" else None,
    )
    trainer.train(resume)
    return trainer


if __name__ == "__main__":
    root = Path(sys.argv[1])
    runs = [(case, case, None) for case in CASES] + [("resumed", "scl-fish", str(root / "scl-fish/checkpoint-3"))]
    for name, case, resume in runs:
        trainer = train(root / name, case, 2, resume)
        assert trainer.args.world_size == 2
        torch.save(trainer.model.state_dict(), root / f"{name}.{trainer.args.process_index}.pt")
