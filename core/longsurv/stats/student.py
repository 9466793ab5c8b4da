"""Student's t as the distribution of a marker's errors. Its parameter is the weight of its tails, about 1 / df."""

import math
from functools import lru_cache

import numpy as np

from longsurv.kernels.effects import TABLE_REACH, TABLE_STEP, Errors
from longsurv.support.arrays import Floats

NORMAL = np.array([[1.0, 1.0, 0.0, 0.0]])
"""Normal errors, in the form that `mixture` gives."""

# With no weight in its tails, t keeps this many degrees of freedom, so that its formulas stay finite.
_MOST_FREEDOM = 1000
_HEAVIEST = 1.0
_NORMALS = 6
_DIFFERENCE = 1e-5


def freedom(tails: float) -> float:
    return 1 / (1 / _MOST_FREEDOM + min(max(tails, -0.5 / _MOST_FREEDOM), _HEAVIEST))


def _gauss_rule(tails: float) -> Floats:
    """Returns the weights and nodes of Gauss's rule for the factor on the variance, whose inverse has a gamma law.

    The rule is for the factor's logarithm, which puts its last nodes far enough out to hold a gross outlier.
    """
    half = freedom(tails) / 2
    logs = np.linspace(-8, 24, 300) / np.sqrt(half)
    density = np.exp(-half * (logs + np.expm1(-logs)))
    orthonormal, _ = np.linalg.qr(
        np.sqrt(density)[:, None] * np.vander(logs * np.sqrt(half), _NORMALS, increasing=True)
    )
    nodes, vectors = np.linalg.eigh(orthonormal.T * logs @ orthonormal)
    return np.column_stack([vectors[0] ** 2, np.exp(nodes)])


@lru_cache(8)
def mixture(tails: float) -> Floats:
    """Returns t as a mixture of normals, in rows of a share, a factor on the variance, and their derivatives."""
    change = (_gauss_rule(tails + _DIFFERENCE) - _gauss_rule(tails - _DIFFERENCE)) / (2 * _DIFFERENCE)
    return np.hstack([_gauss_rule(tails), change])


def _log_constant(df: float) -> float:
    return math.lgamma((df + 1) / 2) - math.lgamma(df / 2) - math.log(math.pi * df) / 2


@lru_cache(16)
def lower_tail_table(tails: float | None) -> Floats:
    """Returns rows of the log of the lower tail, its slope, and its derivative by `tails`, which is None for a normal.

    The columns are for 0, -TABLE_STEP and so on, down to -TABLE_REACH.
    """
    from scipy.special import log_ndtr, stdtr

    x = -np.arange(round(TABLE_REACH / TABLE_STEP) + 2) * TABLE_STEP
    if tails is None:
        logs = log_ndtr(x)
        return np.array([logs, np.exp(-(x**2) / 2 - np.log(2 * np.pi) / 2 - logs), 0 * x])
    df, (lighter, logs, heavier) = (
        freedom(tails),
        (np.log(stdtr(freedom(tails + s * _DIFFERENCE), x)) for s in (-1, 0, 1)),
    )
    log_density = _log_constant(df) - (df + 1) / 2 * np.log1p(x * x / df)
    return np.array([logs, np.exp(log_density - logs), (heavier - lighter) / (2 * _DIFFERENCE)])


def errors(tails: float | None, has_intervals: bool) -> Errors:
    """Returns the errors as `kernels.effects` wants them. `tails` is None if they are normal."""
    table = lower_tail_table(tails) if has_intervals else np.empty((3, 0))
    if tails is None:
        return Errors(0.0, -math.log(2 * math.pi) / 2, 0.0, 0.0, table)
    lighter, df, heavier = (freedom(tails + sign * _DIFFERENCE) for sign in (-1, 0, 1))
    by_tails = (_log_constant(heavier) - _log_constant(lighter)) / (2 * _DIFFERENCE)
    return Errors(df, _log_constant(df), by_tails, -df * df * (tails < _HEAVIEST), table)
