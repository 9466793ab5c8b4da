"""A report as an Excel workbook: a sheet per section, in journal style, one page wide."""

import io
import re
from collections.abc import Sequence
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Border, Font, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.page import PageMargins
from openpyxl.worksheet.pagebreak import Break
from openpyxl.worksheet.properties import PageSetupProperties
from openpyxl.worksheet.worksheet import Worksheet

from longsurv.methods.fit import Message
from longsurv.report.blocks import Block, Cell, Data, Figure, Headline, Report, Section, Table
from longsurv.report.render import figures
from longsurv.report.render.workbook_file import cell_text, save
from longsurv.support.errors import InputError

_MOST_ROWS = 1_048_576
_WIDEST_COLUMN = 66
_NARROWEST_SHEET = 84
_FIGURE_SHEET = 138
_LINE = 15.0
_PIXELS_PER_ROW = 20
_RULE = Side(style="thin")
_FONTS = {
    "title": Font(name="Calibri", size=12, bold=True),
    "headline": Font(name="Calibri", size=13, bold=True),
    "plain": Font(name="Calibri", size=11),
    "total": Font(name="Calibri", size=11, bold=True),
    "heading": Font(name="Calibri", size=11, bold=True, italic=True),
    "muted": Font(name="Calibri", size=11, color="666666"),
    "note": Font(name="Calibri", size=9, color="444444"),
    "warning": Font(name="Calibri", size=10, color="8A5A00"),
    "error": Font(name="Calibri", size=10, color="B3261E"),
}


def _longest_line(text: str) -> int:
    return max(map(len, text.split("\n")))


def _widths(blocks: Sequence[Block]) -> list[float]:
    widths: dict[int, float] = {}
    for block in blocks:
        rows: list[Sequence[Cell]] = []
        if isinstance(block, Table):
            rows = [block.header, *(row.cells for row in block.rows if row.style != "heading")]
        elif isinstance(block, Data):
            rows = [list(block.columns), *(row for row, _ in zip(block.rows(), range(200), strict=False))]
        for row in rows:
            for place, cell in enumerate(row):
                length = 11 if isinstance(cell, float) else _longest_line(str(cell or ""))
                widths[place] = max(widths.get(place, 8), min(length + 2.5, _WIDEST_COLUMN))
    # LibreOffice clips a lone column that is wider than the page, where it would shrink several.
    fitted = list(widths.values()) or [0.0] * 6
    least = _FIGURE_SHEET if any(isinstance(block, Figure) for block in blocks) else _NARROWEST_SHEET
    spare = max(0, least - sum(fitted))
    return [width + spare / len(fitted) for width in fitted]


class _Sheet:
    def __init__(self, sheet: Worksheet, section: Section) -> None:
        self._sheet, self._row = sheet, 0
        self._widths = _widths(section.blocks)
        self.data: dict[int, Data] = {}
        """By last row. The writer fills these in."""
        for place, width in enumerate(self._widths, 1):
            sheet.column_dimensions[get_column_letter(place)].width = width
        sheet.sheet_view.showGridLines = False
        sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
        sheet.page_setup.fitToHeight = 0
        has_figures = any(isinstance(block, Figure) for block in section.blocks)
        is_wide = sum(self._widths) > 105 and not has_figures
        sheet.page_setup.orientation = "landscape" if is_wide else "portrait"
        sheet.page_margins = PageMargins(0.6, 0.6, 0.6, 0.6)
        # In points, once the sheet is shrunk to the page's width; a little under both A4 and Letter.
        page = max(5.3 * sum(self._widths), 690 if is_wide else 500) * (0.66 if is_wide else 1.3)
        used = 0.0
        for block in section.blocks:
            first = self._row
            self._add(block)
            self._row += 1
            rows = sheet.row_dimensions
            height = sum(rows[row].height or _LINE if row in rows else _LINE for row in range(first + 1, self._row + 1))
            if used and used + height > page:
                sheet.row_breaks.append(Break(first))
                used = 0
            used += height
        if len(section.blocks) == 1 and isinstance(section.blocks[0], Data):
            sheet.freeze_panes = "A3"

    def _cell(self, place: int, text: str) -> Any:
        cell = self._sheet.cell(self._row, place, cell_text(text) or None)
        if text:
            # Otherwise a label such as "=dose" becomes a formula, and "#N/A" an error.
            cell.data_type = "s"
        return cell

    def _paragraph(self, text: str, font: str, columns: int | None = None) -> None:
        self._row += 1
        widths, size = self._widths[:columns], _FONTS[font].sz or 11
        cell = self._cell(1, text)
        cell.font, cell.alignment = _FONTS[font], Alignment(wrap_text=True, vertical="top")
        if len(widths) > 1:
            self._sheet.merge_cells(start_row=self._row, end_row=self._row, start_column=1, end_column=len(widths))
        # Excel does not fit the height of merged cells.
        lines = int(0.93 * len(text) * size / 11 / sum(widths)) + 1
        self._sheet.row_dimensions[self._row].height = min(409, lines * size * 1.35 + 2)

    def _cells(self, cells: Sequence[str], width: int, text_columns: int, font: str, border: Border | None) -> None:
        self._row += 1
        lines = 1
        for place in range(width):
            text = cells[place] if place < len(cells) else ""
            cell = self._cell(place + 1, text)
            wraps = font != "heading"
            side = "left" if place < text_columns else "center"
            cell.font, cell.alignment = _FONTS[font], Alignment(side, "center", wrap_text=wraps)
            cell.number_format = "@"
            if border:
                cell.border = border
            if wraps:
                lines = max(lines, sum(int(len(line) / self._widths[place]) + 1 for line in text.split("\n")))
        self._sheet.row_dimensions[self._row].height = min(409, _LINE * lines + 1.5)

    def _table(self, table: Table) -> None:
        width = len(table.header)
        self._cells(table.header, width, table.text_columns, "total", Border(top=_RULE, bottom=_RULE))
        for row in table.rows:
            self._cells(
                row.cells, width, table.text_columns, row.style, Border(bottom=_RULE) if row is table.rows[-1] else None
            )

    def _data(self, data: Data) -> None:
        if self._row + len(data) + 5 > _MOST_ROWS:
            raise InputError(f"“{data.title}” has more rows than a sheet can hold. Export without it.", "person_level")
        self._cells(list(data.columns), len(data.columns), 0, "total", Border(top=_RULE, bottom=_RULE))
        if len(data):
            self._row += len(data)
            # This marks the place for the rows, and makes the sheet's stated size right.
            self._sheet.cell(self._row, len(data.columns), 0)
            self.data[self._row] = data

    def _figure(self, figure: Figure) -> None:
        image = Image(io.BytesIO(figures.render(figure)))
        image.width, image.height = (round(96 * inches) for inches in figures.size(figure))
        self._sheet.add_image(image, f"A{self._row + 1}")
        for _ in range(image.height // _PIXELS_PER_ROW + 1):
            self._row += 1
            self._sheet.row_dimensions[self._row].height = _LINE

    def _add(self, block: Block) -> None:
        if isinstance(block, Headline | Message):
            style = "headline" if isinstance(block, Headline) else block.level.replace("note", "plain")
            self._paragraph(block.text, style)
            return
        self._paragraph(block.title, "title")
        if isinstance(block, Table):
            self._table(block)
        elif isinstance(block, Data):
            self._data(block)
        else:
            self._figure(block)
        for note in block.notes:
            self._paragraph(note, "note")


def write_workbook(report: Report, file: BinaryIO) -> None:
    book = Workbook()
    book.remove(book.worksheets[0])
    book.properties.creator = "LongSurv"
    data = {}
    for section in report.sections:
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", " ", section.title)[:31])
        data[sheet.title] = _Sheet(sheet, section).data
    save(book, data, file)
