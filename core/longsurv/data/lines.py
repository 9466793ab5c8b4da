"""Each person's least-squares line up to any visit, with the residual variance held above that of rounding."""

from dataclasses import dataclass

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.kernels.visits import latest, running_lines
from longsurv.support.arrays import Flags, Floats, Ints

VISITS_FOR_A_LINE = 3


def latest_visit(cohort: Cohort, person: Ints, at: Floats) -> Ints:
    """The last visit at or before each time, or -1."""
    return latest(cohort.visits.offsets, cohort.visits.time, person, at + cohort.tolerance)


def last_visits(cohort: Cohort) -> Ints:
    return cohort.visits.offsets[1:] - 1


def third_visit_times(cohort: Cohort) -> Floats:
    """When each person had three visits for every marker, or their entry if that is later; infinite if never."""
    times = cohort.risk_start
    for own in cohort.by_marker:
        third = np.minimum(own.visits.offsets[:-1] + VISITS_FOR_A_LINE - 1, last_visits(own))
        times = np.where(own.visits.counts >= VISITS_FOR_A_LINE, np.maximum(own.visits.time[third], times), np.inf)
    return times


@dataclass(frozen=True)
class Lines:
    sums: Floats
    """A column per line: visits, mean time, mean value, spread of time, slope and RSS."""
    floored: Flags
    origin: float

    @property
    def summaries(self) -> Floats:
        """A row per line: level, slope and variability. Needs three visits."""
        visits, mean_time, mean_value, _, slope, rss = self.sums
        return np.column_stack(
            [mean_value - slope * (mean_time - self.origin), slope, np.log(np.maximum(rss / (visits - 2), 1e-300))]
        )


def rounding_variance(cohort: Cohort, values: Floats, resolution: float) -> Floats:
    """Returns the variance that rounding to `resolution` adds at these values, on the scale of the model."""
    step = resolution / np.exp(values) if cohort.log_marker else np.full(len(values), resolution)
    return np.asarray(step**2 / 12)


def lines_through(cohort: Cohort, visit: Ints, resolution: float) -> Lines:
    visits = cohort.visits
    sums = np.empty((6, len(visit)))
    sums[0] = visits.number[visit]
    sums[1:] = running_lines(visits.offsets, visits.time, visits.value).take(visit, axis=0).T
    floor = np.maximum(sums[0] - 2, 0) * rounding_variance(cohort, sums[2], resolution)
    floored = (sums[5] <= floor) & (sums[0] >= VISITS_FOR_A_LINE)
    sums[5] = np.maximum(sums[5], floor)
    return Lines(sums, floored, cohort.origin)
