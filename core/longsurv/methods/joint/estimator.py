"""The joint model by maximum likelihood."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import few_events
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.design import Design
from longsurv.methods.fit import Estimate, Fit, Message
from longsurv.methods.joint.baselines import Piecewise
from longsurv.methods.joint.model import (
    Model,
    baseline_terms,
    parameter_terms,
    prepare,
    redundant_columns,
    summaries_of,
)
from longsurv.methods.joint.problem import Cause, Predictors
from longsurv.methods.joint.solution import PAIRS, Parameters, Solution, solve
from longsurv.methods.regression import judged
from longsurv.support.arrays import Flags, Floats, Ints

# On a log scale, a standard error past this means that the parameter is on its way to infinity.
_UNBOUNDED = 8.0
_CURRENT = Message("The joint model’s level and slope are the marker’s current true value and its current slope.")


def transformed(estimate: Estimate, inverse: Callable[[Floats], Floats], slope: Callable[[float], float]) -> Estimate:
    """The interval is carried back from the scale on which it is symmetric, unless it covers everything there."""
    if estimate.value is None or estimate.se is None:
        return estimate
    value, lower, upper = inverse(np.array([estimate.value, estimate.lower, estimate.upper]).clip(-700, 700)).tolist()
    if estimate.se > _UNBOUNDED:
        return Estimate(estimate.term, value)
    return Estimate(estimate.term, value, estimate.se * slope(value), lower, upper)


def as_correlation(estimate: Estimate) -> Estimate:
    return transformed(estimate, np.tanh, lambda value: 1 - value**2)


def as_rate(estimate: Estimate) -> Estimate:
    rate = transformed(estimate, np.exp, float)
    return rate if rate.se else Estimate(estimate.term)


def natural_parameters(model: Model, solution: Parameters) -> dict[str, tuple[Estimate, ...]]:
    """By part. What the form leaves out is marked so."""
    parameters: dict[str, tuple[Estimate, ...]] = {}
    form = model.problem.form
    for name, (part, terms) in parameter_terms(model).items():
        values = solution.parts[name]
        estimates = [Estimate.wald(*estimate) for estimate in zip(terms, values.value, values.se, strict=True)]
        present = [True] * len(terms)
        if name == "atanh_correlation":
            estimates = list(map(as_correlation, estimates))
            estimates = [
                e if solution.varying[list(pair)].all() else Estimate(e.term)
                for e, pair in zip(estimates, PAIRS, strict=True)
            ]
            present = [form.random[i] and form.random[j] for i, j in PAIRS]
        elif name == "log_sd":
            estimates, present = [transformed(estimate, np.exp, float) for estimate in estimates], list(form.random)
        elif name.endswith("log_hazard"):
            estimates = list(map(as_rate, estimates))
        elif name.endswith("gamma"):
            refused, present = _unidentified(model, solution), list(form.associated)
            estimates = [Estimate(e.term) if e.term.key in refused else e for e in estimates]
        kept = (
            estimate if has else Estimate(estimate.term, left_out=True)
            for estimate, has in zip(estimates, present, strict=True)
        )
        parameters[part] = (*parameters.get(part, ()), *kept)
    return parameters


def _unidentified(model: Model, solution: Parameters) -> list[str]:
    """With only some effects in the hazard, one that is a combination of the others may still have a ratio."""
    form = model.problem.form
    lacking = ~solution.distinct if form.free_loadings else ~solution.varying & [not form.current, True, True]
    return [name for name, lacks, used in zip(SUMMARY_TERMS, lacking, form.associated, strict=True) if lacks and used]


def boundary(model: Model, solution: Parameters, lacking: list[str] | None = None) -> Iterator[Message]:
    """Yields why the `lacking` terms have no ratio, and which others are in doubt. By default, the form says which."""
    names, random = np.array(SUMMARY_TERMS), np.array(model.problem.form.random)
    others = " and ".join(names[solution.distinct])
    for name in _unidentified(model, solution) if lacking is None else lacking:
        if solution.varying[SUMMARY_TERMS.index(name)]:
            cause = f"people differ in it only as far as they differ in {others} (a correlation has gone to 1)"
            effect = f" Whatever it does is counted in {others}."
        else:
            cause, effect = "people do not differ in it by more than chance (its variance has gone to 0)", ""
        yield Message(f"The ratio for {name} is not estimable: {cause}.{effect}", "error")
    for name, se in zip(names, solution.parts["log_sd"].se, strict=True):
        if se > 0.5 and solution.distinct[random].all():
            yield Message(f"People hardly differ in {name}, so its ratio is poorly determined.", "warning")
    for (i, j), correlation in zip(PAIRS, np.tanh(solution.parts["atanh_correlation"].value), strict=True):
        if abs(correlation) > 0.9 and solution.distinct[[i, j]].all():
            text = f"People’s {names[i]} and {names[j]} have a correlation of {correlation:.2f}"
            yield Message(f"{text}, so their ratios are hard to tell apart.", "warning")


def spreads(solution: Parameters) -> dict[str, float]:
    found = zip(SUMMARY_TERMS, np.exp(solution.parts["log_sd"].value).tolist(), strict=True)
    return {name: sd for name, sd in found if sd > 0}


def statistics(solution: Solution, prefix: str = "") -> dict[str, float]:
    size, people = len(solution.optimum.theta), solution.effects.shape[1]
    return {
        f"{prefix}log-likelihood".capitalize(): solution.loglik,
        f"{prefix}parameters".capitalize(): size,
        f"{prefix}AIC": 2 * size - 2 * solution.loglik,
        f"{prefix}BIC": float(np.log(people) * size - 2 * solution.loglik),
        "Largest move from the coarser quadrature, in SEs": float(solution.optimum.shift),
    }


def about_causes(
    causes: Sequence[Cause], had: Ints, associations: int, origin: float, is_current: bool
) -> Iterator[Message]:
    """`had` is each person's cause, and `associations` the number of the markers' terms in each hazard."""
    for at, cause in enumerate(causes):
        which = "competing hazard" if at else "hazard"
        if isinstance(cause.baseline, Piecewise):
            pieces = zip(baseline_terms(cause.baseline, origin), cause.baseline.used, strict=True)
            yield from (
                Message(f"The {which}’s piece “{term.key}” has no events.", "warning")
                for term, has in pieces
                if not has
            )
        for message in few_events(int((had == at + 1).sum()), associations + len(cause.z)):
            yield replace(message, text=f"For the competing event: {message.text}") if at else message
    if len(causes) > 1:
        yield Message("The competing event has its own hazard here; the ratios are cause-specific.")
    if is_current:
        yield _CURRENT


def about_hazards(model: Model) -> Iterator[Message]:
    problem, form = model.problem, model.problem.form
    return about_causes(problem.causes, problem.people.cause, sum(form.associated), problem.scale.origin, form.current)


def refused_covariates(
    hazard: Design, z: Predictors, errors: Floats, had_it: Flags, is_competing: bool
) -> dict[int, Message]:
    """Returns why some of a hazard's covariates have no ratio, by column. `errors` are their standard errors."""
    problems = redundant_columns(z)
    for column in np.flatnonzero(errors * np.ptp(hazard.x, axis=0) > 4 * _UNBOUNDED).tolist():
        problems[column] = "infinite"
    lead = "For the competing event, " if is_competing else ""
    return {column: replace(message, text=lead + message.text) for column, message in judged(hazard, had_it, problems)}


def as_fit(model: Model, solution: Solution) -> Fit:
    problem, parameters, refusals = model.problem, natural_parameters(model, solution), list[Message]()
    for at, (cause, hazard) in enumerate(zip(problem.causes, model.hazards, strict=True)):
        prefix, had_it = "competing " * at, problem.people.cause == at + 1
        refused = refused_covariates(hazard, cause.z, solution.parts[f"{prefix}alpha"].se, had_it, at > 0)
        ratios = parameters[f"{prefix}ratio"]
        parameters[f"{prefix}ratio"] = tuple(
            Estimate(e.term) if place - 3 in refused else e for place, e in enumerate(ratios)
        )
        refusals += refused.values()
    return Fit(
        method="joint",
        estimates=parameters.pop("ratio"),
        subjects=len(problem),
        events=int((problem.people.cause == 1).sum()),
        rows=len(problem.people.visits.time),
        messages=(*boundary(model, solution), *refusals, *model.messages, *about_hazards(model)),
        statistics=statistics(solution),
        parameters=parameters,
        spread=spreads(solution),
        summaries=summaries_of(model, solution.theta, solution.effects, "all visits and the outcome"),
        covariance=solution.parts["gamma"].covariance,
        influence=solution.influence,
        optimum=solution.optimum,
    )


def fitted(cohort: Cohort, analysis: Analysis, fit: Fit | None = None) -> tuple[Model, Solution]:
    """Returns the joint model and its solution. Given its `fit` to this cohort, it does not fit it again."""
    model = prepare(cohort, analysis, with_event=True)
    return model, solve(model.problem, fit.optimum if fit else None)
