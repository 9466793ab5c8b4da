"""A report's blocks as a scrolling page."""

from collections.abc import Iterable, Iterator
from functools import partial

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QWidget

from longsurv.model.fit import Message
from longsurv.model.report import Block, Data, Figure, Headline, Table
from longsurv_gui.widgets.basics import Item, button, clear, column, frame, label, row, scrolling
from longsurv_gui.widgets.plots import FigureView
from longsurv_gui.widgets.tables import DataView, TableView, copy_block


def block_widget(block: Block) -> QWidget:
    if isinstance(block, Headline):
        return label(block.text, "headline")
    if isinstance(block, Message):
        return label(block.text, block.level)
    actions: list[Item] = []
    body: QWidget
    if isinstance(block, Figure):
        body = FigureView(block)
    else:
        actions.append(button("Copy", partial(copy_block, block), "link", "Copy this table to the clipboard."))
        body = TableView(block) if isinstance(block, Table) else _data_view(block)
    heading = row(label(block.title, "title"), *actions)
    heading.setStretch(0, 1)
    return frame(column(heading, body, *(label(note, "small") for note in block.notes), spacing=3))


def _data_view(data: Data) -> DataView:
    view = DataView(data.title)
    view.show_data(data)
    view.setFixedHeight(min(len(data), 17) * view.verticalHeader().defaultSectionSize() + 48)
    return view


class ReportView(QWidget):
    """Adds one block per turn of the event loop, so that a long report never holds up the window."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks: tuple[Block, ...] = ()
        self._layout = column(spacing=14)
        self._area = scrolling(column(self._layout, None, margin=(20, 14)))
        self.setLayout(column(self._area))
        self._pending: Iterator[Block] = iter(())
        self._timer = QTimer(self, interval=0)
        self._timer.timeout.connect(self._add_next)
        self._position = 0

    @property
    def is_drawn(self) -> bool:
        return not self._timer.isActive()

    def show_blocks(self, blocks: Iterable[Block], keep_place: bool = False) -> None:
        if self.is_drawn or not keep_place:
            self._position = self._area.verticalScrollBar().value() * keep_place
        self.blocks = tuple(blocks)
        self._pending = iter(self.blocks)
        clear(self._layout)
        self._timer.start()

    def _add_next(self) -> None:
        if (block := next(self._pending, None)) is not None:
            self._layout.addWidget(block_widget(block))
        else:
            self._timer.stop()
            if self._position:
                self._area.verticalScrollBar().setValue(self._position)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange and self.blocks:
            self.show_blocks(self.blocks, keep_place=True)
