"""The rows of a table that have both a text and a label."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from .columns import find_column, matching, require_column
from .formats import Record
from .labels import MISSING, canonical
from .options import FileOptions
from .table import as_text, open_table


class LabelledRow(NamedTuple):
    number: int
    id: str
    text: str
    label: str
    platform: str
    record: Record


def labelled_rows(source: str | Path, options: FileOptions, report: bool = True) -> Iterator[LabelledRow]:
    """Labels come in their canonical form, and platforms in lower case. Other rows are counted and skipped."""
    with open_table(source, options, report) as table:
        label_column = require_column(table.columns, "label", options.label_column, table.name)
        platform_column = find_column(table.columns, "platform", options.platform_column, table.name)
        id_column = next(iter(matching(table.columns, "id", None)), None)
        names = table.class_names(label_column)
        for number, text, record in table:
            cell = record.get(label_column)
            if names and cell is not None:
                cell = names[cell] if cell >= 0 else None
            label = canonical(cell)
            platform = as_text(record.get(platform_column) if platform_column else table.platform).strip().casefold()
            if not text.strip():
                table.skipped["rows without a text"] += 1
            elif label in MISSING:
                table.skipped["rows without a label"] += 1
            elif not platform:
                raise InputError(f"{table.name}, row {number} has no {platform_column!r}. Fill it in.")
            else:
                row_id = as_text(record.get(id_column)) if id_column else str(number)
                yield LabelledRow(number, row_id, text, label, platform, record)
