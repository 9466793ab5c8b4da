"""What every analysis page has: settings on the left, Run and Cancel, and a report in tabs on the right."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from longsurv.model.errors import InputError
from longsurv.model.options import Options
from longsurv.model.progress import Progress
from longsurv.model.project import Project
from longsurv.model.report import Block
from longsurv_gui import dialogs
from longsurv_gui.dialogs import Answer
from longsurv_gui.document import Document
from longsurv_gui.exporting import Exporting, format_button
from longsurv_gui.pages.results import Results
from longsurv_gui.widgets.basics import Item, Notice, button, centred, column, fill, frame, label, row, sidebar
from longsurv_gui.widgets.fields import Field
from longsurv_gui.widgets.form import Form

STALE = "The results are from earlier settings. Press Run to bring them up to date."


class StudyPage(QFrame):
    """A subclass names its jobs and its place in the project, and builds its settings."""

    told = Signal(str)
    help_wanted = Signal()

    title: ClassVar[str]
    manual: ClassVar[str]
    """Its page of the manual."""
    invitation: ClassVar[tuple[str, ...]] = ("",)
    """A heading and paragraphs, shown while there are no tabs."""
    result: ClassVar[str]
    """The field of the project that holds this page's results."""
    formats: ClassVar[Mapping[str, str]]
    run_job: ClassVar[Callable[[Project], Any]]
    section_job: ClassVar[Callable[[Project, str], tuple[Block, ...]]]
    export_job: ClassVar[Callable[[Project, Path], None]]

    def __init__(self, document: Document, exporting: Exporting) -> None:
        super().__init__()
        self.document, self.engine, self.exporting = document, document.engine, exporting
        self._forms: list[tuple[str, Form]] = []
        self._invalid: dict[str, InputError] = {}
        self._failure: InputError | None = None

        self.problem = Notice()
        self.run_button = button("Run", self.run, "primary", "Fit the models with these settings (Ctrl+R).")
        self.cancel_button = button("Cancel", self.cancel, hint="Stop, and keep whatever has finished (Esc).")
        self.export_button = format_button("Export…", self.formats, self._export)
        self.beside_tabs = row(self.export_button, spacing=6)
        self._bar, self.status = QProgressBar(textVisible=False), label(role="small")
        self._bar.setAccessibleName("Progress")
        self.settings = column(spacing=10)
        footer = column(self.problem, self.status, self._bar, self.run_button, self.cancel_button, margin=12, spacing=6)
        self.results = Results(
            document,
            self.title,
            type(self).section_job,
            self._basis,
            exporting.edit_figure,
            self._invitation(),
            self.beside_tabs,
        )
        self.setLayout(row(sidebar(self.settings, frame(footer, "footer")), self.results, spacing=0))

        self.problem.answered.connect(lambda option, choice: self.edit("spec", {option: choice}))
        document.changed.connect(self._refresh_if_shown)
        document.surveyed.connect(self._refresh_if_shown)
        document.loaded.connect(self._reset)
        self.engine.activity.connect(self._refresh_activity)
        self.engine.progressed.connect(self._show_progress)

    def _invitation(self) -> QWidget:
        heading, *paragraphs = self.invitation
        more = button("Read about this page (F1)", self.help_wanted.emit, "link")
        words = column(label(heading, "heading"), *map(label, paragraphs), row(more, None), spacing=12)
        return frame(centred(words, 560))

    def sections(self) -> Sequence[str]:
        """The tabs."""
        raise NotImplementedError

    def staleness(self) -> str:
        """How the results differ from the settings, if they do."""
        raise NotImplementedError

    def settings_shown_in(self, title: str) -> object:
        """The current settings that a tab shows, if it shows any besides those of its results."""
        return None

    def _basis(self, title: str) -> tuple[object, ...]:
        project = self.document.project
        own = getattr(project, self.result), self.settings_shown_in(title)
        return *own, project.presentation, project.spec, project.sources

    def finished(self) -> None:
        """Called when a run has ended."""

    def add(self, *items: Item) -> None:
        fill(self.settings, items)

    def form(self, part: str, options: type[Options], names: Sequence[str], **special: Field) -> Form:
        """A form that edits one part of the project and follows it."""
        form = Form(options, names, **special)
        form.edited.connect(partial(self.edit, part))
        self._forms.append((part, form))
        return form

    def edit(self, part: str, values: dict[str, Any]) -> None:
        self._failure = None
        if "adjust" in values:
            values = self.document.project.analysis.adjusting_for(values["adjust"])
        for name in values:
            self._invalid.pop(name, None)
        try:
            self.document.edit_options(part, values)
        except InputError as problem:
            self._invalid[next(iter(values))] = problem
        self.refresh()

    def _reset(self) -> None:
        self.engine.cancel(self.title)
        self._invalid.clear()
        self._failure = None

    @property
    def has_results(self) -> bool:
        return getattr(self.document.project, self.result) is not None

    @property
    def running(self) -> bool:
        return self.engine.has(self.title)

    @property
    def blocker(self) -> InputError | None:
        return next(iter(self._invalid.values()), self.document.problem)

    def refresh(self) -> None:
        for part, form in self._forms:
            # What the user typed stays until it is valid, so that it can be corrected.
            typed = {name: field.get() for name, field in form.fields.items() if name in self._invalid}
            form.put(dict(getattr(self.document.project, part) or {}) | typed)
        self.problem.tell(self.blocker or self._failure)
        self._refresh_activity()
        self.results.refresh(self.sections())

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def _refresh_activity(self) -> None:
        if not self.isVisible():
            return
        running, had_focus = self.running, self.run_button.hasFocus() or self.cancel_button.hasFocus()
        for widget in (self._bar, self.status, self.cancel_button):
            widget.setVisible(running)
        self.run_button.setVisible(not running)
        self.run_button.setEnabled(self.blocker is None)
        if had_focus:
            (self.cancel_button if running else self.run_button).setFocus()
        self.export_button.setEnabled(self.has_results)
        self.results.stale.tell(self.staleness() if self.has_results and not running else None)

    def _show_progress(self, name: str, progress: Progress) -> None:
        if name == self.title or (name == "warm-up" and self.running):
            self.status.setText(progress.text)
            self._bar.setRange(0, 0 if progress.fraction is None else 1000)
            self._bar.setValue(round(1000 * (progress.fraction or 0)))

    def run(self) -> None:
        self.start_if_possible(type(self).run_job)

    def start_if_possible(self, job: Callable[..., Any]) -> None:
        if self.blocker is None and not self.running:
            self._failure = None
            self.start(job)

    def start(self, job: Callable[..., Any]) -> None:
        project = self.document.project
        self.engine.submit(
            self.title, job, project, on_result=partial(self._store, project), on_end=self._end, lane="fit"
        )
        self._show_progress(self.title, Progress("Starting the engine…"))

    def _store(self, project: Project, result: object) -> None:
        # The data may have been replaced meanwhile, or a replacement undone.
        if project.sources == self.document.project.sources:
            self.keep(result, project)

    def keep(self, result: Any, started_from: Project) -> None:
        self.document.store(**{self.result: result})

    def _end(self, problem: InputError | None) -> None:
        self._failure = problem
        self.refresh()
        self.finished()

    def cancel(self) -> None:
        if self.running:
            self.engine.cancel(self.title)
            self.told.emit("Cancelled. Whatever had finished is kept.")

    def _export(self, suffix: str, kind: str) -> None:
        if staleness := self.staleness():
            question = f"{staleness}\n\nExport the results as they stand, with the settings that gave them?"
            if dialogs.ask(self, question, Answer.Yes | Answer.Cancel) != Answer.Yes:
                return
        self.exporting.write(self.title.lower(), suffix, kind, type(self).export_job, self.document.project)
