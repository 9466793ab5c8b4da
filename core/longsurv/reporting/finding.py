"""The result in one sentence, in the marker's own units."""

import math

import numpy as np

from longsurv.engines.joint.solution import PAIRS
from longsurv.model.cohort import Cohort
from longsurv.model.fit import DOUBLED_SD, Fit
from longsurv.model.methods import METHODS, PROSPECTIVE, SUMMARY_TERMS
from longsurv.model.run import Results
from longsurv.model.wording import listing
from longsurv.reporting import formats, trust
from longsurv.reporting.scale import Scale, amount, percent_higher

_ENTANGLED = 0.8
"""The correlation of two estimates past which each alone can mislead."""


def _reportable(fit: Fit, scale: Scale) -> list[str]:
    """Returns the marker's terms on which a finding can rest."""
    if trust.is_discounted(fit):
        return []
    terms = [term for term in METHODS[fit.method].terms if not scale.why_no_ratio(fit[term])]
    return [term for term in terms if term != "variability" or not trust.is_unchecked(fit)]


def headline_fit(results: Results, scale: Scale, preferred: str | None = None) -> Fit | None:
    """Returns the `preferred` fit if it can support a finding, and otherwise the most trustworthy that can."""
    fits = (results.fits[key] for key in (preferred, *METHODS) if key in results.fits)
    return next((fit for fit in fits if _reportable(fit, scale)), None)


def _contrast(cohort: Cohort, term: str, size: float) -> str:
    """Returns a difference in a term as words, such as "twice the level"."""
    if term == "variability":
        factor = f"{math.exp(min(size, 100) / 2):.3g}"
        return "twice the visit-to-visit SD" if factor == "2" else f"{factor} times the visit-to-visit SD"
    what = "current value" if term == "current" else term
    if not cohort.log_marker:
        return f"a {what} {amount(cohort, term, size)} higher"
    percent = percent_higher(size)
    if term == "slope":
        return f"a rise {percent} a year faster"
    return f"twice the {what}" if percent == "100%" else f"a {what} {percent} higher"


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


def _about_variability(fit: Fit, results: Results, scale: Scale) -> str:
    """Returns a sentence on why the finding has no ratio for variability, or on what vouches for the one it has."""
    if "variability" not in METHODS[fit.method].terms or fit["variability"].left_out:
        return ""
    prospective = results.fits.get(PROSPECTIVE)
    if trust.is_unchecked(fit):
        lack = "was not run" if prospective is None else "gave no usable ratio for it"
        return f" There is no finding about variability, because the prospective model, which must check it, {lack}."
    if fit["variability"].value is None:
        reasons = (message.text for message in fit.messages if message.level == "error")
        return " " + next((text for text in reasons if "variability" in text), "Variability gave no ratio.")
    if scale.why_no_ratio(fit["variability"]):
        return f" The ratio for variability is {formats.TOO_IMPRECISE}."
    if fit.agreement and prospective:
        ratio = formats.ratio(prospective["variability"], scale.in_finding("variability"), DOUBLED_SD)
        return f"{_entangled(fit)} For variability the prospective model gives {ratio}, which agrees with it."
    return _entangled(fit)


def _why_no_finding(results: Results, scale: Scale) -> str:
    fits = [fit for fit in results.fits.values() if not fit.failed]
    reasons = {scale.why_no_ratio(fit[term]) for fit in fits for term in METHODS[fit.method].terms}
    if fits and all(METHODS[fit.method].biased for fit in fits):
        return "Only the naive method gave an estimate, and it cannot support a finding."
    if formats.TOO_IMPRECISE in reasons:
        return f"There is no finding: the marker’s ratios are {formats.TOO_IMPRECISE}. The messages say why."
    if "" in reasons:
        return "No method gave an estimate that can support a finding; the notes say why."
    return "No method gave an estimate for the marker; the messages say why."


def finding(results: Results, scale: Scale, preferred: str | None = None) -> str:
    fit, cohort = headline_fit(results, scale, preferred), results.cohort
    if fit is None:
        return _why_no_finding(results, scale)
    method, clauses = METHODS[fit.method], list[str]()
    for term in _reportable(fit, scale):
        is_current = fit.settings.get("lag") == "0" or fit.settings.get("association") == "current"
        meant = "current level" if term == "level" and is_current else term
        ratio, lower, upper = formats.ratio_parts(fit[term], scale.in_finding(term))
        kind = "" if clauses else "95% CrI " if fit[term].direction else "95% CI "
        clauses.append(f"{ratio} ({kind}{lower}–{upper}) for {_contrast(cohort, meant, scale.in_finding(term))}")
    name = method.title if method.bayesian else method.title[0].lower() + method.title[1:]
    if fit.settings.get("lag", "0") != "0":
        name += f", with a lag of {fit.settings['lag']} years"
    sentence = (
        f"For {cohort.marker.label}, the {method.ratio} ratio of {cohort.outcome} was {listing(clauses)} ({name})."
    )
    return sentence + _about_variability(fit, results, scale)
