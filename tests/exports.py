"""One small cohort, in the shapes in which cohorts are really exported."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from longsurv import api
from longsurv.data.source import Source

CLEAN = {"id": "id", "time": "day", "marker": "sbp", "followup": "fu", "event": "status", "event_value": 1}
CLEAN |= {"time_unit": "days"}
DATED = {"id": "id", "time": "visit", "marker": "sbp", "origin": "start"}
STATUS = {"followup": "exit", "event": "status", "event_value": 1}


@cache
def _drawn():
    random = np.random.default_rng(5)
    people = pd.DataFrame(
        {"id": np.arange(1, 121), "age": random.integers(40, 80, 120), "sex": random.integers(1, 3, 120)}
    )
    people["start"] = pd.Timestamp("2005-01-01") + pd.to_timedelta(random.integers(0, 1500, 120), "D")
    people["fu"], people["status"] = random.integers(400, 3000, 120), random.choice([0, 0, 1, 1, 2], 120)
    people["level"] = random.normal(130, 14, 120)
    data = people.merge(pd.DataFrame({"number": range(5)}), how="cross")
    data["day"] = data.number * 365 + random.integers(1, 60, len(data)) * (data.number > 0)
    data["sbp"] = (data.level + random.normal(0, 8, len(data))).round()
    data["visit"], data["exit"] = (data.start + pd.to_timedelta(data[name], "D") for name in ("day", "fu"))
    return data.query("day < fu").drop(columns="level").reset_index(drop=True)


def clean():
    """Has times both as days, in day and fu, and as dates, in start, visit and exit. A status of 2 is death."""
    return _drawn().copy()


def people():
    return clean().groupby("id", as_index=False).first().drop(columns=["number", "day", "sbp", "visit"])


def visits():
    return clean()[["id", "day", "visit", "sbp"]]


def with_event_dates():
    """Follow-up goes on after a stroke, until last."""
    data = clean()
    return data.assign(
        stroke_date=data.exit.where(data.status == 1),
        death_date=data.exit.where(data.status == 2),
        last=data.exit + pd.to_timedelta(200 * (data.status > 0), "D"),
    ).drop(columns=["exit", "fu", "day", "number"])


def diagnoses():
    """Each stroke is I63.9 or I61.0, and is recorded again later. Every third person had diabetes before time 0."""
    everyone = people()
    cases, diabetic = everyone.query("status == 1"), everyone.query("id % 3 == 0")
    parts = [
        cases.assign(code=np.where(cases.id % 2, "I63.9", "I61.0"), days=cases.fu),
        cases.assign(code="I63.9", days=cases.fu + 30),
        diabetic.assign(code="E11", days=-100),
        everyone.assign(code="J45", days=50),
    ]
    return pd.concat(parts)[["id", "days", "code"]].sample(frac=1, random_state=0)


def followed_on():
    """The people, whose follow-up goes on after a stroke."""
    return people().assign(last=lambda own: own.fu + 200 * (own.status == 1)).drop(columns=["fu", "exit"])


def as_csv(frame, **how):
    return Source.of("data.csv", frame.to_csv(index=False, **how).encode())


def read(*files, **options):
    return api.fit(*files, **{"methods": "tdcm"} | options).cohort


def assert_is_clean(cohort, expected=None, statuses=(1,)):
    """Compares with the table itself: its exits, its events and its visits."""
    data = clean() if expected is None else expected
    one = data.groupby("id").first()
    assert cohort.exit == pytest.approx(one.fu.to_numpy() / 365.25)
    assert cohort.status.tolist() == one.status.where(one.status.isin(statuses), 0).tolist()
    assert cohort.visits.time == pytest.approx(data.day.to_numpy() / 365.25)
    assert cohort.visits.value == pytest.approx(data.sbp.to_numpy(), abs=1e-3)


def answers_to(*files, **options):
    """Returns the settings with which the question about these files could be settled."""
    with pytest.raises(api.InputError) as question:
        read(*files, **options)
    return list(question.value.answers)
