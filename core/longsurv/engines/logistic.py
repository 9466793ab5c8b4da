"""Logistic regression: statsmodels' model, under our own checks for rank and separation."""

import numpy as np
from statsmodels.discrete.discrete_model import Logit

from longsurv.engines.newton import Maximum, Regression, maximise, standardise
from longsurv.model.arrays import Flags, Floats

_WORTH_A_PILOT = 50_000


def _maximise(x: Floats, event: Flags, start: Floats | None = None) -> Maximum:
    model = Logit(event.astype(float), x, hasconst=True, check_rank=False)
    if start is None:
        start = np.zeros(x.shape[1])
        start[0] = np.log(event.sum() / (~event).sum())
    return maximise(lambda beta: (model.loglike(beta), model.score(beta), -model.hessian(beta)), start, event.sum())


def fit_logistic(x: Floats, event: Flags) -> Regression:
    """The intercept is fitted and not returned."""
    standard = standardise(x)
    start = None
    if len(x) > _WORTH_A_PILOT and (thinning := len(x) // (5 * int(event.sum())) | 1) > 3:
        # All the events and a sample of the rest give nearly the same slopes, and save half of the full passes.
        sample = event | (np.random.default_rng(0).random(len(x)) < 1 / thinning)
        pilot = _maximise(standard.x[sample], event[sample])
        if pilot.free.all() and not pilot.infinite.any():
            start = pilot.beta - np.log(thinning) * (np.arange(len(pilot.beta)) == 0)
    return _maximise(standard.x, event, start).regression(standard)
