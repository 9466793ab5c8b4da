"""Regression calibration: the marker's model alone, then a Cox model on each person's posterior means."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.intervals import places_among
from longsurv.methods import regression
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import Estimator, Rows, few_visits, left_out, with_groups
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.design import design
from longsurv.methods.fit import Estimate, Fit, Message, Summaries
from longsurv.methods.joint import estimator as joint
from longsurv.methods.joint import solution as stage_one
from longsurv.methods.joint.model import Model, prepare, summaries_of
from longsurv.methods.summaries import landmark_spans
from longsurv.support import progress
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.errors import NotEstimable


def _rows(cohort: Cohort, analysis: Analysis, summaries: Summaries, used: Flags) -> Rows:
    if summaries.deviations is None or not used.any():
        raise NotEstimable("People do not differ in level, slope or variability by more than chance.")
    person = np.arange(len(cohort))
    columns = {name: summaries.deviations[:, place] for place, name in enumerate(SUMMARY_TERMS) if used[place]}
    matrix = design(cohort, analysis.in_hazard, person, columns)
    rows = Rows(person, cohort.entry, cohort.exit, cohort.event, matrix, summaries, two_stage=True)
    return with_groups(rows, cohort)


def _influence(rows: Rows, analysis: Analysis, column: int) -> Floats:
    """Returns how far each person, who has one row, moves a coefficient of the Cox model."""
    model = regression.cox_model(rows, analysis.ties)
    model.fit()
    influence = np.zeros(len(rows.person))
    influence[model.rows] = model.score_residuals(np.arange(len(model.rows))) @ model.inverse[column]
    return np.asarray(influence / model.standard.sd[column])


def second_stage(cohort: Cohort, analysis: Analysis, model: Model, summaries: Summaries, used: Flags) -> Fit:
    rows = _rows(cohort, analysis, summaries, used)
    fit = regression.regress(rows, analysis)
    return replace(
        fit,
        estimates=(*fit.estimates, *left_out(analysis)),
        spread=dict(zip(SUMMARY_TERMS, np.std(np.asarray(summaries.deviations), axis=0, ddof=1).tolist(), strict=True)),
        messages=(*fit.messages, *model.messages, *few_visits(model.lines)),
        influence=_influence(rows, analysis, column=int(used[:2].sum())) if used[2] else None,
    )


def stage_one_of(cohort: Cohort, analysis: Analysis) -> tuple[Model, stage_one.Solution, Summaries]:
    model = prepare(cohort, analysis, with_event=False)
    solution = stage_one.solve(model.problem)
    return model, solution, summaries_of(model, solution.theta, solution.effects, "all visits")


def _resampled(cohort: Cohort, random: np.random.Generator) -> Ints:
    """Returns the people of a bootstrap sample, in which a cluster comes whole."""
    unit = np.unique(cohort.clusters.number, return_inverse=True)[1] if cohort.clusters else np.arange(len(cohort))
    count = unit.max() + 1
    return np.repeat(np.arange(len(cohort)), np.bincount(random.integers(count, size=count), minlength=count)[unit])


def _bootstrapped(fit: Fit, cohort: Cohort, analysis: Analysis, solution: stage_one.Solution, resamples: int) -> Fit:
    """Both stages again on resamples of people. A term needs estimates from four in five of them."""
    import pandas as pd

    random, started = np.random.default_rng(analysis.seed), time.monotonic()
    draws: dict[object, Floats] = {estimate.term: np.full(resamples, np.nan) for estimate in fit.estimates}
    for done in range(resamples):
        left = progress.time_left(time.monotonic() - started, done / resamples)
        progress.report(f"Bootstrap: {done} of {resamples}; {left}", done / resamples)
        resample = cohort.take(_resampled(cohort, random))
        with suppress(NotEstimable):
            _, again, summaries = stage_one_of(resample, analysis)
            # A resample needs no sandwich, and may hold too few distinct clusters for one.
            rows = replace(_rows(resample, analysis, summaries, solution.distinct & again.distinct), cluster=None)
            for term, value in zip(rows.design.terms, regression.solve(rows, analysis).beta, strict=True):
                if term in draws and np.isfinite(value):
                    draws[term][done] = value
    estimates, messages = [], []
    for estimate in fit.estimates:
        values = draws[estimate.term][~np.isnan(draws[estimate.term])]
        enough = len(values) >= 0.8 * resamples
        if estimate.value is not None and len(values) < resamples:
            text = f"{resamples - len(values)} of {resamples} resamples gave no estimate for “{estimate.term.key}”"
            messages.append(
                Message(f"{text}.", "warning")
                if enough
                else Message(f"{text}, too many for a standard error.", "error")
            )
        usable = estimate.value is not None and enough
        estimates.append(
            Estimate.wald(estimate.term, estimate.value or 0, float(np.std(values, ddof=1)))
            if usable
            else Estimate(estimate.term, left_out=estimate.left_out)
        )
    units = "clusters" if cohort.clusters else "people"
    note = Message(f"Standard errors are the SD over {resamples} resamples of {units}, with both stages fitted again.")
    assert fit.covariance is not None
    # pandas takes each pair of terms from the resamples that gave both.
    covariance = pd.DataFrame(list(draws.values())[: len(fit.covariance)]).T.cov().to_numpy()
    return replace(fit, estimates=tuple(estimates), messages=(*fit.messages, *messages, note), covariance=covariance)


def _calibration(cohort: Cohort, analysis: Analysis) -> Fit:
    model, solution, summaries = stage_one_of(cohort, analysis)
    fit = second_stage(cohort, analysis, model, summaries, solution.distinct)
    fit = replace(
        fit,
        messages=(*joint.boundary(model, solution), *fit.messages),
        statistics=fit.statistics | joint.statistics(solution, "Stage one "),
        parameters=joint.natural_parameters(model, solution),
    )
    return _bootstrapped(fit, cohort, analysis, solution, analysis.bootstrap) if analysis.bootstrap else fit


def rows_behind(cohort: Cohort, analysis: Analysis, fit: Fit) -> Rows:
    assert fit.summaries is not None
    return _rows(cohort, analysis, fit.summaries, np.array([fit[term].value is not None for term in SUMMARY_TERMS]))


def _risk_set_rows(cohort: Cohort, analysis: Analysis) -> Rows:
    """At each landmark, stage one sees only those still at risk, and only their visits so far."""
    spans, messages = landmark_spans(cohort, analysis, cohort.entry), []
    effects, shown = np.full((len(spans.person), 3), np.nan), []
    for number in np.unique(spans.number):
        here, time = spans.number == number, float(spans.start[spans.number == number][0])
        try:
            summaries = stage_one_of(cohort.take(spans.person[here]).up_to(time), analysis)[2]
        except NotEstimable as cause:
            messages.append(
                Message(f"The landmark at {time:g} years was left out, with {here.sum():,} people: {cause}", "warning")
            )
            continue
        effects[here] = summaries.deviations
        shown.append(replace(summaries, people=spans.person[here], basis=f"visits up to {time:g} years"))
    if not shown:
        raise NotEstimable(f"Stage one could not be fitted at any landmark. {messages[0].text}")
    kept = ~np.isnan(effects[:, 0])
    columns = {name: effects[kept, place] for place, name in enumerate(SUMMARY_TERMS) if analysis.random[place]}
    person, middle = spans.person[kept], shown[(len(shown) - 1) // 2]
    matrix = design(cohort, analysis.in_hazard, person, columns)
    rows = Rows(
        person=person,
        start=np.zeros(len(person)),
        stop=spans.stop[kept],
        event=spans.event[kept],
        design=matrix,
        summaries=middle,
        strata=spans.number[kept],
        cluster=person,
        two_stage=True,
        messages=tuple(messages),
    )
    return with_groups(rows, cohort)


def _risk_set(cohort: Cohort, analysis: Analysis) -> Fit:
    fit = regression.regress(_risk_set_rows(cohort, analysis), analysis)
    spread = np.std(np.asarray(fit.summaries and fit.summaries.deviations), axis=0, ddof=1).tolist()
    return replace(
        fit, estimates=(*fit.estimates, *left_out(analysis)), spread=dict(zip(SUMMARY_TERMS, spread, strict=True))
    )


def _not_at_risk(cohort: Cohort, analysis: Analysis) -> dict[str, Flags]:
    return {
        "Not at risk with a visit at any landmark": places_among(cohort, np.array(analysis.landmarks), cohort.entry)[1]
        == 0
    }


CALIBRATION = Estimator(_calibration, rows=rows_behind)
RISK_SET = Estimator(_risk_set, _not_at_risk, lambda cohort, analysis, _: _risk_set_rows(cohort, analysis))
