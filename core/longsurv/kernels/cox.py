"""The Cox partial likelihood on (start, stop] rows, in time linear in the rows and without sorting them.

Event times are numbered by stratum and then time, and a row is at risk for the span first[row]:end[row] of them.
Sums over risk sets and over spans are running sums. Where extreme predictors would make one overflow or cancel,
that one sum is taken directly instead. The equations are numbered as in docs/mathematics.md.
"""

import math

import numpy as np

from longsurv.kernels import kernel
from longsurv.support.arrays import Flags, Floats, Ints

Columns = tuple[Floats, Floats, Ints]
"""A `Matrix`'s own columns, shared columns and persons. The first column is all ones."""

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
    """Returns each row's span of event times; a stratum's times are times[bounds[s]:bounds[s + 1]]."""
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
def sums_by(x: Columns, weight: Floats, group: Ints, count: int) -> Floats:
    """Returns the weighted sums of x in each group, with shape (count, columns). A negative group is left out."""
    own, shared, person = x
    sums, pending = np.zeros((count, len(own) + shared.shape[1])), 0.0
    for row, place in enumerate(group):
        if place >= 0:
            for j in range(len(own)):
                sums[place, j] += weight[row] * own[j, row]
            pending += weight[row]
            if row + 1 == len(group) or group[row + 1] != place or person[row + 1] != person[row]:
                total, values = sums[place, len(own) :], shared[person[row]]
                for j in range(len(values)):
                    total[j] += pending * values[j]
                pending = 0.0
    return sums


@kernel
def _direct_risk_set(
    x: Columns, eta: Floats, weight: Floats, first: Ints, end: Ints, time: int
) -> tuple[Floats, float]:
    """Returns the sums of one risk set relative to its largest linear predictor, and that predictor."""
    group, risk, shift = np.full(len(eta), -1), np.zeros(len(eta)), -np.inf
    for row in range(len(eta)):
        if weight[row] > 0 and first[row] <= time < end[row]:
            group[row], shift = 0, max(shift, eta[row])
    for row in range(len(eta)):
        if group[row] == 0:
            risk[row] = weight[row] * math.exp(eta[row] - shift)
    return sums_by(x, risk, group, 1)[0], shift


@kernel
def risk_sets(
    x: Columns, eta: Floats, weight: Floats, first: Ints, end: Ints, entering: Floats, leaving: Floats
) -> tuple[Floats, Floats]:
    """Returns S of equation 1 divided by exp(shift), with shape (event times, columns), and each time's shift.

    Going back in time, `entering` and `leaving` are those sums with no shift, by `end` and by `first`.
    """
    count, width = len(entering) - 1, entering.shape[1]
    entered, left = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for row in range(len(eta)):
        entered[end[row]] += weight[row] > 0
        left[first[row]] += weight[row] > 0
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
            direct, shift[time] = _direct_risk_set(x, eta, weight, first, end, time)
            for j in range(width):
                sums[time, j], running[j] = direct[j], direct[j] * math.exp(shift[time])
            peak = running[0]
    return sums, shift


@kernel
def event_terms(
    x: Floats, eta: Floats, weight: Floats, offsets: Ints, sums: Floats, shift: Floats, efron: bool
) -> tuple[float, Floats, Floats, Floats]:
    """Returns the log-likelihood of equation 2, from the event rows; a time's are offsets[t]:offsets[t + 1].

    It also returns `means` (per event, the risk set's mean of x times the root of its weight), `hazard` (per time, the
    hazard increment times the mean of x, on that time's shift) and `efron_correction` (the part of `hazard` that
    Efron's rule does not charge to those who fail then).
    """
    count, width = sums.shape
    means = np.empty((len(eta), width))
    hazard = np.zeros((count, width))
    efron_correction = np.zeros((count, width))
    failing = np.empty(width)
    loglik = 0.0
    for time in range(count):
        tied = offsets[time + 1] - offsets[time]
        failing[:] = 0.0
        mean_weight = 0.0
        for row in range(offsets[time], offsets[time + 1]):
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
                efron_correction[time, j] += gone * mean * mean_weight / total
    return loglik, means, hazard, efron_correction


@kernel
def add_exposures(
    rows: tuple[Floats, Floats, Floats, Flags, Ints, Ints],
    times: tuple[Ints, Floats, Floats, Floats],
    group: Ints,
    exposure: Floats,
) -> None:
    """Adds to `exposure`, by group, each row's risk times the columns of `hazard` over its span (equation 3).

    Column 0 is the expected number of events.
    """
    (eta, risk, weight, event, first, end), (bounds, hazard, efron_correction, shift) = rows, times
    width = hazard.shape[1]
    before = np.zeros((len(shift), width))
    through = np.empty((len(shift), width))
    for stratum in range(len(bounds) - 1):
        for time in range(bounds[stratum], bounds[stratum + 1]):
            scale = math.exp(-shift[time]) if shift[time] else 1.0
            for j in range(width):
                if time > bounds[stratum]:
                    before[time, j] = through[time - 1, j]
                through[time, j] = before[time, j] + scale * hazard[time, j]
    for row, place in enumerate(group):
        low, high = first[row], end[row] - 1
        if weight[row] == 0:
            continue
        if risk[row] * before[low, 0] < _MOST_CANCELLATION and risk[row] + through[high, 0] < _SAFE_RISK:
            for j in range(width):
                exposure[place, j] += weight[row] * risk[row] * (through[high, j] - before[low, j])
        else:
            for time in range(low, high + 1):
                relative = weight[row] * math.exp(eta[row] - shift[time])
                for j in range(width):
                    exposure[place, j] += relative * hazard[time, j]
        if event[row]:
            relative = weight[row] * math.exp(eta[row] - shift[high])
            for j in range(width):
                exposure[place, j] -= relative * efron_correction[high, j]


@kernel
def _in_order(keys: Ints) -> Ints:
    """Returns the order of the keys, by a counting sort."""
    places = np.zeros(keys.max() + 2, np.int64)
    for key in keys:
        places[key + 1] += 1
    for key in range(1, len(places)):
        places[key] += places[key - 1]
    order = np.empty(len(keys), np.int64)
    for row, key in enumerate(keys):
        order[places[key]] = row
        places[key] += 1
    return order


@kernel
def concordant_pairs(score: Floats, levels: Floats, event: Flags, first: Ints, end: Ints) -> Floats:
    """Returns the counts of pairs in which whoever fails scores above, level with and below one who outlasts them.

    `levels` are the events' distinct scores. A row's rank is its place on or between them, and the ranks at risk are
    counted in a Fenwick tree.
    """
    rank = np.empty(len(score), np.int64)
    for row in range(len(score)):
        below = _count_up_to(levels, 0, len(levels), score[row])
        rank[row] = 2 * below - (below > 0 and levels[below - 1] == score[row])
    by_first, by_end = _in_order(first), _in_order(end)
    tree = np.zeros(2 * len(levels) + 2, np.int64)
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
