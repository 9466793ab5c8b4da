"""The likelihoods of real markers, and of several together, against brute force and against their own differences."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from longsurv import api
from longsurv.kernels import effects, kalman
from longsurv.methods.extended.likelihood import RULES, Likelihood
from longsurv.methods.extended.model import ExtendedModel
from longsurv.methods.extended.need import settled
from longsurv.methods.joint.likelihood import hermite
from longsurv.stats import student
from marker_cohorts import TRUTHS, Truth, drawn
from support import PLAIN, numbers, simulated

ROOT = np.array([[0.7, 0, 0], [0.3, 0.9, 0], [-0.05, 0.1, 0.3]])
"""Of the covariance of variability, level and slope."""
TIME = np.array([-1.0, -0.4, 0.1, 0.5, 1.2])
Y = np.array([0.2, 0.9, 0.4, 3.5, 1.1])
BOUNDS = {
    "exact": (Y, Y),
    "a ceiling": (Y.clip(max=1), np.where(Y > 1, np.inf, Y)),
    "rounded": (Y.round() - 0.5, Y.round() + 0.5),
    "all under a floor": (np.full(5, -np.inf), np.full(5, -0.5)),
}
each_kind = pytest.mark.parametrize("kind", BOUNDS)
each_tails = pytest.mark.parametrize("tails", [None, 0.25])


def visits_of(kind):
    return kalman.Visits(np.array([0, 5]), TIME, *BOUNDS[kind], np.linspace(0.15, 0.3, 5), np.zeros(5))


def on_a_grid(visits, tails):
    """Returns the log-likelihood, and the posterior means of u, z0 and z1."""
    axis = np.linspace(-5.5, 5.5, 61)
    z = np.stack(np.meshgrid(axis, axis, axis), -1).reshape(-1, 3)
    variability, level, slope = (z @ ROOT.T).T[:, :, None]
    law, sd = stats.t(student.freedom(tails)) if tails else stats.norm(), np.sqrt(visits.variance * np.exp(variability))
    low, high = ((bound - level - slope * TIME) / sd for bound in (visits.low, visits.high))
    is_exact = visits.low == visits.high
    chances = [
        *(law.pdf(low[:, is_exact]) / sd[:, is_exact]).T,
        *(law.cdf(high[:, ~is_exact]) - law.cdf(low[:, ~is_exact])).T,
    ]
    weights = np.prod(chances, axis=0) * stats.norm.pdf(z).prod(axis=1) * (axis[1] - axis[0]) ** 3
    return np.log(weights.sum()), weights @ z / weights.sum()


@each_kind
@each_tails
def test_both_integrators_match_a_plain_grid(kind, tails):
    visits = visits_of(kind)
    loglik, means = on_a_grid(visits, tails)
    prior, errors = np.column_stack([np.zeros(3), ROOT])[None], student.errors(tails, has_intervals=True)
    (found,), _, _ = effects.integrate(visits, prior, errors, np.array([[0.0, 1.0]]), hermite(17), hermite(17))
    assert found[effects.LOGLIK] == pytest.approx(loglik, abs=1e-3)
    assert found[effects.MEANS : effects.COVARIANCES] == pytest.approx(means, abs=3e-3)

    # The filter is exact for normal errors and exact values. Otherwise it replaces each posterior by a normal.
    theta = np.array([*ROOT[:, 0], *ROOT[1:, 1], ROOT[2, 2], 0, 0, tails or 0])
    arguments = visits, theta, np.linspace(-5, 5, 32), student.mixture(tails) if tails else student.NORMAL
    assert kalman.likelihood(*arguments)[0][0] == pytest.approx(
        loglik, abs=1e-4 if (kind, tails) == ("exact", None) else 0.06
    )
    assert kalman.running_posteriors(*arguments)[kalman.VARIABILITY, -1] == pytest.approx(
        ROOT[0, 0] * means[0], abs=0.03
    )


@each_kind
def test_the_filters_gradient(kind):
    visits, theta = visits_of(kind), np.array([0.7, 0.3, -0.1, 0.8, 0.15, 0.3, 0.2, 0.3, 0.2])

    def loglik(theta):
        return kalman.likelihood(visits, theta, np.linspace(-5, 5, 32), student.mixture(theta[kalman.TAILS]))

    differences = [(loglik(theta + step)[0][0] - loglik(theta - step)[0][0]) / 2e-5 for step in 1e-5 * np.eye(9)]
    assert loglik(theta)[1][0] == pytest.approx(differences, abs=1e-6)


MODELS = {
    "every trait": {
        "errors": "t",
        "ceiling": 11,
        "power": 0.5,
        "variance_follows": "time,first-visits,level",
        "visit_covariates": "device",
        "spline_df": 2,
        "association": "current",
    },
    "rounding": {"rounding": "interval", "resolution": 0.5, "baseline": "weibull"},
    "two markers": {"markers": "z", "association": "current", "adjust": "treated", "updated": "treated"},
    "two, constant": {"markers": "z", "constant_variance": True, "competing_value": 2, "entry": "entry"},
    "curve of level": {"level_df": 2, "association": "current"},
}


@pytest.mark.parametrize("name", MODELS)
def test_the_extended_models_gradient(name):
    data = drawn(TRUTHS["two markers"], 0, 80)
    data = data.assign(event=data.event * (1 + data.id % 2), entry=(data.id % 3) * data.futime / 10)
    results = api.fit(data, **PLAIN, **MODELS[name], accept="all", methods="joint")
    likelihood = Likelihood(ExtendedModel(settled(results.cohort, results.filled), results.filled, with_event=True))
    theta = results["joint"].optimum.theta + 0.02
    gradient = likelihood.evaluate(theta, RULES[2])[1]
    for step in 1e-3 * np.random.default_rng(0).normal(size=(4, len(theta))):
        higher, lower = (likelihood.evaluate(theta + sign * step, RULES[2])[0] for sign in (1, -1))
        assert gradient @ step == pytest.approx((higher - lower) / 2, abs=2e-3 * np.linalg.norm(gradient * step))
    penalty = gradient - likelihood.each(theta, RULES[2]).scores.sum(axis=1)
    assert np.count_nonzero(abs(penalty) > 0.01) <= len(likelihood.model.diagonal)


def by_monte_carlo(rows, fit, normals):
    """Returns one person's log-likelihood under the reported parameters of two markers with current values."""
    names = [f"{marker} {term}" for marker in "yz" for term in ("level", "slope", "variability")]
    sd, correlation = [e.value for own in fit.by_marker for e in own.parameters["spread"]], np.eye(6)
    for marker, own in zip("yz", fit.by_marker, strict=True):
        for estimate in own.parameters["correlation"]:
            i, j = (names.index(f"{marker} {term}") for term in estimate.term.key.split(" and "))
            correlation[i, j] = correlation[j, i] = estimate.value
    for estimate in fit.parameters["between markers"]:
        i, j = map(names.index, estimate.term.key.split(" and "))
        correlation[i, j] = correlation[j, i] = estimate.value
    drawn_effects = (normals @ np.linalg.cholesky(correlation * np.outer(sd, sd)).T).reshape(-1, 2, 3)
    exit, event = rows[["futime", "event"]].iloc[0]
    edges = np.append(rows.time, exit)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    times = np.append(edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2, exit)
    treated = np.append(rows.treated.to_numpy().repeat(4), rows.treated.iloc[-1])
    logs, log_hazard = 0, np.log(fit.parameters["baseline"][0].value) + fit["treated"].value * treated
    for marker, own, (level, slope, variability) in zip(
        "yz", fit.by_marker, drawn_effects.transpose(1, 2, 0)[..., None], strict=True
    ):
        intercept, trend, log_variance = (estimate.value for estimate in own.parameters["marker"])
        seen = rows.dropna(subset=marker)
        mean = intercept + level + (trend + slope) * seen.time.to_numpy()
        logs = logs + stats.norm.logpdf(seen[marker].to_numpy(), mean, np.exp((log_variance + variability) / 2)).sum(
            axis=1
        )
        log_hazard = log_hazard + own["level"].value * (intercept + level + (trend + slope) * times)
        log_hazard = log_hazard + own["slope"].value * (trend + slope) + own["variability"].value * variability
    cumulative = np.exp(log_hazard[:, :-1]) @ (np.diff(edges)[:, None] * weights / 2).ravel()
    return logsumexp(logs + event * log_hazard[:, -1] - cumulative) - np.log(len(normals))


def test_two_markers_with_an_updated_covariate_match_monte_carlo():
    data = drawn(Truth({"association": "current"}, ratios=(0.5, 0, 0.5, -0.3, 0, 0.5), treatment=-0.7), 1, 400)
    # Few visits leave a posterior wide enough for plain Monte Carlo, and are the hardest case for propagation.
    data = data[data.time.isin([0, 2, 4])]
    options = {"markers": "z", "association": "current", "hazard_covariates": "treated", "marker_covariates": ()}
    results = api.fit(data, **PLAIN, **options, adjust="treated", updated="treated", cuts="none", methods="joint")
    likelihood = Likelihood(ExtendedModel(settled(results.cohort, results.filled), results.filled, with_event=True))
    fit = results["joint"]
    each = pd.Series(likelihood.each(fit.optimum.theta, RULES[2]).loglik, results.cohort.ids.astype(int))
    assert each.sum() == pytest.approx(fit.statistics["Log-likelihood"], abs=0.1)
    normals = stats.norm.ppf(stats.qmc.Sobol(6, seed=0).random(2**17))
    errors = [each[person] - by_monte_carlo(data[data.id == person], fit, normals) for person in range(20)]
    assert np.median(np.abs(errors)) < 0.01 and max(np.abs(errors)) < 0.08


@pytest.mark.parametrize("form", [{}, {"association": "current", "baseline": "weibull"}, {"age_scale": "age"}])
def test_on_gaos_marker_the_extended_model_is_the_fast_kernels(form):
    """A ceiling that no value reaches sends the same model through the other integrator."""
    data = simulated(lead_in=0, event_rate=0.4).assign(age=lambda rows: 50 + rows.id % 3)
    fast, extended = (
        api.fit(data, **PLAIN, **form, **more, adjust="x", methods="joint,rc") for more in ({}, {"ceiling": 1000})
    )
    assert extended["joint"].choice is not None and fast["joint"].choice is None
    assert (abs(numbers(fast) - numbers(extended)) < 0.1 * numbers(fast)[:, 1:]).all()
    assert extended["joint"].statistics["Log-likelihood"] == pytest.approx(
        fast["joint"].statistics["Log-likelihood"], abs=0.05
    )
    risks = [
        api.to_frame(api.predict(own, data[data.time < 1], horizons=[2]))[["risk", "lower", "upper"]]
        for own in (fast, extended)
    ]
    assert risks[0].to_numpy() == pytest.approx(risks[1].to_numpy(), abs=5e-3, nan_ok=True)
