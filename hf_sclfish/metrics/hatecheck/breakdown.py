"""The arithmetic of the HateCheck metric. It imports numpy alone, so that it also runs from the Hub."""

from typing import Any

import numpy as np

NOTE = (
    "HateCheck's non-hateful cases include swearing and abuse of targets that are not protected groups, so a "
    "detector of all abuse is marked wrong for flagging them."
)


def hatecheck_scores(
    labels: Any, probabilities: Any, functionalities: Any, groups: Any, threshold: float = 0.5
) -> dict[str, Any]:
    labels, probabilities = np.asarray(labels), np.asarray(probabilities, dtype=float)
    if not (np.isin(labels, (0, 1)).all() and ((probabilities >= 0) & (probabilities <= 1)).all()):
        raise ValueError("References must be 0 or 1, and predictions probabilities of the abusive class.")
    correct = (probabilities >= threshold) == labels
    result: dict[str, Any] = {
        "hatecheck_accuracy": float(correct.mean()),
        "always_abusive_accuracy": float(labels.mean()),
    }
    for name, label in (("hateful", 1), ("non-hateful", 0)):
        result[f"label/{name}"] = float(correct[labels == label].mean()) if label in labels else None
    for kind, values in (("functionality", functionalities), ("target", groups)):
        names = np.array([value or "" for value in values])
        result |= {f"{kind}/{name}": float(correct[names == name].mean()) for name in np.unique(names) if name}
    return result | {"hatecheck_note": NOTE}
