"""The Stan programs' data: the subjects' sums, the priors, and where and how widely to start.

A program's parameters are the likelihood's, except that the six loadings become log SDs and partial correlations, the
loadings of the hazard become the associations themselves, and the marker's coefficients come before those.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from longsurv.engines.bayes.sampler import Program
from longsurv.engines.joint.likelihood import Layout, Likelihood
from longsurv.engines.joint.optimise import maximise
from longsurv.engines.joint.problem import Predictors, Problem, Survival
from longsurv.engines.joint.solution import loadings
from longsurv.kernels import joint as k
from longsurv.model.arrays import Floats
from longsurv.model.errors import NotEstimable
from longsurv.model.sampling import Sampling

_SPREAD = slice(k.U_U, k.ETA_U)
_ETA = slice(k.ETA_U, k.LOG_HAZARD)
_U_FIRST = [2, 0, 1]


def _order(layout: Layout) -> list[int]:
    """The likelihood's parameter at each place of the program's."""
    places = list(range(layout.size))
    return places[: k.ETA_U] + places[layout.beta] + places[k.ETA_U : layout.direct] + places[layout.beta.stop :]


def to_likelihood(theta: Floats, layout: Layout) -> Floats:
    """For one parameter vector per row."""
    result = theta[:, np.argsort(_order(layout))]
    (u, i, s), r, c = np.exp(theta[:, 3:6].T), np.tanh(theta[:, 6:9].T), 1 / np.cosh(theta[:, 6:9].T)
    result[:, _SPREAD] = np.column_stack([u, i * r[0], s * r[1], i * c[0], s * c[1] * r[2], s * c[1] * c[2]])
    if layout.has_survival:
        result[:, _ETA] = (result[:, None, _ETA] @ loadings(result))[:, 0]
    return result


def _from_likelihood(theta: Floats, layout: Layout) -> Floats:
    result, effects = theta.copy(), loadings(theta)
    root = np.linalg.cholesky((effects @ effects.mT)[:, _U_FIRST][:, :, _U_FIRST] + 1e-10 * np.eye(3))
    # The tangent of a partial correlation's angle is the sinh of its atanh.
    tangents = (
        root[:, 1, 0] / root[:, 1, 1],
        root[:, 2, 0] / np.hypot(root[:, 2, 1], root[:, 2, 2]),
        root[:, 2, 1] / root[:, 2, 2],
    )
    result[:, _SPREAD] = np.column_stack([np.log(np.linalg.norm(root, axis=2)), *np.arcsinh(tangents)])
    if layout.has_survival:
        result[:, _ETA] = (theta[:, None, _ETA] @ np.linalg.pinv(effects))[:, 0]
    return result[:, _order(layout)]


def _approximation(problem: Problem, prior_precision: Floats) -> tuple[Floats, Floats, Floats | None]:
    """The posterior's rough centre and covariance, and the martingale residuals.

    They come from maximum likelihood or, failing that, from moments, with no residuals.
    """
    likelihood = Likelihood(problem)
    layout = likelihood.layout
    centre = _from_likelihood(likelihood.start()[None], layout)[0]
    covariance = np.eye(layout.size) * min(0.1, 4 / len(problem))
    residuals = None
    with suppress(NotEstimable):
        optimum = maximise(likelihood)
        residuals = problem.data[k.EVENT] + likelihood.outputs(optimum.theta, optimum.rule)[k.LOG_HAZARD]
        values, vectors = np.linalg.eigh(optimum.covariance)
        scatter = np.random.default_rng(0).standard_normal((200 * layout.size, layout.size)) * np.sqrt(
            values.clip(0, 1)
        )
        draws = _from_likelihood(optimum.theta + scatter @ vectors.T, layout)
        # Near a boundary the map has long tails, which the prior will cut off.
        draws = draws.clip(*np.quantile(draws, [0.005, 0.995], axis=0))
        precision = np.linalg.inv(np.cov(draws.T) + 1e-12 * np.eye(layout.size))
        covariance = np.linalg.inv(precision + prior_precision)
        centre = covariance @ (precision @ np.median(draws, axis=0) + prior_precision @ centre)
    return centre, covariance, residuals


@dataclass(frozen=True)
class _Priors:
    """Independent normal priors on `normal_map @ theta + normal_offset`, and gamma ones on exp of the other map."""

    normal_map: Floats
    normal_offset: Floats
    gamma_map: Floats
    gamma_offset: Floats

    def data(self, centre: Floats, covariance: Floats, people: int, settings: Sampling) -> dict[str, Any]:
        sizes = {"N": people, "P": len(centre), "normal_priors": len(self.normal_map), "K": len(self.gamma_map)}
        start = {"centre": centre, "root": np.linalg.cholesky((covariance + covariance.T) / 2)}
        return vars(self) | sizes | start | {"gamma_shape": settings.prior["baseline_shape"]}


def _hazard_priors(
    rows: Floats, survival: Survival, z: Predictors, settings: Sampling
) -> tuple[Floats, Floats, Floats]:
    """`rows` picks the log hazards, then the coefficients. Returns the normal map, the gamma map and its offset."""
    prior, pieces = settings.prior, len(rows) - len(z)
    hazards, coefficients = rows[:pieces], rows[pieces:]
    offset = np.full(pieces, np.log(prior["baseline_rate"]))
    if settings.priors == "gao":
        coefficients = coefficients / z.sd[:, None]
        hazards = hazards - z.mean @ coefficients
    else:
        offset -= np.log(survival.event.sum() / survival.exposure.sum())
    return coefficients / prior["hazard_sd"], hazards, offset


def _hazard_data(survival: Survival, z: Predictors) -> dict[str, Any]:
    used = survival.piece_events > 0
    pieces = {"exposure": survival.exposure[used].T, "piece_events": survival.piece_events[used]}
    return {"event": survival.event.astype(float), "Z": len(z), "z": z.values.T, **pieces}


def association_map(problem: Problem, settings: Sampling) -> Floats:
    """From the program's associations to quantities with independent standard normal priors."""
    if settings.priors == "gao":
        return np.linalg.inv(problem.to_own_units).T / settings.prior["hazard_sd"]
    data = problem.data
    slopes, weights = data[k.OWN_SLOPE], data[k.TIME_SPREAD]
    slope_sd = np.sqrt(np.average((slopes - np.average(slopes, weights=weights)) ** 2, weights=weights))
    return np.diag(np.maximum([data[k.MEAN_VALUE].std(), slope_sd, 1.0], 1e-6) / settings.prior["hazard_sd"])


def _marker_priors(rows: Floats, problem: Problem, settings: Sampling) -> tuple[Floats, Floats]:
    """`rows` picks level, slope, log variance and the coefficients. Returns the normal map and its offset."""
    offset = np.zeros(len(rows))
    if settings.priors == "gao":
        coefficients = rows[3:] * problem.value_sd / problem.x.sd[:, None]
        rows = np.vstack([problem.to_own_units @ rows[:3], coefficients])
        rows[0] -= problem.x.mean @ coefficients
        offset[[0, 2]] = problem.value_mean, 2 * np.log(problem.value_sd)
    sd = np.full(len(rows), settings.prior["marker_sd"])
    sd[2] = settings.prior["log_variance_sd"]
    return rows / sd[:, None], offset / sd


def _marker_data(problem: Problem, settings: Sampling) -> dict[str, Any]:
    from scipy.special import digamma, polygamma

    prior, data = settings.prior, problem.data
    half_freedom = np.maximum(data[k.VISITS] - 2, 1) / 2
    lined = data[k.VISITS] > 2
    own_log_variance = np.log(np.maximum(data[k.RSS], 1e-300) / 2) - digamma(half_freedom)
    wishart_root = np.linalg.inv(problem.to_own_units)[_U_FIRST] * np.sqrt(prior.get("wishart_scale", 1))
    return {
        **dict(zip(("visits", "mean_time", "mean_value", "time_spread", "own_slope", "rss"), data, strict=False)),
        "own_log_variance": own_log_variance * lined,
        "own_precision": lined / polygamma(1, half_freedom),
        "X": len(problem.x),
        "x": problem.x.values.T,
        "sd_scale": np.full(3, prior.get("spread_sd", 1.0)),
        "lkj": prior.get("lkj", 1.0),
        "wishart_df": prior.get("wishart_df", 0.0),
        "wishart_root": wishart_root,
    }


def subject_program(problem: Problem, settings: Sampling) -> Program:
    """The joint model, or the marker's alone if the problem has no survival."""
    layout, people = Layout(problem), len(problem)
    rows = np.eye(layout.size)[np.argsort(_order(layout))]
    normal, offset = _marker_priors(np.vstack([rows[: k.U_U], rows[layout.beta]]), problem, settings)
    data, sizes = _marker_data(problem, settings), {"raw": layout.size, "own": people}
    priors = _Priors(normal, offset, rows[:0], np.zeros(0))
    if problem.survival:
        coefficients, hazards, rates = _hazard_priors(rows[layout.beta.stop :], problem.survival, problem.z, settings)
        normal = np.vstack([normal, association_map(problem, settings) @ rows[_ETA], coefficients])
        priors = _Priors(normal, np.pad(offset, (0, len(normal) - len(offset))), hazards, rates)
        data, sizes = data | _hazard_data(problem.survival, problem.z), sizes | {"z0": people, "z1": people}
    precision = rows[_SPREAD].T @ rows[_SPREAD] + priors.normal_map.T @ priors.normal_map * (settings.priors != "gao")
    centre, covariance, residuals = _approximation(problem, precision + 0.01 * np.eye(layout.size))
    data |= priors.data(centre, covariance, people, settings) | {
        "residual": np.zeros(people) if residuals is None else residuals
    }
    return Program("joint" if problem.survival else "marker", data, sizes, needs_pilot=residuals is None)


def hazard_program(survival: Survival, z: Predictors, start: Floats, settings: Sampling) -> Program:
    """`start` is a guess at the standardised coefficients, such as a Cox model's."""
    data = _hazard_data(survival, z)
    pieces, size = len(data["piece_events"]), len(data["piece_events"]) + len(z)
    coefficients, hazards, rates = _hazard_priors(np.eye(size), survival, z, settings)
    weighted = data["exposure"] * np.exp((start @ z.values).clip(-50, 50))[:, None]
    expected = weighted * (baseline := data["piece_events"] / weighted.sum(axis=0))
    cross, own = z.values @ expected, (z.values * expected.sum(axis=1)) @ z.values.T
    information = np.block([[np.diag(data["piece_events"]), cross.T], [cross, own]]) + 0.2 * np.eye(size)
    priors = _Priors(coefficients, np.zeros(len(z)), hazards, rates[:pieces])
    data |= priors.data(np.append(np.log(baseline), start), np.linalg.inv(information), len(survival.event), settings)
    return Program("hazard", data, {"raw": size})
