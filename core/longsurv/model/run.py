"""An analysis with its results, and how to tell whether they are still current."""

from collections.abc import Iterable
from dataclasses import dataclass

from longsurv import __version__
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit
from longsurv.model.methods import METHODS
from longsurv.model.options import fingerprint
from longsurv.model.spec import ImportSpec

_COSMETIC = {"label", "unit"}


def method_key(digests: Iterable[str], spec: ImportSpec | None, analysis: Analysis, method: str) -> str:
    """Changes whenever something that can change this method's result does."""
    shared = {"adjust", "updated", "age", "same_subjects", *METHODS[method].options}
    return fingerprint(
        tuple(digests),
        spec and spec.model_dump_json(exclude=_COSMETIC, exclude_defaults=True),
        analysis.model_dump_json(include=None if analysis.same_subjects else shared, exclude_defaults=True),
        analysis.covariates,
        method,
    )


@dataclass(frozen=True)
class Results:
    cohort: Cohort
    """The people analysed; with `same_subjects`, after that restriction."""
    analysis: Analysis
    fits: dict[str, Fit]
    spec: ImportSpec | None = None
    version: str = __version__

    def __getitem__(self, method: str) -> Fit:
        return self.fits[method]
