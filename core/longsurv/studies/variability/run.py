"""A variability paper from end to end."""

from dataclasses import replace
from functools import partial

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.spec import DataSpec
from longsurv.methods.analysis import Analysis
from longsurv.methods.checks import check
from longsurv.methods.fit import Fit, Message
from longsurv.methods.joint.model import prepare, summaries_of
from longsurv.methods.joint.solution import solve
from longsurv.studies.variability import models as estimators
from longsurv.studies.variability import window
from longsurv.studies.variability.exposure import Exposure, Paper
from longsurv.studies.variability.keys import SPLINE, STAGE_ONE, WITHOUT_INDEX, Contrast, ModelKey
from longsurv.studies.variability.types import INDICES, PaperRun, Variability
from longsurv.support import progress
from longsurv.support.errors import InputError, NotEstimable
from longsurv.support.threads import pool

_REQUIREMENTS = {
    "cv": "a positive marker with no log",
    "vim": "positive means",
    "model": "people to differ in variability",
}


def _stage_one(eligible: Exposure) -> Fit:
    """Regression calibration's first stage on the window's visits alone, with no covariates."""
    try:
        model = prepare(eligible.cohort, Analysis(), with_event=False)
        solution = solve(model.problem)
        if not solution.varying[2]:
            raise NotEstimable("People do not differ in variability by more than chance.")
    except NotEstimable as cause:
        return Fit("", (), messages=(Message(str(cause), "error"),))
    summaries = summaries_of(model, solution.theta, solution.effects, "all visits")
    return Fit("", (), subjects=len(eligible.cohort), summaries=summaries)


def _measured(eligible: Exposure, stage_one: Fit | None) -> tuple[Exposure, Exposure]:
    """Everyone eligible and the complete cases, with every index that they can have."""
    if stage_one and stage_one.summaries:
        eligible = replace(eligible, measures=eligible.measures | {"model": stage_one.summaries.values[:, 2]})
    sample, index = window.with_vim(window.complete_cases(eligible)), eligible.settings.index
    eligible = window.with_vim(eligible, sample)
    if index not in eligible.measures or index not in sample.measures:
        raise InputError(f"{INDICES[index][0]} needs {_REQUIREMENTS[index]}. Choose another index.", "index")
    if not np.ptp(sample.index):
        raise InputError(f"{INDICES[index][0]} is the same for everyone, so it can predict nothing.", "index")
    return eligible, sample


def sample_of(everyone: Cohort, spec: DataSpec, settings: Variability) -> Exposure:
    """Returns the complete cases of a design, with its index."""
    eligible = window.eligible(everyone, spec, settings)
    return _measured(eligible, _stage_one(eligible) if settings.index == "model" else None)[1]


def models_of(paper: Paper) -> estimators.Models:
    return estimators.models(paper.sample, partial(sample_of, paper.everyone, paper.run.spec))


def reopened(everyone: Cohort, run: PaperRun) -> Paper:
    return Paper(everyone, *_measured(window.eligible(everyone, run.spec, run.settings), run.fits[STAGE_ONE]), run)


def fit_paper(everyone: Cohort, spec: DataSpec, settings: Variability) -> Paper:
    progress.report("Measuring variability")
    eligible = window.eligible(everyone, spec, settings)
    fits = {STAGE_ONE: _stage_one(eligible)}
    eligible, sample = _measured(eligible, fits[STAGE_ONE])
    if not sample.cohort.event.any():
        raise InputError("Nobody in this design has the event after the window. Shorten the window or the lag.")
    models = estimators.models(sample, partial(sample_of, everyone, spec))
    pending = {name: pool().submit(estimators.fit_model, rows, settings.ties) for name, rows in models.items()}
    for done, (name, fit) in enumerate(pending.items()):
        progress.report(f"Cox model {done + 1} of {len(models)}", done / len(models))
        fits[name] = fit.result()
    fits[SPLINE] = estimators.with_curve(fits[SPLINE], sample)
    checked = (ModelKey.nested(len(settings.nested)).by(Contrast.PER_SD), WITHOUT_INDEX)
    checks = {name: found for name in checked if (found := check(models[name](), fits[name], settings.ties))}
    if settings.imputations and len(eligible.cohort) > len(sample.cohort):
        fits |= estimators.after_imputation(eligible, sample)
    named = {name: replace(fit, method=str(name)) for name, fit in fits.items()}
    return Paper(everyone, eligible, sample, PaperRun(spec, settings, named, checks))
