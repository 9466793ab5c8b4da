"""Stage two: a Cox model on what each row's past says of the person, with the allowances that make it unbiased.

If the log hazard is g'b, with b the person's true level, slope and variability, the hazard given only their past is

    E[exp(g'b) | the past, alive now] = exp(g'm + s2 / 2 - W(s2 H))

to second order. Here m is the posterior mean of b, s2 is the posterior variance of g'b, H is the hazard that someone
with this past would have accumulated since entry, and W is Lambert's function. The term s2 / 2 says that uncertainty
raises the mean hazard, and the term W that those who have survived are the sturdier of their kind. A first fit ignores
both, and gives g and H; a second fit has the two terms as an offset. These are equations 19 and 20 of
docs/mathematics.md.
"""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.kernels import joint
from longsurv.methods.prospective.adjustments import Adjustments, Past
from longsurv.methods.prospective.stage_one import StageOne
from longsurv.stats.cox import CoxModel
from longsurv.stats.matrix import Matrix
from longsurv.stats.newton import Regression
from longsurv.support.arrays import Flags, Floats, Ints

# Fitting so many columns inflates the coefficient of variability by about 8% at 100 events. A prior about 0 that is
# worth this many events takes that off again, and fades as events accrue.
_PRIOR_EVENTS = 8
# Past this, the posterior says little of the hazard, and the formula above would let a few rows decide the fit.
_MOST_VARIANCE = 2.0
_DIFFERENCE = 1e-5


@dataclass(frozen=True)
class CoxRows:
    """The rows of the Cox model, in order of person. The columns of `x` start with `names`; the rest are covariates."""

    person: Ints
    start: Floats
    stop: Floats
    event: Flags
    visit: Ints
    """The visit whose past each row holds."""
    x: Matrix
    names: tuple[str, ...]
    is_adjustment: Flags
    """For each column of `x`, whether it is only adjusted for, and has no ratio of its own."""
    penalty: Floats
    """For each column, the precision of its prior in the first fit. Only the adjustments keep theirs in the second."""
    strata: Ints | None = None
    """For each row."""
    clusters: Ints | None = None
    """For each person."""

    def is_column(self, name: str) -> Flags:
        flags = np.zeros(len(self.penalty), bool)
        flags[: len(self.names)] = [own == name for own in self.names]
        return flags


@dataclass(frozen=True)
class StageTwo:
    regression: Regression
    """Its covariance allows for stage one and for the first fit."""
    offset: Floats
    penalty: Floats
    credited: Floats
    """The part of each column that is credited to level and to slope, as `_credited_to_level_and_slope` gives it."""
    influence: Floats | None
    """How far each person moves the coefficient of variability, through both stages."""


class FirstFit:
    """The Cox model with no offset."""

    def __init__(self, table: CoxRows, ties: str) -> None:
        self.table = table
        self.model = CoxModel(
            table.start, table.stop, table.event, table.x, strata=table.strata, ties=ties, penalty=table.penalty
        )
        self.regression = self.model.fit()

    def shift_statistic(self, past: Past) -> float:
        """Returns a normal score test of whether the marker shifts just before the event.

        A hazard that follows the latest value is already in the model. A marker that falls or rises as the event nears
        does so whatever the person's own scatter, so its departure then tells more when measured in their own SDs.
        """
        model, visit = self.model, self.table.visit[self.model.rows]
        departure = (past.latest[visit] - past.level[visit]) * np.exp(-past.variability[visit] / 2)
        expected = model.expected_events()
        departure -= expected @ departure / expected.sum()
        shared = model.score_response(departure)
        variance = expected @ departure**2 - shared @ model.inverse @ shared
        return float(departure[model.deaths].sum() / np.sqrt(variance)) if variance > 0 else 0.0


def _lambert_w(x: Floats) -> Floats:
    """Returns Winitzki's approximation, which is within 2% for x >= 0."""
    log = np.log1p(x)
    return np.asarray(log * (1 - np.log1p(log) / (2 + log)))


def _accumulated_hazard(model: CoxModel, person: Ints, beta: Floats) -> Floats:
    """Returns H for each of the model's rows, whose people are `person`, at these standardised coefficients."""
    baseline = np.append(0.0, model.hazard_steps(beta).cumsum())
    firsts = np.flatnonzero(np.diff(person, prepend=-1))
    entry = np.repeat(model.first[firsts], np.diff(firsts, append=len(person)))
    # A row's own end would give away whether it ends in the event, so it gets its stratum's mean wait for one.
    stratum = np.repeat(np.arange(len(model.bounds) - 1), np.diff(model.bounds))[model.first]
    waits = baseline[model.end[model.deaths]] - baseline[model.first[model.deaths]]
    wait = (np.bincount(stratum[model.deaths], waits) / np.bincount(stratum[model.deaths]).clip(1))[stratum]
    return np.asarray((baseline[model.first] - baseline[entry] + wait) * np.exp(model.linear_predictor(beta)))


def _credited_to_level_and_slope(model: CoxModel, table: CoxRows) -> Floats:
    """Returns how much each later column of the marker goes with level, and then with slope, within the risk sets.

    The result has a row per column of the model, and a column for level and one for slope. Taking those parts out makes
    the ratio for level much as if it were the marker's only term, and that for slope as if it were added next. No other
    coefficient changes. Without this the two would mean little: the adjustments hold the level again, a long rise is
    much the same as a high level, and in most markers the scatter rises with the level.
    """
    information, sd = model.information(np.ones(len(model.times))), model.standard.sd
    place, credited = np.arange(len(sd)), np.zeros((len(sd), 2))
    for term in (0, 1) if "slope" in table.names else (0,):
        later = (place > term) & (place < len(table.names))
        among_rest, with_later = information[np.ix_(~later, ~later)], information[np.ix_(~later, later)]
        solved, *_ = np.linalg.lstsq(among_rest, with_later, rcond=1e-10)
        credited[later, term] = solved[term] * sd[later] / sd[term]
    return credited


class _SecondFit:
    """Takes over the model of the first fit. Coefficients are standardised, as that model holds them."""

    def __init__(self, first: FirstFit, one: StageOne, adjustments: Adjustments, past: Past) -> None:
        self._model, self._table, self._one, self._adjustments = first.model, first.table, one, adjustments
        self._past, self._usable = past, ~np.isnan(first.regression.beta)
        self._visit, self._person = first.table.visit[first.model.rows], first.table.person[first.model.rows]

    def _true_value_coefficients(self, beta: Floats) -> Floats:
        by_name = dict(zip(self._table.names, beta * self._usable / self._model.standard.sd, strict=False))
        return self._adjustments.true_value_coefficients(by_name, self._past.time)

    def _offset(self, variance: Floats, beta: Floats) -> Floats:
        """`variance` is s2 at each visit."""
        s2 = np.minimum(variance[self._visit], _MOST_VARIANCE)
        with np.errstate(over="ignore"):
            accumulated = np.minimum(_accumulated_hazard(self._model, self._person, beta), 100)
        return np.asarray(s2 / 2 - _lambert_w(s2 * accumulated))

    def _offset_and_derivative(self, direction: Floats) -> tuple[Floats, Floats]:
        """Returns the offset from the first fit, and its derivative as that fit's coefficients move in a direction."""
        one, sample, beta = self._one, self._one.model.sample, self._model.beta
        variance = one.model.running_variance(one.theta, self._true_value_coefficients(beta))
        moved_beta, moved = beta + _DIFFERENCE * direction, variance.copy()
        in_sample = sample.running_variance(one.theta, self._true_value_coefficients(moved_beta))
        moved[sample.visits] += (in_sample - variance[sample.visits]) / sample.share
        offset = self._offset(variance, beta)
        return offset, (self._offset(moved, moved_beta) - offset) / _DIFFERENCE

    def _response_to_stage_one(self) -> Floats:
        """Returns the derivative of the Cox score by each of stage one's parameters, with a column per parameter.

        The curve and the covariates of the marker's mean are left at 0. They move the scatter about a person's line
        only at second order, and there can be a hundred of them.
        """
        one, sample = self._one, self._one.model.sample
        coefficients = self._true_value_coefficients(self._model.beta)[:, sample.visits]
        means, change = sample.running_means(one.theta), np.zeros(len(self._past.time))
        response = np.zeros((len(self._model.beta), len(one.theta)))
        of_scatter = [place for trait in one.traits if trait != "curve" for place in one.model.places[trait]]
        of_variance = range(len(one.theta))[one.model.problem.layout.marker[2]]
        for place in [*range(joint.MARKER_PARAMETERS), *of_variance, *of_scatter]:
            moved = sample.running_means(one.theta + _DIFFERENCE * (np.arange(len(one.theta)) == place))
            derivative = ((moved - means) * coefficients).sum(axis=0) / _DIFFERENCE
            # What moves everyone alike changes no score, and in a sample it would only add noise.
            change[sample.visits] = (derivative - derivative.mean()) / sample.share
            response[:, place] = self._model.score_response(change[self._visit])
        return response

    def _refit(self, is_variability: Flags) -> tuple[Regression, Floats]:
        """Fits the model again with its offset. Returns that fit, and the factor by which it inherits errors.

        The offset depends on the first fit's coefficient of variability, so an error in that counts a second time.
        """
        model = self._model
        model.offset, offset_change = self._offset_and_derivative(1.0 * is_variability)
        model.penalty *= self._table.is_adjustment
        model.penalty[is_variability] = _PRIOR_EVENTS / len(model.deaths) / np.diag(model.inverse)[is_variability]
        regression = model.fit(guess=np.nan_to_num(model.beta * self._usable / model.standard.sd))
        moved = model.inverse @ model.score_response(offset_change)
        return regression, np.eye(len(moved)) + np.outer(moved, is_variability)

    def _influence(self, by_score: Floats, by_stage_one: Floats) -> Floats:
        """Returns the influence on each coefficient, by person, from its derivatives by the score and by stage one."""
        influence, residuals = by_stage_one @ self._one.influence, self._model.score_residuals(self._person)
        influence[:, : len(residuals)] += by_score @ residuals.T
        return influence

    def fit(self) -> StageTwo:
        """The covariance is T G C G' T' + (T C D) V (T C D)'.

        C is the Cox model's inverse information, G the factor from `_refit`, T the change to the reported coefficients,
        D the response of the score to stage one, and V stage one's covariance. The second term has no G, since an error
        in stage one's scale moves g and the posterior variances in opposite ways, and so spares the offset. With
        clusters it is the sandwich of each cluster's influence through both stages.
        """
        model, table, sd = self._model, self._table, self._model.standard.sd
        is_variability = table.is_column("variability") & self._usable
        regression, factor = self._refit(is_variability)
        credited = _credited_to_level_and_slope(model, table)
        to_reported = np.eye(len(sd))
        to_reported[:2] += credited.T
        to_reported /= sd
        by_score = to_reported @ factor @ model.inverse
        by_stage_one = to_reported @ model.inverse @ self._response_to_stage_one()
        covariance = by_score @ (to_reported @ factor).T + by_stage_one @ self._one.covariance @ by_stage_one.T
        influence = self._influence(by_score, by_stage_one)
        if table.clusters is not None:
            totals = np.array([np.bincount(table.clusters, of_one) for of_one in influence])
            covariance = totals @ totals.T

        present, offset = np.where(np.isnan(regression.beta), np.nan, 1.0), np.zeros(len(table.person))
        offset[model.rows] = model.offset
        return StageTwo(
            regression=replace(
                regression, beta=to_reported @ model.beta * present, covariance=covariance * np.outer(present, present)
            ),
            offset=offset,
            penalty=model.penalty * sd**2,
            credited=credited,
            influence=influence[is_variability][0] if is_variability.any() else None,
        )


def fit_stage_two(first: FirstFit, one: StageOne, adjustments: Adjustments, past: Past) -> StageTwo:
    """`past` has an entry per visit. The model of `first` is used up."""
    return _SecondFit(first, one, adjustments, past).fit()
