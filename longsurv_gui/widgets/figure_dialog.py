"""Edits a figure's wording, and chooses how to save it."""

from typing import Any

from PySide6.QtWidgets import QDialog, QWidget

from longsurv.report.blocks import Figure
from longsurv.report.presentation import Presentation
from longsurv.support.errors import InputError
from longsurv_gui.widgets.basics import Notice, button, column, label, row, scrolling
from longsurv_gui.widgets.fields import Text
from longsurv_gui.widgets.form import Form


class FigureDialog(QDialog):
    def __init__(self, figure: Figure, presentation: Presentation, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Figure")
        self.presentation, self.wants_file, self._figure = presentation, False, figure
        self.texts: dict[str, Text] = {}
        figure.reworded(self._offer)
        self.form, self._notice = Form(Presentation, ["figure_format", "dpi"]), Notice()
        self.form.put(dict(presentation))
        self.save = button("Save the figure…", lambda: self._finish(True), "primary")
        self.save.setDefault(True)
        actions = row(None, button("Cancel", self.reject), button("Apply", lambda: self._finish(False)), self.save)
        advice = label(
            "Clear a line to get its original back. The data behind the figure are saved beside it.", "small"
        )
        fields = scrolling(column(*self.texts.values(), None, spacing=4))
        self.setLayout(
            column(label("Titles and labels", "title"), fields, advice, self.form, self._notice, actions, margin=16)
        )
        self.resize(560, 460)

    def _offer(self, text: str) -> str:
        if text and text not in self.texts:
            self.texts[text] = Text(self._original(text))
            self.texts[text].setAccessibleName(f"Wording of {text}")
            self.texts[text].put(text)
        return text

    def _original(self, shown: str) -> str:
        return next((old for old, new in self.presentation.relabel.items() if new == shown), shown)

    @property
    def figure(self) -> Figure:
        wording = {shown: field.get() or field.placeholderText() for shown, field in self.texts.items()}
        return self._figure.reworded(lambda text: wording.get(text, text))

    def _finish(self, wants_file: bool) -> None:
        wording = self.presentation.relabel | {
            field.placeholderText(): field.get() or "" for field in self.texts.values()
        }
        values: dict[str, Any] = {name: self.form.value(name) for name in self.form.fields}
        try:
            changed = {old: new for old, new in wording.items() if new and new != old}
            self.presentation = self.presentation.changed(relabel=changed, **values)
        except InputError as problem:
            self._notice.tell(problem.text)
            return
        self.wants_file = wants_file
        self.accept()
