"""One marker's visits as a factor of the extended joint model. It sees the person's variability, level and slope."""

import numpy as np

from longsurv.kernels import effects
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.extended.propagation import Tilted
from longsurv.methods.joint.likelihood import Rule, hermite
from longsurv.methods.marker.design import LOADINGS, Block, MarkerDesign
from longsurv.stats import student
from longsurv.support.arrays import Floats, Ints


def has_normal_errors(design: MarkerDesign) -> bool:
    return "tails" not in design.choice.traits and not design.has_intervals


def _add_scores(scores: Floats, block: Block, foretold: Floats, by_mean: Floats, by_log_variance: Floats) -> None:
    """Applies the chain rule to each visit's derivatives. `scores` starts with the marker's own parameters."""
    starts = block.offsets[:-1]
    block.mean.add_scores(scores, by_mean, starts)
    block.log_variance.add_scores(scores, by_log_variance, starts)
    scores[block.coupling] += np.add.reduceat(foretold * by_log_variance, starts)


class MarkerFactor:
    def __init__(self, model: ExtendedModel, place: int, people: Ints) -> None:
        self._model, self._place, self._design = model, place, model.designs[place]
        self._block, self._varies = self._design.free_part(people), model.analysis.random[2]
        self._foretold = model.foretold[place][self._block.their_visits]
        width = 1 / np.sqrt(1 + self._varies * np.maximum(self._block.counts - 2, 0) / 4)
        self.centres = np.column_stack([0 * width, width])

    def prepare(self, theta: Floats, rule: Rule) -> None:
        design, traits, own = self._design, self._design.choice.traits, self._model.of_marker(theta, self._place)
        tails = float(own[design.place("tails")]) if "tails" in traits else None
        self._errors = student.errors(tails, design.has_intervals)
        self._root_of_tails = theta[self._model.markers[self._place][design.place("tails")]]
        _, self._visits = self._block.about_mean(own, self._foretold)
        self._rules = hermite(rule[0] if self._varies else 1), hermite(2 if has_normal_errors(design) else rule[1])

    def tilt(self, cavity: Floats) -> Tilted:
        priors = np.ascontiguousarray(cavity.transpose(2, 0, 1))
        self._found = effects.integrate(self._visits, priors, self._errors, self.centres, *self._rules)
        results = self._found[0].T
        covariance = results[effects.COVARIANCES : effects.SKEWS].reshape(3, 3, -1).copy()
        if not self._varies:
            covariance[0, 0] = 1
        return Tilted(results[effects.LOGLIK], results[effects.MEANS : effects.COVARIANCES], covariance)

    def third_moments(self) -> Floats:
        return self._found[0].T[effects.SKEWS :].reshape(3, 3, 3, -1)

    def add_scores(self, scores: Floats) -> None:
        own, (results, by_mean, by_log_variance) = scores[self._model.markers[self._place][0] :], self._found
        _add_scores(own, self._block, self._foretold, by_mean, by_log_variance)
        own[self._design.place("tails")] += 2 * self._root_of_tails * results[:, effects.BY_TAILS]


class NormalMarkerFactor:
    """A marker with normal errors and a constant variance. Given its weighted sums, all is in closed form."""

    def __init__(self, model: ExtendedModel, place: int, people: Ints) -> None:
        self._model, self._place, self._block = model, place, model.designs[place].free_part(people)
        self._foretold, self._starts = model.foretold[place][self._block.their_visits], self._block.offsets[:-1]
        self._own: Floats = np.empty(0)

    def site(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """It is worked out again only if the marker's mean or variance has changed, and not for its loadings."""
        own = self._model.of_marker(theta, self._place)
        own[LOADINGS] = 0
        if not np.array_equal(own, self._own):
            _, visits = self._block.about_mean(own, self._foretold)
            weight, time, y = 1 / (visits.variance + visits.rounding), visits.time, visits.low
            terms = [weight, weight * time, weight * time * time, weight * y, weight * y * time]
            sums = np.add.reduceat([*terms, np.log(weight / (2 * np.pi)) - weight * y * y], self._starts, axis=1)
            precision, shift = np.zeros((3, 3, sums.shape[1])), np.zeros((3, sums.shape[1]))
            precision[1:, 1:], shift[1:] = sums[[[0, 1], [1, 2]]], sums[3:5]
            self._own, self._visits, self._weight, self._site = own, visits, weight, (precision, shift, sums[5] / 2)
        return self._site

    def add_scores(self, scores: Floats, mean: Floats, covariance: Floats) -> None:
        visits, weight, time = self._visits, self._weight, self._visits.time
        moments = np.array([mean[1], mean[2], covariance[1, 1], covariance[1, 2], covariance[2, 2]])
        level, slope, of_level, of_both, of_slope = moments.repeat(self._block.counts, axis=1)
        error = visits.low - level - slope * time
        square = error * error + of_level + time * (2 * of_both + time * of_slope)
        by_log_variance = (weight * square - 1) * weight * visits.variance / 2
        _add_scores(
            scores[self._model.markers[self._place][0] :], self._block, self._foretold, weight * error, by_log_variance
        )
