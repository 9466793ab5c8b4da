"""Tests and intervals that need no model of their own."""

import numpy as np

from longsurv.support.arrays import Floats


def chi_square_p(statistic: float, freedom: int) -> float:
    """Returns the upper tail of the chi-square distribution."""
    from scipy.special import chdtrc

    return float(chdtrc(freedom, max(statistic, 0)))


def wald_p(beta: Floats, covariance: Floats) -> float:
    """Returns the P value for all of these coefficients being 0."""
    return chi_square_p(float(beta @ np.linalg.pinv(covariance) @ beta), len(beta))


def poisson_rate(events: int, time: float) -> Floats:
    """Returns the events per unit of time, and the exact 95% limits of that rate."""
    from scipy.special import gammaincinv

    lower, upper = gammaincinv(events, 0.025) if events else 0, gammaincinv(events + 1, 0.975)
    return np.array([events / time, lower / time, upper / time])


def standardised_difference(first: Floats, second: Floats) -> float | None:
    """Returns the second mean less the first over the root of the mean variance, or None if that is 0."""
    variance = (first.var(ddof=1) + second.var(ddof=1)) / 2
    return float((second.mean() - first.mean()) / np.sqrt(variance)) if variance else None


def kernel_density(draws: Floats, at: Floats) -> Floats:
    """Returns a normal kernel estimate of the draws' density, with Silverman's bandwidth."""
    width = 1.06 * draws.std() * draws.size**-0.2
    return np.asarray(np.exp(-0.5 * ((at[:, None] - draws) / width) ** 2).mean(axis=1) / (width * np.sqrt(2 * np.pi)))
