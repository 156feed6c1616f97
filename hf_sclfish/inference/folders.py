"""What goes along when a model is written to a new folder."""

import shutil
from pathlib import Path

from ..files.models import model_file
from ..results.run import RUN_FILE


def carry_over(model: str | Path, folder: Path, name: str, same_scores: bool) -> None:
    if path := model_file(model, RUN_FILE):
        shutil.copyfile(path, folder / RUN_FILE)
