"""Covariates as the numeric columns of a model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from longsurv.data.cohort import Cohort, Covariate
from longsurv.kernels.visits import latest
from longsurv.methods.catalogue import MARKER_TERMS
from longsurv.methods.fit import Term
from longsurv.stats.matrix import Matrix
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.numbers import FEWEST_PEOPLE

_WORTH_SHARING = 50_000
"""With fewer values than this, repeating a person's in each row is quicker than holding them once."""


@dataclass(frozen=True)
class Design:
    terms: tuple[Term, ...]
    matrix: Matrix
    too_few: dict[Term, str] = field(default_factory=dict)
    """The terms whose ratio would tell of a few people's own outcomes, each with the category that is so small."""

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


def with_fixed_coding(cohort: Cohort) -> Cohort:
    """Returns the cohort with its categories' terms fixed, so that any subset of its people has the same columns."""
    covariates, of_visit = (
        {key: replace(own, coded=tuple(levels_present(own))) if own.levels else own for key, own in each.items()}
        for each in (cohort.covariates, cohort.visit_covariates)
    )
    return replace(cohort, covariates=covariates, visit_covariates=of_visit)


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


def marker_names(cohort: Cohort) -> list[str]:
    return [cohort.marker.key, *(other.marker.key for other in cohort.others)]


def marker_term(cohort: Cohort, place: int, key: str) -> Term:
    """Returns a term of the marker at this place among the cohort's. A single marker's terms do not name it."""
    return Term(key, marker=marker_names(cohort)[place] if cohort.others else None)


def marker_columns(cohort: Cohort, each: Sequence[Mapping[str, Floats]]) -> dict[Term, Floats]:
    """Returns the columns of each marker in turn, under their terms."""
    return {marker_term(cohort, place, key): own[key] for place, own in enumerate(each) for key in own}


def covariate_terms(cohort: Cohort, keys: Sequence[str]) -> tuple[Term, ...]:
    return tuple(term for key in keys for term in _terms(cohort.covariates[key]))


def _too_few(covariate: Covariate, is_in_rows: Flags) -> dict[Term, str]:
    """Returns the terms for which either the category or the reference has only a few of the rows' people."""
    if not covariate.levels:
        return {}
    has = np.zeros((len(covariate.levels), len(is_in_rows)), bool)
    known = np.flatnonzero(~np.isnan(covariate.baseline))
    has[covariate.baseline[known].astype(int), known] = True
    if covariate.history:
        has[covariate.history.value.astype(int), covariate.history.person] = True
    counts = np.count_nonzero(has & is_in_rows, axis=1)
    few = {name for name, count in zip(covariate.levels, counts, strict=True) if 0 < count < FEWEST_PEOPLE}
    return {term: name for term in _terms(covariate) for name in (term.reference, term.level) if name and name in few}


def values_at(covariate: Covariate, person: Ints, at: Floats) -> Floats:
    """Returns the latest value at each of these times, or the baseline one if there is none."""
    history = covariate.history
    if history is None or not len(history.time):
        return covariate.baseline.take(person)
    found = latest(history.offsets, history.time, person, at)
    return np.where(found < 0, covariate.baseline[person], history.value[found])


def design(
    cohort: Cohort,
    keys: Sequence[str],
    person: Ints,
    leading: Mapping[str, Floats] | Mapping[Term, Floats] | None = None,
    at: Floats | None = None,
    ageing: Collection[str] = (),
) -> Design:
    """The `leading` columns, then the covariates: at baseline, or for those that change, as they stood `at` a time."""
    leading = leading or {}
    terms = [key if isinstance(key, Term) else Term(key) for key in leading]
    own, shared, is_shared = list(leading.values()), list[Floats](), [False] * len(leading)
    is_long = len(person) > len(cohort) and len(person) * len(keys) > _WORTH_SHARING
    for key in keys:
        covariate = cohort.covariates[key]
        history = covariate.history if covariate.history and len(covariate.history.time) else None
        once = is_long and (at is None or not (history or key in ageing))
        values = covariate.baseline if once else covariate.baseline[person]
        if at is not None and history:
            values = values_at(covariate, person, at + cohort.tolerance)
        if at is not None and key in ageing:
            values = values + at - cohort.risk_start[person]
        for term, level in _terms(covariate).items():
            terms.append(term)
            (shared if once else own).append(values if level is None else values == level)
            is_shared.append(once)
    is_in_rows = np.zeros(len(cohort), bool)
    is_in_rows[person] = True
    too_few = {term: name for key in keys for term, name in _too_few(cohort.covariates[key], is_in_rows).items()}
    return Design(tuple(terms), Matrix.of_columns(own, shared, person, is_shared), too_few)
