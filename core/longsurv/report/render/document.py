"""A report as a Word document, with tables ruled as journals rule them."""

import io
from itertools import chain, repeat, zip_longest
from typing import Any, BinaryIO
from xml.sax.saxutils import escape

import docx
from docx.enum.section import WD_ORIENT
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor, Twips

from longsurv.methods.fit import Message
from longsurv.report.blocks import Data, Figure, Headline, Report, Row, Table
from longsurv.report.render import figures
from longsurv.report.render.text import printable

_TEXT_WIDTH = 9.4
_TEXT_HEIGHT = 5.6
"""In inches, on a landscape page."""
_KEPT_TOGETHER = 24
"""A table with fewer rows stays on one page."""


def _write(
    paragraph: Any, text: str, size: float = 11, bold: bool = False, after: float = 6, keep: bool = False
) -> None:
    run = paragraph.add_run(printable(text))
    run.font.size, run.bold = Pt(size), bold
    paragraph.paragraph_format.space_after, paragraph.paragraph_format.keep_with_next = Pt(after), keep


def _cell(text: str, width: int, span: int, rules: str, paragraph: str, run: str) -> str:
    lines = '</w:t><w:br/><w:t xml:space="preserve">'.join(map(escape, printable(text).split("\n")))
    return (
        f'<w:tc><w:tcPr><w:tcW w:type="dxa" w:w="{width}"/><w:gridSpan w:val="{span}"/>'
        f"<w:tcBorders>{rules}</w:tcBorders></w:tcPr><w:p><w:pPr>{paragraph}</w:pPr>"
        f'<w:r><w:rPr>{run}<w:sz w:val="19"/></w:rPr><w:t xml:space="preserve">{lines}</w:t></w:r></w:p></w:tc>'
    )


def _widths(table: Table) -> list[int]:
    """In twips, by each column's longest line."""
    rows = [table.header, *(row.cells for row in table.rows if row.style != "heading")]
    lengths = [min(60, 3 + max(map(len, "\n".join(cells).split("\n")))) for cells in zip_longest(*rows, fillvalue="")]
    return [round(Inches(_TEXT_WIDTH).twips * length / sum(lengths)) for length in lengths]


def _table(document: Any, table: Table) -> None:
    """The rows are written as XML, since python-docx takes a millisecond to format a cell."""
    widths, rows = _widths(table), (Row(table.header, "total"), *table.rows)
    grid = document.add_table(0, len(widths))
    grid.autofit = False
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Twips(width)
    spacing = "<w:keepNext/>" * (len(rows) < _KEPT_TOGETHER) + '<w:spacing w:after="40"/>'
    for number, row in enumerate(rows):
        sides = ["top"] * (number == 0) + ["bottom"] * (number in (0, len(rows) - 1))
        rules = "".join(f'<w:{side} w:val="single" w:sz="6"/>' for side in sides)
        own, span = ([sum(widths)], len(widths)) if row.style == "heading" else (widths, 1)
        bold, cells = "<w:b/>" * (row.style in ("total", "heading")), ""
        for place, (text, width) in enumerate(zip(chain(row.cells, repeat("")), own, strict=False)):
            side = "left" if place < table.text_columns else "center"
            cells += _cell(text, width, span, rules, f'{spacing}<w:jc w:val="{side}"/>', bold)
        grid._tbl.append(parse_xml(f"<w:tr {nsdecls('w')}>{cells}</w:tr>"))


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
    # python-docx leaves its zip open if a write fails, and that complains later.
    document.save(content := io.BytesIO())
    file.write(content.getbuffer())
