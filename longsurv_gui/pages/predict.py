"""Predictions for one person, updating as a slider moves through their visits."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFormLayout, QFrame, QPlainTextEdit, QSlider

from longsurv.data.source import Source
from longsurv.methods.fit import Message
from longsurv.report.blocks import Block
from longsurv.studies.joint_checks.types import JointChecks, JointCheckSettings
from longsurv.studies.predict.types import History
from longsurv.support.errors import InputError
from longsurv.support.wording import listing
from longsurv_gui import dialogs
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.exporting import Exporting, format_button
from longsurv_gui.widgets.basics import Notice, button, clear, column, frame, label, row, sidebar
from longsurv_gui.widgets.fields import Choice, Text
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.report import ReportView

_WHO = {"study": "Someone in the study", "typed": "A new person, typed in", "file": "New people, from a file"}
_FIRST_STEPS = {
    "typed": "Type the person’s visits on the left, and fill in any covariates.",
    "file": "Choose a file with the same columns as the study’s. It needs no outcome.",
}


class PredictPage(QFrame):
    title = "Predict"
    manual = "joint.md#prediction"

    def __init__(self, document: Document, exporting: Exporting) -> None:
        super().__init__()
        self._document, self._engine, self._exporting = document, document.engine, exporting
        self._source: Source | None = None
        self._frames: list[tuple[Block, ...]] = []
        self._levels: dict[str, tuple[str, ...]] = {}
        self._years: float | None = None
        """The horizon typed here. It belongs to this page, and leaves the Joint model page's as it is."""
        self._soon = QTimer(self, singleShot=True, interval=150)
        self._soon.timeout.connect(self._request)
        self.who, self.person, self.visits = Choice(_WHO), Text("an ID"), QPlainTextEdit()
        self.visits.setTabChangesFocus(True)
        self.covariates: dict[str, Choice | Text] = {}
        self._covariate_rows = QFormLayout()
        self.horizon = Form(JointChecks, ["predict_for"], predict_for=Text("from the data"))
        self.slider, self.problem, self.view = (
            QSlider(Qt.Orientation.Horizontal),
            Notice(),
            ReportView(exporting.edit_figure),
        )
        self.slider.setPageStep(1)
        for widget, name in (
            (self.who, "Whom to predict for"),
            (self.person, "Person ID"),
            (self.visits, "Visits"),
            (self.slider, "The visit to predict from"),
        ):
            widget.setAccessibleName(name)
        self.choose = button("Choose a file…", self._choose)
        self.export = format_button("Save everyone’s risks…", {".xlsx": "Excel workbook", ".csv": "CSV"}, self._export)
        self._parts = {
            frame(row(self.choose, self.export)): ("file",),
            frame(row(label("Person ID", "field", wrap=False), self.person, spacing=6)): ("study", "file"),
            frame(column(self.visits, self._covariate_rows)): ("typed",),
        }
        advice = label("Risks come from the joint model, with this analysis’s marker, outcome and settings.", "small")
        settings = column(
            label("Whom to predict for", "title"), self.who, *self._parts, self.horizon, advice, spacing=10
        )
        ends = label("Predict from the first visit", "muted", wrap=False), label("the latest", "muted", wrap=False)
        self._bar = frame(row(ends[0], self.slider, ends[1], margin=(20, 10), spacing=14), "strip")
        main = column(self._bar, column(self.problem, margin=(20, 3)), self.view, spacing=0)
        self.setLayout(row(sidebar(settings), frame(main, "surface"), spacing=0))
        self.who.edited.connect(self._change_who)
        self.horizon.edited.connect(self._set_horizon)
        self.slider.valueChanged.connect(self._draw)
        for signal in (self.person.edited, self.visits.textChanged, document.changed, document.surveyed):
            signal.connect(self._refresh)
        document.loaded.connect(self._reset)
        document.switched.connect(self._blank)

    @property
    def is_drawn(self) -> bool:
        return not self._soon.isActive() and self.view.is_drawn

    @property
    def _usual_horizon(self) -> float | None:
        settings = self._document.project.study.settings
        return settings.checks.predict_for if isinstance(settings, JointCheckSettings) else None

    def _reset(self) -> None:
        self._source, self._years = None, None
        self.horizon.put({"predict_for": None})
        self.person.clear()
        self.visits.clear()
        self.who.put("study")
        self._engine.drop("forecast")
        self._blank()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _change_who(self) -> None:
        self.person.clear()
        self._refresh()

    def _set_horizon(self, values: dict[str, object]) -> None:
        try:
            self._years = JointChecks.of(**values).predict_for
        except InputError as problem:
            self._blank()
            self.problem.tell(problem.text)
        else:
            self._refresh()

    def _refresh(self) -> None:
        if not (self.isVisible() and self._document.project.studies):
            return
        for part, modes in self._parts.items():
            part.setVisible(self.who.get() in modes)
        self.export.setEnabled(self._source is not None)
        usual = self._usual_horizon
        self.horizon.hint({"predict_for": f"{usual:g}" if usual else "from the data"})
        overview, keys = self._document.overview, self._document.project.study.settings.covariates
        if overview and (sample := self._document.project.study.sample):
            values = (
                f"{listing(sample.marker_names)}, with a dash for any that is missing"
                if sample.markers
                else "the value"
            )
            self.visits.setPlaceholderText(
                f"A visit on each line: its time, then {values}. Times are {overview.clock}."
            )
        typed = self.who.get() == "typed"
        if typed and overview and (levels := {key: overview.levels.get(key, ()) for key in keys}) != self._levels:
            self._levels = levels
            clear(self._covariate_rows)
            self.covariates = {
                key: Choice({level: level for level in own}) if own else Text() for key, own in levels.items()
            }
            for key, field in self.covariates.items():
                field.setAccessibleName(key)
                field.edited.connect(self._refresh)
                self._covariate_rows.addRow(label(key[:20], "field", wrap=False), field)
        self._soon.start()

    def _request(self) -> None:
        mode, project = self.who.get(), self._document.project
        if not self.isVisible():
            return
        who: str | History = self.person.get() or ""
        if mode == "typed":
            who = History(self.visits.toPlainText(), {key: field.get() or "" for key, field in self.covariates.items()})
        if (mode == "file" and self._source is None) or (isinstance(who, History) and not who.visits.strip()):
            self._engine.drop("forecast")
            self._blank(Message(_FIRST_STEPS[mode]))
        else:
            self.view.show_waiting("Fitting the joint model…")
            source = self._source if mode == "file" else None
            self._engine.submit(
                "forecast",
                jobs.forecast,
                project,
                who,
                source,
                self._years or self._usual_horizon,
                on_result=self._show,
                on_end=self._ended,
            )

    def _show(self, result: tuple[str, list[tuple[Block, ...]]]) -> None:
        name, self._frames = result
        self.person.put(name)
        self._bar.setVisible(len(self._frames) > 1)
        self.slider.setRange(0, len(self._frames) - 1)
        # A frame without a figure only says why there is no risk, so the last that has one is shown first.
        self.slider.setValue(max(place for place, blocks in enumerate(self._frames) if len(blocks) > 1))
        self._draw()

    def _blank(self, *blocks: Block) -> None:
        self._frames = []
        self._bar.hide()
        self.problem.tell(None)
        self.view.show_blocks(blocks)

    def _ended(self, problem: InputError | None) -> None:
        if problem:
            self._blank()
        self.problem.tell(problem and problem.text)

    def _draw(self) -> None:
        if self._frames:
            self.view.show_blocks(self._frames[self.slider.value()], keep_place=True)

    def _choose(self) -> None:
        def held(sources: tuple[Source, ...]) -> None:
            self._source = sources[0]
            self._change_who()

        if path := dialogs.choose_file(self, "New people"):
            self._engine.submit("new people", jobs.hold, (path,), on_result=held, on_end=self._ended)

    def _export(self, suffix: str, kind: str) -> None:
        self._exporting.write(
            f"risks, {self._document.project.study.question}",
            suffix,
            kind,
            jobs.export_risks,
            self._document.project,
            self._source,
            self._years or self._usual_horizon,
        )
