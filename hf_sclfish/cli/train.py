from collections.abc import Sequence

from ..experiments.recipe import settings_from_command
from ..experiments.train import run_training


def run(argv: Sequence[str]) -> None:
    settings = settings_from_command(argv)
    run_training(settings)
