"""Checks a whole-history method's estimate for variability against the prospective model's."""

import math
from collections.abc import Mapping
from dataclasses import replace

from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import METHODS, PROSPECTIVE
from longsurv.methods.fit import DOUBLED_SD, Agreement, Estimate, Fit

# Two ratios for a doubled SD differ by enough to matter when one is this many times the other. It is the usual rule
# for whether adjusting has changed an estimate.
_ENOUGH_TO_MATTER = 1.1
_OTHER_CAUSE = "the marker’s scatter is not normal, as with skew, outliers or a ceiling, though no test here showed it"


def _difference(fit: Fit, prospective: Fit) -> Estimate | None:
    """Returns the one log ratio less the other, unless either has none that means anything."""
    own, other = fit["variability"], prospective["variability"]
    if own.value is None or other.value is None or other.is_too_imprecise(DOUBLED_SD):
        return None
    if fit.influence is None or prospective.influence is None:
        # This is an upper limit for two estimates with a correlation of 0.5 or more.
        se = max(own.se or 0.0, other.se or 0.0)
    else:
        # Both come from the same people, so their errors mostly cancel.
        se = math.sqrt(((fit.influence - prospective.influence) ** 2).sum())
    return Estimate.wald(own.term, own.value - other.value, se)


def _lacking(fit: Fit, prospective: Fit) -> str:
    return next((trait for trait in prospective.traits if trait not in fit.traits), "")


def _likely_cause(fit: Fit, prospective: Fit, analysis: Analysis) -> str:
    others_left_out = [term for term in ("level", "slope") if fit[term].left_out and not prospective[term].left_out]
    if others_left_out:
        return f"its hazard leaves out {' and '.join(others_left_out)}, for which variability then stands in"
    if lacking := _lacking(fit, prospective):
        return lacking
    if analysis.lag:
        return "it uses the latest visits, which the lag keeps from the prospective model"
    if set(analysis.changing_in(PROSPECTIVE)) - set(analysis.changing_in(fit.method)):
        return "it holds the updated covariates at their baseline values"
    return _OTHER_CAUSE


def checked(fit: Fit, prospective: Fit | None, analysis: Analysis) -> Fit:
    """Returns the fit with its agreement, if it is a whole-history one and there is an estimate to check it against."""
    if fit.markers:
        found = {name: checked(fit.of(name), prospective and prospective.of(name), analysis) for name in fit.markers}
        return replace(
            fit, markers={name: replace(fit.markers[name], agreement=own.agreement) for name, own in found.items()}
        )
    difference = _difference(fit, prospective) if prospective and METHODS[fit.method].whole_history else None
    if prospective is None or difference is None or difference.value is None or difference.p is None:
        return replace(fit, agreement=None)
    disagrees = difference.p < 0.05 and abs(difference.value) * DOUBLED_SD > math.log(_ENOUGH_TO_MATTER)
    cause = _likely_cause(fit, prospective, analysis) if disagrees else ""
    return replace(fit, agreement=Agreement(difference, cause, _lacking(fit, prospective)))


def all_checked(fits: Mapping[str, Fit], analysis: Analysis) -> dict[str, Fit]:
    return {key: checked(fit, fits.get(PROSPECTIVE), analysis) for key, fit in fits.items()}
