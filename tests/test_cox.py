import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from longsurv.stats.cox import CoxModel
from longsurv.stats.matrix import Matrix
from support import DATA


def model_of(start, stop, event, x, **options):
    arrays = (np.array(values, float) for values in (start, stop))
    return CoxModel(*arrays, np.array(event, bool), Matrix.of(np.array(x, float).reshape(len(stop), -1)), **options)


def at(model, beta):
    """The log-likelihood, score and information at a coefficient in the predictor's own units."""
    (sd,) = model.standard.sd
    loglik, score, information = model.evaluate(np.array([beta * sd]))
    return loglik, score[0] * sd, information[0, 0] * sd**2


def test_three_people_by_hand():
    # With r = exp(beta), L = r / (2r + 1) * 1 / (r + 1), which is greatest where 2r² = 1.
    model = model_of([0, 0, 0], [1, 2, 3], [1, 1, 0], [1, 0, 1])
    assert at(model, 0) == pytest.approx((-np.log(6), 1 / 3 - 1 / 2, 2 / 9 + 1 / 4))
    r = np.sqrt(0.5)
    fit = model.fit()
    assert fit.beta[0] == pytest.approx(np.log(r))
    assert 1 / fit.covariance[0, 0] == pytest.approx(2 * r / (2 * r + 1) ** 2 + r / (r + 1) ** 2, rel=1e-4)


@pytest.mark.parametrize(("ties", "second_risk_set"), [("breslow", 2 * 2 + 1), ("efron", 2 * 2 + 1 - (2 + 1) / 2)])
def test_tied_deaths_by_hand(ties, second_risk_set):
    # Risks are 2, 1 and 2, and the first two die together.
    model = model_of([0, 0, 0], [1, 1, 2], [1, 1, 0], [1, 0, 1], ties=ties)
    assert at(model, np.log(2))[0] == pytest.approx(np.log(2 / 5) + np.log(1 / second_risk_set))


def test_intervals_are_open_on_the_left():
    # The third row starts at the first death, and so is at risk only for the second.
    model = model_of([0, 0, 1], [1, 2, 3], [1, 1, 0], [1, 0, 1])
    assert at(model, np.log(2))[0] == pytest.approx(np.log(2 / 3) + np.log(1 / 3))


def test_near_ties_are_ties():
    exact = model_of([0, 0, 0.3, 0], [0.3, 0.3, 2, 2], [1, 1, 0, 0], [1, 0, 1, 3])
    near = model_of([0, 0, 0.3 - 1e-12, 0], [0.1 + 0.2, 0.3, 2, 2], [1, 1, 0, 0], [1, 0, 1, 3])
    assert at(near, 0.4) == pytest.approx(at(exact, 0.4), rel=1e-12)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_weights_strata_clusters_and_baseline_match_r(ties):
    rows, expected = pd.read_csv(DATA / "cox-rows.csv"), json.loads((DATA / "r-cox.json").read_text())[ties]
    options = {"strata": rows.stratum.to_numpy(copy=True), "weights": rows.weight.to_numpy(), "ties": ties}
    model = model_of(rows.start, rows.stop, rows.event, rows[["a", "b"]], **options)
    fit = model.fit()
    assert fit.beta == pytest.approx(expected["beta"], rel=1e-6)
    assert fit.loglik == pytest.approx(expected["loglik"])
    assert fit.covariance.ravel() == pytest.approx(expected["model"], rel=1e-4)
    assert model.fit(rows.id.to_numpy()).covariance.ravel() == pytest.approx(expected["robust"], rel=1e-4)
    at_zero = model.baseline(model.beta) * np.exp(-fit.beta @ model.standard.mean)
    assert at_zero == pytest.approx(expected["baseline"], rel=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_extreme_predictors_lose_no_precision(seed):
    random = np.random.default_rng(seed)
    start = random.uniform(0, 5, 300)
    stop, event, x = start + random.uniform(0.05, 1, 300), random.random(300) < 0.4, random.normal(size=300)
    x[:12] = [-3000, 1100, 800, -900, 40, 35, -50, 300, 20, 25, 600, 18]
    loglik = score = information = 0
    for death in np.flatnonzero(event):
        values = x[(start < stop[death]) & (stop >= stop[death])]
        shares = np.exp(values - logsumexp(values))
        loglik += x[death] - logsumexp(values)
        score += x[death] - shares @ values
        information += shares @ (values - shares @ values) ** 2
    assert at(model_of(start, stop, event, x), 1.0) == pytest.approx((loglik, score, information), rel=1e-6)
