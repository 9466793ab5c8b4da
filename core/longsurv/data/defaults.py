"""The settings that come from the data unless the user gives them."""

import math

import numpy as np

from longsurv.data.cohort import EVENT, Cohort
from longsurv.data.lines import third_visit_times
from longsurv.support.arrays import Floats

_MOST_LANDMARKS = 9
_MOST_PIECES = 7
_EVENTS_PER_PIECE = 15
_DENSE = 4


def landmarks(cohort: Cohort) -> tuple[float, ...]:
    """Round, even times from when half of those at risk have three visits to when a fifth of the events remain."""
    third = third_visit_times(cohort)
    lined = np.isfinite(third)
    if not lined.any():
        return (0.0,)
    times = np.sort(third[lined])
    ready = np.searchsorted(times, times, "right") - np.searchsorted(np.sort(cohort.exit[lined]), times, "right")
    entered, left = (np.searchsorted(np.sort(ends), times, "right") for ends in (cohort.risk_start, cohort.exit))
    enough = 2 * ready >= entered - left
    first = float(times[enough.argmax()] if enough.any() else np.median(times))
    last = float(np.quantile(cohort.exit[cohort.event], 0.8)) if cohort.event.any() else first
    # However short the span, landmarks closer than a fiftieth of follow-up would repeat one another.
    finest = float(np.median(cohort.exit - cohort.risk_start)) / 50
    for power in range(math.floor(math.log10(finest)), 300):
        for step in (factor * 10.0**power for factor in (1, 2, 2.5, 5)):
            low, high = math.ceil(first / step - 1e-6), math.floor(last / step + 1e-6)
            if step >= finest and high - low < _MOST_LANDMARKS:
                return tuple(float(f"{step * place:.10g}") for place in range(low, max(low, high) + 1))
    raise AssertionError


def cuts(cohort: Cohort, status: int = EVENT) -> tuple[float, ...]:
    """Quantiles of the event times, in as many pieces as leave enough events in each."""
    times = np.sort(cohort.exit[cohort.status == status])
    for pieces in range(min(_MOST_PIECES, len(times) // _EVENTS_PER_PIECE), 1, -1):
        found = np.quantile(times, np.arange(1, pieces) / pieces)
        below = np.searchsorted(times, found + cohort.tolerance)
        if np.diff(below, prepend=0, append=len(times)).min() >= _EVENTS_PER_PIECE:
            return tuple(found.tolist())
    return ()


def usual_gap(cohort: Cohort) -> float:
    """Returns the median gap between visits or, if a few people's crowded visits decide that, the median person's."""
    visits = cohort.visits
    of_all = float(np.median(np.diff(visits.time)[np.diff(visits.person) == 0]))
    spans, repeated = visits.time[visits.offsets[1:] - 1] - visits.time[visits.offsets[:-1]], visits.counts > 1
    of_person = float(np.median(spans[repeated] / (visits.counts[repeated] - 1)))
    return of_all if of_all > of_person / _DENSE else of_person


def interval(cohort: Cohort) -> float:
    """The spacing of the exams if they share an even grid, or else a quarter of the median gap between visits."""
    visits = cohort.visits
    if visits.counts.max() < 2:
        return float(np.median(cohort.exit - cohort.risk_start)) / 4
    quarter = usual_gap(cohort) / 4
    exams = np.unique(np.append(visits.time[visits.time > 0], 0))
    apart = np.diff(exams)
    if len(apart := apart[apart > cohort.tolerance]) and (spacing := float(apart.min())) >= quarter:
        places = np.round(exams / spacing)
        spacing = float(exams[-1] / places[-1])
        if abs(exams - places * spacing).max() <= cohort.tolerance:
            return spacing
    return quarter


def resolution(values: Floats) -> float:
    """The median gap between distinct values; 0 if there is only one."""
    gaps = np.diff(rising := np.sort(values))
    # Values that differ only by floating-point noise are one value.
    gaps = gaps[gaps > 1e-13 * abs(rising[1:])]
    return float(np.median(gaps, overwrite_input=True)) if len(gaps) else 0.0
