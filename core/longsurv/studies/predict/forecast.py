"""Predictions from a fitted joint model for people whom it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.cohort import Cohort, Series
from longsurv.methods.analysis import Analysis
from longsurv.methods.design import levels_present
from longsurv.methods.fit import Fit
from longsurv.methods.joint import prediction
from longsurv.methods.joint.estimator import fitted
from longsurv.methods.joint.model import Model, people_of
from longsurv.methods.joint.problem import People
from longsurv.methods.joint.solution import Solution
from longsurv.studies.predict.limits import obstacles
from longsurv.studies.predict.types import Forecast
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError

_STEPS = 24
_MOST_FORECASTS = 60


def with_fixed_coding(cohort: Cohort) -> Cohort:
    """So that any subset of these people has the same columns."""
    return replace(
        cohort,
        covariates={
            key: replace(own, coded=tuple(levels_present(own))) if own.levels else own
            for key, own in cohort.covariates.items()
        },
    )


@dataclass(frozen=True)
class Forecaster:
    cohort: Cohort
    analysis: Analysis
    model: Model
    solution: Solution

    @classmethod
    def of(cls, cohort: Cohort, analysis: Analysis, fit: Fit | None = None) -> "Forecaster":
        """`analysis` must have its defaults filled in. Without its `fit`, the model is fitted here."""
        return cls(cohort := with_fixed_coding(cohort), analysis, *fitted(cohort, analysis, fit))

    def _people(self, others: Cohort, now: Floats) -> People:
        people = people_of(others, self.analysis)
        return replace(people, exit=np.maximum(now, people.start))

    def now(self, others: Cohort) -> Floats:
        """Each person's last visit, or the start of their follow-up if that is later."""
        return np.maximum(others.visits.time[others.visits.offsets[1:] - 1], others.entry)

    def risks(self, others: Cohort, now: Floats, horizons: Floats) -> Floats:
        """The risk and its limits, by person and horizon. Only a competing event needs the steps in between."""
        between = np.linspace(0, horizons.max(), _STEPS + 1) if len(self.model.problem.causes) > 1 else [0]
        ahead, people = np.union1d(between, horizons), self._people(others, now)
        found = prediction.risks(self.model.problem, self.solution, people, people.exit[:, None] + ahead)
        return found[:, :, np.searchsorted(ahead, horizons) - 1]

    def forecast(self, person: Cohort, horizon: float) -> Forecast:
        """From each of one person's visits in turn."""
        time, value = person.visits.time, person.visits.value
        counts = np.unique(np.linspace(1, len(time), min(len(time), _MOST_FORECASTS)).round().astype(int))
        rows = np.concatenate([np.arange(count) for count in counts])
        copies = replace(person.take(0 * counts), visits=Series(np.append(0, counts.cumsum()), time[rows], value[rows]))
        now, ahead = self.now(copies), np.linspace(0, horizon, _STEPS + 1)
        grid = np.linspace(time[0], now[-1] + horizon, 80)
        courses = prediction.trajectories(self.model.problem, self.solution, self._people(copies, now), grid)
        reasons = obstacles(self.cohort, copies, now, ahead[-1:])[:, 0]
        if all(reasons):
            raise InputError(f"No risk can be given. {reasons[-1]}")
        risks = np.pad(self.risks(copies, now, ahead[1:]), ((0, 0), (0, 0), (1, 0)))
        return Forecast(
            time,
            value,
            tuple(counts.tolist()),
            grid,
            np.stack(courses, axis=1),
            now[:, None] + ahead,
            risks.swapaxes(0, 1),
            tuple(reasons),
        )
