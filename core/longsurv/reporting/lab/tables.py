"""Tables in the form of the two papers', and the advice that follows for the user's own study."""

from collections.abc import Callable, Iterator, Sequence

from longsurv.model.fit import Z_95, Message
from longsurv.model.lab import LabRun, Replicates
from longsurv.model.methods import METHODS
from longsurv.model.report import Block, Headline, Row, Table
from longsurv.reporting import formats
from longsurv.reporting.lab.performance import Performance, focal

_ERRORS = "Monte Carlo standard errors are in brackets."


def _failures(run: LabRun) -> str:
    found = [each for scenario in run.scenarios for each in focal(scenario)]
    counts = {each.title: sum(other.failed for other in found if other.method == each.method) for each in found}
    listed = "; ".join(f"{title} {count:,}" for title, count in counts.items() if count)
    return f"Fits with no estimate, left out of the measures: {listed}." if listed else "No fit failed."


def _by_method(title: str, scenarios: Sequence[Replicates], cell: Callable[[Performance], str], *notes: str) -> Table:
    each = [{found.title: found for found in focal(scenario)} for scenario in scenarios]
    titles = list(dict.fromkeys(title for found in each for title in found))
    rows = tuple(
        Row((scenario.name, *(cell(found[title]) if title in found else "" for title in titles)))
        for scenario, found in zip(scenarios, each, strict=True)
    )
    return Table(title, ("Scenario", *(title.replace(" ", "\n", 1) for title in titles)), rows, notes)


def means(run: LabRun) -> Table:
    """As Gao's Table 2."""

    def cell(found: Performance) -> str:
        return f"{found.mean.text(with_error=False)} ({found.model_se.text(with_error=False)})"

    note = "The mean log ratio for variability, or for the current value, with its mean standard error in brackets."
    return _by_method("Mean estimates", run.scenarios, cell, note, _failures(run))


def rejections(run: LabRun, of_nulls: bool) -> Table | None:
    """As Ngwa's Table 3, and the same for power."""
    scenarios = [s for s in run.scenarios if any(found.truth == 0 for found in focal(s)) == of_nulls]
    title, note = "Type I error, %" if of_nulls else "Power, %", f"The share of 95% intervals that exclude 0. {_ERRORS}"
    return _by_method(title, scenarios, lambda found: found.rejection.text(1, 100), note) if scenarios else None


def performance(run: LabRun) -> Table:
    """As Ngwa's Table 4."""
    rows = []
    for scenario in run.scenarios:
        rows.append(Row((f"{scenario.name} ({len(scenario.values):,} replicates)",), "heading"))
        for found in focal(scenario):
            errors = (measure.text() for measure in (found.bias, found.empirical_se, found.model_se, found.mse))
            shares = (measure.text(1, 100) for measure in (found.coverage, found.rejection))
            rows.append(Row((found.title, found.mean.text(with_error=False), *errors, *shares, f"{found.failed:,}")))
    header = "Method", "Mean", "Bias", "Empirical SE", "Model SE", "MSE", "Coverage, %", "Rejects, %", "Failed"
    note = f"For variability, or for the current value. {_ERRORS} A dash means that there is no true value."
    return Table("Performance", header, tuple(rows), (note,))


def advice(run: LabRun) -> Iterator[Block]:
    """A method is ruled out only by more than Monte Carlo error."""
    cases = {scenario.name: {found.method: found for found in focal(scenario)} for scenario in run.scenarios}
    fitted, nulls = (
        cases.get("As fitted", {}),
        cases["No effect of the marker"] | cases.get("No effect of variability", {}),
    )
    rows, sound = [], []
    for method, null in nulls.items():
        own, faults = fitted.get(method), []
        margin = Z_95 * (0.05 * 0.95 / max(null.replicates - null.failed, 1)) ** 0.5
        if null.rejection.value > 0.06 + margin:
            faults.append("finds effects that are not there")
        if own and abs(own.bias.value) - Z_95 * own.bias.error > max(
            0.1 * abs(own.truth), 0.25 * own.empirical_se.value
        ):
            faults.append("is biased")
        if own and own.coverage.value < 0.93 - margin:
            faults.append("has intervals that miss too often")
        if max(null.failed, own.failed if own else 0) > 0.1 * null.replicates:
            faults.append("often gives no estimate")
        if method in METHODS and METHODS[method].biased and not faults:
            faults.append("looks into the future")
        measures = (own.bias.text(), own.coverage.text(1, 100)) if own else ("–", "–")
        verdict = formats.capital(formats.listing(faults)) or "No fault found"
        rows.append(
            Row(
                (
                    null.title,
                    verdict,
                    *measures,
                    null.rejection.text(1, 100),
                    f"{null.failed + (own.failed if own else 0):,}",
                )
            )
        )
        sound += [own] if own and not faults else []
    if min(len(scenario.values) for scenario in run.scenarios) < min(50, run.lab.replicates):
        yield Headline("Too few replicates have ended for a recommendation.")
    elif sound:
        best, *others = sound
        also = f" No fault showed in {formats.listing([other.title.lower() for other in others])} either." * bool(
            others
        )
        yield Headline(
            f"For variability in a study like yours, use the {best.title.lower()}: its intervals held the truth in "
            f"{best.coverage.value:.0%} of replicates, and it found the fitted effect in "
            f"{best.rejection.value:.0%}.{also}"
        )
    else:
        yield Headline("No method estimated variability’s effect well in a study like yours.")
    header = "Method", "Verdict", "Bias", "Coverage, %", "False positives, %", "Failed"
    note = (
        "Bias and coverage are for variability, as fitted. False positives are for variability when it has no effect, "
        f"and for the current value when the marker has none. {_ERRORS}"
    )
    yield Table("The methods on a study like yours", header, tuple(rows), (note,), text_columns=2)
    yield Message(
        "The cohorts come from the joint model, so this cannot show whether that model itself suits your data."
    )
