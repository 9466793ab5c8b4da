"""Regression calibration: the marker's model alone, then a Cox model on each person's posterior means."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np

from longsurv.data.design import design
from longsurv.engines.joint import solution as stage_one
from longsurv.estimators import joint, regression
from longsurv.estimators.base import Estimator, Rows, few_visits
from longsurv.model import progress
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Flags, Floats
from longsurv.model.cohort import Cohort
from longsurv.model.errors import NotEstimable
from longsurv.model.fit import Estimate, Fit, Message, Summaries
from longsurv.model.methods import SUMMARY_TERMS


def _rows(cohort: Cohort, analysis: Analysis, effects: Floats, used: Flags, summaries: Summaries) -> Rows:
    if not used.any():
        raise NotEstimable("People do not differ in level, slope or variability by more than chance.")
    person = np.arange(len(cohort))
    columns = {name: effects[:, place] for place, name in enumerate(SUMMARY_TERMS) if used[place]}
    matrix = design(cohort, analysis.in_hazard, person, columns)
    return Rows(person, cohort.entry, cohort.exit, cohort.event, matrix, summaries, two_stage=True)


def second_stage(
    cohort: Cohort, analysis: Analysis, model: joint.Model, effects: Floats, used: Flags, summaries: Summaries
) -> Fit:
    fit = regression.regress(_rows(cohort, analysis, effects, used, summaries), analysis)
    spread = dict(zip(SUMMARY_TERMS, effects.std(axis=0, ddof=1).tolist(), strict=True))
    return replace(fit, spread=spread, messages=(*fit.messages, *model.messages, *few_visits(model.lines)))


def _bootstrapped(fit: Fit, cohort: Cohort, analysis: Analysis, solution: stage_one.Solution, resamples: int) -> Fit:
    """Both stages again on resamples of people. A term needs estimates from four in five of them."""
    assert fit.summaries is not None
    random, started = np.random.default_rng(analysis.seed), time.monotonic()
    draws: dict[object, list[float]] = {estimate.term: [] for estimate in fit.estimates}
    for done in range(resamples):
        left = progress.time_left(time.monotonic() - started, done / resamples)
        progress.report(f"Bootstrap: {done} of {resamples}; {left}", done / resamples)
        resample = cohort.take(np.sort(random.integers(len(cohort), size=len(cohort))))
        with suppress(NotEstimable):
            again = stage_one.solve(joint.prepare(resample, analysis, with_event=False).problem)
            rows = _rows(resample, analysis, again.effects, solution.distinct & again.distinct, fit.summaries)
            for term, value in zip(rows.design.terms, regression.solve(rows, analysis).beta, strict=True):
                if term in draws and np.isfinite(value):
                    draws[term].append(value)
    estimates, messages = [], []
    for estimate in fit.estimates:
        values = draws[estimate.term]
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
            else Estimate(estimate.term)
        )
    note = Message(f"Standard errors are the SD over {resamples} resamples of people, with both stages fitted again.")
    return replace(fit, estimates=tuple(estimates), messages=(*fit.messages, *messages, note))


def _calibration(cohort: Cohort, analysis: Analysis) -> Fit:
    model = joint.prepare(cohort, analysis, with_event=False)
    solution = stage_one.solve(model.problem)
    summaries = joint.summaries_of(model, solution, "all visits")
    fit = second_stage(cohort, analysis, model, solution.effects, solution.distinct, summaries)
    fit = replace(
        fit,
        messages=(*joint.boundary(solution), *fit.messages),
        statistics=fit.statistics | joint.statistics(solution, "Stage one "),
        parameters=joint.natural_parameters(model, analysis, solution),
    )
    return _bootstrapped(fit, cohort, analysis, solution, analysis.bootstrap) if analysis.bootstrap else fit


def rows_behind(cohort: Cohort, analysis: Analysis, fit: Fit) -> Rows:
    """From a fit's summaries, less their fixed part."""
    assert fit.summaries is not None
    fixed = np.array([estimate.value or 0.0 for estimate in fit.parameters["marker"]])
    effects = fit.summaries.values - fixed[:3]
    effects[:, 0] -= design(cohort, analysis.in_marker, np.arange(len(cohort))).x @ fixed[3:]
    return _rows(
        cohort, analysis, effects, np.array([fit[term].value is not None for term in SUMMARY_TERMS]), fit.summaries
    )


CALIBRATION = Estimator(_calibration, rows=rows_behind)
