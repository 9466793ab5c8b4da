"""Loops over each subject's visits, which lie in time order at offsets[i]:offsets[i + 1]."""

import numpy as np

from longsurv.kernels import kernel
from longsurv.model.arrays import Floats, Ints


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
