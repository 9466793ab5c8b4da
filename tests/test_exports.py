"""A real export gives its clean file's cohort or, where it is ambiguous or impossible, a question."""

import io
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

import exports
from exports import CLEAN, DATED, STATUS, answers_to, as_csv, assert_is_clean, clean, read
from longsurv import api
from longsurv.data import wide
from longsurv.data.source import Source
from longsurv.data.spec import FileSpec
from support import card

PERSON = ["id", "age", "fu", "status", "exit"]


def as_wide(data, **names):
    """Each of the `names` gives a column's pattern, such as sbp="sbp_{}"."""
    parts = [
        data.pivot(index="id", columns="number", values=column).rename(columns=name.format)
        for column, name in names.items()
    ]
    return exports.people()[PERSON].join(pd.concat(parts, axis=1), on="id")


def yearly():
    return clean().assign(day=lambda data: data.number * 365.25)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d 09:30:00 BST",
        "%d-%b-%y 09.30.00.000000000 AM",
        "%Y-%m-%dT23:10:00+01:00",
        "%d/%m/%y 8:05 pm Europe/London",
    ],
)
def test_time_stamps(form):
    data = clean()
    assert_is_clean(read(data.assign(visit=data.visit.dt.strftime(form)), **DATED, **STATUS))


def test_dates_that_may_have_the_year_first_are_asked_about():
    file = as_csv(clean(), date_format="%y-%m-%d")
    assert ("date_order", "year-first") in answers_to(file, **DATED, **STATUS)
    assert_is_clean(read(file, **DATED, **STATUS, date_order="year-first"))
    assert_is_clean(read(as_csv(clean(), date_format="%d-%m-%y"), **DATED, **STATUS))


@pytest.mark.parametrize("form", ["%Y-%m", "%Y%m", "%m/%Y", "%b %Y"])
def test_dates_without_a_day_count_in_months(form):
    data = clean().query("fu - day > 31")

    def days_to(dates):
        return (12 * (dates.dt.year - data.start.dt.year) + dates.dt.month - data.start.dt.month) * 365.25 / 12

    expected = data.assign(day=days_to(data.visit), fu=days_to(data.exit))
    assert_is_clean(read(as_csv(data, date_format=form), **DATED, **STATUS), expected)


def test_dates_that_a_spreadsheet_half_converted():
    data = clean()
    for name in ("start", "visit", "exit"):
        data[name] = (
            data[name].dt.strftime("%Y-%d-%m").where(data[name].dt.day <= 12, data[name].dt.strftime("%d/%m/%Y"))
        )
    assert ("swapped_dates", "swap") in answers_to(data, **DATED, **STATUS)
    assert_is_clean(read(data, **DATED, **STATUS, swapped_dates="swap"))


@pytest.mark.parametrize("placeholder", ["1900-01-01", "9999-12-31"])
def test_placeholder_dates(placeholder):
    file = as_csv(exports.with_event_dates(), na_rep=placeholder)
    options = DATED | {"event_time": "stroke_date", "competing_time": "death_date", "followup": "last"}
    assert ("missing", placeholder) in answers_to(file, **options)
    assert_is_clean(read(file, **options, missing=placeholder), statuses=(1, 2))


@pytest.mark.parametrize(
    ("first", "later"), [("bl", "m{}"), ("Baseline", "Month {}"), ("baseline_arm_1", "{}_months_arm_1")]
)
def test_visit_codes_carry_their_unit(first, later):
    data = yearly()
    assert_is_clean(read(data.assign(day=[later.format(12 * n) if n else first for n in data.number]), **CLEAN), data)


def test_hours():
    assert_is_clean(read(clean().eval("day = 24 * day").eval("fu = 24 * fu"), **CLEAN | {"time_unit": "hours"}))


def test_age_from_a_date_of_birth():
    data = clean()
    data["dob"] = data.start - pd.to_timedelta((data.age * 365.25).round(), "D")
    ages = exports.people().age.to_numpy()
    age = read(data, **DATED, **STATUS, adjust="dob").covariates["dob"]
    assert age.baseline == pytest.approx(ages, abs=0.002) and age.name.label == "Age"
    assert read(data, **DATED, **STATUS, age_scale="dob").start == pytest.approx(ages, abs=0.002)
    assert answers_to(data.assign(dob=data.exit), **DATED, **STATUS, adjust="dob") == [("accept", "ages")]


def test_a_pair_of_numbers():
    data = clean().assign(sbp=lambda own: own.sbp.map("{:.0f} / 70".format))
    assert answers_to(data, **CLEAN) == [("split", "sbp=first"), ("split", "sbp=second")]
    assert_is_clean(read(data, **CLEAN, split={"sbp": "first"}))
    with pytest.raises(api.InputError, match="no pairs"):
        read(clean(), **CLEAN, split={"sbp": "first"})
    assert set(read(data, **CLEAN, split={"sbp": "second"}).visits.value) == {70}


def test_levels_can_be_named():
    options = {"adjust": "sex", "level_names": {"sex": "1:Men,2:Women"}, "reference": {"sex": "Women"}}
    sex = read(clean(), **CLEAN, **options).covariates["sex"]
    assert (sex.levels, sex.reference) == (("Men", "Women"), 1)
    assert sex.baseline.tolist() == (exports.people().sex - 1).tolist()


def test_covariates_on_an_undated_row_are_baseline_values():
    rows = pd.concat([exports.people(), exports.visits()]).assign(redcap_repeat_instrument="")
    cohort = read(rows, **DATED, **STATUS, adjust="age")
    assert_is_clean(cohort)
    assert cohort.covariates["age"].baseline.tolist() == exports.people().age.tolist()


def test_a_visit_that_lost_its_date_gives_no_baseline_value():
    data = clean().astype({"day": float, "age": float})
    data.loc[data.id == 1, "age"] = np.nan
    data.loc[1, ["day", "age"]] = np.nan, 60
    assert "1" not in read(data, **CLEAN, adjust="age").ids


def test_rows_are_kept_by_a_condition_and_counted():
    extra = clean().assign(day=lambda own: own.day + 1, sbp=lambda own: own.sbp + 5, kind="home")
    for condition in ("kind!=home", "kind=(blank)"):
        assert_is_clean(cohort := read(pd.concat([clean(), extra]), **CLEAN, keep_rows=condition))
        assert [step.rows for step in cohort.flow] == [len(extra)]
    early = read(clean(), **CLEAN, keep_rows="visit<2008-01-01, sbp>=120", accept="exclusion")
    assert_is_clean(early, clean().query("visit < '2008-01-01' and sbp >= 120"))


def test_one_test_under_several_codes_and_in_two_units():
    data = clean().assign(test=np.resize(["220050", "220179"], len(clean())), unit="mmHg")
    data.loc[::3, ["sbp", "unit"]] = pd.DataFrame({"sbp": data.sbp / 7.50062, "unit": "kPa"})
    dump = pd.concat([data, clean().assign(test="220180", unit="kg")])
    options = CLEAN | {"test_column": "test", "test": (test := "220050,220179")}
    assert ("convert", f"{test}=kPa*7.50062") in answers_to(dump, **options)
    assert_is_clean(read(dump, **options, convert={test: "kpa*7.50062"}))
    assert_is_clean(read(dump, **options, only_unit={test: "mm[Hg]"}), data.query("unit == 'mmHg'"))
    assert answers_to(data.drop(columns="unit"), **CLEAN) == [("accept", "units:sbp")]


def test_a_column_of_wards_is_not_one_of_units():
    assert_is_clean(read(clean().assign(unit=np.resize(["ICU", "ward"], len(clean()))), **CLEAN))


def test_values_that_were_carried_forward_are_not_visits():
    copies = clean().assign(day=lambda own: own.number * 365 + 200).query("day < fu")
    data = pd.concat([clean(), copies.assign(DTYPE="LOCF")])
    assert_is_clean(read(data, **CLEAN))
    assert ("carried", "drop") in answers_to(data.drop(columns="DTYPE"), **CLEAN)
    assert_is_clean(read(data.drop(columns="DTYPE"), **CLEAN, carried="drop"))


@pytest.mark.parametrize(
    ("date", "first", "second"),
    [
        ("53-{}.0", "4080-{}.0", "4080-{}.1"),
        ("p53_i{}", "p4080_i{}_a0", "p4080_i{}_a1"),
        ("date_{}", "sbp_{}_1", "sbp_{}_2"),
    ],
)
def test_wide_columns_pair_with_their_dates_and_readings_are_averaged(date, first, second):
    data = clean().eval("low = sbp - 2").eval("high = sbp + 2")
    table = as_wide(data, visit=date, low=first, high=second)
    table = table[["id", *np.random.default_rng(0).permutation(table.columns[1:])]]
    options = {"wide": first.partition("{")[0] + "*", "wide_times": date.format("*"), "origin": date.format(0)}
    assert_is_clean(read(table, id="id", **STATUS, **options))
    found = api.suggest(api.previews([as_csv(table.rename(columns={"id": "eid"}))], FileSpec()))
    assert (len(found["wide"]), len(found["wide_times"])) == (10, 5)


def test_the_times_in_a_wide_tables_names():
    options = CLEAN | {"time": None, "marker": None, "wide": "sbp*"}
    counted = as_wide(yearly(), sbp="sbp{}")
    assert answers_to(counted, **options) == [("accept", "visit-numbers")]
    coded = counted.rename(columns={"sbp0": "sbp_bl"} | {f"sbp{n}": f"sbp_m{12 * n}" for n in range(1, 5)})
    assert_is_clean(cohort := read(coded, **options), yearly())
    assert "sbp_m24 at 24 m" in card(cohort, "times of the marker").rule
    assert ("wide", "sbp_bl") in answers_to(coded, **options | {"wide": "sbp_m*"})
    assert_is_clean(read(coded.rename(columns={"sbp_bl": "sbp"}), **options), yearly())


@pytest.mark.parametrize(
    ("changes", "options", "answer"),
    [
        ({"day": lambda data: data.day * 30}, {}, ("accept", "exclusion:visits-at-or-after-exit")),
        (
            {"age": lambda data: data.age.where(data.id < 40)},
            {"adjust": "age"},
            ("accept", "exclusion:missing-a-baseline-covariate"),
        ),
        ({"day": lambda data: data.day + 40_000, "fu": lambda data: data.fu + 40_000}, {}, ("origin", "first-visit")),
        ({"age": lambda data: data.age * 12}, {"age_scale": "age"}, ("accept", "ages")),
        ({"sbp": lambda data: data.sbp.mask(data.id < 3, 999)}, {}, ("missing_in", "sbp=999")),
        ({"age": lambda data: data.age.mask(data.id < 3, -1)}, {"adjust": "age"}, ("missing_in", "age=-1")),
        (
            {"status": lambda data: np.where(data.status > 0, np.where(data.id % 5, "dead", "Dead."), "alive")},
            {"event_value": "dead"},
            ("event_value", "Dead."),
        ),
    ],
)
def test_an_impossible_cohort_is_analysed_only_once_the_user_has_answered(changes, options, answer):
    data = clean().assign(**changes)
    answers = answers_to(data, **CLEAN | options)
    assert answer in answers and answers[-1][0] == "accept"
    assert card(read(data, **CLEAN | options, accept=f"{answers[-1][1]},exclusion,ages"), "Accepted").level == "warning"


def test_the_command_line_names_the_flags_that_settle_it_either_way(longsurv, tmp_path):
    clean().assign(sbp=lambda data: data.sbp.mask(data.id < 3, 999)).to_csv(path := tmp_path / "data.csv", index=False)
    code, text = longsurv("fit", path, *(f"--{name.replace('_', '-')}={value}" for name, value in CLEAN.items()))
    assert code == 2 and "--missing-in sbp=999" in text and "--accept codes:sbp" in text


def test_a_labelled_code_in_a_quantity():
    data = clean()[["id", "day", "sbp", "fu", "status", "age"]].assign(age=lambda own: own.age.mask(own.id == 1, 85))
    data.to_stata(content := io.BytesIO(), write_index=False, value_labels={"age": {85: "Not recorded"}})
    file = Source.of("data.dta", content.getvalue())
    assert ("missing_in", "age=85") in answers_to(file, **CLEAN, adjust="age")
    assert len(read(file, **CLEAN, adjust="age", missing_in={"age": "85"})) == 119


def test_sas_formats_and_a_file_that_was_cut_short(tmp_path):
    data = clean()[[*CLEAN.values()][:5]].eval("fu = fu * 86400")
    pyreadstat.write_xport(data, path := tmp_path / "data.xpt", variable_format={"day": "TIMEPT.", "fu": "TIME8."})
    assert_is_clean(read(path, **CLEAN))
    with pytest.raises(api.InputError, match="cut short"):
        read(Source.of("data.xpt", path.read_bytes()[:-3333]), **CLEAN)


def test_formulas_that_were_stored_as_zero_are_refused():
    with pd.ExcelWriter(content := io.BytesIO(), engine="xlsxwriter") as book:
        clean().assign(sbp="=100+30").to_excel(book, index=False)
    with pytest.raises(api.InputError, match="without its result"):
        read(Source.of("data.xlsx", content.getvalue()), **CLEAN)


def test_a_preview_is_the_beginning_of_the_full_read():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["id", "SBP\r\n(mmHg)"], *np.random.default_rng(0).random((4000, 2))]):
            sheet.write_row(number, 0, row)
    with zipfile.ZipFile(content, "a") as package:
        package.writestr("padding", bytes(2**20))
    text = ("id,état\n" + "1,décédé\n" * 40_000).encode()
    for file in (Source.of("data.xlsx", content.getvalue()), Source.of("data.csv", text)):
        preview, (whole,) = api.preview(file, FileSpec()), api.read_tables(file, None, FileSpec())
        assert {own.name: list(own.cells) for own in preview.columns} == {
            name: column.strings()[:100] for name, column in whole.columns.items()
        }
    assert preview.names == ("id", "état")


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        ({"id": "USUBJID", "day": "ADY", "sbp": "AVAL", "test": "PARAMCD", "row": "ASEQ"}, ("USUBJID", "ADY", "AVAL")),
        (
            {"id": "person_id", "visit": "measurement_date", "sbp": "value_as_number", "row": "measurement_id"},
            ("person_id", "measurement_date", "value_as_number"),
        ),
        ({"id": "record", "row": "redcap_repeat_instance", "visit": "visit_date"}, ("record", "visit_date", "sbp")),
    ],
)
def test_standard_exports_are_recognised(names, roles):
    data = exports.visits().assign(test="SYSBP", row=range(len(clean()))).rename(columns=names)
    found = api.suggest(api.previews([as_csv(data)], FileSpec()))
    assert (*found["id"], found["time"], found["marker"]) == roles


@pytest.mark.parametrize(
    ("names", "times"),
    [
        ("sbp_m6_1 sbp_m6_2 sbp_y1_1 sbp_y2_1", "6 m,6 m,1 y,2 y"),
        ("sbp_0_1 sbp_0_2 sbp_0_3 sbp_12_1", "0,0,0,12"),
        ("sbp_1_0 sbp_2_6 sbp_3_12", "0,6,12"),
        ("sbp1_v1 sbp2_v1 sbp3_v1 sbp1_v2", "1,1,1,2"),
        ("HbA1c_baseline HbA1c_6mo HbA1c_12mo", "baseline,6 mo,12 mo"),
        ("sbp_w0 sbp_w3 sbp_w5", "0,3,5"),
    ],
)
def test_the_visit_in_a_name_is_told_from_the_reading(names, times):
    assert wide.times_in_names(names.split(), "months")[0] == times.split(",")


def test_a_covariate_with_its_own_units():
    data = clean().assign(w=70.0, w_unit="kg")
    data.loc[data.id > 60, ["w", "w_unit"]] = 140.0, "lb"
    assert ("convert", "w=lb*0.45359237") in answers_to(data, **CLEAN, adjust="w")
    assert set(read(data, **CLEAN, adjust="w", convert={"w": "lb*0.5"}).covariates["w"].baseline) == {70}


def test_a_dose_that_stays_the_same_is_not_asked_about():
    data = clean().assign(sbp=lambda own: np.where(own.id > 30, own.id % 8 * 50.0, own.id + 0.5))
    assert_is_clean(read(data, **CLEAN, accept="units"), data)


@pytest.mark.parametrize("form", ["{what}_{visit}", "{visit}_{what}"])
def test_the_wizard_finds_every_reading_of_every_visit(form):
    data = clean().eval("low = sbp - 2").eval("high = sbp + 2")
    names = {
        column: form.format(what=what, visit="fu{}")
        for column, what in (("visit", "date"), ("low", "sbp1"), ("high", "sbp2"))
    }
    table = as_wide(data, **names).rename(columns=lambda name: name.replace("fu0", "baseline"))
    table[form.format(what="date", visit="stroke")] = table.exit.where(table.status == 1)
    found = api.suggest(api.previews([as_csv(table)], FileSpec()))
    times = form.format(what="date", visit="*")
    assert_is_clean(read(table, id="id", **STATUS, wide=found["wide"], wide_times=times, origin=found["origin"]))
