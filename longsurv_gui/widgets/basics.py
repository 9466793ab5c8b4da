"""Labels, buttons and layouts."""

import html
from collections.abc import Callable, Iterable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from longsurv.model.errors import InputError

Item = QWidget | QLayout | None
"""None is a stretch."""


def tip(text: str) -> str:
    """Tooltips are HTML whenever they look like it."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def literal(text: str) -> str:
    """Buttons, tabs and menus take & for a mnemonic."""
    return text.replace("&", "&&")


def label(text: str = "", role: str = "", wrap: bool = True) -> QLabel:
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    if role in ("headline", "warning", "error", "note"):
        widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


def button(text: str, action: Callable[[], object], role: str = "", hint: str = "") -> QPushButton:
    widget = QPushButton(literal(text))
    widget.setProperty("role", role)
    widget.setAccessibleName(text)
    widget.setToolTip(tip(hint))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setCursor(Qt.CursorShape.PointingHandCursor)
    widget.clicked.connect(lambda: action())
    return widget


def fill(layout: QBoxLayout, items: Iterable[Item]) -> None:
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)


def discard(layout: QLayout, place: int) -> None:
    item = layout.takeAt(place)
    if item and (widget := item.widget()):
        widget.hide()
        widget.deleteLater()
    elif item and (inner := item.layout()):
        clear(inner)
        inner.deleteLater()


def clear(layout: QLayout, keep: int = 0) -> None:
    while layout.count() > keep:
        discard(layout, keep)


def _laid_out(layout: QBoxLayout, items: Iterable[Item], margin: int | tuple[int, int], spacing: int) -> QBoxLayout:
    across, down = margin if isinstance(margin, tuple) else (margin, margin)
    layout.setContentsMargins(across, down, across, down)
    layout.setSpacing(spacing)
    fill(layout, items)
    return layout


def row(*items: Item, margin: int | tuple[int, int] = 0, spacing: int = 8) -> QBoxLayout:
    return _laid_out(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: int | tuple[int, int] = 0, spacing: int = 8) -> QBoxLayout:
    return _laid_out(QVBoxLayout(), items, margin, spacing)


def frame(layout: QLayout, name: str = "", role: str = "", width: int | None = None) -> QFrame:
    widget = QFrame()
    widget.setObjectName(name)
    widget.setProperty("role", role)
    widget.setLayout(layout)
    if width:
        widget.setFixedWidth(width)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.viewport().setObjectName("clear")
    area.setWidget(frame(layout, "clear"))
    return area


class Fold(QWidget):
    """A heading that shows and hides its content."""

    def __init__(self, title: str, content: QWidget, is_open: bool = False) -> None:
        super().__init__()
        self._title, self._content = title, content
        self.heading = button(title, lambda: self.set_open(content.isHidden()), "fold")
        self.setLayout(column(self.heading, content, spacing=4))
        self.set_open(is_open)

    def set_open(self, is_open: bool) -> None:
        self._content.setVisible(is_open)
        self.heading.setText(f"{'▾' if is_open else '▸'}  {literal(self._title)}")


class Notice(QFrame):
    """An inline message that hides when there is none. A question's answers appear as buttons."""

    answered = Signal(str, str)

    def __init__(self, role: str = "error") -> None:
        super().__init__()
        self.setProperty("role", role)
        self._label, self._answers = label(), column(spacing=4)
        self._label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setLayout(column(self._label, self._answers, margin=(10, 8), spacing=6))
        self.hide()

    def text(self) -> str:
        return self._label.text()

    def tell(self, problem: InputError | str | None) -> None:
        self._label.setText(problem.text if isinstance(problem, InputError) else problem or "")
        clear(self._answers)
        if isinstance(problem, InputError):
            for choice, words in problem.choices.items():
                answer = button(words, partial(self.answered.emit, problem.option, choice))
                self._answers.addLayout(row(answer, None))
        self.setVisible(bool(problem))
