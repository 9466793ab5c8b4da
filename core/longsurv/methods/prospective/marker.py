"""The marker's model of stage one, as a function of its parameters.

It is Gao's model of the marker with the variance of rounding added, and with four further traits that a fit can switch
on. `kernels.kalman` has the equations. The marker and time are standardised as in the joint model.
"""

import copy
import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from longsurv.kernels import joint, kalman
from longsurv.methods.joint.problem import Problem, Standardisation
from longsurv.stats.newton import independent
from longsurv.support.arrays import Floats, Ints
from longsurv.support.threads import in_threads

Trait = Literal["curve", "wander", "trend", "settling"]
"""A curve in the cohort's mean; a random walk about each person's line; a log variance that follows time; and one that
follows 1 / (the visit's number), which sets a person's first visits apart."""

_LOADINGS = [joint.U_U, joint.I_U, joint.S_U, joint.I_0, joint.S_0, joint.S_1]
# A block of this many visits stays in the processor's cache, and is a thread's unit of work.
_VISITS_PER_BLOCK = 32_768
_VISITS_WORTH_THREADS = 8_000
# A sample has at least this many people and this many visits, which gives an average to within a few percent.
_SAMPLED_PEOPLE, _SAMPLED_VISITS = 2_000, 30_000
# The grid of variability reaches this many SDs on each side of the mean.
_GRID_REACH = 5.0
# With no rounding at all, a person whose values never change would have an infinite likelihood.
_LEAST_ROUNDING = 1e-10


def _grid(visits_per_person: Ints) -> Floats:
    """Returns evenly spaced values of u, close enough to resolve the posterior of someone with many visits.

    A sum over such a grid is good to 1 part in 50,000 when the spacing is 1.3 posterior SDs. The SD is reckoned for a
    spread of log variance of 1, and a correlation of 0.75 between that and the level.
    """
    posterior_sd = 1 / np.sqrt(2.3 + np.quantile(visits_per_person, 0.95) / 2)
    needed = 2 * _GRID_REACH / (1.3 * posterior_sd)
    count = np.clip(16 * np.ceil(needed / 16), 32, kalman.MOST_NODES)
    return np.linspace(-_GRID_REACH, _GRID_REACH, int(count))


def _sample(problem: Problem) -> Ints | None:
    """Returns people spread evenly over the marker's range, whatever their order; or None if that would save little."""
    lines, count = problem.people.lines, len(problem)
    wanted = max(_SAMPLED_PEOPLE, int(_SAMPLED_VISITS / lines[joint.VISITS].mean()))
    if wanted > count / 2:
        return None
    order = np.lexsort(lines[[joint.OWN_SLOPE, joint.MEAN_TIME, joint.RSS, joint.MEAN_VALUE]])
    return np.sort(order[((np.arange(wanted) + 0.5) * count / wanted).astype(int)])


def _spline_columns(scale: Standardisation, years: Floats) -> Floats:
    return np.vstack([np.ones(len(years)), scale.time(years), scale.spline_basis(years)])


@dataclass(frozen=True)
class _Curve:
    """The terms of a natural spline of time beyond the straight line, less any that the visits cannot tell apart."""

    scale: Standardisation
    whitening: Floats
    """Makes the terms uncorrelated with the line and with each other. Knots that lie close would stall a search."""

    @classmethod
    def of(cls, problem: Problem, curve_df: int) -> tuple["_Curve", Floats]:
        """Returns the curve for these people's visits, and its basis at them."""
        years, scale = (
            problem.people.visits.time,
            Standardisation.of(problem.people, replace(problem.form, spline_df=curve_df)),
        )
        columns = _spline_columns(scale, years)
        gram = columns @ columns.T / len(years)
        kept = independent(gram, 1.0)
        whitening = np.zeros((kept.sum(), len(kept)))
        whitening[:, kept] = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(kept, kept)]))
        return cls(scale, whitening[2:]), whitening[2:] @ columns

    def basis(self, years: Floats) -> Floats:
        return self.whitening @ _spline_columns(self.scale, years)


@dataclass(frozen=True)
class _Columns:
    """The columns of a linear predictor over visits, each with its place in the parameter vector."""

    of_visit: Floats
    """A row for each column that changes from visit to visit."""
    of_visit_places: Ints
    of_person: Floats
    """A row for each column that has one value per person."""
    of_person_places: Ints

    def take(self, people: Ints, visits: Ints) -> "_Columns":
        return replace(self, of_visit=self.of_visit.take(visits, axis=1), of_person=self.of_person.take(people, axis=1))

    def predictor(self, theta: Floats, counts: Ints) -> Floats:
        of_person = theta[self.of_person_places] @ self.of_person
        return np.asarray(theta[self.of_visit_places] @ self.of_visit + of_person.repeat(counts))

    def put_scores(self, scores: Floats, by_predictor: Floats, starts: Ints) -> None:
        """Applies the chain rule to each visit's derivative, and sums over the visits that begin at `starts`."""
        scores[self.of_visit_places] = np.add.reduceat(self.of_visit * by_predictor, starts, axis=1)
        scores[self.of_person_places] = self.of_person * np.add.reduceat(by_predictor, starts)

    def put_gradient(self, gradient: Floats, by_predictor: Floats, starts: Ints) -> None:
        """Does the same for the sum over everyone, which is several times quicker."""
        gradient[self.of_visit_places] = self.of_visit @ by_predictor
        gradient[self.of_person_places] = self.of_person @ np.add.reduceat(by_predictor, starts)


@dataclass(frozen=True)
class _Block:
    """Some people, with their visits."""

    people: Ints
    their_visits: Ints
    """These two are places in the whole cohort."""
    offsets: Ints
    counts: Ints
    time: Floats
    value: Floats
    rounding: Floats
    mean: _Columns
    log_variance: _Columns

    def take(self, people: Ints) -> "_Block":
        counts = self.counts[people]
        offsets = np.append(0, counts.cumsum())
        visits = np.arange(offsets[-1]) + np.repeat(self.offsets[people] - offsets[:-1], counts)
        return _Block(
            people=self.people[people],
            their_visits=self.their_visits[visits],
            offsets=offsets,
            counts=counts,
            time=self.time[visits],
            value=self.value[visits],
            rounding=self.rounding[visits],
            mean=self.mean.take(people, visits),
            log_variance=self.log_variance.take(people, visits),
        )

    def split(self) -> list["_Block"]:
        """Returns the same people in blocks of about equal work, of which there are two at least if that pays."""
        count = max(math.ceil(len(self.time) / _VISITS_PER_BLOCK), 2 if len(self.time) > _VISITS_WORTH_THREADS else 1)
        edges = np.unique(np.searchsorted(self.offsets, np.linspace(0, len(self.time), count + 1)))
        return [self.take(np.arange(low, high)) for low, high in pairwise(edges)] if count > 1 else [self]

    def visits(self, theta: Floats) -> kalman.Visits:
        y = self.value - self.mean.predictor(theta, self.counts)
        variance = np.exp(self.log_variance.predictor(theta, self.counts).clip(-30, 30))
        return kalman.Visits(self.offsets, self.time, y, variance, self.rounding)


class MarkerModel:
    """The parameter vector is that of `problem`, which has no spline and no hazard, followed by those of the traits.

    `places` has each trait's places in it. The random walk's parameter is its variance per unit of time.
    """

    def __init__(self, problem: Problem, rounding: Floats, curve: "int | MarkerModel") -> None:
        """`rounding` is each visit's variance from rounding, in the marker's units.

        `curve` is the degrees of freedom of the mean's spline. For other people under a fitted model's curve and grid,
        it is that model, and `problem` is on its scale.
        """
        self.problem, visits, scale, layout = problem, problem.people.visits, problem.scale, problem.layout
        self._curve: _Curve
        self._grid: Floats
        if isinstance(curve, MarkerModel):
            self._curve, self._grid = curve._curve, curve._grid
            basis = self._curve.basis(visits.time)
        else:
            self._curve, basis = _Curve.of(problem, curve)
            self._grid = _grid(visits.counts)
        first = layout.size
        self.size = first + 3 + len(basis)
        self.places: dict[Trait, Ints] = {
            "wander": np.array([first]),
            "trend": np.array([first + 1]),
            "settling": np.array([first + 2]),
            "curve": np.arange(first + 3, self.size),
        }
        self._in_kernel = np.append(_LOADINGS, self.places["wander"])
        self._units = np.array([[scale.value_sd], [scale.value_sd / scale.time_sd], [1.0]])

        time, ones = scale.time(visits.time), np.ones(len(problem))
        of_level, of_slope, of_variance = (covariates.values for covariates in problem.marker)
        level_places, slope_places, variance_places = (np.arange(self.size)[part] for part in layout.marker)
        mean = _Columns(
            of_visit=np.vstack([time, of_slope[:, visits.person] * time, basis]),
            of_visit_places=np.concatenate([[joint.SLOPE], slope_places, self.places["curve"]]),
            of_person=np.vstack([ones, of_level]),
            of_person_places=np.append(joint.LEVEL, level_places),
        )
        log_variance = _Columns(
            of_visit=np.vstack([time, 1 / visits.number]),
            of_visit_places=np.append(self.places["trend"], self.places["settling"]),
            of_person=np.vstack([ones, of_variance]),
            of_person_places=np.append(joint.LOG_VARIANCE, variance_places),
        )
        everyone = _Block(
            people=np.arange(len(problem)),
            their_visits=np.arange(len(time)),
            offsets=visits.offsets,
            counts=visits.counts,
            time=time,
            value=(visits.value - scale.value_mean) / scale.value_sd,
            rounding=np.maximum(rounding / scale.value_sd**2, _LEAST_ROUNDING),
            mean=mean,
            log_variance=log_variance,
        )
        self._blocks = everyone.split()
        self.visits: Ints = everyone.their_visits
        """The places in the cohort of the visits that this model is of."""
        self.share = 1.0
        """The share of the cohort's people that it is of."""
        self.sample: MarkerModel = self
        """The same model on a sample of a large cohort, for averages that need not be exact."""
        if (people := _sample(problem)) is not None:
            sample, self.sample = everyone.take(people), copy.copy(self)
            self.sample._blocks, self.sample.visits = sample.split(), sample.their_visits
            self.sample.share = len(people) / len(problem)

    def evaluate(self, theta: Floats) -> tuple[float, Floats]:
        """Returns the log-likelihood of the standardised marker, and its gradient."""

        def of_block(block: _Block) -> tuple[float, Floats]:
            loglik, scores, by_mean, by_log_variance = self._likelihood(block, theta)
            gradient = np.empty(self.size)
            gradient[self._in_kernel] = np.ones(len(scores)) @ scores
            block.mean.put_gradient(gradient, by_mean, block.offsets[:-1])
            block.log_variance.put_gradient(gradient, by_log_variance, block.offsets[:-1])
            return loglik, gradient

        logliks, gradients = zip(*in_threads(of_block, self._blocks), strict=True)
        return sum(logliks), np.sum(gradients, axis=0)

    def scores(self, theta: Floats) -> Floats:
        """Returns each person's part of the gradient, with a row per parameter and a column per person."""

        def of_block(block: _Block) -> Floats:
            _, in_kernel, by_mean, by_log_variance = self._likelihood(block, theta)
            scores = np.empty((self.size, len(block.people)))
            scores[self._in_kernel] = in_kernel.T
            block.mean.put_scores(scores, by_mean, block.offsets[:-1])
            block.log_variance.put_scores(scores, by_log_variance, block.offsets[:-1])
            return scores

        return np.concatenate(in_threads(of_block, self._blocks), axis=1)

    def _likelihood(self, block: _Block, theta: Floats) -> tuple[float, Floats, Floats, Floats]:
        return kalman.likelihood(block.visits(theta), theta[self._in_kernel], self._grid)

    def running_means(self, theta: Floats) -> Floats:
        """Returns what each visit and the person's earlier ones say of them, with a column per visit.

        The rows are the posterior means of the true value at that visit, of its mean change per year so far, and of
        their log variance. All are in the marker's own units. The last two leave out what is common to everyone: the
        curve in the mean, and the trends in the log variance.
        """
        scale, fixed = self.problem.scale, self.problem.fixed_parts(theta)

        def of_block(block: _Block) -> Floats:
            visits = block.visits(theta)
            means = kalman.running_posteriors(visits, theta[self._in_kernel], self._grid, np.empty((3, 0)))[:3]
            means[0] += block.value - visits.y
            means[1:] += fixed[1:, block.people].repeat(block.counts, axis=1)
            return np.asarray(means * self._units + np.array([[scale.value_mean], [0], [2 * np.log(scale.value_sd)]]))

        return np.concatenate(in_threads(of_block, self._blocks), axis=1)

    def running_variance(self, theta: Floats, coefficients: Floats) -> Floats:
        """Returns the posterior variance at each visit of a sum of those three, with a row of `coefficients` each.

        For the slope it counts only that of the person's line. The random walk's mean rate of change is all but unknown
        over a short time, and no hazard could follow it there.
        """

        def of_block(block: _Block) -> Floats:
            standardised = coefficients[:, block.their_visits] * self._units
            return np.asarray(
                kalman.running_posteriors(block.visits(theta), theta[self._in_kernel], self._grid, standardised)[3]
            )

        return np.concatenate(in_threads(of_block, self._blocks))
