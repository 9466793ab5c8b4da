"""A cohort as the joint model's data, and the names of that model's parameters."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from longsurv.data import defaults
from longsurv.data.cohort import COMPETING, EVENT, Cohort
from longsurv.data.lines import VISITS_FOR_A_LINE, Lines, last_visits, lines_through
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import floored, hardly_varies
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.design import Design, design
from longsurv.methods.fit import Message, Summaries, Term
from longsurv.methods.joint.baselines import Baseline, Piecewise
from longsurv.methods.joint.problem import ModelForm, People, Predictors, Problem
from longsurv.methods.joint.solution import PAIRS
from longsurv.methods.regression import judged
from longsurv.stats import newton
from longsurv.support.arrays import Floats, Ints
from longsurv.support.errors import NotEstimable

_FEWEST_LINES = 5
TOO_FEW_TIMES = "There are too few different visit times for this spline. Give it fewer degrees of freedom."


@dataclass(frozen=True)
class Model:
    """The data of the joint model, or of its marker's part alone."""

    problem: Problem
    lines: Lines
    marker: tuple[Design, ...]
    hazards: tuple[Design, ...]
    messages: tuple[Message, ...]


def redundant_columns(predictors: Predictors) -> dict[int, newton.ColumnFault]:
    return {int(at): "constant" if predictors.constant[at] else "collinear" for at in np.flatnonzero(~predictors.kept)}


def _designs(cohort: Cohort, analysis: Analysis) -> list[Design]:
    """Of level, slope and log variance, and of the two hazards."""
    level = tuple(dict.fromkeys(analysis.by_time + analysis.in_marker))
    keys = level, analysis.by_time, analysis.variance_covariates, analysis.in_hazard, analysis.in_competing
    return [design(cohort, names, np.arange(len(cohort))) for names in keys]


def people_of(
    cohort: Cohort, analysis: Analysis, lines: Lines | None = None, designs: list[Design] | None = None
) -> People:
    lines = lines or lines_through(cohort, last_visits(cohort), analysis.resolution or cohort.resolution)
    matrices = tuple(each.x for each in designs or _designs(cohort, analysis))
    start, entry, cause = follow_up(cohort, analysis)
    return People(cohort.visits, lines.sums, matrices[:3], matrices[3:], start, cohort.exit, cause, entry)


def follow_up(cohort: Cohort, analysis: Analysis) -> tuple[Floats, Floats | None, Ints]:
    """Returns from when each person's hazard accrues, any delayed entry, and the cause of their exit."""
    cause = np.where(analysis.censor_competing, cohort.event, cohort.status)
    if cohort.start is None:
        return cohort.entry, None, cause
    return np.full(len(cohort), cohort.origin), cohort.entry, cause


def cuts_by_cause(cohort: Cohort, analysis: Analysis) -> tuple[tuple[float, ...], ...]:
    """A competing event has pieces of its own, unless the event's hazard is constant."""
    cuts = analysis.cuts or ()
    if analysis.censor_competing or not (cohort.status == COMPETING).any():
        return (cuts,)
    return cuts, cuts and defaults.cuts(cohort, COMPETING)


def whole_lines(cohort: Cohort, analysis: Analysis) -> Lines:
    """Returns each person's line through all their visits, if enough people have one for a model of the marker."""
    if (lined := int((cohort.visits.counts >= VISITS_FOR_A_LINE).sum())) < _FEWEST_LINES:
        raise NotEstimable(f"Only {lined} people have three visits or more, too few to model variability.")
    return lines_through(cohort, last_visits(cohort), analysis.resolution or cohort.resolution)


def prepare(cohort: Cohort, analysis: Analysis, with_event: bool) -> Model:
    lines = whole_lines(cohort, analysis)
    if flat := hardly_varies(lines):
        raise NotEstimable(flat)
    model = model_of(cohort, analysis, lines, with_event)
    return replace(model, messages=(*model.messages, *floored(lines, analysis.resolution or cohort.resolution)))


def model_of(cohort: Cohort, analysis: Analysis, lines: Lines, with_event: bool) -> Model:
    if with_event and not (cohort.status == EVENT).any():
        raise NotEstimable("Nobody had the event.")
    associated, current = analysis.associated if with_event else analysis.random, analysis.association == "current"
    cuts = cuts_by_cause(cohort, analysis) if with_event else ()
    form = ModelForm(
        analysis.random,
        associated,
        current and with_event,
        analysis.spline_df or 1,
        analysis.baseline,
        cuts,
        cohort.origin,
        cohort.tolerance,
    )
    designs = _designs(cohort, analysis)
    problem = Problem(people_of(cohort, analysis, lines, designs), form)
    if len(problem.scale.knots) <= form.spline_df:
        raise NotEstimable(TOO_FEW_TIMES)
    redundant = [
        text
        for own, x in zip(designs, problem.marker, strict=False)
        for _, text in judged(own, cohort.event, redundant_columns(x))
    ]
    return Model(problem, lines, tuple(designs[:3]), tuple(designs[3 : 3 + len(cuts)]), tuple(redundant))


def baseline_terms(baseline: Baseline, origin: float) -> list[Term]:
    if not isinstance(baseline, Piecewise):
        return [Term(f"at {time:.3g} years") for time in baseline.knots]
    ends = [f"{end:.3g}" for end in (origin, *baseline.cuts)]
    closed = [Term(f"{low} to {high} years") for low, high in pairwise(ends)]
    return [*closed, Term(f"after {ends[-1]} years" if closed else "constant")]


def parameter_terms(model: Model) -> dict[str, tuple[str, list[Term]]]:
    """For each of the engine's parts: its part of the fit, and its terms. The event's ratios are the part "ratio"."""
    problem, summaries = model.problem, [Term(name) for name in SUMMARY_TERMS]
    terms = {
        "fixed": ("marker", [Term("intercept"), Term("time"), Term("log variance")]),
        "beta": ("marker", list(model.marker[0].terms)),
        "spline": ("marker", [Term(f"spline term from {knot:.3g} years") for knot in problem.scale.knots[:-2]]),
        "by_time": ("by time", list(model.marker[1].terms)),
        "variance": ("variance", list(model.marker[2].terms)),
        "log_sd": ("spread", summaries),
        "atanh_correlation": ("correlation", [Term(f"{SUMMARY_TERMS[i]} and {SUMMARY_TERMS[j]}") for i, j in PAIRS]),
    }
    for at, (cause, hazard) in enumerate(zip(problem.causes, model.hazards, strict=True)):
        prefix = "competing " * at
        terms[f"{prefix}gamma"], terms[f"{prefix}alpha"] = (
            (f"{prefix}ratio", summaries),
            (f"{prefix}ratio", list(hazard.terms)),
        )
        terms[f"{prefix}log_hazard"] = f"{prefix}baseline", baseline_terms(cause.baseline, problem.scale.origin)
        if problem.form.baseline == "weibull":
            terms[f"{prefix}shape"] = f"{prefix}baseline", [Term("Weibull shape")]
    return {name: named for name, named in terms.items() if named[1]}


def summaries_of(model: Model, theta: Floats, effects: Floats, basis: str) -> Summaries:
    """From standardised posterior means, by effect. With a spline, level and slope are those of the line beneath it."""
    problem = model.problem
    deviations = (problem.scale.to_own_units @ effects).T
    return Summaries(
        np.arange(len(problem)), problem.in_own_units(problem.fixed_parts(theta) + effects), basis, deviations
    )
