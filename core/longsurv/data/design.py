"""Covariates as the numeric columns of a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from longsurv.kernels.visits import latest
from longsurv.model.arrays import Floats, Ints
from longsurv.model.cohort import Cohort, Covariate
from longsurv.model.fit import Term
from longsurv.model.matrix import Matrix
from longsurv.model.methods import MARKER_TERMS

_WORTH_SHARING = 50_000
"""With fewer values than this, repeating a person's in each row is quicker than holding them once."""


@dataclass(frozen=True)
class Design:
    terms: tuple[Term, ...]
    matrix: Matrix

    @cached_property
    def x(self) -> Floats:
        return self.matrix.dense()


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
    terms = list(map(Term, leading))
    own, shared, is_shared = list(leading.values()), list[Floats](), [False] * len(leading)
    is_long = len(person) > len(cohort) and len(person) * len(keys) > _WORTH_SHARING
    for key in keys:
        covariate = cohort.covariates[key]
        history = covariate.history if covariate.history and len(covariate.history.time) else None
        once = is_long and (at is None or not (history or key in ageing))
        values = covariate.baseline if once else covariate.baseline[person]
        if at is not None and history:
            found = latest(history.offsets, history.time, person, at + cohort.tolerance)
            values = np.where(found < 0, values, history.value[found])
        if at is not None and key in ageing:
            values = values + at - cohort.risk_start[person]
        for term, level in _terms(covariate).items():
            terms.append(term)
            (shared if once else own).append(values if level is None else values == level)
            is_shared.append(once)
    return Design(tuple(terms), Matrix.of_columns(own, shared, person, is_shared))
