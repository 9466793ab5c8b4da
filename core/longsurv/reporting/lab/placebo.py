"""The report of a placebo test: how often each method found an effect of variability where there was none."""

from collections.abc import Iterator

from longsurv.model.fit import Message
from longsurv.model.lab import BY_LOT, LEVEL_ALONE, LabRun
from longsurv.model.methods import PROSPECTIVE
from longsurv.model.report import Block, Headline, Row, Table
from longsurv.model.wording import listing
from longsurv.reporting.lab.performance import MONTE_CARLO_ERRORS, Performance, focal, is_too_early

_METHOD = (
    "Each cohort keeps the real visits and values, with invented events about as many as the real ones. Real exits "
    "censor, and visits after an invented event are dropped. The hazard is the same for everyone, or follows the rank "
    "of the latest value or of the mean so far. Variability has no effect, so a sound method reports one in about 5% "
    "of cohorts or fewer."
)


def by_method(run: LabRun) -> dict[str, list[Performance]]:
    """Returns each method's performance for variability under each placebo, if the run has any."""
    found: dict[str, list[Performance]] = {}
    for scenario in run.scenarios:
        if scenario.name in (BY_LOT, LEVEL_ALONE):
            for performance in focal(scenario):
                found.setdefault(performance.method, []).append(performance)
    return found


def worst(performances: list[Performance]) -> Performance:
    """Returns the one with most false effects, among those that have a measure of them."""
    return max(performances, key=lambda each: each.rejection.value if each.is_measured else -1)


def _verdict(found: Performance) -> str:
    if not found.is_measured:
        return "Gave no estimates"
    return "Finds effects that are not there" if found.finds_false_effects else "Passed"


def _summary(run: LabRun) -> str:
    if is_too_early(run):
        return "Too few of the placebo test’s cohorts have ended for a verdict."
    results = [found for found in map(worst, by_method(run).values()) if found.is_measured]
    if not results:
        return "In the placebo test, no method gave an estimate for variability."
    failed = [f"{found.title.lower()} ({found.rejection.value:.0%})" for found in results if found.finds_false_effects]
    if not failed:
        return (
            "In a placebo test on these visits, no method found an effect of variability clearly more than by chance."
        )
    text = f"In a placebo test on these visits, false effects of variability came too often from: {listing(failed)}."
    for found in results:
        if found.method == PROSPECTIVE and not found.finds_false_effects:
            text += f" The prospective model passed, with at most {found.rejection.value:.0%}."
    return text


def remark(run: LabRun | None) -> Iterator[Message]:
    """Yields the verdict for the top of a comparison. It is a warning if the prospective model itself failed."""
    if run is not None and not is_too_early(run):
        failed = any(found.finds_false_effects for found in by_method(run).get(PROSPECTIVE, []))
        caution = " Do not rely on the finding about variability. A log or a plausible range for the marker may help."
        yield Message(_summary(run) + caution, "warning") if failed else Message(_summary(run))


def table(run: LabRun) -> Table:
    rows = []
    for performances in by_method(run).values():
        shares = (found.rejection.text(1, 100) for found in performances)
        without = sum(found.failed for found in performances)
        rows.append(Row((performances[0].title, _verdict(worst(performances)), *shares, f"{without:,}")))
    header = (
        "Method",
        "Verdict",
        "Outcome drawn\nby lot, %",
        "Outcome follows the\nlevel alone, %",
        "Cohorts with\nno estimate",
    )
    cohorts = min(len(scenario.values) for scenario in run.scenarios)
    note = (
        f"The share of 95% intervals for variability that exclude a ratio of 1, in {cohorts:,} cohorts of each kind "
        f"(seed {run.lab.seed}). {MONTE_CARLO_ERRORS}"
    )
    return Table("Placebo test: false effects of variability", header, tuple(rows), (note, _METHOD), text_columns=2)


def blocks(run: LabRun) -> tuple[Block, ...]:
    return Headline(_summary(run)), table(run)
