"""A report's blocks as a scrolling page."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QLabel, QLayout, QWidget

from longsurv.model.fit import Message
from longsurv.model.report import Block, Data, Figure, Headline, Table
from longsurv_gui.widgets.basics import Item, button, clear, column, discard, frame, label, row, scrolling
from longsurv_gui.widgets.plots import FigureView
from longsurv_gui.widgets.tables import DataView, TableView, copy_block


def _titled(title: QLabel, action: Item, *body: Item) -> QLayout:
    heading = row(title, action)
    heading.setStretch(0, 100)
    return column(heading, *body, spacing=3)


def _widget(block: Headline | Message | Table | Data) -> QWidget:
    if isinstance(block, Headline):
        return label(block.text, "headline")
    if isinstance(block, Message):
        return label(block.text, block.level)
    copy = button("Copy", partial(copy_block, block), "link", "Copy this table to the clipboard.")
    body = TableView(block) if isinstance(block, Table) else _data_view(block)
    return frame(_titled(label(block.title, "title"), copy, body, *(label(note, "small") for note in block.notes)))


class _FigureBlock(QWidget):
    def __init__(self, figure: Figure, on_figure: Callable[[Figure], object] | None) -> None:
        super().__init__()
        self._figure, self._title, self._view, self._notes = (
            figure,
            label(role="title"),
            FigureView(),
            label(role="small"),
        )
        edit = on_figure and button(
            "Edit or save…", lambda: on_figure(self._figure), "link", "Its wording, and a file."
        )
        self.setLayout(_titled(self._title, edit or None, self._view, self._notes))
        self.show_figure(figure)

    def show_figure(self, figure: Figure) -> None:
        self._figure = figure
        self._title.setText(figure.title)
        self._notes.setText(" ".join(figure.notes))
        self._view.show_figure(figure)


def _data_view(data: Data) -> DataView:
    view = DataView(data.title)
    view.show_data(data)
    view.setFixedHeight(min(len(data), 17) * view.verticalHeader().defaultSectionSize() + 48)
    return view


class ReportView(QWidget):
    """Adds one block per turn of the event loop, so that a long report never holds up the window."""

    def __init__(self, on_figure: Callable[[Figure], object] | None = None) -> None:
        super().__init__()
        self._on_figure = on_figure
        self.blocks: tuple[Block, ...] = ()
        self._layout = column(spacing=14)
        self._area = scrolling(column(self._layout, None, margin=(20, 14)))
        self.setLayout(column(self._area))
        self._pending: Iterator[tuple[int, Block]] = iter(())
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._add_next)

    @property
    def is_drawn(self) -> bool:
        return not self._timer.isActive()

    def show_blocks(self, blocks: Iterable[Block], keep_place: bool = False) -> None:
        self.blocks = tuple(blocks)
        self._pending = enumerate(self.blocks)
        if not keep_place:
            clear(self._layout)
            self._area.verticalScrollBar().setValue(0)
        self._timer.start()

    def _add_next(self) -> None:
        """A block takes the place of the one before it, so that a page that changes does not flicker."""
        place, block = next(self._pending, (len(self.blocks), None))
        old = (item := self._layout.itemAt(place)) and item.widget()
        if block is None:
            clear(self._layout, place)
            self._timer.stop()
        elif isinstance(block, Figure) and isinstance(old, _FigureBlock):
            old.show_figure(block)
        else:
            self._layout.insertWidget(
                place, _FigureBlock(block, self._on_figure) if isinstance(block, Figure) else _widget(block)
            )
            if old:
                discard(self._layout, place + 1)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.blocks:
            self.show_blocks(self.blocks)
