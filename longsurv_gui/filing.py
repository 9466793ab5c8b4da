"""Opening, saving and replacing, with a prompt before anything unsaved is let go."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from longsurv.project.types import SUFFIX, Project
from longsurv.studies.lab.types import Lab
from longsurv.support.atomic import stamp
from longsurv.support.errors import InputError
from longsurv_gui import dialogs
from longsurv_gui.dialogs import Answer
from longsurv_gui.document import Document
from longsurv_gui.engine import jobs
from longsurv_gui.engine.faults import Fault
from longsurv_gui.recovery import Leftover, Recovery

_MOST_RECENT = 10


def recent_files() -> list[Path]:
    names = dialogs.preferences().value("recent", [], list)
    return [path for path in map(Path, names if isinstance(names, list) else []) if path.is_file()]


class Filing(QObject):
    told = Signal(str)
    needs_wizard = Signal(object, object)
    """The files, and the project whose answers to start from."""
    data_replaced = Signal(object)
    """The project as it was."""
    recent_changed = Signal()

    def __init__(self, document: Document, window: QWidget) -> None:
        super().__init__(window)
        self._document, self._engine, self._window = document, document.engine, window
        self.recovery = Recovery(document)
        self._stamp: tuple[int, ...] = ()
        """Of the project's file, when this window last read or wrote it."""
        self._openings = 0
        document.loaded.connect(self._count_opening)

    def _count_opening(self) -> None:
        self._openings += 1

    def _remember(self, path: Path) -> None:
        paths = dict.fromkeys([path.resolve(), *recent_files()])
        dialogs.preferences().setValue("recent", [str(path) for path in paths][:_MOST_RECENT])
        self.recent_changed.emit()

    def _complain(self, problem: InputError | None) -> None:
        self.told.emit("")
        dialogs.complain_of(self._window, problem)

    def once_settled(self, then: Callable[[], object]) -> None:
        """Calls `then` when any unsaved changes have been saved or given up."""
        answer = Answer.Discard
        if self._document.unsaved:
            choices = Answer.Save | Answer.Discard | Answer.Cancel
            answer = dialogs.ask(self._window, "Save the changes to this project?", choices)
        if answer == Answer.Save:
            self.save(then=then)
        elif answer == Answer.Discard:
            then()

    def _load(self, job: Callable[..., Project], argument: object, loaded: Callable[[Project], object]) -> None:
        self.told.emit("Opening…")
        self._engine.submit("open", job, argument, on_result=loaded, on_end=self._complain)

    def browse(self) -> None:
        if path := dialogs.choose_file(self._window, "Open", projects=True):
            self.open(path)

    def open(self, path: Path) -> None:
        before_reading = stamp(path)

        def loaded(project: Project) -> None:
            self._document.load(project, path)
            self._stamp = before_reading
            self._remember(path)

        def begin() -> None:
            if path.suffix.lower() == SUFFIX:
                self._load(jobs.open_project, path, loaded)
            else:
                self._remember(path)
                self.needs_wizard.emit((path,), None)

        self.once_settled(begin)

    def open_example(self, key: str) -> None:
        self.once_settled(lambda: self._load(jobs.example, key, self._document.load))

    def open_generated(self, lab: Lab) -> None:
        self.once_settled(partial(self._load, jobs.generated_project, lab, self._document.load))

    def recover(self, leftover: Leftover) -> None:
        def loaded(project: Project) -> None:
            self._document.load(project, unsaved=True)
            self.recovery.adopt(leftover)

        self.once_settled(lambda: self._load(jobs.open_project, leftover.path, loaded))

    def close(self) -> None:
        self.once_settled(lambda: self._document.load(Project()))

    def _changed_on_disk(self, path: Path) -> bool:
        # While this window's own save is under way, the file is bound to differ.
        return not self._engine.has(f"save {path}") and stamp(path) not in ((), self._stamp)

    def save(self, ask_name: bool = False, then: Callable[[], object] | None = None) -> None:
        project, path = self._document.project, self._document.path
        if path and not ask_name and self._changed_on_disk(path):
            question = (
                f"{path.name} has been changed by another window or program. Replace it, and lose those changes? "
                "Choose No to save under another name."
            )
            answer = dialogs.ask(self._window, question, Answer.Yes | Answer.No | Answer.Cancel)
            if answer == Answer.Cancel:
                return
            ask_name = answer == Answer.No
        if ask_name or path is None:
            path = dialogs.choose_target(self._window, "Save", Path(project.name).stem, SUFFIX, "LongSurv project")
        if path:
            self.told.emit("Saving…")
            ending = partial(self._saved, project, path, self._openings, then)
            self._engine.submit(f"save {path}", jobs.save_project, project, path, False, on_end=ending, lane="file")

    def _saved(
        self, project: Project, path: Path, opening: int, then: Callable[[], object] | None, problem: InputError | None
    ) -> None:
        self._complain(problem)
        if problem is None:
            # Another project may have been opened meanwhile, and must not take this one's name.
            if opening == self._openings:
                self._document.mark_saved(project, path)
                self._stamp = stamp(path)
            self._remember(path)
            self.told.emit(f"Saved to {path}")
            if then:
                then()

    def change_import(self) -> None:
        self.needs_wizard.emit(self._document.project.sources, self._document.project)

    def adopt(self, project: Project) -> None:
        """Takes over new data or answers as one step that can be undone, and reruns what had been run."""
        before = self._document.project
        self._document.edit(project)
        self.data_replaced.emit(before)

    def replace_data(self) -> None:
        project = self._document.project
        if not (path := dialogs.choose_file(self._window, "Replace the data")):
            return

        def ended(problem: InputError | None) -> None:
            self.told.emit("")
            if problem and not isinstance(problem, Fault):
                dialogs.complain(
                    self._window, f"The new file needs other answers, which the wizard will ask. {problem.text}"
                )
                self.needs_wizard.emit((path, *project.sources[1:]), project)

        self.told.emit("Opening…")
        self._engine.submit("open", jobs.with_data, project, path, on_result=self.adopt, on_end=ended)
