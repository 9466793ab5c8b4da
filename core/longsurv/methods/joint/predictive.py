"""Predictive checks: new people with the cohort's covariates and numbers of visits, beside the real ones."""

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.kernels import joint as k
from longsurv.methods.joint.lookalike import Lookalike
from longsurv.methods.joint.model import Model
from longsurv.methods.joint.population import Population
from longsurv.stats.survival import product_limit
from longsurv.support.arrays import Floats

REPLICATES = 200
_CENTILES = np.linspace(2.5, 97.5, 39)


def _beside(x: Floats, observed: Floats, replicates: list[Floats]) -> Floats:
    return np.vstack([x, observed, np.percentile(replicates, [2.5, 50, 97.5], axis=0)])


def predictive_checks(cohort: Cohort, model: Model, thetas: Floats, seed: int) -> dict[str, Floats]:
    """With a replicate for each row of `thetas`."""
    problem, random = model.problem, np.random.default_rng(seed)
    freedom, entry = problem.data[k.VISITS] - 2, cohort.risk_start
    lined, times = freedom > 0, np.linspace(cohort.origin, np.quantile(cohort.exit, 0.95), 60)
    sds, curves = [], []
    for theta in thetas:
        population = Population.of(problem, theta)
        variance = np.exp(population.fixed[2] + population.mixing[2] @ random.standard_normal((3, len(problem))))[lined]
        sds.append(
            np.percentile(
                problem.scale.value_sd * np.sqrt(variance * random.chisquare(freedom[lined]) / freedom[lined]),
                _CENTILES,
            )
        )
        if problem.causes:
            _, exit, status, _ = Lookalike(cohort, population, problem.people.start, problem.people.cause).outcomes(
                random
            )
            curves.append(product_limit(times, exit[status == 1], entry, exit))
    spline = thetas.mean(axis=0)[problem.layout.spline]
    products = np.tensordot(spline, problem.spline_sums, 1)
    rss = (problem.data[k.RSS] + spline @ products[3:] - 2 * products[2]).clip(0)
    checks = {
        "sd": _beside(
            _CENTILES, np.percentile(problem.scale.value_sd * np.sqrt(rss[lined] / freedom[lined]), _CENTILES), sds
        )
    }
    if curves:
        checks["survival"] = _beside(times, product_limit(times, cohort.exit[cohort.event], entry, cohort.exit), curves)
    return checks
