"""Posterior predictive checks: new people with the cohort's covariates and numbers of visits, beside the real ones."""

import numpy as np

from longsurv.engines.cox import product_limit
from longsurv.engines.joint.likelihood import Layout
from longsurv.engines.joint.solution import loadings
from longsurv.estimators.joint import Model
from longsurv.kernels import joint as k
from longsurv.model.arrays import Flags, Floats
from longsurv.model.cohort import Cohort

_REPLICATES = 200
_CENTILES = np.linspace(2.5, 97.5, 39)


def _beside(x: Floats, observed: Floats, replicates: list[Floats]) -> Floats:
    return np.vstack([x, observed, np.percentile(replicates, [2.5, 50, 97.5], axis=0)])


def _event_free(times: Floats, exit: Floats, event: Flags) -> Floats:
    return product_limit(times, exit[event], np.zeros(len(exit)), exit)


def predictive_checks(cohort: Cohort, model: Model, cuts: Floats, theta: Floats, seed: int) -> dict[str, Floats]:
    """`theta` has a row per draw of the likelihood's parameters."""
    problem, random = model.problem, np.random.default_rng(seed)
    layout, freedom = Layout(problem), problem.data[k.VISITS] - 2
    lined, times = freedom > 0, np.linspace(0, np.quantile(cohort.exit, 0.95), 60)
    # Those who had the event would have been followed for as long as someone who was censored later.
    censored = np.append(np.sort(cohort.exit[~cohort.event]), cohort.exit.max())
    later = np.searchsorted(censored[:-1], cohort.exit)
    edges = np.concatenate([[0], cuts, [max(cohort.exit.max(), *cuts, 0) + 1]])
    sds, curves = [], []
    for row in theta[np.linspace(0, len(theta) - 1, _REPLICATES).astype(int)]:
        normals = random.standard_normal((3, len(problem)))
        variance = np.exp(row[k.LOG_VARIANCE] + loadings(row[None])[0, 2] @ normals)[lined]
        sd = problem.value_sd * np.sqrt(variance * random.chisquare(freedom[lined]) / freedom[lined])
        sds.append(np.percentile(sd, _CENTILES))
        if layout.has_survival:
            hazards = np.zeros(len(edges) - 1)
            hazards[problem.pieces] = np.exp(row[layout.log_hazards])
            cumulative = np.append(0, np.cumsum(hazards * np.diff(edges)))
            risk = np.exp(row[layout.alpha] @ problem.z.values + row[k.ETA_U : k.LOG_HAZARD] @ normals)
            needed = np.interp(cohort.entry, edges, cumulative) + random.exponential(size=len(risk)) / risk
            failure = np.interp(needed, cumulative, edges, right=np.inf)
            end = np.where(cohort.event, censored[random.integers(later, len(censored))], cohort.exit)
            curves.append(_event_free(times, np.minimum(failure, end), failure <= end))
    observed = np.percentile(np.sqrt(model.lines.sums[k.RSS, lined] / freedom[lined]), _CENTILES)
    checks = {"sd": _beside(_CENTILES, observed, sds)}
    if curves:
        checks["survival"] = _beside(times, _event_free(times, cohort.exit, cohort.event), curves)
    return checks
