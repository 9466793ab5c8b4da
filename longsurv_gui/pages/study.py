"""What every analysis page has: settings on the left, Run and Cancel, and a report in tabs on the right."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QApplication, QFrame, QProgressBar, QStackedWidget, QTabBar

from longsurv.model.errors import InputError
from longsurv.model.fit import Message
from longsurv.model.options import Options
from longsurv.model.progress import Progress
from longsurv.model.project import Project
from longsurv.model.report import Block, Figure
from longsurv_gui import dialogs
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.widgets.basics import Item, Notice, button, column, fill, frame, label, literal, row, scrolling
from longsurv_gui.widgets.fields import Field, Text
from longsurv_gui.widgets.figure_dialog import FigureDialog
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.report import ReportView

REPORT_FORMATS = MappingProxyType(
    {
        ".xlsx": "Excel workbook",
        ".docx": "Word document",
        ".csv": "Estimates as CSV",
        ".zip": "Analysis data and R script",
    }
)


class StudyPage(QFrame):
    """A subclass names its jobs and its place in the project, and builds its settings."""

    told = Signal(str)

    title: ClassVar[str]
    invitation: ClassVar[str] = ""
    """Shown while there are no tabs."""
    result: ClassVar[str]
    """The field of the project that holds this page's results."""
    formats: ClassVar[Mapping[str, str]]
    run_job: ClassVar[Callable[[Project], Any]]
    section_job: ClassVar[Callable[[Project, str], tuple[Block, ...]]]
    export_job: ClassVar[Callable[[Project, Path], None]]

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document, self.engine = document, document.engine
        self._forms: list[tuple[str, Form]] = []
        self._invalid: dict[str, InputError] = {}
        self._failure: InputError | None = None
        self._shown: tuple[object, ...] = ()
        self._redraw = QTimer(self, singleShot=True, interval=40)
        self._redraw.timeout.connect(self._request_section)

        self.problem, self.stale = Notice(), Notice("warning")
        self.run_button, self.cancel_button = (
            button("Run", self.run, "primary", "Ctrl+R"),
            button("Cancel", self.cancel),
        )
        self.export_button = button("Export…", self.export, hint="Ctrl+E")
        self._bar, self.status = QProgressBar(textVisible=False), label(role="small")
        self._bar.setAccessibleName("Progress")
        self.settings = column(spacing=10)
        footer = column(self.problem, self.status, self._bar, self.run_button, self.cancel_button, margin=12, spacing=6)
        panel = scrolling(column(self.settings, None, margin=14))
        panel.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        sidebar = frame(column(panel, frame(footer, "footer"), spacing=0), "sidebar", width=350)

        self.tabs, self.view, self._pages = QTabBar(), ReportView(self._edit_figure), QStackedWidget()
        self.tabs.setExpanding(False)
        self.tabs.setAccessibleName("Results")
        self.tabs.currentChanged.connect(self._refresh_results)
        invitation = label(self.invitation, "muted")
        invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages.addWidget(frame(column(invitation, margin=80)))
        self._pages.addWidget(self.view)
        self.tools = row(self.export_button)
        bar = frame(row(self.tabs, None, self.tools, margin=(10, 0)), "strip")
        bar.setMinimumHeight(40)
        self.above_report = column(self.stale, margin=(20, 3))
        self.setLayout(
            row(sidebar, frame(column(bar, self.above_report, self._pages, spacing=0), "surface"), spacing=0)
        )

        self.problem.answered.connect(lambda option, choice: self.edit("spec", {option: choice}))
        document.changed.connect(self.refresh)
        document.surveyed.connect(self.refresh)
        document.loaded.connect(self._reset)
        self.engine.activity.connect(self._refresh_activity)
        self.engine.progressed.connect(self._show_progress)

    def sections(self) -> Sequence[str]:
        """The tabs."""
        raise NotImplementedError

    def staleness(self) -> str:
        """How the results differ from the settings, if they do."""
        raise NotImplementedError

    def settings_shown_in(self, title: str) -> object:
        """The current settings that a tab shows, if it shows any besides those of its results."""
        return None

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
        self._failure, self._shown = None, ()
        self.view.show_blocks(())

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
        self._refresh_results()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.refresh()

    def _refresh_activity(self) -> None:
        running = self.running
        for widget in (self._bar, self.status, self.cancel_button):
            widget.setVisible(running)
        self.run_button.setVisible(not running)
        self.run_button.setEnabled(self.blocker is None)
        self.export_button.setEnabled(self.has_results and not self.engine.has(f"export {self.title}"))
        self.stale.tell(self.staleness() if self.has_results and not running else None)

    def _show_progress(self, name: str, progress: Progress) -> None:
        if name == self.title or (name == "warm-up" and self.running):
            self.status.setText(progress.text)
            self._bar.setRange(0, 0 if progress.fraction is None else 1000)
            self._bar.setValue(round(1000 * (progress.fraction or 0)))

    def show_tab(self, title: str) -> None:
        self.tabs.setCurrentIndex(list(self.sections()).index(title))

    def _refresh_results(self) -> None:
        titles = [literal(title) for title in self.sections()]
        if titles != [self.tabs.tabText(place) for place in range(self.tabs.count())]:
            current = self.tabs.tabText(self.tabs.currentIndex())
            self.tabs.blockSignals(True)
            while self.tabs.count():
                self.tabs.removeTab(0)
            for title in titles:
                self.tabs.addTab(title)
            self.tabs.setCurrentIndex(titles.index(current) if current in titles else 0)
            self.tabs.blockSignals(False)
        self._pages.setCurrentIndex(int(bool(titles)))
        if titles and self.isVisible() and not self._redraw.isActive():
            self._redraw.start()

    @property
    def is_drawn(self) -> bool:
        return not (self._redraw.isActive() or self.engine.has(f"show {self.title}")) and self.view.is_drawn

    def _request_section(self) -> None:
        project = self.document.project
        if not self.sections():
            return
        title = self.sections()[self.tabs.currentIndex()]
        wanted = (
            title,
            getattr(project, self.result),
            project.presentation,
            project.spec,
            project.sources,
            self.settings_shown_in(title),
        )
        if self._shown and title == self._shown[0] and all(map(operator.is_, wanted[1:], self._shown[1:])):
            return
        show = partial(self.view.show_blocks, keep_place=self._shown[:1] == (title,))
        self._shown = wanted
        self.engine.submit(
            f"show {self.title}", type(self).section_job, project, title, on_result=show, on_end=self._shown_end
        )

    def _shown_end(self, problem: InputError | None) -> None:
        if problem:
            self.view.show_blocks([Message(problem.text, "error")])

    def run(self) -> None:
        if isinstance(typing := QApplication.focusWidget(), Text):
            typing.commit()
        if self.blocker is None and not self.running:
            self._failure = None
            self.start(type(self).run_job)

    def start(self, job: Callable[..., Any]) -> None:
        project = self.document.project
        self.engine.submit(
            self.title, job, project, on_result=partial(self._store, project), on_end=self._end, lane="fit"
        )
        self._show_progress(self.title, Progress("Starting the engine…"))

    def _store(self, project: Project, result: object) -> None:
        # The data may have been replaced meanwhile, or a replacement undone.
        if project.sources == self.document.project.sources:
            self.document.store(**{self.result: result})

    def _end(self, problem: InputError | None) -> None:
        self._failure = problem
        self.refresh()
        self.finished()

    def cancel(self) -> None:
        if self.running:
            self.engine.cancel(self.title)
            self.told.emit("Cancelled. Whatever had finished is kept.")

    def export(self) -> None:
        if not self.has_results:
            return
        stem = Path(self.document.path or self.document.project.name).stem
        if path := dialogs.choose_target(self, "Export", f"{stem} {self.title.lower()}", self.formats):
            self.told.emit(f"Writing {path.name}…")
            ending = partial(self._exported, path)
            self.engine.submit(
                f"export {self.title}", type(self).export_job, self.document.project, path, on_end=ending
            )

    def _edit_figure(self, figure: Figure) -> None:
        dialog = FigureDialog(figure, self.document.project.presentation, self)
        dialog.accepted.connect(partial(self._save_figure, dialog))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _save_figure(self, dialog: FigureDialog) -> None:
        figure, wants_file, options = dialog.figure, dialog.wants_file, dialog.presentation
        self.edit("presentation", dict(options))
        kind = {f".{options.figure_format}": options.figure_format.upper()}
        if wants_file and (path := dialogs.choose_target(self, "Save the figure", "figure", kind)):
            self.engine.submit(
                f"export {path}", jobs.save_figure, figure, path, options.dpi, on_end=partial(self._exported, path)
            )

    def _exported(self, path: Path, problem: InputError | None) -> None:
        self.told.emit("" if problem else f"Exported to {path}")
        if problem:
            dialogs.complain(self, problem.text)
