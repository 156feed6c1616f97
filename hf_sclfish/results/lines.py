"""A folder of JSON Lines files with one line per finished run. Each shard appends to a file of its own."""

import json
import logging
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from .versioned import stamped, unstamped

logger = logging.getLogger(__name__)

Line = dict[str, Any]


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


def shard_slice(shard: str) -> slice:
    """Every Nth item from the Ith, for `I/N`."""
    match = re.fullmatch(r"(\d+)/(\d+)", shard)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard is {shard!r}. Write I/N with I from 1 to N, such as 1/2.")
    return slice(int(match[1]) - 1, None, int(match[2]))


def run_once(runs: Sequence[tuple[Line, Callable[[], Line]]], folder: Path, shard: str, kind: str) -> list[str]:
    """
    Calls each function whose `key` has no finished line yet, and appends what it returns to the start of its line.
    A run that fails stops no other, and is tried again next time. Returns the failures.
    """
    failures, earlier = [], read_lines(folder, kind)
    for number, (line, run) in enumerate(runs, 1):
        is_done = line["key"] in earlier and "error" not in earlier[line["key"]]
        logger.info("Run %d of %d: %s%s", number, len(runs), line["key"], " is done already." * is_done)
        if is_done:
            continue
        started = time.monotonic()
        try:
            outcome = run()
        except InputError as error:
            outcome = {"error": " ".join(str(error).split())}
            failures.append(f"{line['key']}: {outcome['error']}")
        _append(folder, shard, kind, line | outcome | {"seconds": round(time.monotonic() - started)})
    return failures


def _append(folder: Path, shard: str, kind: str, line: dict[str, Any]) -> None:
    path = folder / ("runs.jsonl" if shard == "1/1" else f"runs-{shard.replace('/', '-of-')}.jsonl")
    folder.mkdir(parents=True, exist_ok=True)
    was_cut = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" * was_cut + json.dumps(stamped(kind, line), allow_nan=False) + "\n")
        file.flush()
        os.fsync(file.fileno())
