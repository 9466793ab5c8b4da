"""The joint likelihood as a function of the free parameters, with each person's score.

The Hessian comes from differences of those scores. A covariate only shifts an intercept, person by person, so its row
follows from that intercept's difference, and the cost does not grow with the number of covariates.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from longsurv.kernels import joint as k
from longsurv.methods.joint.baselines import crude_rates
from longsurv.methods.joint.hazards import Hazard
from longsurv.methods.joint.problem import Problem
from longsurv.support.arrays import Floats
from longsurv.support.errors import NotEstimable
from longsurv.support.threads import in_threads

Rule = tuple[int, int]
"""The number of nodes in the log variance and in the linear predictor."""

RULES = ((7, 5), (13, 7), (25, 11), (49, 19), (97, 35), (193, 67))
_BLOCK = 4096
_MANY_PEOPLE = 5000
_NODES_WORTH_A_THREAD = 400
_DIFFERENCE = 1e-6
_MOST_NODES = 160


@cache
def hermite(count: int) -> Floats:
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    return np.array([nodes, np.log(weights / weights.sum()) + nodes**2 / 2])


@dataclass(frozen=True)
class Pass:
    """With a last index per person. `scores` is for the whole parameter vector."""

    loglik: Floats
    scores: Floats
    outputs: Floats
    risks: Floats
    """Each term's expected cumulative hazard."""


class _Integral:
    """Over some people's effects: of their visits and outcome or, with `to_entry`, of surviving to entry alone."""

    def __init__(self, problem: Problem, who: slice, to_entry: bool) -> None:
        people, self._layout, self._varies = problem.people, problem.layout, problem.form.random[2]
        stop = (people.entry if to_entry and people.entry is not None else people.exit)[who]
        self._data, self._spline_sums = (
            problem.data[:, who] * (not to_entry),
            problem.spline_sums[:, :, who] * (not to_entry),
        )
        self._marker = [x.values[:, who].copy() for x in problem.marker]
        cause = people.cause[who] * (not to_entry)
        self._hazards = [Hazard(problem, at, who, stop, cause == at + 1) for at in range(len(problem.causes))]
        self._ends = np.cumsum([0, *(hazard.count for hazard in self._hazards)]).tolist()
        if self._ends[-1] > k.MOST_TERMS:
            raise NotEstimable("The current value cannot be integrated over so many pieces. Use fewer hazard cuts.")
        width = 1 / np.sqrt(1 + self._varies * np.maximum(self._data[k.VISITS] - 2, 0) / 4)
        self._centres = np.array([0 * width, width])
        # Survival to entry has no visits to narrow it, and a climb would gain from its error, which enters negated.
        self._inner_factor = 8 if to_entry else 1

    def _less_spline(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """The sums of the marker less the spline, and half the derivative of their RSS."""
        data, products = self._data.copy(), np.tensordot(coefficients, self._spline_sums, 1)
        half = products[3:] - self._spline_sums[:, 2]
        data[[k.MEAN_VALUE, k.OWN_SLOPE]] -= products[:2]
        data[k.RSS] += coefficients @ half - products[2]
        return data, half

    def run(self, theta: Floats, rule: Rule, recentre: bool) -> Pass:
        layout, count = self._layout, self._data.shape[1]
        local = np.zeros((k.PARAMETERS, count))
        local[: k.MARKER_PARAMETERS] = theta[: k.MARKER_PARAMETERS, None]
        for row, (part, x) in enumerate(zip(layout.marker, self._marker, strict=True)):
            if len(x):
                local[row] += theta[part] @ x
        data, half = self._less_spline(theta[layout.spline]) if len(self._spline_sums) else (self._data, None)
        parts = [hazard.terms(theta, local) for hazard in self._hazards]
        event = sum((part.event for part in parts), np.zeros((4, count)))
        local[k.EVENT_U :] = event[1:]
        terms = np.concatenate([np.empty((0, 4, count)), *(part.terms for part in parts)])
        inner = min(rule[1] * self._inner_factor, _MOST_NODES) if len(terms) < 2 else rule[1] // 2 + 2
        nodes = hermite(rule[0] if self._varies else 1), hermite(inner)
        outputs, risks = k.integrate(data, local, terms, self._centres, *nodes, recentre and self._varies)

        scores = np.zeros((layout.size, count))
        scores[: k.MARKER_PARAMETERS] = outputs[: k.MARKER_PARAMETERS]
        if half is not None:
            by_own_slope = outputs[k.SLOPE] - outputs[k.LEVEL] * data[k.MEAN_TIME]
            scores[layout.spline] = (
                outputs[k.LEVEL] * self._spline_sums[:, 0]
                + by_own_slope * self._spline_sums[:, 1]
                - outputs[k.PRECISION] * half
            )
        means = outputs[k.LOGLIK : k.MEAN_Z1 + 1].copy()
        means[0] = 1
        for hazard, own, ends in zip(self._hazards, parts, pairwise(self._ends), strict=True):
            hazard.add_scores(scores, theta, own, risks[slice(*ends)], means)
        for row, (place, x) in enumerate(zip(layout.marker, self._marker, strict=True)):
            scores[place] = x * scores[row]
        return Pass(outputs[k.LOGLIK] + event[0], scores, outputs, risks[:, 0])


class _Block:
    """Some people: the unit of work for a thread, small enough to stay in the processor's cache."""

    def __init__(self, problem: Problem, who: slice) -> None:
        self._problem, self._who = problem, who
        delayed = problem.people.entry is not None and bool(problem.causes)
        self._whole, self._to_entry = _Integral(problem, who, False), _Integral(problem, who, True) if delayed else None

    def run(self, theta: Floats, rule: Rule, recentre: bool = True) -> Pass:
        whole = self._whole.run(theta, rule, recentre)
        if self._to_entry is None:
            return whole
        given = self._to_entry.run(theta, rule, recentre)
        return Pass(whole.loglik - given.loglik, whole.scores - given.scores, whole.outputs, whole.risks)

    def hessian(self, theta: Floats, rule: Rule, base: Pass) -> Floats:
        problem, layout = self._problem, self._problem.layout
        hessian = np.zeros((layout.size, layout.size))
        # For each intercept-like parameter: the covariates that act through it, and its share in moving them.
        carried = {row: (part, x, 1.0) for row, (part, x) in enumerate(zip(layout.marker, problem.marker, strict=True))}
        for baseline, alpha, cause in zip(layout.baselines, layout.alphas, problem.causes, strict=True):
            carried |= {baseline.start + at: (alpha, cause.z, share) for at, share in enumerate(cause.baseline.level)}
        differenced = layout.free.copy()
        for part in (*layout.marker, *layout.alphas):
            differenced[part] = False
        for parameter in np.flatnonzero(differenced).tolist():
            moved = theta + _DIFFERENCE * (np.arange(layout.size) == parameter)
            change = (self.run(moved, rule, recentre=False).scores - base.scores) / _DIFFERENCE
            hessian[parameter] = change.sum(axis=1)
            if parameter in carried:
                part, x, share = carried[parameter]
                hessian[part] += share * x.values[:, self._who] @ change.T
        return hessian


class Likelihood:
    """It has what `optimise` asks for."""

    rules = RULES
    tolerance = 1e-5
    quadrature = 0.02
    hopeless = np.inf

    def __init__(self, problem: Problem) -> None:
        self.problem, self._free = problem, problem.layout.free
        self.noise = 1e-3 + 2e-5 * len(problem)
        work = len(problem) * (10 if problem.form.current or len(problem.causes) > 1 else 1)
        count = max(-(-len(problem) // _BLOCK), min(work // _NODES_WORTH_A_THREAD, 4, len(problem)) // 2 * 2)
        edges = np.linspace(0, len(problem), count + 1).astype(int)
        self._blocks = [_Block(problem, slice(*ends)) for ends in pairwise(edges)]

    def whole(self, free: Floats) -> Floats:
        """With the parameters that the form fixes, for any number of vectors in the last axis."""
        theta = np.zeros((*free.shape[:-1], len(self._free)))
        theta[..., self._free] = free
        return theta

    def start(self) -> Floats:
        return moment_estimates(self.problem).compress(self._free)

    def _summed(self, totals: list[Floats]) -> tuple[float, Floats]:
        total = np.sum(totals, axis=0)
        return float(total[-1]), total[:-1][self._free]

    def evaluate(self, free: Floats, rule: Rule) -> tuple[float, Floats]:
        """The log-likelihood of the standardised data, and its gradient."""
        theta = self.whole(free)
        return self._summed(in_threads(lambda block: _totals(block.run(theta, rule)), self._blocks))

    def for_information(self, shifts: list[float]) -> Rule | None:
        """It needs no more nodes for more people, though the maximum does: that one's shift grows as their root."""
        if len(self.problem) <= _MANY_PEOPLE:
            return RULES[len(shifts) - 1] if len(shifts) > 1 else None
        allowed = self.quadrature * (len(self.problem) / _MANY_PEOPLE) ** 0.5
        return next(rule for rule, shift in zip(RULES, shifts, strict=False) if shift < allowed)

    def curvature(self, free: Floats, rule: Rule, coarser: Rule | None = None) -> tuple[float, Floats, Floats]:
        """The same, and the observed information, which takes a pass per parameter and may use a coarser rule."""
        theta = self.whole(free)

        def of_block(block: _Block) -> tuple[Floats, Floats]:
            base = block.run(theta, rule)
            start = block.run(theta, coarser, recentre=False) if coarser else base
            return _totals(base), block.hessian(theta, coarser or rule, start)

        parts = in_threads(of_block, self._blocks)
        hessian = np.sum([part[1] for part in parts], axis=0)[np.ix_(self._free, self._free)]
        return *self._summed([part[0] for part in parts]), -(hessian + hessian.T) / 2

    def rough_information(self, free: Floats, rule: Rule) -> Floats:
        """The scores' outer product, which takes one pass."""

        def of_block(block: _Block) -> Floats:
            scores = block.run(self.whole(free), rule).scores[self._free]
            return np.asarray(scores @ scores.T)

        return np.asarray(np.sum(in_threads(of_block, self._blocks), axis=0) + np.eye(len(free)))

    def each(self, free: Floats, rule: Rule, with_scores: bool = False) -> Pass:
        """Everyone's own numbers."""

        def of_block(block: _Block) -> tuple[Floats, ...]:
            own = block.run(self.whole(free), rule)
            return own.loglik, own.scores[self._free & with_scores], own.outputs, own.risks

        return Pass(
            *(np.concatenate(arrays, axis=-1) for arrays in zip(*in_threads(of_block, self._blocks), strict=True))
        )


def moment_estimates(problem: Problem) -> Floats:
    """Returns a whole parameter vector from which to start a fit. It has no association."""
    layout, data, people = problem.layout, problem.data, problem.people
    visits, spread, x = data[k.VISITS], data[k.TIME_SPREAD], problem.marker[0].values
    theta = np.zeros(layout.size)
    lined = visits > 2
    freedom = visits[lined] - 2
    logs = np.log(data[k.RSS, lined] / freedom + 1e-24) + 1 / freedom
    pooled = np.log(data[k.RSS].sum() / freedom.sum())
    theta[k.LOG_VARIANCE] = np.average(logs, weights=np.minimum(freedom, 10)) if problem.form.random[2] else pooled
    theta[k.U_U] = np.sqrt(max(logs.var() - np.mean(2 / freedom + 2 / freedom**2), 0.3))
    theta[k.SLOPE] = np.average(data[k.OWN_SLOPE], weights=spread)
    excess = np.average((data[k.OWN_SLOPE] - theta[k.SLOPE]) ** 2, weights=spread)
    theta[k.S_1] = np.sqrt(excess * 0.6 + 1e-12)
    levels = data[k.MEAN_VALUE] - theta[k.SLOPE] * data[k.MEAN_TIME]
    theta[k.LEVEL] = levels.mean()
    theta[layout.marker[0]] = np.linalg.lstsq(x @ x.T, x @ levels)[0]
    theta[k.I_0] = 0.9 * (levels - theta[layout.marker[0]] @ x).std() + 1e-3
    for at, (part, cause) in enumerate(zip(layout.baselines, problem.causes, strict=True)):
        entry = people.start if people.entry is None else people.entry
        theta[part] = crude_rates(cause.baseline, entry, people.exit, people.cause == at + 1)
    return np.where(layout.free, theta, 0)


def _totals(own: Pass) -> Floats:
    return np.append(own.scores.sum(axis=1), own.loglik.sum())
