"""One cause's hazard over a stretch of time, as the kernel's terms; and the chain rule back to the parameters."""

from dataclasses import dataclass

import numpy as np

from longsurv.kernels import joint as k
from longsurv.methods.joint.association import fixed_course, of_fixed_course, weights_of_effects
from longsurv.methods.joint.problem import Problem, loadings
from longsurv.support.arrays import Flags, Floats

_NOTHING = -300.0


@dataclass(frozen=True)
class Terms:
    terms: Floats
    """By term: its log risk and three loadings."""
    event: Floats
    """The same four for the hazard at exit, times the event's indicator."""
    shares: Floats
    """Each node's share of the cumulative hazard, where one term stands for them all."""
    courses: Floats
    """For the current value: the fixed part's value and slope at each node."""


class Hazard:
    """Arrays have a row for each node in time and a last row for the exit, and a column per person."""

    def __init__(self, problem: Problem, cause: int, who: slice, stop: Floats, event: Flags) -> None:
        layout, form, scale, baseline = problem.layout, problem.form, problem.scale, problem.causes[cause].baseline
        self._form, self._spline, self._event = form, layout.spline, 1.0 * event
        self._associations, self._baseline, self._alpha = (
            parts[cause] for parts in (layout.associations, layout.baselines, layout.alphas)
        )
        self._z = problem.causes[cause].z.values[:, who].copy()
        times, weights = baseline.nodes(problem.people.start[who], stop, form.current)
        times = np.vstack([times, stop])
        self._basis = baseline.basis(times)
        self._log_weights = np.vstack(
            [np.log(np.maximum(weights, np.exp(_NOTHING))), _NOTHING * ~self._basis[:, -1].any(axis=0)]
        )
        # The random level is the current value's own part at the origin, so one formula serves both associations.
        self._time = scale.time(times if form.current else np.full((1, 1), scale.origin))
        self._spline_basis = (
            np.array([scale.spline_basis(times), scale.spline_basis(times, derivative=True)])
            if form.current
            else np.empty(0)
        )
        self.count = len(weights) if form.current else 1

    def terms(self, theta: Floats, fixed: Floats) -> Terms:
        """`fixed` has each person's level and slope from their covariates."""
        logs = self._log_weights + np.tensordot(theta[self._baseline], self._basis, 1) + theta[self._alpha] @ self._z
        g = theta[self._associations]
        shares: Floats = np.empty(0)
        courses: Floats = np.empty(0)
        if self._form.current:
            curve = np.tensordot(theta[self._spline], self._spline_basis, (0, 1))
            courses = fixed_course(curve, fixed[k.LEVEL], fixed[k.SLOPE], self._time)
            logs += of_fixed_course(g, courses)
        else:
            shares = np.exp(np.minimum(logs[:-1], -_NOTHING))
            total = shares.sum(axis=0) + np.exp(_NOTHING)
            logs, shares = np.array([np.log(total), logs[-1]]), shares / total
        rows = np.empty((len(logs), 4, logs.shape[1]))
        rows[:, 0] = logs
        if self._form.free_loadings:
            rows[:, 1:] = g[:, None]
        else:
            rows[:, 1:] = np.einsum("eqn,ez->qzn", weights_of_effects(g, self._time), loadings(theta))
        return Terms(rows[:-1], rows[-1] * self._event, shares, courses)

    def add_scores(self, scores: Floats, theta: Floats, terms: Terms, risks: Floats, means: Floats) -> None:
        """`risks` and `means` are posterior means of each term's risk, and of 1, times (1, u, z0, z1)."""
        moments = np.concatenate([-risks, [means * self._event]])
        total, g = moments.sum(axis=0), theta[self._associations]
        weights = moments[:, 0] if self._form.current else np.vstack([terms.shares * moments[0, 0], moments[-1, 0]])
        scores[self._baseline] = np.einsum("kqn,qn->kn", self._basis, weights)
        scores[self._alpha] = self._z * total[0]
        if self._form.free_loadings:
            scores[self._associations] = total[1:]
            return
        timed, effects = (moments * self._time[:, None]).sum(axis=0), loadings(theta)
        by_association = effects @ total[1:]
        by_association[0] += effects[1] @ timed[1:]
        by_level, by_slope = g[0] * total, g[1] * total + g[0] * timed
        scores[[k.I_U, k.I_0]] += by_level[1:3]
        scores[[k.S_U, k.S_0, k.S_1]] += by_slope[1:]
        scores[k.U_U] += g[2] * total[1]
        if self._form.current:
            by_association[:2] += (terms.courses * weights).sum(axis=1)
            scores[[k.LEVEL, k.SLOPE]] += by_level[0], by_slope[0]
            scores[self._spline] += (np.tensordot(g[:2], self._spline_basis, 1) * weights).sum(axis=1)
        scores[self._associations] = by_association
