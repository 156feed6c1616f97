"""Filling a run's record from the trainer's settings and data."""

from dataclasses import fields
from enum import Enum
from importlib.metadata import version
from typing import Any

from .. import __version__
from .config import FishConfig

# Allow-lists, since other fields hold tokens and paths.
_ALWAYS = (
    *("algorithm", "learning_rate", "meta_learning_rate", "scl_learning_rate", "scl_temperature", "max_length"),
    *("per_device_train_batch_size", "warmup_steps", "bf16", "seed", "eval_strategy", "load_best_model_at_end"),
)
_UNLESS_DEFAULT = (
    *("scl_batch_size", "domain_column", "domains_per_step", "balance_classes", "erm_sampling", "packing"),
    *("attention_dropout", "num_train_epochs", "max_steps", "lr_scheduler_type", "lr_scheduler_kwargs", "optim"),
    *("weight_decay", "adam_beta1", "adam_beta2", "adam_epsilon", "gradient_accumulation_steps", "max_grad_norm"),
    *("label_smoothing_factor", "neftune_noise_alpha", "fp16", "data_seed", "eval_steps", "save_strategy"),
    *("save_steps", "save_on_each_node", "metric_for_best_model"),
)


def settings_of(args: FishConfig) -> dict[str, Any]:
    changed = [
        field.name
        for field in fields(args)
        if field.name in _UNLESS_DEFAULT and getattr(args, field.name) != field.default
    ]
    values = {name: getattr(args, name) for name in (*_ALWAYS, *changed)}
    return {name: value.value if isinstance(value, Enum) else value for name, value in values.items()}


def library_versions() -> dict[str, str]:
    return {"hf_sclfish": __version__} | {name: version(name) for name in ("transformers", "torch", "datasets")}
