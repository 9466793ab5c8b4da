"""Posterior predictive checks: new people with the cohort's covariates and numbers of visits, beside the real ones."""

import numpy as np

from longsurv.data.lookalike import failure_times, followed_as_long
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
    sds, curves = [], []
    for row in theta[np.linspace(0, len(theta) - 1, _REPLICATES).astype(int)]:
        normals = random.standard_normal((3, len(problem)))
        variance = np.exp(row[k.LOG_VARIANCE] + loadings(row[None])[0, 2] @ normals)[lined]
        sd = problem.value_sd * np.sqrt(variance * random.chisquare(freedom[lined]) / freedom[lined])
        sds.append(np.percentile(sd, _CENTILES))
        if layout.has_survival:
            hazards = np.zeros(len(cuts) + 1)
            hazards[problem.pieces] = np.exp(row[layout.log_hazards])
            risk = np.exp(row[layout.alpha] @ problem.z.values + row[k.ETA_U : k.LOG_HAZARD] @ normals)
            failure, end = (
                failure_times(cohort.entry, risk, cuts, hazards, random),
                cohort.exit[followed_as_long(cohort, random)],
            )
            curves.append(_event_free(times, np.minimum(failure, end), failure <= end))
    observed = np.percentile(np.sqrt(model.lines.sums[k.RSS, lined] / freedom[lined]), _CENTILES)
    checks = {"sd": _beside(_CENTILES, observed, sds)}
    if curves:
        checks["survival"] = _beside(times, _event_free(times, cohort.exit, cohort.event), curves)
    return checks
