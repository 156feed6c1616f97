"""Output that appears whole or not at all."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError


@contextmanager
def staged(destination: str | Path) -> Iterator[Path]:
    """Yields a path to write a file or folder at, which is moved to `destination` if the block succeeds."""
    destination = Path(destination).absolute()
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, destination.name)
        yield draft
        os.replace(draft, destination)


@contextmanager
def new_folder(destination: str | Path) -> Iterator[Path]:
    """Like `staged`, for a folder that must not hold anything yet."""
    require_unused(destination)
    with staged(destination) as draft:
        draft.mkdir()
        yield draft


def require_unused(folder: str | Path) -> None:
    path = Path(folder)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{folder} already exists and is not an empty folder. Choose another, or remove it.")


def write_text(destination: str | Path, content: str) -> None:
    with staged(destination) as draft:
        draft.write_text(content, encoding="utf-8")


def write_json(destination: str | Path, content: Any, indent: int | None = 2) -> None:
    write_text(destination, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")
