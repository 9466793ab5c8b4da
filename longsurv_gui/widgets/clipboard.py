"""Rows on the clipboard: as tab-separated text for spreadsheets, and as a table for word processors."""

import csv
import html
import io
from collections.abc import Iterable, Iterator, Sequence

from PySide6.QtCore import QMimeData
from PySide6.QtGui import QCursor, QGuiApplication
from PySide6.QtWidgets import QToolTip

from longsurv.report.blocks import Cell, escape_formula
from longsurv_gui.widgets.gradual import Gradual

_MOST_CELLS_AS_HTML = 20_000


def _copying(rows: Iterable[Sequence[Cell]]) -> Iterator[None]:
    writer = csv.writer(
        text := io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline=""), "excel-tab", lineterminator="\n"
    )
    lines, size, count = [], 0, 0
    for count, row in enumerate(rows, 1):
        writer.writerow(
            cells := [escape_formula(" ".join(cell.split())) if isinstance(cell, str) else cell for cell in row]
        )
        if (size := size + len(cells)) < _MOST_CELLS_AS_HTML:
            lines.append("".join(f"<td>{html.escape('' if cell is None else str(cell))}</td>" for cell in cells))
        elif count % 2000 == 0:
            QToolTip.showText(QCursor.pos(), f"Copying row {count:,}…")
        yield
    text.flush()
    data = QMimeData()
    data.setData("text/plain", content.getvalue())
    if size < _MOST_CELLS_AS_HTML:
        data.setHtml(f'<meta charset="utf-8"><table>{"".join(f"<tr>{line}</tr>" for line in lines)}</table>')
    QGuiApplication.clipboard().setMimeData(data)
    QToolTip.showText(QCursor.pos(), "Copied")


def copy_rows(rows: Iterable[Sequence[Cell]]) -> None:
    """In place of any copy that is still under way."""
    clipboard = QGuiApplication.clipboard()
    (clipboard.findChild(Gradual) or Gradual(clipboard)).run(_copying(rows))
