"""What the wizard shows and proposes. Nothing here is applied unless the user leaves it in place."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from longsurv.data.cells import ids
from longsurv.data.cells.categories import categories, kind_of
from longsurv.data.cells.numbers import readings
from longsurv.data.preview import ColumnPreview, Preview, ValueCount
from longsurv.data.spec import BLANK
from longsurv.data.table import RawTable, unknown_column
from longsurv.support.errors import InputError

_SHOWN_ROWS = 100
_MOST_STATUS_VALUES = 50
_NAMES = {
    "id": r"id$|^id|patient|subject|person|participant|patnr|^pat|^num$|mrn|^pt",
    "time": r"^(t|time|days?|weeks?|months?|years?)$|visit|obs|exam|date|time|year|^age$",
    "followup": r"^fu|follow|exit|surv|end|last|stop|with\.?time|time|days|years",
    "event": r"status|event|outcome|^d$|death|dead|died|cens|fail",
    "origin": r"base|start|enrol|entry|index|random|origin",
    "test_column": r"test|analyte|param|assay",
}


def preview(table: RawTable) -> Preview:
    columns = tuple(
        ColumnPreview(
            name,
            kind_of(column),
            tuple(column.value_labels.get(cell, cell) for cell in column.between(0, _SHOWN_ROWS).strings()),
            column.label,
            column.unit,
        )
        for name, column in table.columns.items()
    )
    return Preview(table.sheets, table.sheet, table.header_row, tuple(table.rows[:_SHOWN_ROWS].tolist()), columns)


def _best(columns: Iterable[ColumnPreview], role: str, fallback: bool = True) -> ColumnPreview | None:
    """The first column to match the earliest pattern of a role's names."""
    columns = list(columns)
    for pattern in re.split(r"\|(?![^(]*\))", _NAMES.get(role, ".")):
        for column in columns:
            if re.search(pattern, column.name, re.I):
                return column
    return columns[0] if columns and fallback else None


def _within(person: ColumnPreview, column: ColumnPreview) -> list[list[str]]:
    groups = defaultdict(list)
    for who, cell in zip(person.cells, column.cells, strict=True):
        if cell:
            groups[who].append(cell)
    return list(groups.values())


def _unit(column: ColumnPreview | None) -> str | None:
    patterns = {"days": "day", "weeks": "week|wk", "months": "month", "years": "year|yr"}
    words = f"{column.name} {column.unit} {column.label}" if column and column.kind == "number" else ""
    return next((unit for unit, pattern in patterns.items() if re.search(pattern, words, re.I)), None)


def _wide_stem(columns: Sequence[ColumnPreview]) -> list[str]:
    stems = defaultdict(list)
    for column in columns:
        if column.kind in ("number", "empty") and re.search(r"\d", column.name):
            stems[re.sub(r"\d+(\.\d+)?", "*", column.name)].append(column.name)
    markers = [names for stem, names in stems.items() if not re.search("date|time|day", stem, re.I)]
    return max(markers or stems.values(), key=len, default=[])


def suggest(visits: Preview, subjects: Preview | None = None) -> dict[str, object]:
    """Options of `DataSpec`, from the columns' names and from which of them vary within a person."""
    person = _best(visits.columns, "id")
    assert person is not None
    others = [column for column in visits.columns if column is not person and column.kind != "empty"]
    varying = [c for c in others if any(len(set(cells)) > 1 for cells in _within(person, c))]
    fixed = [c for c in (subjects.columns if subjects else others) if c not in varying and c.name != person.name]

    def share_rising(column: ColumnPreview) -> float:
        steps = [np.diff(readings(pa.array(cells)).point) for cells in _within(person, column)]
        return 1.0 if column.kind == "date" else float(np.mean(np.concatenate(steps) >= 0))

    def pick(pool: list[ColumnPreview], role: str, test: Callable[[ColumnPreview], bool]) -> ColumnPreview | None:
        if found := _best(filter(test, pool), role, fallback=role in ("time", "marker")):
            pool.remove(found)
        return found

    def is_clock(column: ColumnPreview) -> bool:
        return column.kind in ("number", "date")

    wide = [] if varying else _wide_stem(others)
    fixed = [column for column in fixed if column.name not in wide]
    time = pick(varying, "time", lambda c: is_clock(c) and share_rising(c) > 0.9) or pick(varying, "time", is_clock)
    roles = {
        "time": time,
        "marker": pick(varying, "marker", lambda c: c.kind == "number" and len(set(c.cells)) > 7),
        "test_column": pick(varying, "test_column", lambda c: c.kind == "category"),
        "event": pick(fixed, "event", lambda c: len(set(c.cells)) <= 8),
        "origin": pick(fixed, "origin", lambda c: c.kind == "date"),
        "followup": pick(fixed, "followup", is_clock),
    }
    # With several outcomes, each has its own exit time, and a wrong guess at the pair would go unnoticed.
    if (exit := roles["followup"]) and len(exit.name) > 4 and sum(c.name[:4] == exit.name[:4] for c in fixed) > 1:
        roles["followup"] = roles["event"] = None
    found: dict[str, object] = {role: column.name for role, column in roles.items() if column}
    time_unit, followup_unit = _unit(time), _unit(roles["followup"])
    found |= {"id": (person.name,), "wide": tuple(wide), "time_unit": time_unit}
    return found | {"followup_unit": followup_unit if followup_unit != time_unit else None}


def count_values(
    tables: Sequence[RawTable], name: str, id_columns: Sequence[str], limited: bool
) -> tuple[ValueCount, ...]:
    """Each value of a column with the people and rows that have it. Blank counts people who have no other value."""
    table = next((table for table in reversed(tables) if table.find(name)), None)
    if table is None:
        raise unknown_column(name, "event", *tables)
    found = categories(table.column(name, "event"))
    if limited and len(found.levels) > _MOST_STATUS_VALUES:
        raise InputError(f"“{name}” has {len(found.levels):,} different values, too many for a status.", "event")
    person = np.arange(len(table.rows))
    if id_columns and all(table.find(key) for key in id_columns):
        labels = ids.read_ids([table.column(key, "id") for key in id_columns], "fill-down")
        person = ids.numbered([labels])[1][0] + 1
    known, size = found.codes >= 0, len(found.levels)
    people = np.bincount(np.unique(person[known] * size + found.codes[known]) % max(size, 1), minlength=size)
    rows = np.bincount(found.codes[known], minlength=size)
    counts = [ValueCount(*count) for count in zip(found.levels, people.tolist(), rows.tolist(), strict=True)]
    blank = len(np.setdiff1d(person, person[known]))
    return (*counts, ValueCount(BLANK, blank, int((~known).sum()))) if blank else tuple(counts)
