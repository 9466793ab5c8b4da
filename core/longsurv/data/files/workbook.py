"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from longsurv.data.files import archive, xlsx
from longsurv.data.files.layout import HEAD_ROWS, find_table
from longsurv.data.spec import FileSpec
from longsurv.data.table import Column, RawTable, folded
from longsurv.support.arrays import Ints
from longsurv.support.errors import InputError

Rows = Sequence[Sequence[Any]]
_SMALL = 2**20
_NOTES_SHEET = re.compile(r"read ?me|notes?|cover|info\w*|about|code ?book|(data )?dictionary|legend", re.I)


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return "" if cell is None or isinstance(cell, int | float) else str(cell)


def _column(cells: Sequence[Any], rows: Ints) -> Column:
    typed = np.array([cell if type(cell) in (float, int) else np.nan for cell in cells], dtype=float)
    text = [""] * len(cells)
    for position in np.flatnonzero(np.isnan(typed)).tolist():
        text[position] = _text(cells[position])
    return Column("", rows, pa.array(text, pa.large_string()), typed)


def _table(name: str, sheets: tuple[str, ...], rows_of: Callable[[str], Rows], spec: FileSpec) -> RawTable:
    def read_sheet(sheet: str) -> RawTable:
        cells = rows_of(sheet)
        rows = np.arange(1, len(cells) + 1)
        grid = [_column(column, rows) for column in zip_longest(*cells)]
        where = f"{name} (sheet {sheet})" if len(sheets) > 1 else name
        return replace(find_table(where, grid, spec.header_row), sheets=sheets, sheet=sheet)

    if spec.sheet is not None:
        for sheet in sorted(sheets, key=lambda sheet: sheet != spec.sheet):
            if folded(sheet) == folded(spec.sheet):
                return read_sheet(sheet)
        raise InputError(f"{name} has no sheet “{spec.sheet}”. Its sheets are: {', '.join(sheets)}.", "sheet")
    tables = []
    for sheet in sorted(sheets, key=lambda sheet: bool(_NOTES_SHEET.fullmatch(sheet))):
        try:
            tables.append(read_sheet(sheet))
        except InputError:
            if len(sheets) == 1:
                raise
        if tables and len(tables[-1].columns) > 2:
            return tables[-1]
    if not tables:
        raise InputError(f"No sheet of {name} holds a table with a row of column names and rows of data below it.")
    return tables[0]


def read(name: str, content: bytes, spec: FileSpec, head_only: bool = False) -> RawTable:
    try:
        package = archive.open_zip(name, content) if content.startswith(b"PK") else None
        is_xlsx = package is not None and "xl/workbook.xml" in package.namelist()
        if package and head_only and is_xlsx and len(content) > _SMALL:
            content = xlsx.with_first_rows(package, 2 * HEAD_ROWS + (spec.header_row or 0))
            package = archive.open_zip(name, content)
        if package is not None and not is_xlsx and package.testzip():
            raise zipfile.BadZipFile
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = sorted(
            (sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet),
            key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible,
        )

        def rows_of(sheet: str) -> Rows:
            hidden = xlsx.cells_without_values(name, package, sheet) if package and is_xlsx else {}
            rows: list[list[Any]] = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for (row, place), text in hidden.items():
                rows.extend([] for _ in range(row + 1 - len(rows)))
                rows[row].extend([""] * (place + 1 - len(rows[row])))
                rows[row][place] = text
            return rows

        return _table(name, tuple(sheet.name for sheet in sheets), rows_of, spec)
    except (CalamineError, *archive.DAMAGE):
        raise InputError(
            f"{name} is damaged, protected by a password, or not a workbook. Save a plain copy and open that."
        ) from None
