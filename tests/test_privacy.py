"""No one person's values leave without the user's asking."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cohorts import rich_table
from longsurv import api
from longsurv.report.blocks import Data, Figure, Table
from longsurv.report.relabel import data_behind
from support import PBC, PLAIN, flags, said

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


def blocks_of(report):
    return [block for section in report.sections for block in section.blocks]


def exported(report):
    """Returns all the text, and all the numbers behind the figures and in the tables of data."""
    tables = [data_behind(block) if isinstance(block, Figure) else block for block in blocks_of(report)]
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
    axes = [
        axis
        for block in blocks_of(api.report(results))
        for panel in getattr(block, "panels", ())
        for axis in (panel.x, panel.y)
    ]
    # An axis that is fitted to its points has a margin of 4% on each side.
    assert (
        count_among(secrets, np.array([high - (high - low) / 27 for low, high in (axis.limits for axis in axes)])) == 0
    )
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
    assert cells[1] == "<5 people" and not any(cells[2:-1])
    fits = api.fit(with_one_unusual_person(), **PLAIN, adjust="site", reference={"site": "west"}).fits.values()
    assert all(fit["site[Lundy]"].value is None and "fewer than 5 people have “Lundy”" in said(fit) for fit in fits)


def test_a_curve_by_age_starts_when_enough_people_are_at_risk(pbc):
    results = api.fit(pbc, **PBC | {"adjust": ()}, age_scale="age", filter="trt=1", methods="tdcm")
    for panel in api.report(results, ["Curves"]).sections[0].blocks[0].panels[1:]:
        assert panel.x.limits[0] > 35 and all(np.diff(curve.y[:20]).min(initial=0) > -0.35 for curve in panel.marks)


def test_a_project_does_not_ask_for_peoples_data_on_a_later_commands_behalf(longsurv, pbc_file, tmp_path):
    project, report = tmp_path / "study.longsurv", tmp_path / "report.xlsx"
    longsurv("fit", pbc_file, *flags(PBC), "--methods", "naive", "--person-level", "--save", project)
    assert longsurv("run", project, "--out", report)[0] == 0
    assert "People" not in openpyxl.load_workbook(report).sheetnames
