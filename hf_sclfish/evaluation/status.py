"""How far a test set is from what a model has seen."""

from collections.abc import Collection, Iterable

from ..corpora.schema import sites
from ..results.calibration import Calibration
from ..results.evaluation import SetInfo
from ..results.run import RunRecord


def status_of(
    test: SetInfo, record: RunRecord | None, calibration: Calibration | None, seen_platforms: Collection[str] = ()
) -> str:
    """One of `STATUSES`. `seen_platforms` is the user's word on a model that keeps no record."""
    trained = [*record.train, *record.inherited] if record else []
    chosen = record.validation if record else []
    tested = _sites(test.platforms)
    # Two users' files may share a name, so the site has to match as well.
    if any(part.corpus in test.corpora and tested & _sites([part.platform]) for part in trained):
        return "trained"
    if tested & _sites(calibration.platforms if calibration else ()) or any(
        part.corpus in test.corpora and tested & _sites([part.platform]) for part in chosen
    ):
        return "validation"
    if tested & _sites([*(part.platform for part in trained), *seen_platforms]):
        return "overlapping"
    if tested & _sites(part.platform for part in chosen):
        return "validation"
    return "unseen" if seen_platforms or (record and all(part.platform for part in trained)) else "unknown"


def _sites(platforms: Iterable[str | None]) -> set[str]:
    return {site for platform in platforms if platform for site in sites(platform.casefold())}
