"""A cohort from the end of its exposure window, and a paper's results with it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.stats.groups import quantile_groups
from longsurv.studies.variability.types import PaperRun, Variability
from longsurv.support.arrays import Flags, Floats, Ints

ON_AGE_SCALE = "Age as the time scale"


@dataclass(frozen=True)
class Exposure:
    """In `cohort`, the visits are the window's, exit counts from `start`, and covariates are as at the window's end."""

    cohort: Cohort
    settings: Variability
    origin: Ints
    """Each person's place in the cohort that was read from the file."""
    start: Floats
    measures: dict[str, Floats]
    """The indices that everyone has, and mean, slope, visits, exact and (if asked for) age."""
    vim_power: float | None = None

    def take(self, people: Flags, reason: str) -> "Exposure":
        measures = {name: values[people] for name, values in self.measures.items()}
        cohort = self.cohort.without(~people, reason)
        return replace(self, cohort=cohort, origin=self.origin[people], start=self.start[people], measures=measures)

    @cached_property
    def entry(self) -> Floats:
        """When each person's follow-up starts in the Cox models: at 0, unless the user has named a clock."""
        return np.zeros(len(self.start)) if self.cohort.clock is None else self.cohort.clock + self.start

    @property
    def index(self) -> Floats:
        return self.measures[self.settings.index]

    @cached_property
    def sd(self) -> float:
        return float(self.index.std(ddof=1))

    def groups_of(self, values: Floats) -> Ints:
        """By this sample's quantiles, numbered without gaps."""
        used = np.flatnonzero(np.bincount(quantile_groups(self.index, self.settings.groups)))
        return np.searchsorted(used[:-1], quantile_groups(values, self.settings.groups, self.index))

    @cached_property
    def group(self) -> Ints:
        return self.groups_of(self.index)

    @cached_property
    def subgroups(self) -> dict[str, dict[str, Flags]]:
        """A number with more than two values is split at its median."""
        found, settings = {}, self.settings
        for key in settings.covariates if settings.subgroups is None else settings.subgroups:
            covariate = self.cohort.covariates[key]
            values = covariate.baseline
            distinct = np.unique(values[~np.isnan(values)])
            if covariate.levels or len(distinct) <= 2:
                names = [covariate.levels[int(value)] if covariate.levels else f"{value:g}" for value in distinct]
                found[key] = {name: values == value for name, value in zip(names, distinct, strict=True)}
            elif settings.subgroups is not None or key in settings.nested[0][0]:
                median = min(float(np.nanmedian(values)), distinct[-2])
                found[key] = {f"≤{median:.4g}": values <= median, f">{median:.4g}": values > median}
        return {key: levels for key, levels in found.items() if 1 < len(levels) <= 12}


@dataclass(frozen=True)
class Paper:
    kind: ClassVar[str] = "variability"

    everyone: Cohort
    eligible: Exposure
    """Before those with a missing covariate are left out."""
    sample: Exposure
    run: PaperRun
