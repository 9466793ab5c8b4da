"""The joint model by maximum likelihood, and its parts that regression calibration and the Bayesian fits share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from longsurv.data.design import Design, design
from longsurv.data.lines import VISITS_FOR_A_LINE, Lines, last_visits, lines_through
from longsurv.engines import newton
from longsurv.engines.joint.problem import Predictors, Problem, piecewise
from longsurv.engines.joint.solution import PAIRS, Solution, Values, solve
from longsurv.estimators.base import Estimator, few_events, floored, hardly_varies
from longsurv.estimators.regression import judged
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Floats
from longsurv.model.cohort import Cohort
from longsurv.model.errors import NotEstimable
from longsurv.model.fit import Estimate, Fit, Message, Summaries, Term
from longsurv.model.methods import SUMMARY_TERMS

_FEWEST_LINES = 5
# A coefficient whose standard error passes this, per SD of its covariate, is on its way to infinity.
_UNBOUNDED = 8.0


@dataclass(frozen=True)
class Model:
    """The data of the joint model, or of its marker's part alone."""

    problem: Problem
    lines: Lines
    marker: Design
    hazard: Design
    messages: tuple[Message, ...]


def redundant_columns(predictors: Predictors) -> dict[int, newton.Problem]:
    return {int(at): "constant" if predictors.constant[at] else "collinear" for at in np.flatnonzero(~predictors.kept)}


def prepare(cohort: Cohort, analysis: Analysis, with_event: bool) -> Model:
    resolution = analysis.resolution or 0.0
    lines = lines_through(cohort, last_visits(cohort), resolution)
    if (lined := int((cohort.visits.counts >= VISITS_FOR_A_LINE).sum())) < _FEWEST_LINES:
        raise NotEstimable(f"Only {lined} people have three visits or more, too few to model variability.")
    if flat := hardly_varies(lines):
        raise NotEstimable(flat)
    person = np.arange(len(cohort))
    marker, hazard = design(cohort, analysis.in_marker, person), design(cohort, analysis.in_hazard, person)
    cuts = np.array(analysis.cuts or ())
    survival = piecewise(cohort.entry, cohort.exit, cohort.event, hazard.x, cuts, cohort.tolerance)
    problem = Problem(lines.sums, marker.x, survival if with_event else None)
    redundant = [message for _, message in judged(marker, cohort.event, redundant_columns(problem.x))]
    return Model(problem, lines, marker, hazard, (*redundant, *floored(lines, resolution)))


def piece_terms(cuts: tuple[float, ...]) -> list[Term]:
    ends = [f"{end:.3g}" for end in (0, *cuts)]
    closed = [Term(f"{low} to {high} years") for low, high in pairwise(ends)]
    return [*closed, Term(f"after {ends[-1]} years" if cuts else "constant")]


def parameter_terms(model: Model, analysis: Analysis) -> dict[str, tuple[str, list[Term]]]:
    """For each of the engine's parts that is not a hazard ratio: its part of the fit, and its terms."""
    terms = {
        "fixed": ("marker", [Term("intercept"), Term("time"), Term("log variance")]),
        "beta": ("marker", list(model.marker.terms)),
        "log_sd": ("spread", [Term(name) for name in SUMMARY_TERMS]),
        "atanh_correlation": ("correlation", [Term(f"{SUMMARY_TERMS[i]} and {SUMMARY_TERMS[j]}") for i, j in PAIRS]),
    }
    return terms | {"log_hazard": ("baseline", piece_terms(analysis.cuts or ()))} if model.problem.survival else terms


def _wald(terms: list[Term] | tuple[Term, ...], values: Values) -> list[Estimate]:
    return [Estimate.wald(*estimate) for estimate in zip(terms, values.value, values.se, strict=True)]


def _transformed(estimate: Estimate, inverse: Callable[[Floats], Floats], slope: Callable[[float], float]) -> Estimate:
    """The interval is carried back from the scale on which it is symmetric, unless it covers everything there."""
    if estimate.value is None or estimate.se is None:
        return estimate
    value, lower, upper = inverse(np.array([estimate.value, estimate.lower, estimate.upper]).clip(-700, 700)).tolist()
    if estimate.se > _UNBOUNDED:
        return Estimate(estimate.term, value)
    return Estimate(estimate.term, value, estimate.se * slope(value), lower, upper)


def natural_parameters(model: Model, analysis: Analysis, solution: Solution) -> dict[str, tuple[Estimate, ...]]:
    parameters: dict[str, tuple[Estimate, ...]] = {}
    for name, (part, terms) in parameter_terms(model, analysis).items():
        estimates = _wald(terms, solution.parts[name])
        if part == "correlation":
            estimates = [_transformed(estimate, np.tanh, lambda value: 1 - value**2) for estimate in estimates]
            for place, pair in enumerate(PAIRS):
                if not solution.varying[list(pair)].all():
                    estimates[place] = Estimate(terms[place])
        elif part != "marker":
            estimates = [_transformed(estimate, np.exp, lambda value: value) for estimate in estimates]
        if part == "baseline":
            estimates = [estimate if estimate.se else Estimate(estimate.term) for estimate in estimates]
        parameters[part] = (*parameters.get(part, ()), *estimates)
    return parameters


def boundary(solution: Solution) -> Iterator[Message]:
    names = np.array(SUMMARY_TERMS)
    others = " and ".join(names[solution.distinct])
    for name, varies in zip(names[~solution.distinct], solution.varying[~solution.distinct], strict=True):
        if varies:
            cause = f"people differ in it only as far as they differ in {others} (a correlation has gone to 1)"
            effect = f" Whatever it does is counted in {others}."
        else:
            cause, effect = "people do not differ in it by more than chance (its variance has gone to 0)", ""
        yield Message(f"The ratio for {name} is not estimable: {cause}.{effect}", "error")
    for name, se in zip(names, solution.parts["log_sd"].se, strict=True):
        if se > 0.5 and solution.distinct.all():
            yield Message(f"People hardly differ in {name}, so its ratio is poorly determined.", "warning")
    for (i, j), correlation in zip(PAIRS, np.tanh(solution.parts["atanh_correlation"].value), strict=True):
        if abs(correlation) > 0.9 and solution.distinct[[i, j]].all():
            text = f"People’s {names[i]} and {names[j]} have a correlation of {correlation:.2f}"
            yield Message(f"{text}, so their ratios are hard to tell apart.", "warning")


def own_summaries(model: Model, fixed: Floats, beta: Floats, effects: Floats, basis: str) -> Summaries:
    """Each person's level, slope and log variance, with the fixed part put back."""
    values = effects + fixed
    values[:, 0] += model.marker.x @ np.nan_to_num(beta)
    return Summaries(np.arange(len(values)), values, basis)


def summaries_of(model: Model, solution: Solution, basis: str) -> Summaries:
    return own_summaries(model, solution.parts["fixed"].value, solution.parts["beta"].value, solution.effects, basis)


def statistics(solution: Solution, prefix: str = "") -> dict[str, float]:
    optimum = solution.optimum
    return {
        f"{prefix}log-likelihood".capitalize(): solution.loglik,
        f"{prefix}AIC": 2 * len(optimum.theta) - 2 * solution.loglik,
        "Nodes in the log variance": optimum.rule[0],
        "Largest move from the coarser quadrature, in SEs": float(optimum.shift),
    }


def _joint(cohort: Cohort, analysis: Analysis) -> Fit:
    model = prepare(cohort, analysis, with_event=True)
    problem, solution = model.problem, solve(model.problem)
    alpha = solution.parts["alpha"]
    problems = redundant_columns(problem.z)
    for column in np.flatnonzero(alpha.se * np.ptp(model.hazard.x, axis=0) > 4 * _UNBOUNDED).tolist():
        problems[column] = "infinite"
    refused = dict(judged(model.hazard, cohort.event, problems))
    covariates = _wald(model.hazard.terms, alpha)
    for column in refused:
        covariates[column] = Estimate(covariates[column].term)
    associations = _wald([Term(name) for name in SUMMARY_TERMS], solution.parts["gamma"])
    pieces = zip(piece_terms(analysis.cuts or ()), problem.pieces, strict=True)
    empty = [Message(f"The hazard’s piece “{term.key}” has no events.", "warning") for term, has in pieces if not has]
    events = int(cohort.event.sum())
    messages = (*boundary(solution), *refused.values(), *model.messages, *empty)
    return Fit(
        method="",
        estimates=(*associations, *covariates),
        subjects=len(cohort),
        events=events,
        rows=len(cohort.visits.time),
        messages=(*messages, *few_events(events, 3 + len(covariates))),
        statistics=statistics(solution),
        parameters=natural_parameters(model, analysis, solution),
        spread=dict(zip(SUMMARY_TERMS, np.exp(solution.parts["log_sd"].value).tolist(), strict=True)),
        summaries=summaries_of(model, solution, "all visits and the outcome"),
    )


JOINT = Estimator(_joint)
