"""The result file of `sclfish evaluate`. It holds labels and scores, and no text."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files.atomic import write_json
from .run import RunRecord
from .versioned import read_stamped, stamped

# In a model's folder: the figures that its card shows, without any row.
SUMMARY_FILE = "evaluation_summary.json"

# What `sclfish benchmark` and `sclfish train` name their result in their folders.
BENCHMARK_RESULT, TRAINING_RESULT = "result.json", "evaluation.json"
SAMPLED_NOTE = "were sampled down to that."

# A value and the ends of its interval, or None where the metric is undefined.
Estimate = list[float | None] | None

STATUSES = {
    "unseen": "a platform that the model never saw",
    "unknown": "the model has no training record, so this is taken as unseen",
    "overlapping": "another corpus from a site that training drew on",
    "validation": "the model was chosen or calibrated on this platform",
    "trained": "the model trained on this corpus",
}
# The statuses that each mean covers.
MEANS = {"unseen": ("unseen", "unknown"), "paper": ("unseen", "unknown", "overlapping", "validation")}
MEAN_TITLES = {"unseen": "mean of unseen", "paper": "paper's mean (adds validation and overlapping)"}


@dataclass
class SetInfo:
    """`fingerprint` is a hash of the texts and labels, in their order."""

    name: str
    fingerprint: str
    rows: int
    abusive: int
    platforms: list[str]
    corpora: list[str]
    notes: list[str]
    ids: list[str]
    labels: list[int]


@dataclass
class SetResult:
    """
    One model on one set.

    Attributes:
        recall_by_kind: For each kind of abuse that the set marks, the recall and the number of rows.
        evasion: For each evasive spelling, the metrics under it.
    """

    status: str
    scores: list[float]
    metrics: dict[str, Estimate] = field(default_factory=dict)
    recall_by_kind: dict[str, list[float]] = field(default_factory=dict)
    hatecheck: dict[str, Any] = field(default_factory=dict)
    bias: dict[str, Any] = field(default_factory=dict)
    evasion: dict[str, dict[str, float | None]] = field(default_factory=dict)


@dataclass
class ModelResult:
    name: str
    threshold: float
    abusive_labels: list[str]
    record: RunRecord | None
    sets: dict[str, SetResult]
    means: dict[str, dict[str, Estimate]] = field(default_factory=dict)


@dataclass
class Comparison:
    """A paired bootstrap test of `first` minus `second` in macro-F1, on one set or on the mean of the unseen ones."""

    first: str
    second: str
    on: str
    difference: list[float | None]
    p_value: float


@dataclass
class Evaluation:
    settings: dict[str, Any]
    sets: list[SetInfo]
    models: list[ModelResult]
    comparisons: list[Comparison] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        notes = [note for each in self.sets for note in each.notes]
        notes += [
            f"In training: {note}"
            for model in self.models
            if model.record
            for note in model.record.notes
            if note not in notes
        ]
        notes += [
            f"{each.name} has one class, so most of its metrics are undefined and it is left out of the means."
            for each in self.sets
            if each.abusive in (0, each.rows)
        ]
        return list(dict.fromkeys(notes))

    def summary(self, model: ModelResult) -> "Evaluation":
        """One model's figures, without anything about single rows."""
        sets = {name: replace(result, scores=[]) for name, result in model.sets.items()}
        return Evaluation(
            self.settings,
            [replace(each, ids=[], labels=[]) for each in self.sets],
            [replace(model, record=None, sets=sets)],
        )

    def save(self, path: str | Path) -> None:
        write_json(path, stamped("evaluation", asdict(self)), indent=None)

    @classmethod
    def load(cls, path: str | Path) -> "Evaluation":
        content = read_stamped("evaluation", path)
        models = []
        for model in content["models"]:
            record = model["record"] and RunRecord.from_dict(model["record"])
            sets = {name: SetResult(**result) for name, result in model["sets"].items()}
            models.append(ModelResult(**(model | {"record": record, "sets": sets})))
        comparisons = [Comparison(**each) for each in content["comparisons"]]
        return cls(content["settings"], [SetInfo(**each) for each in content["sets"]], models, comparisons)


def require_replaceable(path: str | Path) -> None:
    """Only an earlier result may be written over."""
    if Path(path).exists():
        try:
            read_stamped("evaluation", path)
        except InputError:
            raise InputError(f"{path} exists and is not an earlier result. Choose another --output.") from None


def samples_path(result: str | Path) -> Path:
    """Where the texts, features and attention for the report lie. That file is never published."""
    return Path(result).with_suffix(".samples.json")


def read_samples(result: str | Path) -> dict[str, Any]:
    """By model and test set. Empty if that file is not there."""
    path = samples_path(result)
    return read_stamped("evaluation_samples", path)["models"] if path.is_file() else {}
