"""One self-contained page from a result file."""

import base64
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from tqdm.auto import tqdm

from ..errors import InputError
from ..files.atomic import staged, write_text
from ..metrics.hatecheck.breakdown import NOTE
from ..results import tables
from ..results.evaluation import STATUSES, Evaluation, ModelResult, read_samples
from .plots import STYLE, Plot, overview, plots_of

SLIDER_STEPS = 100


def write_report(
    result: str | Path, output: str | Path, figures: str | Path | None = None, figure_format: str = "png"
) -> None:
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--output {output} must end in .html.")
    evaluation, samples = Evaluation.load(result), read_samples(result)
    if not all(test.labels for test in evaluation.sets):
        raise InputError(
            f"{result} is a card's summary, with no predictions. Give the file from `sclfish evaluate --output`."
        )

    def embedded(plot: Plot, prefix: str = "") -> dict[str, str]:
        if figures:
            with staged(Path(figures, re.sub(r"[^\w-]+", "-", prefix + plot.name) + f".{figure_format}")) as draft:
                draft.write_bytes(plot.rendered(figure_format))
        return {"caption": plot.caption, "png": base64.b64encode(plot.rendered("png")).decode()}

    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name in a script that the font lacks.
        first = embedded(overview(evaluation))
        models = [
            {
                "name": model.name,
                "scores": tables.scores_table(evaluation, model, tuple(tables.TITLES), ("macro_f1", "f1", "auroc")),
                "plots": [
                    embedded(plot, f"{model.name}-")
                    for plot in plots_of(evaluation, model, samples.get(model.name, {}))
                ],
                "details": [tables.kinds_table(model), tables.evasion_table(model)],
                "hatecheck": [tables.hatecheck_table(model), tables.bias_table(model)],
                "slider": _slider(evaluation, model),
                "samples": samples.get(model.name, {}),
            }
            for model in tqdm(evaluation.models, unit=" models", disable=None, leave=False)
        ]
    used = {each.status for model in evaluation.models for each in model.sets.values()}
    environment = Environment(
        loader=PackageLoader("hf_sclfish.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(
        overview=first,
        summary=tables.summary_table(evaluation),
        comparisons=tables.comparison_table(evaluation),
        models=models,
        notes=[f"{status}: {meaning}." for status, meaning in STATUSES.items() if status in used] + evaluation.notes,
        hatecheck_note=NOTE,
        resamples=evaluation.settings["resamples"],
    )
    write_text(output, page)


def _slider(evaluation: Evaluation, model: ModelResult) -> dict[str, Any]:
    """Counts at each threshold, so the page's size does not grow with the rows."""
    thresholds = np.union1d(np.arange(SLIDER_STEPS + 1) / SLIDER_STEPS, [model.threshold])
    sets = []
    for test in evaluation.sets:
        labels, scores = np.array(test.labels), np.array(model.sets[test.name].scores)
        normal, abusive = (np.sort(scores[labels == label]) for label in (0, 1))
        alarms, caught = ((len(part) - np.searchsorted(part, thresholds)).tolist() for part in (normal, abusive))
        sets.append(
            {"name": test.name, "normal": len(normal), "abusive": len(abusive), "alarms": alarms, "caught": caught}
        )
    return {
        "thresholds": thresholds.tolist(),
        "start": int(np.searchsorted(thresholds, model.threshold)),
        "sets": sets,
    }
