"""The marker's model taken one visit at a time: a Kalman filter for each of a grid of values of variability.

With the cohort's mean taken off, a person's value at visit j is

    y_j = level_j + e_j,                 e_j has the variance R_j = variance_j exp(U + coupling a_j) + rounding_j
    level_j = I + S t_j + W(t_j)

W is a random walk that starts from 0 at the first visit and gains a variance of `wander` per unit of time, and a_j is
the level that the earlier visits foretell. The effects are written on standard normals, as in `kernels.joint`:

    U = U_U u,        I = I_U u + I_0 z0,        S = S_U u + S_0 z0 + S_1 z1

Given u, this is a state-space model whose state is (level, slope). The filter gives the state's posterior from the
visits so far, and their likelihood, which weights that value of u. With normal errors that is exact. If the errors are
a scale mixture of normals, or y_j is only known to lie in an interval, the posterior after each visit is replaced by
the normal with the same mean and covariance, which is called assumed density filtering. The symbols are:

    P               the covariance of the state
    Z               the likelihood of a visit, given the earlier ones
    z1 to z4        its first four derivatives by the foretold level, each over Z
    r2 to r4        twice the derivatives by R of Z and of its first two derivatives, each over Z
    t0 to t2        the derivatives by the weight of the tails of the same three, each over Z
    by_...          going backwards, the derivative of the log-likelihood by a part of the state

These are equations 15 to 18 of docs/mathematics.md.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from longsurv.kernels import inlined, kernel, summing_kernel
from longsurv.kernels.arithmetic import FARTHEST_NORMAL, exp, log, mills_ratio
from longsurv.support.arrays import Floats, Ints

# The places of the parameters, in `theta` and among the scores.
U_U, I_U, S_U, I_0, S_0, S_1, WANDER, COUPLING, TAILS = range(9)
PARAMETERS = 9
MOST_NODES = 128
# The rows of `running_posteriors`. Six rows of covariances follow these.
LEVEL, SLOPE, VARIABILITY, WALK = range(4)

# A visit that is less likely than this moves nothing, and cannot make the likelihood zero.
_LEAST_LIKELIHOOD = 1e-200
_ROOT_2PI = math.sqrt(2 * math.pi)
# One record holds all that the nodes need, so that the compiler knows that its fields do not overlap.
_STATE = "u exp_U log_prior level slope P00 P01 P11 log_weight weight walk Pw0 Pw1 Z R"
_BACKWARDS = "by_level by_slope by_P00 by_P01 by_P11"
_NODES = np.dtype([(name, np.float64, MOST_NODES) for name in f"{_STATE} {_BACKWARDS}".split()])
_OF_STEP = "level P00 P01 scatter z1 z2 z3 z4 r2 r3 r4 t0 t1 t2"
_STEP = np.dtype([(name, np.float64, MOST_NODES) for name in _OF_STEP.split()])
Record = Any


class Visits(NamedTuple):
    """Person i's visits are at offsets[i]:offsets[i + 1] in the other arrays, which have an entry per visit."""

    offsets: Ints
    time: Floats
    low: Floats
    high: Floats
    """y lies between these two, which are equal if it is known exactly."""
    variance: Floats
    rounding: Floats


@kernel
def _lay_grid(node: Record, grid: Floats, theta: Floats) -> None:
    """Spreads the standard normal prior of u over the evenly spaced `grid`."""
    total = 0.0
    for u in grid:
        total += math.exp(-0.5 * u * u)
    for k, u in enumerate(grid):
        node.u[k] = u
        node.exp_U[k] = exp(min(max(theta[U_U] * u, -30.0), 30.0))
        node.log_prior[k] = -0.5 * u * u - math.log(total)


@kernel
def _begin(node: Record, count: int, theta: Floats, time: float) -> None:
    """Sets the state to its prior, given u, at the time of a person's first visit."""
    on_u, on_z0, on_z1 = theta[I_U] + theta[S_U] * time, theta[I_0] + theta[S_0] * time, theta[S_1] * time
    slope_on_u, slope_on_z0, slope_on_z1 = theta[S_U], theta[S_0], theta[S_1]
    for k in range(count):
        node.level[k] = on_u * node.u[k]
        node.slope[k] = slope_on_u * node.u[k]
        node.P00[k] = on_z0 * on_z0 + on_z1 * on_z1
        node.P01[k] = on_z0 * slope_on_z0 + on_z1 * slope_on_z1
        node.P11[k] = slope_on_z0 * slope_on_z0 + slope_on_z1 * slope_on_z1
        node.log_weight[k] = node.log_prior[k]
        node.walk[k] = node.Pw0[k] = node.Pw1[k] = 0.0


@kernel
def _foretell(node: Record, step: Record, count: int, gap: float, theta: Floats, noise: tuple[float, float]) -> None:
    """Moves the state on by `gap` in time. `noise` is the coming visit's variance and rounding."""
    (variance, rounding), drift, coupling = noise, theta[WANDER] * gap, theta[COUPLING]
    for k in range(count):
        P01 = node.P01[k] + gap * node.P11[k]
        step.level[k] = node.level[k] + gap * node.slope[k]
        # Rounding error can leave P00 just under 0.
        step.P00[k] = abs(node.P00[k] + gap * (node.P01[k] + P01) + drift)
        step.P01[k] = P01
        step.scatter[k] = variance * node.exp_U[k]
    if coupling:
        for k in range(count):
            step.scatter[k] *= exp(min(max(coupling * step.level[k], -30.0), 30.0))
    for k in range(count):
        node.R[k] = step.scatter[k] + rounding


@kernel
def _see_normal(node: Record, step: Record, count: int, y: float) -> None:
    """Sets the derivatives of Z for a value with a normal error, and multiplies Z into each node's weight."""
    for k in range(count):
        precision, error = 1 / (step.P00[k] + node.R[k]), y - step.level[k]
        z1 = error * precision
        z2 = z1 * z1 - precision
        z3 = z1 * (z2 - 2 * precision)
        z4 = z1 * z3 - 3 * z2 * precision
        step.z1[k], step.z2[k], step.z3[k], step.z4[k] = z1, z2, z3, z4
        step.r2[k], step.r3[k], step.r4[k] = z2, z3, z4
        step.t0[k] = step.t1[k] = step.t2[k] = 0.0
        node.log_weight[k] += 0.5 * (log(precision * (0.5 / math.pi)) - error * z1)


@inlined
def _add(node: Record, step: Record, k: int, part: tuple[float, ...], derivatives: tuple[float, ...]) -> None:
    """Adds one normal of the mixture, given its own Z and the first four derivatives of that."""
    (share, factor, share_by_tails, factor_by_tails), (d0, d1, d2, d3, d4) = part, derivatives
    widening = 0.5 * share * factor_by_tails * node.R[k]
    node.Z[k] += share * d0
    step.z1[k] += share * d1
    step.z2[k] += share * d2
    step.z3[k] += share * d3
    step.z4[k] += share * d4
    step.r2[k] += share * factor * d2
    step.r3[k] += share * factor * d3
    step.r4[k] += share * factor * d4
    step.t0[k] += share_by_tails * d0 + widening * d2
    step.t1[k] += share_by_tails * d1 + widening * d3
    step.t2[k] += share_by_tails * d2 + widening * d4


@inlined
def _edge(distance: float) -> tuple[float, float, float]:
    """Returns an interval's end in SDs, the normal density there, and the normal tail beyond it, signed as it is."""
    x = min(max(distance, -FARTHEST_NORMAL), FARTHEST_NORMAL)
    density = exp(-0.5 * x * x) / _ROOT_2PI
    return x, density, density * mills_ratio(abs(x)) * (1.0 if x > 0 else -1.0)


@kernel
def _see_any(node: Record, step: Record, count: int, low: float, high: float, mixture: Floats) -> None:
    """Does what `_see_normal` does for errors that are a `mixture` of normals, and for a value or an interval."""
    for k in range(count):
        node.Z[k] = _LEAST_LIKELIHOOD
        step.z1[k] = step.z2[k] = step.z3[k] = step.z4[k] = step.r2[k] = step.r3[k] = step.r4[k] = 0.0
        step.t0[k] = step.t1[k] = step.t2[k] = 0.0
    for row in range(len(mixture)):
        part = mixture[row, 0], mixture[row, 1], mixture[row, 2], mixture[row, 3]
        if low == high:
            for k in range(count):
                precision, error = 1 / (step.P00[k] + part[1] * node.R[k]), low - step.level[k]
                slope = error * precision
                d0 = exp(max(-0.5 * error * slope, -600.0)) * math.sqrt(precision) / _ROOT_2PI
                d1 = slope * d0
                d2 = slope * d1 - precision * d0
                d3 = slope * d2 - 2 * precision * d1
                _add(node, step, k, part, (d0, d1, d2, d3, slope * d3 - 3 * precision * d2))
            continue
        for k in range(count):
            root = 1 / math.sqrt(step.P00[k] + part[1] * node.R[k])
            a, at_a, tail_a = _edge((low - step.level[k]) * root)
            b, at_b, tail_b = _edge((high - step.level[k]) * root)
            # Whole halves are kept apart from the tails, so that an interval far out loses no digits.
            d0 = (1.0 if b > 0 >= a else 0.0) + (tail_a - tail_b)
            d1, d2 = (at_a - at_b) * root, (a * at_a - b * at_b) * root**2
            d3 = ((a * a - 1) * at_a - (b * b - 1) * at_b) * root**3
            d4 = (a * (a * a - 3) * at_a - b * (b * b - 3) * at_b) * root**4
            _add(node, step, k, part, (d0, d1, d2, d3, d4))
    for k in range(count):
        inverse = 1 / node.Z[k]
        step.z1[k] *= inverse
        step.z2[k] *= inverse
        step.z3[k] *= inverse
        step.z4[k] *= inverse
        step.r2[k] *= inverse
        step.r3[k] *= inverse
        step.r4[k] *= inverse
        step.t0[k] *= inverse
        step.t1[k] *= inverse
        step.t2[k] *= inverse
        node.log_weight[k] += log(node.Z[k])


@kernel
def _observe(node: Record, step: Record, count: int, low: float, high: float, mixture: Floats) -> None:
    """Updates the state with the visit that `_foretell` has moved it to."""
    if low == high and len(mixture) == 1:
        _see_normal(node, step, count, low)
    else:
        _see_any(node, step, count, low, high, mixture)
    for k in range(count):
        P00, P01, z1 = step.P00[k], step.P01[k], step.z1[k]
        information = z1 * z1 - step.z2[k]
        node.level[k] = step.level[k] + P00 * z1
        node.slope[k] += P01 * z1
        node.P00[k] = P00 * (1 - P00 * information)
        node.P01[k] = P01 * (1 - P00 * information)
        node.P11[k] -= P01 * P01 * information


@summing_kernel
def _weigh(node: Record, count: int) -> tuple[float, float]:
    """Sets each node's posterior weight. The likelihood so far is the second result times exp of the first."""
    peak = -math.inf
    for k in range(count):
        peak = node.log_weight[k] if node.log_weight[k] > peak else peak
    total = 0.0
    for k in range(count):
        node.weight[k] = exp(max(node.log_weight[k] - peak, -200.0))
        total += node.weight[k]
    for k in range(count):
        node.weight[k] /= total
    return peak, total


@kernel
def _follow_walk(node: Record, step: Record, count: int, gap: float, drift: float) -> None:
    """Updates the mean of W after `_observe`. Pw0 and Pw1 are W's covariances with the level and the slope."""
    for k in range(count):
        Pw0, information = node.Pw0[k] + gap * node.Pw1[k] + drift, step.z1[k] * step.z1[k] - step.z2[k]
        node.walk[k] += Pw0 * step.z1[k]
        node.Pw0[k] = Pw0 * (1 - step.P00[k] * information)
        node.Pw1[k] -= Pw0 * step.P01[k] * information


@summing_kernel
def _posterior_means(node: Record, count: int) -> tuple[float, float, float, float]:
    """Returns the posterior means of the level, S, u and W."""
    level = slope = u = walk = 0.0
    for k in range(count):
        level += node.weight[k] * node.level[k]
        slope += node.weight[k] * node.slope[k]
        u += node.weight[k] * node.u[k]
        walk += node.weight[k] * node.walk[k]
    return level, slope, u, walk


@summing_kernel
def _posterior_covariances(node: Record, count: int, means: tuple[float, ...], u_u: float) -> tuple[float, ...]:
    """Returns the lower triangle, by rows, of the posterior covariance of the level, S and U."""
    c00 = c10 = c11 = c20 = c21 = c22 = 0.0
    for k in range(count):
        level, slope, log_variance = node.level[k] - means[0], node.slope[k] - means[1], u_u * (node.u[k] - means[2])
        c00 += node.weight[k] * (level * level + node.P00[k])
        c10 += node.weight[k] * (level * slope + node.P01[k])
        c11 += node.weight[k] * (slope * slope + node.P11[k])
        c20 += node.weight[k] * level * log_variance
        c21 += node.weight[k] * slope * log_variance
        c22 += node.weight[k] * log_variance * log_variance
    return c00, c10, c11, c20, c21, c22


@kernel
def running_posteriors(visits: Visits, theta: Floats, grid: Floats, mixture: Floats) -> Floats:
    """Returns ten rows with a column per visit, from that visit and the person's earlier ones.

    The first four are the posterior means of the level, S, U and W. The rest are the covariances of the first three.
    """
    offsets, time, low, high, variance, rounding = visits
    posteriors, count = np.empty((10, len(time))), len(grid)
    nodes, steps = np.empty(1, _NODES), np.empty(1, _STEP)
    _lay_grid(nodes[0], grid, theta)
    for person in range(len(offsets) - 1):
        first = offsets[person]
        _begin(nodes[0], count, theta, time[first])
        for j in range(first, offsets[person + 1]):
            gap = time[j] - time[max(j - 1, first)]
            _foretell(nodes[0], steps[0], count, gap, theta, (variance[j], rounding[j]))
            _observe(nodes[0], steps[0], count, low[j], high[j], mixture)
            _follow_walk(nodes[0], steps[0], count, gap, theta[WANDER] * gap)
            _weigh(nodes[0], count)
            means = _posterior_means(nodes[0], count)
            for row, value in enumerate(means + _posterior_covariances(nodes[0], count, means, theta[U_U])):
                posteriors[row, j] = value
            posteriors[VARIABILITY, j] *= theta[U_U]
    return posteriors


@summing_kernel
def _share_under(node: Record, step: Record, count: int, y: float, mixture: Floats) -> float:
    """Returns the chance that the coming visit is under y, given the earlier ones."""
    total = 0.0
    for row in range(len(mixture)):
        share, factor = mixture[row, 0], mixture[row, 1]
        for k in range(count):
            x, _, tail = _edge((y - step.level[k]) / math.sqrt(step.P00[k] + factor * node.R[k]))
            total += node.weight[k] * share * ((1.0 if x > 0 else 0.0) - tail)
    return total


@kernel
def foretold_shares(visits: Visits, theta: Floats, grid: Floats, mixture: Floats) -> Floats:
    """Returns rows of the chance that each visit was under `low`, and under `high`, given the earlier visits."""
    offsets, time, low, high, variance, rounding = visits
    shares, count = np.empty((2, len(time))), len(grid)
    nodes, steps = np.empty(1, _NODES), np.empty(1, _STEP)
    _lay_grid(nodes[0], grid, theta)
    for person in range(len(offsets) - 1):
        first = offsets[person]
        _begin(nodes[0], count, theta, time[first])
        for j in range(first, offsets[person + 1]):
            _weigh(nodes[0], count)
            _foretell(nodes[0], steps[0], count, time[j] - time[max(j - 1, first)], theta, (variance[j], rounding[j]))
            shares[0, j] = shares[1, j] = _share_under(nodes[0], steps[0], count, low[j], mixture)
            if high[j] > low[j]:
                shares[1, j] = _share_under(nodes[0], steps[0], count, high[j], mixture)
            _observe(nodes[0], steps[0], count, low[j], high[j], mixture)
    return shares


@summing_kernel
def _step_back(node: Record, step: Record, count: int, gap: float, coupling: float) -> tuple[float, ...]:
    """Takes the derivatives by the state back through one visit, and through the `gap` before it.

    Returns the scores of the visit's mean, of its log variance, of that times u and times the foretold level, of the
    weight of the tails, and of the drift before it.
    """
    by_mean = by_variance = by_variance_u = by_coupling = by_tails = by_drift = 0.0
    for k in range(count):
        P00, P01, z1, z2 = step.P00[k], step.P01[k], step.z1[k], step.z2[k]
        by_level, by_slope, by_P00, by_P01 = node.by_level[k], node.by_slope[k], node.by_P00[k], node.by_P01[k]
        by_P11, information = node.by_P11[k], z1 * z1 - z2
        # The visit acts through Z and its first two derivatives. These are the derivatives by those, times Z.
        c2 = P00 * (by_P00 * P00 + by_P01 * P01) + by_P11 * P01 * P01
        c1 = by_level * P00 + by_slope * P01 - 2 * z1 * c2
        c0 = node.weight[k] - z1 * c1 - z2 * c2
        of_mean = c0 * z1 + c1 * z2 + c2 * step.z3[k]
        of_variance = 0.5 * (c0 * step.r2[k] + c1 * step.r3[k] + c2 * step.r4[k]) * step.scatter[k]
        of_P00 = by_level * z1 + by_P00 * (1 - 2 * P00 * information) - by_P01 * P01 * information
        of_P00 += 0.5 * (c0 * z2 + c1 * step.z3[k] + c2 * step.z4[k])
        of_P01 = by_slope * z1 + by_P01 * (1 - P00 * information) - 2 * by_P11 * P01 * information
        of_level = by_level + of_mean + coupling * of_variance
        by_mean += of_mean
        by_variance += of_variance
        by_variance_u += of_variance * node.u[k]
        by_coupling += of_variance * step.level[k]
        by_tails += c0 * step.t0[k] + c1 * step.t1[k] + c2 * step.t2[k]
        by_drift += of_P00
        node.by_level[k], node.by_slope[k] = of_level, by_slope + gap * of_level
        node.by_P00[k], node.by_P01[k] = of_P00, of_P01 + 2 * gap * of_P00
        node.by_P11[k] = by_P11 + gap * (of_P01 + gap * of_P00)
    return by_mean, by_variance, by_variance_u, by_coupling, by_tails, by_drift


@summing_kernel
def _score_loadings(node: Record, count: int, theta: Floats, time: float, scores: Floats) -> None:
    """Puts the scores of the loadings of I and S into `scores`, from the derivatives at the first visit's `time`."""
    by_on_u = by_slope_on_u = by_P00 = by_P01 = by_P11 = 0.0
    for k in range(count):
        by_on_u += node.by_level[k] * node.u[k]
        by_slope_on_u += node.by_slope[k] * node.u[k]
        by_P00 += node.by_P00[k]
        by_P01 += node.by_P01[k]
        by_P11 += node.by_P11[k]
    on_z0, on_z1 = theta[I_0] + theta[S_0] * time, theta[S_1] * time
    by_on_z0, by_on_z1 = 2 * by_P00 * on_z0 + by_P01 * theta[S_0], 2 * by_P00 * on_z1 + by_P01 * theta[S_1]
    scores[I_U], scores[S_U] = by_on_u, by_slope_on_u + time * by_on_u
    scores[I_0] = by_on_z0
    scores[S_0] = time * by_on_z0 + by_P01 * on_z0 + 2 * by_P11 * theta[S_0]
    scores[S_1] = time * by_on_z1 + by_P01 * on_z1 + 2 * by_P11 * theta[S_1]


@kernel
def _clear_derivatives(node: Record, count: int) -> None:
    for k in range(count):
        node.by_level[k] = node.by_slope[k] = node.by_P00[k] = node.by_P01[k] = node.by_P11[k] = 0.0


@kernel
def likelihood(visits: Visits, theta: Floats, grid: Floats, mixture: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Returns each person's log-likelihood, and its derivatives, which come from going through the filter backwards.

    The derivatives are for `theta`, in a row per person; for each visit's mean; and for the log of its `variance`.
    `mixture` has a row for each normal of the errors: its share, the factor on its variance, and the derivatives of
    those two by the weight of the tails.
    """
    offsets, time, low, high, variance, rounding = visits
    people, count = len(offsets) - 1, len(grid)
    loglik, scores = np.empty(people), np.zeros((people, PARAMETERS))
    by_mean, by_log_variance = np.empty(len(time)), np.empty(len(time))
    most_visits = 0
    for person in range(people):
        most_visits = max(most_visits, offsets[person + 1] - offsets[person])
    nodes, steps = np.empty(1, _NODES), np.empty(most_visits, _STEP)
    _lay_grid(nodes[0], grid, theta)
    for person in range(people):
        first, end = offsets[person], offsets[person + 1]
        _begin(nodes[0], count, theta, time[first])
        for j in range(first, end):
            gap = time[j] - time[max(j - 1, first)]
            _foretell(nodes[0], steps[j - first], count, gap, theta, (variance[j], rounding[j]))
            _observe(nodes[0], steps[j - first], count, low[j], high[j], mixture)
        peak, total = _weigh(nodes[0], count)
        loglik[person] = peak + math.log(total)
        _clear_derivatives(nodes[0], count)
        for j in range(end - 1, first - 1, -1):
            gap = time[j] - time[max(j - 1, first)]
            by_mean[j], by_log_variance[j], by_u_u, by_coupling, by_tails, by_drift = _step_back(
                nodes[0], steps[j - first], count, gap, theta[COUPLING]
            )
            scores[person, U_U] += by_u_u
            scores[person, COUPLING] += by_coupling
            scores[person, TAILS] += by_tails
            scores[person, WANDER] += by_drift * gap
        _score_loadings(nodes[0], count, theta, time[first], scores[person])
    return loglik, scores, by_mean, by_log_variance
