"""`evaluate` modules. Each folder is whole by itself, so it loads offline by its path, or from the Hub once pushed."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError

__all__ = ["for_trainer", "metric_path"]

logger = logging.getLogger(__name__)

MODULES = ("cross_platform", "hatecheck", "unintended_bias")


def metric_path(name: str) -> str:
    """The path to give `evaluate.load` for `cross_platform`, `hatecheck` or `unintended_bias`."""
    if name not in MODULES:
        raise InputError(f"There is no metric {name!r}. Choose from {', '.join(MODULES)}.")
    return str(Path(__file__).parent / name)


def for_trainer(module: Any, abusive_class: int = 1, **columns: Sequence[Any]) -> Callable[[Any], dict[str, float]]:
    """
    Makes a `compute_metrics` function of a loaded or combined module.

    Args:
        module (`evaluate.EvaluationModule` or `evaluate.CombinedEvaluations`):
            What `evaluate.load` or `evaluate.combine` returned.
        abusive_class (`int`):
            The index of the abusive class among the model's outputs.
        **columns:
            The module's other inputs, such as `platforms`, in the order of the evaluation set.
    """
    from scipy.special import softmax

    def compute_metrics(prediction: Any) -> dict[str, float]:
        logits = prediction.predictions[0] if isinstance(prediction.predictions, tuple) else prediction.predictions
        scores = module.compute(
            predictions=softmax(logits, axis=-1)[:, abusive_class],
            references=(prediction.label_ids == abusive_class).astype(int),
            **{name: list(values) for name, values in columns.items()},
        )
        # Trainer's loggers take numbers only.
        if undefined := [name for name, value in scores.items() if value is None]:
            logger.warning("Undefined on this set, and so not logged: %s.", ", ".join(undefined))
        return {name: value for name, value in scores.items() if isinstance(value, int | float)}

    return compute_metrics
