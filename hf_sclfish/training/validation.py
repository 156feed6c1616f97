"""The default `compute_metrics`."""

from typing import Any

import numpy as np
from sklearn.metrics import f1_score
from transformers import EvalPrediction


def validation_metrics(prediction: EvalPrediction, platforms: np.ndarray | None = None) -> dict[str, float]:
    """Accuracy and macro-F1. Given each row's platform, they are means over the platforms that have several classes."""
    logits: Any = prediction.predictions[0] if isinstance(prediction.predictions, tuple) else prediction.predictions
    decisions, labels = logits.argmax(axis=-1), prediction.label_ids
    groups = [] if platforms is None else [platforms == name for name in np.unique(platforms)]
    groups = [rows for rows in groups if len(np.unique(labels[rows])) > 1] or [np.ones(len(labels), dtype=bool)]
    return {
        "accuracy": float(np.mean([np.mean(decisions[rows] == labels[rows]) for rows in groups])),
        "macro_f1": float(np.mean([f1_score(labels[rows], decisions[rows], average="macro") for rows in groups])),
    }
