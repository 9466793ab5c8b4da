"""Cohorts like the user's own, drawn from its fitted joint model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from longsurv.data.design import design
from longsurv.data.generate import root
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Floats, Ints
from longsurv.model.cohort import Cohort, Series
from longsurv.model.fit import Fit


def followed_as_long(cohort: Cohort, random: Generator) -> Ints:
    """Whose follow-up each person might have had: their own, or after an event that of someone censored later."""
    censored = np.flatnonzero(~cohort.event)
    donors = np.append(censored[np.argsort(cohort.exit[censored])], cohort.exit.argmax())
    later = np.searchsorted(cohort.exit[donors[:-1]], cohort.exit)
    return np.where(
        cohort.event, donors[random.integers(later, np.maximum(len(censored), later + 1))], np.arange(len(cohort))
    )


def failure_times(entry: Floats, risk: Floats, cuts: Floats, hazards: Floats, random: Generator) -> Floats:
    """From a piecewise constant hazard times each person's `risk`."""
    edges = np.concatenate([[0], cuts, [1e6]])
    cumulative = np.append(0, np.cumsum(hazards * np.diff(edges)))
    needed = np.interp(entry, edges, cumulative) + random.exponential(size=len(risk)) / risk
    return np.asarray(np.interp(needed, cumulative, edges))


@dataclass(frozen=True)
class Lookalike:
    """`cohort` keeps the covariates and the times of visits, and no ID or measurement."""

    cohort: Cohort
    mean: Floats
    """Each person's expected level."""
    trend: float
    log_variance: float
    mixing: Floats
    predictor: Floats
    """Each person's log hazard ratio from their covariates."""
    cuts: Floats
    hazards: Floats
    associations: Floats

    @classmethod
    def of(cls, cohort: Cohort, analysis: Analysis, fit: Fit) -> "Lookalike":
        """Whatever was not estimable counts as 0."""
        marker, sd, (a, b, c), hazards = (
            np.array([estimate.value or 0.0 for estimate in fit.parameters[part]])
            for part in ("marker", "spread", "correlation", "baseline")
        )
        ratios, person = np.array([estimate.value or 0.0 for estimate in fit.estimates]), np.arange(len(cohort))
        bare = replace(
            cohort, ids=person.astype(object), visits=replace(cohort.visits, value=0 * cohort.visits.value), findings=()
        )
        return cls(
            *(bare, marker[0] + design(cohort, analysis.in_marker, person).x @ marker[3:], marker[1], marker[2]),
            root(np.array([[1, a, b], [a, 1, c], [b, c, 1]]) + 1e-4 * np.eye(3)) * sd[:, None],
            *(
                design(cohort, analysis.in_hazard, person).x @ ratios[3:],
                np.array(analysis.cuts or ()),
                hazards,
                ratios[:3],
            ),
        )

    def with_associations(self, associations: Floats) -> "Lookalike":
        """The baseline hazard is moved so that the number of events stays about the same."""
        if np.array_equal(associations, self.associations):
            return self
        normals = np.random.default_rng(0).standard_normal((3, len(self.cohort)))

        def events(model: Lookalike) -> float:
            risk = np.exp(model.predictor + model.associations @ model.mixing @ normals)
            random = np.random.default_rng(0)
            ends = self.cohort.exit[followed_as_long(self.cohort, random)]
            return float((failure_times(self.cohort.entry, risk, model.cuts, model.hazards, random) < ends).sum() + 0.5)

        changed = replace(self, associations=associations)
        for _ in range(8):
            changed = replace(changed, hazards=changed.hazards * events(self) / events(changed))
        return changed

    def draw(self, random: Generator) -> Cohort:
        cohort, visits = self.cohort, self.cohort.visits
        donor = followed_as_long(cohort, random)
        level, slope, variability = effects = self.mixing @ random.standard_normal((3, len(cohort)))
        risk = np.exp(self.predictor + self.associations @ effects)
        failure = np.maximum(failure_times(cohort.entry, risk, self.cuts, self.hazards, random), cohort.entry + 1e-5)
        exit, theirs = np.minimum(failure, cohort.exit[donor]), visits.take(donor)
        borrowed = theirs.time > cohort.exit[theirs.person]
        person, time = np.append(visits.person, theirs.person[borrowed]), np.append(visits.time, theirs.time[borrowed])
        order = np.argsort(person, kind="stable")
        order = order[time[order] < exit[person[order]]]
        person, time = person[order], time[order]
        value = (self.mean + level)[person] + (self.trend + slope)[person] * time
        value += np.exp((self.log_variance + variability) / 2)[person] * random.standard_normal(len(time))
        if step := cohort.resolution:
            rounded = np.round((np.exp(value) if cohort.log_marker else value) / step) * step
            value = np.log(np.maximum(rounded, step)) if cohort.log_marker else rounded
        status = (failure <= exit).astype(np.int64)
        return replace(cohort, exit=exit, status=status, visits=Series.of(person, time, value, len(cohort)))
