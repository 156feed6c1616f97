"""Percentile intervals and paired tests. Every model is scored on the same resamples of a set's rows."""

from itertools import combinations
from typing import Any

import numpy as np

from ..metrics.cross_platform.scores import METRICS, BinaryScores
from ..results.evaluation import MEAN_TITLES, MEANS, Comparison, Estimate, Evaluation

TAILS = (0.025, 0.975)


def resampled(scorers: list[BinaryScores], resamples: int, seed: Any) -> np.ndarray:
    """Shape (models, 1 + resamples, metrics). The first draw is the set itself, and NaN stands for undefined."""
    rng, rows = np.random.default_rng(seed), len(scorers[0].labels)
    draws = [[list(scorer().values()) for scorer in scorers]]
    for _ in range(resamples):
        weights = np.bincount(rng.integers(rows, size=rows), minlength=rows).astype(float)
        draws.append([list(scorer(weights).values()) for scorer in scorers])
    return np.array(draws, dtype=float).swapaxes(0, 1)


def estimate(draws: np.ndarray) -> Estimate:
    if np.isnan(draws[0]):
        return None
    defined = draws[1:][~np.isnan(draws[1:])]
    return [float(draws[0]), *(np.quantile(defined, TAILS).tolist() if len(defined) else (None, None))]


def add_statistics(result: Evaluation) -> None:
    """Fills in every model's metrics and means, and the comparisons, from the labels and scores in `result`."""
    draws = {}
    for test in result.sets:
        scorers = [BinaryScores(test.labels, model.sets[test.name].scores, model.threshold) for model in result.models]
        draws[test.name] = resampled(scorers, result.settings["resamples"], int(test.fingerprint, 16))
    two_classes = [test.name for test in result.sets if 0 < test.abusive < test.rows]

    def mean(index: int, names: list[str]) -> np.ndarray:
        return np.mean([draws[name][index] for name in names], axis=0)

    for index, model in enumerate(result.models):
        for name, of_set in model.sets.items():
            of_set.metrics = dict(zip(METRICS, map(estimate, draws[name][index].T), strict=True))
        covered = {
            kind: [name for name in two_classes if model.sets[name].status in statuses]
            for kind, statuses in MEANS.items()
        }
        model.means = {
            kind: dict(zip(METRICS, map(estimate, mean(index, names).T), strict=True))
            for kind, names in covered.items()
            if names
        }

    result.comparisons = []
    for (one, first), (other, second) in combinations(enumerate(result.models), 2):
        groups = {name: [name] for name in two_classes}
        unseen = [
            name for name in two_classes if {first.sets[name].status, second.sets[name].status} <= set(MEANS["unseen"])
        ]
        groups |= {f"{MEAN_TITLES['unseen']} by both": unseen} if len(unseen) > 1 else {}
        for title, names in groups.items():
            differences = (mean(one, names) - mean(other, names))[:, METRICS.index("macro_f1")]
            result.comparisons.append(
                Comparison(first.name, second.name, title, estimate(differences) or [], _p_value(differences[1:]))
            )


def _p_value(differences: np.ndarray) -> float:
    """Two-sided: how often a resample lands on the other side of zero."""
    differences = differences[~np.isnan(differences)]
    rarer_side = min((differences <= 0).sum(), (differences >= 0).sum())
    return float(min(1, 2 * (rarer_side + 1) / (len(differences) + 1)))
