"""The paper's tables of hazard ratios."""

from collections.abc import Iterator

import numpy as np

from longsurv.data.cohort import COMPETING, Cohort
from longsurv.methods.fit import Estimate, Fit, Message, Term
from longsurv.report import formats
from longsurv.report.blocks import Headline, Row, Table
from longsurv.stats.inference import poisson_rate
from longsurv.studies.variability.exposure import ON_AGE_SCALE, Paper
from longsurv.studies.variability.keys import Contrast, ModelKey, Role
from longsurv.studies.variability.people import group_names, index_name
from longsurv.studies.variability.types import INDICES
from longsurv.support.arrays import Flags
from longsurv.support.numbers import FEWEST_PEOPLE
from longsurv.support.wording import listing


def estimate(fit: Fit, key: str = "per SD") -> Estimate:
    return next((found for found in fit.estimates if found.term == Term(key)), Estimate(Term(key)))


def last_model(paper: Paper) -> str:
    return f"Model {paper.run.last_model.name}"


def counts(fit: Fit) -> str:
    return formats.events_and_people(fit.events, fit.subjects)


def per_sd(paper: Paper) -> str:
    return f"Per SD ({formats.significant(paper.sample.sd)})"


def model_notes(paper: Paper) -> list[str]:
    cohort, settings, texts, before = paper.sample.cohort, paper.run.settings, [], 0
    for number, (covariates, summaries) in enumerate(settings.nested, 1):
        names = [cohort.covariates[key].name.label for key in covariates]
        names += [f"the {name} of {formats.marker_label(cohort)}" for name in summaries]
        listed = listing(names[before:]) or "nothing"
        texts.append(f"Model {number} {'adds' if number > 1 else 'is adjusted for'} {listed}.")
        before = len(names)
    if cohort.clock is not None:
        texts.append(f"The time scale is {'age' if cohort.by_age else 'time since time zero'}, with delayed entry.")
    return texts + formats.about_groups(cohort)


def _adjusted(paper: Paper) -> str:
    return f"Hazard ratios (95% CI), adjusted as in {last_model(paper)}."


def _rate(cohort: Cohort, members: Flags) -> tuple[str, str, str]:
    if members.sum() < FEWEST_PEOPLE:
        return formats.TOO_FEW, "", ""
    events, years = int(cohort.event[members].sum()), float(cohort.exit[members].sum())
    rate, low, high = 1000 * poisson_rate(events, years)
    decimals = 1 if rate >= 1 else 2
    return (
        f"{events:,} / {members.sum():,}",
        formats.count(years),
        f"{rate:.{decimals}f} ({low:.{decimals}f}–{high:.{decimals}f})",
    )


def _by_group(paper: Paper, models: list[ModelKey], number: int) -> list[str]:
    fits = (paper.run.fits[model.by(Contrast.GROUPS)] for model in models)
    return [formats.ratio(estimate(fit, f"group {number + 1}")) if number else "1 (reference)" for fit in fits]


def _across(paper: Paper, models: list[ModelKey], blanks: int = 0) -> Iterator[Row]:
    """The rows for trend and per SD, after this many empty cells."""
    fits = paper.run.fits
    if all(model.by(Contrast.TREND) in fits for model in models):
        yield Row(
            (
                "P for trend",
                *[""] * blanks,
                *(formats.p_value(estimate(fits[m.by(Contrast.TREND)], "trend").p) for m in models),
            )
        )
    totals = _rate(paper.sample.cohort, paper.sample.group >= 0) if blanks else ()
    yield Row((per_sd(paper), *totals, *(formats.ratio(estimate(fits[model.by(Contrast.PER_SD)])) for model in models)))


def headline(paper: Paper) -> Headline:
    found, cohort = estimate(paper.run.fits[paper.run.main_model]), paper.sample.cohort
    if found.value is None:
        return Headline("The last model gave no estimate for the index; the messages say why.")
    if found.is_too_imprecise():
        return Headline(f"With {cohort.event.sum():,} events, the ratio for the index is {formats.TOO_IMPRECISE}.")
    return Headline(
        f"Per standard deviation ({formats.significant(paper.sample.sd)}) of the visit-to-visit "
        f"{index_name(paper.sample)} of {formats.marker_label(cohort)}, the hazard ratio of {cohort.outcome} was "
        "{} (95% CI {}–{}) ".format(*formats.ratio_parts(found))
        + f"in {last_model(paper)}."
    )


def main_table(paper: Paper) -> Table:
    sample, cohort = paper.sample, paper.sample.cohort
    models = [ModelKey.nested(number + 1) for number in range(len(paper.run.settings.nested))]
    rows = [
        Row((name, *_rate(cohort, sample.group == number), *_by_group(paper, models, number)))
        for number, name in enumerate(group_names(sample))
    ]
    header = (
        index_name(sample),
        "Events /\npeople",
        "Person-\nyears",
        "Rate per 1,000\nperson-years",
        *(f"Model {model.name}" for model in models),
    )
    notes = [
        "Hazard ratios (95% CI) from Cox models on one sample; rates have exact Poisson intervals.",
        *formats.about_filter(paper.run.spec.filter),
        *model_notes(paper),
    ]
    if len(rows) < sample.settings.groups:
        notes.append(f"So many values are tied that there are only {len(rows)} groups.")
    title = f"Table 2. Visit-to-visit variability of {formats.marker_label(cohort)} and risk of {cohort.outcome}"
    return Table(
        title, header, (*rows, *_across(paper, models, 3)), (" ".join(notes), "P for trend enters each group’s median.")
    )


def messages(paper: Paper) -> Iterator[Message]:
    if paper.run.ignored_the_clock:
        text = f"LongSurv {paper.run.version} did not use the entry time or age as these models’ clock. Run them again."
        yield Message(text, "warning")
    fits = (
        fit
        for key, fit in paper.run.fits.items()
        if key.role == Role.NESTED and key.name in ("1", paper.run.last_model.name)
    )
    yield from dict.fromkeys(message for fit in fits for message in fit.messages if message.level == "error")
    yield from (
        message
        for message in paper.run.fits[paper.run.last_model.by(Contrast.GROUPS)].messages
        if message.level == "warning"
    )


def indices_table(paper: Paper) -> Table:
    sample, rows = paper.sample, []
    mean = sample.measures["mean"]
    for key in INDICES:
        if fit := paper.run.fits.get(ModelKey(Role.INDEX, key)):
            values, found = sample.measures[key], estimate(fit)
            quartiles = "{1} ({0} to {2})".format(*map(formats.significant, np.quantile(values, [0.25, 0.5, 0.75])))
            correlation = formats.fixed(np.corrcoef(values, mean)[0, 1], 2) if np.ptp(mean) else ""
            spread = formats.mean_and_sd(values.mean(), values.std(ddof=1))
            rows.append(
                Row(
                    (
                        index_name(sample, key),
                        spread,
                        quartiles,
                        correlation,
                        formats.ratio(found),
                        formats.p_value(found.p),
                    )
                )
            )
    notes = [_adjusted(paper), "The correlation is Pearson’s."]
    if sample.vim_power is not None:
        notes.append(f"VIM uses the power p = {sample.vim_power:.3f}.")
    if ModelKey(Role.INDEX, "model") in paper.run.fits:
        notes.append("With few visits, model-based variability borrows from a person’s level and can track the mean.")
    if absent := [name for key, (name, _) in INDICES.items() if ModelKey(Role.INDEX, key) not in paper.run.fits]:
        notes.append(f"Not defined for these data: {listing(absent)}.")
    header = "Index", "Mean (SD)", "Median (quartiles)", "Correlation\nwith the mean", "Hazard ratio\nper SD", "P"
    return Table("Indices of variability", header, tuple(rows), (" ".join(notes),))


def _side_by_side(paper: Paper, title: str, models: dict[ModelKey, str], note: str) -> Table:
    keys = list(models)
    rows = [Row(("Events / people", *(counts(paper.run.fits[key.by(Contrast.PER_SD)]) for key in keys)))]
    rows += [Row((name, *_by_group(paper, keys, number))) for number, name in enumerate(group_names(paper.sample))]
    return Table(
        title,
        (index_name(paper.sample), *models.values()),
        (*rows, *_across(paper, keys)),
        (f"{_adjusted(paper)} {note}",),
    )


def competing_table(paper: Paper) -> Table | None:
    if not paper.run.has(Role.FINE_GRAY):
        return None
    models = {
        paper.run.last_model: "Cause-specific,\nthe event",
        ModelKey(Role.COMPETING): "Cause-specific,\ncompeting event",
    }
    competing = (paper.sample.cohort.status == COMPETING).sum()
    note = f"There were {competing:,} competing events. Fine-Gray ratios are of subdistribution hazards."
    if np.ptp(paper.sample.entry):
        clock = "age" if paper.sample.cohort.by_age else "the time since time zero"
        note += f" That model is on the time since the start of follow-up, and is adjusted for {clock} at that start."
    return _side_by_side(paper, "Competing events", models | {ModelKey(Role.FINE_GRAY): "Fine-Gray,\nthe event"}, note)


def imputation_table(paper: Paper) -> Table | Message | None:
    if not paper.run.has(Role.IMPUTED):
        return Message("No covariate is missing, so nothing was imputed.") if paper.run.settings.imputations else None
    note = f"{paper.run.settings.imputations} imputations by Rubin’s rules, with the complete cases’ groups and SD."
    return _side_by_side(
        paper,
        "Missing covariates",
        {paper.run.last_model: "Complete cases", ModelKey(Role.IMPUTED): "Multiple imputation"},
        note,
    )


def sensitivity_table(paper: Paper) -> Table:
    fits = {"Main analysis": paper.run.fits[paper.run.main_model]}
    fits |= {key.name: fit for key, fit in paper.run.fits.items() if key.role == Role.SENSITIVITY}
    rows = tuple(
        Row((name, counts(fit), formats.ratio(estimate(fit)), formats.p_value(estimate(fit).p)))
        for name, fit in fits.items()
        if name != ON_AGE_SCALE or "age" in paper.sample.measures
    )
    notes = [
        f"{_adjusted(paper)} Every row uses the main analysis’s SD. An exact fit lies on a line to within rounding; an "
        "outlier is more than three interquartile ranges beyond a quartile."
    ]
    if not np.ptp(paper.sample.measures["visits"]):
        notes.append("Everyone has the same number of visits, so adjusting for it changes nothing.")
    notes += [
        f"{name}: {fit.messages[0].text}" for name, fit in fits.items() if estimate(fit).value is None and fit.messages
    ]
    return Table("Sensitivity analyses", ("Analysis", "Events / people", per_sd(paper), "P"), rows, tuple(notes))
