"""An analysis with its results, and how to tell whether they are still current."""

from dataclasses import dataclass

from longsurv import __version__
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit
from longsurv.model.lab import LabRun
from longsurv.model.spec import ImportSpec


def same_data(one: ImportSpec | None, other: ImportSpec | None) -> bool:
    """Labels and units change no number."""
    return one is not None and other is not None and one.changed(label=other.label, unit=other.unit) == other


def bearing_on(method: str, analysis: Analysis) -> object:
    if analysis.same_subjects:
        return analysis
    names = "adjust", "updated", "age", *analysis.options_of(method)
    return set(analysis.covariates), [getattr(analysis, name) for name in names]


@dataclass(frozen=True)
class Run:
    """Fits with the settings that gave them: what a project keeps."""

    spec: ImportSpec
    analysis: Analysis
    fits: dict[str, Fit]
    version: str = __version__
    placebo: LabRun | None = None
    """The placebo test of these data and settings."""

    def is_of(self, spec: ImportSpec | None, analysis: Analysis) -> bool:
        """Returns whether these are the run's own data and settings, whichever methods are chosen."""
        return same_data(spec, self.spec) and analysis.changed(methods=self.analysis.methods) == self.analysis

    def current(self, spec: ImportSpec | None, analysis: Analysis) -> dict[str, Fit]:
        """The fits that other settings would give again."""
        if not same_data(spec, self.spec):
            return {}
        return {
            key: fit for key, fit in self.fits.items() if bearing_on(key, analysis) == bearing_on(key, self.analysis)
        }


@dataclass(frozen=True)
class Results:
    """Fits with their cohort: what a report is made from."""

    cohort: Cohort
    """The people analysed; with `same_subjects`, after that restriction."""
    analysis: Analysis
    fits: dict[str, Fit]
    spec: ImportSpec | None = None
    filled: Analysis | None = None
    """The analysis with the defaults that came from the data."""
    version: str = __version__
    placebo: LabRun | None = None

    def __getitem__(self, method: str) -> Fit:
        return self.fits[method]
