"""A folder of JSON Lines files with one line per finished run. Each shard appends to a file of its own."""

import json
import logging
import os
from pathlib import Path
from typing import Any

from .versioned import stamped, unstamped

logger = logging.getLogger(__name__)


def read_lines(folder: Path, kind: str) -> dict[str, dict[str, Any]]:
    """By each line's `key`. A run that has both failed and finished counts as finished."""
    lines: dict[str, dict[str, Any]] = {}
    for path in sorted(folder.glob("runs*.jsonl")):
        for text in filter(bytes.strip, path.read_bytes().splitlines()):
            try:
                document = json.loads(text)
            except ValueError:
                logger.warning("%s has a line that was cut off, so that run does not count.", path)
                continue
            line = unstamped(kind, document, path)
            if line["key"] not in lines or lines[line["key"]].get("error"):
                lines[line["key"]] = line
    return lines


def append_line(folder: Path, shard: str, kind: str, line: dict[str, Any]) -> None:
    path = folder / ("runs.jsonl" if shard == "1/1" else f"runs-{shard.replace('/', '-of-')}.jsonl")
    folder.mkdir(parents=True, exist_ok=True)
    was_cut = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" * was_cut + json.dumps(stamped(kind, line), allow_nan=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
