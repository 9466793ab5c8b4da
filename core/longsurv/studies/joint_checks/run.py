"""A joint model examined: its neighbours, its diagnostics and its accuracy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.spec import DataSpec
from longsurv.methods.agreement import checked
from longsurv.methods.analysis import Analysis, joint_only
from longsurv.methods.catalogue import PROSPECTIVE
from longsurv.methods.fit import Message
from longsurv.methods.joint.estimator import fitted
from longsurv.methods.plan import Plan
from longsurv.report.formats import chi_square_p
from longsurv.studies.joint_checks.accuracy import accuracy, default_horizon, default_time
from longsurv.studies.joint_checks.constant_variance import constant_variance_test
from longsurv.studies.joint_checks.diagnostics import diagnostics
from longsurv.studies.joint_checks.types import YOUR_MODEL, JointChecks, JointRun
from longsurv.support import progress
from longsurv.support.errors import NotEstimable

_BASELINES: dict[str, dict[str, Any]] = {
    "Piecewise baseline": {"baseline": "piecewise"},
    "Exponential baseline": {"baseline": "piecewise", "cuts": ()},
    "Weibull baseline": {"baseline": "weibull"},
    "Spline baseline": {"baseline": "spline"},
}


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


def examine_each(cohort: Cohort, spec: DataSpec, analysis: Analysis, settings: JointChecks) -> Iterator[JointRun]:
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
    run = replace(run, diagnostics=diagnostics(cohort, *fitted(cohort, plan.analysis, own), analysis.seed))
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
                variance_test = name, 2 * gain * np.sign(more), own if analysis.constant_variance else fit
        yield run
    try:
        at = default_time(cohort, analysis) if settings.predict_at is None else settings.predict_at
        horizon = settings.predict_for or default_horizon(cohort, at)
        run = replace(run, accuracy=accuracy(cohort, analysis, at, horizon, settings.folds))
    except NotEstimable as cause:
        run = replace(run, messages=(Message(f"Accuracy could not be judged. {cause}", "error"),))
    yield run
    if variance_test:
        name, statistic, null_fit = variance_test
        p, message = constant_variance_test(plan, statistic, settings.resamples, null_fit)
        run = replace(run, tests=run.tests | {name: p}, messages=(*run.messages, message))
    yield replace(run, complete=True)
