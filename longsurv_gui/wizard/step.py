"""What the wizard's steps share."""

from PySide6.QtWidgets import QWidget

from longsurv.data.preview import Preview
from longsurv.data.source import by_role
from longsurv.report.blocks import Data
from longsurv_gui.widgets import focus
from longsurv_gui.widgets.basics import Item, column, frame, label, row, sidebar
from longsurv_gui.widgets.form import Form
from longsurv_gui.widgets.tables import DataView
from longsurv_gui.wizard.draft import Draft

_TABLES = ("Preview", "Preview of the subjects", "Preview of the diagnoses")


class Step(QWidget):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.draft = draft

    def refresh(self) -> None:
        raise NotImplementedError

    def check(self) -> None:
        """Raises InputError if the user cannot go on yet."""

    def point_at(self, option: str | None) -> None:
        """Takes the user to the question that an error is about."""
        for form in self.findChildren(Form):
            if (field := form.fields.get(option or "")) and field.isVisible():
                focus.give(field)


class PreviewStep(Step):
    def lay_out(self, *questions: Item) -> None:
        self._previews = [(label(role="title"), DataView(name)) for name in _TABLES]
        self._shown: tuple[object, object] = None, None
        tables = column(*(widget for pair in self._previews for widget in pair), margin=16, spacing=6)
        self.setLayout(row(sidebar(column(*questions, spacing=8), width=470), frame(tables, "surface"), spacing=0))

    def show_previews(self, *roles: dict[str, str]) -> None:
        """The titles of columns' `roles`, for each table. Those columns come first, to be checked side by side."""
        glance = self.draft.glance
        if glance and self._shown[0] is glance and self._shown[1] == roles:
            return
        self._shown = glance, roles
        previews: list[Preview | None] = [glance.visits, glance.subjects, glance.diagnoses] if glance else [None] * 3
        files = by_role(self.draft.files) if self.draft.files else (None,) * 3
        for (title, view), preview, own, file in zip(self._previews, previews, roles, files, strict=True):
            order = {name: at for at, name in enumerate(own)}
            title.setVisible(preview is not None)
            view.setVisible(preview is not None)
            if preview:
                sheet = f", sheet {preview.sheet}" if preview.sheet else ""
                title.setText(f"The first rows of {(file or self.draft.files[0]).name}{sheet}")
                columns = sorted(preview.columns, key=lambda c: order.get(c.name, len(order)))
                cells = {f"{c.name}\n{own.get(c.name) or c.label[:24] or c.unit or c.kind}": c.cells for c in columns}
                marked = [f"{name}\n{role}" for name, role in own.items()]
                view.show_data(Data("", dict(cells)), preview.rows, marked)
