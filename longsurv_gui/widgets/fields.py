"""Editors with one interface: `get`, `put`, and an `edited` signal that only the user sets off."""

from collections.abc import Iterable, Mapping
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent, QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QMenu,
    QPushButton,
    QSizePolicy,
    QWidgetAction,
)

from longsurv.model.options import as_text
from longsurv_gui.widgets.basics import column, frame, literal, tip


class Switch(QCheckBox):
    edited = Signal()

    def __init__(self, text: str) -> None:
        super().__init__(literal(text))
        self.clicked.connect(self.edited)

    def get(self) -> bool:
        return self.isChecked()

    def put(self, value: Any) -> None:
        self.setChecked(bool(value))


class Text(QLineEdit):
    """Blank is None. An edit counts when the user leaves the field or presses Enter."""

    edited = Signal()

    def __init__(self, placeholder: str = "") -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self.editingFinished.connect(self.commit)

    def commit(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.edited.emit()

    def get(self) -> str | None:
        return self.text().strip() or None

    def put(self, value: Any) -> None:
        if not self.isModified():
            self.setText(as_text(value))
            self.setCursorPosition(0)


class Choice(QComboBox):
    edited = Signal()

    def __init__(self, choices: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(6)
        self.setMaxVisibleItems(18)
        self.offer(choices or {})
        self.activated.connect(self.edited)

    def offer(self, choices: Mapping[Any, str]) -> None:
        chosen = self.get()
        self._values = list(choices)
        self.clear()
        self.addItems(list(choices.values()))
        self.put(chosen)

    def get(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def put(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else 0)

    def allow(self, value: Any, allowed: bool) -> None:
        if value in self._values and isinstance(model := self.model(), QStandardItemModel):
            model.item(self._values.index(value)).setEnabled(allowed)

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling a panel must not change the setting that passes under the pointer.
        event.ignore()


class _Ticks(QListWidget):
    """The whole row toggles, not only its box."""

    toggled = Signal(QListWidgetItem)

    def __init__(self) -> None:
        super().__init__()
        self.itemClicked.connect(self.toggled)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return) and self.currentItem():
            self.toggled.emit(self.currentItem())
        else:
            super().keyPressEvent(event)


class Several(QPushButton):
    """Any of a list of names, in the order in which they were ticked."""

    edited = Signal()

    def __init__(self, placeholder: str = "None") -> None:
        super().__init__()
        self._placeholder, self._names, self._chosen = placeholder, list[str](), list[str]()
        self.setProperty("role", "field")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._search, self._list = Text("Search"), _Ticks()
        self._search.setAccessibleName("Search")
        self._search.textChanged.connect(self._fill)
        self._list.setAccessibleName("Choices")
        self._list.toggled.connect(lambda item: self.flip(item.text()))
        self._menu = QMenu(self)
        holder = QWidgetAction(self._menu)
        holder.setDefaultWidget(frame(column(self._search, self._list, margin=6, spacing=4)))
        self._menu.addAction(holder)
        self.clicked.connect(self._open)

    def _open(self) -> None:
        self._search.clear()
        self._fill()
        self._list.setFixedSize(max(self.width() - 14, 220), min(max(self._list.count(), 3), 12) * 25)
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))
        self._list.setFocus()

    def _fill(self) -> None:
        self._list.clear()
        for name in dict.fromkeys([*self._names, *self._chosen]):
            if self._search.text().casefold() in name.casefold():
                item = QListWidgetItem(name, self._list)
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
        self._show_chosen()

    def _show_chosen(self) -> None:
        for item in map(self._list.item, range(self._list.count())):
            item.setCheckState(Qt.CheckState.Checked if item.text() in self._chosen else Qt.CheckState.Unchecked)
        text = ", ".join(self._chosen) or self._placeholder
        self.setText(literal(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width() - 36)))
        self.setAccessibleDescription(text)
        if self._chosen:
            self.setToolTip(tip(text))

    def flip(self, name: str) -> None:
        self.put([other for other in self._chosen if other != name] if name in self._chosen else [*self._chosen, name])
        self.edited.emit()

    def offer(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def get(self) -> tuple[str, ...] | None:
        return tuple(self._chosen) or None

    def put(self, value: Any) -> None:
        self._chosen = list(value or ())
        self._show_chosen()

    def sizeHint(self) -> QSize:
        return QSize(120, super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_chosen()


Field = Switch | Text | Choice | Several
