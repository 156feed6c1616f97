"""Texts that stand in more than one set. Everything here hashes, so it takes time linear in the rows."""

import hashlib
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import permutations
from typing import NamedTuple

import numpy as np
from datasets import Dataset

logger = logging.getLogger(__name__)

# Retweet marks, mentions and links, as typed and as publishers mask them.
_NOISE = re.compile(r"\brt(?=\s+@)|@\w+:?|https?://\S*|\bwww\.\S+|\burl\b")


class Overlap(NamedTuple):
    """How many rows of `source` have an equal, or an equal or near-equal, text in `other`."""

    source: str
    other: str
    equal: int
    near_equal: int


def near_key(text: str) -> bytes:
    """Equal for texts that differ only in case, mentions, links and spacing."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    # Two texts of nothing but different mentions or links are not the same text.
    return _key("".join(_NOISE.sub("", folded).split()) or folded)


def texts_of(dataset: Dataset) -> Iterator[str]:
    for batch in dataset.select_columns("text").with_format(None).iter(batch_size=4096):
        yield from (text or "" for text in batch["text"])


def count_overlap(sets: Mapping[str, Iterable[str]]) -> list[Overlap]:
    """One entry for each ordered pair of sets that share a text."""
    exact: dict[bytes, list[str]] = defaultdict(list)
    near: dict[bytes, list[str]] = defaultdict(list)
    for name, texts in sets.items():
        for text in filter(str.strip, texts):
            exact[_key(text)].append(name)
            near[near_key(text)].append(name)
    equal, near_equal = _pair_counts(exact.values()), _pair_counts(near.values())
    return [Overlap(*pair, equal[pair], count) for pair, count in near_equal.most_common()]


def shared_rows(dataset: Dataset, others: Iterable[Dataset]) -> np.ndarray:
    """Whether each row of `dataset` has an equal or near-equal text in one of `others`."""
    keys = {near_key(text) for other in others for text in texts_of(other)}
    if not keys:
        return np.zeros(len(dataset), dtype=bool)
    return np.fromiter((near_key(text) in keys for text in texts_of(dataset)), dtype=bool, count=len(dataset))


def drop_shared(train: Dataset, others: Iterable[Dataset], role: str) -> Dataset:
    """`train` without the rows that also stand in its validation or test sets."""
    shared = shared_rows(train, others)
    if not shared.any():
        return train
    if shared.all():
        logger.warning("Every training text is also in the %s data, so its scores say nothing of new texts.", role)
        return train
    logger.warning("Dropped %d of %d training rows that also stand in the %s data.", shared.sum(), len(train), role)
    return train.select(np.flatnonzero(~shared))


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()


def _pair_counts(holders: Iterable[list[str]]) -> Counter[tuple[str, str]]:
    pairs: Counter[tuple[str, str]] = Counter()
    for names in holders:
        if len(names) > 1:
            rows = Counter(names)
            pairs.update({(source, other): rows[source] for source, other in permutations(rows, 2)})
    return pairs
