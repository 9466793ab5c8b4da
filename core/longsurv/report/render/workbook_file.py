"""Writes long tables of data straight into a workbook's sheets, which is ten times as quick as cell by cell."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO
from xml.sax.saxutils import escape

from xlsxwriter.utility import xl_col_to_name

from longsurv.report.blocks import Cell, Data
from longsurv.report.render.text import printable

LONGEST_TEXT = 32_767
_CHARACTER_CODE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")


def cell_text(text: str) -> str:
    return printable(text)[:LONGEST_TEXT]


def _cell(address: str, value: Cell) -> str:
    if not isinstance(value, str):
        return f'<c r="{address}"><v>{value}</v></c>'
    # Excel reads _x0031_ as the character with that code, unless its underscore is written in the same way.
    text = escape(_CHARACTER_CODE.sub("_x005F_", cell_text(value)))
    return f'<c r="{address}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _rows(data: Data, last: int) -> Iterator[bytes]:
    letters = [xl_col_to_name(place) for place in range(len(data.columns))]
    for number, row in enumerate(data.rows(), last - len(data) + 1):
        cells = zip(letters, row, strict=True)
        written = "".join([_cell(f"{letter}{number}", value) for letter, value in cells if value not in (None, "")])
        yield f'<row r="{number}">{written}</row>'.encode()


def save_with_data(book: BinaryIO, data: Sequence[Mapping[int, Data]], file: BinaryIO) -> None:
    """Copies a workbook to the file. Each sheet gets its tables of `data`, each in place of the row with its number."""
    by_member = {f"xl/worksheets/sheet{number}.xml": tables for number, tables in enumerate(data, 1)}
    with zipfile.ZipFile(book) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
        for name in source.namelist():
            rest = source.read(name)
            with io.BufferedWriter(target.open(name, "w"), 2**20) as member:
                for last, table in by_member.get(name, {}).items():
                    before, rest = re.split(rb'<row r="%d".*?</row>' % last, rest, maxsplit=1)
                    member.write(before)
                    member.writelines(_rows(table, last))
                member.write(rest)
