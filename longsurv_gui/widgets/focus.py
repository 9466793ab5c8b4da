"""The order of the Tab key. Qt's own is the order of creation, which is wrong for pages that are rebuilt."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLayout, QScrollArea, QWidget


def _laid_out(layout: QLayout) -> Iterator[QWidget]:
    places = list(range(layout.count()))
    if isinstance(layout, QFormLayout):
        places.sort(key=lambda place: layout.getItemPosition(place)[0])  # type: ignore[index]
    for item in filter(None, map(layout.itemAt, places)):
        if widget := item.widget():
            yield widget
        elif inner := item.layout():
            yield from _laid_out(inner)


def controls(widget: QWidget) -> Iterator[QWidget]:
    """Those that can take the focus now, in reading order."""
    if widget.isHidden() or not widget.isEnabled():
        return
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield widget
    layout = widget.layout()
    for child in [widget.widget()] if isinstance(widget, QScrollArea) else _laid_out(layout) if layout else []:
        if child:
            yield from controls(child)


def give(widget: QWidget) -> None:
    """Focuses a control, and scrolls to it."""
    widget.setFocus(Qt.FocusReason.TabFocusReason)
    area = widget.parentWidget()
    while area and not isinstance(area, QScrollArea):
        area = area.parentWidget()
    if isinstance(area, QScrollArea):
        area.ensureWidgetVisible(widget, 0, 40)


def move(roots: list[QWidget], forward: bool) -> None:
    """Qt also asks for this when the control that has the focus goes, or is disabled."""
    order = [control for root in roots for control in controls(root)][:: 1 if forward else -1]
    focused = roots[0].window().focusWidget()
    if focused in order:
        give(order[(order.index(focused) + 1) % len(order)])
        return
    around: QWidget | None = focused
    while around and not any(map(around.isAncestorOf, order)):
        around = around.parentWidget()
    if around and focused and not (focused.isVisible() and focused.isEnabled()):
        # No other control takes over, since the user's next key was not meant for it.
        around.setFocus()
    elif order:
        give(next((control for control in order if (around or roots[0]).isAncestorOf(control)), order[0]))
