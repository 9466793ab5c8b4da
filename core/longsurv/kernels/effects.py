"""One marker's visits integrated over a person's three effects, visit by visit.

This is the plain integrator for what the sums of `kernels.joint` cannot hold: Student's t errors, values that are only
known to lie in an interval, and a variance that changes from visit to visit,

    R_j = variance_j exp(U) + rounding_j

Each person has their own normal prior, (U, I, S) = mean + root (u, z0, z1), with `root` lower triangular. The rule is
Gauss-Hermite in u, and at each of those nodes a square of nodes about the mode of (z0, z1). It is exact in z for normal
errors. This is equation 22 of docs/mathematics.md.
"""

import math
from typing import NamedTuple

import numpy as np

from longsurv.kernels import inlined, kernel, summing_kernel
from longsurv.kernels.arithmetic import exp, log
from longsurv.kernels.kalman import Visits
from longsurv.support.arrays import Floats

# The places in a person's result. The last three are of u, z0 and z1: 3 means, 9 covariances and 27 third moments.
LOGLIK, BY_TAILS, MEANS, COVARIANCES, SKEWS, _RESULTS = 0, 1, 2, 5, 14, 41
TABLE_REACH, TABLE_STEP = 40.0, 0.05

# The rows of what is held for each node, and for each node at each visit.
_U, _Z0, _Z1, _LEVEL, _SLOPE, _EXP_U, _LOG_WEIGHT, _PRECISIONS, _SPREADS, _OF_TAILS = range(10)
_BY_MEAN, _BY_LOG_VARIANCE, _CURVATURE = range(3)
_NEWTON_STEPS = 4
_MOST_PASSES = 30
_MORE_AT_A_LIMIT = 6
_ROOT_2PI = math.sqrt(2 * math.pi)
# A product of more precisions than this could overflow.
_VISITS_PER_LOG = 8


class Errors(NamedTuple):
    df: float
    """0 for normal errors."""
    log_constant: float
    constant_by_tails: float
    df_by_tails: float
    table: Floats
    """As `stats.student.lower_tail_table` gives it."""


@inlined
def _edge(x: float, table: Floats) -> tuple[float, float, float, float]:
    """Returns the tail beyond x and its derivative by the tails, both signed as x is; the density; x times that."""
    if not abs(x) < math.inf:
        return 0.0, 0.0, 0.0, 0.0
    far = min(abs(x), TABLE_REACH)
    cell = int(far / TABLE_STEP)
    share = far / TABLE_STEP - cell
    # Hermite's cubic through the logs of the tail at the cell's two ends, and a straight line past the table.
    first, rise = -TABLE_STEP * table[1, cell], table[0, cell + 1] - table[0, cell]
    third = first - TABLE_STEP * table[1, cell + 1] - 2 * rise
    second = rise - first - third
    hazard = -(first + share * (2 * second + 3 * share * third)) / TABLE_STEP
    tail = exp(table[0, cell] + share * (first + share * (second + share * third)) - hazard * (abs(x) - far))
    by_tails, sign = table[2, cell] + share * (table[2, cell + 1] - table[2, cell]), 1.0 if x > 0 else -1.0
    return sign * tail, sign * tail * by_tails, tail * hazard, x * tail * hazard


@kernel
def _see_value(node: Floats, at: Floats, count: int, visit: tuple[float, ...], errors: Errors) -> None:
    """Adds an exact value, given as its time, y, variance and rounding. Its logs wait in the products of `node`."""
    (time, y, variance, rounding), df = visit, errors.df
    for k in range(count):
        precision, error = 1 / (variance * node[_EXP_U, k] + rounding), y - node[_LEVEL, k] - node[_SLOPE, k] * time
        square = error * error * precision
        pull = (df + 1) / (df + square) if df else 1.0
        node[_PRECISIONS, k] *= precision
        if df:
            node[_SPREADS, k] *= 1 + square / df
            node[_OF_TAILS, k] += errors.constant_by_tails + 0.5 * pull * square * errors.df_by_tails / df
        node[_LOG_WEIGHT, k] += errors.log_constant - (0.0 if df else 0.5 * square)
        at[_BY_MEAN, k] = pull * error * precision
        at[_BY_LOG_VARIANCE, k] = 0.5 * (pull * square - 1) * variance * node[_EXP_U, k] * precision
        at[_CURVATURE, k] = pull * precision


@kernel
def _see_interval(node: Floats, at: Floats, count: int, visit: tuple[float, ...], table: Floats) -> None:
    """Adds a value that is only known to lie in an interval, given as its time, its ends and its variance."""
    time, low, high, variance = visit
    for k in range(count):
        level, root = node[_LEVEL, k] + node[_SLOPE, k] * time, 1 / math.sqrt(variance * node[_EXP_U, k])
        a, b = (low - level) * root, (high - level) * root
        tail_a, by_tails_a, density_a, moment_a = _edge(a, table)
        tail_b, by_tails_b, density_b, moment_b = _edge(b, table)
        chance = max((1.0 if b > 0 >= a else 0.0) + (tail_a - tail_b), 1e-305)
        pull, by_log_variance = (density_a - density_b) / chance, 0.5 * (moment_a - moment_b) / chance
        node[_LOG_WEIGHT, k] += log(chance)
        node[_OF_TAILS, k] += (by_tails_a - by_tails_b) / chance
        at[_BY_MEAN, k], at[_BY_LOG_VARIANCE, k] = pull * root, by_log_variance
        at[_CURVATURE, k] = min(max(pull * pull - 2 * by_log_variance, 0.0), 1.0) * root * root


@kernel
def _evaluate(node: Floats, at: Floats, count: int, visits: Visits, person: int, prior: Floats, errors: Errors) -> None:
    """Sets each node's log of the likelihood times the prior, and each visit's derivatives there."""
    first, end = visits.offsets[person], visits.offsets[person + 1]
    for k in range(count):
        u, z0, z1 = node[_U, k], node[_Z0, k], node[_Z1, k]
        node[_EXP_U, k] = exp(min(max(prior[0, 0] + prior[0, 1] * u, -30.0), 30.0))
        node[_LEVEL, k] = prior[1, 0] + prior[1, 1] * u + prior[1, 2] * z0
        node[_SLOPE, k] = prior[2, 0] + prior[2, 1] * u + prior[2, 2] * z0 + prior[2, 3] * z1
        node[_LOG_WEIGHT, k] = -0.5 * (u * u + z0 * z0 + z1 * z1)
        node[_PRECISIONS, k], node[_SPREADS, k], node[_OF_TAILS, k] = 1.0, 1.0, 0.0
    for j in range(first, end):
        time, variance = visits.time[j], visits.variance[j]
        if visits.low[j] == visits.high[j]:
            _see_value(node, at[j - first], count, (time, visits.low[j], variance, visits.rounding[j]), errors)
        else:
            _see_interval(node, at[j - first], count, (time, visits.low[j], visits.high[j], variance), errors.table)
        if (j - first + 1) % _VISITS_PER_LOG == 0 or j == end - 1:
            for k in range(count):
                spread = log(node[_SPREADS, k])
                node[_LOG_WEIGHT, k] += 0.5 * (log(node[_PRECISIONS, k]) - (errors.df + 1) * spread)
                node[_OF_TAILS, k] -= 0.5 * errors.df_by_tails * spread
                node[_PRECISIONS, k] = node[_SPREADS, k] = 1.0


@kernel
def _as_if_normal(node: Floats, at: Floats, count: int, visits: Visits, person: int, prior: Floats) -> None:
    """Puts z at 0, with the derivatives there of normal errors about each value, or about its interval's finite end."""
    for k in range(count):
        node[_Z0, k] = node[_Z1, k] = 0.0
        node[_EXP_U, k] = exp(min(max(prior[0, 0] + prior[0, 1] * node[_U, k], -30.0), 30.0))
    first = visits.offsets[person]
    for j in range(first, visits.offsets[person + 1]):
        low, high, time = visits.low[j], visits.high[j], visits.time[j]
        y = high if low == -math.inf else low if high == math.inf else (low + high) / 2
        error, by_u = y - prior[1, 0] - prior[2, 0] * time, prior[1, 1] + prior[2, 1] * time
        for k in range(count):
            precision = 1 / (visits.variance[j] * node[_EXP_U, k] + visits.rounding[j])
            at[j - first, _BY_MEAN, k] = (error - by_u * node[_U, k]) * precision
            at[j - first, _BY_LOG_VARIANCE, k], at[j - first, _CURVATURE, k] = 0.0, precision


@inlined
def _towards_mode(at: Floats, k: int, z: tuple[float, float], time: Floats, prior: Floats) -> tuple[float, ...]:
    """Returns Newton's step from z, by the visits' derivatives in column k; and the visits' information on z."""
    score0, score1, info00, info01, info11 = -z[0], -z[1], 0.0, 0.0, 0.0
    for j in range(len(time)):
        on_z0, on_z1 = prior[1, 2] + prior[2, 2] * time[j], prior[2, 3] * time[j]
        pull, curvature = at[j, _BY_MEAN, k], at[j, _CURVATURE, k]
        score0 += pull * on_z0
        score1 += pull * on_z1
        info00 += curvature * on_z0 * on_z0
        info01 += curvature * on_z0 * on_z1
        info11 += curvature * on_z1 * on_z1
    inverse = 1 / max((1 + info00) * (1 + info11) - info01 * info01, 1.0)
    step0, step1 = (1 + info11) * score0 - info01 * score1, (1 + info00) * score1 - info01 * score0
    return inverse * step0, inverse * step1, info00, info01, info11


@kernel
def _newton_step(node: Floats, at: Floats, widths: Floats, time: Floats, prior: Floats, errors: Errors) -> None:
    """Moves z towards its mode at each node of u, and leaves a triangular root of its covariance in `widths`."""
    # The weights that find the mode of t overstate its curvature by this factor.
    softening = (errors.df + 1) / (errors.df + 3) if errors.df else 1.0
    for k in range(widths.shape[1]):
        z = node[_Z0, k], node[_Z1, k]
        step0, step1, info00, info01, info11 = _towards_mode(at, k, z, time, prior)
        node[_Z0, k] += step0
        node[_Z1, k] += step1
        w00 = 1 / math.sqrt(1 + softening * info00)
        w11 = 1 / math.sqrt(max(1 + softening * info11 - (softening * info01 * w00) ** 2, 1.0))
        widths[0, k], widths[1, k], widths[2, k] = w00, -softening * info01 * w00 * w00 * w11, w11


@summing_kernel
def _weigh(node: Floats, count: int) -> float:
    """Turns the nodes' log weights into weights that add up to 1, and returns the log of what they added up to."""
    peak, total = -math.inf, 0.0
    for k in range(count):
        peak = node[_LOG_WEIGHT, k] if node[_LOG_WEIGHT, k] > peak else peak
    for k in range(count):
        node[_LOG_WEIGHT, k] = exp(max(node[_LOG_WEIGHT, k] - peak, -200.0))
        total += node[_LOG_WEIGHT, k]
    for k in range(count):
        node[_LOG_WEIGHT, k] /= total
    return peak + math.log(total)


@kernel
def _recentre(node: Floats, widths: Floats, outer: Floats, centre: Floats) -> bool:
    """Moves the centre and the scale of u to its posterior by Laplace's method, and says if they were far from it."""
    count = outer.shape[1]
    for k in range(count):
        node[_LOG_WEIGHT, k] += outer[1, k] + log(widths[0, k] * widths[2, k])
    _weigh(node, count)
    mean = square = 0.0
    for k in range(count):
        mean, square = mean + node[_LOG_WEIGHT, k] * outer[0, k], square + node[_LOG_WEIGHT, k] * outer[0, k] ** 2
    sd = math.sqrt(abs(square - mean * mean))
    centre[0] += centre[1] * mean
    # All the mass on an outer node says where to look, and nothing about the posterior's width.
    centre[1] = min(1.5 * centre[1], 1.0) if abs(mean) > 3.0 else centre[1] * max(sd, 0.4)
    return abs(mean) > 0.05 or abs(sd - 1) > 0.05


@kernel
def _spread_out(node: Floats, log_weights: Floats, widths: Floats, outer: Floats, inner: Floats) -> None:
    """Replaces each node of u, at its mode of z, by a square of nodes. It goes backwards, to read before it writes."""
    size = inner.shape[1]
    for of_u in range(outer.shape[1] - 1, -1, -1):
        u, z0, z1 = node[_U, of_u], node[_Z0, of_u], node[_Z1, of_u]
        log_weight = outer[1, of_u] + log(widths[0, of_u] * widths[2, of_u])
        for a in range(size):
            for b in range(size):
                k = (of_u * size + a) * size + b
                node[_U, k], node[_Z1, k] = u, z1 + widths[2, of_u] * inner[0, b]
                node[_Z0, k] = z0 + widths[0, of_u] * inner[0, a] + widths[1, of_u] * inner[0, b]
                log_weights[k] = log_weight + inner[1, a] + inner[1, b]


@kernel
def _side_of(visits: Visits, first: int, end: int) -> float:
    """Returns 1 if all of these visits are only known to be under a limit, -1 if all are over one, and otherwise 0."""
    is_under = is_over = True
    for j in range(first, end):
        is_under, is_over = is_under and visits.low[j] == -math.inf, is_over and visits.high[j] == math.inf
    return 1.0 if is_under else -1.0 if is_over else 0.0


@kernel
def _spread_about_limit(
    node: Floats,
    log_weights: Floats,
    visits: Visits,
    person: int,
    prior: Floats,
    rules: tuple[Floats, Floats],
) -> int:
    """Does what `_spread_out` does for someone whose every value is past one limit, and returns the number of nodes.

    Their posterior is the prior with one side cut off, and the cut is too sharp for Gauss-Hermite. In the direction of
    their mean level, the rule is the trapezoid one in asinh of the distance from the cut, which crowds its nodes there.
    """
    (outer, inner), first, end = rules, visits.offsets[person], visits.offsets[person + 1]
    side, middle, size = (
        _side_of(visits, first, end),
        visits.time[first:end].mean(),
        2 * inner.shape[1] + _MORE_AT_A_LIMIT,
    )
    along0, along1 = prior[1, 2] + prior[2, 2] * middle, prior[2, 3] * middle
    length = math.hypot(along0, along1)
    along0, along1 = side * along0 / length, side * along1 / length
    for of_u in range(outer.shape[1] - 1, -1, -1):
        u = node[_U, of_u]
        for across in range(inner.shape[1]):
            z0, z1, cut, width = -along1 * inner[0, across], along0 * inner[0, across], math.inf, 1.0
            for j in range(first, end):
                limit, time = visits.high[j] if side > 0 else visits.low[j], visits.time[j]
                on_z0, on_z1 = prior[1, 2] + prior[2, 2] * time, prior[2, 3] * time
                level = (
                    prior[1, 0] + prior[2, 0] * time + (prior[1, 1] + prior[2, 1] * time) * u + on_z0 * z0 + on_z1 * z1
                )
                rate = max(side * (on_z0 * along0 + on_z1 * along1), 0.1 * length)
                if side * (limit - level) / rate < cut:
                    log_variance = min(max(prior[0, 0] + prior[0, 1] * u, -30.0), 30.0)
                    cut, width = side * (limit - level) / rate, math.sqrt(visits.variance[j] * exp(log_variance)) / rate
            # A soft cut far from the prior's centre pulls the posterior only part of the way.
            centre, reach = min(cut / (1 + width * width), 4.0), 10 * min(width, 1.0)
            width = min(max(width, 0.01), 1.5)
            low = math.asinh((min(-5.0, centre - reach / 2) - centre) / width)
            step = (math.asinh(min(reach, 5.5 - min(centre, 0.0)) / width) - low) / (size - 1)
            for place in range(size):
                k, grown = (of_u * inner.shape[1] + across) * size + place, exp(low + place * step)
                distance = centre + width * (grown - 1 / grown) / 2
                node[_U, k], node[_Z0, k], node[_Z1, k] = u, z0 + along0 * distance, z1 + along1 * distance
                log_weights[k] = (
                    outer[1, of_u] + inner[1, across] + log(step * width * (grown + 1 / grown) / 2 / _ROOT_2PI)
                )
    return int(outer.shape[1] * inner.shape[1] * size)


@summing_kernel
def _visit_means(node: Floats, at: Floats, count: int) -> tuple[float, float, float]:
    """Returns the posterior means of a visit's derivatives by its mean and log variance, and of its curvature."""
    by_mean = by_log_variance = curvature = 0.0
    for k in range(count):
        by_mean += node[_LOG_WEIGHT, k] * at[_BY_MEAN, k]
        by_log_variance += node[_LOG_WEIGHT, k] * at[_BY_LOG_VARIANCE, k]
        curvature += node[_LOG_WEIGHT, k] * at[_CURVATURE, k]
    return by_mean, by_log_variance, curvature


@summing_kernel
def _put_moments(node: Floats, count: int, result: Floats) -> None:
    """Leaves u, z0 and z1 centred on their means."""
    for k in range(count):
        result[BY_TAILS] += node[_LOG_WEIGHT, k] * node[_OF_TAILS, k]
    for a in range(3):
        mean = 0.0
        for k in range(count):
            mean += node[_LOG_WEIGHT, k] * node[a, k]
        result[MEANS + a] = mean
        for k in range(count):
            node[a, k] -= mean
        for b in range(a + 1):
            total = 0.0
            for k in range(count):
                total += node[_LOG_WEIGHT, k] * node[a, k] * node[b, k]
            result[COVARIANCES + 3 * a + b] = result[COVARIANCES + 3 * b + a] = total
            for c in range(b + 1):
                total = 0.0
                for k in range(count):
                    total += node[_LOG_WEIGHT, k] * node[a, k] * node[b, k] * node[c, k]
                for first, second, third in ((a, b, c), (a, c, b), (b, a, c), (b, c, a), (c, a, b), (c, b, a)):
                    result[SKEWS + 9 * first + 3 * second + third] = total


@kernel
def _put_scores(node: Floats, at: Floats, count: int, time: Floats, prior: Floats, result: Floats) -> None:
    """Leaves each visit's scores in the first column of `at`.

    The posterior mean of the score for z is exactly 0. What the rule makes of it is error, which precise visits magnify
    many times in the scores for the mean. A Newton step on it takes that error off again.
    """
    for j in range(len(time)):
        by_mean, by_log_variance, curvature = _visit_means(node, at[j], count)
        at[j, _BY_MEAN, 0], at[j, _BY_LOG_VARIANCE, 0], at[j, _CURVATURE, 0] = by_mean, by_log_variance, curvature
    step0, step1, _, _, _ = _towards_mode(at, 0, (result[MEANS + 1], result[MEANS + 2]), time, prior)
    for j in range(len(time)):
        moved = (prior[1, 2] + prior[2, 2] * time[j]) * step0 + prior[2, 3] * time[j] * step1
        at[j, _BY_MEAN, 0] -= at[j, _CURVATURE, 0] * moved


@kernel
def integrate(
    visits: Visits, priors: Floats, errors: Errors, centres: Floats, outer: Floats, inner: Floats
) -> tuple[Floats, Floats, Floats]:
    """Returns a row of results for each person, and each visit's score for its mean and for its log variance.

    `priors` has each person's mean beside their root. `centres` has the centre and scale of their nodes in u, and is
    updated. A rule is a row of nodes and a row of log weights with the normal density divided out; an `inner` rule of
    two nodes is for normal errors alone.
    """
    people, of_u, size = len(priors), outer.shape[1], inner.shape[1]
    most_nodes = of_u * size * (2 * size + _MORE_AT_A_LIMIT)
    results, by_mean, by_log_variance = (
        np.zeros((people, _RESULTS)),
        np.empty(len(visits.time)),
        np.empty(len(visits.time)),
    )
    most_visits, steps = np.diff(visits.offsets).max(), _NEWTON_STEPS if inner.shape[1] > 2 else min(of_u - 1, 1)
    node, at = np.empty((_OF_TAILS + 1, most_nodes)), np.empty((most_visits, 3, most_nodes))
    widths, log_weights = np.empty((3, of_u)), np.empty(most_nodes)
    for person in range(people):
        first, end, prior, centre = visits.offsets[person], visits.offsets[person + 1], priors[person], centres[person]
        time, scale = visits.time[first:end], 1.0
        for _ in range(_MOST_PASSES):
            scale = centre[1]
            for k in range(of_u):
                node[_U, k] = centre[0] + scale * outer[0, k]
            _as_if_normal(node, at, of_u, visits, person, prior)
            _newton_step(node, at, widths, time, prior, errors)
            for _ in range(steps):
                _evaluate(node, at, of_u, visits, person, prior, errors)
                _newton_step(node, at, widths, time, prior, errors)
            if of_u == 1 or not _recentre(node, widths, outer, centre):
                break
        # A level in which people hardly differ has no sharp cut, and needs the exactness of Gauss-Hermite.
        if _side_of(visits, first, end) and abs(prior[1, 2]) > 0.01:
            count = _spread_about_limit(node, log_weights, visits, person, prior, (outer, inner))
        else:
            count = of_u * size * size
            _spread_out(node, log_weights, widths, outer, inner)
        _evaluate(node, at, count, visits, person, prior, errors)
        for k in range(count):
            node[_LOG_WEIGHT, k] += log_weights[k]
        results[person, LOGLIK] = _weigh(node, count) + math.log(scale)
        _put_moments(node, count, results[person])
        _put_scores(node, at, count, time, prior, results[person])
        for j in range(first, end):
            by_mean[j], by_log_variance[j] = at[j - first, _BY_MEAN, 0], at[j - first, _BY_LOG_VARIANCE, 0]
    return results, by_mean, by_log_variance
