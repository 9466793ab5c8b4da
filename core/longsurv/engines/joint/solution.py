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


def _distinct_effects(theta: Floats, problem: Problem) -> tuple[Flags, Flags]:
    """The largest set of effects that are not combinations of one another, and the effects that vary at all."""
    data = problem.data
    variance, visits = np.exp(theta[k.LOG_VARIANCE]), data[k.VISITS].mean()
    noise = np.sqrt([variance / visits, variance / data[k.TIME_SPREAD].mean(), 2 / visits])
    signal = loadings(theta[None])[0] / noise[:, None]
    rank = int((np.linalg.svd(signal, compute_uv=False) > _NO_VARIANCE).sum())
    best = max(combinations(range(3), rank), key=lambda kept: np.linalg.det(signal[kept, :] @ signal[kept, :].T))
    return np.isin(range(3), best), np.linalg.norm(signal, axis=1) > _NO_VARIANCE


def solve(problem: Problem, start: Floats | None = None) -> Solution:
    likelihood = Likelihood(problem)
    layout, optimum = likelihood.layout, maximise(likelihood, start)
    theta = optimum.theta
    distinct, varying = _distinct_effects(theta, problem)
    # The delta method, which at a maximum gives the inverse observed information of the natural parameters.
    nudges = 1e-7 * np.eye(layout.size)
    around = natural(np.vstack([theta, theta + nudges, theta - nudges]), problem, layout, distinct)
    parts = {}
    for name, values in around.items():
        jacobian = (values[1 : layout.size + 1] - values[layout.size + 1 :]) / 2e-7
        parts[name] = Values(values[0], np.sqrt(abs((jacobian * (optimum.covariance @ jacobian)).sum(axis=0))))
    effects = problem.to_own_units @ loadings(theta[None])[0] @ likelihood.posterior_means(theta, optimum.rule)
    loglik = optimum.loglik - problem.data[k.VISITS].sum() * np.log(problem.value_sd)
    return Solution(parts, effects.T, distinct, varying, float(loglik), optimum)
