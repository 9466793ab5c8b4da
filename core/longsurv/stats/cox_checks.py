"""The proportional-hazards test as R's cox.zph does it, scaled Schoenfeld residuals, and concordance."""

from collections.abc import Sequence

import numpy as np

from longsurv.kernels.cox import concordant_pairs
from longsurv.stats.cox import CoxModel
from longsurv.stats.splines import natural_spline
from longsurv.stats.survival import product_limit
from longsurv.support.arrays import Floats

_MOST_POINTS = 400


def concordance(model: CoxModel) -> float:
    """Within strata, as R's concordance of a Cox model."""
    score = model.linear_predictor(model.beta).round(11)
    above, level, below = concordant_pairs(score, np.unique(score[model.deaths]), model.event, model.first, model.end)
    return float((above + level / 2) / max(above + level + below, 1))


class Proportionality:
    """Score tests for coefficients that change with time, on the Kaplan-Meier scale of time."""

    def __init__(self, model: CoxModel, start: Floats, stop: Floats) -> None:
        self._model = model
        ties = np.diff(model.offsets)
        self._time = np.repeat(model.times, ties)
        scaled = 1 - product_limit(model.times, self._time, start, stop)
        # Centring matters only in a ridge regression, whose score at the fit is not 0.
        scaled -= np.average(scaled, weights=ties)
        self._scaled = np.repeat(scaled, ties)
        self._residuals = model.schoenfeld_residuals()
        self._information = [model.information(scaled**power) for power in range(3)]
        self._information[0] += np.diag(model.penalty)

    def test(self, columns: Sequence[int]) -> float:
        """The chi-square for these columns together."""
        plain, once, twice = self._information
        score, cross = (self._scaled @ self._residuals)[columns], once[:, columns]
        variance = twice[np.ix_(columns, columns)] - cross.T @ np.linalg.solve(plain, cross)
        return float(score @ np.linalg.pinv(variance) @ score)

    def plot(self, column: int) -> tuple[Floats, Floats]:
        """Rows of time and scaled residual; and rows of time and a smooth of the coefficient with its 95% limits."""
        model, variance, events = self._model, np.linalg.inv(self._information[0]), len(self._time)
        sd = model.standard.sd[column]
        values = (model.beta[column] + events * self._residuals @ variance[column]) / sd
        knots = np.unique(np.quantile(self._scaled, [0, 1 / 3, 2 / 3, 1]))
        basis = np.column_stack([np.ones(events), natural_spline(self._scaled, knots)])
        inverse = np.linalg.pinv(basis.T @ basis)
        shown = np.argsort(self._time, kind="stable")[np.unique(np.linspace(0, events - 1, _MOST_POINTS).astype(int))]
        smooth = basis[shown] @ inverse @ (basis.T @ values)
        margin = (
            1.96
            * np.sqrt(events * variance[column, column] * ((basis[shown] @ inverse) * basis[shown]).sum(axis=1))
            / sd
        )
        return np.array([self._time[shown], values[shown]]), np.array(
            [self._time[shown], smooth, smooth - margin, smooth + margin]
        )
