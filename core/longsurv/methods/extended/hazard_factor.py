"""One cause's hazard as a factor of the extended joint model.

The cumulative hazard is a sum of terms, one for each node in time. In a term at time t the log hazard is

    the fixed part + x2 + k x1 t + curve(the fixed level + x0 + x1 t)

where x2 is what the effects of all the markers add at t = 0. If the hazard follows the current values, x1 is what they
add per unit of time, and k is 1. With a curve, x0 and x1 are the one marker's random level and slope, and k is the
coefficient of its level. Any of the three that is not needed is 0.
"""

from itertools import combinations_with_replacement, permutations

import numpy as np

from longsurv.methods.columns import Columns
from longsurv.methods.extended.model import ExtendedModel, Stretches
from longsurv.methods.extended.propagation import Tilted
from longsurv.methods.joint.association import weights_of_effects
from longsurv.methods.joint.likelihood import Rule, hermite
from longsurv.methods.joint.problem import Predictors
from longsurv.stats.lambert import lambert_w
from longsurv.support.arrays import Floats, Ints

_NOTHING = -300.0
_MOST_LOG_RISK = 60.0
_MOST_NODES = 60


def association_maps(model: ExtendedModel) -> tuple[Floats, Floats]:
    """Returns x as a function of the effects: the matrix's derivative by each association, and its constant part."""
    count, first = len(model.designs), model.designs[0].problem.scale
    is_current = model.analysis.association == "current"
    by_association, constant = np.zeros((count, 3, 3, count, 3)), np.zeros((3, 3 * count))
    zero = np.array(first.time_mean if is_current else first.origin)
    for place, scale in enumerate(own.problem.scale for own in model.designs):
        by_association[place, :, 2, place] = [weights_of_effects(g, scale.time(zero)) for g in np.eye(3)]
        by_association[place, 0, 1, place, 1] = first.time_sd / scale.time_sd if is_current and not model.curve else 0
    if model.curve:
        constant[0, :2], constant[1, 1] = (1, first.time(zero)), is_current
    return by_association.reshape(3 * count, 3, 3 * count), constant


class HazardFactor:
    """For some people, up to their exit or, with `to_entry`, their entry. A person's last term is for that time."""

    def __init__(self, model: ExtendedModel, at: int, people: Ints, to_entry: bool) -> None:
        cause, cohort = model.causes[at], model.cohort.take(people)
        self._model, self._places, self._is_current = (
            model,
            model.of_causes[at],
            model.analysis.association == "current",
        )
        stop = model.entry[people] if to_entry and model.entry is not None else cohort.exit
        # Survival to entry has no visits to narrow it, and a climb would gain from its error, which enters negated.
        self._more_nodes = 3 if to_entry else 1
        self._event = 1.0 * (model.cause[people] == at + 1) * (not to_entry)
        rows = Stretches.of(cohort, cause.keys, np.minimum(model.start[people], stop), stop, model.known[people])
        times, weights = cause.baseline.nodes(rows.start, rows.stop, self._is_current)
        is_last = np.diff(rows.person, append=-1) != 0
        row, node = np.nonzero(np.vstack([weights > 0, is_last]).T)
        years, self._person = np.vstack([times, rows.stop])[node, row], rows.person[row]
        self._counts = np.bincount(self._person)
        self._last = self._counts.cumsum() - 1
        self._starts = self._last + 1 - self._counts
        self._log_weights = np.log(np.vstack([weights, np.ones(len(is_last))])[node, row])
        basis, z = cause.baseline.basis(years), Predictors(rows.design.x, cause.z).values
        self._log_weights[self._last] = _NOTHING * ~basis[:, self._last].any(axis=0)
        self._columns = Columns(basis, self._places.baseline, z, self._places.alpha)
        if len(rows.person) > len(people):
            places = np.append(self._places.baseline, self._places.alpha)
            self._columns = Columns(np.vstack([basis, z[:, row]]), places, z[:0, is_last], places[:0])
        scale = model.designs[0].problem.scale
        self._time = scale.time(years) if self._is_current else 0 * years
        when = years if self._is_current else np.full(len(years), scale.origin)
        self._courses = [
            (
                place,
                term,
                own.mean_columns(people, self._counts, when, derivative=term == 1).only(own.free(own.choice.traits)),
            )
            for place, own in enumerate(model.designs)
            for term in (0, 1)
            if (self._is_current and model.analysis.associated[term]) or (model.curve and term == 0)
        ]

    def prepare(self, theta: Floats, rule: Rule) -> None:
        self._g, self._of_curve = theta[self._places.associations], theta[self._places.curve]
        self._fixed = self._log_weights + self._columns.predictor(theta, self._counts)
        markers = self._model.markers
        self._values = [columns.predictor(theta[markers[place]], self._counts) for place, _, columns in self._courses]
        if self._is_current:
            for (place, term, _), values in zip(self._courses, self._values, strict=True):
                self._fixed += self._g[place, term] * values
        self._inner = hermite(min((rule[1] + 4) * self._more_nodes, _MOST_NODES))
        first, second = (
            self._inner if is_needed else hermite(1) for is_needed in (self._model.curve, self._is_current)
        )
        self._outer = np.array([first[0].repeat(second.shape[1]), np.tile(second[0], first.shape[1])])
        self._log_outer = (first[1][:, None] + second[1]).ravel() - (self._outer**2).sum(axis=0) / 2

    def _log_terms(self, x0: Floats, x1: Floats) -> Floats:
        """Returns the log of each term without x2, with a row for each outer node."""
        self._change = x1.repeat(self._counts, axis=1) * self._time
        if not self._model.curve:
            return np.asarray(self._fixed + self._change)
        self._level = self._values[0] + x0.repeat(self._counts, axis=1) + self._change
        self._basis = self._model.curve.basis(self._level)
        return np.asarray(self._fixed + self._g[0, 0] * self._change + np.tensordot(self._of_curve, self._basis, 1))

    def tilt(self, cavity: Floats) -> Tilted:
        """The outer nodes are those of the cavity, for x0 and x1. The inner, for x2, lie about the mode at each."""
        x0, x1, mean = cavity[:, None, 0] + np.einsum("xwn,wk->xkn", cavity[:, 1:3], self._outer)
        logs, sd, event = self._log_terms(x0, x1), cavity[2, 3], self._event
        at_exit, self._risks = logs[:, self._last], np.exp(np.minimum(logs, _MOST_LOG_RISK))
        self._risks[:, self._last] = 0
        total = np.add.reduceat(self._risks, self._starts, axis=1)
        lambert = lambert_w(sd**2 * total * np.exp(np.minimum(mean + event * sd**2, _MOST_LOG_RISK)))
        width = 1 / np.sqrt(1 + lambert)
        inner = event * sd - lambert / sd + width * self._inner[0][:, None, None]
        x2 = np.minimum(mean + sd * inner, _MOST_LOG_RISK)
        factor = np.exp(x2)
        log_weights = self._inner[1][:, None, None] - inner**2 / 2 + event * x2 - total * factor
        log_weights += self._log_outer[:, None] + event * at_exit + np.log(width)
        peak = log_weights.max(axis=(0, 1))
        weights = np.exp(np.maximum(log_weights - peak, _NOTHING))
        weights /= (mass := weights.sum(axis=(0, 1)))
        self._weights, self._factors = weights.sum(axis=0), (weights * factor).sum(axis=0)
        self._nodes = weights, inner
        return Tilted(peak + np.log(mass), *self._moments(weights * inner, inner))

    def third_moments(self) -> Floats:
        (weights, inner), used = self._nodes, [*np.flatnonzero(self._outer.any(axis=1)).tolist(), 2]
        values = {place: inner if place == 2 else self._outer[place][:, None] for place in used}
        centred = {place: own - (weights * own).sum(axis=(0, 1)) for place, own in values.items()}
        moments = np.zeros((3, 3, 3, weights.shape[-1]))
        for a, b, c in combinations_with_replacement(used, 3):
            moment = (weights * centred[a] * centred[b] * centred[c]).sum(axis=(0, 1))
            for places in permutations((a, b, c)):
                moments[places] = moment
        return moments

    def _moments(self, weighted: Floats, inner: Floats) -> tuple[Floats, Floats]:
        outer, of_inner = self._outer, weighted.sum(axis=0)
        mean, squares = np.vstack([outer @ self._weights, of_inner.sum(axis=0)]), np.empty((3, 3, of_inner.shape[1]))
        squares[:2, :2] = outer[:, None] * outer @ self._weights
        squares[2, :2] = squares[:2, 2] = outer @ of_inner
        squares[2, 2] = (weighted * inner).sum(axis=(0, 1))
        for unused in np.flatnonzero(~outer.any(axis=1)):
            squares[unused, unused] = 1
        return mean, squares - mean * mean[:, None]

    def add_scores(self, scores: Floats) -> None:
        by_node = -self._risks * self._factors.repeat(self._counts, axis=1)
        by_node[:, self._last] = self._event * self._weights
        by_term, starts, curve = by_node.sum(axis=0), self._starts, self._model.curve
        self._columns.add_scores(scores, by_term, starts)
        for (place, term, columns), values in zip(self._courses, self._values, strict=True):
            by_course = self._g[place, term] * by_term * self._is_current
            scores[self._places.associations[place, term]] += (
                np.add.reduceat(by_term * values, starts) * self._is_current
            )
            if curve and term == 0:
                by_course += (by_node * np.tensordot(self._of_curve, curve.slopes(self._level), 1)).sum(axis=0)
            columns.add_scores(scores[self._model.markers[place][0] :], by_course, starts)
        if curve:
            scores[self._places.curve] += np.add.reduceat((by_node * self._basis).sum(axis=1), starts, axis=1)
            scores[self._places.associations[0, 0]] += np.add.reduceat((by_node * self._change).sum(axis=0), starts)
