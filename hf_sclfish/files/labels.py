"""Deciding which of a file's or a model's labels mean abusive."""

import logging
import re
from collections import Counter
from contextlib import suppress

from ..errors import InputError, listing
from .options import FileOptions
from .table import as_text

logger = logging.getLogger(__name__)

# How spreadsheets, R and pandas write a missing label.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
CLASS_NAMES = ("normal", "abusive")

_ABUSIVE_WORDS = (
    *("abusive", "abuse", "toxic", "toxicity", "hate", "hateful", "hatespeech", "offensive", "offensivelanguage"),
    *("harassment", "insult", "threat", "obscene", "racism", "racist", "sexism", "sexist", "aggressive", "hof"),
    *("severetoxic", "severetoxicity", "identityhate", "identityattack"),
)
_ABUSIVE = {"1", "true", "yes", "y", *_ABUSIVE_WORDS}
_NORMAL = {
    *("0", "false", "no", "n", "normal", "neutral", "neither", "none", "not", "ok", "clean", "benign", "safe"),
    *(negation + word for negation in ("no", "non", "not") for word in _ABUSIVE_WORDS),
}


def canonical(cell: object) -> str:
    """Makes `Yes` and `yes` one label, and likewise `1`, `1.0` and `1,0`. An empty cell gives an empty string."""
    label = as_text(cell).strip().casefold()
    number = as_number(label)
    return str(int(number)) if number is not None and number.is_integer() else label


def means_abusive(label: str) -> bool | None:
    """What a canonical label means by its name alone, or None if that is unclear."""
    word = re.sub(r"(?<=\w)[\s_-]+", "", label)
    return True if word in _ABUSIVE else False if word in _NORMAL else None


def binary_labels(counts: Counter[str], options: FileOptions, source: str) -> dict[str, int]:
    """Maps each canonical label to 0 (normal) or 1 (abusive) and logs how, or stops if that would be a guess."""
    classes = _decided(counts, options, source)
    for index, name in enumerate(CLASS_NAMES):
        if labels := sorted(label for label in counts if classes[label] == index):
            rows = sum(counts[label] for label in labels)
            logger.info("%s: %d %s rows, labelled %s.", source, rows, name, listing(labels, 6))
    return classes


def _decided(labels: Counter[str], options: FileOptions, source: str) -> dict[str, int]:
    if options.abusive_labels and options.label_threshold is not None:
        raise InputError("Pass either --abusive_labels or --label_threshold, not both.")
    if options.abusive_labels:
        chosen = {canonical(label) for label in options.abusive_labels}
        if chosen.isdisjoint(labels) and len(labels) > 1:
            raise InputError(f"{source} has none of --abusive_labels {listing(chosen)}. It has {listing(labels)}.")
        return {label: int(label in chosen) for label in labels}
    numbers = {label: number for label in labels if (number := as_number(label)) is not None}
    if options.label_threshold is not None:
        if words := [label for label in labels if label not in numbers]:
            raise InputError(f"--label_threshold needs numbers, but {source} has the labels {listing(words)}.")
        return {label: int(number >= options.label_threshold) for label, number in numbers.items()}
    unclear = sorted(label for label in labels if means_abusive(label) is None)
    if any(0 < number < 1 for number in numbers.values()):
        raise InputError(
            f"{source} has shares as labels ({listing(unclear, 4)}). Say from which share a text is abusive, "
            "such as --label_threshold 0.5."
        )
    if unclear:
        count = sum(labels[label] for label in unclear)
        slip = f" If that is a slip, mend it in the file: {count:,} of {labels.total():,} rows have it."
        raise InputError(
            f"{source}: it is unclear whether {listing(unclear)} means abusive. Of its labels "
            f"({listing(sorted(labels))}), name those that do with --abusive_labels.{slip * (count < labels.total())}"
        )
    return {label: int(bool(means_abusive(label))) for label in labels}


def as_number(label: str) -> float | None:
    if label[-1:].isdigit() or label.endswith("%"):
        with suppress(ValueError):
            return float(label.replace(",", ".").removesuffix("%")) / (100 if label.endswith("%") else 1)
    return None
