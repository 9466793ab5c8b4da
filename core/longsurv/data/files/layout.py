"""Finds the table in a grid of cells: its header, its units row, and the titles and notes around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from longsurv.data.audit import data_issue
from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.table import Column, RawTable, as_mask, folded, tidy
from longsurv.support.arrays import Ints
from longsurv.support.errors import InputError

HEAD_ROWS = 200
_FIGURE = re.compile(r"[<>≤≥=\s]*[-+−]?[.,]?\d[-+\d\s.,:/'eET%]*|\d\d?[- ]?[A-Za-z]{3}[- ]?\d{2,4}")
_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average|median|sd|min|max|count|gesamt|summe)\b.{0,20}", re.I)

Cells = Sequence[str]


def _filled(row: Cells) -> int:
    return sum(map(bool, row))


def _figures(row: Cells) -> int:
    return sum(bool(_FIGURE.fullmatch(cell)) for cell in row)


def find_header(head: Sequence[Cells]) -> int:
    """Of the rows of words above the first row of data, the fullest; or else that row itself, as in id, 0, 6, 12."""
    counts = [_filled(row) for row in head]
    full = [index for index, count in enumerate(counts) if count >= 0.8 * max(counts)]
    data = next((index for index in full if _figures(head[index]) > counts[index] / 10), None)
    if data is None:
        return full[0]
    above = [index for index in range(data) if counts[index] >= max(min(2, counts[data]), counts[data] / 2)]
    wordy = [index for index in above if _figures(head[index]) < _figures(head[data]) / 2]
    # A units row can be fuller than its header, where that has blanks, but it repeats itself and uses symbols.
    return min(
        wordy, key=lambda index: (-len({cell for cell in head[index] if cell[:1].isalpha()}), index), default=data
    )


def _is_units_row(row: Cells, below: Sequence[Cells]) -> bool:
    """Words, and no figure, above columns of figures."""
    over_figures = [
        cell
        for place, cell in enumerate(row)
        if folded(cell) not in MISSING_NUMBERS and _figures([other[place] for other in below]) > len(below) / 2
    ]
    return bool(over_figures) and not _figures(row)


def _notes_at_foot(tail: Sequence[Cells], width: int) -> int:
    for count, row in enumerate(reversed(tail)):
        first = next((cell for cell in row if cell), "")
        apart = _filled(row) <= 2 and any(not _filled(other) for other in tail[-count - 6 : -count - 1])
        wordy = _filled(row) <= max(1, width / 2) and (not _figures(row) or (apart and not _figures([first])))
        if not (wordy or _SUMMARY.fullmatch(first)):
            return count
    return 0


def _names(header: Cells) -> list[str]:
    names, seen = [], Counter[str]()
    for place, cell in enumerate(header, 1):
        name = wanted = tidy(cell) or f"Column {place}"
        while name in names or (seen[wanted] and name in header):
            seen[wanted] += 1
            name = f"{wanted} ({seen[wanted] + 1})"
        names.append(name)
    return names


def _cells(grid: Sequence[Column], positions: Ints) -> list[Cells]:
    return list(zip(*(column.take(positions).strings() for column in grid), strict=True))


def _repeated_headers(columns: Sequence[Column], header: Cells) -> Ints:
    """Files joined end to end bring their headers along."""
    for column, cell in zip(columns, header, strict=True):
        if cell and column.text is not None:
            suspects = np.flatnonzero(as_mask(pc.equal(column.text, cell)))[:1000]
            return suspects.compress([row == header for row in _cells(columns, suspects)])
    return np.empty(0, np.int64)


def _is_data(row: Cells) -> bool:
    return _figures(row) == _filled(row)


def _without_header(name: str, grid: Sequence[Column], body: Ints) -> RawTable:
    columns = {
        title: replace(column.take(body), name=title)
        for column, title in zip(grid, _names([""] * len(grid)), strict=True)
    }
    return RawTable(name, columns, grid[0].rows[body])


def find_table(name: str, grid: Sequence[Column], header_row: int | None) -> RawTable:
    """`grid` holds every cell from the file's first row on."""
    rows = grid[0].rows if grid else np.empty(0, np.int64)
    used = ~grid[0].blank() if grid else np.zeros(0, bool)
    for column in grid[1:]:
        unused = np.flatnonzero(~used)
        used[unused] = ~column.take(unused).blank()
    if header_row is not None and (header_row > len(rows) or not used[header_row - 1]):
        raise InputError(f"Row {header_row} of {name} is empty, so it cannot be the header.", "header_row")
    # These are row numbers, from 1. They are mostly views of `rows`, since fresh memory is slow to get.
    first = (header_row or 1) - 1
    filled = rows[first:] if used[first:].all() else rows[first:][used[first:]]
    head = _cells(grid, filled[:HEAD_ROWS] - 1)
    if head and not header_row and _is_data(head[0]) and _filled(head[0]) == max(map(_filled, head)):
        return _without_header(name, grid, filled - 1)
    if len(filled) < 2:
        raise InputError(f"{name} holds no table: it needs a row of column names with rows of data below it.")

    at = 0 if header_row else find_header(head[:-1])
    header, body = head[at], filled[at + 1 :]
    has_units = _is_units_row(head[at + 1], head[at + 2 : at + 22])
    units = head[at + 1] if has_units else [""] * len(grid)
    body = body[int(has_units) :]
    tail = np.arange(max(body[0] - 1, len(rows) - 50), len(rows))
    if footer := _notes_at_foot(_cells(grid, tail), _filled(header)):
        body = body[body <= tail[-footer]]
    if len(repeats := _repeated_headers(grid, header)) > 1:
        body = body[~np.isin(body, repeats + 1)]

    if not len(body):
        raise InputError(f"{name} has column names in row {filled[at]} and no data below them.", "header_row")
    unbroken = body[-1] - body[0] + 1 == len(body)
    columns = {}
    for column, title, cell, unit in zip(grid, _names(header), header, units, strict=True):
        part = column.between(body[0] - 1, body[-1]) if unbroken else column.take(body - 1)
        if cell or not part.blank().all():
            columns[title] = replace(part, name=title, unit=unit.strip("()[]"))
    used[slice(body[0] - 1, body[-1]) if unbroken else body - 1] = used[filled[at] - 1] = False
    around = data_issue(
        f"Rows around the table in {name}",
        rows[used],
        "Read as titles, units, notes or totals, and not as data.",
        "header_row",
    )
    return RawTable(name, columns, body, int(filled[at]), around)
