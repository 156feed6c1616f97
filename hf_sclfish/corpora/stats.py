"""Table 8 and Figure 5 of the SCL-Fish paper: what each class of a corpus looks like."""

import re
from collections import Counter, defaultdict
from statistics import fmean
from typing import NamedTuple

from datasets import Dataset
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

_NOT_WORDS = re.compile(r"https?://\S+|@\w+|\b(?:rt|url)\b|(?:n['’]t|['’]\w+)\b")
# VADER takes time quadratic in a text's length.
_SENTIMENT_CHARACTERS = 2000


class ClassStats(NamedTuple):
    """Means per text. `sentiment` is VADER's compound score, from -1 to 1, which knows English only."""

    label: str
    rows: int
    words: float
    characters: float
    sentiment: float
    frequent_words: list[tuple[str, int]]


def class_stats(dataset: Dataset, top: int = 20) -> list[ClassStats]:
    texts_by_class = defaultdict(list)
    for row in dataset.select_columns(["text", "label"]).to_list():
        texts_by_class[row["label"]].append(row["text"])
    analyzer = SentimentIntensityAnalyzer()
    return [
        ClassStats(
            label=dataset.features["label"].int2str(label),
            rows=len(texts),
            words=fmean(len(text.split()) for text in texts),
            characters=fmean(map(len, texts)),
            sentiment=fmean(analyzer.polarity_scores(text[:_SENTIMENT_CHARACTERS])["compound"] for text in texts),
            frequent_words=Counter(word for text in texts for word in _content_words(text)).most_common(top),
        )
        for label, texts in sorted(texts_by_class.items())
    ]


def _content_words(text: str) -> list[str]:
    words = re.findall(r"[^\W\d_]{3,}", _NOT_WORDS.sub("", text.lower()))
    return [word for word in words if word not in ENGLISH_STOP_WORDS]
