"""What builders share for reading publishers' files, whose layout is known."""

import csv
import html
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any


def records(
    path: Path,
    *,
    member: str | None = None,
    delimiter: str = ",",
    columns: Sequence[str] | None = None,
    quoted: bool = True,
) -> Iterator[dict[str, str]]:
    """The rows of a delimited file, or of a `member` of a zip archive. `columns` is for a file with no header."""
    content = zipfile.Path(path, member).read_bytes() if member else path.read_bytes()
    lines = io.StringIO(content.decode("utf-8-sig"), newline="")
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.DictReader(lines, columns, delimiter=delimiter, quoting=quoting)


def unescape_html(text: str) -> str:
    """Undoes the escaping of Twitter's and Reddit's APIs. `html.unescape` alone would also alter `&copy=1`."""
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)


def unescape_backslashes(text: str) -> str:
    r"""Undoes `\n`, `\'` and `\uXXXX`, left by a publisher that stored texts as string literals."""
    text = re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), text)
    whole_characters = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return whole_characters.replace("\\n", "\n").replace("\\'", "'")
