"""The Stan programs' data: the subjects' sums, the priors, and where and how widely to start.

A program's parameters are the likelihood's, except that the six loadings become log SDs and partial correlations, and
the loadings of each hazard become the associations themselves.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from longsurv.kernels import joint as k
from longsurv.methods.bayes.sampler import Program
from longsurv.methods.bayes.settings import Sampling
from longsurv.methods.joint.baselines import Baseline
from longsurv.methods.joint.likelihood import Likelihood, moment_estimates
from longsurv.methods.joint.optimise import maximise
from longsurv.methods.joint.problem import Layout, Predictors, Problem, loadings
from longsurv.methods.joint.solution import natural
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import NotEstimable

_SPREAD = slice(k.U_U, k.MARKER_PARAMETERS)
_U_FIRST = [2, 0, 1]
_ENTRY_NODES = (21, 9)
"""In each cause's linear predictor, with one cause and with two."""


def to_likelihood(theta: Floats, layout: Layout) -> Floats:
    """For one parameter vector per row."""
    result = theta.copy()
    (u, i, s), r, c = np.exp(theta[:, 3:6].T), np.tanh(theta[:, 6:9].T), 1 / np.cosh(theta[:, 6:9].T)
    result[:, _SPREAD] = np.column_stack([u, i * r[0], s * r[1], i * c[0], s * c[1] * r[2], s * c[1] * c[2]])
    for part in layout.associations:
        result[:, part] = (theta[:, None, part] @ loadings(result))[:, 0]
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
    for part in layout.associations:
        result[:, part] = (theta[:, None, part] @ np.linalg.pinv(effects))[:, 0]
    return result


def _approximation(problem: Problem, prior_precision: Floats) -> tuple[Floats, Floats, Floats | None]:
    """The posterior's rough centre and covariance, and each cause's martingale residuals.

    They come from maximum likelihood or, failing that, from moments, with no residuals.
    """
    likelihood, layout = Likelihood(problem), problem.layout
    centre = _from_likelihood(moment_estimates(problem)[None], layout)[0]
    covariance, residuals = np.eye(layout.size) * min(0.1, 4 / len(problem)), None
    with suppress(NotEstimable):
        optimum = maximise(likelihood)
        events = np.equal.outer(1 + np.arange(len(problem.causes)), problem.people.cause)
        residuals = events - likelihood.each(optimum.theta, optimum.rule).risks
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
class Pieces:
    """One cause's data under a piecewise constant hazard."""

    event: Flags
    exposure: Floats
    """With a row per piece and a column per person."""
    events: Floats
    z: Predictors


def exposure_of(baseline: Baseline, start: Floats, stop: Floats) -> Floats:
    return baseline.nodes(start, stop, timed=False)[1]


class _Priors:
    """Independent normal priors on some linear functions of the parameters, and gamma ones on the exp of others."""

    def __init__(self, size: int, settings: Sampling) -> None:
        self._settings = settings
        self.normal, self.gamma = np.empty((0, size + 1)), np.empty((0, size + 1))

    def add_normal(self, rows: Floats, offset: Floats | float = 0.0) -> None:
        self.normal = np.vstack([self.normal, np.column_stack([rows, offset + np.zeros(len(rows))])])

    def add_hazard(self, hazards: Floats, coefficients: Floats, pieces: Pieces) -> None:
        """From the rows that pick its parameters."""
        prior, z = self._settings.prior, pieces.z
        offset = np.log(prior["baseline_rate"])
        if self._settings.priors == "gao":
            coefficients = coefficients / z.sd[:, None]
            hazards = hazards - z.mean @ coefficients
        else:
            offset -= np.log(pieces.events.sum() / pieces.exposure.sum())
        self.add_normal(coefficients / prior["hazard_sd"])
        self.gamma = np.vstack([self.gamma, np.column_stack([hazards, np.full(len(hazards), offset)])])

    def data(self, centre: Floats, covariance: Floats, people: int) -> dict[str, Any]:
        return {
            "N": people,
            "P": len(centre),
            "centre": centre,
            "root": np.linalg.cholesky((covariance + covariance.T) / 2),
            "normal_priors": len(self.normal),
            "normal_map": self.normal[:, :-1],
            "normal_offset": self.normal[:, -1],
            "K": len(self.gamma),
            "gamma_map": self.gamma[:, :-1],
            "gamma_offset": self.gamma[:, -1],
            "gamma_shape": self._settings.prior["baseline_shape"],
        }


def _hazard_data(causes: list[Pieces]) -> dict[str, Any]:
    return {
        "C": len(causes),
        "event": np.array([1.0 * own.event for own in causes]).T,
        "Z": sum(len(own.z) for own in causes),
        "pieces": [len(own.events) for own in causes],
        "covariates": [len(own.z) for own in causes],
        "exposure": np.concatenate([own.exposure for own in causes]).T,
        "piece_events": np.concatenate([own.events for own in causes]),
        "z": np.concatenate([own.z.values for own in causes]).T,
    }


def association_map(problem: Problem, settings: Sampling) -> Floats:
    """From the program's associations to quantities with independent standard normal priors."""
    if settings.priors == "gao":
        return np.asarray(np.linalg.inv(problem.scale.to_own_units).T / settings.prior["hazard_sd"])
    data = problem.data
    slopes, weights = data[k.OWN_SLOPE], data[k.TIME_SPREAD]
    slope_sd = np.sqrt(np.average((slopes - np.average(slopes, weights=weights)) ** 2, weights=weights))
    return np.diag(np.maximum([data[k.MEAN_VALUE].std(), slope_sd, 1.0], 1e-6) / settings.prior["hazard_sd"])


def _add_marker_priors(priors: _Priors, problem: Problem, settings: Sampling) -> None:
    layout = problem.layout
    # Row 0 is the origin and the rest are the unit vectors, so any affine function of them gives its offset and map.
    points = np.vstack([np.zeros(layout.size), np.eye(layout.size)])
    if settings.priors == "gao":
        parts = natural(to_likelihood(points, layout), problem, np.ones(3, bool))
        values = np.hstack([parts[name] for name in ("fixed", "beta", "by_time", "variance", "spline")])
        values = values[:, ~np.isnan(values[0])]
    else:
        values = np.hstack([points[:, : k.U_U], points[:, k.MARKER_PARAMETERS : layout.spline.stop]])
    sd = np.full(values.shape[1], settings.prior["marker_sd"])
    sd[2] = settings.prior["log_variance_sd"]
    priors.add_normal(((values[1:] - values[0]) / sd).T, values[0] / sd)


def _marker_data(problem: Problem, settings: Sampling) -> dict[str, Any]:
    from scipy.special import digamma, polygamma

    prior, data, spline_sums = settings.prior, problem.data, problem.spline_sums
    half_freedom, lined = np.maximum(data[k.VISITS] - 2, 1) / 2, data[k.VISITS] > 2
    own_log_variance = np.log(np.maximum(data[k.RSS], 1e-300) / 2) - digamma(half_freedom)
    wishart_root = np.linalg.inv(problem.scale.to_own_units)[_U_FIRST] * np.sqrt(prior.get("wishart_scale", 1))
    level, slope, variance = (x.values.T for x in problem.marker)
    return {
        **dict(zip(("visits", "mean_time", "mean_value", "time_spread", "own_slope", "rss"), data, strict=False)),
        "own_log_variance": own_log_variance * lined,
        "own_precision": lined / polygamma(1, half_freedom),
        "X": level.shape[1],
        "x": level,
        "XS": slope.shape[1],
        "x_slope": slope,
        "XV": variance.shape[1],
        "x_variance": variance,
        "B": len(spline_sums),
        "bend_mean": spline_sums[:, 0].T,
        "bend_slope": spline_sums[:, 1].T,
        "bend_cross": spline_sums[:, 2].T,
        "bend_squares": spline_sums[:, 3:].reshape(-1, len(problem)).T,
        "sd_scale": np.full(3, prior.get("spread_sd", 1.0)),
        "lkj": prior.get("lkj", 1.0),
        "wishart_df": prior.get("wishart_df", 0.0),
        "wishart_root": wishart_root,
    }


def _entry_data(problem: Problem) -> dict[str, Any]:
    """The nodes that integrate survival to entry over the causes' linear predictors; none without delayed entry."""
    people, count = problem.people, len(problem.causes)
    nodes, weights = np.polynomial.hermite_e.hermegauss(_ENTRY_NODES[count - 1])
    square = np.array(list(product(range(len(nodes)), repeat=count)))[: None if people.entry is not None else 0]
    entry = people.start if people.entry is None else people.entry
    before = np.concatenate([exposure_of(cause.baseline, people.start, entry) for cause in problem.causes]).T
    return {
        "M": len(square),
        "entry_nodes": nodes[square].T,
        "entry_weights": (weights / weights.sum())[square].prod(axis=1),
        "exposure_before": before,
    }


def subject_program(problem: Problem, settings: Sampling) -> Program:
    """The joint model, or the marker's alone if the problem has no causes."""
    layout, people, rows = problem.layout, problem.people, np.eye(problem.layout.size)
    priors, data, causes = _Priors(layout.size, settings), _marker_data(problem, settings), []
    _add_marker_priors(priors, problem, settings)
    for at, cause in enumerate(problem.causes):
        event = people.cause == at + 1
        events = cause.baseline.basis(people.exit[event]).sum(axis=1)
        causes.append(Pieces(event, exposure_of(cause.baseline, people.start, people.exit), events, cause.z))
        priors.add_normal(association_map(problem, settings) @ rows[layout.associations[at]])
        priors.add_hazard(rows[layout.baselines[at]], rows[layout.alphas[at]], causes[-1])
    normal = priors.normal[:, :-1] * (settings.priors != "gao")
    centre, covariance, residuals = _approximation(
        problem, rows[_SPREAD].T @ rows[_SPREAD] + normal.T @ normal + 0.01 * rows
    )
    data |= priors.data(centre, covariance, len(problem))
    sizes = {"raw": layout.size, "own": len(problem)}
    if not causes:
        return Program("marker", data, sizes, residuals is None)
    data |= _hazard_data(causes) | _entry_data(problem) | {"first": [part.start + 1 for part in layout.associations]}
    data["residual"] = np.zeros((len(problem), len(causes))) if residuals is None else residuals.T
    return Program("joint", data, sizes | {"z0": len(problem), "z1": len(problem)}, residuals is None)


def hazard_program(pieces: Pieces, start: Floats, settings: Sampling) -> Program:
    """`start` is a guess at the standardised coefficients, such as a Cox model's."""
    z, count = pieces.z.values, len(pieces.events)
    rows, priors = np.eye(count + len(z)), _Priors(count + len(z), settings)
    priors.add_hazard(rows[:count], rows[count:], pieces)
    weighted = pieces.exposure.T * np.exp((start @ z).clip(-50, 50))[:, None]
    expected = weighted * (baseline := pieces.events / weighted.sum(axis=0))
    cross, own = z @ expected, (z * expected.sum(axis=1)) @ z.T
    information = np.block([[np.diag(pieces.events), cross.T], [cross, own]]) + 0.2 * rows
    data = _hazard_data([pieces]) | priors.data(
        np.append(np.log(baseline), start), np.linalg.inv(information), len(pieces.event)
    )
    return Program("hazard", data, {"raw": len(rows)})
