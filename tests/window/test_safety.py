"""The window drops no setting and loses no work."""

import shutil
from dataclasses import replace

from cohorts import rich_table
from longsurv import api
from longsurv.report.presentation import Presentation
from longsurv_gui.dialogs import Answer
from support import DATA, project_of


def test_a_project_that_changed_on_disk_is_not_replaced_unasked(user, tmp_path):
    user.open(path := shutil.copy(DATA / "format-1.longsurv", tmp_path / "study.longsurv"))
    api.save_project(replace(api.open_project(path), presentation=Presentation(dpi=123)), path)
    user.set(user.workspace.pages["compare"].options.fields["horizon"], "4")
    user.answers.append(Answer.No)
    user.paths.append(own := tmp_path / "own.longsurv")
    user.window.filing.save()
    user.wait()
    assert api.open_project(path).presentation.dpi == 123 and api.open_project(own).study.settings.analysis.horizon == 4
    # Its own saves are no cause to ask.
    user.set(user.workspace.pages["compare"].options.fields["horizon"], "5")
    user.window.filing.save()
    user.wait()
    assert api.open_project(own).study.settings.analysis.horizon == 5


def test_exporting_stale_results_asks_and_a_horizon_on_predict_stays_there(user, tmp_path):
    user.open(DATA / "format-1.longsurv")
    page, out = user.workspace.pages["compare"], tmp_path / "old.csv"
    user.set(page.options.fields["horizon"], "4")
    user.answers += [Answer.Cancel, Answer.Yes]
    user.export(page.export_button, out)
    assert not out.exists()
    user.export(page.export_button, out)
    assert out.exists() and not user.answers

    before = user.document.project
    user.workspace.show_page("Predict")
    user.set(user.workspace.predict.horizon.fields["predict_for"], "1.5")
    assert "1.5 years" in user.workspace.predict.view.blocks[0].text and user.document.project is before


def test_a_new_status_takes_its_own_exit_time(user, pbc, tmp_path):
    data = pbc.rename(columns={"status": "death", "futime": "timedeath"}).eval("stroke = trt")
    data.eval("timestroke = timedeath - 1").to_csv(path := tmp_path / "two.csv", index=False)
    user.open(path)
    draft = user.wizard.draft
    draft.answer({"event": "death", "followup": "timedeath"})
    draft.answer({"event": "stroke"})
    assert draft.answers["followup"] == "timestroke"
    draft.answer({"event": "edema"})
    assert not draft.answers["followup"]
    user.wait()


def test_a_new_marker_is_no_longer_a_covariate():
    project = project_of(rich_table(), "variability", model=["age", "dose,site"])
    assert project.with_spec(project.spec.changed(marker="dose")).study.settings.variability.model == (
        ("age",),
        ("site",),
    )
