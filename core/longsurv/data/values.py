"""What the wizard shows of a table: its first rows, and a column's values with their counts."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from longsurv.data.cells import ids
from longsurv.data.cells.categories import categories, kind_of
from longsurv.data.preview import ColumnPreview, Preview, ValueCount
from longsurv.data.source import by_role
from longsurv.data.spec import BLANK
from longsurv.data.table import RawTable, unknown_column
from longsurv.support.errors import InputError

_SHOWN_ROWS = 100
_MOST_VALUES = 200_000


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


def count_values(
    tables: Sequence[RawTable], name: str, id_columns: Sequence[str], option: str
) -> tuple[ValueCount, ...]:
    """Returns each value of the column that `option` names, with the people and rows that have it.

    Blank counts the people who have no other value.
    """
    visits, subjects, diagnoses = by_role(tables)
    holders = [diagnoses] if option == "diagnosis_code" else [visits] if option == "test_column" else [subjects, visits]
    table = next((table for table in holders if table and table.find(name)), None)
    if table is None:
        raise unknown_column(name, option, *filter(None, holders))
    found = categories(table.column(name, option), are_codes=table.holds_diagnoses)
    if len(found.levels) > _MOST_VALUES:
        raise InputError(f"“{name}” has {len(found.levels):,} different values, too many to choose among.", option)
    person = np.arange(len(table.rows))
    if id_columns and all(table.find(key) for key in id_columns):
        labels = ids.read_ids([table.column(key, "id") for key in id_columns], "fill-down")
        person = ids.numbered([labels])[1][0] + 1
    known, size = found.codes >= 0, len(found.levels)
    people = np.bincount(
        np.asarray(pc.unique(person[known] * size + found.codes[known])) % max(size, 1), minlength=size
    )
    rows = np.bincount(found.codes[known], minlength=size)
    counts = [ValueCount(*count) for count in zip(found.levels, people.tolist(), rows.tolist(), strict=True)]
    blank = np.count_nonzero(np.bincount(person)) - np.count_nonzero(np.bincount(person[known]))
    return (*counts, ValueCount(BLANK, int(blank), int((~known).sum()))) if blank else tuple(counts)
