"""A variability paper from end to end."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from longsurv.data import window
from longsurv.data.build import read_everyone
from longsurv.estimators import paper as estimators
from longsurv.estimators.calibration import stage_one_of
from longsurv.estimators.checks import check
from longsurv.model import progress
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.errors import InputError, NotEstimable
from longsurv.model.exposure import Exposure, Paper
from longsurv.model.fit import Fit, Message
from longsurv.model.spec import ImportSpec
from longsurv.model.threads import pool
from longsurv.model.usage import unused_in_paper
from longsurv.model.variability import INDICES, PaperRun, Variability
from longsurv.study.inputs import Input, read_tables, split_options
from longsurv.study.refusal import refuse_unused

STAGE_ONE = "model-based variability"
_REQUIREMENTS = {
    "cv": "a positive marker with no log",
    "vim": "positive means",
    "model": "people to differ in variability",
}


def _stage_one(eligible: Exposure) -> Fit:
    """Regression calibration's first stage on the window's visits alone, with no covariates."""
    try:
        _, solution, summaries = stage_one_of(eligible.cohort, Analysis(resolution=eligible.cohort.resolution or None))
        if not solution.varying[2]:
            raise NotEstimable("People do not differ in variability by more than chance.")
    except NotEstimable as cause:
        return Fit("", (), messages=(Message(str(cause), "error"),))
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


def _redesigned(everyone: Cohort, settings: Variability) -> Exposure:
    eligible = window.eligible(everyone, settings)
    return _measured(eligible, _stage_one(eligible) if settings.index == "model" else None)[1]


def models_of(paper: Paper) -> estimators.Models:
    return estimators.models(paper.sample, partial(_redesigned, paper.everyone))


def reopened(everyone: Cohort, run: PaperRun) -> Paper:
    return Paper(everyone, *_measured(window.eligible(everyone, run.settings), run.fits[STAGE_ONE]), run)


def fit_paper(everyone: Cohort, spec: ImportSpec, settings: Variability) -> Paper:
    progress.report("Measuring variability")
    eligible = window.eligible(everyone, settings)
    fits = {STAGE_ONE: _stage_one(eligible)}
    eligible, sample = _measured(eligible, fits[STAGE_ONE])
    if not sample.cohort.event.any():
        raise InputError("Nobody in this design has the event after the window. Shorten the window or the lag.")
    models = estimators.models(sample, partial(_redesigned, everyone))
    pending = {name: pool().submit(estimators.fit_model, rows, settings.ties) for name, rows in models.items()}
    for done, (name, fit) in enumerate(pending.items()):
        progress.report(f"Cox model {done + 1} of {len(models)}", done / len(models))
        fits[name] = fit.result()
    fits["spline"] = estimators.with_curve(fits["spline"], sample)
    checked = (f"model {len(settings.nested)} per SD", "without the index")
    checks = {name: found for name in checked if (found := check(models[name](), fits[name], settings.ties))}
    if settings.imputations and len(eligible.cohort) > len(sample.cohort):
        fits |= estimators.after_imputation(eligible, sample)
    named = {name: replace(fit, method=name) for name, fit in fits.items()}
    return Paper(everyone, eligible, sample, PaperRun(spec, settings, named, checks))


def variability(data: Input, subjects: Input | None = None, **options: Any) -> Paper:
    """Fits every model of a variability paper. The options are those of `ImportSpec` and `Variability`."""
    spec, settings = split_options(options, ImportSpec, Variability)
    everyone = read_everyone(read_tables(data, subjects, spec.files), spec, settings.columns, settings.structure)
    refuse_unused(everyone, settings, unused_in_paper(settings))
    return fit_paper(everyone, spec, settings)
