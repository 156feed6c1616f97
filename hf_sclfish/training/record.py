"""Filling a run's record from the trainer's settings and data."""

from dataclasses import fields
from enum import Enum
from importlib.metadata import version
from typing import Any

from .. import __version__
from .config import FishConfig

# An allow-list, since other fields hold tokens and paths.
_TRAINER_SETTINGS = (
    *("max_steps", "lr_scheduler_type", "optim", "weight_decay", "adam_beta1", "adam_beta2", "adam_epsilon"),
    *("gradient_accumulation_steps", "max_grad_norm", "label_smoothing_factor", "neftune_noise_alpha", "fp16"),
    *("seed", "data_seed", "eval_strategy", "eval_steps", "save_strategy", "save_steps", "save_on_each_node"),
    *("load_best_model_at_end", "metric_for_best_model", "lr_scheduler_kwargs"),
)


def settings_of(args: FishConfig) -> dict[str, Any]:
    names = [field.name for field in fields(args) if field.name in (*FishConfig.__annotations__, *_TRAINER_SETTINGS)]
    values = {name: getattr(args, name) for name in names if not name.startswith("hub_")}
    return {name: value.value if isinstance(value, Enum) else value for name, value in values.items()}


def library_versions() -> dict[str, str]:
    return {"hf_sclfish": __version__} | {name: version(name) for name in ("transformers", "torch", "datasets")}
