"""A joint model examined: its neighbours, its diagnostics and its accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from longsurv.data.build import build_cohort
from longsurv.estimators.accuracy import accuracy, default_horizon, default_time
from longsurv.estimators.agreement import checked
from longsurv.estimators.diagnostics import diagnostics
from longsurv.estimators.joint import fitted
from longsurv.model import progress
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.errors import NotEstimable
from longsurv.model.fit import Message
from longsurv.model.joint_study import YOUR_MODEL, Examination, Examined, JointRun
from longsurv.model.methods import PROSPECTIVE
from longsurv.model.spec import ImportSpec
from longsurv.model.usage import unused_in_joint_study
from longsurv.reporting.formats import chi_square_p
from longsurv.study.compare import Plan
from longsurv.study.constant_variance import constant_variance_test
from longsurv.study.inputs import Input, read_tables, split_options
from longsurv.study.refusal import refuse_unused

_BASELINES: dict[str, dict[str, Any]] = {
    "Piecewise baseline": {"baseline": "piecewise"},
    "Exponential baseline": {"baseline": "piecewise", "cuts": ()},
    "Weibull baseline": {"baseline": "weibull"},
    "Spline baseline": {"baseline": "spline"},
}


def joint_only(analysis: Analysis) -> Analysis:
    return analysis.changed(methods="joint", same_subjects=False)


def _neighbours(analysis: Analysis) -> Iterator[tuple[str, dict[str, Any], bool]]:
    """Each differs in one thing. The last item says whether the pair is nested in the regular way."""
    for term, has, used in zip(("level", "slope", "variability"), analysis.random, analysis.associated, strict=True):
        if has:
            others = tuple(other for other in analysis.leave_out if other != term)
            yield (
                f"{'Without' if used else 'With'} {term} in the hazard",
                {"leave_out": (*others, *[term] * used)},
                True,
            )
    yield (
        "Each person’s own variance" if analysis.constant_variance else "Constant variance",
        {"constant_variance": not analysis.constant_variance},
        False,
    )
    yield (
        "With a random slope" if analysis.intercept_only else "No random slope",
        {"intercept_only": not analysis.intercept_only},
        False,
    )
    yield (
        "A straight mean" if analysis.spline_df else "A spline of time, 3 df",
        {"spline_df": None if analysis.spline_df else 3},
        True,
    )
    other = "effects" if analysis.association == "current" else "current"
    yield (
        f"Through the {'random effects' if other == 'effects' else 'current value and slope'}",
        {"association": other},
        False,
    )
    is_exponential = analysis.baseline == "piecewise" and not analysis.cuts
    for name, changes in _BASELINES.items():
        if analysis.changed(**changes) != analysis and (name != "Piecewise baseline" or analysis.cuts):
            yield name, changes, is_exponential or "cuts" in changes


def examine_each(cohort: Cohort, spec: ImportSpec, analysis: Analysis, settings: Examination) -> Iterator[JointRun]:
    """The run so far, after each part."""
    plan = Plan.of(cohort, analysis := joint_only(analysis))
    progress.report("Fitting the joint model")
    own = plan.fit("joint")
    progress.report("Checking it against the prospective model")
    # Like is compared with like: the joint model holds covariates at baseline.
    check = plan.analysis.changed(updated=(), lag=None, ties="efron")
    baseline = {key: replace(covariate, history=None) for key, covariate in cohort.covariates.items()}
    prospective = Plan(replace(cohort, covariates=baseline), check).fit(PROSPECTIVE)
    run = JointRun(spec, analysis, settings, {YOUR_MODEL: checked(own, prospective, check)}, prospective=prospective)
    if "Log-likelihood" not in own.statistics:
        yield replace(run, complete=True)
        return
    yield run
    progress.report("Diagnostics")
    run = replace(run, diagnostics=diagnostics(cohort, *fitted(cohort, plan.analysis), analysis.seed))
    variance_test = None
    for name, changes, nested in _neighbours(plan.analysis):
        progress.report(name)
        fit = replace(Plan(cohort, plan.analysis.changed(**changes)).fit("joint"), summaries=None, influence=None)
        run = replace(run, fits=run.fits | {name: fit})
        if "Log-likelihood" in fit.statistics:
            gain, more = (fit.statistics[key] - own.statistics[key] for key in ("Log-likelihood", "Parameters"))
            if nested and more:
                run = replace(run, tests=run.tests | {name: chi_square_p(2 * gain * np.sign(more), int(abs(more)))})
            if "constant_variance" in changes and settings.resamples:
                variance_test = name, 2 * gain * np.sign(more)
        yield run
    try:
        at = default_time(cohort, analysis) if settings.predict_at is None else settings.predict_at
        horizon = settings.predict_for or default_horizon(cohort, at)
        run = replace(run, accuracy=accuracy(cohort, analysis, at, horizon, settings.folds))
    except NotEstimable as cause:
        run = replace(run, messages=(Message(f"Accuracy could not be judged. {cause}", "error"),))
    yield run
    if variance_test:
        p, message = constant_variance_test(plan, variance_test[1], settings.resamples)
        run = replace(run, tests=run.tests | {variance_test[0]: p}, messages=(*run.messages, message))
    yield replace(run, complete=True)


def examine(data: Input, subjects: Input | None = None, **options: Any) -> Examined:
    """Examines a joint model. The options are those of `ImportSpec`, `Analysis` and `Examination`."""
    spec, analysis, settings = split_options(options, ImportSpec, Analysis, Examination)
    cohort = build_cohort(read_tables(data, subjects, spec.files), spec, analysis)
    refuse_unused(cohort, analysis, unused_in_joint_study(spec, analysis, settings))
    *_, run = examine_each(cohort, spec, analysis, settings)
    return Examined(cohort, run)
