"""Loops over visits. Once in order, a subject's lie at offsets[i]:offsets[i + 1]."""

import numpy as np

from longsurv.kernels import kernel
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.numbers import NEAR_TIE


@kernel
def running_lines(offsets: Ints, time: Floats, value: Floats) -> Floats:
    """Least squares on a subject's visits up to each visit.

    The columns are mean time, mean value, the sum of squares of time, slope, and the residual sum of squares.
    """
    lines = np.empty((len(time), 5))
    for subject in range(len(offsets) - 1):
        mean_time = mean_value = spread = slope = rss = 0.0
        for visit in range(offsets[subject], offsets[subject + 1]):
            before = visit - offsets[subject]
            gap = time[visit] - mean_time
            surprise = value[visit] - mean_value - slope * gap
            share = before / (before + 1)
            if before:
                # Recursive residuals only ever add, so an exact fit stays at zero whatever the marker's size.
                wider = spread + share * gap * gap
                rss += share * surprise * surprise * spread / wider
                slope += share * gap * surprise / wider
                spread = wider
            mean_time += gap / (before + 1)
            mean_value += (value[visit] - mean_value) / (before + 1)
            lines[visit, 0] = mean_time
            lines[visit, 1] = mean_value
            lines[visit, 2] = spread
            lines[visit, 3] = slope
            lines[visit, 4] = rss
    return lines


@kernel
def latest(offsets: Ints, time: Floats, subject: Ints, at: Floats) -> Ints:
    """For each query, the subject's last visit at or before `at`, or -1. Quickest when queries are in order."""
    found = np.empty(len(subject), np.int64)
    visit = 0
    for query in range(len(subject)):
        first, end = offsets[subject[query]], offsets[subject[query] + 1]
        if query == 0 or subject[query] != subject[query - 1] or at[query] < at[query - 1]:
            visit = first
        while visit < end and time[visit] <= at[query]:
            visit += 1
        found[query] = visit - 1 if visit > first else -1
    return found


@kernel
def extremes(subject: Ints, values: Floats, subjects: int) -> tuple[Floats, Floats]:
    """Each subject's least and greatest value, from rows in any order; NaN if they have none."""
    least, greatest = np.full(subjects, np.nan), np.full(subjects, np.nan)
    for row, value in enumerate(values):
        if not np.isnan(value):
            own = subject[row]
            least[own] = least[own] if least[own] < value else value
            greatest[own] = greatest[own] if greatest[own] > value else value
    return least, greatest


@kernel
def grouped(subject: Ints, time: Floats) -> tuple[Ints, bool]:
    """A stable counting sort by subject of the rows that have a time; and whether each subject's times then rise."""
    order, count, last, is_sorted = np.empty(len(time), np.int64), 0, 0, True
    for row in range(len(time)):
        if not np.isnan(time[row]):
            same = subject[row] == subject[last]
            is_sorted &= (count == 0) | (subject[row] > subject[last]) | (same & (time[row] >= time[last]))
            order[count], count, last = row, count + 1, row
    if is_sorted:
        return order[:count], True
    places = np.zeros(subject.max() + 2, np.int64)
    for row in order[:count]:
        places[subject[row] + 1] += 1
    places = places.cumsum()
    before, rising = np.full(len(places), -np.inf), True
    for row in range(len(time)):
        if not np.isnan(time[row]):
            own = subject[row]
            order[places[own]] = row
            places[own] += 1
            rising &= time[row] >= before[own]
            before[own] = time[row]
    return order[:count], rising


@kernel
def new_moment(subject: Ints, time: Floats) -> Flags:
    """Of rows in time order, those that are a subject's first at their time."""
    new = np.ones(len(subject), np.bool_)
    for row in range(1, len(subject)):
        new[row] = (subject[row] != subject[row - 1]) | (time[row] - time[row - 1] > NEAR_TIE)
    return new
