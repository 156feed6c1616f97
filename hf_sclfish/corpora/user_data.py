"""A user's labelled files as a `Dataset` under the shared schema, in memory that does not grow with them."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from datasets import ClassLabel, Dataset, Features

from .. import __version__
from ..errors import InputError, listing
from ..files.columns import WEIGHT_COLUMN
from ..files.labelled import labelled_rows
from ..files.labels import CLASS_NAMES, binary_labels
from ..files.options import FileOptions
from ..files.table import STDIN, expand
from .schema import FEATURES, Row
from .selections import add_note

USER_EDITION = "user"
MAX_CLASSES = 100


def load_files(
    sources: Sequence[str | Path],
    options: FileOptions,
    keep_classes: bool = False,
    class_names: Sequence[str] | None = None,
) -> Dataset:
    """
    Reads files, folders and Hub datasets. Labels become normal and abusive, unless `keep_classes` is set: then each
    label is a class, numbered as in `class_names` if those are given.
    """
    if STDIN in sources:
        raise InputError("Labelled rows are read twice, so they cannot come from standard input. Give a file.")
    files = [file for source in sources for file in expand(source)]
    described = ", ".join(map(str, sources))
    counts: Counter[str] = Counter()
    digest = hashlib.blake2b(digest_size=16)
    picked = set()
    for file in files:
        for row in labelled_rows(file, options):
            if WEIGHT_COLUMN in row.record:
                picked.add(Path(file).name)
            counts[row.label] += 1
            digest.update(repr((Path(file).stem, row.id, row.text, row.label, row.platform)).encode())
    if not counts:
        raise InputError(f"{described} has no row with both a text and a label.")

    if keep_classes:
        names = list(class_names or sorted(counts, key=lambda label: (label.isdigit() and int(label), label)))
        if unknown := sorted(set(counts) - set(names)):
            raise InputError(f"{described} has the labels {listing(unknown)}, but training has only {listing(names)}.")
        if len(names) > MAX_CLASSES:
            raise InputError(
                f"{described} has {len(names):,} labels, past the limit of {MAX_CLASSES}. Check --label_column."
            )
        classes = {label: names.index(label) for label in counts}
    else:
        names, classes = list(CLASS_NAMES), binary_labels(counts, options, described)
    digest.update(repr((__version__, names, sorted(classes.items()))).encode())

    def examples() -> Iterator[dict[str, Any]]:
        for file in files:
            corpus = Path(file).name
            for row in labelled_rows(file, options, report=False):
                example = Row(row.id, row.text, False, [row.label]).example(corpus, row.platform, None, USER_EDITION)
                yield example | {"label": classes[row.label]}

    features = Features(FEATURES | {"label": ClassLabel(names=names)})
    dataset = Dataset.from_generator(examples, features=features, fingerprint=digest.hexdigest())
    for name in sorted(picked):
        add_note(
            dataset,
            f"{name} was picked by score, so it holds more abuse than its platform, and figures on it do not stand "
            f"for that platform. Only `sclfish calibrate` applies its {WEIGHT_COLUMN}.",
        )
    return dataset
