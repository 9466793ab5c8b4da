"""Which method to use, from the simulations of the user's own study."""

from collections.abc import Iterator

from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Z_95, Message
from longsurv.report import formats
from longsurv.report.blocks import Block, Headline, Row, Table
from longsurv.studies.lab import placebo_report as placebo
from longsurv.studies.lab.performance import MONTE_CARLO_ERRORS, Performance, focal, is_too_early
from longsurv.studies.lab.types import AS_FITTED, LEAD_IN, NO_MARKER, NO_VARIABILITY, LabRun
from longsurv.support.wording import listing


def _faults(null: Performance, fitted: Performance | None, under_placebo: Performance | None) -> list[str]:
    """Returns what rules a method out. Only more than Monte Carlo error does."""
    method, faults = METHODS[null.method.removesuffix(LEAD_IN)], []
    if null.finds_false_effects or (under_placebo and under_placebo.finds_false_effects):
        faults.append("finds effects that are not there")
    if fitted:
        allowed = max(0.1 * abs(fitted.truth), 0.25 * fitted.empirical_se.value)
        if abs(fitted.bias.value) - Z_95 * fitted.bias.error > allowed:
            faults.append("is biased")
        if fitted.coverage.value < 0.93 - null.chance:
            faults.append("has intervals that miss too often")
    if max(null.failed, fitted.failed if fitted else 0) > 0.1 * null.replicates:
        faults.append("often gives no estimate")
    if faults or null.method.endswith(LEAD_IN):
        return faults
    if method.biased:
        return ["looks into the future"]
    if method.whole_history and not (under_placebo and under_placebo.passes_placebo):
        return ["has not passed a placebo test"]
    return []


def _recommendation(run: LabRun, sound: list[Performance]) -> str:
    if is_too_early(run):
        return "Too few replicates have ended for a recommendation."
    if not sound:
        return "No method estimated variability’s effect well in a study like yours."
    best, *others = sound
    text = (
        f"For variability in a study like yours, use the {formats.in_sentence(best.title)}: its intervals held the "
        f"truth in {best.coverage.value:.0%} of replicates, and it found the fitted effect in "
        f"{best.rejection.value:.0%}."
    )
    return (
        f"{text} No fault showed in {listing([formats.in_sentence(other.title) for other in others])} either."
        if others
        else text
    )


def advice(run: LabRun) -> Iterator[Block]:
    cases = {scenario.name: {found.method: found for found in focal(scenario)} for scenario in run.scenarios}
    placebos = {method: placebo.worst(found) for method, found in placebo.by_method(run).items()}
    rows, sound = [], []
    for method, null in (cases[NO_MARKER] | cases.get(NO_VARIABILITY, {})).items():
        fitted, under_placebo = cases.get(AS_FITTED, {}).get(method), placebos.get(method)
        faults = _faults(null, fitted, under_placebo)
        cells = (
            null.title,
            formats.capital(listing(faults)) or "No fault found",
            *((fitted.bias.text(), fitted.coverage.text(1, 100)) if fitted else ("–", "–")),
            null.rejection.text(1, 100),
            under_placebo.rejection.text(1, 100) if under_placebo else "–",
            f"{null.failed + (fitted.failed if fitted else 0):,}",
        )
        rows.append(Row(cells))
        if fitted and not faults:
            sound.append(fitted)
    yield Headline(_recommendation(run, sound))
    header = "Method", "Verdict", "Bias", "Coverage, %", "False\npositives, %", "Under a\nplacebo, %", "Failed"
    note = (
        "Bias and coverage are for variability, as fitted. False positives are for variability when it has no effect, "
        f"and for the current value when the marker has none. The placebo is the worse of two. {MONTE_CARLO_ERRORS}"
    )
    yield Table("The methods on a study like yours", header, tuple(rows), (note,), text_columns=2)
    yield Message(
        "Bias, coverage and false positives come from cohorts drawn from the joint model, which flatters that model. "
        "Only the placebo test uses your real measurements."
    )
    if placebos:
        yield placebo.table(run)
