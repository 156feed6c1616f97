"""What a calibrated model's `config.json` says about its head."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from .versioned import stamped, unstamped

CALIBRATION_KEY = "sclfish_calibration"


@dataclass
class Calibration:
    """
    Attributes:
        shift: The head gives the calibrated log-odds minus this, so that its decision falls at the threshold.
        slope, intercept: The calibrated log-odds as a line in the log-odds of the model before.
        goal: What the threshold was chosen for, in words.
        cross_validated, default: Macro-F1, precision, recall and false-alarm rate on the labelled rows, with the
            threshold chosen on other folds, and with the model's threshold before.
        gain: The difference in macro-F1 between those two, and the ends of its 95% interval.
    """

    shift: float
    slope: float
    intercept: float
    abusive_labels: list[str]
    goal: str
    rows: int
    abusive_rows: int
    platforms: list[str]
    cross_validated: dict[str, float | None]
    default: dict[str, float | None]
    gain: list[float]

    @property
    def threshold(self) -> float:
        return (1 + math.tanh(self.shift / 2)) / 2

    def to_dict(self) -> dict[str, Any]:
        return stamped("calibration", asdict(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Calibration | None":
        entry = config.get(CALIBRATION_KEY)
        return None if entry is None else cls(**unstamped("calibration", entry, "config.json"))
