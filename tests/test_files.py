"""Files as people save and type them give the clean file's result, or a message that names the cause."""

import hashlib
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from longsurv import api
from longsurv.api import InputError
from longsurv.data.spec import FileSpec
from support import PLAIN, card, cohort_of, numbers, simulated, table

OPTIONS = PLAIN | {"adjust": "x,site", "methods": "td-cox"}


@pytest.fixture(scope="module")
def clean():
    data = simulated(subjects=60, event_rate=0.5).round(2)
    data = data.assign(y=(data.y * 50).round(1), site=np.where(data.id % 2, "Zürich", "São Paulo"))
    return data.astype({"id": int, "event": int})


@pytest.fixture
def same_as_clean(clean):
    def check(path, **options):
        results, expected = api.fit(path, **OPTIONS | options), api.fit(clean, **OPTIONS)
        assert numbers(results) == pytest.approx(numbers(expected), rel=1e-9)
        assert results["td-cox"].estimates[-1].term.key.casefold() == "site[zürich]"
        return results.cohort

    return check


def as_csv(data, **options):
    return data.to_csv(index=False, lineterminator="\n", **options)


def with_row(text, place, row):
    lines = text.splitlines()
    return "\n".join([*lines[:place], row, *lines[place:]])


TEXTS = {
    "semicolons and decimal commas": lambda d: as_csv(d, sep=";", decimal=","),
    "tabs": lambda d: as_csv(d, sep="\t"),
    "spaces": lambda d: as_csv(d, sep=" "),
    "thousands": lambda d: as_csv(d.assign(y=d.y.map("{:,.1f}".format))),
    "European thousands": lambda d: as_csv(
        d.assign(y=d.y.map(lambda y: f"{y:_.1f}".replace(".", ",").replace("_", "."))), sep=";", decimal=","
    ),
    "spaced thousands": lambda d: as_csv(d.assign(y=d.y.map(lambda y: f"{y:_.1f}".replace("_", "\u202f")))),
    "units in the cells": lambda d: as_csv(d.assign(y=d.y.map("{} mmHg".format))),
    "title and notes": lambda d: f"My study\nExported 2020-01-01, by hand\n\n{as_csv(d)}\nSource: the clinic\n",
    "a total": lambda d: as_csv(d) + "Total,1,2,3,400,17,\n",
    "a units row": lambda d: with_row(as_csv(d), 1, ",years,mmHg,,years,,"),
    "empty rows and columns": lambda d: with_row(re.sub("(?m)^(?=.)", ",", as_csv(d)), 9, ",,,,,,,\n"),
    "trailing separators": lambda d: as_csv(d).replace("\n", ",\n").replace(",\n", "\n", 1),
    "a repeated header": lambda d: with_row(as_csv(d), 30, ",".join(d.columns)),
    "row names": lambda d: d.to_csv(),
    "duplicate headers": lambda d: as_csv(pd.concat([d, d.x.rename("note"), d.y.rename("note")], axis=1)),
    "short rows": lambda d: as_csv(d.assign(note=np.where(d.index % 9, "", "seen"))).replace(",\n", "\n"),
    "spaces and case": lambda d: as_csv(d.assign(site=np.where(d.index % 5, d.site, d.site.str.upper() + " "))).replace(
        ",", ", "
    ),
    "missing words": lambda d: as_csv(d) + "".join(f"1,0.25,{word},,,,\n" for word in ("NA", ".", "n/a", "#DIV/0!")),
    "Windows line ends": lambda d: as_csv(d).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(clean, same_as_clean, tmp_path, name):
    (path := tmp_path / "data.csv").write_bytes(TEXTS[name](clean).encode())
    same_as_clean(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(clean, same_as_clean, tmp_path, encoding):
    (path := tmp_path / "data.txt").write_bytes(as_csv(clean).encode(encoding))
    same_as_clean(path)


def test_an_encoding_can_be_named(tmp_path):
    (path := tmp_path / "data.csv").write_bytes("номер,давление\n1,120\n".encode("cp1251"))
    assert api.preview(path, FileSpec(encoding="cp1251")).names == ("номер", "давление")


def test_rows_are_named_by_their_number_in_the_file(tmp_path):
    (path := tmp_path / "data.csv").write_text(
        "Title\n\nid,time,y,futime,event\n1,0,5,2,1\n\n1,1,5x,2,1\n1,1.5,5,2,1\n"
    )
    with pytest.raises(InputError, match="Column “y”, row 6: “5x” is not a number"):
        cohort_of(path)
    assert len(cohort_of(path, missing="5x").visits.time) == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no table"),
        ("id,time,y,futime,event\n", "holds no table"),
        ("id,time,y,futime,event\n1,0,5,2,1\n1,1,5,5,2,1\n1,2,5,2,1\n", "Row 3 of data.csv has more cells"),
        ('id,time,y,futime,event,note\n1,0,5,2,1,"5 ft\n2,0,5,2,1,\n3,0,5,2,1,6"\n', "Row 2 .* quotation mark"),
        ("id,time,y,futime,event\n1,0,inf,2,1\n", "row 2: “inf” is not a finite number"),
    ],
)
def test_broken_text_files(tmp_path, text, words):
    (path := tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        cohort_of(path)


def test_a_number_that_could_be_read_two_ways_is_asked_about():
    rows = table("1 0 1,234 5 1; 1 1 987 5 1")
    with pytest.raises(InputError, match="“1,234” could have a decimal mark or a thousands separator") as caught:
        cohort_of(rows)
    assert caught.value.option == "decimal"
    assert [cohort_of(rows, decimal=mark).visits.value[0] for mark in ("point", "comma")] == [1234, 1.234]
    assert cohort_of(table("1 0 1,234 5 1; 1 0,5 987 5 1")).visits.value[0] == 1.234


def test_points_that_may_be_thousands_are_asked_about(tmp_path):
    (path := tmp_path / "data.csv").write_text("id,time,y,futime,event\n1,0,1.718,5.5,1\n1,1,987,5.5,1\n")
    with pytest.raises(InputError, match="could have a decimal mark"):
        cohort_of(path)
    path.write_text("id,time,y,futime,event\n1,0,1.718,5,1\n1,1,2.500,5,1\n")
    assert cohort_of(path).visits.value.tolist() == [1.718, 2.5]


def test_values_below_a_limit_need_a_rule():
    rows = table("1 0 <0.5 5 1; 1 1 3 5 1; 1 2 >90 5 1")
    with pytest.raises(InputError, match=r"“<0\.5” is beyond a detection limit"):
        cohort_of(rows)
    assert cohort_of(rows, below_limit="half").visits.value.tolist() == [0.25, 3, 90]
    assert card(cohort_of(rows, below_limit="missing"), "detection limit").rows == (1, 3)


def test_missing_codes():
    assert cohort_of(table("1 0 -99.0 5 1; 1 1 3 5 1; 1 2 999 5 1"), missing="-99,999").visits.value.tolist() == [3]


def test_ids_are_text():
    cohort = cohort_of(table("001 0 1 5 1; 1 0 2 4 0; NA 0 3 3 0"))
    assert sorted(cohort.ids) == ["001", "1", "NA"] and card(cohort, "leading zeros").count == 2


def test_na_can_be_a_category():
    rows = table("1 0 1 5 1 NA; 2 0 2 4 0 EU; 3 0 2 4 0 None", "id time y futime event region")
    assert card(cohort_of(rows, adjust="region"), "say they are missing").rows == (1,)
    assert cohort_of(rows, adjust="region", not_missing="NA").covariates["region"].levels == ("EU", "NA", "None")


def workbook(data, path, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active["A1"] = "About this file"
    sheet = book.create_sheet("Visits")
    for row in [["A title"], [], list(data.columns), *data.to_numpy().tolist(), [], ["A note"]]:
        sheet.append(row)
    change(sheet)
    book.save(path)
    return path


def test_a_workbook_with_a_cover_sheet_and_numbers_as_text(clean, same_as_clean, tmp_path):
    def retype(sheet):
        sheet["A5"], sheet["C5"] = str(sheet["A5"].value), str(sheet["C5"].value).replace(".", ",")

    same_as_clean(workbook(clean, tmp_path / "data.xlsx", retype))


def test_error_cells_are_counted_and_uncomputed_formulas_refused(clean, tmp_path):
    path = workbook(clean, tmp_path / "data.xlsx", lambda sheet: sheet.__setitem__("C6", "#DIV/0!"))
    assert card(cohort_of(path), "Error cells").rows == (6,)
    path = workbook(clean, path, lambda sheet: sheet.__setitem__("D7", "=1+1"))
    assert len(cohort_of(path)) == 60
    with pytest.raises(InputError, match="“x”, row 7: a formula was saved without its result"):
        cohort_of(path, adjust="x")


def test_a_large_workbook_is_previewed_from_its_head(clean, tmp_path, monkeypatch):
    path = workbook(clean, tmp_path / "data.xlsx")
    whole = api.preview(path, FileSpec())
    monkeypatch.setattr("longsurv.data.files.workbook._SMALL", 0)
    assert api.preview(path, FileSpec()) == whole and (whole.sheet, whole.header_row) == ("Visits", 3)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_labels_dates_and_missing_values_of_statistical_files(clean, same_as_clean, tmp_path, suffix):
    coded = clean.assign(site=np.where(clean.site == "Zürich", 2, 1), seen=pd.Timestamp("2020-03-04").date())
    coded = pd.concat([coded, coded.iloc[:1].assign(time=0.25, y=-9.0 if suffix == "sav" else np.nan)])
    options = {"missing_ranges": {"y": [-9.0]}} if suffix == "sav" else {}
    labels = {"site": {1: "São Paulo", 2: "Zürich"}, "event": {0: "alive", 1: "dead"}}
    write = getattr(pyreadstat, f"write_{suffix}")
    write(
        coded,
        path := tmp_path / f"data.{suffix}",
        column_labels={"y": "Pressure"},
        variable_value_labels=labels,
        **options,
    )
    assert same_as_clean(path).marker.label == "Pressure"
    same_as_clean(path, event_value="dead")
    assert api.preview(path, FileSpec()).columns[-1].cells[0] == "2020-03-04"


def test_a_sas_transport_file(clean, tmp_path):
    pyreadstat.write_xport(clean.drop(columns="site"), path := tmp_path / "data.xpt")
    assert cohort_of(path).visits.value == pytest.approx(cohort_of(clean).visits.value)


@pytest.mark.parametrize(
    ("name", "content"), [("a.xlsx", b"PK\x03\x04broken"), ("a.sav", b"broken"), ("a.xls", b"\xd0\xcf\x11\xe0")]
)
def test_damaged_files(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name} (is damaged|could not be read)"):
        cohort_of(path)


def test_input_past_the_limit_is_refused(tmp_path, monkeypatch):
    (path := tmp_path / "rows.csv").write_bytes(b"1\n" * 25_001_000)
    with pytest.raises(InputError, match="limit of 25,000,000 rows"):
        cohort_of(path)
    monkeypatch.setattr("longsurv.data.files.archive.MOST_BYTES", 10**6)
    with zipfile.ZipFile(path := tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/workbook.xml", bytes(2 * 10**6))
    with pytest.raises(InputError, match="past the limit"):
        cohort_of(path)


def test_roles_are_suggested(pbc_file):
    found = api.suggest(api.previews([pbc_file], FileSpec()))
    expected = {"id": ("id",), "time": "day", "marker": "bili", "followup": "futime", "event": "status"}
    assert {role: found[role] for role in expected} == expected and found["time_unit"] == "days"


def test_a_paths_digest_is_that_of_its_bytes(tmp_path):
    simulated(subjects=30).to_csv(path := tmp_path / "data.csv", index=False)
    inputs = api.fit(path, **PLAIN, methods="tdcm").cohort.inputs
    assert inputs == {"data.csv": hashlib.sha256(path.read_bytes()).hexdigest()}
