"""Seeded splits and samples."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset

from .overlap import near_key

TEST_SHARE = 0.3


def held_out(texts: Iterable[str], strata: Iterable[Hashable], share: float = TEST_SHARE, seed: int = 0) -> np.ndarray:
    """
    Marks `share` of the rows of each stratum. Equal and near-equal texts land on one side.

    The order comes from a hash of the text, so the split is the same under every version of numpy.
    """
    strata = list(strata)
    groups: dict[bytes, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        groups[hashlib.blake2b(near_key(text) + str(seed).encode()).digest()].append(index)
    room = {stratum: round(size * share) for stratum, size in Counter(strata).items()}
    marked = np.zeros(len(strata), dtype=bool)
    for _, members in sorted(groups.items()):
        needed = Counter(strata[index] for index in members)
        if all(room[stratum] >= count for stratum, count in needed.items()):
            marked[members] = True
            for stratum, count in needed.items():
                room[stratum] -= count
    return marked


def arrow_column(dataset: Dataset, name: str) -> pa.ChunkedArray:
    """A whole column, without the cost of a Python object per row."""
    whole = dataset.data.column(name)
    # `datasets` would gather the rows of a selection one by one.
    return whole if dataset._indices is None else whole.take(dataset._indices.column(0))


def column(dataset: Dataset, name: str) -> np.ndarray:
    return arrow_column(dataset, name).to_numpy()


def distinct_rows(dataset: Dataset, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each combination of values in the named columns, with how often it occurs as `count_all`."""
    table = pa.table({name: arrow_column(dataset, name) for name in names})
    return table.group_by(names, use_threads=False).aggregate([([], "count_all")]).to_pylist()


def where(dataset: Dataset, keep: np.ndarray) -> Dataset:
    return dataset.select(np.flatnonzero(keep))


def resplit(dataset: Dataset) -> tuple[Dataset, Dataset]:
    """A training and a test part, 70 to 30."""
    is_test = held_out(column(dataset, "text"), column(dataset, "label"))
    return where(dataset, ~is_test), where(dataset, is_test)


def balanced_rows(labels: np.ndarray) -> np.ndarray:
    """Every row of the smaller class, and as many of the larger one."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    size = min(map(len, classes))
    # RandomState's stream is frozen, unlike Generator's.
    return np.sort(np.concatenate([np.random.RandomState(0).permutation(rows)[:size] for rows in classes]))


def balanced(dataset: Dataset) -> Dataset:
    return dataset.select(balanced_rows(column(dataset, "label")))


def capped(dataset: Dataset, limit: int | None, seed: int = 0) -> Dataset:
    """A random sample of at most `limit` rows, in their order."""
    if limit is None or len(dataset) <= limit:
        return dataset
    return dataset.select(np.sort(np.random.RandomState(seed).permutation(len(dataset))[:limit]))
