"""How well a joint model fits: residuals, the normality of the effects, and fitted against observed."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from longsurv.data.cohort import Cohort, Series
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.extended.need import is_plain
from longsurv.methods.extended.prediction import fitted_survival, true_values
from longsurv.methods.extended.solution import ExtendedSolution, solve
from longsurv.methods.fit import Fit
from longsurv.methods.joint.estimator import fitted
from longsurv.methods.joint.model import Model
from longsurv.methods.joint.population import Population
from longsurv.methods.joint.predictive import predictive_checks
from longsurv.methods.joint.solution import Solution
from longsurv.methods.marker.filter import evenly_spread
from longsurv.methods.marker.recorded import within_limits
from longsurv.methods.plan import Plan
from longsurv.stats.groups import people_in_bins, quantile_groups
from longsurv.stats.survival import product_limit
from longsurv.support.arrays import Floats
from longsurv.support.numbers import FEWEST_PEOPLE

_POINTS = 1500
_QUANTILES = 200
_REPLICATES = 100
_BINS = 12
_TIMES, _PEOPLE = 30, 1000


def _against_normal(values: Floats) -> Floats:
    count = min(len(values), _QUANTILES)
    shares = (np.arange(count) + 0.5) / count
    return np.array([[NormalDist().inv_cdf(share) for share in shares], np.quantile(values, shares, method="hazen")])


def _of_marker(visits: Series, true: Floats, model: Model, solution: Solution) -> dict[str, Floats]:
    """`true` is the fitted true value at each visit."""
    bins = np.unique(quantile_groups(visits.time, _BINS), return_inverse=True)[1]
    means = np.array([np.bincount(bins, values) / np.bincount(bins) for values in (visits.time, visits.value, true)])
    found = {"trajectory": means[:, people_in_bins(bins, visits.person) >= FEWEST_PEOPLE]}
    for name, effects, varies in zip(
        SUMMARY_TERMS, model.problem.scale.to_own_units @ solution.effects, solution.varying, strict=True
    ):
        if varies:
            found[f"normal {name}"] = _against_normal((effects - effects.mean()) / effects.std())
    return found


def _of_plain(cohort: Cohort, model: Model, solution: Solution, seed: int) -> dict[str, Floats]:
    visits = cohort.visits
    true, sd = Population.of(model.problem, solution.theta).marker(solution.effects, visits.person, visits.time)
    residuals, shown = (visits.value - true) / sd, np.unique(np.linspace(0, len(true) - 1, _POINTS).astype(int))
    found = {
        "residuals": np.array([visits.time, true, residuals])[:, shown],
        "normal residuals": _against_normal(residuals),
    }
    found |= _of_marker(visits, true, model, solution)
    return found | predictive_checks(cohort, model, np.tile(solution.theta, (_REPLICATES, 1)), seed)


def _of_extended(solution: ExtendedSolution) -> dict[str, Floats]:
    """It has no residuals here, since the report's section on the marker's model has their normal scores."""
    model, cohort, found = solution.model, solution.model.cohort, dict[str, Floats]()
    for place, (design, own) in enumerate(zip(model.designs, solution.markers, strict=True)):
        visits, scale, choice = design.cohort.visits, design.problem.scale, design.choice
        true = true_values(model, solution.theta, solution.each.effects, place, visits.counts, visits.time)
        # A mean over values at a limit would say nothing of the fit, so the fitted values are held to the limits too.
        values = within_limits(design.cohort, choice)
        true = choice.restored(scale.value_mean + scale.value_sd * true).clip(values.min(), values.max())
        of_marker = _of_marker(replace(visits, value=values), true, design.model, own)
        found |= {f"{place}: {name}": arrays for name, arrays in of_marker.items()}
    times = np.linspace(cohort.origin, np.quantile(cohort.exit, 0.95), _TIMES)
    people = evenly_spread(model.designs[0].problem.people.lines, _PEOPLE)
    observed = product_limit(times, cohort.exit[model.cause > 0], cohort.entry, cohort.exit)
    return found | {
        "free of any event": np.array([times, observed, fitted_survival(model, solution.theta, people, times)])
    }


def diagnostics(plan: Plan, fit: Fit) -> dict[str, Floats]:
    """The plan's cohort has its markers' models settled. In an extended model, each name has its marker's place."""
    if is_plain(plan.cohort, plan.analysis, with_event=True):
        return _of_plain(plan.cohort, *fitted(plan.cohort, plan.analysis, fit), plan.analysis.seed)
    return _of_extended(solve(ExtendedModel(plan.cohort, plan.analysis, with_event=True), fit.optimum))
