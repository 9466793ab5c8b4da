"""The result in one sentence, in the marker's own units."""

import math

import numpy as np

from longsurv.engines.joint.solution import PAIRS
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit
from longsurv.model.methods import METHODS, SUMMARY_TERMS
from longsurv.model.report import round_number
from longsurv.model.run import Results
from longsurv.reporting import formats
from longsurv.reporting.scale import Scale, amount

_ENTANGLED = 0.8
"""The correlation of two estimates past which each alone can mislead."""


def headline_fit(results: Results) -> Fit | None:
    for key, method in METHODS.items():
        fit = results.fits.get(key)
        if fit and not method.biased and any(fit[term].value is not None for term in method.terms):
            return fit
    return None


def _contrast(cohort: Cohort, term: str, sd: float, chosen: float | None) -> tuple[float, str]:
    """A round difference of about one SD, unless the user chose another."""
    if term == "variability":
        size = chosen or 2 * math.log(2)
        factor = f"{math.exp(min(size, 100) / 2):.3g}"
        return size, "twice the visit-to-visit SD" if factor == "2" else f"{factor} times the visit-to-visit SD"
    what = "current value" if term == "current" else term
    if not cohort.log_marker:
        size = chosen or round_number(sd)
        return (
            size,
            f"a {what} {amount(cohort, term, size)} higher",
        )
    size = chosen or (math.log(2) if sd > 0.5 else math.log1p(round_number(sd)))
    percent = f"{100 * math.expm1(min(size, 100)):.3g}%"
    if term == "slope":
        return size, f"a rise {percent} a year faster"
    return size, f"twice the {what}" if percent == "100%" else f"a {what} {percent} higher"


def _entangled(fit: Fit) -> str:
    """Two ratios can each look null while together they are not, and a headline must not leave that out."""
    values = [fit[term].value for term in SUMMARY_TERMS if "correlation" in fit.parameters]
    if fit.covariance is None or not values or None in values:
        return ""
    sd = np.sqrt(np.diag(fit.covariance))
    closeness = [abs(fit.covariance[i, j]) / sd[i] / sd[j] for i, j in PAIRS]
    closest = int(np.argmax(closeness))
    pair, correlation = PAIRS[closest], fit.parameters["correlation"][closest].value
    if closeness[closest] < _ENTANGLED or correlation is None:
        return ""
    both = np.array(values, float)[list(pair)]
    p = formats.chi_square_p(both @ np.linalg.solve(fit.covariance[np.ix_(pair, pair)], both), 2)
    names = " and ".join(SUMMARY_TERMS[place] for place in pair).capitalize()
    return (
        f" {names} are correlated ({formats.fixed(correlation, 2)}), so their ratios are hard to tell apart; "
        f"for the two together, {formats.p_statement(p)}."
    )


def finding(results: Results, scale: Scale) -> str:
    fit, cohort = headline_fit(results), results.cohort
    if fit is None:
        if any(not fit.failed and METHODS[key].biased for key, fit in results.fits.items()):
            return "Only the naive method gave an estimate, and it cannot support a finding."
        return "No method gave an estimate for the marker; the messages say why."
    method, clauses = METHODS[fit.method], list[str]()
    for term in method.terms:
        if fit[term].value is not None:
            meant = "current" if term == "level" and fit.settings.get("association") == "current" else term
            size, words = _contrast(cohort, meant, fit.spread[term] or 1.0, scale.chosen(term))
            ratio, lower, upper = formats.ratio_parts(fit[term], size)
            kind = "" if clauses else "95% CrI " if fit[term].direction else "95% CI "
            clauses.append(f"{ratio} ({kind}{lower}–{upper}) for {words}")
    name = method.title if method.bayesian else method.title[0].lower() + method.title[1:]
    listed = formats.listing(clauses)
    sentence = f"For {cohort.marker.label}, the {method.ratio} ratio of {cohort.outcome} was {listed} ({name})."
    return sentence + _entangled(fit)
