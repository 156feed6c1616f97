"""Reading a YAML or JSON recipe."""

from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError


def read_recipe(path: str | Path) -> dict[str, Any]:
    try:
        recipe = yaml.safe_load(Path(path).read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML or JSON: {' '.join(str(error).split())}") from None
    if not isinstance(recipe, dict):
        raise InputError(f"{path} is not a recipe. Write one `key: value` a line, as in examples/recipes.")
    return recipe
