"""Errors that the user can mend. The command line prints them as one line, with no traceback."""

from collections.abc import Iterable
from importlib.util import find_spec
from itertools import islice


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the fix."""


class CorpusUnavailableError(InputError):
    """A corpus is neither in the data folder nor downloadable."""


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(f'This needs {module}. In the hf_sclfish checkout, run: pip install ".[{extra}]"')


def listing(values: Iterable[object], limit: int = 12) -> str:
    """The first few values, quoted and shortened, for a message."""
    shown = [repr(value)[:60] for value in islice(values, limit + 1)]
    return ", ".join(shown[:limit] + ["..."] * (len(shown) > limit))
