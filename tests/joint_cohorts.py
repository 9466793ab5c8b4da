"""A known truth for every option of the joint model, drawn with none of the product's code."""

import numpy as np
import pandas as pd

from longsurv import api
from support import PLAIN

SD = np.array([1.0, 0.3, 0.7])
COVARIANCE = np.array([[1, 0.3, 0.2], [0.3, 1, 0.2], [0.2, 0.2, 1]]) * np.outer(SD, SD)
RATIOS = {"ratio": (0.5, 1.0, 0.5, 0.4), "competing ratio": (-0.3, 0.0, 0.3, -0.3)}
FORMS = {
    "competing": {"competing_value": 2},
    "delayed entry": {"entry": "entry"},
    "mean": {"spline_df": 3, "by_time": "x"},
    "variance covariates": {"variance_covariates": "x"},
    "intercept only": {"intercept_only": True},
    "constant variance": {"constant_variance": True},
    "left out": {"leave_out": "slope"},
    "current": {"association": "current"},
    "weibull": {"baseline": "weibull"},
    "spline baseline": {"baseline": "spline"},
    "together": {
        "competing_value": 2,
        "entry": "entry",
        "spline_df": 2,
        "by_time": "x",
        "variance_covariates": "x",
        "association": "current",
        "baseline": "weibull",
    },
}


def present(form):
    return np.array([True, not form.get("intercept_only"), not form.get("constant_variance")])


def truth(form):
    """By part and term."""
    used = np.append(present(form) & [True, "leave_out" not in form, True], True)
    parts = list(RATIOS)[: 1 + ("competing_value" in form)]
    terms = ("level", "slope", "variability", "x")
    known = {(part, terms[at]): RATIOS[part][at] for part in parts for at in np.flatnonzero(used)}
    known |= {("by time", "x"): 0.2} if "by_time" in form else {}
    return known | ({("variance", "x"): -0.5} if "variance_covariates" in form else {})


def drawn(form, seed, people):
    random, known = np.random.default_rng(seed), truth(form)
    x = random.integers(2, size=(people, 1))
    b0, b1, b2 = (random.multivariate_normal(np.zeros(3), COVARIANCE, people) * present(form)).T[:, :, None]
    slope = 0.1 + known.get(("by time", "x"), 0) * x + b1
    step, visits = 0.01, np.arange(0, 8, 0.75)
    grid = np.arange(step / 2, 8, step)
    level, rate = (0.3 * x + b0 + slope * grid, slope) if form.get("association") else (b0, b1)
    failures = []
    for part in RATIOS:
        g = [known.get((part, term), 0) for term in ("level", "slope", "variability", "x")]
        baseline = 0.04 * grid**0.4 if "baseline" in form else 0.06 + 0 * grid
        hazard = baseline * np.exp(g[0] * level + g[1] * rate + g[2] * b2 + g[3] * x) * ((part, "x") in known)
        survived = (hazard.cumsum(axis=1) * step < random.exponential(size=(people, 1))).sum(axis=1)
        failures.append((survived + random.random(people)) * step)
    times = np.array([random.uniform(5, 8, people), *failures])
    entry = np.maximum(random.uniform(-1, 3, people), 0) * ("entry" in form)
    time = entry[:, None] + visits
    noise = np.exp((-1 + known.get(("variance", "x"), 0) * x + b2) / 2) * random.standard_normal(time.shape)
    columns = {"id": np.arange(people)[:, None], "time": time, "y": 0.3 * x + b0 + slope * time + noise, "x": x}
    columns |= {"futime": times.min(axis=0)[:, None], "event": times.argmin(axis=0)[:, None], "entry": entry[:, None]}
    data = pd.DataFrame({name: np.broadcast_to(values, time.shape).ravel() for name, values in columns.items()})
    return data[data.time < data.futime]


def fitted(data, form):
    return api.fit(data, **PLAIN, **form, adjust="x", cuts="3", resolution=1e-9, methods="joint")


def estimates(fit):
    parts = fit.parameters | {"ratio": fit.estimates}
    return {(part, estimate.term.key): estimate for part, own in parts.items() for estimate in own}


def errors(form, seeds, people):
    """In standard errors, with a row per seed and a column per term of the truth."""
    found = [estimates(fitted(drawn(form, seed, people), form)["joint"]) for seed in seeds]
    return np.array([[(own[key].value - true) / own[key].se for key, true in truth(form).items()] for own in found])
