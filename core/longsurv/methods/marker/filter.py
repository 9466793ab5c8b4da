"""The likelihood of a marker alone, and what its past says at each visit. `kernels.kalman` has the equations."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.marker_choice import MarkerChoice
from longsurv.kernels import joint, kalman
from longsurv.methods.joint.problem import Problem
from longsurv.methods.marker.design import LOADINGS, Block, MarkerDesign
from longsurv.stats import student
from longsurv.support.arrays import Floats, Ints
from longsurv.support.threads import in_threads

# A sample has at least this many people and this many visits, which gives an average to within a few percent.
_SAMPLED_PEOPLE, _SAMPLED_VISITS = 2_000, 30_000
# The grid of variability reaches this many SDs on each side of the mean.
_GRID_REACH = 5.0
_LOWER_TRIANGLE = np.tril_indices(3)


def grid_for(design: MarkerDesign) -> Floats:
    """Returns evenly spaced values of u, close enough to resolve the posterior of someone with many visits.

    A sum over such a grid is good to 1 part in 50,000 when the spacing is 1.3 posterior SDs. The SD is reckoned for a
    spread of log variance of 1, and a correlation of 0.75 between that and the level.
    """
    if design.analysis.constant_variance:
        return np.zeros(1)
    posterior_sd = 1 / np.sqrt(2.3 + np.quantile(design.cohort.visits.counts, 0.95) / 2)
    needed = 2 * _GRID_REACH / (1.3 * posterior_sd)
    count = np.clip(16 * np.ceil(needed / 16), 32, kalman.MOST_NODES)
    return np.linspace(-_GRID_REACH, _GRID_REACH, int(count))


def evenly_spread(lines: Floats, wanted: int) -> Ints:
    """Returns at most so many of the people with these lines, evenly over the marker's range, whatever their order."""
    order = np.lexsort(lines[[joint.OWN_SLOPE, joint.MEAN_TIME, joint.RSS, joint.MEAN_VALUE]])
    return np.unique(order[((np.arange(wanted) + 0.5) * len(order) / wanted).astype(int)])


def sample_of(problem: Problem) -> Ints | None:
    """Returns a sample of a large cohort; or None if that would save little."""
    wanted = max(_SAMPLED_PEOPLE, int(_SAMPLED_VISITS / problem.people.lines[joint.VISITS].mean()))
    return None if wanted > len(problem) / 2 else evenly_spread(problem.people.lines, wanted)


@dataclass(frozen=True)
class Posteriors:
    """What each visit and the person's earlier ones say of them, in the marker's own units, with a column per visit."""

    means: Floats
    """Rows of the true value at that visit, of its mean change per year so far, and of the log variance.

    The last two leave out what is common to everyone: the curve in the mean, and whatever the log variance follows.
    """
    deviations: Floats
    """The same without their fixed parts, and with the slope of the person's line alone."""
    covariances: Floats
    """Of `deviations`: the rows of a lower triangle."""

    def times(self, coefficients: Floats, visits: Ints) -> Floats:
        """Returns the covariance at each of these visits times its column of `coefficients`."""
        product = np.zeros(coefficients.shape)
        for of_pair, first, second in zip(self.covariances, *_LOWER_TRIANGLE, strict=True):
            covariance = of_pair[visits]
            product[first] += covariance * coefficients[second]
            if first != second:
                product[second] += covariance * coefficients[first]
        return product

    def matrices(self, visits: Ints) -> Floats:
        """Returns the whole covariance at each of these visits, which are in the first axis."""
        return self.covariances[:, visits].T[:, [[0, 1, 3], [1, 2, 4], [3, 4, 5]]]


class MarkerModel:
    """A design's likelihood, for everyone or for some `people` alone."""

    def __init__(self, design: MarkerDesign, grid: Floats, people: Ints | None = None) -> None:
        self.design, self.grid = design, grid
        whole = design.everyone if people is None else design.everyone.take(people)
        self._blocks, self.people, self.visits = whole.split(), whole.people, whole.their_visits
        self.share = len(self.people) / len(design.cohort)
        self._in_kernel = np.array([*LOADINGS, design.place("wander"), design.place("coupling"), design.place("tails")])

    def _arguments(self, block: Block, theta: Floats) -> tuple[Floats, tuple[kalman.Visits, Floats, Floats, Floats]]:
        """Returns the fixed part of the mean, and what each of the kernels takes."""
        own = theta[self._in_kernel]
        mean, visits = block.about_mean(theta)
        errors = student.mixture(float(own[kalman.TAILS])) if own[kalman.TAILS] else student.NORMAL
        return mean, (visits, own, self.grid, errors)

    def _likelihood(self, block: Block, theta: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Returns what the kernel does, with the variance following the fixed part of the level too."""
        mean, arguments = self._arguments(block, theta)
        loglik, scores, by_mean, by_log_variance = kalman.likelihood(*arguments)
        scores[:, kalman.COUPLING] += np.add.reduceat(mean * by_log_variance, block.offsets[:-1])
        return loglik, scores, by_mean + theta[self.design.place("coupling")] * by_log_variance, by_log_variance

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """Returns the log-likelihood of the standardised marker, and its gradient."""

        def of_block(block: Block) -> tuple[float, Floats]:
            loglik, scores, by_mean, by_log_variance = self._likelihood(block, theta)
            gradient = np.empty(len(theta))
            gradient[self._in_kernel] = np.ones(len(scores)) @ scores
            block.mean.put_gradient(gradient, by_mean, block.offsets[:-1])
            block.log_variance.put_gradient(gradient, by_log_variance, block.offsets[:-1])
            return float(loglik.sum()), gradient

        logliks, gradients = zip(*in_threads(of_block, self._blocks), strict=True)
        return sum(logliks), np.sum(gradients, axis=0)

    def each(self, theta: Floats) -> tuple[Floats, Floats]:
        """Returns each person's log-likelihood in the marker's own units, and their scores, by parameter."""

        def of_block(block: Block) -> tuple[Floats, Floats]:
            loglik, in_kernel, by_mean, by_log_variance = self._likelihood(block, theta)
            scores = np.zeros((len(theta), len(block.people)))
            scores[self._in_kernel] = in_kernel.T
            block.mean.add_scores(scores, by_mean, block.offsets[:-1])
            block.log_variance.add_scores(scores, by_log_variance, block.offsets[:-1])
            return loglik + self.design.to_own_units[block.people], scores

        logliks, scores = zip(*in_threads(of_block, self._blocks), strict=True)
        return np.concatenate(logliks), np.concatenate(scores, axis=1)

    def logliks_under(self, choice: MarkerChoice, theta: Floats) -> Floats:
        """Returns each person's log-likelihood in the marker's own units, had it been put on another scale."""

        def of_block(block: Block) -> Floats:
            low, high, rounding, gain = self.design.standardised(self.design.cohort.take(block.people), choice)
            return self._likelihood(replace(block, low=low, high=high, rounding=rounding), theta)[0] + gain

        return np.concatenate(in_threads(of_block, self._blocks))

    def posteriors(self, theta: Floats) -> Posteriors:
        scale, units, fixed = self.design.problem.scale, self.design.units, self.design.problem.fixed_parts(theta)
        found = Posteriors(*(np.empty((rows, len(self.visits))) for rows in (3, 3, 6)))
        ends = np.cumsum([len(block.time) for block in self._blocks])

        def fill(place: int) -> None:
            block, own = self._blocks[place], slice(ends[place] - len(self._blocks[place].time), ends[place])
            mean, arguments = self._arguments(block, theta)
            running = kalman.running_posteriors(*arguments)
            found.deviations[:, own] = running[:3] * units[:, None]
            found.covariances[:, own] = running[4:] * np.outer(units, units)[_LOWER_TRIANGLE][:, None]
            since = block.time - block.time[block.offsets[:-1]].repeat(block.counts)
            running[kalman.LEVEL] += mean + scale.value_mean / scale.value_sd
            running[kalman.SLOPE] += running[kalman.WALK] / np.where(since > 0, since, np.inf)
            running[kalman.VARIABILITY] += 2 * np.log(scale.value_sd)
            running[1:3] += fixed[1:, block.people].repeat(block.counts, axis=1)
            found.means[:, own] = running[:3] * units[:, None]

        in_threads(fill, range(len(self._blocks)))
        return found

    def foretold_levels(self, theta: Floats) -> Floats:
        """Returns the standardised true value that the earlier visits foretell at each visit."""

        def of_block(block: Block) -> Floats:
            mean, arguments = self._arguments(block, theta)
            level, slope = np.roll(kalman.running_posteriors(*arguments)[:2], 1, axis=1)
            deviation = level + slope * np.diff(block.time, prepend=0)
            deviation[block.offsets[:-1]] = 0
            return np.asarray(mean + deviation)

        return np.concatenate(in_threads(of_block, self._blocks))

    def foretold_shares(self, theta: Floats) -> Floats:
        """Returns rows of the chance, given the earlier visits, that each was under its lower bound and its upper."""
        parts = in_threads(lambda block: kalman.foretold_shares(*self._arguments(block, theta)[1]), self._blocks)
        return np.concatenate(parts, axis=1)
