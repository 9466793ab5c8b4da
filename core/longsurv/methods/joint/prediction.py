"""Dynamic prediction. The chance of surviving to a time is the likelihood of being censored then, so it comes from the
same kernel as the fit, and its standard error from the same scores."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from longsurv.kernels import joint as k
from longsurv.methods.joint.likelihood import Likelihood
from longsurv.methods.joint.population import Population
from longsurv.methods.joint.problem import People, Problem
from longsurv.methods.joint.solution import Solution
from longsurv.support.arrays import Floats, Ints

_RULE = (15, 7)
_PEOPLE_AT_ONCE = 40_000

AsIf = Callable[[Ints, Floats, int], tuple[Floats, Floats]]
"""From some people, a time for each and a cause, to their log-likelihoods and scores had they left then from that."""


def as_if(
    problem: Problem, solution: Solution, people: People, copies: Ints, times: Floats, cause: int
) -> tuple[Floats, Floats]:
    visits = people.visits.take(copies) if problem.form.spline_df > 1 else people.visits
    marker, hazard = (tuple(x[copies] for x in matrices) for matrices in (people.marker, people.hazard))
    others = People(
        visits, people.lines[:, copies], marker, hazard, people.start[copies], times, np.full(len(copies), cause)
    )
    own = Likelihood(Problem(others, problem.form, problem)).each(solution.optimum.theta, _RULE, with_scores=True)
    return own.loglik, own.scores


def _risks(as_if: AsIf, causes: int, covariance: Floats, who: Ints, times: Floats) -> Floats:
    def at(times: Floats, cause: int) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            loglik, scores = as_if(np.repeat(who, times.shape[1]), times.ravel(), cause)
        return loglik.reshape(times.shape), scores.reshape(-1, *times.shape)

    loglik, scores = at(times, 0)
    survival = np.exp(loglik - loglik[:, :1])
    steps, changes = -np.diff(survival), -np.diff(survival * (scores - scores[:, :, :1]))
    if causes > 1:
        # Each step's failures are shared between the causes as their densities at its middle are.
        (first, of_first), (second, of_second) = (at((times[:, 1:] + times[:, :-1]) / 2, cause) for cause in (1, 2))
        share = 1 / (1 + np.exp((second - first).clip(-600, 600)))
        steps, changes = steps * share, share * (changes + steps * (1 - share) * (of_first - of_second))
    risk, gradient = steps.cumsum(axis=1).clip(1e-12, 1 - 1e-12), changes.cumsum(axis=2)
    se = np.sqrt(abs((gradient * np.tensordot(covariance, gradient, 1)).sum(axis=0)))
    # The interval is symmetric in the log cumulative hazard.
    cumulative = -np.log1p(-risk)
    margin = np.minimum(1.959964 * se / (1 - risk) / cumulative, 50)
    return np.array([-np.expm1(-cumulative * np.exp(sign * margin)) for sign in (0, -1, 1)])


def risks(as_if: AsIf, causes: int, covariance: Floats, times: Floats) -> Floats:
    """The cumulative incidence with its 95% limits, at a person's later `times`, given survival to the first."""
    everyone = np.arange(len(times))
    parts = np.array_split(everyone, times.size // _PEOPLE_AT_ONCE + 1)
    return np.concatenate([_risks(as_if, causes, covariance, who, times[who]) for who in parts if len(who)], axis=1)


def trajectories(problem: Problem, solution: Solution, people: People, times: Floats) -> tuple[Floats, Floats]:
    """The mean and SD of each person's true value at `times`, given their visits and survival to their exit."""
    own = Problem(replace(people, cause=0 * people.cause, entry=None), problem.form, problem)
    out = Likelihood(own).each(solution.optimum.theta, _RULE).outputs
    population, means = Population.of(own, solution.theta), out[k.MEAN_U : k.MEAN_Z1 + 1]
    squares = out[[[k.SD_U, k.U_Z0, k.U_Z1], [k.U_Z0, k.Z0_Z0, k.Z0_Z1], [k.U_Z1, k.Z0_Z1, k.Z1_Z1]]]
    covariance = squares - means * means[:, None]
    covariance[0, 0] = out[k.SD_U] ** 2
    weights = population.mixing[0] + problem.scale.time(times)[:, None] * population.mixing[1]
    mean, _ = population.marker(population.mixing @ means, np.arange(len(own))[:, None], times)
    return mean, problem.scale.value_sd * np.sqrt(abs(np.einsum("ti,ijn,tj->nt", weights, covariance, weights)))
