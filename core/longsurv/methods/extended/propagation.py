"""Integrates a product of factors over a person's effects, by expectation propagation (Minka 2001).

The effects are linear in standard normals z. Each factor, which is one marker's visits or one cause's hazard, sees z
through three numbers x = W z. It is stood in for by exp(h'x - x'Px / 2), which is called its site. In turn, each factor
is integrated exactly against the normal that the prior and the other sites give, its cavity, and its site is set so
that the cavity times the site has the same mean and covariance as the cavity times the factor.

Once the sites have settled, the gradient is that of each factor under its cavity, and the sites' own changes add
nothing. The result is exact if at most one factor is not normal, and `correction` takes off most of the error
otherwise. This is equation 23 of docs/mathematics.md. People are the last axis of every array.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Protocol

import numpy as np

from longsurv.kernels.matrices import cholesky, gram, solve_lower
from longsurv.methods.joint.likelihood import Rule
from longsurv.support.arrays import Floats

# This much variance is added to a cavity's, so that it can be inverted where people do not differ.
_JITTER = 1e-8
# Sites that widen can leave a cavity with no finite variance. Its precision is held above this share of the prior's.
_LEAST_PRECISION = 0.02
_MOST_WIDENING = 0.7
# A factor is integrated again if its cavity has moved by this much, in its SDs and on average over people.
_SETTLED = 3e-4
_MOST_SWEEPS = 12
_IDENTITY = np.eye(3)[:, :, None]


@dataclass(frozen=True)
class Tilted:
    """A factor times its cavity. The mean and covariance are of x once the cavity has standardised it."""

    loglik: Floats
    mean: Floats
    covariance: Floats


class Factor(Protocol):
    def prepare(self, theta: Floats, rule: Rule) -> None:
        """Takes the parameters and the rule for what follows."""

    def tilt(self, cavity: Floats) -> Tilted:
        """`cavity` has the mean of x in its first column, and then a triangular root of its covariance."""

    def third_moments(self) -> Floats:
        """Returns the central ones of what the last `tilt` gave the mean and covariance of."""

    def add_scores(self, scores: Floats) -> None:
        """Adds each person's derivatives by the factor's own parameters, under the last cavity."""


class NormalFactor(Protocol):
    """A factor that is its own site, and so needs no cavity."""

    def site(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Returns P, h and the log of the constant that the site lacks."""

    def add_scores(self, scores: Floats, mean: Floats, covariance: Floats) -> None:
        """Adds each person's derivatives by the factor's own parameters, given the posterior of x."""


@dataclass(frozen=True)
class Integral:
    loglik: Floats
    mean: Floats
    covariance: Floats
    """These two are of z, given all the factors."""


def _log_diagonal(root: Floats) -> Floats:
    return np.asarray(np.log(root.diagonal().prod(axis=1)))


def _narrowed(covariance: Floats, cavity_root: Floats, rows: Floats) -> Floats:
    """Returns tilted covariances whose sites take away only so much of the prior's precision.

    A factor that is not log-concave widens its cavity, and so its site has a negative precision. That is harmless
    beside a site that holds the person tightly, but could leave that one's own cavity with no finite variance.
    """
    if (cholesky(1.0001 * _IDENTITY - covariance, 0.0).diagonal() > 0).all():
        return covariance
    prior_root = np.linalg.cholesky(rows @ rows.T + _JITTER * np.eye(3))
    ratio = solve_lower(cavity_root, prior_root[:, :, None].repeat(covariance.shape[-1], axis=2))
    site = gram(solve_lower(cholesky(covariance, 1e-12), ratio)) - gram(ratio)
    who = np.flatnonzero(
        (cholesky(site + _MOST_WIDENING * _IDENTITY, 0.0).diagonal() == 0).any(axis=1) & np.isfinite(site[2, 2])
    )
    precisions, axes = np.linalg.eigh(np.nan_to_num(site[:, :, who].T))
    back = np.linalg.pinv(np.nan_to_num(ratio[:, :, who].transpose(2, 0, 1))).mT @ axes
    covariance = covariance.copy()
    covariance[:, :, who] = np.linalg.inv(np.eye(3) + back * precisions.clip(-_MOST_WIDENING)[:, None] @ back.mT).T
    return covariance


class Propagation:
    """It keeps its sites, so that a later call with parameters nearby takes one sweep or two."""

    def __init__(self, normal: Mapping[int, NormalFactor], others: Mapping[int, Factor], people: int) -> None:
        """The factors are keyed by their places, which together run from 0."""
        self._normal, self._others, count = normal, others, len(normal) + len(others)
        self.precisions, self.shifts = np.zeros((count, 3, 3, people)), np.zeros((count, 3, people))
        self._constants = np.zeros((count, people))
        self._roots: dict[int, tuple[Floats, Floats]] = {}
        """Of each factor's last cavity, inverted, and of its tilted covariance."""

    def _forms(self, rows: Floats, outer: Floats, without: int | None, wanted: Floats) -> tuple[Floats, Floats]:
        """Returns [b, wanted']' A^-1 [b, wanted'] and the root of A, for z's precision A and shift b from the sites."""
        kept, people = np.arange(len(rows)) != without, self.shifts.shape[-1]
        size = rows.shape[-1]
        precision = (outer * kept.repeat(9) @ self.precisions.reshape(-1, people)).reshape(size, size, people)
        root = cholesky(precision + np.eye(size)[:, :, None], _LEAST_PRECISION)
        right = np.empty((size, 1 + len(wanted), people))
        right[:, 0], right[:, 1:] = (
            rows.reshape(-1, size).T * kept.repeat(3) @ self.shifts.reshape(-1, people),
            wanted.T[:, :, None],
        )
        return gram(solve_lower(root, right)), root

    def _cavity(self, rows: Floats, outer: Floats, place: int) -> Floats:
        forms, _ = self._forms(rows, outer, place, rows[place])
        forms[1:, 1:] = cholesky(forms[1:, 1:] + _JITTER * _IDENTITY, _JITTER / 2)
        return forms[1:]

    def _update(self, place: int, cavity: Floats, rows: Floats) -> None:
        tilted, mean, cavity_root = self._others[place].tilt(cavity), cavity[:, 0], cavity[:, 1:].copy()
        whitening = solve_lower(cavity_root, _IDENTITY.repeat(mean.shape[1], axis=2))
        root = cholesky(_narrowed(tilted.covariance, cavity_root, rows), 1e-12)
        forms = gram(solve_lower(root, np.concatenate([tilted.mean[:, None], whitening], axis=1)))
        self.precisions[place] = precision = forms[1:, 1:] - gram(whitening)
        pull = (precision * mean).sum(axis=1)
        self.shifts[place] = forms[1:, 0] + pull
        of_site = _log_diagonal(root) + forms[0, 0] / 2 + ((forms[1:, 0] + pull / 2) * mean).sum(axis=0)
        self._constants[place], self._roots[place] = tilted.loglik - of_site, (whitening, root)

    def integrate(self, theta: Floats, rule: Rule, rows: Floats, sweeps: int | None = None) -> Integral:
        """`rows` has each factor's W. With `sweeps` there are that many, which makes the result smooth in `theta`."""
        outer, last = np.einsum("fia,fjb->abfij", rows, rows).reshape(-1, 9 * len(rows)), dict[int, Floats]()
        for place, normal in self._normal.items():
            self.precisions[place], self.shifts[place], self._constants[place] = normal.site(theta)
        for factor in self._others.values():
            factor.prepare(theta, rule)
        for _ in range(1 if len(self._others) == 1 else sweeps or _MOST_SWEEPS):
            has_moved = False
            for place in self._others:
                cavity = self._cavity(rows, outer, place)
                if not sweeps and place in last:
                    change = solve_lower(cavity[:, 1:].copy(), cavity - last[place])
                    if not abs(change).mean() * 9 > _SETTLED:
                        continue
                self._update(place, cavity, rows[place])
                last[place], has_moved = cavity, True
            if not has_moved:
                break
        forms, root = self._forms(rows, outer, None, np.eye(rows.shape[-1]))
        return Integral(
            self._constants.sum(axis=0) + forms[0, 0] / 2 - _log_diagonal(root), forms[1:, 0], forms[1:, 1:]
        )

    def add_scores(self, scores: Floats, rows: Floats, found: Integral) -> None:
        """Adds each person's derivatives by the factors' own parameters."""
        for factor in self._others.values():
            factor.add_scores(scores)
        for place, normal in self._normal.items():
            pairs = (rows[place, :, None, :, None] * rows[place, None, :, None, :]).reshape(9, -1)
            covariance = pairs @ found.covariance.reshape(pairs.shape[1], -1)
            normal.add_scores(scores, rows[place] @ found.mean, covariance.reshape(3, 3, -1))

    def correction(self, rows: Floats, found: Integral) -> Floats:
        """Returns the leading term of what each log-likelihood lacks (Opper, Paquet and Winther 2013).

        A site matches two moments of its factor, and so misses how the skews of two factors go together. That matters
        with few visits, where a variable person's slope is less certain and so their mean hazard is higher.
        """
        total, to_z, skews = np.zeros(len(found.loglik)), {}, {}
        for place, factor in self._others.items() if len(self._others) > 1 else ():
            whitening, root = self._roots[place]
            precision = gram(solve_lower(root, _IDENTITY.repeat(len(total), axis=2)))
            to_z[place] = np.tensordot(rows[place], np.einsum("ijn,jkn->ikn", precision, whitening), (0, 1))
            skews[place] = factor.third_moments()
        with_z = {place: np.einsum("abn,bin->ain", found.covariance, own) for place, own in to_z.items()}
        for one, other in combinations(to_z, 2):
            between, carried = np.einsum("ain,ajn->ijn", with_z[one], to_z[other]), skews[one]
            for _ in range(3):
                carried = np.einsum("ibcn,ijn->bcjn", carried, between)
            total += np.einsum("abcn,abcn->n", carried, skews[other]) / 6
        return total

    def by_rows(self, rows: Floats, found: Integral, summed: bool) -> Floats:
        """Returns the derivatives by each factor's W, for each person or, if `summed`, for them all as one."""
        pulls = self.shifts - (self.precisions * (rows @ found.mean)[:, None]).sum(axis=2)
        if summed:
            spread = np.tensordot(self.precisions, found.covariance, (3, 2))
            return np.asarray(pulls @ found.mean.T - np.einsum("fijab,fja->fib", spread, rows))[..., None]
        spread = np.einsum("fijn,fjbn->fibn", self.precisions, np.tensordot(rows, found.covariance, 1))
        return np.asarray(pulls[:, :, None] * found.mean - spread)
