"""Multiple imputation by chained equations, and Rubin's rules."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.random import Generator

from longsurv.stats.newton import independent
from longsurv.support.arrays import Floats

_CYCLES = 5
_DONORS = 10
_MOST_MATCHED_VALUES = 10


def _matched(fitted: Floats, observed: Floats, wanted: Floats, random: Generator) -> Floats:
    """For each wanted mean, the value of one of the donors whose fitted means are nearest."""
    # The shuffle keeps equal means from always offering the same donors.
    order = random.permutation(len(fitted))
    order = order[np.argsort(fitted[order], kind="stable")]
    near = np.searchsorted(fitted[order], wanted)[:, None] + np.arange(-_DONORS, _DONORS)
    distance = np.where(
        (near >= 0) & (near < len(order)), abs(fitted[order].take(near, mode="clip") - wanted[:, None]), np.inf
    )
    rows, rank = np.arange(len(wanted)), random.integers(min(_DONORS, len(order)), size=len(wanted))
    return np.asarray(observed[order[near[rows, distance.argsort(axis=1, kind="stable")[rows, rank]]]])


def _drawn(known: Floats, observed: Floats, unknown: Floats, random: Generator) -> Floats:
    """From a linear regression whose variance and coefficients are drawn from their posterior.

    Matching cannot reach past the donors, which would bias a continuous covariate that is missing in a tail.
    """
    gram = known @ known.T
    kept = independent(gram, len(observed))
    root, beta = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(kept, kept)])).T, np.zeros(len(gram))
    beta[kept] = root @ root.T @ (known @ observed)[kept]
    residuals = observed - (fitted := beta @ known)
    widening = np.sqrt(len(observed) / random.chisquare(max(len(observed) - kept.sum(), 1)))
    beta[kept] += widening * residuals.std() * root @ random.standard_normal(kept.sum())
    if len(np.unique(observed)) <= _MOST_MATCHED_VALUES:
        return _matched(fitted, observed, beta @ unknown, random)
    return np.asarray(beta @ unknown + widening * random.choice(residuals, unknown.shape[1]))


class _Variable:
    def __init__(self, values: Floats, is_category: bool, random: Generator) -> None:
        self.missing = np.isnan(values)
        observed = values[~self.missing]
        self._levels = np.unique(observed) if is_category else None
        self._mean, self._sd = observed.mean(), observed.std() or 1.0
        self.values = values.copy()
        self.values[self.missing] = random.choice(observed, self.missing.sum())

    @property
    def predictors(self) -> Floats:
        if self._levels is None:
            return np.asarray((self.values[None] - self._mean) / self._sd)
        return np.asarray(np.equal.outer(self._levels[1:], self.values), float)

    def redraw(self, x: Floats, random: Generator) -> None:
        """A category is a run of yes-or-no questions: is it the first level, and if not, the second, and so on."""
        values, known, pending = self.values, ~self.missing, np.flatnonzero(self.missing)
        if self._levels is None:
            values[pending] = _drawn(x.compress(known, axis=1), values[known], x[:, pending], random)
            return
        for level in self._levels[:-1]:
            asked = known & (values >= level)
            yes = _drawn(x.compress(asked, axis=1), 1.0 * (values[asked] == level), x[:, pending], random) > 0
            values[pending[yes]], pending = level, pending[~yes]
        values[pending] = self._levels[-1]


def imputed(columns: Mapping[str, Floats], categorical: set[str], count: int, seed: int) -> Iterator[dict[str, Floats]]:
    """The incomplete columns, filled in, `count` times."""
    random = np.random.default_rng(seed)
    variables = {name: _Variable(values, name in categorical, random) for name, values in columns.items()}
    incomplete = {name: variable for name, variable in variables.items() if variable.missing.any()}
    parts = {name: variable.predictors for name, variable in variables.items()}
    ones = np.ones(len(next(iter(columns.values()))))
    for _ in range(count):
        for _ in range(_CYCLES if len(incomplete) > 1 else 1):
            for name, variable in incomplete.items():
                variable.redraw(np.vstack([ones, *(part for other, part in parts.items() if other != name)]), random)
                parts[name] = variable.predictors
        yield {name: variable.values.copy() for name, variable in incomplete.items()}


def rubin(values: Floats, variances: Floats) -> tuple[float, float, float]:
    """The pooled estimate, its standard error and its degrees of freedom."""
    between = (1 + 1 / len(values)) * values.var(ddof=1)
    total = variances.mean() + between
    return float(values.mean()), float(np.sqrt(total)), float((len(values) - 1) / max(between / total, 1e-6) ** 2)
