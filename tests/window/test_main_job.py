import openpyxl
import psutil
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QLabel, QPushButton

from longsurv import api
from longsurv_gui.dialogs import Answer
from longsurv_gui.filing import recent_files
from support import simulated


def press(user, parent, text):
    user.click(
        next(button for button in parent.findChildren(QPushButton) if button.text() == text and button.isVisible())
    )


def test_from_the_wizard_to_the_workbook(user, warm_up, pbc, tmp_path):
    pbc.to_excel(path := tmp_path / "pbcseq.xlsx", index=False)
    user.open(path)
    wizard = user.wizard
    user.click(wizard.next)
    user.set(wizard.columns.covariates.fields["adjust"], ("age", "sex"))
    user.click(wizard.next)
    user.click(wizard.next)
    assert wizard.step == 2 and "Mark at least one" in wizard.notice.text()
    assert {"143", "29", "140"} <= {label.text() for label in wizard.outcome.findChildren(QLabel)}
    user.set(wizard.outcome.meanings["2"], "event_value")
    user.click(wizard.next)
    skewed = next(card for card in wizard.review.cards if "skewed" in card.issue.title)
    skewed.edited.emit({"log_marker": True})
    user.wait()
    user.click(wizard.next)
    assert [label.text() for label in user.workspace.counts.values()] == ["312", "140", "2,000"]

    page = user.workspace.pages["compare"]
    assert page.options.fields["landmarks"].placeholderText() == "2, 3, 4, 5, 6, 7"
    user.click(page.run_button)
    table = user.shown("Overview")[1]
    assert sum(row.style != "heading" for row in table.rows) == 11
    press(user, page, "Copy")
    user.qtbot.waitUntil(lambda: bool(QGuiApplication.clipboard().text()))
    assert "Time-dependent Cox\t140 / 312\t2.76 (2.43–3.14)" in QGuiApplication.clipboard().text()
    QGuiApplication.clipboard().clear()
    assert all(user.shown(title) for title in page.sections())
    user.export(page.export_button, tmp_path / "report.xlsx")
    assert any(
        "2.76 (2.43–3.14)" in row for row in openpyxl.load_workbook(tmp_path / "report.xlsx")["Methods compared"].values
    )


def test_stale_results_undo_and_bad_settings(user):
    page = user.open_example()
    user.click(page.run_button)
    assert not page.results.stale.isVisible()
    user.set(page.options.fields["landmarks"], "1, 2")
    assert page.results.stale.text().startswith("The results are from earlier settings")
    user.document.history.undo()
    assert not page.results.stale.isVisible() and page.options.fields["landmarks"].text() == ""
    user.set(page.options.fields["horizon"], "soon")
    assert "Horizon cannot be “soon”" in page.problem.text() and not page.run_button.isEnabled()
    user.set(page.options.fields["horizon"], None)
    user.set(page.report.fields["per"], "sd")
    assert page.run_button.isEnabled() and "per SD" in user.shown("Overview")[1].header[2]


def test_cancel_ends_the_work_and_a_crash_loses_nothing(user):
    page = user.open_example()
    user.set(page.options.fields["interval"], "0.0002")
    worker = user.window.engine._worker.process.pid
    page.run_button.click()
    user.qtbot.waitUntil(lambda: page.has_results, timeout=60_000)
    page.cancel_button.click()
    assert not page.running
    user.qtbot.waitUntil(lambda: not psutil.pid_exists(worker))
    assert 0 < len(user.document.project.study.result.fits) < 10
    user.set(page.options.fields["interval"], None)
    page.run_button.click()
    user.window.engine._worker.process.kill()
    user.wait()
    assert "stopped unexpectedly" in page.problem.text()
    user.click(page.run_button)
    assert len(user.document.project.study.result.fits) == 11


def test_the_wizard_asks_about_an_ambiguous_file_and_text_stays_text(user, tmp_path):
    data = simulated(subjects=50).round(1).rename(columns={"y": "<b>y</b> & z", "time": "year"}).astype(str)
    data.iloc[3, 2] = "<0.5"
    data.to_csv(path := tmp_path / "data.csv", index=False)
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    user.window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, dropped, Qt.LeftButton, Qt.NoModifier))
    user.qtbot.waitUntil(user.wizard.isVisible)
    user.wait()
    user.click(user.wizard.next)
    user.click(user.wizard.next)
    user.set(user.wizard.outcome.meanings["1.0"], "event_value")
    user.click(user.wizard.next)
    assert "row 5: “<0.5”" in user.wizard.review.notice.text() and not user.wizard.next.isEnabled()
    press(user, user.wizard, "Use half the limit")
    user.click(user.wizard.next)
    user.click(user.workspace.pages["compare"].run_button)
    labels = [label for label in user.window.findChildren(QLabel) if "<b>y</b>" in label.text()]
    assert labels and all(label.textFormat() == Qt.PlainText for label in labels)


def test_variables_are_recoded_on_the_data_page(user):
    page = user.open_example()
    user.workspace.show_page("Data")
    variables = user.workspace.data.variables
    variables.choose("sex")
    user.set(variables.form.fields["reference"], "m")
    variables.choose("age")
    user.set(variables.form.fields["group"], "50")
    user.set(user.workspace.data.rules["People and visits"].fields["filter"], "trt=1")
    user.workspace.run()
    user.wait()
    assert user.workspace.counts["people"].text() == "158"
    assert [row.cells[0] for row in user.shown("Full models")[0].rows[3:5]] == ["Age: ≥50 vs <50", "Sex: f vs m"]
    assert page.isVisible()


def test_saving_replacing_and_recovering(user, pbc, tmp_path):
    page = user.open_example()
    user.click(page.run_button)
    issue = user.shown("Overview")[0].text
    user.answers.append(Answer.Cancel)
    assert not user.window.close() and user.window.isVisible()
    user.answers.append(Answer.Save)
    user.paths.append(path := tmp_path / "study.longsurv")
    user.window.filing.close()
    user.wait()
    assert user.window.welcome.isVisible() and recent_files() == [path]
    user.open(path)
    assert "hazard ratio" in issue and user.shown("Overview")[0].text == issue and not user.document.unsaved

    pbc[pbc.id <= 200].to_csv(corrected := tmp_path / "corrected.csv", index=False)
    user.paths.append(corrected)
    user.window.filing.replace_data()
    user.wait()
    assert {
        fit.subjects for key, fit in user.document.project.study.result.fits.items() if key in ("joint", "tdcm")
    } == {200}
    recovery = user.window.filing.recovery
    user.qtbot.waitUntil(lambda: recovery.path.exists() and not recovery._timer.isActive(), timeout=20_000)
    user.wait()
    assert recovery.path.stat().st_mode & 0o077 == 0

    # A crash: the lock goes, and the copy stays.
    recovery._lock.unlock()
    user.launch()
    press(user, user.window.welcome, "Recover")
    assert user.document.unsaved and user.document.project.study.result.fits["joint"].subjects == 200
    user.paths.append(path)
    user.window.filing.save()
    user.wait()
    assert not list(recovery.path.parent.glob("*.longsurv")) and api.open_project(path).name == "corrected.csv"


def test_a_covariate_that_cannot_be_used_is_dropped_where_the_review_says_so(user, pbc, tmp_path):
    pbc.assign(unmeasured=None).to_csv(path := tmp_path / "data.csv", index=False)
    user.open(path)
    wizard = user.wizard
    user.click(wizard.next)
    assert "5,169 days, or 14.2 years" in " ".join(label.text() for label in wizard.columns.findChildren(QLabel))
    user.set(wizard.columns.covariates.fields["adjust"], ("age", "unmeasured"))
    user.click(wizard.next)
    user.set(wizard.outcome.meanings["2"], "event_value")
    user.click(wizard.next)
    picker = wizard.review.variables.covariates.fields["adjust"]
    assert "unmeasured" in wizard.review.notice.text() and picker.isVisible()
    user.set(picker, ("age",))
    user.click(wizard.next)
    assert user.document.project.study.settings.covariates == ("age",)
