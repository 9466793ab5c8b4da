"""No one person's values leave without the user's asking."""

import re

import numpy as np
import pandas as pd
import pytest

from cohorts import rich_table
from longsurv import api
from longsurv.model.report import Data, Figure, Table
from longsurv.reporting.relabel import data_behind
from support import PLAIN

# One person has the highest and the lowest marker, the greatest age, the latest exit, and a visit that nobody else has.
OWN = {"high": 61.73, "low": 3.917, "age": 97.31, "exit": 11.357, "visit": 9.713}


def with_one_unusual_person():
    times = [*np.arange(12) / 2, OWN["visit"]]
    values = [OWN["low"], *np.linspace(20, 30, 11), OWN["high"]]
    person = {"id": "NHS4711", "time": times, "y": values, "futime": OWN["exit"], "event": 1, "age": OWN["age"]}
    data = rich_table()
    data["futime"] += np.random.default_rng(0).uniform(0, 0.1, 201)[data.id.astype(int)]
    return pd.concat([data, pd.DataFrame(person | {"site": "Lundy"})])


STUDIES = {
    "comparison": lambda data: api.fit(data, **PLAIN, adjust="age", age="age"),
    "paper": lambda data: api.variability(data, **PLAIN, model="age,site", window_years=10 / 3, age_column="age"),
    "joint": lambda data: api.examine(data, **PLAIN, adjust="age", resamples=0, folds=3, intercept_only=True),
}


def exported(report):
    """Returns all the text, and all the numbers behind the figures and in the tables of data."""
    blocks = [block for section in report.sections for block in section.blocks]
    tables = [data_behind(block) if isinstance(block, Figure) else block for block in blocks]
    cells = [cell for table in tables if isinstance(table, Data) for own in table.columns.values() for cell in own]
    text = api.as_text(report) + " ".join(cell for cell in cells if isinstance(cell, str))
    return text, np.array([cell for cell in cells if isinstance(cell, float)])


def count_among(secrets, numbers):
    return sum(bool((abs(numbers - secret) < 1e-9).any()) for secret in secrets)


@pytest.mark.parametrize("study", STUDIES)
def test_a_report_has_nobodys_own_values(study):
    results = STUDIES[study](data := with_one_unusual_person())
    text, numbers = exported(api.report(results))
    assert not re.search(r"NHS4711|\b(61\.7|97\.3|11\.36|9\.71|3\.917)", text)
    secrets = [*OWN.values(), *data.futime[data.event == 1].unique()]
    assert len(numbers) > 1000 and count_among(secrets, numbers) == 0
    if study == "comparison":
        text, numbers = exported(api.report(results, person_level=True))
        assert "NHS4711" in text and count_among(secrets, numbers) > 50


def test_the_last_exam_takes_in_those_that_few_reached():
    blocks = api.report(STUDIES["comparison"](with_one_unusual_person()), ["Description"]).sections[0].blocks
    exams = next(block for block in blocks if isinstance(block, Table) and block.rows[0].cells[0] == "1")
    assert exams.rows[-1].cells[0].endswith("and later") and all(int(row.cells[1]) >= 5 for row in exams.rows)


def test_a_category_of_one_person_is_not_described():
    table = api.report(STUDIES["paper"](with_one_unusual_person()), ["Table 1"]).sections[0].blocks[0]
    cells = next(row.cells for row in table.rows if "Lundy" in row.cells[0])
    assert "<5 people" in cells and not any(cell.startswith("1 (") for cell in cells)
