"""Flags and tables that the subcommands share."""

import argparse
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from typing import Any, NoReturn, TypeVar

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..errors import InputError

T = TypeVar("T")

LABEL_FLAGS = ("label_column", "platform_column", "abusive_labels", "label_threshold")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def add_flag(self, name: str, **settings: Any) -> None:
        """Takes `--data-dir` as well as `--data_dir`, as transformers does."""
        self.add_argument(*dict.fromkeys([f"--{name}", f"--{name.replace('_', '-')}"]), **settings)

    def add_options(self, options: type, without: Collection[str] = ()) -> None:
        """One flag for each field of a dataclass."""
        kinds: dict[Any, dict[str, Any]] = {
            bool: {"action": "store_true"},
            int: {"type": int},
            int | None: {"type": int},
            float | None: {"type": float},
            list[str] | None: {"nargs": "+"},
        }
        for field in fields(options):
            if field.name not in without:
                self.add_flag(field.name, default=field.default, **kinds.get(field.type, {}), **field.metadata)

    def add_data_dir(self) -> None:
        self.add_flag("data_dir", help="A folder with one subfolder per corpus. By default SCLFISH_DATA_DIR.")


def options_from(args: argparse.Namespace, options: type[T]) -> T:
    return options(**{name: value for name, value in vars(args).items() if name in options.__annotations__})


def print_table(title: str | None, header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are words, and the rest are figures."""
    table = Table(
        title=title and Text(title), title_justify="left", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False
    )
    for index, name in enumerate(header):
        table.add_column(Text(name), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 200)
    console.print(table)
    console.print()
