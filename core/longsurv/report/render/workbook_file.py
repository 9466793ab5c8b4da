"""Saves a workbook with no temporary file, and with long tables of data written straight into it."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

from openpyxl import Workbook
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter

from longsurv.report.blocks import Cell, Data
from longsurv.report.render.text import printable

LONGEST_TEXT = 32_767
_CHARACTER_CODE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
Placed = Mapping[str, Mapping[int, Data]]
"""By sheet and by the number of the last row, which must be in the sheet already."""


def cell_text(text: str) -> str:
    """Excel reads _x0031_ as the character with that code, unless its underscore is written in the same way."""
    return _CHARACTER_CODE.sub("_x005F_", printable(text)[:LONGEST_TEXT])


def _cell(address: str, value: Cell) -> str:
    if not isinstance(value, str):
        return f'<c r="{address}"><v>{value}</v></c>'
    text = escape(cell_text(value))
    return f'<c r="{address}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _rows(data: Data, last: int) -> Iterator[bytes]:
    """openpyxl would take ten times as long, and hold an object for each cell."""
    letters = [get_column_letter(place + 1) for place in range(len(data.columns))]
    for number, row in enumerate(data.rows(), last - len(data) + 1):
        cells = zip(letters, row, strict=True)
        written = "".join([_cell(f"{letter}{number}", value) for letter, value in cells if value not in (None, "")])
        yield f'<row r="{number}">{written}</row>'.encode()


def save(book: Workbook, placed: Placed, file: BinaryIO) -> None:
    class Writer(ExcelWriter):
        def write_worksheet(self, ws: Any) -> None:
            """openpyxl would pass each sheet through a temporary file, which a crash would leave behind."""
            ws._drawing = SpreadsheetDrawing()
            ws._drawing.images = ws._images
            writer = WorksheetWriter(ws, io.BytesIO())
            writer.write()
            ws._rels, rest = writer._rels, writer.read()  # type: ignore[attr-defined]
            with io.BufferedWriter(archive.open(ws.path[1:], "w"), 2**20) as member:
                for last, data in placed[ws.title].items():
                    before, rest = re.split(rb'<row r="%d".*?</row>' % last, rest, maxsplit=1)
                    member.write(before)
                    member.writelines(_rows(data, last))
                member.write(rest)
            self.manifest.append(ws)

    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        Writer(book, archive).write_data()
