"""One study in every shape gives one result."""

import numpy as np
import pandas as pd
import pytest

from longsurv import api
from longsurv.api import InputError
from support import PLAIN, card, cohort_of, numbers, simulated, table

OPTIONS = PLAIN | {"adjust": "x", "methods": "td-cox,tdcm", "time_unit": "days"}


@pytest.fixture(scope="module")
def long():
    data = simulated(subjects=80, lead_in=0, spacing=1, event_rate=0.5)
    return data.assign(time=data.time * 360, futime=(data.futime * 360).round() + 1, y=data.y.round(1))


@pytest.fixture
def same_as_long(long):
    def check(data, subjects=None, **options):
        results = api.fit(data, subjects, **OPTIONS | options)
        assert numbers(results) == pytest.approx(numbers(api.fit(long, **OPTIONS)))
        return results.cohort

    return check


def people(long):
    return long.groupby("id", as_index=False)[["x", "futime", "event"]].first()


def test_two_tables_with_unmatched_ids(long, same_as_long):
    subjects = pd.concat([people(long), pd.DataFrame({"id": [900], "x": 0, "futime": 5, "event": 0})])
    visits = pd.concat([long[["id", "time", "y"]], pd.DataFrame({"id": [901, 901], "time": [0, 1], "y": 25.0})])
    # The exit time has the name that the visit time has in the other table.
    cohort = same_as_long(
        visits, subjects.rename(columns={"futime": "time", "id": "key"}), followup="time", subjects_id="key"
    )
    assert [finding.count for finding in cohort.issues if "that are not in" in finding.title] == [1, 1]
    assert sum(step.people for step in cohort.flow) == 2


def test_two_sheets(long, same_as_long, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "study.xlsx") as book:
        people(long).to_excel(book, sheet_name="People", index=False)
        long[["id", "time", "y"]].to_excel(book, sheet_name="Visits", index=False)
    same_as_long(path, sheet="visits", subjects_sheet="People")


def test_wide_with_the_time_in_the_name(long, same_as_long):
    wide = long.pivot(index="id", columns="time", values="y").rename(columns=lambda day: f"HbA1c_{day:.0f}")
    same_as_long(
        people(long).join(wide.rename(columns={"HbA1c_0": "HbA1c_baseline"}), on="id"),
        wide="HbA1c_*",
        marker=None,
        time=None,
    )


def test_wide_with_paired_columns(long, same_as_long):
    wide = long.assign(visit=long.groupby("id").cumcount() + 1).pivot(index="id", columns="visit", values=["y", "time"])
    wide.columns = [f"{name}{visit}" for name, visit in wide.columns]
    same_as_long(people(long).join(wide, on="id"), wide="y*", wide_times="time*", marker=None, time=None)


def test_a_laboratory_dump_with_dates(long, same_as_long):
    subjects = people(long).assign(start=lambda rows: pd.Timestamp("2001-03-04") + pd.to_timedelta(rows.id * 9, "D"))
    dates = long.id.map(subjects.set_index("id").start) + pd.to_timedelta(long.time, "D") + pd.Timedelta(hours=9)
    tests = [("Pressure", long.y), ("x", long.x), ("Culture", "negative")]
    dump = pd.concat(pd.DataFrame({"id": long.id, "time": dates, "test": name, "y": value}) for name, value in tests)
    cohort = same_as_long(dump, subjects.drop(columns="x"), test_column="test", test="pressure", origin="start")
    assert (cohort.flow[0].reason, cohort.flow[0].rows) == ("Other tests", 2 * len(long))


def test_start_stop_rows(long, same_as_long):
    stop = long.groupby("id").time.shift(-1)
    same_as_long(long.assign(futime=stop.fillna(long.futime), event=long.event * stop.isna()), start_stop=True)


def test_start_stop_follow_up_ends_at_the_first_event():
    cohort = cohort_of(table("1 0 1 2 0; 1 2 1 4 1; 1 4 1 9 1; 2 0 1 1 0; 2 3 1 6 0"), start_stop=True)
    assert cohort.exit.tolist() == [4, 6] and card(cohort, "start after").rows == (5,)


def test_each_time_has_its_own_unit(long, same_as_long):
    same_as_long(long.assign(time=long.time / 7), time_unit="weeks", followup_unit="days")


def test_a_numeric_origin(long, same_as_long):
    same_as_long(
        long.assign(start=long.id * 50, time=long.time + long.id * 50, futime=long.futime + long.id * 50),
        origin="start",
    )


def test_an_id_of_two_columns(long, same_as_long):
    # Centre 1 with number 11 is not centre 11 with number 1.
    centre = np.array([1, 11, 2, 3, 4, 5, 6])[(long.id // 12).astype(int)]
    same_as_long(long.assign(centre=centre, number=long.id % 12), id="centre,number")


def test_ids_written_once(long, same_as_long):
    sparse = long.assign(id=long.id.where(long.time == 0))
    with pytest.raises(InputError, match="only on a person's first row"):
        api.fit(sparse, **OPTIONS)
    same_as_long(sparse, blank_ids="fill-down")


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d%b%Y", "%B %d, %Y", "%Y%m%d"]
)
def test_dates_as_text(long, same_as_long, form):
    start = pd.Timestamp("1995-01-02") + pd.to_timedelta(long.id, "D")
    dated = {name: (start + pd.to_timedelta(long[name], "D")).dt.strftime(form) for name in ("time", "futime")}
    same_as_long(long.assign(**dated), origin="first-visit", time_unit=None)


def test_dates_that_fit_both_orders_are_asked_about():
    rows = table("1 03/04/2020 1 05/06/2021 1")
    with pytest.raises(InputError, match="“time”, row 1: “03/04/2020” could have the day or the month first"):
        cohort_of(rows, origin="first-visit")
    exits = [cohort_of(rows, origin="first-visit", date_order=order).exit[0] for order in ("day-first", "month-first")]
    assert exits == pytest.approx([(365 + 27 + 31 + 5) / 365.25, (365 + 27 + 30 + 6) / 365.25])
    with pytest.raises(InputError, match="follow-up starts"):
        cohort_of(rows, date_order="day-first")


def test_a_column_has_one_order_of_dates():
    with pytest.raises(InputError, match="row 2: “01/25/2020” is not a date in the same form"):
        cohort_of(table("1 13/01/2020 1 400 1; 1 01/25/2020 1 400 1; 1 14/02/2020 1 400 1"), origin="first-visit")
