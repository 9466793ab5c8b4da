"""The joint model's data, and the same on a scale where every parameter is of order one."""

from dataclasses import dataclass

import numpy as np

from longsurv.engines.newton import independent, standardise
from longsurv.kernels.joint import EVENT, MEAN_TIME, MEAN_VALUE, OWN_SLOPE, RSS, TIME_SPREAD, VISITS
from longsurv.model.arrays import Flags, Floats


@dataclass(frozen=True)
class Survival:
    event: Flags
    exposure: Floats
    """Years at risk, with a row per piece of the baseline hazard and a column per subject."""
    piece_events: Floats
    z: Floats


def piecewise(entry: Floats, exit: Floats, event: Flags, z: Floats, cuts: Floats, tolerance: float) -> Survival:
    """Pieces are closed on the right."""
    edges = np.concatenate([[-np.inf], cuts, [np.inf]])[:, None]
    exposure = np.maximum(np.minimum(exit, edges[1:]) - np.maximum(entry, edges[:-1]), 0)
    piece = np.searchsorted(cuts, exit[event] - tolerance)
    return Survival(event, exposure, np.bincount(piece, minlength=len(cuts) + 1).astype(float), z)


class Predictors:
    """Standardised covariates, with a row for each that adds something to those before it."""

    def __init__(self, x: Floats) -> None:
        standard = standardise(x)
        self.kept = independent(standard.x.T @ standard.x, len(x))[1:]
        self.constant = standard.constant
        self.values = np.ascontiguousarray(standard.x[:, 1:][:, self.kept].T)
        self.mean, self.sd = standard.mean[self.kept], standard.sd[self.kept]

    def __len__(self) -> int:
        return len(self.values)


def _mean_and_sd(visits: Floats, means: Floats, within: Floats) -> tuple[float, float]:
    mean = visits @ means / visits.sum()
    return float(mean), float(np.sqrt((visits @ (means - mean) ** 2 + within.sum()) / visits.sum()))


class Problem:
    """`lines` has a column per subject: visits, mean time, mean value, spread of time, slope and RSS."""

    def __init__(self, lines: Floats, x: Floats, survival: Survival | None) -> None:
        visits, spread = lines[VISITS], lines[TIME_SPREAD]
        self.time_mean, self.time_sd = _mean_and_sd(visits, lines[MEAN_TIME], spread)
        within = lines[RSS] + spread * lines[OWN_SLOPE] ** 2
        self.value_mean, self.value_sd = _mean_and_sd(visits, lines[MEAN_VALUE], within)
        self.data = np.zeros((7, lines.shape[1]))
        self.data[VISITS] = visits
        self.data[MEAN_TIME] = (lines[MEAN_TIME] - self.time_mean) / self.time_sd
        self.data[MEAN_VALUE] = (lines[MEAN_VALUE] - self.value_mean) / self.value_sd
        self.data[TIME_SPREAD] = spread / self.time_sd**2
        self.data[OWN_SLOPE] = lines[OWN_SLOPE] * self.time_sd / self.value_sd
        self.data[RSS] = lines[RSS] / self.value_sd**2
        self.x = Predictors(x)
        self.survival = survival
        self.z = Predictors(np.empty((len(x), 0)) if survival is None else survival.z)
        # A piece without events has a hazard of exactly zero, and so needs no parameter.
        self.pieces = np.zeros(0, bool) if survival is None else survival.piece_events > 0
        if survival is not None:
            self.data[EVENT] = survival.event

    def __len__(self) -> int:
        return int(self.data.shape[1])

    @property
    def to_own_units(self) -> Floats:
        """Maps standardised (level at the mean time, slope, log variance) to (level at 0, slope per year, same)."""
        per_year = self.value_sd / self.time_sd
        return np.array([[self.value_sd, -per_year * self.time_mean, 0], [0, per_year, 0], [0, 0, 1]])
