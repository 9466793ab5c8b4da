"""Stage one: chooses the traits of the marker's model and fits it. The outcome plays no part."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from longsurv.methods.joint.likelihood import moment_estimates
from longsurv.methods.prospective.marker import MarkerModel, Trait
from longsurv.stats.bfgs import NOT_CONVERGED, bfgs, positive_inverse
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import NotEstimable

# The squared distance from the maximum, in standard errors, at which a fit is good enough to test a trait, and at which
# the last fit ends.
_NEAR_ENOUGH_TO_TEST = 0.05
_AT_THE_MAXIMUM = 1e-3
_MOST_RESTARTS = 4
_DIFFERENCE = 1e-6


@dataclass(frozen=True)
class StageOne:
    model: MarkerModel
    traits: tuple[Trait, ...]
    theta: Floats
    """The whole parameter vector of `model`."""
    covariance: Floats
    """Of `theta`, by the sandwich. A parameter that is not free has zeros."""
    influence: Floats
    """How far each person moves `theta`, with a row per parameter and a column per person."""


class _Search:
    """The likelihood as a function of the free parameters alone.

    The variance of the random walk enters as its square root, so that a search may end at 0 but never cross it.
    """

    def __init__(self, model: MarkerModel, traits: Collection[Trait]) -> None:
        self._model, self._wander = model, model.places["wander"]
        self._last_point: Floats = np.empty(0)
        self._last: tuple[float, Floats] = (0.0, np.empty(0))
        self.free: Flags = np.zeros(model.size, bool)
        self.free[: model.problem.layout.size] = model.problem.layout.free
        for trait in traits:
            self.free[model.places[trait]] = True

    def point(self, theta: Floats) -> Floats:
        whole = theta.copy()
        whole[self._wander] = np.sqrt(theta[self._wander])
        return whole[self.free]

    def theta(self, point: Floats) -> tuple[Floats, Floats]:
        """Returns the model's parameters at this point, and the derivative of each free one."""
        theta, derivative = np.zeros(len(self.free)), np.ones(len(self.free))
        theta[self.free] = point
        derivative[self._wander] = 2 * theta[self._wander]
        theta[self._wander] **= 2
        return theta, derivative[self.free]

    def _evaluate(self, model: MarkerModel, point: Floats) -> tuple[float, Floats]:
        theta, derivative = self.theta(point)
        loglik, gradient = model.evaluate(theta)
        return loglik, gradient[self.free] * derivative

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """Returns the log-likelihood and its gradient. The last are kept, since a climb starts where another ended."""
        if not np.array_equal(point, self._last_point):
            self._last_point, self._last = point, self._evaluate(self._model, point)
        return self._last

    def _information(self, point: Floats) -> Floats:
        """Returns the observed information, from differences of the gradient.

        A covariate's row needs everyone, since a sample may miss a rare category. A sample serves for the rest.
        """
        is_covariate = np.zeros(len(self.free), bool)
        for part in self._model.problem.layout.marker:
            is_covariate[part] = True
        is_covariate, sample = is_covariate[self.free], self._model.sample
        rows, steps = np.empty((len(point), len(point))), _DIFFERENCE * np.eye(len(point))
        for model, gradient, wanted in (
            (self._model, self.evaluate(point)[1], is_covariate),
            (sample, self._evaluate(sample, point)[1], ~is_covariate),
        ):
            for place in np.flatnonzero(wanted):
                rows[place] = (gradient - self._evaluate(model, point + steps[place])[1]) / _DIFFERENCE / model.share
        rows[:, is_covariate] = rows[is_covariate].T
        return (rows + rows.T) / 2

    def climb(self, theta: Floats, scores: Floats) -> Floats:
        """Returns the parameters near the maximum. The outer product of the `scores` is the first information."""
        point = self.point(theta)
        scores = scores[self.free] * self.theta(point)[1][:, None]
        inverse, _ = positive_inverse(scores @ scores.T + np.eye(len(point)))
        return self.theta(bfgs(self.evaluate, point, inverse, _NEAR_ENOUGH_TO_TEST, noise=0.0)[0])[0]

    def confirm(self, theta: Floats) -> tuple[Floats, Floats]:
        """Returns the maximum, and the inverse of the observed information there."""
        point, before = self.point(theta), -np.inf
        for _ in range(_MOST_RESTARTS):
            loglik, gradient = self.evaluate(point)
            inverse, downhill = positive_inverse(self._information(point))
            # Where a variance is zero, some directions are flat, and rounding can make them look like a saddle's.
            is_saddle = downhill is not None and loglik > before + _NEAR_ENOUGH_TO_TEST
            is_near = gradient @ inverse @ gradient < 1 and not is_saddle
            if is_saddle and downhill is not None:
                point = point + downhill * min(1.0, 0.1 / abs(downhill).max())
            point, last_inverse = bfgs(self.evaluate, point, inverse, _AT_THE_MAXIMUM, noise=0.0)
            before = loglik
            loglik, gradient = self.evaluate(point)
            if is_near and gradient @ last_inverse @ gradient <= _AT_THE_MAXIMUM:
                theta, derivative = self.theta(point)
                return theta, inverse * np.outer(derivative, derivative)
        raise NotEstimable(NOT_CONVERGED)


def _best_trait(model: MarkerModel, scores: Floats, free: Flags) -> tuple[Trait, Floats] | None:
    """Returns the trait that would improve BIC most, with a first guess at its parameters, if any would.

    The gain in twice the log-likelihood is foreseen by the score test, which needs no fit.
    """
    gradient, information = scores.sum(axis=1), scores @ scores.T + np.eye(len(scores))
    best, most = None, 0.0
    for trait, places in model.places.items():
        if len(places) and not free[places].any():
            both = np.append(np.flatnonzero(free), places)
            step = np.linalg.solve(information[np.ix_(both, both)], gradient[both])
            gain, guess = gradient[both] @ step - len(places) * np.log(scores.shape[1]), step[-len(places) :]
            if gain > most and (trait != "wander" or guess[0] > 0):
                best, most = (trait, guess), gain
    return best


def fit_stage_one(model: MarkerModel, given: Collection[Trait] = ()) -> StageOne:
    """Starts from the `given` traits, and adds the others one at a time for as long as one improves BIC."""
    traits = list(given)
    theta: Floats = np.zeros(model.size)
    theta[: model.problem.layout.size] = moment_estimates(model.problem)
    with np.errstate(all="ignore"):
        if model.sample is not model:
            theta = _Search(model.sample, traits).climb(theta, model.sample.scores(theta))
        scores = model.scores(theta)
        while True:
            search = _Search(model, traits)
            theta = search.climb(theta, scores)
            scores = model.scores(theta)
            if not np.isfinite(scores).all():
                raise NotEstimable(NOT_CONVERGED)
            if (best := _best_trait(model, scores, search.free)) is None:
                break
            traits.append(best[0])
            # At 0, the square root of the random walk's variance has no gradient to follow.
            if best[0] == "wander":
                theta[model.places["wander"]] = best[1]
        theta, inverse = search.confirm(theta)
    influence = np.zeros(scores.shape)
    # The scores are from within a fraction of a standard error of the maximum, which serves for their spread.
    influence[search.free] = inverse @ scores[search.free]
    return StageOne(model, tuple(traits), theta, influence @ influence.T, influence)
