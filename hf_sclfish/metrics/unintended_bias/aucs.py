"""The arithmetic of the unintended-bias metric. It imports nothing of ours, so that it also runs from the Hub."""

from typing import Any

import numpy as np
from scipy.stats import rankdata

MEASURES = ("subgroup_auc", "bpsn_auc", "bnsp_auc", "false_alarm_rate")


def bias_scores(labels: Any, probabilities: Any, groups: Any, threshold: float = 0.5) -> dict[str, Any]:
    labels, scores = np.asarray(labels), np.asarray(probabilities, dtype=float)
    if not (np.isin(labels, (0, 1)).all() and ((scores >= 0) & (scores <= 1)).all()):
        raise ValueError("References must be 0 or 1, and predictions probabilities of the abusive class.")
    abusive, names = labels == 1, np.array([group or "" for group in groups])
    by_group = {}
    for name in filter(None, np.unique(names).tolist()):
        inside = names == name
        harmless = scores[inside & ~abusive]
        by_group[name] = {
            "subgroup_auc": _auc(scores[inside & abusive], harmless),
            "bpsn_auc": _auc(scores[~inside & abusive], harmless),
            "bnsp_auc": _auc(scores[inside & abusive], scores[~inside & ~abusive]),
            "false_alarm_rate": float((harmless >= threshold).mean()) if len(harmless) else None,
        }
    result: dict[str, Any] = {}
    for measure in MEASURES:
        values = [value for each in by_group.values() if (value := each[measure]) is not None]
        result[f"worst_{measure}"] = (max if measure == "false_alarm_rate" else min)(values, default=None)
    result |= {f"{name}/{measure}": value for name, each in by_group.items() for measure, value in each.items()}
    undefined = [f"{key}: undefined, since one class is absent" for key, value in result.items() if value is None]
    return result | {"undefined_groups": undefined}


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float | None:
    if not len(positives) or not len(negatives):
        return None
    ranks = rankdata(np.concatenate([positives, negatives]))[: len(positives)]
    return float((ranks.mean() - (len(positives) + 1) / 2) / len(negatives))
