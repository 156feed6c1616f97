"""The columns that every corpus has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from datasets import ClassLabel, Features, Value

from ..files.labels import CLASS_NAMES
from .taxonomy import CATEGORIES, standardize

SCHEMA_VERSION = 1

FEATURES = Features(
    {
        "id": Value("string"),
        "text": Value("string"),
        "label": ClassLabel(names=list(CLASS_NAMES)),
        "platform": Value("string"),
        "corpus": Value("string"),
        "language": Value("string"),
        "source_label": Value("string"),
        "categories": {category: Value("bool") for category in CATEGORIES},
        "explicitness": Value("string"),
        "target_group": Value("string"),
        "functionality": Value("string"),
        "edition": Value("string"),
    }
)

_MIXED_PLATFORMS = {
    "twi-fb": {"twitter", "facebook"},
    "fb-yt": {"facebook", "youtube"},
    "yt-reddit": {"youtube", "reddit"},
}


def sites(platform: str) -> set[str]:
    """The sites behind a platform: some corpora mix two without saying which row is from which."""
    return _MIXED_PLATFORMS.get(platform, {platform})


@dataclass
class Row:
    """
    What a builder says about one text.

    Attributes:
        labels: The publisher's labels, which `taxonomy.py` turns into categories.
        split: The official split, or None if the publisher made none.
        language, platform: Needed only where the corpus has several.
        explicitness: `explicit` or `implicit`, for abusive rows where the publisher says which.
    """

    id: str
    text: str
    abusive: bool
    labels: Sequence[str]
    split: str | None = None
    language: str | None = None
    platform: str | None = None
    explicitness: str | None = None
    target_group: str | None = None
    functionality: str | None = None

    def example(self, corpus: str, platform: str, language: str | None, edition: str) -> dict[str, Any]:
        return {
            "id": self.id,
            "text": self.text,
            "label": int(self.abusive),
            "platform": self.platform or platform,
            "corpus": corpus,
            "language": self.language or language,
            "source_label": ",".join(self.labels) or "none",
            "categories": standardize(corpus, self.labels),
            "explicitness": self.explicitness if self.abusive else None,
            "target_group": self.target_group,
            "functionality": self.functionality,
            "edition": edition,
        }
