"""The Cox partial likelihood on (start, stop] rows, in time linear in the rows and without sorting them.

Event times are numbered by stratum and then time, and a row is at risk for the span first[row]:end[row] of them.
Sums over risk sets and over spans are running sums. Where extreme predictors would make one overflow or cancel,
that one sum is taken directly instead.
"""

import math

import numpy as np

from longsurv.kernels import kernel
from longsurv.model.arrays import Flags, Floats, Ints

_MOST_CANCELLATION = 1e5
_SAFE_RISK = 1e100


@kernel
def _count_up_to(times: Floats, low: int, high: int, time: float) -> int:
    size = high - low
    while size > 1:
        half = size // 2
        low += half * (times[low + half - 1] <= time)
        size -= half
    return low + int(size == 1 and times[low] <= time)


@kernel
def spans(start: Floats, stop: Floats, stratum: Ints, times: Floats, bounds: Ints) -> tuple[Ints, Ints]:
    """Each row's span of event times; a stratum's times are times[bounds[s]:bounds[s + 1]]."""
    first = np.empty(len(stop), np.int64)
    end = np.empty(len(stop), np.int64)
    for row in range(len(stop)):
        low, high = bounds[stratum[row]], bounds[stratum[row] + 1]
        if row and stratum[row] == stratum[row - 1] and start[row] == stop[row - 1]:
            first[row] = end[row - 1]
        elif low == high or start[row] < times[low]:
            first[row] = low
        else:
            first[row] = _count_up_to(times, low, high, start[row])
        end[row] = _count_up_to(times, low, high, stop[row])
    return first, end


@kernel
def _direct_risk_set(x: Floats, eta: Floats, weight: Floats, first: Ints, end: Ints, time: int, sums: Floats) -> float:
    """Fill `sums` for one risk set, relative to its largest linear predictor, which is returned."""
    shift = -np.inf
    for row in range(len(eta)):
        if weight[row] > 0 and first[row] <= time < end[row]:
            shift = max(shift, eta[row])
    sums[:] = 0.0
    for row in range(len(eta)):
        if weight[row] > 0 and first[row] <= time < end[row]:
            risk = weight[row] * math.exp(eta[row] - shift)
            for j in range(len(sums)):
                sums[j] += risk * x[row, j]
    return shift


@kernel
def risk_sets(
    x: Floats, eta: Floats, risk: Floats, weight: Floats, first: Ints, end: Ints, count: int
) -> tuple[Floats, Floats]:
    """Per event time, the sums of weight * exp(eta - shift) * x over its risk set, and the shift.

    Column 0 of x is all ones, here and below. `risk` is exp(eta).
    """
    width = x.shape[1]
    entering = np.zeros((count + 1, width))
    leaving = np.zeros((count + 1, width))
    entered = np.zeros(count + 1, np.int64)
    left = np.zeros(count + 1, np.int64)
    for row in range(len(eta)):
        enters, leaves, weighted = end[row], first[row], weight[row] * risk[row]
        entered[enters] += weight[row] > 0
        left[leaves] += weight[row] > 0
        for j in range(width):
            entering[enters, j] += weighted * x[row, j]
            leaving[leaves, j] += weighted * x[row, j]
    sums = np.empty((count, width))
    shift = np.zeros(count)
    running = np.zeros(width)
    at_risk, peak = 0, 0.0
    for time in range(count - 1, -1, -1):
        at_risk -= left[time + 1]
        for j in range(width):
            running[j] = (running[j] - leaving[time + 1, j] if at_risk else 0.0) + entering[time + 1, j]
            sums[time, j] = running[j]
        peak = max(peak if at_risk else 0.0, running[0])
        at_risk += entered[time + 1]
        if at_risk and not (1 / _SAFE_RISK < running[0] < _SAFE_RISK and peak < _MOST_CANCELLATION * running[0]):
            shift[time] = _direct_risk_set(x, eta, weight, first, end, time, sums[time])
            for j in range(width):
                running[j] = sums[time, j] * math.exp(shift[time])
            peak = running[0]
    return sums, shift


@kernel
def event_terms(
    x: Floats, eta: Floats, weight: Floats, deaths: Ints, offsets: Ints, sums: Floats, shift: Floats, efron: bool
) -> tuple[float, Floats, Floats, Floats]:
    """The log-likelihood and what the derivatives need; a time's event rows are deaths[offsets[t]:offsets[t + 1]].

    Returns also `means` (per event, the risk set's mean of x times the root of its weight), `hazard` (per time, the
    hazard increment times the mean of x, on that time's shift) and `spared` (the part of `hazard` that Efron's rule
    does not charge to those who fail then).
    """
    count, width = sums.shape
    means = np.empty((len(deaths), width))
    hazard = np.zeros((count, width))
    spared = np.zeros((count, width))
    failing = np.empty(width)
    loglik = 0.0
    for time in range(count):
        tied = offsets[time + 1] - offsets[time]
        failing[:] = 0.0
        mean_weight = 0.0
        for row in deaths[offsets[time] : offsets[time + 1]]:
            mean_weight += weight[row] / tied
            loglik += weight[row] * (eta[row] - shift[time])
            risk = weight[row] * math.exp(eta[row] - shift[time])
            for j in range(width):
                failing[j] += risk * x[row, j]
        for rank in range(tied):
            gone = rank / tied if efron else 0.0
            total = sums[time, 0] - gone * failing[0]
            loglik -= mean_weight * math.log(total)
            for j in range(width):
                mean = (sums[time, j] - gone * failing[j]) / total
                means[offsets[time] + rank, j] = mean * math.sqrt(mean_weight)
                hazard[time, j] += mean * mean_weight / total
                spared[time, j] += gone * mean * mean_weight / total
    return loglik, means, hazard, spared


@kernel
def exposures(
    eta: Floats,
    risk: Floats,
    event: Flags,
    first: Ints,
    end: Ints,
    bounds: Ints,
    hazard: Floats,
    spared: Floats,
    shift: Floats,
    width: int,
) -> Floats:
    """Per row, exp(eta) times the first `width` columns of `hazard` summed over its span.

    Column 0 is the row's expected number of events.
    """
    before = np.zeros((len(shift), width))
    through = np.empty((len(shift), width))
    for stratum in range(len(bounds) - 1):
        for time in range(bounds[stratum], bounds[stratum + 1]):
            scale = math.exp(-shift[time]) if shift[time] else 1.0
            for j in range(width):
                if time > bounds[stratum]:
                    before[time, j] = through[time - 1, j]
                through[time, j] = before[time, j] + scale * hazard[time, j]
    exposure = np.zeros((len(eta), width))
    for row in range(len(eta)):
        low, high = first[row], end[row] - 1
        if risk[row] * before[low, 0] < _MOST_CANCELLATION and risk[row] + through[high, 0] < _SAFE_RISK:
            for j in range(width):
                exposure[row, j] = risk[row] * (through[high, j] - before[low, j])
        else:
            for time in range(low, high + 1):
                relative = math.exp(eta[row] - shift[time])
                for j in range(width):
                    exposure[row, j] += relative * hazard[time, j]
        if event[row]:
            for j in range(width):
                exposure[row, j] -= math.exp(eta[row] - shift[high]) * spared[high, j]
    return exposure


@kernel
def concordant_pairs(rank: Ints, event: Flags, first: Ints, end: Ints, by_first: Ints, by_end: Ints) -> Floats:
    """The pairs in which whoever fails ranks above, level with and below someone who outlasts them.

    `by_first` and `by_end` put the rows in order of those. The ranks at risk are counted in a Fenwick tree.
    """
    tree = np.zeros(rank.max() + 2, np.int64)
    pairs = np.zeros(3)
    at_risk, entering, leaving = 0, 0, 0
    for time in range(end.max()):
        while entering < len(rank) and first[by_first[entering]] <= time:
            _count_rank(tree, rank[by_first[entering]], 1)
            entering, at_risk = entering + 1, at_risk + 1
        last = leaving
        while last < len(rank) and end[by_end[last]] == time + 1:
            last += 1
        ending = by_end[leaving:last]
        for row in ending:
            if event[row]:
                _count_rank(tree, rank[row], -1)
                at_risk -= 1
        for row in ending:
            if event[row]:
                below, through = _ranks_below(tree, rank[row]), _ranks_below(tree, rank[row] + 1)
                pairs[0] += below
                pairs[1] += through - below
                pairs[2] += at_risk - through
        for row in ending:
            if not event[row]:
                _count_rank(tree, rank[row], -1)
                at_risk -= 1
        leaving = last
    return pairs


@kernel
def _count_rank(tree: Ints, rank: int, change: int) -> None:
    place = rank + 1
    while place < len(tree):
        tree[place] += change
        place += place & -place


@kernel
def _ranks_below(tree: Ints, rank: int) -> int:
    total = 0
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total
