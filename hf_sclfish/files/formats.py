"""One function per file format. Each gives the column names and a stream of numbered rows."""

import csv
import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain, islice
from typing import IO, Any

from ..errors import InputError, listing
from .columns import matching
from .options import FileOptions

Record = dict[str, Any]
Records = tuple[list[str], Iterator[tuple[int, Record]]]
Cells = tuple[int, Sequence[Any]]

MAX_CELL_CHARACTERS = 131_072
MAX_LINE_CHARACTERS = 16 * 2**20
MAX_JSON_CHARACTERS = 256 * 2**20
MAX_UNPACKED_BYTES = 2**30
HEADER_SEARCH_ROWS = 30
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"
TOO_LONG = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten or split it."


def read_txt(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    column = options.text_column or "text"
    lines = _filled_lines(stream, name, options, skipped)
    return [column], ((number, {column: line.removesuffix("\n")}) for number, line in lines)


def read_csv(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    lines = _lines(stream, name, options)
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    quoting: Any = csv.QUOTE_NONE if options.literal_quotes else csv.QUOTE_MINIMAL
    candidates = []
    for index, line in enumerate(head):
        for separator in NO_SEPARATOR + SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, quoting=quoting, skipinitialspace=True), [])
                if matching(cells, "text", options.text_column):
                    candidates.append((_width(cells) == 1, index, -len(cells), separator != NO_SEPARATOR, separator))
    if not candidates:
        raise _no_header(name, options, next((line.strip() for line in head if line.strip()), None))
    # A lone word may be a title, so a row of several cells is the better header.
    _, start, _, _, separator = min(candidates)
    skipped["rows above the header"] += start
    spaced = f"{separator} " in head[start]
    body = chain(head[start:], lines)
    reader = csv.reader(body, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=spaced)

    def rows() -> Iterator[Cells]:
        number = start + 1
        try:
            for cells in reader:
                if separator == "\t" and any("\n" in cell and cell.count("\t") >= len(cells) - 1 for cell in cells):
                    raise csv.Error("one cell seems to hold several rows")
                yield number, cells
                number = start + reader.line_num + 1
        except csv.Error as error:
            cause = f"a quotation mark is out of place ({error}). Mend it, or pass --literal_quotes."
            if "field limit" in str(error):
                cause = f"{TOO_LONG} An unclosed quotation mark does this too."
            raise InputError(f"{name}, row {number}: {cause}") from None

    return _under_header(rows(), name, skipped, ragged=False)


def read_xlsx(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    from openpyxl import load_workbook

    if sum(member.file_size for member in zipfile.ZipFile(stream).infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Save it as CSV.")
    try:
        shown, typed = (load_workbook(stream, read_only=True, data_only=flag) for flag in (True, False))
    except KeyError:
        raise InputError(f"{name} is an archive but not a workbook. Save it as xlsx or CSV.") from None
    if options.sheet and options.sheet not in shown.sheetnames:
        raise InputError(f"{name} has no sheet {options.sheet!r} (--sheet). It has {listing(shown.sheetnames)}.")

    def rows(sheet: str) -> Iterator[Cells]:
        # Some programs write a wrong size into the sheet, which would cut rows off.
        shown[sheet].reset_dimensions()
        typed[sheet].reset_dimensions()
        for number, (cells, sources) in enumerate(zip(shown[sheet].rows, typed[sheet].values, strict=True), 1):
            # A comment that begins with "=" became a formula with no result: take it as it was typed.
            pairs = zip(cells, sources, strict=True)
            yield (
                number,
                [source if cell.value is None or cell.data_type == "e" else cell.value for cell, source in pairs],
            )

    starts = {}
    for sheet in [options.sheet] if options.sheet else [sheet.title for sheet in shown.worksheets]:
        head = islice(rows(sheet), HEADER_SEARCH_ROWS)
        found = [(_width(cells) == 1, row) for row, cells in head if matching(cells, "text", options.text_column)]
        if found:
            starts[sheet] = min(found)[1] - 1
    if not starts:
        raise _no_header(name, options, next(shown.worksheets[0].values, None))
    if len(starts) > 1:
        raise InputError(f"{name} has texts on the sheets {listing(starts)}. Choose one with --sheet.")
    [(sheet, start)] = starts.items()
    skipped["rows above the header"] += start
    return _under_header(islice(rows(sheet), start, None), name, skipped, ragged=True)


def read_jsonl(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    def rows(counts: Counter[str]) -> Iterator[tuple[int, Record]]:
        for number, line in _filled_lines(stream, name, options, counts):
            try:
                yield number, _record(json.loads(line), name, number)
            except json.JSONDecodeError as error:
                raise InputError(f"{name}, row {number} is not JSON ({error.msg}). Write one object a line.") from None

    if not stream.seekable():
        remaining = rows(skipped)
        head = list(islice(remaining, 1000))
        return _keys(head), chain(head, remaining)
    # Any row may bring a new key.
    columns = _keys(rows(Counter()))
    stream.seek(0)
    return columns, rows(skipped)


def read_json(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    content = stream.read(MAX_JSON_CHARACTERS + 1)
    if len(content) > MAX_JSON_CHARACTERS:
        raise InputError(f"{name} is past the limit of {MAX_JSON_CHARACTERS >> 20} MiB for JSON. Use JSON Lines.")
    if not content.strip():
        return [], iter(())
    try:
        document = json.loads(content.decode(options.encoding).removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":  # `Dataset.to_json` writes JSON Lines under this extension.
            return read_jsonl(io.BytesIO(content), name, options, skipped)
        raise InputError(f"{name}, line {error.lineno} is not valid JSON ({error.msg}). Mend it there.") from None
    if isinstance(document, dict):
        lists = [value for value in document.values() if isinstance(value, list)]
        document = lists[0] if len(lists) == 1 and all(isinstance(row, dict) for row in lists[0]) else [document]
    if not isinstance(document, list):
        document = [document]
    rows = [(number, _record(row, name, number)) for number, row in enumerate(document, 1)]
    return _keys(rows), iter(rows)


def read_parquet(stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]) -> Records:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    rows = (row for batch in file.iter_batches(batch_size=1024, use_threads=False) for row in batch.to_pylist())
    return file.schema_arrow.names, enumerate(rows, 1)


READERS = {
    "csv": read_csv,
    "tsv": read_csv,
    "json": read_json,
    "jsonl": read_jsonl,
    "parquet": read_parquet,
    "xlsx": read_xlsx,
    "txt": read_txt,
}


class _BorrowedText(io.TextIOWrapper):
    """Decodes a stream that somebody else will close."""

    def close(self) -> None:
        with suppress(ValueError):
            self.detach()


def _lines(stream: IO[bytes], name: str, options: FileOptions) -> Iterator[str]:
    with closing(_BorrowedText(stream, encoding=options.encoding)) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise InputError(f"{name}, row {number}: {TOO_LONG}")
            yield line.removeprefix("\ufeff") if number == 1 else line


def _filled_lines(
    stream: IO[bytes], name: str, options: FileOptions, skipped: Counter[str]
) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(_lines(stream, name, options), 1):
        if line.strip():
            yield number, line
        else:
            skipped["empty rows"] += 1


def _under_header(rows: Iterator[Cells], name: str, skipped: Counter[str], ragged: bool) -> Records:
    _, header = next(rows)
    named = _width(header)
    columns = [str(cell or "").strip() or f"column_{index}" for index, cell in enumerate(header[:named], 1)]
    if repeated := [column for column, count in Counter(columns).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listing(repeated)}. Rename one.")

    def records() -> Iterator[tuple[int, Record]]:
        for number, cells in rows:
            width = _width(cells)
            if width == 0:
                skipped["empty rows"] += 1
            elif cells == header:
                skipped["repeated headers"] += 1
            elif width > named or (len(cells) < named and not ragged):
                raise InputError(
                    f"{name}, row {number} has {max(width, len(cells))} cells but the header names {named}. Name "
                    "every column, quote texts that hold a separator or a line break, and remove totals and notes."
                )
            else:
                yield number, dict(zip(columns, chain(cells, [None] * named), strict=False))

    return columns, records()


def _width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last one that holds something."""
    width = len(cells)
    while width and (cells[width - 1] is None or not str(cells[width - 1]).strip()):
        width -= 1
    return width


def _keys(rows: Iterable[tuple[int, Record]]) -> list[str]:
    return list(dict.fromkeys(key for _, row in rows for key in row))


def _record(value: Any, name: str, number: int) -> Record:
    if not isinstance(value, dict):
        raise InputError(f'{name}, row {number} is not an object. Write each row as {{"text": ...}}.')
    return value


def _no_header(name: str, options: FileOptions, first_row: object) -> InputError:
    if first_row is None:
        return InputError(f"{name} is empty. It needs a header and at least one row.")
    column = repr(options.text_column) if options.text_column else "a text column"
    return InputError(
        f"{name} has no header that names {column} in its first {HEADER_SEARCH_ROWS} rows; it begins with "
        f"{str(first_row)[:120]!r}. Add a header, or name the column with --text_column."
    )
