"""Predictions for one person, updating as a slider moves through their visits."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFormLayout, QFrame, QPlainTextEdit, QSlider

from longsurv.model.errors import InputError
from longsurv.model.joint_study import Examination, History
from longsurv.model.report import Block
from longsurv.model.source import Source
from longsurv_gui import dialogs
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.widgets.basics import Notice, button, clear, column, frame, label, row, scrolling
from longsurv_gui.widgets.fields import Choice, Text
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.report import ReportView

_WHO = {"study": "Someone in the study", "typed": "A new person, typed in", "file": "New people, from a file"}


class PredictPage(QFrame):
    told = Signal(str)
    title = "Predict"

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document, self._engine = document, document.engine
        self._source: Source | None = None
        self._frames: list[tuple[Block, ...]] = []
        self._levels: dict[str, tuple[str, ...]] = {}
        self._soon = QTimer(self, singleShot=True, interval=150)
        self._soon.timeout.connect(self._request)
        self.who, self.person, self.visits = Choice(_WHO), Text("an ID"), QPlainTextEdit()
        self.visits.setPlaceholderText("A visit on each line: years, then the value\n0  120\n1.5  134")
        self.visits.setTabChangesFocus(True)
        self.covariates: dict[str, Choice | Text] = {}
        self._covariate_rows = QFormLayout()
        self.horizon = Form(Examination, ["predict_for"], predict_for=Text("from the data"))
        self.slider, self.problem, self.view = QSlider(Qt.Orientation.Horizontal), Notice(), ReportView()
        self.slider.setPageStep(1)
        for widget, name in (
            (self.who, "Whom to predict for"),
            (self.person, "Person ID"),
            (self.visits, "Visits"),
            (self.slider, "Visit"),
        ):
            widget.setAccessibleName(name)
        self.choose, self.export = (
            button("Choose a file…", self._choose),
            button("Save everyone’s risks…", self._export),
        )
        self._parts = {
            frame(row(label("Person ID", wrap=False), self.person)): ("study", "file"),
            frame(row(self.choose, self.export)): ("file",),
            frame(column(self.visits, self._covariate_rows)): ("typed",),
        }
        advice = label("Risks come from the joint model, as set on its page.", "small")
        settings = column(
            label("Whom to predict for", "title"),
            self.who,
            *self._parts,
            self.horizon,
            advice,
            None,
            margin=14,
            spacing=10,
        )
        bar = frame(row(label("Visit", "strong", wrap=False), self.slider, margin=(20, 10), spacing=14), "strip")
        main = column(bar, column(self.problem, margin=(20, 3)), self.view, spacing=0)
        self.setLayout(row(frame(column(scrolling(settings)), "sidebar", width=350), frame(main, "surface"), spacing=0))
        self.who.edited.connect(self._change_who)
        self.horizon.edited.connect(self._set_horizon)
        self.slider.valueChanged.connect(self._draw)
        for signal in (self.person.edited, self.visits.textChanged, document.changed, document.surveyed):
            signal.connect(self._refresh)
        document.loaded.connect(self._reset)

    @property
    def is_drawn(self) -> bool:
        return not self._soon.isActive() and self.view.is_drawn

    def _reset(self) -> None:
        self._source = None
        self.person.clear()
        self.visits.clear()
        self.who.put("study")

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _change_who(self) -> None:
        self.person.clear()
        self._refresh()

    def _set_horizon(self, values: dict[str, object]) -> None:
        try:
            self._document.edit_options("examination", values)
        except InputError as problem:
            self.problem.tell(problem.text)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        for part, modes in self._parts.items():
            part.setVisible(self.who.get() in modes)
        self.export.setEnabled(self._source is not None)
        self.horizon.put(dict(self._document.project.examination))
        overview, keys = self._document.overview, self._document.project.analysis.covariates
        if overview and (levels := {key: overview.levels.get(key, ()) for key in keys}) != self._levels:
            self._levels = levels
            clear(self._covariate_rows)
            self.covariates = {
                key: Choice({level: level for level in own}) if own else Text() for key, own in levels.items()
            }
            for key, field in self.covariates.items():
                field.setAccessibleName(key)
                field.edited.connect(self._refresh)
                self._covariate_rows.addRow(label(key, wrap=False), field)
        self._soon.start()

    def _request(self) -> None:
        mode, project = self.who.get(), self._document.project
        who: str | History = self.person.get() or ""
        if mode == "typed":
            who = History(self.visits.toPlainText(), {key: field.get() or "" for key, field in self.covariates.items()})
        if mode == "file" and self._source is None:
            self._engine.drop("forecast")
            self._ended(InputError("Choose a file with the study’s columns. It needs no outcome."))
        else:
            source = self._source if mode == "file" else None
            self._engine.submit(
                "forecast", jobs.forecast, project, who, source, on_result=self._show, on_end=self._ended
            )

    def _show(self, result: tuple[str, list[tuple[Block, ...]]]) -> None:
        name, self._frames = result
        self.person.put(name)
        self.slider.setRange(0, len(self._frames) - 1)
        self.slider.setValue(self.slider.maximum())
        self._draw()

    def _ended(self, problem: InputError | None) -> None:
        self.problem.tell(problem and problem.text)
        self.slider.setEnabled(problem is None)
        if problem:
            self._frames = []
            self.view.show_blocks(())

    def _draw(self) -> None:
        if self._frames:
            self.view.show_blocks(self._frames[self.slider.value()], keep_place=True)

    def _choose(self) -> None:
        def held(sources: tuple[Source, ...]) -> None:
            self._source = sources[0]
            self._change_who()

        if path := dialogs.choose_file(self, "New people"):
            self._engine.submit("new people", jobs.hold, (path,), on_result=held, on_end=self._ended)

    def _export(self) -> None:
        if self._source and (
            path := dialogs.choose_target(self, "Save the risks", "risks", {".xlsx": "Excel workbook", ".csv": "CSV"})
        ):
            ending = partial(self._exported, path)
            self._engine.submit(
                f"export {path}", jobs.export_risks, self._document.project, self._source, path, on_end=ending
            )

    def _exported(self, path: Path, problem: InputError | None) -> None:
        self.told.emit("" if problem else f"Exported to {path}")
        self.problem.tell(problem and problem.text)
