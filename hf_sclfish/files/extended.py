"""Several tables as one stream of rows, with room for the columns that a command adds."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import pyarrow as pa

from ..errors import InputError
from .columns import fold
from .formats import Record
from .options import FileOptions
from .table import STDIN, Table, expand, open_table

logger = logging.getLogger(__name__)

SOURCE_COLUMN = "source_file"


@contextmanager
def open_extended(
    sources: Sequence[str | Path], options: FileOptions, added: Sequence[pa.Field]
) -> Iterator[tuple[pa.Schema, Iterator[tuple[str, Record]]]]:
    """Yields the output's columns, and each row's text and cells. An input column in the way gets the prefix `input_`."""
    files = [file for source in sources for file in expand(source)]
    several = len(files) > 1
    if several and STDIN in files:
        raise InputError("Standard input cannot be read together with files. Pass one or the other.")
    added = [pa.field(SOURCE_COLUMN, pa.string())] * several + list(added)
    types: dict[str, pa.DataType] = {}

    def note_columns(table: Table) -> None:
        for column in table.columns:
            kind = table.schema.field(column).type if table.schema else pa.string()
            types[column] = kind if types.get(column, kind) == kind else pa.string()

    def rows_of(table: Table) -> Iterator[tuple[str, Record]]:
        origin = {SOURCE_COLUMN: Path(table.name).name} if several else {}
        for _, text, record in table:
            yield text, {renamed.get(column, column): cell for column, cell in record.items()} | origin

    def reopened(file: str) -> Iterator[tuple[str, Record]]:
        with open_table(file, options) as table:
            yield from rows_of(table)

    with ExitStack() as stack:
        if several:
            for file in files:
                with open_table(file, options, report=False) as table:
                    note_columns(table)
            rows: Iterator[tuple[str, Record]] = chain.from_iterable(map(reopened, files))
        else:
            table = stack.enter_context(open_table(files[0], options))
            note_columns(table)
            rows = rows_of(table)
        renamed = {}
        for column in types:
            if fold(column) in [fold(field.name) for field in added]:
                name = f"input_{column}"
                while name in types:
                    name = f"input_{name}"
                renamed[column] = name
                logger.warning("The input's column %r is kept as %r.", column, name)
        yield pa.schema([*((renamed.get(column, column), kind) for column, kind in types.items()), *added]), rows
