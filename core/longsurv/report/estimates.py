"""Every estimate at full precision, as the .csv has them."""

from collections.abc import Mapping

from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Estimate, Fit
from longsurv.report import formats, trust
from longsurv.report.blocks import Cell, Data
from longsurv.report.scale import RatioScale

THROUGH_THE_MARKER = (
    "In the joint model and regression calibration, a covariate’s ratio includes its path through the marker’s mean; "
    "the other methods hold the marker fixed."
)


def _note(estimate: Estimate, fit: Fit, is_too_imprecise: bool) -> str:
    if estimate.value is None:
        errors = " ".join(message.text for message in fit.messages if message.level == "error")
        return f"{formats.absent(estimate)}. {errors}".strip()
    return f"{formats.TOO_IMPRECISE}. {trust.caveat(fit)}".strip() if is_too_imprecise else trust.caveat(fit)


def _timing_note(estimate: Estimate, method: str, analysis: Analysis | None) -> str:
    key = estimate.term.covariate
    if analysis is None or key not in (*analysis.updated, *analysis.age):
        return ""
    return "Updated with time. " if key in analysis.changing_in(method) else "At baseline in this method. "


def estimates(
    fits: Mapping[str, Fit],
    scale: RatioScale | None = None,
    analysis: Analysis | None = None,
    with_parameters: bool = False,
) -> Data:
    """Ratios are on the log scale, per unit.

    With a `scale`, those that are too imprecise to report are noted. With the `analysis` of a comparison, so is whether
    each method updates a covariate.
    """
    records: list[dict[str, Cell]] = []
    for key, fit in fits.items():
        ratio = METHODS[key].ratio if key in METHODS else "hazard"
        others = {part: own for part, own in fit.parameters.items() if with_parameters or part == "competing ratio"}
        parts = {f"log {ratio} ratio": fit.estimates} | others
        records += [
            {
                "method": key,
                "term": "competing:" * part.startswith("competing") + estimate.term.key,
                "estimate": estimate.value,
                "se": estimate.se,
                "lower": estimate.lower,
                "upper": estimate.upper,
                "p": estimate.p,
                "subjects": fit.subjects or None,
                "events": fit.events or None,
                "direction": estimate.direction,
                "ess": estimate.ess,
                "rhat": estimate.rhat,
                "scale": part,
                "note": (
                    _timing_note(estimate, key, analysis if members is fit.estimates else None)
                    + _note(estimate, fit, bool(scale and part.endswith("ratio") and scale.why_no_ratio(estimate)))
                ).strip(),
            }
            for part, members in parts.items()
            for estimate in members
        ]
    columns = {name: [record[name] for record in records] for name in records[0]}
    notes = (THROUGH_THE_MARKER,) if any(fit.parameters for fit in fits.values()) else ()
    return Data("Estimates at full precision, with 95% intervals", dict(columns), notes)
