"""Every declared option has a case here in which it changes the result. Where it would not, it is refused."""

import io
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest

from cohorts import rich_table
from longsurv import api
from longsurv.api import InputError
from longsurv.data.source import Source
from longsurv.data.spec import DataSpec
from longsurv.methods.analysis import Analysis
from longsurv.methods.bayes import programs
from longsurv.methods.bayes.settings import PRIOR_OPTIONS
from longsurv.methods.catalogue import METHODS
from longsurv.methods.joint.model import prepare
from longsurv.methods.plan import Plan
from longsurv.report.presentation import Presentation
from longsurv.studies.grid.types import Grid
from longsurv.studies.joint_checks.types import JointChecks
from longsurv.studies.lab.parameters import GaoScenario, NgwaScenario
from longsurv.studies.lab.types import Lab
from longsurv.studies.refusal import TUNING
from longsurv.studies.variability.types import Variability
from support import PLAIN, flags, needs_cmdstan


@dataclass(frozen=True)
class Case:
    value: object
    context: dict = field(default_factory=dict)
    """The other options that it needs."""
    file: object = None
    """Makes a suitable file, or a pair of files, from the usual table."""


def outcome(run, *arguments, **options):
    """Returns the estimates as text, or the message with which the input was refused."""
    try:
        results = run(*arguments, **options)
    except InputError as refusal:
        return f"Refused: {refusal}"
    frame = api.to_frame(results).drop(columns="note", errors="ignore").round(9)
    accuracy = getattr(getattr(results, "run", None), "accuracy", None)
    return frame.to_csv() + (str(accuracy.scores) + str(results.run.tests) if accuracy else "")


def assert_it_counts(run, name, case, usual):
    files = case.file(rich_table()) if case.file else rich_table()
    files, options = files if isinstance(files, tuple) else (files,), usual | case.context
    changed = outcome(run, *files, **options | {name: case.value})
    assert not changed.startswith("Refused") and changed != outcome(run, *files, **options), changed[:300]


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
WORDS = {"label": {"y": "pressure"}, "unit": {"y": "mmHg"}, "outcome_name": "stroke"}


ANALYSIS = {
    "methods": Case("naive"),
    "adjust": Case("x,site"),
    "marker_covariates": Case("site"),
    "hazard_covariates": Case("site"),
    "updated": Case("dose", {"adjust": "dose"}),
    "age": Case("age", {"adjust": "age"}),
    "lag": Case(0.75),
    "landmarks": Case("1.25"),
    "horizon": Case(1),
    "update_times": Case("1,3"),
    "interval": Case(1),
    "cuts": Case("0.7"),
    "resolution": Case(6),
    "ties": Case("breslow"),
    "second_stage": Case("bayesian"),
    "bootstrap": Case(20),
    "same_subjects": Case(True, {"methods": "tdcm,naive"}),
    "spline_df": Case(2),
    "by_time": Case("x"),
    "variance_covariates": Case("x"),
    "intercept_only": Case(True),
    "constant_variance": Case(True),
    "association": Case("current"),
    "leave_out": Case("slope"),
    "baseline": Case("weibull"),
    "competing_covariates": Case("site", COMPETING),
    "censor_competing": Case(True, COMPETING),
}
SECOND_STAGE = {"methods": "naive", "second_stage": "bayesian", "chains": 2}
SAMPLING = {
    "sampler": Case("cmdstan"),
    "chains": Case(3),
    "warmup": Case(90),
    "iterations": Case(700),
    "extend": Case(32, {"iterations": 20, "extend": 1}),
    "seed": Case(2),
    "priors": Case("gao"),
}
PAPER = {
    "window_visits": Case(4),
    "window_years": Case(2),
    "grace": Case(0.3, {"window_years": 2}),
    "look_back": Case(2, file=lambda data: data.assign(time=data.time - 2, futime=data.futime - 2).query("futime > 0")),
    "min_visits": Case(5, {"window_years": 2}),
    "lag": Case(0.5),
    "covariates_from": Case(
        "last-visit", {"model": "dose"}, lambda data: data.assign(dose=data.dose.where(data.y > 23))
    ),
    "index": Case("arv"),
    "groups": Case(3),
    "model": Case(["x", "site"]),
    "without_mean": Case(True),
    "with_slope": Case(True),
    "subgroups": Case("site"),
    "age_column": Case("age"),
    "imputations": Case(2, {"model": "weight"}),
    "seed": Case(2, {"model": "weight", "imputations": 2}),
    "ties": Case("breslow"),
}
EXAMINATION = {"resamples": Case(3), "predict_at": Case(1.25), "predict_for": Case(1.5), "folds": Case(3)}
GRID = {
    "markers": Case("dose"),
    "log": Case("y"),
    "outcome": Case({"other": "event:2:futime"}),
    "by": Case("site"),
    "paper": Case(True),
}
LAB = {
    "preset": "ngwa-one",
    "replicates": 3,
    "seed": 2,
    "methods": "naive",
    "lead_in_only": "naive",
    "set": {"subjects": 90},
}
PRESENTATION = {
    "per": "sd",
    "increment": {"level": 7},
    "person_level": True,
    "relabel": {"Years": "Time"},
    "figure_format": "svg",
    "dpi": 80,
}


@pytest.mark.parametrize(
    ("options", "covered"),
    [
        (DataSpec, [*IMPORT, *WORDS]),
        (Analysis, [*ANALYSIS, *SAMPLING, *PRIOR_OPTIONS]),
        (Variability, PAPER),
        (JointChecks, EXAMINATION),
        (Lab, LAB),
        (Grid, GRID),
        (Presentation, PRESENTATION),
    ],
)
def test_every_option_has_a_case(options, covered):
    assert set(covered) == set(options.model_fields)


@pytest.mark.parametrize("name", IMPORT)
def test_an_import_option_counts_in_the_comparison(name):
    assert_it_counts(api.fit, name, IMPORT[name], PLAIN | {"methods": "tdcm"})


@pytest.mark.parametrize("name", IMPORT)
def test_an_import_option_counts_in_the_paper(name):
    context = {key: value for key, value in IMPORT[name].context.items() if key not in ("methods", "adjust")}
    usual = PLAIN | {"model": IMPORT[name].context.get("adjust", ())}
    assert_it_counts(api.variability, name, Case(IMPORT[name].value, context, IMPORT[name].file), usual)


QUICK_METHODS = [key for key, method in METHODS.items() if not method.bayesian]
OF_ONE_METHOD = [name for name in ANALYSIS if name not in ("methods", "same_subjects", "second_stage")]


def takes(method, name):
    about = METHODS[method]
    return {"adjust": True, "updated": about.updates, "age": about.ages}.get(name, name in about.options)


def test_some_method_takes_each_option():
    assert all(any(takes(method, name) for method in QUICK_METHODS) for name in OF_ONE_METHOD)


@pytest.mark.parametrize("method", QUICK_METHODS)
def test_each_method_uses_an_option_or_says_that_it_does_not(method):
    for name in OF_ONE_METHOD:
        case, data = ANALYSIS[name], rich_table()
        options = PLAIN | {"methods": method, "adjust": "x"} | case.context
        try:
            results = api.fit(data, **options | {name: case.value})
        except InputError as refusal:
            assert refusal.option == name and not takes(method, name)
            continue
        assert not results[method].failed, name
        is_same = outcome(lambda results=results: results) == outcome(api.fit, data, **options)
        is_owned_up = "changed nothing" in api.as_text(api.report(results, ["Overview"]))
        if (method, name) == ("csp-adjusted", "age"):
            # Everyone ages alike, so a baseline hazard for each interval takes up the whole change.
            continue
        assert is_same == is_owned_up != takes(method, name) and (name in TUNING or not is_same), name


@pytest.mark.parametrize("name", ["methods", "same_subjects", "second_stage"])
def test_an_option_of_the_whole_comparison_counts(name):
    assert_it_counts(api.fit, name, ANALYSIS[name], PLAIN | {"methods": "landmark"})


@pytest.mark.parametrize("name", [pytest.param("sampler", marks=needs_cmdstan), *list(SAMPLING)[1:]])
def test_a_sampling_option_counts(name):
    assert_it_counts(api.fit, name, SAMPLING[name], PLAIN | SECOND_STAGE)


@cache
def given_to_stan(**options):
    """Returns the data of the first Stan program that `joint-bayes` would sample from."""
    cohort = api.fit(rich_table(), **PLAIN, adjust="x", methods="tdcm").cohort
    plan = Plan.of(cohort, Analysis.of(methods="joint-bayes", adjust="x", **options))
    return str(programs.subject_program(prepare(cohort, plan.analysis, with_event=True).problem, plan.analysis).data)


@pytest.mark.parametrize("name", PRIOR_OPTIONS)
def test_a_prior_reaches_stan(name):
    priors = "gao" if "wishart" in name else "default"
    assert given_to_stan(priors=priors, **{name: 7.0}) != given_to_stan(priors=priors)


@pytest.mark.parametrize("name", [name for name in SAMPLING if name not in TUNING])
def test_a_sampling_option_is_refused_when_nothing_samples(name):
    with pytest.raises(InputError) as refusal:
        api.fit(rich_table(), **PLAIN, **{name: SAMPLING[name].value})
    assert refusal.value.option == name


@pytest.mark.parametrize("name", PAPER)
def test_an_option_of_the_paper_counts(name):
    assert_it_counts(api.variability, name, PAPER[name], PLAIN)


@pytest.mark.parametrize("name", EXAMINATION)
def test_an_option_of_the_joint_study_counts(name):
    # Without differences in variability, the test of constant variance needs its resamples.
    noise = np.random.default_rng(0).normal(size=len(rich_table()))
    case = Case(EXAMINATION[name].value, file=lambda data: data.assign(y=data.id % 7 + noise))
    assert_it_counts(api.examine, name, case, PLAIN | {"resamples": 0, "folds": 2, "intercept_only": True})


@pytest.mark.parametrize("name", ["resolution", "landmarks", "ties", "cuts", "hazard_covariates"])
def test_an_option_of_the_model_reaches_cross_validation(name):
    def scores(**options):
        run = api.examine(rich_table(300).eval("y = y / 8"), **PLAIN, resamples=0, folds=3, **options).run
        return run.accuracy.scores["brier"].tolist()

    # A resolution of 1 was once taken for True, and so for "from the data".
    assert scores(**{name: 1 if name == "resolution" else ANALYSIS[name].value}) != scores()


@pytest.mark.parametrize("name", ["horizon", "bootstrap", "lag", "interval", "updated"])
def test_the_joint_study_refuses_another_methods_option(name):
    options = PLAIN | {"resamples": 0, "folds": 2} | ANALYSIS[name].context | {name: ANALYSIS[name].value}
    if name in TUNING:
        assert "(not used)" in api.as_text(api.report(api.examine(rich_table(), **options), ["Settings"]))
        return
    with pytest.raises(InputError) as refusal:
        api.examine(rich_table(), **options)
    assert refusal.value.option == name


@pytest.mark.parametrize("name", GRID)
def test_an_option_of_the_grid_counts(name):
    usual = {"id": "id", "time": "time", "time_unit": "years", "markers": "y", "outcome": {"first": "event:1:futime"}}
    assert_it_counts(api.grid, name, GRID[name], usual)


@pytest.mark.parametrize("name", LAB)
def test_an_option_of_the_lab_counts(name):
    usual = {"preset": "gao", "replicates": 2, "methods": "tdcm", "workers": 1}
    changed = outcome(api.simulate, **usual | {name: LAB[name]})
    assert not changed.startswith("Refused") and changed != outcome(api.simulate, **usual)


@pytest.mark.parametrize(("preset", "generator"), [("gao", GaoScenario), ("ngwa-one", NgwaScenario)])
def test_each_parameter_of_a_generator_counts(preset, generator):
    def drawn(**values):
        return api.generated_project(Lab.of(preset=preset, set=values)).sources[0].digest

    for name, declared in generator.model_fields.items():
        value = declared.default + 1 if declared.annotation is int else 0.8 * declared.default or 0.1
        assert drawn(**{name: value}) != drawn(), name


def test_the_planner_holds_what_is_set_in_every_scenario():
    lab = Lab.of(preset="plan", set={"subjects": "1000,3000", "lead_in": 0, "spacing": 1, "variability": 0.25})
    held = {"lead_in": 0, "spacing": 1, "variability": 0.25}
    assert [values for _, values in lab.scenarios] == [held | {"subjects": 1000}, held | {"subjects": 3000}]


@pytest.mark.parametrize("name", [*WORDS, *PRESENTATION])
def test_an_option_of_the_report_counts(name, tmp_path):
    def written(folder, **options):
        words = {key: options.pop(key) for key in WORDS if key in options}
        results = api.fit(rich_table(), **PLAIN, **words, methods="naive")
        if name in ("figure_format", "dpi"):
            api.export_figures(results, tmp_path / folder, **{"figure_format": "png", "dpi": 72} | options)
            return sorted((file.name, file.stat().st_size) for file in (tmp_path / folder).iterdir())
        return repr(api.report(results, ["Methods compared", "Curves"], **options))

    assert written("changed", **{name: (WORDS | PRESENTATION)[name]}) != written("usual")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--merge id=1|2", "cannot be applied to “id”"),
        ("--range time=0:3", "cannot be applied to “time”"),
        ("--sheet first", "not a workbook"),
        ("--adjust x --updated x --age x", "both updated and an age"),
        ("--label y=a --label y=b", "Give it once"),
        ("--entry entry --entry age", "takes one value"),
        ("--horizon 2", "none of the chosen methods uses it"),
        ("--dpi 100", "--figures"),
    ],
)
def test_the_command_line_refuses_what_it_would_drop(longsurv, tmp_path, more, words):
    rich_table().to_csv(path := tmp_path / "data.csv", index=False)
    code, printed = longsurv("fit", path, *flags(PLAIN), "--methods", "tdcm", *more.split())
    assert code == 2 and words in printed


def test_each_row_says_whether_it_updates_a_covariate():
    results = api.fit(rich_table(), **PLAIN, adjust="dose", updated="dose", methods="joint,tdcm")
    table = api.report(results, ["Methods compared"]).sections[0].blocks[0]
    assert [row.cells[1] for row in table.rows if len(row.cells) > 1] == ["All at baseline", "Updates dose"]


def test_a_bootstrap_gives_its_own_covariance():
    fit = api.fit(rich_table(), **PLAIN, adjust="x", methods="rc", bootstrap=20)["rc"]
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx([estimate.se for estimate in fit.estimates])
