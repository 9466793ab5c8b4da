from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from longsurv import api
from longsurv.methods.extended.need import settled
from longsurv.methods.joint.likelihood import Likelihood, moment_estimates
from longsurv.methods.joint.model import prepare
from longsurv.methods.plan import Plan
from longsurv.studies.joint_checks.diagnostics import diagnostics
from longsurv.studies.predict.forecast import Forecaster
from support import PLAIN, said, simulated


@pytest.fixture(scope="module")
def study():
    data = simulated(3, subjects=150, lead_in=0, spacing=1, jitter=0.2, missed=0.2, event_rate=0.5)
    # Everyone's first visit comes after time 0, so the hazard accrues late.
    data = data.assign(time=data.time + 0.3, futime=data.futime + 0.3)
    return data, api.fit(data, **PLAIN, adjust="x", cuts="2", resolution=1e-9, methods="joint")


def on_a_grid(rows, fit):
    """Returns one person's joint density on a plain grid in all three effects, and the grid's points."""
    marker = [estimate.value for estimate in fit.parameters["marker"]]
    sd, (a, b, c), hazards = ([e.value for e in fit.parameters[part]] for part in ("spread", "correlation", "baseline"))
    covariance = np.array([[1, a, b], [a, 1, c], [b, c, 1]]) * np.outer(sd, sd)
    axis = np.linspace(-5.5, 5.5, 56)
    grid = np.stack(np.meshgrid(axis, axis, axis), -1).reshape(-1, 3)
    effects = grid @ np.linalg.cholesky(covariance).T
    logs = multivariate_normal(np.zeros(3)).logpdf(grid) + 3 * np.log(axis[1] - axis[0])
    x, exit, event = rows[["x", "futime", "event"]].iloc[0]
    for time, value in zip(rows.time, rows.y, strict=True):
        mean = marker[0] + marker[1] * time + marker[3] * x + effects[:, 0] + effects[:, 1] * time
        logs += norm.logpdf(value, mean, np.exp((marker[2] + effects[:, 2]) / 2))
    predictor = fit["x"].value * x + effects @ [fit[term].value for term in ("level", "slope", "variability")]
    exposure = hazards[0] * (min(exit, 2) - rows.time.min()) + hazards[1] * max(exit - 2, 0)
    weights = np.exp(logs + event * (np.log(hazards[int(exit > 2)]) + predictor) - exposure * np.exp(predictor))
    return weights, effects + np.array([marker[0] + marker[3] * x, marker[1], marker[2]])


def by_brute_force(rows, fit):
    """Returns one person's log-likelihood and posterior means."""
    weights, effects = on_a_grid(rows, fit)
    return np.log(weights.sum()), weights @ effects / weights.sum()


def test_likelihood_and_each_persons_effects_match_brute_force(study):
    data, results = study
    logliks, effects = zip(*(by_brute_force(rows, results["joint"]) for _, rows in data.groupby("id")), strict=True)
    assert results["joint"].statistics["Log-likelihood"] == pytest.approx(sum(logliks), abs=0.01)
    assert results["joint"].summaries.values == pytest.approx(np.array(effects), abs=0.005)


def test_residuals_match_brute_force(study):
    data, results = study
    expected = []
    for _, rows in data.groupby("id"):
        level, slope, log_variance = by_brute_force(rows, results["joint"])[1]
        expected += list((rows.y - level - slope * rows.time) / np.exp(log_variance / 2))
    found = diagnostics(Plan(settled(results.cohort, results.filled), results.filled), results["joint"])
    assert found["residuals"][2] == pytest.approx(expected, abs=0.005)


@pytest.fixture(scope="module")
def forecast(study):
    """Returns one person's rows as if they were censored at their last visit, and the forecast made then."""
    data, results = study
    rows = next(rows for _, rows in data.groupby("id") if len(rows) == 3)
    person = results.cohort.take(np.flatnonzero(results.cohort.ids.astype(float) == rows.id.iloc[0]))
    return rows.assign(futime=rows.time.max(), event=0), Forecaster.of(results.cohort, results.filled).forecast(
        person, 2
    )


def test_the_trajectory_and_its_band_match_brute_force(study, forecast):
    rows, found = forecast
    weights, effects = on_a_grid(rows, study[1]["joint"])
    values = effects[:, :1] + effects[:, 1:2] * found.grid[::20]
    mean = weights @ values / weights.sum()
    sd = np.sqrt(weights @ (values - mean) ** 2 / weights.sum())
    assert found.tracks[0].bands[-1, :, ::20] == pytest.approx(mean + np.outer([-1.96, 0, 1.96], sd), abs=0.01)


def test_a_risk_matches_brute_force(study, forecast):
    rows, found = forecast
    now, later = (on_a_grid(rows.assign(futime=rows.futime + years), study[1]["joint"])[0].sum() for years in (0, 2))
    assert found.risks[-1, 0, -1] == pytest.approx(1 - later / now, abs=5e-4)


def test_a_risks_limits_are_those_of_an_exponential_model_when_the_marker_is_left_out():
    data = simulated(subjects=200, lead_in=0, event_rate=0.4)
    results = api.fit(data, **PLAIN, methods="joint", cuts="none", leave_out="level,slope,variability")
    people = data.groupby("id").first()
    # The log of a constant hazard has the standard error 1 / sqrt(events).
    hazard = people.event.sum() / people.futime.sum() * np.exp(np.array([0, -1.96, 1.96]) / people.event.sum() ** 0.5)
    risks = api.to_frame(api.predict(results, data[data.time < 1], horizons=[2]))
    assert risks.loc[0, ["risk", "lower", "upper"]].tolist() == pytest.approx(-np.expm1(-2 * hazard), abs=2e-4)


def test_a_risks_limits_have_the_spread_of_risks_under_the_estimates_own_uncertainty(study, forecast):
    results, (rows, found) = study[1], forecast
    person = results.cohort.take(np.flatnonzero(results.cohort.ids.astype(float) == rows.id.iloc[0]))
    forecaster = Forecaster.of(results.cohort, results.filled)
    optimum, changes = forecaster.model.solution.optimum, []
    for step in 1e-3 * np.linalg.cholesky(optimum.covariance).T:
        solution = replace(forecaster.model.solution, optimum=replace(optimum, theta=optimum.theta + step))
        risk = replace(forecaster, model=replace(forecaster.model, solution=solution)).risks(
            person, forecaster.now(person), np.array([2.0])
        )[0, 0, 0]
        changes.append(1e3 * np.log(np.log1p(-risk) / np.log1p(-found.risks[-1, 0, -1])))
    _, lower, upper = np.log(-np.log1p(-found.risks[-1, :, -1]))
    assert upper - lower == pytest.approx(2 * 1.96 * np.linalg.norm(changes), rel=0.01)


@pytest.mark.parametrize("with_event", [True, False])
@pytest.mark.parametrize("association", [0.3, 0.0])
def test_gradient_and_information_match_differences(study, with_event, association):
    plan = Plan.of(study[1].cohort, study[1].analysis)
    likelihood, rule = Likelihood(prepare(plan.cohort, plan.analysis, with_event).problem), (49, 19)
    theta = moment_estimates(likelihood.problem)
    theta[3:] += association * np.random.default_rng(0).uniform(-1, 1, len(theta) - 3)
    _, gradient, information = likelihood.curvature(theta, rule)
    pairs = [
        [likelihood.evaluate(theta + sign * nudge, rule) for sign in (1, -1)] for nudge in 1e-5 * np.eye(len(theta))
    ]
    assert gradient == pytest.approx([(up[0] - down[0]) / 2e-5 for up, down in pairs], rel=1e-5, abs=1e-4)
    assert information == pytest.approx(np.array([(down[1] - up[1]) / 2e-5 for up, down in pairs]), rel=1e-3, abs=0.02)


def test_parameters_match_a_separate_implementation(pbc_results):
    fit = pbc_results["joint"]
    values = {part: [estimate.value for estimate in estimates] for part, estimates in fit.parameters.items()}
    assert fit.statistics["Log-likelihood"] == pytest.approx(-1720.299, abs=0.005)
    assert fit.statistics["AIC"] == pytest.approx(2 * 1720.299 + 2 * 21, abs=0.01)
    assert values["marker"][2] == pytest.approx(-2.2965, abs=0.001)
    assert values["spread"] == pytest.approx([0.9760, 0.1671, 0.9063], abs=0.001)
    assert values["correlation"] == pytest.approx([0.542, 0.430, 0.660], abs=0.002)
    assert all(e.lower < e.value < e.upper for estimates in fit.parameters.values() for e in estimates)


def test_a_variance_of_zero_is_explained_and_the_rest_is_estimated():
    data = simulated(1, subjects=300)
    # Taking away each person's own slope leaves less spread in slopes than chance alone would give.
    centred = data.time - data.groupby("id").time.transform("mean")
    data["y"] -= (
        centred * (centred * data.y).groupby(data.id).transform("sum") / (centred**2).groupby(data.id).transform("sum")
    )
    for fit in api.fit(data, **PLAIN, methods="joint,rc").fits.values():
        assert fit["slope"].value is None
        assert "slope is not estimable" in said(fit)
        assert fit["level"].value > 0 and fit["variability"].se < 1


def test_a_correlation_of_one_is_explained():
    scenario = {"sd_slope": 0.8, "level_slope": 0.9999, "level_variability": 0, "slope_variability": 0}
    fits = [api.fit(simulated(seed, **scenario), **PLAIN, adjust="x", methods="rc")["rc"] for seed in range(6)]
    assert not any(fit.failed for fit in fits)
    at_the_boundary = [fit for fit in fits if None in (fit["level"].value, fit["slope"].value)]
    assert at_the_boundary and all("a correlation has gone to 1" in said(fit) for fit in at_the_boundary)


def test_a_fit_that_does_not_converge_shows_no_number(pbc, monkeypatch):
    monkeypatch.setattr("longsurv.stats.bfgs._MOST_STEPS", 0)
    results = api.fit(simulated(), **PLAIN, methods="prospective,joint,tdcm")
    for method in ("prospective", "joint"):
        assert results[method].failed and "did not converge" in said(results[method])
    assert not results["tdcm"].failed


def test_a_piece_without_events_changes_no_ratio():
    data = simulated()
    last_event = data.futime[data.event == 1].max()
    cut_short = data[data.time < last_event].assign(futime=data.futime.clip(upper=last_event))
    expected = api.fit(cut_short, **PLAIN, methods="joint", cuts="none", resolution=1e-6)["joint"]
    fit = api.fit(data, **PLAIN, methods="joint", cuts=[last_event], resolution=1e-6)["joint"]
    assert fit["variability"].value == pytest.approx(expected["variability"].value, abs=1e-3)
    assert fit.parameters["baseline"][1].value is None and "has no events" in said(fit)
