"""From the extended model's parameters to those of the paper, in the data's own units."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.methods.extended.likelihood import Likelihood, Pass
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.fit import Optimum
from longsurv.methods.joint.optimise import maximise
from longsurv.methods.joint.solution import Solution, Values, nudged, parameters_at, rest_of_hazard
from longsurv.support.arrays import Floats, Ints
from longsurv.support.errors import NotEstimable

_NOT_CONVERGED = (
    "The fit did not converge to an accurate maximum. The data may have too few visits or events for this model. Use "
    "the prospective model, or try a constant variance, no random slope, fewer markers or a curve for level with fewer "
    "degrees of freedom."
)


@dataclass(frozen=True)
class ExtendedSolution:
    model: ExtendedModel
    theta: Floats
    """The whole parameter vector."""
    optimum: Optimum
    each: Pass
    markers: tuple[Solution, ...]
    """Each marker's own part, as the joint model has it for a marker alone. Its log-likelihood is the whole one."""
    covariances: tuple[Floats, ...]
    """Of each marker's parameters, as its design has them."""
    hazards: tuple[dict[str, Values], ...]
    """For each cause: gamma, with three for each marker; alpha; and the baseline's parts."""
    correlations: Values
    """The inverse hyperbolic tangents, for the `pairs_between_markers`."""


def pairs_between_markers(model: ExtendedModel) -> tuple[Ints, ...]:
    """Returns the places of two effects, each of which varies and belongs to another marker."""
    random, marker = np.tile(model.analysis.random, len(model.designs)), np.arange(3 * len(model.designs)) // 3
    return np.nonzero((marker[:, None] < marker) & np.outer(random, random))


def _correlations(model: ExtendedModel, theta: Floats) -> Floats:
    loadings, (first, second) = model.loadings(theta), pairs_between_markers(model)
    for place, design in enumerate(model.designs):
        own = slice(3 * place, 3 * place + 3)
        loadings[:, own] = design.problem.scale.to_own_units @ loadings[:, own]
    loadings /= np.linalg.norm(loadings, axis=2, keepdims=True) + 1e-150
    return np.asarray(np.arctanh((loadings @ loadings.mT)[:, first, second].clip(-1 + 1e-12, 1 - 1e-12)))


def _hazard(model: ExtendedModel, theta: Floats, at: int) -> dict[str, Floats]:
    cause, places, scales = model.causes[at], model.of_causes[at], [own.problem.scale for own in model.designs]
    gamma = theta[:, places.associations] / np.array([own.units for own in model.designs])
    alpha = theta[:, places.alpha] / cause.z.sd
    offset = alpha @ cause.z.mean
    if model.analysis.association == "current":
        offset = offset + gamma[:, :, 0] @ [scale.value_mean for scale in scales]
    gamma = np.where(model.has_association, gamma, np.nan).reshape(len(theta), -1)
    of_curve = theta[:, np.append(places.associations[0, 0], places.curve)]
    return {"gamma": gamma, "curve": of_curve} | rest_of_hazard(cause, alpha, theta[:, places.baseline], offset)


def maximum_of(likelihood: Likelihood) -> Optimum:
    try:
        found = maximise(likelihood)
    except NotEstimable:
        raise NotEstimable(_NOT_CONVERGED) from None
    return replace(found, theta=found.theta + found.covariance @ likelihood.gradient_of_correction)


def solve(model: ExtendedModel, known: Optimum | None = None) -> ExtendedSolution:
    """Returns the model's solution. If its optimum is `known`, there is no search."""
    likelihood = Likelihood(model)
    optimum = known or maximum_of(likelihood)
    theta, covariance = model.whole(optimum.theta), optimum.covariance
    with np.errstate(all="ignore"):
        each, around = likelihood.each(optimum.theta, optimum.rule), nudged(theta, model.free)
    hazards = tuple(
        {name: Values.of(values, covariance) for name, values in _hazard(model, around, at).items()}
        for at in range(len(model.causes))
    )
    markers, covariances = [], []
    for place, design in enumerate(model.designs):
        alone, layout, influence = Values.of(model.alone(around, place), covariance), design.problem.layout, None
        free = np.flatnonzero(layout.free)
        found = parameters_at(alone.value[: layout.size], alone.covariance[np.ix_(free, free)], design.problem)
        if hazards and model.has_association[place, 2]:
            influence = hazards[0]["gamma"].jacobian[:, 3 * place + 2] @ covariance @ each.scores
        effects, loglik = each.effects[3 * place : 3 * place + 3], float(each.loglik.sum())
        markers.append(
            Solution(
                found.parts, model.distinct[place], found.varying, alone.value, effects, loglik, optimum, influence
            )
        )
        covariances.append(alone.covariance)
    correlations = Values.of(_correlations(model, around), covariance)
    return ExtendedSolution(model, theta, optimum, each, tuple(markers), tuple(covariances), hazards, correlations)
