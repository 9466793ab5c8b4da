"""For each data option, a file and a context in which it changes the result."""

import io

import numpy as np
import pandas as pd

from longsurv.data.source import Source
from settings_cases import Case
from support import PLAIN


def text_file(frame, before="", encoding="utf-8", **how):
    return Source.of("data.csv", (before + frame.to_csv(index=False, **how)).encode(encoding))


def workbook(*sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        for number, sheet in enumerate(sheets, 1):
            sheet.to_excel(book, sheet_name=f"s{number}", index=False)
    return Source.of("data.xlsx", content.getvalue())


def labelled(data):
    data.to_stata(content := io.BytesIO(), write_index=False, value_labels={"stage": {1: "I", 2: "II", 3: "III"}})
    return Source.of("data.dta", content.getvalue())


def people(data):
    return data.groupby("id", as_index=False).first()[["id", "futime", "event", "x", "site", "dose"]]


def visits(data):
    return data[["id", "time", "y"]]


def wide(data):
    values = data.assign(visit=data.groupby("id").cumcount()).pivot(index="id", columns="visit", values="y")
    return people(data).merge(values[[0, 1, 2, 3]].add_prefix("y"), on="id")


def dump(data):
    return pd.concat([data.assign(test="a"), data.assign(test="b", y=data.y**2)]).assign(other="a")


def dated(data):
    def dates(years):
        return (pd.Timestamp("2000-01-01") + pd.to_timedelta((years * 365.25).round(), "D")).dt.strftime("%d/%m/%Y")

    return data.assign(time=dates(data.time), futime=dates(data.futime))


def with_cell(column, text):
    """Makes a table with this text in place of the second person's second value."""

    def make(data):
        data = data.astype({column: object})
        data.loc[data.index[data.id == 2][1], column] = text
        return data

    return make


def start_stop(data):
    last = data.groupby("id").cumcount(ascending=False) == 0
    return data.assign(futime=data.futime.where(last, data.time.shift(-1)), event=data.event * last)


def with_diagnoses(data):
    """A workbook whose second and third sheets have everyone's diagnoses, at different times."""
    one = people(data)
    coded = one.assign(code=np.where(one.event == 1, "I21", "J45"), other="I21", when=one.futime, who=one.id % 200 + 1)
    coded = pd.concat([coded, coded[::3].assign(code="E11", when=-1)]).eval("earlier = when / 2")
    return workbook(data, coded, coded.eval("when = when / 2"))


def with_units(data):
    return data.assign(unit=np.where(data.id % 4, "mmHg", "kPa"), y=data.y.where(data.id % 4 > 0, data.y / 7.5))


def half_converted(data):
    data = dated(data.query("time >= 0"))
    dates = pd.to_datetime(data.time, dayfirst=True)
    return data.assign(time=data.time.where(dates.dt.day > 12, dates.dt.strftime("%Y-%d-%m")))


DIAGNOSES = {"diagnoses_sheet": "s2", "diagnosis_code": "code", "diagnosis_time": "when"}
CODED = DIAGNOSES | {"event": "", "event_value": "I2*"}
COMPETING = {"competing_value": 2}
OWN_COLUMNS = {"competing_value": 2, "competing_event": "stage", "competing_followup": "futime"}
WIDE = {"time": None, "marker": None, "wide": "y0,y1,y2,y3", "accept": "visit-numbers"}
DATES = {"origin": "first-visit", "time_unit": None}
IMPORT = {
    "sheet": Case("s2", file=lambda data: workbook(data[:400], data[:600])),
    "header_row": Case(2, file=lambda data: text_file(data, before=",".join("abcdefghijklm") + "\n")),
    "separator": Case("bar", file=lambda data: text_file(data.assign(**{"a,b," * 9: "a,b," * 9}), sep="|")),
    "encoding": Case(
        "cp1251", {"adjust": "вес"}, lambda data: text_file(data.rename(columns={"x": "вес"}), "", "cp1251")
    ),
    "subjects_sheet": Case("s2", file=lambda data: workbook(visits(data), people(data))),
    "subjects_header_row": Case(
        2, {"subjects_header_row": 1}, lambda data: (visits(data), text_file(people(data), "a,b,c,d,e,f\n"))
    ),
    "subjects_id": Case("who", file=lambda data: (visits(data), people(data).rename(columns={"id": "who"}))),
    "id": Case("id,eye", file=lambda data: pd.concat([data.assign(eye="left"), data.assign(eye="right")])),
    "time": Case("half", file=lambda data: data.assign(half=data.time / 2)),
    "marker": Case("dose"),
    "followup": Case("later", file=lambda data: data.assign(later=data.futime + data.stage)),
    "event": Case("stage"),
    "event_value": Case("1,2"),
    "competing_value": Case(2, {"methods": "joint"}),
    "time_unit": Case("months", {"methods": "naive"}),
    "followup_unit": Case("days", file=lambda data: data.assign(futime=365.25 * data.futime)),
    "markers": Case("dose"),
    "log": Case("y"),
    "log_marker": Case(True),
    "competing_event": Case("event", OWN_COLUMNS | {"methods": "joint"}),
    "competing_followup": Case("half", OWN_COLUMNS, lambda data: data.assign(half=data.futime / 2)),
    "origin": Case("first-visit", DATES | {"origin": None, "date_order": "day-first"}, dated),
    "entry": Case("entry"),
    "age_scale": Case("age"),
    "wide": Case("y0,y1,y2", WIDE, wide),
    "wide_times": Case("0,0.5,1,1.5", WIDE | {"wide_times": "0,1,2,3"}, wide),
    "test_column": Case("other", {"test_column": "test", "test": "a", "accept": "units"}, dump),
    "test": Case("b", {"test_column": "test", "test": "a"}, dump),
    "start_stop": Case(True, file=start_stop),
    "decimal": Case(
        "comma", file=lambda data: data.assign(y=data.y.map("{:.0f},000".format))[list(PLAIN.values())[:5]]
    ),
    "date_order": Case(
        "month-first",
        DATES,
        lambda data: data.assign(
            time=[f"01/02/{2000 + n}" for n in data.groupby("id").cumcount()],
            futime=[f"{1 + who % 11:02.0f}/{1 + who % 12:02.0f}/2012" for who in data.id],
        ),
    ),
    "missing": Case("25"),
    "not_missing": Case("NA", {"adjust": "site"}, lambda data: data.replace({"site": {"west": "NA"}})),
    "below_limit": Case("half", {"below_limit": "limit"}, with_cell("y", "<10")),
    "blank_ids": Case("fill-down", {"blank_ids": "exclude"}, with_cell("id", "")),
    "blank_status": Case(
        "censored", {"blank_status": "exclude"}, lambda data: data.assign(event=data.event.where(data.id > 9))
    ),
    "disagreeing": Case("first-event", {"disagreeing": "exclude"}, with_cell("futime", 9)),
    "duplicates": Case("last", file=lambda data: pd.concat([data, data[::3].assign(y=30)])),
    "after_exit": Case("exclude", file=with_cell("time", 20)),
    "range": Case({"y": "20:30"}),
    "filter": Case("stage>1"),
    "strata": Case("site"),
    "cluster": Case("family"),
    "categorical": Case("stage", {"adjust": "stage"}),
    "numeric": Case("stage", {"adjust": "stage"}, labelled),
    "reference": Case({"site": "west"}, {"adjust": "site"}),
    "group": Case({"x": "0"}, {"adjust": "x"}),
    "merge": Case({"site": "south|west"}, {"adjust": "site"}),
    "standardise": Case("age", {"adjust": "age"}),
    "diagnoses_sheet": Case("s3", CODED, with_diagnoses),
    "diagnosis_code": Case("other", CODED, with_diagnoses),
    "diagnosis_time": Case("earlier", CODED, with_diagnoses),
    "diagnoses_id": Case("who", CODED, with_diagnoses),
    "keep_diagnoses": Case("site=west", CODED, with_diagnoses),
    "history": Case({"diabetes": "E11"}, DIAGNOSES | {"adjust": "diabetes"}, with_diagnoses),
    "keep_rows": Case("y>22"),
    "keep_subject_rows": Case("site!=west", file=lambda data: (visits(data), people(data))),
    "event_time": Case("sooner", file=lambda data: data.assign(sooner=data.futime * 0.9)),
    "competing_time": Case("died", file=lambda data: data.assign(died=np.where(data.id % 4, np.nan, 2))),
    "end": Case("moved", file=lambda data: data.assign(moved=4)),
    "endpoint": Case(
        "code=b",
        {"endpoint": "code=a"},
        lambda data: (
            visits(data),
            pd.concat([people(data).assign(code="a"), people(data).assign(code="b", futime=9)]),
        ),
    ),
    "swapped_dates": Case("swap", DATES, half_converted),
    "carried": Case("keep", file=lambda data: data.assign(DTYPE=np.where(data.index % 4 == 3, "LOCF", ""))),
    "undated": Case(
        "ignore",
        {"adjust": "x"},
        lambda data: pd.concat([data.assign(x=data.x.where(data.id > 9)), data[["id", "x"]]]),
    ),
    "accept": Case("codes", file=lambda data: data.assign(y=data.y.where(data.id > 2, 999))),
    "missing_in": Case({"y": "999"}, file=with_cell("y", 999)),
    "split": Case({"y": "first"}, file=lambda data: data.assign(y=data.y.map("{:.1f}/70".format))),
    "convert": Case({"y": "kPa*7.5"}, file=with_units),
    "only_unit": Case({"y": "mmHg"}, file=with_units),
    "level_names": Case({"stage": "1:early"}, {"adjust": "stage"}),
}
