"""The paper's tests of several terms at once."""

import numpy as np

from longsurv.methods.fit import Fit
from longsurv.stats.inference import chi_square_p, wald_p
from longsurv.studies.variability.exposure import Paper
from longsurv.studies.variability.keys import SPLINE, WITHOUT_INDEX, ModelKey, Role


def _places(fit: Fit, prefix: str) -> list[int]:
    terms = (estimate.term for estimate in fit.estimates)
    return [place for place, term in enumerate(terms) if not term.covariate and term.key.startswith(prefix)]


def _wald_p(fit: Fit, places: list[int]) -> float | None:
    beta = np.array([fit.estimates[place].value for place in places], dtype=float)
    if fit.covariance is None or not places or np.isnan(beta).any():
        return None
    return wald_p(beta, fit.covariance[np.ix_(places, places)])


def interaction_p(paper: Paper, column: str) -> float | None:
    """Returns the P value for the index having one ratio in all the subgroups of a column."""
    fit = paper.run.fits[ModelKey(Role.INTERACTION, column)]
    return _wald_p(fit, _places(fit, "interaction"))


def spline_tests(paper: Paper) -> tuple[float | None, float | None]:
    """Returns P overall and for non-linearity: by likelihood ratio, or with clusters by the robust Wald test."""
    fits = paper.run.fits
    places = _places(fits[SPLINE], "spline")
    if paper.sample.cohort.clusters:
        return _wald_p(fits[SPLINE], places), _wald_p(fits[SPLINE], places[1:])
    full, without, linear = (
        fits[key].statistics["Log partial likelihood"] for key in (SPLINE, WITHOUT_INDEX, paper.run.main_model)
    )
    overall = chi_square_p(2 * (full - without), len(places))
    return overall, chi_square_p(2 * (full - linear), len(places) - 1) if len(places) > 1 else None
