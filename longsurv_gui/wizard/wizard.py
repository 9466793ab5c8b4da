"""Leads from a file to a project in four steps."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QStackedWidget

from longsurv.data.source import Source
from longsurv.project.types import Project
from longsurv.studies.compare.types import CompareSettings
from longsurv.support.errors import InputError
from longsurv_gui.document import Document
from longsurv_gui.engine.engine import Engine
from longsurv_gui.pages.review import Review
from longsurv_gui.widgets import focus
from longsurv_gui.widgets.basics import Notice, button, column, frame, label, row
from longsurv_gui.wizard.columns_step import ColumnsStep
from longsurv_gui.wizard.draft import Draft
from longsurv_gui.wizard.file_step import FileStep
from longsurv_gui.wizard.outcome_step import OutcomeStep
from longsurv_gui.wizard.step import Step

_TITLES = ("File", "Columns", "Outcome", "Review")
_CHAPTERS = ("formats", "shapes", "from-file-to-cohort", "from-file-to-cohort")
_REVIEW = 3


class Wizard(QFrame):
    finished = Signal(object)
    cancelled = Signal()

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.setObjectName("page")
        self.draft, self.trial = Draft(engine), Document(engine, "wizard")
        self.earlier: Project | None = None
        self.file, self.columns, self.outcome = FileStep(self.draft), ColumnsStep(self.draft), OutcomeStep(self.draft)
        self._steps: list[Step] = [self.file, self.columns, self.outcome]
        self.review = Review(self.trial)
        self._pages = QStackedWidget()
        for page in (*self._steps, self.review):
            self._pages.addWidget(page)
        self._crumbs = [
            button(f"{place + 1}  {title}", partial(self._go_back, place), "nav") for place, title in enumerate(_TITLES)
        ]
        for crumb in self._crumbs:
            crumb.setCheckable(True)
        self.notice, self._state = Notice(), label(role="muted", wrap=False)
        self.back = button("Back", lambda: self._go_back(self.step - 1))
        self.next = button("Next", self._advance, "primary", "Enter does the same.")
        footer = row(button("Cancel", self._cancel), None, self._state, self.back, self.next, spacing=12)
        self.setLayout(
            column(
                frame(row(label("Import", "title", wrap=False), *self._crumbs, None, margin=(16, 9)), "strip"),
                self._pages,
                frame(column(self.notice, footer, margin=(16, 10)), "footer"),
                spacing=0,
            )
        )
        for signal in (self.draft.changed, self.trial.surveyed):
            signal.connect(self._refresh)
        engine.activity.connect(self._refresh_buttons)

    @property
    def step(self) -> int:
        return self._pages.currentIndex()

    @property
    def manual(self) -> str:
        return f"data.md#{_CHAPTERS[self.step]}"

    def keyPressEvent(self, event: QKeyEvent) -> None:
        # In a text field, Enter only enters the text.
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and not isinstance(self.focusWidget(), QLineEdit):
            self.next.click()
        else:
            super().keyPressEvent(event)

    def _show_step(self, step: int) -> None:
        self._pages.setCurrentIndex(step)
        self._refresh()
        self._pages.setFocus()
        # The first and last steps seldom need more than Enter.
        if 0 < step < _REVIEW:
            focus.move([self._pages], forward=True)

    def begin(self, files: tuple[Path | Source, ...], earlier: Project | None = None) -> None:
        """With an `earlier` project, its answers and settings are the starting point."""
        self.earlier = earlier
        self._pages.setCurrentIndex(0)
        self.draft.begin(files, earlier)
        self._show_step(0)

    def _refresh(self) -> None:
        if self.step < _REVIEW:
            self._steps[self.step].refresh()
        self.notice.tell(self.draft.problem)
        self._refresh_buttons()

    def _refresh_buttons(self) -> None:
        draft, trial, step = self.draft, self.trial, self.step
        for place, crumb in enumerate(self._crumbs):
            crumb.setChecked(place == step)
            crumb.setEnabled(place <= step)
        self.back.setEnabled(step > 0)
        self.next.setText("Finish" if step == _REVIEW else "Next")
        waiting = trial.surveying if step == _REVIEW else draft.busy
        self._state.setText("Reading…" if waiting else "")
        if step == _REVIEW:
            self.next.setEnabled(trial.overview is not None and not waiting)
        else:
            is_ready = not draft.engine.has("wizard diagnoses") if step == 0 else not (waiting or draft.problem)
            self.next.setEnabled(draft.glance is not None and is_ready)

    def _go_back(self, step: int) -> None:
        if self.step == _REVIEW > step:
            self.draft.answers = dict(self.trial.project.spec or {})
            self.draft.problem = None
            self.draft.adjust = self.trial.project.study.settings.adjusted_for
        self._show_step(step)

    def _project(self) -> Project:
        draft, spec = self.draft, self.draft.spec()
        base = (self.earlier or Project.of((), spec, "compare", CompareSettings())).with_sources(draft.sources)
        project = base.with_settings(base.study.settings.adjusting_for(draft.adjust)).with_spec(spec)
        for outcome in draft.outcomes:
            project = project.with_outcome(outcome)
        return project

    def _advance(self) -> None:
        if self.step == _REVIEW:
            project = self.trial.project
            self._forget()
            self.finished.emit(project)
            return
        try:
            self._steps[self.step].check()
            if self.step + 1 == _REVIEW:
                self.trial.load(self._project())
        except InputError as problem:
            self.notice.tell(problem.text)
            self._steps[self.step].point_at(problem.option)
            return
        self._show_step(self.step + 1)

    def _forget(self) -> None:
        self.draft.set_files(())
        self.trial.load(Project())

    def _cancel(self) -> None:
        self._forget()
        self.cancelled.emit()
