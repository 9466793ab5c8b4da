"""The joint likelihood as a function of one parameter vector.

A subject's term depends on 13 numbers however many covariates there are, so derivatives are taken with respect to
those and carried to the parameters by the chain rule. The vector holds the kernel's parameters in its order, up to
LOG_HAZARD (or to ETA_U without survival); then the marker's covariates, the log hazards and the hazard's covariates.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from longsurv.engines.joint.problem import Problem
from longsurv.kernels import joint as k
from longsurv.model.arrays import Floats
from longsurv.model.threads import in_threads

Rule = tuple[int, int]
"""The number of nodes in the log variance and in the linear predictor."""

_BLOCK = 4096
_SMALLEST_BLOCK = 400
_DIFFERENCE = 1e-6


@cache
def hermite(count: int) -> Floats:
    if not count:
        return np.empty((2, 0))
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return np.array([nodes, np.log(weights / weights.sum()) + nodes**2 / 2])


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.has_survival = problem.survival is not None
        self.direct = k.LOG_HAZARD if self.has_survival else k.ETA_U
        edges = self.direct + np.cumsum([0, len(problem.x), problem.pieces.sum(), len(problem.z)])
        self.beta, self.log_hazards, self.alpha = (slice(start, stop) for start, stop in pairwise(edges.tolist()))
        self.size = int(edges[-1])
        self.feeds = np.full(self.size, k.LOG_HAZARD)
        """The kernel's parameter that each one acts through."""
        self.feeds[: self.direct], self.feeds[self.beta] = np.arange(self.direct), k.LEVEL


@dataclass(frozen=True)
class _State:
    local: Floats
    chain: Floats
    """The derivative of the kernel's parameter with respect to each one after the direct ones, per subject."""
    output: Floats


class _Block:
    """Some subjects: the unit of work for a thread, small enough to stay in the processor's cache."""

    def __init__(self, problem: Problem, layout: Layout, subjects: slice) -> None:
        self.layout = layout
        self.data = problem.data[:, subjects].copy()
        self.x, self.z = problem.x.values[:, subjects].copy(), problem.z.values[:, subjects].copy()
        count = self.data.shape[1]
        self.exposure = (
            problem.survival.exposure[problem.pieces, subjects] if problem.survival else np.empty((0, count))
        )
        self.centres = np.array([np.zeros(count), 1 / np.sqrt(1 + np.maximum(self.data[k.VISITS] - 2, 0) / 4)])

    def integrate(self, local: Floats, rule: Rule, recentre: bool) -> Floats:
        inner = hermite(rule[1] * self.layout.has_survival)
        return k.integrate(self.data, local, self.centres, hermite(rule[0]), inner, recentre)

    def state(self, theta: Floats, rule: Rule) -> _State:
        layout = self.layout
        local = np.zeros((k.PARAMETERS, self.data.shape[1]))
        local[: layout.direct] = theta[: layout.direct, None]
        local[k.LEVEL] += theta[layout.beta] @ self.x
        shares = np.exp(theta[layout.log_hazards].clip(-200, 200))[:, None] * self.exposure
        total = shares.sum(axis=0) + 1e-200
        local[k.LOG_HAZARD] = np.log(total) + theta[layout.alpha] @ self.z
        return _State(local, np.concatenate([self.x, shares / total, self.z]), self.integrate(local, rule, True))

    def scores(self, state: _State, output: Floats) -> Floats:
        """Per subject, without the terms that are linear in the parameters."""
        scores = output.take(self.layout.feeds, axis=0)
        scores[self.layout.direct :] *= state.chain
        return scores

    def totals(self, state: _State) -> Floats:
        """The gradient, then the log-likelihood."""
        return np.append(self.scores(state, state.output).sum(axis=1), state.output[k.LOGLIK].sum())

    def hessian(self, state: _State, rule: Rule) -> Floats:
        layout = self.layout
        base = self.scores(state, state.output)
        hessian = np.zeros((layout.size, layout.size))
        for parameter in np.unique(layout.feeds):
            local = state.local.copy()
            local[parameter] += _DIFFERENCE
            change = (self.scores(state, self.integrate(local, rule, False)) - base) / _DIFFERENCE
            if parameter < layout.direct:
                hessian[parameter] = change.sum(axis=1)
            chained = np.flatnonzero(layout.feeds[layout.direct :] == parameter)
            hessian[layout.direct + chained] = state.chain[chained] @ change.T
        # The cumulative hazard's log is not linear in the log hazards.
        pieces = layout.log_hazards
        shares = state.chain[pieces.start - layout.direct : pieces.stop - layout.direct]
        hessian[pieces, pieces] += np.diag(base[pieces].sum(axis=1)) - base[pieces] @ shares.T
        return hessian


class Likelihood:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.layout = problem, Layout(problem)
        count = max(-(-len(problem) // _BLOCK), min(len(problem) // _SMALLEST_BLOCK, 4) // 2 * 2)
        edges = np.linspace(0, len(problem), count + 1).astype(int)
        self._blocks = [_Block(problem, self.layout, slice(*ends)) for ends in pairwise(edges)]
        self._linear = np.zeros(self.layout.size)
        if survival := problem.survival:
            self._linear[self.layout.log_hazards] = survival.piece_events[problem.pieces]
            self._linear[self.layout.alpha] = problem.z.values @ survival.event

    def _summed(self, theta: Floats, totals: list[Floats]) -> tuple[float, Floats]:
        total = np.sum(totals, axis=0)
        return float(total[-1] + self._linear @ theta), total[:-1] + self._linear

    def evaluate(self, theta: Floats, rule: Rule) -> tuple[float, Floats]:
        """The log-likelihood of the standardised data, and its gradient."""
        return self._summed(theta, in_threads(lambda block: block.totals(block.state(theta, rule)), self._blocks))

    def curvature(self, theta: Floats, rule: Rule) -> tuple[float, Floats, Floats]:
        """The same, and the observed information."""

        def of_block(block: _Block) -> tuple[Floats, Floats]:
            state = block.state(theta, rule)
            return block.totals(state), block.hessian(state, rule)

        parts = in_threads(of_block, self._blocks)
        hessian = np.sum([part[1] for part in parts], axis=0)
        return *self._summed(theta, [part[0] for part in parts]), -(hessian + hessian.T) / 2

    def rough_information(self, theta: Floats, rule: Rule) -> Floats:
        """The scores' outer product for the marker's part and Poisson regression's for the hazard's, in one pass."""
        layout = self.layout
        hazard = slice(layout.log_hazards.start, layout.size)

        def of_block(block: _Block) -> Floats:
            state = block.state(theta, rule)
            scores = block.scores(state, state.output)
            information = scores @ scores.T
            information[hazard], information[:, hazard] = 0, 0
            information[hazard, hazard] = -scores[hazard] @ state.chain[hazard.start - layout.direct :].T
            pieces = layout.log_hazards
            information[pieces, pieces] = np.diag(-scores[pieces].sum(axis=1))
            return information

        return np.asarray(np.sum(in_threads(of_block, self._blocks), axis=0) + np.eye(layout.size))

    def outputs(self, theta: Floats, rule: Rule) -> Floats:
        """The kernel's, with a column per subject."""
        return np.concatenate(in_threads(lambda block: block.state(theta, rule).output, self._blocks), axis=1)

    def start(self) -> Floats:
        """Moment estimates, with no association."""
        problem, layout, data = self.problem, self.layout, self.problem.data
        visits, spread = data[k.VISITS], data[k.TIME_SPREAD]
        theta = np.zeros(layout.size)
        lined = visits > 2
        freedom = visits[lined] - 2
        logs = np.log(data[k.RSS, lined] / freedom + 1e-24) + 1 / freedom
        theta[k.LOG_VARIANCE] = np.average(logs, weights=np.minimum(freedom, 10))
        theta[k.U_U] = np.sqrt(max(logs.var() - np.mean(2 / freedom + 2 / freedom**2), 0.3))
        theta[k.SLOPE] = np.average(data[k.OWN_SLOPE], weights=spread)
        excess = np.average((data[k.OWN_SLOPE] - theta[k.SLOPE]) ** 2, weights=spread)
        theta[k.S_1] = np.sqrt(excess * 0.6 + 1e-12)
        levels = data[k.MEAN_VALUE] - theta[k.SLOPE] * data[k.MEAN_TIME]
        theta[k.LEVEL] = levels.mean()
        theta[layout.beta] = np.linalg.lstsq(problem.x.values @ problem.x.values.T, problem.x.values @ levels)[0]
        theta[k.I_0] = 0.9 * (levels - theta[layout.beta] @ problem.x.values).std() + 1e-3
        if survival := problem.survival:
            exposure = survival.exposure[problem.pieces].sum(axis=1)
            theta[layout.log_hazards] = np.log(survival.piece_events[problem.pieces] / exposure)
        return theta
