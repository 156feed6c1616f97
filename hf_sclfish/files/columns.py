"""Finding the text, label and platform columns by name."""

import re
from collections.abc import Iterable, Sequence

from ..errors import InputError, listing

# The first name of each role wins over the others, which are of equal rank.
USUAL_NAMES = {
    "text": (
        *("text", "comment", "comment_text", "tweet", "tweet_text", "message", "body", "content", "post"),
        *("sentence", "full_text", "utterance", "comment_body", "message_text", "post_text"),
    ),
    "label": (
        *("label", "labels", "class", "abusive", "is_abusive", "toxic", "is_toxic", "toxicity", "hate", "is_hate"),
        *("hateful", "offensive", "is_offensive", "target", "label_gold", "annotation"),
    ),
    "platform": ("platform", "domain", "site", "source"),
    "id": ("id",),
}
# `calibrate --pick` writes it.
WEIGHT_COLUMN = "sampling_weight"


def fold(name: object) -> str:
    """Makes `Comment Text`, `commentText` and `comment_text` the same name."""
    return re.sub(r"[\s_\-\ufeff]+", "", str(name)).casefold()


def matching(names: Iterable[object], role: str, wanted: str | None) -> list[str]:
    accepted = {fold(name) for name in ([wanted] if wanted else USUAL_NAMES[role])}
    return [name for name in names if isinstance(name, str) and fold(name) in accepted]


def find_column(columns: Sequence[str], role: str, wanted: str | None, source: str) -> str | None:
    """The column for `role`, or None if the user named none and no usual name is there."""
    if wanted in columns:
        return wanted
    found = matching(columns, role, wanted or USUAL_NAMES[role][0]) or matching(columns, role, wanted)
    if len(found) > 1:
        raise InputError(f"{source}: {listing(found)} could each be the {role}. Choose one with --{role}_column.")
    if wanted and not found:
        raise InputError(f"{source} has no column {wanted!r} (--{role}_column). It has {listing(columns)}.")
    return found[0] if found else None


def require_column(columns: Sequence[str], role: str, wanted: str | None, source: str) -> str:
    column = find_column(columns, role, wanted, source)
    if column is None:
        raise InputError(f"{source} has no {role} column among {listing(columns)}. Name it with --{role}_column.")
    return column
