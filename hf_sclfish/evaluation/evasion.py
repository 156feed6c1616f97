"""Spellings that people use to get past a filter."""

import random
import re
from collections.abc import Callable

_DIGITS = str.maketrans("aeiostAEIOST", "431057431057")
# The Cyrillic twins of Latin letters.
_LOOK_ALIKES = str.maketrans(
    "aceiopxyACEOPX", "\u0430\u0441\u0435\u0456\u043e\u0440\u0445\u0443\u0410\u0421\u0415\u041e\u0420\u0425"
)

SPELLINGS: dict[str, Callable[[str], str]] = {
    "spaced letters": " ".join,
    "digits for letters": lambda word: word.translate(_DIGITS),
    "look-alike characters": lambda word: word.translate(_LOOK_ALIKES),
    "zero-width characters": "\u200b".join,
}


def respell(text: str, spelling: str) -> str:
    """Changes about half of the words of four letters or more. Which ones depends on the text alone."""
    rng = random.Random(text)
    return re.sub(r"[^\W\d_]{4,}", lambda word: SPELLINGS[spelling](word[0]) if rng.random() < 0.5 else word[0], text)
