"""Finds the maximum with few quadrature nodes, and proves it with more."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from longsurv.engines.joint.likelihood import Likelihood, Rule
from longsurv.model.arrays import Floats
from longsurv.model.errors import NotEstimable

RULES = ((7, 5), (13, 7), (25, 11), (49, 19), (97, 35), (193, 67))
_MOST_STEPS = 200
_MOST_RESTARTS = 6
_MANY_PEOPLE = 5000
_CLIMBED = 1e-5
# The most that the next finer rule may move any estimate, in standard errors. That move is then made, as a Newton step.
_QUADRATURE = 0.02
_FAILED = (
    "The fit did not converge to an accurate maximum. The data may have too few visits or events for this model, "
    "or extreme marker values; check the data, or try a log."
)


@dataclass(frozen=True)
class Optimum:
    theta: Floats
    covariance: Floats
    loglik: float
    rule: Rule
    shift: float
    """How far `rule` moved the estimates from where the rule before it put them, in standard errors at most."""


def _positive_inverse(information: Floats) -> tuple[Floats, Floats | None]:
    """The inverse with every curvature made positive, and the direction of a negative one if there is any."""
    if not np.isfinite(information).all():
        raise NotEstimable(_FAILED)
    scale = 1 / np.sqrt(np.maximum(abs(np.diag(information)), 1e-300))
    values, vectors = np.linalg.eigh(information * np.outer(scale, scale))
    vectors = vectors * scale[:, None]
    inverse = vectors / np.maximum(abs(values), 1e-9) @ vectors.T
    return inverse, vectors[:, 0] if values[0] < -1e-6 else None


def _climb(likelihood: Likelihood, theta: Floats, inverse: Floats, rule: Rule) -> tuple[Floats, Floats]:
    """BFGS. The value is only as exact as the quadrature, so a step that its slope vouches for is taken too."""
    noise = 1e-3 + 2e-5 * len(likelihood.problem)
    loglik, gradient = likelihood.evaluate(theta, rule)
    for _ in range(_MOST_STEPS):
        step = inverse @ gradient
        if not gradient @ step > _CLIMBED:
            break
        step /= max(1.0, abs(step).max())
        for _ in range(20):
            new_loglik, new_gradient = likelihood.evaluate(theta + step, rule)
            gain, slope, new_slope = new_loglik - loglik, gradient @ step, new_gradient @ step
            if np.isfinite(new_slope) and (gain > 1e-4 * slope or (gain > -noise and new_slope > -0.8 * slope)):
                break
            step *= 0.3
        else:
            break
        change = gradient - new_gradient
        if (curvature := change @ step) > 1e-8 * slope:
            image = inverse @ change
            half = np.outer(step, (0.5 + 0.5 * change @ image / curvature) * step - image) / curvature
            inverse = inverse + half + half.T
        theta, loglik, gradient = theta + step, new_loglik, new_gradient
    return theta, inverse


def _for_information(shifts: list[float], people: int) -> Rule | None:
    """A coarser rule that will do for the information, where passes are dear.

    The information needs no more nodes for more people, though the maximum does: its shift grows as their root.
    """
    if people <= _MANY_PEOPLE:
        return RULES[len(shifts) - 1] if len(shifts) > 1 else None
    allowed = _QUADRATURE * (people / _MANY_PEOPLE) ** 0.5
    return next(rule for rule, shift in zip(RULES, shifts, strict=False) if shift < allowed)


def _settle(likelihood: Likelihood, theta: Floats, shifts: list[float]) -> Optimum | None:
    """Confirms a maximum with the observed information, moving on if the climb had stopped short or on a saddle."""
    rule, shift = RULES[len(shifts)], shifts[-1]
    best, coarser = -np.inf, _for_information(shifts, len(likelihood.problem))
    for _ in range(_MOST_RESTARTS):
        loglik, gradient, information = likelihood.curvature(theta, rule, coarser)
        inverse, downhill = _positive_inverse(information)
        step = inverse @ gradient
        # Where a variance is zero, some directions are flat, and rounding can make them look like a saddle's.
        if gradient @ step < 4 * _CLIMBED and (downhill is None or loglik < best + 1e-3):
            return Optimum(theta + step * (downhill is None), inverse, loglik, rule, shift)
        if downhill is not None:
            theta, best = theta + downhill * min(1.0, 0.1 / abs(downhill).max()), loglik
        theta, inverse = _climb(likelihood, theta, inverse, rule)
    return None


def maximise(likelihood: Likelihood) -> Optimum:
    with np.errstate(all="ignore"):
        theta, shifts = likelihood.start(), list[float]()
        inverse, _ = _positive_inverse(likelihood.rough_information(theta, RULES[0]))
        for rule, finer in pairwise(RULES):
            theta, inverse = _climb(likelihood, theta, inverse, rule)
            _, gradient = likelihood.evaluate(theta, finer)
            step = inverse @ gradient
            shifts.append(shift := float(np.sqrt(gradient @ step)))
            if shift < _QUADRATURE and (optimum := _settle(likelihood, theta + step, shifts)):
                return optimum
            if not shift < 1:
                if rule == RULES[3]:
                    break
                # What the climb learnt of the curvature under so poor a rule is not to be trusted.
                inverse, _ = _positive_inverse(likelihood.rough_information(theta, finer))
    raise NotEstimable(_FAILED)
