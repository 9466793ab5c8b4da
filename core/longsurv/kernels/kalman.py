"""The marker's model taken one visit at a time: a Kalman filter for each of a grid of values of variability.

With the cohort's mean taken off, a person's value at visit j is

    y_j = level_j + e_j,                 e_j ~ N(0, R_j),     R_j = variance_j exp(U) + rounding_j
    level_j = I + S t_j + W(t_j)

W is a random walk that starts from 0 at the first visit and gains a variance of `wander` per unit of time. The effects
are written on standard normals, as in `kernels.joint`:

    U = U_U u,        I = I_U u + I_0 z0,        S = S_U u + S_0 z0 + S_1 z1

Given u, this is a linear state-space model whose state is (level, slope). The filter gives the state's posterior from
the visits so far, and their likelihood, which weights that value of u. The symbols follow Durbin and Koopman:

    P       the covariance of the state
    v, F    the error in predicting a visit from the earlier ones, and its variance
    K       the gain, by which that error moves the state at this visit; theirs also moves it on to the next
    r, N    going backwards, the score and the information that the later visits hold on the state

These are equations 15 to 18 of docs/mathematics.md.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from longsurv.kernels import kernel, summing_kernel
from longsurv.kernels.arithmetic import exp
from longsurv.support.arrays import Floats, Ints

# The places of the parameters, in `theta` and among the scores.
U_U, I_U, S_U, I_0, S_0, S_1, WANDER = range(7)
PARAMETERS = 7
MOST_NODES = 128

# A product of more precisions than this could overflow.
_VISITS_PER_LOG = 16
_LOG_2PI = math.log(2 * math.pi)
# One record holds all that the nodes need, so that the compiler knows that its fields do not overlap.
_FIELDS = "u exp_U log_prior level slope P00 P01 P11 log_weight precisions weight walk Pw0 Pw1 r0 r1 N00 N01 N11"
_NODES = np.dtype([(name, np.float64, MOST_NODES) for name in _FIELDS.split()])
_STEP = np.dtype([(name, np.float64, MOST_NODES) for name in ("v_over_F", "one_over_F", "K0", "K1")])
Record = Any


class Visits(NamedTuple):
    """Person i's visits are at offsets[i]:offsets[i + 1] in the other arrays, which have an entry per visit."""

    offsets: Ints
    time: Floats
    y: Floats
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
        node.precisions[k] = 1.0
        node.walk[k] = node.Pw0[k] = node.Pw1[k] = 0.0


@kernel
def _observe(
    node: Record, step: Record, count: int, gap: float, drift: float, visit: tuple[float, float, float]
) -> None:
    """Moves the state on by `gap` in time, and updates it with a visit. `step` keeps what the smoother needs.

    `drift` is the variance that the random walk has gained. The visit is its y, its variance and its rounding.
    """
    y, variance, rounding = visit
    for k in range(count):
        level = node.level[k] + gap * node.slope[k]
        P01 = node.P01[k] + gap * node.P11[k]
        P00 = node.P00[k] + gap * (node.P01[k] + P01) + drift
        noise = variance * node.exp_U[k] + rounding
        # Rounding error can leave P00 just under 0.
        v, one_over_F = y - level, 1 / (abs(P00) + noise)
        K0, K1 = P00 * one_over_F, P01 * one_over_F
        node.level[k] = level + K0 * v
        node.slope[k] += K1 * v
        node.P00[k] = K0 * noise
        node.P01[k] = K1 * noise
        node.P11[k] -= K1 * P01
        node.log_weight[k] -= 0.5 * v * v * one_over_F
        node.precisions[k] *= one_over_F
        step.v_over_F[k], step.one_over_F[k], step.K0[k], step.K1[k] = v * one_over_F, one_over_F, K0, K1


@kernel
def _take_logs(node: Record, count: int) -> None:
    for k in range(count):
        node.log_weight[k] += 0.5 * math.log(node.precisions[k])
        node.precisions[k] = 1.0


@summing_kernel
def _weigh(node: Record, count: int) -> tuple[float, float]:
    """Sets each node's posterior weight. The likelihood so far is the second result times exp of the first."""
    peak = -math.inf
    for k in range(count):
        peak = node.log_weight[k] if node.log_weight[k] > peak else peak
    total = 0.0
    for k in range(count):
        node.weight[k] = exp(max(node.log_weight[k] - peak, -400.0)) * math.sqrt(node.precisions[k])
        total += node.weight[k]
    for k in range(count):
        node.weight[k] /= total
    return peak, total


@kernel
def _follow_walk(node: Record, step: Record, count: int, gap: float, drift: float) -> None:
    """Updates the mean of W after `_observe`. Pw0 and Pw1 are W's covariances with the level and the slope."""
    for k in range(count):
        Pw0 = node.Pw0[k] + gap * node.Pw1[k] + drift
        node.walk[k] += Pw0 * step.v_over_F[k]
        node.Pw0[k] = Pw0 * (1 - step.K0[k])
        node.Pw1[k] -= Pw0 * step.K1[k]


@summing_kernel
def _posterior_means(node: Record, count: int) -> tuple[float, float, float, float]:
    """Returns the posterior means of the level, S, W and u."""
    level = slope = walk = u = 0.0
    for k in range(count):
        level += node.weight[k] * node.level[k]
        slope += node.weight[k] * node.slope[k]
        walk += node.weight[k] * node.walk[k]
        u += node.weight[k] * node.u[k]
    return level, slope, walk, u


@summing_kernel
def _posterior_variance(node: Record, count: int, of_level: float, of_slope: float, of_u: float) -> float:
    """Returns the posterior variance of the sum of the level, the slope and u with these coefficients."""
    mean = square = 0.0
    for k in range(count):
        given_u = of_level * node.level[k] + of_slope * node.slope[k] + of_u * node.u[k]
        within = of_level * (of_level * node.P00[k] + 2 * of_slope * node.P01[k]) + of_slope * of_slope * node.P11[k]
        mean += node.weight[k] * given_u
        square += node.weight[k] * (given_u * given_u + within)
    return abs(square - mean * mean)


@kernel
def running_posteriors(visits: Visits, theta: Floats, grid: Floats, coefficients: Floats) -> Floats:
    """Returns four rows with a column per visit, from that visit and the person's earlier ones.

    The first three are the posterior means of the level, of its mean rate of change since the first visit, which is S
    if there is no random walk, and of U. The last is the posterior variance of a weighted sum of the level, S and U.
    `coefficients` has those weights in three rows; if it has no columns, the variance is left at 0.
    """
    offsets, time, y, variance, rounding = visits
    posteriors, count = np.zeros((4, len(time))), len(grid)
    nodes, steps = np.empty(1, _NODES), np.empty(1, _STEP)
    _lay_grid(nodes[0], grid, theta)
    for person in range(len(offsets) - 1):
        first = offsets[person]
        _begin(nodes[0], count, theta, time[first])
        for j in range(first, offsets[person + 1]):
            gap = time[j] - time[max(j - 1, first)]
            _observe(nodes[0], steps[0], count, gap, theta[WANDER] * gap, (y[j], variance[j], rounding[j]))
            if (j - first + 1) % _VISITS_PER_LOG == 0:
                _take_logs(nodes[0], count)
            _follow_walk(nodes[0], steps[0], count, gap, theta[WANDER] * gap)
            _weigh(nodes[0], count)
            level, slope, walk, u = _posterior_means(nodes[0], count)
            if j > first:
                slope += walk / (time[j] - time[first])
            posteriors[0, j], posteriors[1, j], posteriors[2, j] = level, slope, theta[U_U] * u
            if coefficients.shape[1]:
                of_level, of_slope, of_u = coefficients[0, j], coefficients[1, j], theta[U_U] * coefficients[2, j]
                posteriors[3, j] = _posterior_variance(nodes[0], count, of_level, of_slope, of_u)
    return posteriors


@summing_kernel
def _smooth(node: Record, step: Record, count: int, gap: float) -> tuple[float, float, float, float]:
    """Takes r and N back through one visit, and through the `gap` before it.

    Returns the scores of the visit's mean, of its variance, of its variance's loading on u, and of the drift before it.
    """
    by_mean = by_variance = by_variance_u = by_drift = 0.0
    for k in range(count):
        K0, K1, weight = step.K0[k], step.K1[k], node.weight[k]
        NK0, NK1 = node.N00[k] * K0 + node.N01[k] * K1, node.N01[k] * K0 + node.N11[k] * K1
        error = step.v_over_F[k] - K0 * node.r0[k] - K1 * node.r1[k]
        error_variance = step.one_over_F[k] + K0 * NK0 + K1 * NK1
        r0, N00, N01 = node.r0[k] + error, node.N00[k] - 2 * NK0 + error_variance, node.N01[k] - NK1
        of_variance = 0.5 * weight * (error * error - error_variance) * node.exp_U[k]
        by_mean += weight * error
        by_variance += of_variance
        by_variance_u += of_variance * node.u[k]
        by_drift += 0.5 * weight * (r0 * r0 - N00)
        node.r0[k] = r0
        node.r1[k] += gap * r0
        node.N00[k] = N00
        node.N01[k] = N01 + gap * N00
        node.N11[k] += gap * (2 * N01 + gap * N00)
    return by_mean, by_variance, by_variance_u, by_drift


@summing_kernel
def _score_loadings(node: Record, count: int, theta: Floats, time: float, scores: Floats) -> None:
    """Puts the scores of the loadings of I and S into `scores`, from r and N at the `time` of the first visit."""
    by_I_U = by_S_U = by_P00 = by_P01 = by_P11 = 0.0
    for k in range(count):
        # I and S are the state at time 0, so r and N are carried there.
        r0, r1 = node.r0[k], node.r1[k] + time * node.r0[k]
        N01 = node.N01[k] + time * node.N00[k]
        N11 = node.N11[k] + time * (node.N01[k] + N01)
        by_I_U += node.weight[k] * r0 * node.u[k]
        by_S_U += node.weight[k] * r1 * node.u[k]
        by_P00 += node.weight[k] * (r0 * r0 - node.N00[k])
        by_P01 += node.weight[k] * (r0 * r1 - N01)
        by_P11 += node.weight[k] * (r1 * r1 - N11)
    scores[I_U], scores[S_U] = by_I_U, by_S_U
    scores[I_0] = by_P00 * theta[I_0] + by_P01 * theta[S_0]
    scores[S_0] = by_P01 * theta[I_0] + by_P11 * theta[S_0]
    scores[S_1] = by_P11 * theta[S_1]


@kernel
def _clear_smoother(node: Record, count: int) -> None:
    for k in range(count):
        node.r0[k] = node.r1[k] = node.N00[k] = node.N01[k] = node.N11[k] = 0.0


@kernel
def likelihood(visits: Visits, theta: Floats, grid: Floats) -> tuple[float, Floats, Floats, Floats]:
    """Returns the log-likelihood and its derivatives, which are posterior means of those given u (Fisher's identity).

    The derivatives are for `theta`, in a row per person; for each visit's mean; and for the log of its `variance`.
    """
    offsets, time, y, variance, rounding = visits
    people, count = len(offsets) - 1, len(grid)
    scores, by_mean, by_log_variance = np.zeros((people, PARAMETERS)), np.empty(len(time)), np.empty(len(time))
    most_visits = 0
    for person in range(people):
        most_visits = max(most_visits, offsets[person + 1] - offsets[person])
    nodes, steps = np.empty(1, _NODES), np.empty(most_visits, _STEP)
    _lay_grid(nodes[0], grid, theta)
    loglik = -0.5 * _LOG_2PI * len(time)
    for person in range(people):
        first, end = offsets[person], offsets[person + 1]
        _begin(nodes[0], count, theta, time[first])
        for j in range(first, end):
            gap = time[j] - time[max(j - 1, first)]
            _observe(nodes[0], steps[j - first], count, gap, theta[WANDER] * gap, (y[j], variance[j], rounding[j]))
            if (j - first + 1) % _VISITS_PER_LOG == 0:
                _take_logs(nodes[0], count)
        peak, total = _weigh(nodes[0], count)
        loglik += peak + math.log(total)
        _clear_smoother(nodes[0], count)
        for j in range(end - 1, first - 1, -1):
            gap = time[j] - time[max(j - 1, first)]
            by_mean[j], by_variance, by_variance_u, by_drift = _smooth(nodes[0], steps[j - first], count, gap)
            by_log_variance[j] = by_variance * variance[j]
            scores[person, U_U] += by_variance_u * variance[j]
            scores[person, WANDER] += by_drift * gap
        _score_loadings(nodes[0], count, theta, time[first], scores[person])
    return loglik, scores, by_mean, by_log_variance
