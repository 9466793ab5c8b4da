"""What the extended joint model says of people who have survived so far."""

from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.extended.likelihood import RULES, Likelihood, Pass, unseen_survival
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.fit import Optimum
from longsurv.support.arrays import Floats, Ints


def _leaving(model: ExtendedModel, people: Cohort, now: Floats, exit: Floats, cause: int) -> ExtendedModel:
    """Returns the model of people who leave at `exit`, and of whom nothing is known after `now`."""
    left = replace(people, exit=exit, status=np.full(len(people), cause))
    others = ExtendedModel(left, model.analysis, with_event=True, like=model, known=now)
    # Survival to entry is part of their survival to now, on which every risk is conditioned.
    others.entry = None
    return others


def _each(others: ExtendedModel, optimum: Optimum) -> Pass:
    return Likelihood(others).each(optimum.theta, RULES[0])


def as_if(
    model: ExtendedModel, optimum: Optimum, people: Cohort, now: Floats, copies: Ints, times: Floats, cause: int
) -> tuple[Floats, Floats]:
    """With its first four arguments given, this is what `methods.joint.prediction.risks` takes."""
    own = _each(_leaving(model, people.take(copies), now[copies], times, cause), optimum)
    return own.loglik, own.scores


def true_values(
    model: ExtendedModel, theta: Floats, effects: Floats, place: int, counts: Ints, years: Floats
) -> Floats:
    """Returns a marker's standardised true value at some `years`, of which each person has `counts`."""
    design, (level, slope, _) = model.designs[place], effects[3 * place : 3 * place + 3].repeat(counts, axis=1)
    fixed = design.mean_columns(np.arange(len(counts)), counts, years).predictor(model.of_marker(theta, place), counts)
    return np.asarray(fixed + level + slope * design.problem.scale.time(years))


def trajectories(
    model: ExtendedModel, optimum: Optimum, people: Cohort, now: Floats, years: Floats
) -> list[tuple[Floats, Floats]]:
    """Returns the mean and SD of each person's true value at `years`, for each marker on the scale of its model."""
    others, found = _leaving(model, people, now, now, 0), list[tuple[Floats, Floats]]()
    each, counts = _each(others, optimum), np.full(len(people), len(years))
    for place, scale in enumerate(own.problem.scale for own in model.designs):
        mean = true_values(others, model.whole(optimum.theta), each.effects, place, counts, np.tile(years, len(people)))
        weights, own = np.array([np.ones(len(years)), scale.time(years)]), slice(3 * place, 3 * place + 2)
        variance = np.einsum("it,ijn,jt->nt", weights, each.covariance[own, own], weights)
        found.append(
            (scale.value_mean + scale.value_sd * mean.reshape(variance.shape), scale.value_sd * np.sqrt(abs(variance)))
        )
    return found


def fitted_survival(model: ExtendedModel, theta: Floats, people: Ints, times: Floats) -> Floats:
    """Returns the share of people like these who stay free of every cause to each time, as they enter."""
    cohort = model.cohort.take(people)
    grid = np.maximum(np.append(0, times), cohort.entry[:, None])
    copies = np.repeat(np.arange(len(people)), grid.shape[1])
    with np.errstate(all="ignore"):
        logs = unseen_survival(_leaving(model, cohort.take(copies), cohort.exit[copies], grid.ravel(), 0), theta)
    alive = np.exp(logs.reshape(grid.shape) - logs.reshape(grid.shape)[:, :1])
    at_risk = alive[:, 1:-1] * (cohort.entry[:, None] < times[1:])
    steps = (at_risk * alive[:, 2:] / alive[:, 1:-1]).sum(axis=0) / np.maximum(at_risk.sum(axis=0), 1e-300)
    return np.append(1, np.where(at_risk.any(axis=0), steps, 1).cumprod())
