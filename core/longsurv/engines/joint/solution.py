"""From the optimiser's parameters to those of the paper, in the data's own units."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from longsurv.engines.joint.likelihood import Layout, Likelihood
from longsurv.engines.joint.optimise import Optimum, maximise
from longsurv.engines.joint.problem import Problem
from longsurv.kernels import joint as k
from longsurv.model.arrays import Flags, Floats

PAIRS = ((0, 1), (0, 2), (1, 2))
# A direction in which people differ by less than this share of one person's sampling error has no variance.
_NO_VARIANCE = 0.01
# Nor has a small one whose SD is under this share of its own standard error: dividing by it would swamp every ratio.
_LOST_IN_ERROR = 0.3
_NUDGE = 1e-7


@dataclass(frozen=True)
class Values:
    """NaN where the data give none."""

    value: Floats
    se: Floats


@dataclass(frozen=True)
class Solution:
    """The three effects are always in the order level, slope, variability."""

    parts: dict[str, Values]
    """fixed (intercept, time, log variance), beta, log_sd, atanh_correlation, log_hazard, alpha and gamma."""
    effects: Floats
    """Each subject's posterior means, as deviations from the fixed part."""
    distinct: Flags
    """The effects that vary apart from the others. Where one does not, the rest stand in for it."""
    varying: Flags
    loglik: float
    optimum: Optimum


def loadings(theta: Floats) -> Floats:
    """Each effect as a combination of u, z0 and z1; for one parameter vector per row."""
    matrix = np.zeros((len(theta), 3, 3))
    matrix[:, [0, 0, 1, 1, 1, 2], [0, 1, 0, 1, 2, 0]] = theta[:, [k.I_U, k.I_0, k.S_U, k.S_0, k.S_1, k.U_U]]
    return matrix


def _spread(values: Floats, kept: Flags) -> Floats:
    spread = np.full((len(values), len(kept)), np.nan)
    spread[:, kept] = values
    return spread


def natural(theta: Floats, problem: Problem, layout: Layout, distinct: Flags) -> dict[str, Floats]:
    """For one parameter vector per row."""
    units = problem.to_own_units
    beta = theta[:, layout.beta] * problem.value_sd / problem.x.sd
    fixed = theta[:, [k.LEVEL, k.SLOPE, k.LOG_VARIANCE]] @ units.T
    fixed[:, 0] += problem.value_mean - beta @ problem.x.mean
    fixed[:, 2] += 2 * np.log(problem.value_sd)
    effects = units @ loadings(theta)
    covariance = effects @ effects.mT
    sd = np.sqrt(covariance.diagonal(axis1=1, axis2=2)) + 1e-150
    correlation = np.column_stack([covariance[:, i, j] / sd[:, i] / sd[:, j] for i, j in PAIRS])
    parts = {
        "fixed": fixed,
        "beta": _spread(beta, problem.x.kept),
        "log_sd": np.log(sd),
        "atanh_correlation": np.arctanh(correlation.clip(-1 + 1e-12, 1 - 1e-12)),
    }
    if layout.has_survival:
        alpha = theta[:, layout.alpha] / problem.z.sd
        shared = effects[:, distinct] @ theta[:, [k.ETA_U, k.ETA_0, k.ETA_1], None]
        gamma = np.linalg.solve(covariance[:, distinct][:, :, distinct], shared)[:, :, 0]
        parts["log_hazard"] = _spread(theta[:, layout.log_hazards] - (alpha @ problem.z.mean)[:, None], problem.pieces)
        parts["alpha"], parts["gamma"] = _spread(alpha, problem.z.kept), _spread(gamma, distinct)
    return parts


def _standard_errors(around: Floats, covariance: Floats) -> Floats:
    """The delta method, from a function's values at the maximum and then a nudge up and down in each parameter."""
    up, down = np.split(around[1:], 2)
    jacobian = (up - down) / (2 * _NUDGE)
    return np.asarray(np.sqrt(abs((jacobian * (covariance @ jacobian)).sum(axis=0))))


def _distinct_effects(around: Floats, covariance: Floats, problem: Problem) -> tuple[Flags, Flags]:
    """The largest set of effects that are not combinations of one another, and the effects that vary at all."""
    data = problem.data
    variance, visits = np.exp(around[0, k.LOG_VARIANCE]), data[k.VISITS].mean()
    noise = np.sqrt([variance / visits, variance / data[k.TIME_SPREAD].mean(), 2 / visits])
    signals = loadings(around) / noise[:, None]
    sizes, signal = np.linalg.svd(signals, compute_uv=False), signals[0]
    least = np.clip(_standard_errors(sizes, covariance) * _LOST_IN_ERROR, _NO_VARIANCE, 10 * _NO_VARIANCE)
    rank = int((sizes[0] > least).sum())
    best = max(combinations(range(3), rank), key=lambda kept: np.linalg.det(signal[kept, :] @ signal[kept, :].T))
    return np.isin(range(3), best), np.linalg.norm(signal, axis=1) > _NO_VARIANCE


def solve(problem: Problem, start: Floats | None = None) -> Solution:
    likelihood = Likelihood(problem)
    layout, optimum = likelihood.layout, maximise(likelihood, start)
    theta = optimum.theta
    nudges = _NUDGE * np.eye(layout.size)
    around = np.vstack([theta, theta + nudges, theta - nudges])
    distinct, varying = _distinct_effects(around, optimum.covariance, problem)
    parts = {
        name: Values(values[0], _standard_errors(values, optimum.covariance))
        for name, values in natural(around, problem, layout, distinct).items()
    }
    means = likelihood.outputs(theta, optimum.rule)[[k.MEAN_U, k.MEAN_Z0, k.MEAN_Z1]]
    effects = problem.to_own_units @ loadings(theta[None])[0] @ means
    loglik = optimum.loglik - problem.data[k.VISITS].sum() * np.log(problem.value_sd)
    return Solution(parts, effects.T, distinct, varying, float(loglik), optimum)
