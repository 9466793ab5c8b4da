"""Finds the maximum with few quadrature nodes, and proves it with more."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from longsurv.engines.joint.likelihood import Likelihood, Rule
from longsurv.model.arrays import Floats
from longsurv.model.errors import NotEstimable

RULES = ((9, 5), (15, 7), (27, 11), (49, 19), (97, 35))
_MOST_STEPS = 400
_MOST_RESTARTS = 6
_CLIMBED = 1e-5
# The most that the next finer rule may move any estimate, in standard errors. That move is then made, as a Newton step.
_QUADRATURE = 0.01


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


def maximise(likelihood: Likelihood, start: Floats | None = None) -> Optimum:
    with np.errstate(all="ignore"):
        theta = likelihood.start() if start is None else start
        inverse, _ = _positive_inverse(likelihood.rough_information(theta, RULES[0]))
        restarts = 0
        for rule, finer in pairwise(RULES):
            while restarts < _MOST_RESTARTS:
                theta, inverse = _climb(likelihood, theta, inverse, rule)
                loglik, gradient = likelihood.evaluate(theta, finer)
                if not gradient @ inverse @ gradient < _QUADRATURE**2:
                    break
                information = likelihood.information(theta, rule)
                if not np.isfinite(information).all():
                    break
                inverse, downhill = _positive_inverse(information)
                step = inverse @ gradient
                if downhill is None and (decrement := float(gradient @ step)) < _QUADRATURE**2:
                    return Optimum(theta + step, inverse, loglik + decrement / 2, finer, decrement**0.5)
                restarts += 1
                if downhill is not None:
                    # A saddle: where a variance is zero the gradient vanishes, whether or not that is the maximum.
                    theta = theta + downhill * min(1.0, 0.3 / abs(downhill).max())
                elif restarts % 2 == 0:
                    break
    raise NotEstimable(
        "The fit did not converge to an accurate maximum. The data may have too few visits or events for this model, "
        "or extreme marker values; check the data, or try a log."
    )
