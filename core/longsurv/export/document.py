"""A report as a Word document, with tables ruled as journals rule them."""

import io
from typing import Any, BinaryIO

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from longsurv.export import figures
from longsurv.export.text import printable
from longsurv.model.fit import Message
from longsurv.model.report import Data, Figure, Headline, Report, Table

_TEXT_WIDTH = 9.4
_TEXT_HEIGHT = 5.6
"""In inches, on a landscape page."""


def _write(
    paragraph: Any, text: str, size: float = 11, bold: bool = False, after: float = 6, keep: bool = False
) -> None:
    run = paragraph.add_run(printable(text))
    run.font.size, run.bold = Pt(size), bold
    paragraph.paragraph_format.space_after, paragraph.paragraph_format.keep_with_next = Pt(after), keep


def _rule(cell: Any, *sides: str) -> None:
    borders = OxmlElement("w:tcBorders")
    for side in sides:
        borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    cell._tc.get_or_add_tcPr().append(borders)


def _table(document: Any, table: Table) -> None:
    lines = [(table.header, "total"), *((row.cells, row.style) for row in table.rows)]
    count = len(table.header)
    lengths = [
        min(
            60,
            3
            + max(
                len(part)
                for cells, style in lines
                if style != "heading"
                for part in "".join(cells[place : place + 1]).split("\n")
            ),
        )
        for place in range(count)
    ]
    grid = document.add_table(len(lines), count)
    grid.autofit = False
    widths = [Inches(_TEXT_WIDTH * length / sum(lengths)) for length in lengths]
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = width
    for number, (row, (texts, style)) in enumerate(zip(grid.rows, lines, strict=True)):
        cells = row.cells
        for place, cell in enumerate(cells):
            cell.width = widths[place]
            paragraph = cell.paragraphs[0]
            _write(
                paragraph,
                "".join(texts[place : place + 1]),
                9.5,
                style in ("total", "heading"),
                2,
                keep=len(lines) < 24,
            )
            paragraph.alignment = WD_ALIGN_PARAGRAPH.LEFT if place < table.text_columns else WD_ALIGN_PARAGRAPH.CENTER
            if number in (0, len(lines) - 1):
                _rule(cell, *["top"] * (number == 0), "bottom")
        if style == "heading" and count > 1:
            cells[0]._tc.grid_span = count
            for cell in cells[1:]:
                row._tr.remove(cell._tc)


def write_document(report: Report, file: BinaryIO) -> None:
    """Numbers at full precision belong in the workbook, and are left out."""
    document = docx.Document()
    document.core_properties.author, document.core_properties.comments = "LongSurv", ""
    page = document.sections[0]
    page.orientation, page.page_width, page.page_height = WD_ORIENT.LANDSCAPE, Inches(11), Inches(8.27)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(0.8)
    document.styles["Normal"].font.name, document.styles["Heading 1"].font.color.rgb = "Calibri", RGBColor(0, 0, 0)
    for section in report.sections:
        if blocks := [block for block in section.blocks if not isinstance(block, Data)]:
            document.add_heading(section.title)
        for block in blocks:
            if isinstance(block, Headline | Message):
                _write(document.add_paragraph(), block.text, bold=isinstance(block, Headline))
                continue
            _write(document.add_paragraph(), block.title, bold=True, keep=True)
            if isinstance(block, Figure):
                width, height = figures.size(block)
                shrink = min(1, _TEXT_WIDTH / width, _TEXT_HEIGHT / height)
                document.add_picture(io.BytesIO(figures.render(block)), Inches(width * shrink))
            else:
                _table(document, block)
            _write(document.add_paragraph(), "\n".join(block.notes), 8.5, after=12)
    document.save(file)
