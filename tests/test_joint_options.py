import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from joint_cohorts import FORMS, drawn, errors, estimates, fitted, present
from longsurv import api
from longsurv.methods.joint.likelihood import Likelihood, moment_estimates
from longsurv.methods.joint.model import prepare
from longsurv.methods.plan import Plan
from support import DATA, PBC, PLAIN

each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


def values_of(estimates):
    return np.array([estimate.value or 0 for estimate in estimates])


def bend(data, coefficients):
    """Harrell's restricted cubic spline, less its line."""
    knots = np.quantile(data.time, np.linspace(0.025, 0.975, len(coefficients) + 2))

    def curve(time):
        cubes = np.maximum(np.subtract.outer(time, knots), 0) ** 3
        last = np.outer(cubes[:, -2], knots[-1] - knots[:-2]) - np.outer(cubes[:, -1], knots[-2] - knots[:-2])
        return (cubes[:, :-2] - last / (knots[-1] - knots[-2])) @ coefficients / np.ptp(knots) ** 2

    return curve


def baseline_of(estimates, event_times, kind):
    values = values_of(estimates)
    if kind == "piecewise":
        cuts = [float(estimate.term.key.split()[2]) for estimate in estimates[:-1]]
        return lambda time: values[np.searchsorted(cuts, time)]
    knots = np.quantile(event_times, np.linspace(0.05, 0.95, len(values) - (kind == "weibull")))
    if kind == "weibull":
        return lambda time: values[0] * (time / knots[0]) ** (values[-1] - 1)
    spline = CubicSpline(knots, np.log(values), bc_type="natural")
    return lambda time: np.exp(spline(inside := time.clip(knots[0], knots[-1])) + spline(inside, 1) * (time - inside))


def by_brute_force(data, fit, form):
    """The log-likelihood from the reported parameters, on plain grids in the effects and in time."""
    parts = {part: values_of(own) for part, own in (fit.parameters | {"ratio": fit.estimates}).items()}
    intercept, trend, log_variance, beta, *spline = parts["marker"]
    (a, b, c), curve = parts["correlation"], bend(data, spline)
    root = parts["spread"][:, None] * np.linalg.cholesky([[1, a, b], [a, 1, c], [b, c, 1]])
    axes = [
        np.linspace(-5.5, 5.5, count if has else 1) * has
        for count, has in zip((70, 70, 22), present(form), strict=True)
    ]
    z0, z1, z2 = np.meshgrid(*axes, indexing="ij", sparse=True)
    prior = np.exp(-(z0**2 + z1**2 + z2**2) / 2)
    b0, b1, b2 = root[0, 0] * z0, root[1, 0] * z0 + root[1, 1] * z1, root[2, 0] * z0 + root[2, 1] * z1 + root[2, 2] * z2
    people = data.groupby("id").first()
    causes = [
        (
            parts[f"{name}ratio"],
            baseline_of(
                fit.parameters[f"{name}baseline"], people.futime[people.event == at], form.get("baseline", "piecewise")
            ),
        )
        for at, name in enumerate(["", "competing "][: 1 + ("competing_value" in form)], 1)
    ]
    total = 0
    for _, rows in data.groupby("id"):
        x, exit, event, entry = rows[["x", "futime", "event", "entry"]].iloc[0]
        slope, variance = (
            trend + x * sum(parts.get("by time", ())) + b1,
            log_variance + x * sum(parts.get("variance", ())) + b2,
        )

        def course(time, x=x, slope=slope):
            return intercept + beta * x + b0 + slope * time + curve(time)

        def hazard(g, baseline, time, x=x, slope=slope, course=course):
            rate = slope + (curve(time + 1e-5) - curve(time - 1e-5)) / 2e-5
            marker = g[0] * course(time) + g[1] * rate if "association" in form else g[0] * b0 + g[1] * b1
            return baseline(time) * np.exp(marker + g[3] * x)

        def survival(until, hazard=hazard):
            cuts = [
                float(e.term.key.split()[2])
                for part, own in fit.parameters.items()
                if "baseline" in part and "baseline" not in form
                for e in own[:-1]
            ]
            edges = np.unique(np.clip([0, 0.01, 0.3, 1, 2, 4, until, *cuts], 0, until))
            nodes, weights = np.polynomial.legendre.leggauss(4)
            time = (edges[:-1, None] + np.diff(edges)[:, None] * (nodes + 1) / 2).ravel()
            weights = np.outer(np.diff(edges), weights / 2).ravel()
            return np.exp(-sum((hazard(g, own, time) @ weights)[..., None] * np.exp(g[2] * b2) for g, own in causes))

        squares = ((rows.y.to_numpy() - course(rows.time.to_numpy())) ** 2).sum(axis=-1, keepdims=True)
        density = np.exp(-(squares * np.exp(-variance) + len(rows) * (variance + np.log(2 * np.pi))) / 2)
        if event:
            g, baseline = causes[int(event) - 1]
            density = density * hazard(g, baseline, np.array([exit])) * np.exp(g[2] * b2)
        total += np.log((prior * density * survival(exit)).sum() / (prior * (survival(entry) if entry else 1)).sum())
    return total


@each_form
def test_the_likelihood_matches_brute_force_and_its_gradient_matches_differences(form):
    results = fitted(data := drawn(form, 1, 120), form)
    assert results["joint"].statistics["Log-likelihood"] == pytest.approx(
        by_brute_force(data, results["joint"], form), abs=0.05
    )
    plan = Plan.of(results.cohort, results.analysis)
    likelihood, rule = Likelihood(prepare(plan.cohort, plan.analysis, with_event=True).problem), (25, 19)
    theta = moment_estimates(likelihood.problem)[likelihood.problem.layout.free]
    theta += np.random.default_rng(0).uniform(-0.1, 0.1, len(theta))
    direction = np.random.default_rng(1).standard_normal(len(theta))
    (up, above), (down, below) = (likelihood.evaluate(theta + step * direction, rule) for step in (1e-5, -1e-5))
    _, gradient, information = likelihood.curvature(theta, rule)
    assert gradient @ direction == pytest.approx((up - down) / 2e-5, rel=1e-3)
    assert information @ direction == pytest.approx((below - above) / 2e-5, rel=2e-3, abs=0.3)


@each_form
def test_the_truth_is_recovered(form):
    assert abs(errors(form, [0], people=1200)).max() < 3.3


def test_current_value_and_slope_agree_with_jm(pbc):
    """R's JM 1.5-2: weibull-PH-aGH with 15 nodes, and the parameterization "both"."""
    fit = api.fit(pbc, **PBC, methods="joint", association="current", constant_variance=True, baseline="weibull")[
        "joint"
    ]
    assert fit.statistics["Log-likelihood"] == pytest.approx(-1889.420, abs=0.02)
    for term, value, se in ("level", 1.2309, 0.1245), ("slope", 1.8897, 0.9629), ("age", 0.06423, 0.00955):
        assert fit[term].value == pytest.approx(value, abs=0.2 * se) and fit[term].se == pytest.approx(se, rel=0.02)


def test_competing_events_and_variance_covariates_agree_with_jmh():
    """R's JMH 1.0.3 with 6 nodes. Its baselines are nonparametric, so the agreement cannot be exact."""
    fit = api.fit(
        DATA / "competing.csv", **PLAIN, competing_value=2, adjust="x", variance_covariates="x", methods="joint"
    )
    found = estimates(fit["joint"])
    jmh = {
        "ratio": {"level": 0.59917, "slope": 1.31196, "variability": 0.83148, "x": 0.59802},
        "competing ratio": {"level": 0.15834, "slope": -0.95116, "variability": -0.22846, "x": -0.13876},
        "marker": {"intercept": -0.06018, "time": 0.06307, "log variance": -0.91847, "x": 0.45182},
        "variance": {"x": -0.57910},
    }
    gaps = [
        (found[part, term].value - value) / found[part, term].se for part in jmh for term, value in jmh[part].items()
    ]
    assert np.abs(gaps).max() < 0.1
