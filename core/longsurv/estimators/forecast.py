"""Predictions from a fitted joint model for people whom it has not seen."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.design import levels_present
from longsurv.engines.joint import prediction
from longsurv.engines.joint.problem import People
from longsurv.engines.joint.solution import Solution
from longsurv.estimators.joint import fitted
from longsurv.estimators.joint_model import Model, people_of
from longsurv.estimators.support import obstacles
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Floats
from longsurv.model.cohort import Cohort, Series
from longsurv.model.errors import InputError
from longsurv.model.joint_study import Forecast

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
    def of(cls, cohort: Cohort, analysis: Analysis) -> "Forecaster":
        """`analysis` must have its defaults filled in."""
        return cls(cohort := with_fixed_coding(cohort), analysis, *fitted(cohort, analysis))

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
