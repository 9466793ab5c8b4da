"""The data check: a card per finding, with the alternatives to its rule."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from longsurv.data.cohort import DataIssue
from longsurv.data.spec import DataSpec
from longsurv.project.types import Project
from longsurv.support.options import as_text, declarations, with_entry
from longsurv_gui.widgets.basics import Fold, Item, button, column, label, row, sign
from longsurv_gui.widgets.fields import Text
from longsurv_gui.widgets.form import Form

_ROWS_AT_A_GLANCE = 12


def range_text(bounds: tuple[float | None, float | None] | None) -> str:
    return ":".join(map(as_text, bounds)) if bounds else ""


class Card(QFrame):
    edited = Signal(object)
    covariate_dropped = Signal(str)

    def __init__(self, issue: DataIssue, project: Project) -> None:
        super().__init__()
        self.issue = issue
        self.setProperty("role", "warning" if issue.level == "warning" else "card")
        heading = row(label(issue.title, "strong"), label(f"{issue.count:,}", "figure", wrap=False))
        heading.setStretch(0, 1)
        if issue.level == "warning":
            heading.insertWidget(0, sign("warning"))
        self.setAccessibleName(issue.title)
        rule = f"They include {issue.values}. {issue.rule}" if issue.values else issue.rule
        parts = heading, label(rule), *self._rows(), *self._alternatives(project)
        self.setLayout(column(*parts, margin=(14, 10), spacing=4))

    def _rows(self) -> list[Item]:
        rows = self.issue.rows
        listed = label(f"Rows in the file: {', '.join(map(str, rows))}", "small")
        if len(rows) <= _ROWS_AT_A_GLANCE:
            return [listed] if rows else []
        return [Fold(f"Rows {', '.join(map(str, rows[:3]))} and more", listed)]

    def _alternatives(self, project: Project) -> list[Item]:
        option, name, spec = self.issue.option, self.issue.column or "", project.spec
        if option is None or spec is None:
            return []
        if option == "adjust":
            return [row(button(f"Do not adjust for {name}", lambda: self.covariate_dropped.emit(name)), None)]
        if option == "range":
            bounds = Text("low:high, such as 60:300")
            bounds.setAccessibleName(f"Plausible range of {name}")
            bounds.put(range_text(spec.range.get(name)))
            bounds.edited.connect(lambda: self.edited.emit({"range": with_entry(spec.range, name, bounds.get())}))
            return [row(label(declarations(DataSpec)[option].title, wrap=False), bounds)]
        form = Form(DataSpec, [option])
        form.put(dict(spec))
        form.hint({"header_row": "Automatic", "subjects_header_row": "Automatic"})
        form.edited.connect(self.edited)
        return [form]
