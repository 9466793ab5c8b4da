"""The joint model by maximum likelihood: through the fast kernel where that will do, and otherwise extended."""

from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import Estimator, about_marker
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.design import marker_names, marker_term
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.extended.need import is_plain, settled
from longsurv.methods.extended.solution import ExtendedSolution, pairs_between_markers, solve
from longsurv.methods.fit import Estimate, Fit, Message, Summaries, Term
from longsurv.methods.joint import estimator as plain
from longsurv.methods.joint.model import baseline_terms, summaries_of
from longsurv.methods.joint.solution import Values
from longsurv.methods.level_curve import AVERAGE_TREND
from longsurv.methods.marker import words


def _estimates(terms: list[Term], values: Values) -> list[Estimate]:
    return [Estimate.wald(*own) for own in zip(terms, values.value, values.se, strict=True)]


def of_marker(solution: ExtendedSolution, place: int) -> Fit:
    """Returns what one marker has of its own, with the messages about it."""
    model, own = solution.model, solution.markers[place]
    design, choice = model.designs[place], model.designs[place].choice
    found = summaries_of(design.model, own.theta, own.effects, "all visits" + " and the outcome" * bool(model.causes))
    values = np.column_stack([choice.restored(found.values[:, 0]), found.values[:, 1:]])
    traits = words.trait_estimates(design, choice, own.theta, solution.covariances[place])
    lacking = [
        key
        for key, has, wanted in zip(SUMMARY_TERMS, model.has_association[place], model.analysis.associated, strict=True)
        if wanted and not has
    ]
    features = words.features(design, choice, own.theta)
    return Fit(
        method="",
        estimates=(),
        messages=tuple(
            about_marker(
                model.cohort,
                place,
                [*plain.boundary(design.model, own, lacking if model.causes else None), *design.messages],
            )
        ),
        parameters=plain.natural_parameters(design.model, own) | ({"traits": traits} if traits else {}),
        spread=plain.spreads(own),
        summaries=Summaries(found.people, values, found.basis, found.deviations),
        influence=own.influence,
        traits=tuple(feature.why for feature in features),
        choice=choice,
        about_marker=words.sentence(design.cohort.marker.label, features),
    )


def between_markers(solution: ExtendedSolution) -> dict[str, tuple[Estimate, ...]]:
    names = [f"{own.marker.label} {term}" for own in solution.model.cohort.by_marker for term in SUMMARY_TERMS]
    terms = [Term(f"{names[i]} and {names[j]}") for i, j in zip(*pairs_between_markers(solution.model), strict=True)]
    return (
        {"between markers": tuple(map(plain.as_correlation, _estimates(terms, solution.correlations)))} if terms else {}
    )


def _of_cause(solution: ExtendedSolution, at: int) -> tuple[dict[str, tuple[Estimate, ...]], list[Message]]:
    """Returns a cause's ratios and baseline, and why any covariate has no ratio."""
    model, parts, cause = solution.model, solution.hazards[at], solution.model.causes[at]
    terms = [marker_term(model.cohort, place, key) for place in range(len(model.designs)) for key in SUMMARY_TERMS]
    ratios = _estimates(terms, parts["gamma"])
    is_wanted = model.analysis.associated * len(model.designs)
    ratios = [own if wanted else replace(own, left_out=True) for own, wanted in zip(ratios, is_wanted, strict=True)]
    refused = plain.refused_covariates(cause.design, cause.z, parts["alpha"].se, cause.had_it, at > 0)
    covariates = enumerate(_estimates(list(cause.design.terms), parts["alpha"]))
    ratios += [Estimate(estimate.term) if column in refused else estimate for column, estimate in covariates]
    baseline = list(
        map(plain.as_rate, _estimates(baseline_terms(cause.baseline, model.cohort.origin), parts["log_hazard"]))
    )
    baseline += _estimates([Term("Weibull shape")], parts["shape"]) if "shape" in parts else []
    prefix = "competing " if at else ""
    return {f"{prefix}ratio": tuple(ratios), f"{prefix}baseline": tuple(baseline)}, list(refused.values())


def _with_hazard(part: Fit, solution: ExtendedSolution, place: int) -> Fit:
    """Adds the covariance of the marker's ratios, and the curve of its level."""
    model, of_event, own = solution.model, solution.hazards[0], slice(3 * place, 3 * place + 3)
    part = replace(part, covariance=of_event["gamma"].covariance[own, own], messages=())
    if model.curve is None:
        return part
    design, scale = model.designs[0], model.designs[0].problem.scale
    curve, statistics = model.curve.ratios(of_event["curve"].value, of_event["curve"].covariance)
    curve[0] = design.choice.restored(scale.value_mean + scale.value_sd * curve[0])
    return replace(part, curve=curve, statistics=statistics)


def as_fit(solution: ExtendedSolution) -> Fit:
    model, analysis, cohort = solution.model, solution.model.analysis, solution.model.cohort
    parts = [of_marker(solution, place) for place in range(len(model.designs))]
    parameters, messages = between_markers(solution), [message for part in parts for message in part.messages]
    for at in range(len(model.causes)):
        of_cause, refusals = _of_cause(solution, at)
        parameters, messages = parameters | of_cause, messages + refusals
    associations, is_current = len(parts) * sum(analysis.associated), analysis.association == "current"
    messages += plain.about_causes(model.causes, model.cause, associations, cohort.origin, is_current)
    fit = Fit(
        method="joint",
        estimates=parameters.pop("ratio"),
        subjects=len(cohort),
        events=int((model.cause == 1).sum()),
        rows=sum(len(own.visits.time) for own in cohort.by_marker),
        messages=(*messages, AVERAGE_TREND) if model.curve else tuple(messages),
        statistics=plain.statistics(solution.markers[0]),
        parameters=parameters,
        optimum=solution.optimum,
    )
    return fit.with_markers(marker_names(cohort), [_with_hazard(own, solution, at) for at, own in enumerate(parts)])


def as_chosen(fit: Fit, cohort: Cohort, analysis: Analysis) -> Fit:
    """Says, of a fit by the fast kernel, that nothing more was needed; but only if the data were asked."""
    if analysis.marker_model != "chosen":
        return fit
    features = [words.CURVE_BY_HAND] if (analysis.spline_df or 1) > 1 else []
    return replace(fit, choice=cohort.choice, about_marker=words.sentence(cohort.marker.label, features))


def _fit(cohort: Cohort, analysis: Analysis) -> Fit:
    cohort = settled(cohort, analysis)
    if is_plain(cohort, analysis, with_event=True):
        return as_chosen(plain.as_fit(*plain.fitted(cohort, analysis)), cohort, analysis)
    return as_fit(solve(ExtendedModel(cohort, analysis, with_event=True)))


def _lacks(cohort: Cohort, analysis: Analysis) -> str | None:
    if analysis.level_df and cohort.others:
        return "The joint model has a spline of level for one marker only. The prospective model has it for several."
    if analysis.level_df and "level" in analysis.leave_out:
        return "The level cannot both have a spline and be left out of the hazard."
    return None


JOINT = Estimator(_fit, lacks=_lacks)
