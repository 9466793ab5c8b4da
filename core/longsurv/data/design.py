"""Covariates as the numeric columns of a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from longsurv.kernels.visits import latest
from longsurv.model.arrays import Floats, Ints
from longsurv.model.cohort import Cohort, Covariate
from longsurv.model.fit import Term
from longsurv.model.methods import MARKER_TERMS


@dataclass(frozen=True)
class Design:
    terms: tuple[Term, ...]
    x: Floats


def levels_present(covariate: Covariate) -> list[int]:
    """The reference first. If nobody has that level, the first that somebody has takes its place."""
    if covariate.coded:
        return list(covariate.coded)
    values = covariate.baseline if covariate.history is None else np.append(covariate.baseline, covariate.history.value)
    present = np.flatnonzero(np.bincount(values[~np.isnan(values)].astype(np.int64))).tolist()
    return sorted(present, key=lambda level: level != covariate.reference)


def _terms(covariate: Covariate) -> dict[Term, int | None]:
    """Each term, with the level that it indicates."""
    key = covariate.name.key
    if not covariate.levels:
        return {Term(f"{key} (covariate)" if key in (*MARKER_TERMS, "time") else key, key): None}
    reference, *others = levels_present(covariate)
    if not others:
        return {Term(key, key): None}
    names = covariate.levels
    return {Term(f"{key}[{names[level]}]", key, names[level], names[reference]): level for level in others}


def covariate_terms(cohort: Cohort, keys: Sequence[str]) -> tuple[Term, ...]:
    return tuple(term for key in keys for term in _terms(cohort.covariates[key]))


def design(
    cohort: Cohort,
    keys: Sequence[str],
    person: Ints,
    leading: dict[str, Floats] | None = None,
    at: Floats | None = None,
    ageing: Collection[str] = (),
) -> Design:
    """The `leading` columns, then the covariates: at baseline, or for those that change, as they stood `at` a time."""
    leading = leading or {}
    terms = (*map(Term, leading), *covariate_terms(cohort, keys))
    x = np.empty((len(person), len(terms)))
    columns = iter(x.T)
    for values in leading.values():
        next(columns)[:] = values
    for key in keys:
        covariate = cohort.covariates[key]
        values = covariate.baseline[person]
        if at is not None and (history := covariate.history) and len(history.time):
            found = latest(history.offsets, history.time, person, at + cohort.tolerance)
            values = np.where(found < 0, values, history.value[found])
        if at is not None and key in ageing:
            values = values + at - cohort.risk_start[person]
        for level in _terms(covariate).values():
            next(columns)[:] = values if level is None else values == level
    return Design(terms, x)
