"""Known truths for real markers and for several together, drawn with none of the product's code."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from longsurv import api
from support import PLAIN

STEP = 0.02
YEARS = np.arange(STEP / 2, 8, STEP)
SD = np.array([1.0, 0.2, 0.7])
# Of level, slope and variability of y, and then of z. Each of y's is closely correlated with the same of z.
CORRELATION = np.kron([[1, 0.6], [0.6, 1]], [[1, 0.2, 0.3], [0.2, 1, 0.1], [0.3, 0.1, 1]])


@dataclass(frozen=True)
class Truth:
    options: dict
    """What tells the joint model of the trait."""
    known: dict = field(default_factory=dict)
    """The trait's own parameters, by their terms."""
    ratios: tuple = (0.5, 1.0, 0.5, 0, 0, 0)
    df: float | None = None
    trend: float = 0.0
    device: float = 0.0
    readings: bool = False
    treatment: float = 0.0
    square: float = 0.0
    recorded: object = np.asarray


TWO = {"markers": "z"}
TRUTHS = {
    "t errors": Truth({"errors": "t"}, {"degrees of freedom of the errors": 4}, df=4),
    "floor": Truth({"floor": 9.5}, recorded=lambda y: y.clip(min=9.5)),
    "ceiling and t": Truth({"ceiling": 11, "errors": "t"}, df=5, recorded=lambda y: y.clip(max=11)),
    "rounding": Truth({"rounding": "interval"}, recorded=np.round),
    "power": Truth({"power": 0}, recorded=np.exp),
    "time": Truth({"variance_follows": "time"}, {"log variance, per year": 0.15}, trend=0.15),
    "visit covariate": Truth(
        {"visit_covariates": "device"}, {"log variance, for device at the visit": 0.8}, device=0.8
    ),
    "readings": Truth(
        {"variance_follows": "readings"}, {"log variance, per log number of readings": -1}, readings=True
    ),
    "updated": Truth(
        {"adjust": "treated", "updated": "treated", "marker_covariates": ()}, {"treated": -0.7}, treatment=-0.7
    ),
    "two markers": Truth(TWO, ratios=(0.5, 1.0, 0.0, 0.0, 0.0, 0.6)),
    "two, current": Truth(TWO | {"association": "current"}, ratios=(0.5, 0.0, 0.0, -0.3, 0.0, 0.6)),
}


def drawn(truth, seed, people):
    """Returns a long table. Markers y and z each miss a fifth of the visits, at their own times."""
    random, g = np.random.default_rng(seed), np.reshape(truth.ratios, (2, 3))
    sd = np.tile(SD, 2)
    effects = random.multivariate_normal(np.zeros(6), CORRELATION * np.outer(sd, sd), people).reshape(people, 2, 3)
    began = np.ceil(random.exponential(6, (people, 1)) * 2) / 2
    log_hazard = np.einsum("imt,mt->i", effects, g)[:, None] + truth.treatment * (began < YEARS)
    log_hazard = log_hazard + truth.square * effects[:, 0, :1] ** 2
    if truth.options.get("association"):
        log_hazard = log_hazard + (effects[:, :, 1] @ g[:, 0])[:, None] * YEARS
    survived = (0.05 * np.exp(log_hazard).cumsum(axis=1) * STEP < random.exponential(size=(people, 1))).sum(axis=1)
    failure, censoring = (survived + random.random(people)) * STEP, random.uniform(5, 7.9, people)

    person, visit = np.nonzero(np.arange(0, 8, 0.5) < np.minimum(failure, censoring)[:, None])
    data = pd.DataFrame({"id": person, "time": visit / 2, "futime": np.minimum(failure, censoring)[person]})
    data = data.assign(event=1 * (failure < censoring)[person], treated=1 * (data.time >= began[person, 0]))
    data = data.assign(device=random.integers(2, size=len(data)), z_missed=random.random(len(data)))
    data["y_missed"] = random.random(len(data))
    data = data.loc[data.index.repeat(random.integers(1, 4, len(data)) if truth.readings else 1)]
    for place, name in enumerate("yz"):
        level, slope, variability = effects[data.id, place].T
        errors = random.standard_t(truth.df, len(data)) if truth.df else random.standard_normal(len(data))
        log_variance = -1.2 + variability + truth.trend * data.time + truth.device * data.device
        values = truth.recorded((10 + level + slope * data.time + np.exp(log_variance / 2) * errors).to_numpy())
        data[name] = np.where((data[f"{name}_missed"] < 0.2) & (data.time > 0), np.nan, values)
    return data.reset_index(drop=True)


def fitted(truth, data, method="joint", **options):
    own = {name: value for name, value in truth.options.items() if method == "joint" or name != "association"}
    return api.fit(data, **PLAIN, **own, methods=method, carried="keep", accept="all", **options)[method]


def known(truth, method):
    """Returns the true value of each term, by its name. Some mean something else in the prospective model."""
    names = [f"{marker}: {term}" for marker in "yz" for term in ("level", "slope", "variability")]
    ratios = dict(
        zip(names if "markers" in truth.options else ("level", "slope", "variability"), truth.ratios, strict=False)
    )
    is_comparable = method == "joint" and "power" not in truth.options
    return {name: value for name, value in ratios.items() if is_comparable or "variability" in name} | truth.known


def errors(truth, seeds, people, method="joint"):
    """Returns the estimates' errors in standard errors, with a row per seed and a column per known term."""
    rows = []
    for seed in seeds:
        fit = fitted(truth, drawn(truth, seed, people), method)
        found = {own.term.name: own for own in (*fit.estimates, *fit.parameters.get("traits", ()))}
        rows.append(
            [
                ((found[name].value or np.nan) - true) / (found[name].se or 1)
                for name, true in known(truth, method).items()
            ]
        )
    return np.array(rows)
