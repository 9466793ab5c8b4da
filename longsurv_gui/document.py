"""The open project: its edits, their undo history, and what is known of its data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from longsurv.model.errors import InputError
from longsurv.model.preview import ColumnPreview, ValueCount
from longsurv.model.project import Overview, Project, covariate_choices
from longsurv_gui.engine import jobs
from longsurv_gui.engine.engine import Engine


class _Edit(QUndoCommand):
    def __init__(self, document: "Document", changes: dict[str, Any]) -> None:
        super().__init__()
        self._document, self._after = document, changes
        self._before = {name: getattr(document.project, name) for name in changes}

    def redo(self) -> None:
        self._document.store(**self._after)

    def undo(self) -> None:
        self._document.store(**self._before)


class Document(QObject):
    changed = Signal()
    surveyed = Signal()
    """`columns`, `overview` or `problem` has changed."""
    loaded = Signal()

    def __init__(self, engine: Engine, name: str = "document") -> None:
        """`name` keeps the jobs of one document apart from another's."""
        super().__init__(engine)
        self.engine, self._name = engine, name
        self.history = QUndoStack(self)
        self.project = self.saved = Project()
        self.path: Path | None = None
        self.columns: tuple[ColumnPreview, ...] = ()
        self.overview: Overview | None = None
        self.problem: InputError | None = None
        self._tests: tuple[ColumnPreview, ...] = ()

    @property
    def unsaved(self) -> bool:
        return self.project is not self.saved

    @property
    def surveying(self) -> bool:
        return self.engine.has(f"{self._name} overview")

    @property
    def covariates(self) -> list[str]:
        return covariate_choices(self.columns + self._tests, dict(self.project.spec or {}))

    def load(self, project: Project, path: Path | None = None, unsaved: bool = False) -> None:
        self.history.clear()
        before, self.project = Project(), project
        self.path, self.saved = path, before if unsaved else project
        self.columns, self.overview, self.problem = (), None, None
        self._survey(before)
        self.loaded.emit()
        self.changed.emit()
        self.surveyed.emit()

    def mark_saved(self, project: Project, path: Path) -> None:
        self.saved, self.path = project, path
        self.changed.emit()

    def edit(self, **changes: Any) -> None:
        """A change that can be undone."""
        if any(value is not getattr(self.project, name) for name, value in changes.items()):
            self.history.push(_Edit(self, changes))

    def edit_options(self, part: str, values: dict[str, Any]) -> None:
        """Raises InputError, and changes nothing, if the values are not valid."""
        old = getattr(self.project, part)
        if (new := old.changed(**values)) != old:
            self.edit(**{part: new})

    def store(self, **changes: Any) -> None:
        before, self.project = self.project, replace(self.project, **changes)
        self._survey(before)
        self.changed.emit()

    def _survey(self, before: Project) -> None:
        project, spec = self.project, self.project.spec
        if spec is None:
            for job in ("columns", "tests", "overview"):
                self.engine.drop(f"{self._name} {job}")
            return
        if (project.sources, spec.files, spec.test) != (
            before.sources,
            before.spec and before.spec.files,
            before.spec and before.spec.test,
        ):
            self._tests = ()
            self.engine.submit(
                f"{self._name} columns", jobs.glance, project.sources, spec.files, on_result=self._set_columns
            )
            if spec.test_column:
                arguments = project.sources, spec.files, spec.test_column, spec.id, False
                self.engine.submit(f"{self._name} tests", jobs.count_values, *arguments, on_result=self._set_tests)
        if (project.sources, spec, project.analysis, project.covariates) != (
            before.sources,
            before.spec,
            before.analysis,
            before.covariates,
        ):
            settings = Project(project.sources, spec, project.analysis, variability=project.variability)
            self.engine.submit(
                f"{self._name} overview", jobs.overview, settings, on_result=self._set_overview, on_end=self._end
            )

    def _set_columns(self, glance: jobs.Glance) -> None:
        self.columns = glance.columns
        self.surveyed.emit()

    def _set_tests(self, tests: tuple[ValueCount, ...]) -> None:
        marker = self.project.spec and self.project.spec.test
        self._tests = tuple(ColumnPreview(test.value, "number", ()) for test in tests if test.value != marker)
        self.surveyed.emit()

    def _set_overview(self, overview: Overview) -> None:
        self.overview = overview

    def _end(self, problem: InputError | None) -> None:
        self.problem, self.overview = problem, None if problem else self.overview
        self.surveyed.emit()
