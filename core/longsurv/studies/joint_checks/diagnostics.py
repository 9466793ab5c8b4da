"""How well a joint model fits: residuals, the normality of the effects, and fitted against observed."""

from statistics import NormalDist

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.joint.model import Model
from longsurv.methods.joint.population import Population
from longsurv.methods.joint.predictive import predictive_checks
from longsurv.methods.joint.solution import Solution
from longsurv.stats.groups import people_in_bins, quantile_groups
from longsurv.support.arrays import Floats
from longsurv.support.numbers import FEWEST_PEOPLE

_POINTS = 1500
_QUANTILES = 200
_REPLICATES = 100
_BINS = 12


def _against_normal(values: Floats) -> Floats:
    count = min(len(values), _QUANTILES)
    shares = (np.arange(count) + 0.5) / count
    return np.array([[NormalDist().inv_cdf(share) for share in shares], np.quantile(values, shares, method="hazen")])


def diagnostics(cohort: Cohort, model: Model, solution: Solution, seed: int) -> dict[str, Floats]:
    visits = cohort.visits
    fitted, sd = Population.of(model.problem, solution.theta).marker(solution.effects, visits.person, visits.time)
    residuals = (visits.value - fitted) / sd
    shown = np.unique(np.linspace(0, len(fitted) - 1, _POINTS).astype(int))
    bins = np.unique(quantile_groups(visits.time, _BINS), return_inverse=True)[1]
    found = {
        "residuals": np.array([visits.time, fitted, residuals])[:, shown],
        "normal residuals": _against_normal(residuals),
        "trajectory": np.array(
            [np.bincount(bins, values) / np.bincount(bins) for values in (visits.time, visits.value, fitted)]
        )[:, people_in_bins(bins, visits.person) >= FEWEST_PEOPLE],
    }
    for name, effects, varies in zip(
        SUMMARY_TERMS, model.problem.scale.to_own_units @ solution.effects, solution.varying, strict=True
    ):
        if varies:
            found[f"normal {name}"] = _against_normal((effects - effects.mean()) / effects.std())
    return found | predictive_checks(cohort, model, np.tile(solution.theta, (_REPLICATES, 1)), seed)
