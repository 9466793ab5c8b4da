"""Cox regression: (start, stop] rows, strata, weights, Efron's and Breslow's ties, and the sandwich variance."""

from dataclasses import dataclass

import numpy as np

from longsurv.engines.newton import Regression, maximise, standardise
from longsurv.kernels import cox as kernels
from longsurv.model.arrays import Flags, Floats, Ints
from longsurv.model.cohort import NEAR_TIE


def merge_near_ties(event_times: Floats, start: Floats, stop: Floats) -> Floats:
    """Moves each event time to the first of its run of near-ties, which orders all times as merging them would."""
    distinct = np.unique(np.concatenate([start, stop]))
    leads = np.diff(distinct, prepend=-np.inf) > NEAR_TIE * max(1.0, float(abs(distinct).mean()))
    if leads.all():
        return event_times
    leaders = distinct[leads]
    return leaders[np.searchsorted(leaders, event_times, side="right") - 1]


def product_limit(at: Floats, failures: Floats, start: Floats, stop: Floats) -> Floats:
    """The Kaplan-Meier estimate just before each time `at`, from the failure times among these rows."""
    times, counts = np.unique(failures, return_counts=True)
    at_risk = np.searchsorted(np.sort(start), times) - np.searchsorted(np.sort(stop), times)
    return np.append(1.0, np.cumprod(1 - counts / np.maximum(at_risk, counts)))[np.searchsorted(times, at)]


def uncensored(at: Floats, exit: Floats, censored: Flags) -> Floats:
    """The chance of not being censored before each time. Whoever fails at a time cannot be censored at it too."""
    return product_limit(at, exit[censored], np.zeros(len(exit)), np.where(censored, exit, np.nextafter(exit, 0)))


@dataclass(frozen=True)
class _Pass:
    """One pass over the data at given coefficients. The names are those of `kernels.cox`."""

    eta: Floats
    risk: Floats
    shift: Floats
    loglik: float
    means: Floats
    hazard: Floats
    spared: Floats


class CoxModel:
    """Rows that span no event time carry no information, and are set aside; `rows` lists the others."""

    def __init__(
        self,
        start: Floats,
        stop: Floats,
        event: Flags,
        x: Floats,
        *,
        strata: Ints | None = None,
        weights: Floats | None = None,
        ties: str = "efron",
    ) -> None:
        strata = np.zeros(len(stop), np.int64) if strata is None else strata
        event = event if weights is None else event & (weights > 0)
        deaths = np.flatnonzero(event)
        times = merge_near_ties(stop[deaths], start, stop)
        order = np.lexsort((times, strata[deaths]))
        deaths, times = deaths[order], times[order]
        new = np.ones(len(deaths), bool)
        new[1:] = (np.diff(times) > 0) | (np.diff(strata[deaths]) > 0)
        self.times, self.offsets = times[new], np.append(np.flatnonzero(new), len(deaths))
        self.bounds = np.searchsorted(strata[deaths[new]], np.arange(strata.max() + 2))
        first, end = kernels.spans(start, stop, strata, self.times, self.bounds)
        # Whoever fails is at risk then, even if their row is shorter than a near-tie.
        first[deaths] = np.minimum(first[deaths], end[deaths] - 1)
        self.rows = np.flatnonzero((end > first) if weights is None else (end > first) & (weights > 0))
        self.first, self.end, self.event = first[self.rows], end[self.rows], event[self.rows]
        self.deaths = np.searchsorted(self.rows, deaths)
        self.weights = np.ones(len(self.rows)) if weights is None else weights[self.rows].astype(float)
        self.standard = standardise(x.take(self.rows, axis=0))
        self.efron = ties == "efron"
        self._last: tuple[bytes, _Pass] | None = None

    def _pass(self, beta: Floats) -> _Pass:
        if self._last is None or self._last[0] != beta.tobytes():
            x = self.standard.x
            eta = x @ np.append(0.0, beta)
            with np.errstate(over="ignore"):
                risk = np.exp(eta)
            sums, shift = self._risk_sets(eta, risk, self.weights)
            terms = kernels.event_terms(x, eta, self.weights, self.deaths, self.offsets, sums, shift, self.efron)
            self._last = beta.tobytes(), _Pass(eta, risk, shift, *terms)
        return self._last[1]

    def _risk_sets(self, eta: Floats, risk: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return kernels.risk_sets(self.standard.x, eta, risk, weights, self.first, self.end, len(self.times))

    def _exposures(self, at: _Pass, width: int, factor: Floats | None = None) -> Floats:
        """With each event time's hazard multiplied by its `factor`."""
        hazard, spared = (part if factor is None else part * factor[:, None] for part in (at.hazard, at.spared))
        return kernels.exposures(
            at.eta, at.risk, self.event, self.first, self.end, self.bounds, hazard, spared, at.shift, width
        )

    def _second_moments(self, at: _Pass, factor: Floats | None = None) -> Floats:
        x = self.standard.x
        return np.asarray((x * (self.weights * self._exposures(at, 1, factor)[:, 0])[:, None]).T @ x)

    def evaluate(self, beta: Floats) -> tuple[float, Floats, Floats]:
        """The log-likelihood, score and information, for coefficients of the standardised predictors."""
        at = self._pass(beta)
        second = self._second_moments(at)
        score = self.weights[self.deaths] @ self.standard.x[self.deaths] - second[0]
        return at.loglik, score[1:], (second - at.means.T @ at.means)[1:, 1:]

    def information(self, factor: Floats) -> Floats:
        """At the fit, with each event time's share multiplied by its `factor`."""
        at = self._pass(self.beta)
        means = at.means * np.repeat(factor, np.diff(self.offsets))[:, None]
        return np.asarray(self._second_moments(at, factor) - means.T @ at.means)[1:, 1:]

    def schoenfeld_residuals(self) -> Floats:
        return (self.standard.x[self.deaths] - self._event_means(self._pass(self.beta)))[:, 1:]

    def _event_means(self, at: _Pass) -> Floats:
        """The risk set's mean of x for each death, averaged over its ties."""
        sums = np.add.reduceat(at.means, self.offsets[:-1])
        return np.repeat(sums / sums[:, :1], np.diff(self.offsets), axis=0)

    def score_residuals(self, beta: Floats) -> Floats:
        at, x = self._pass(beta), self.standard.x
        residuals = self._exposures(at, x.shape[1])
        residuals -= x * residuals[:, :1]
        residuals[self.deaths] += x[self.deaths] - self._event_means(at)
        return residuals[:, 1:]

    def baseline(self, beta: Floats) -> Floats:
        """The cumulative hazard at `times`, at the predictors' means, starting again in each stratum."""
        at = self._pass(beta)
        steps = np.split(at.hazard[:, 0] * np.exp(-at.shift), self.bounds[1:-1])
        return np.concatenate([stratum.cumsum() for stratum in steps])

    def fit(self, cluster: Ints | None = None) -> Regression:
        """With `cluster`, the covariance is the sandwich. The standardised coefficients are left in `beta`."""
        maximum = maximise(self.evaluate, np.zeros(len(self.standard.sd)), self.weights[self.deaths].sum())
        self.beta, covariance = maximum.beta, maximum.covariance
        if cluster is not None and len(self.beta):
            groups = cluster[self.rows]
            residuals = self.score_residuals(self.beta).T
            totals = np.array([np.bincount(groups, self.weights * part) for part in residuals])
            covariance = covariance @ (totals @ totals.T) @ covariance
        return maximum.regression(self.standard, covariance)


class FineGrayModel(CoxModel):
    """Those with a competing event stay at risk, weighted by G(t) / G(exit); G is the chance of being uncensored.

    The weight is a factor for the time by a factor for the person, so each of them needs only one more row.
    """

    def __init__(self, exit: Floats, event: Flags, competing: Flags, x: Floats, strata: Ints | None, ties: str) -> None:
        zeros, self._extended = np.zeros(len(exit)), np.append(np.arange(len(exit)), np.flatnonzero(competing))
        exit = merge_near_ties(exit, exit, exit)
        censored = ~event & ~competing
        ends = np.full(competing.sum(), exit.max())
        super().__init__(
            *(np.append(zeros, exit[competing]), np.append(exit, ends), np.append(event, ends < 0), x[self._extended]),
            strata=None if strata is None else strata[self._extended],
            weights=np.append(zeros + 1, 1 / uncensored(exit[competing], exit, censored)),
            ties=ties,
        )
        self._lingering, self._fading = self.rows >= len(exit), uncensored(self.times, exit, censored)

    def _risk_sets(self, eta: Floats, risk: Floats, weights: Floats) -> tuple[Floats, Floats]:
        usual, shift = super()._risk_sets(eta, risk, weights * ~self._lingering)
        lingering, own_shift = super()._risk_sets(eta, risk, weights * self._lingering)
        return usual + (self._fading * np.exp(own_shift - shift))[:, None] * lingering, shift

    def _exposures(self, at: _Pass, width: int, factor: Floats | None = None) -> Floats:
        faded = super()._exposures(at, width, self._fading if factor is None else factor * self._fading)
        return np.where(self._lingering[:, None], faded, super()._exposures(at, width, factor))

    def fit(self, cluster: Ints | None = None) -> Regression:
        return super().fit(None if cluster is None else cluster[self._extended])
