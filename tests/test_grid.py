import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest

from cohorts import rich_table
from longsurv import api
from longsurv.api import InputError
from longsurv.data import inputs
from longsurv.project.links import opening_cell
from support import PLAIN, flags

READING = {"id": "id", "time": "time", "time_unit": "years"}
OUTCOMES = {"first": "event:1:futime", "second": "event:2:futime", "early": "early:yes:until"}
ALONE = {
    "first": {},
    "second": {"event_value": 2},
    "early": {"event": "early", "event_value": "yes", "followup": "until"},
}
COLUMNS = ["method", "term", "estimate", "se", "lower", "upper", "p", "subjects", "events"]


@pytest.fixture
def data():
    table = rich_table(300)
    is_early = (table.event > 0) & (table.futime < 4)
    return table.assign(early=np.where(is_early, "yes", "no"), until=table.futime.clip(upper=4))


def rows_of(frame, **keys):
    own = frame[(frame[list(keys)] == pd.Series(keys)).all(axis=1)] if keys else frame
    return own[COLUMNS].reset_index(drop=True).astype(dict.fromkeys(COLUMNS[2:], float))


@pytest.mark.parametrize("options", [{"methods": "tdcm,landmark", "age_scale": "age", "cluster": "family"}, {}])
def test_every_cell_equals_the_same_analysis_alone(data, options):
    frame = api.to_frame(api.grid(data, **READING, markers="y,dose", log="y", outcome=OUTCOMES, adjust="x", **options))
    for marker in ("y", "dose"):
        for outcome, own in ALONE.items():
            given = PLAIN | {"methods": "prospective", "marker": marker, "log_marker": marker == "y"} | own | options
            alone = api.to_frame(api.fit(data, **given, adjust="x"))
            assert list(frame) == ["marker", "outcome", *alone, "p_fdr"] and alone.estimate.notna().any()
            pd.testing.assert_frame_equal(rows_of(frame, marker=marker, outcome=outcome), rows_of(alone))


def test_the_papers_main_model_by_subgroup(data):
    design = {"model": ["x,site"], "index": "arv", "window_visits": 4, "lag": 0.25}
    frame = api.to_frame(api.grid(data, **READING, markers="y", outcome=OUTCOMES, by="site", paper=True, **design))
    assert set(frame.subgroup) == {"", "site=north", "site=south", "site=west"}
    for subgroup, rows, model in (("", data, ["x,site"]), ("site=west", data[data.site == "west"], ["x"])):
        alone = api.to_frame(api.variability(rows, **PLAIN | ALONE["early"], **design | {"model": model}))
        own, expected = rows_of(frame, outcome="early", subgroup=subgroup), rows_of(alone, method="model 2 per SD")
        pd.testing.assert_frame_equal(own.drop(columns="method"), expected.drop(columns="method"))


def test_false_discovery_rates_by_hand(data):
    frame = api.to_frame(api.grid(data, **READING, markers="y,dose", outcome=OUTCOMES, methods="naive", adjust="x"))
    assert frame.p_fdr[frame.term == "x"].isna().all()
    for term in ("level", "variability"):
        own = frame[frame.term == term].sort_values("p")
        expected = np.minimum.accumulate((own.p * 6 / np.arange(1, 7)).to_numpy()[::-1])[::-1]
        assert own.p_fdr.tolist() == pytest.approx(expected)


def test_a_cell_that_fails_stops_no_other(data):
    outcomes = {"first": OUTCOMES["first"], "never": "event:7:futime"}
    grid = api.grid(
        data.assign(flat=1), **READING, markers="nothing,flat,site,event,y", outcome=outcomes, methods="tdcm"
    )
    frame = api.to_frame(grid).set_index(["marker", "outcome"])
    assert frame.estimate.dropna().index.tolist() == [("y", "first")] and len(frame) == 10
    reasons = {"nothing": "no column “nothing”", "flat": "same value", "site": "not a number", "event": "two roles"}
    assert all(words in frame.note[marker, "first"] for marker, words in reasons.items())
    assert "no column “nothing”" in api.as_text(api.report(grid, ["Grid"])) and "7" in frame.note["y", "never"]


def test_a_marker_is_not_adjusted_for_itself(data):
    frame = api.to_frame(api.grid(data, **READING, markers="y,dose", outcome=OUTCOMES, methods="tdcm", adjust="x,dose"))
    assert frame.groupby("marker").term.unique().map(list).to_dict() == {
        "dose": ["current", "x"],
        "y": ["current", "x", "dose"],
    }


def test_a_laboratory_dumps_tests_and_a_wide_tables_patterns_are_markers(data):
    data = data.assign(visit=data.groupby("id").cumcount()).query("visit < 4").eval("time = visit / 2")
    options = READING | {"outcome": OUTCOMES, "methods": "tdcm"}
    expected = api.to_frame(api.grid(data, **options, markers="y,dose")).estimate.tolist()
    people = ["id", "futime", "event", "early", "until"]
    dump = data.melt([*people, "time"], ["y", "dose"], "test")
    found = api.grid(dump, **options, test_column="test", marker="value", markers="y,dose")
    assert api.to_frame(found).estimate.tolist() == expected
    wide = data.pivot(index=people, columns="time", values=["y", "dose"])
    wide.columns = [f"{name}_{time:g}" for name, time in wide.columns]
    found = api.grid(wide.reset_index(), **options | {"time": None}, markers="y_*,dose_*")
    assert api.to_frame(found).estimate.tolist() == pytest.approx(expected)


def test_the_order_of_a_wide_tables_markers_changes_nothing(data):
    data = data.assign(visit=data.groupby("id").cumcount() / 4).query("visit < 1 and futime > 1")
    wide = data.pivot(index=["id", "futime", "event"], columns="visit", values=["y", "dose"])
    wide.columns = [f"{name}_{time:g}" for name, time in wide.columns]
    wide = wide.drop(columns=["dose_0", "dose_0.25"]).reset_index()
    options = {"id": "id", "time_unit": "years", "origin": "first-visit", "range": {"y": (None, data.y.quantile(0.9))}}
    options |= {"outcome": {"first": OUTCOMES["first"]}, "methods": "tdcm"}
    one, other = (api.to_frame(api.grid(wide, **options, markers=order)) for order in ("y_*,dose_*", "dose_*,y_*"))
    assert one.estimate.notna().all() and one.estimate.tolist() == other.estimate.tolist()[::-1]


def test_a_competing_event_is_shared_out_to_the_other_outcomes(data):
    outcomes = {name: OUTCOMES[name] for name in ("first", "second")}
    run = api.grid(data, **READING, markers="y", outcome=outcomes, competing_value=2, methods="joint").run
    assert [cell.spec.competing_value for cell in run.cells] == [("2",), ()]


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"markers": ()}, "markers"),
        ({"outcome": {}}, "outcome"),
        ({"outcome": {"first": "event:1"}}, "outcome"),
        ({"log": "dose"}, "log"),
        ({"competing_value": 2}, "competing_event"),
        ({"by": "age"}, "by"),
        ({"marker": "dose"}, "marker"),
        ({"index": "arv"}, "index"),
        ({"paper": True, "methods": "tdcm"}, "methods"),
        ({"paper": True, "imputations": 5}, "imputations"),
        ({"horizon": 2}, "horizon"),
    ],
)
def test_what_a_grid_cannot_use_is_refused(data, options, name):
    with pytest.raises(InputError) as refusal:
        api.grid(data, **READING | {"markers": "y", "outcome": OUTCOMES} | options)
    assert refusal.value.option == name


def test_from_the_command_line_to_a_cell_as_its_own_analysis(longsurv, data, tmp_path, monkeypatch):
    data.to_csv(file := tmp_path / "many.csv", index=False)
    readings, read = [], inputs.read_table
    monkeypatch.setattr(inputs, "read_table", lambda *given: readings.append(given) or read(*given))
    outcomes = [word for name, text in OUTCOMES.items() for word in ("--outcome", f"{name}={text}")]
    outputs = [word for suffix in ("csv", "xlsx", "docx") for word in ("--out", tmp_path / f"grid.{suffix}")]
    command = "grid", file, *flags(READING), "--markers", "y,dose", *outcomes, "--methods", "tdcm", *outputs
    code, printed = longsurv(*command, "--save", path := tmp_path / "grid.longsurv")
    assert code == 0 and "FDR" in printed and longsurv("run", path) == (0, printed)
    assert openpyxl.load_workbook(tmp_path / "grid.xlsx").sheetnames[:3] == ["Grid", "Forest plot", "Flow"]
    assert len(docx.Document(tmp_path / "grid.docx").tables[0].rows) == 1 + 2 + 6

    project = api.open_project(path)
    project = opening_cell(project, project.study.result.cells[5])
    project = api.brought_up_to_date(project, [project.selected])
    assert project.study.title == "Compare methods: dose and early" and len(readings) == 1
    assert api.results_of(project)["tdcm"]["current"].value == pytest.approx(
        pd.read_csv(tmp_path / "grid.csv").estimate[5]
    )
