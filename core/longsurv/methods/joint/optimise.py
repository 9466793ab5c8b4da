"""Finds the maximum with few quadrature nodes, and proves it with more."""

from functools import partial
from itertools import pairwise

import numpy as np

from longsurv.methods.fit import Optimum
from longsurv.methods.joint.likelihood import Likelihood, Rule, moment_estimates
from longsurv.stats.bfgs import NOT_CONVERGED, bfgs, positive_inverse
from longsurv.support.arrays import Floats
from longsurv.support.errors import NotEstimable

RULES = ((7, 5), (13, 7), (25, 11), (49, 19), (97, 35), (193, 67))
_MOST_RESTARTS = 6
_MANY_PEOPLE = 5000
_GRADIENT_TOLERANCE = 1e-5
# The most that the next finer rule may move any estimate, in standard errors. That move is then made, as a Newton step.
_QUADRATURE = 0.02


def _quasi_newton(likelihood: Likelihood, theta: Floats, inverse: Floats, rule: Rule) -> tuple[Floats, Floats]:
    quadrature_error = 1e-3 + 2e-5 * len(likelihood.problem)
    return bfgs(partial(likelihood.evaluate, rule=rule), theta, inverse, _GRADIENT_TOLERANCE, quadrature_error)


def _for_information(shifts: list[float], people: int) -> Rule | None:
    """A coarser rule that will do for the information, where passes are dear.

    The information needs no more nodes for more people, though the maximum does: its shift grows as their root.
    """
    if people <= _MANY_PEOPLE:
        return RULES[len(shifts) - 1] if len(shifts) > 1 else None
    allowed = _QUADRATURE * (people / _MANY_PEOPLE) ** 0.5
    return next(rule for rule, shift in zip(RULES, shifts, strict=False) if shift < allowed)


def _confirm_maximum(likelihood: Likelihood, theta: Floats, shifts: list[float]) -> Optimum | None:
    """Confirms a maximum with the observed information, moving on if the climb had stopped short or on a saddle."""
    rule, shift = RULES[len(shifts)], shifts[-1]
    best, coarser = -np.inf, _for_information(shifts, len(likelihood.problem))
    for _ in range(_MOST_RESTARTS):
        loglik, gradient, information = likelihood.curvature(theta, rule, coarser)
        inverse, downhill = positive_inverse(information)
        step = inverse @ gradient
        # Where a variance is zero, some directions are flat, and rounding can make them look like a saddle's.
        if gradient @ step < 4 * _GRADIENT_TOLERANCE and (downhill is None or loglik < best + 1e-3):
            return Optimum(theta + step * (downhill is None), inverse, loglik, rule, shift)
        if downhill is not None:
            theta, best = theta + downhill * min(1.0, 0.1 / abs(downhill).max()), loglik
        theta, inverse = _quasi_newton(likelihood, theta, inverse, rule)
    return None


def maximise(likelihood: Likelihood) -> Optimum:
    with np.errstate(all="ignore"):
        theta, shifts = moment_estimates(likelihood.problem)[likelihood.problem.layout.free], list[float]()
        inverse, _ = positive_inverse(likelihood.rough_information(theta, RULES[0]))
        for rule, finer in pairwise(RULES):
            theta, inverse = _quasi_newton(likelihood, theta, inverse, rule)
            _, gradient = likelihood.evaluate(theta, finer)
            step = inverse @ gradient
            shifts.append(shift := float(np.sqrt(gradient @ step)))
            if shift < _QUADRATURE and (optimum := _confirm_maximum(likelihood, theta + step, shifts)):
                return optimum
            if not shift < 1:
                if rule == RULES[3]:
                    break
                # What the climb learnt of the curvature under so poor a rule is not to be trusted.
                inverse, _ = positive_inverse(likelihood.rough_information(theta, finer))
    raise NotEstimable(NOT_CONVERGED)
