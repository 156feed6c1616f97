"""The figures on a model's card, which gather over several evaluations."""

import math
from dataclasses import replace
from statistics import fmean

from .evaluation import MEANS, SAMPLED_NOTE, Estimate, Evaluation, SetInfo


def merged(earlier: Evaluation, later: Evaluation) -> Evaluation:
    """Two summaries of the same weights as one. A later figure wins, unless it comes from a smaller sample."""
    [old], [new] = earlier.models, later.models
    if (old.threshold, old.abusive_labels) != (new.threshold, new.abusive_labels):
        return later
    sets, results = {each.name: each for each in earlier.sets}, dict(old.sets)
    for each in later.sets:
        if not (_is_sampled(each) and each.name in sets and each.rows < sets[each.name].rows):
            sets[each.name], results[each.name] = each, new.sets[each.name]
    if sets == {each.name: each for each in later.sets}:
        return later
    means = {}
    for kind, statuses in MEANS.items():
        covered = [
            results[name].metrics
            for name, each in sets.items()
            if results[name].status in statuses and 0 < each.abusive < each.rows
        ]
        if covered:
            means[kind] = {metric: _mean([each[metric] for each in covered]) for metric in covered[0]}
    return Evaluation(later.settings, list(sets.values()), [replace(new, sets=results, means=means)])


def _is_sampled(test: SetInfo) -> bool:
    return any(note.endswith(SAMPLED_NOTE) for note in test.notes)


def _mean(estimates: list[Estimate]) -> Estimate:
    """A summary keeps no rows to resample. The sets are independent, so their margins add in quadrature."""
    whole = [[number for number in estimate or () if number is not None] for estimate in estimates]
    if any(len(estimate) < 3 for estimate in whole):
        return None
    value = fmean(estimate[0] for estimate in whole)
    below, above = (math.hypot(*(each[end] - each[0] for each in whole)) / len(whole) for end in (1, 2))
    return [value, value - below, value + above]
