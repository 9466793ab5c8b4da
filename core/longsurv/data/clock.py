"""Turns times and dates into years since each person's time zero."""

from collections.abc import Sequence

import numpy as np

from longsurv.data.cells.dates import holds_dates, read_dates
from longsurv.data.linked import Linked, Part
from longsurv.data.spec import FIRST_VISIT, DataSpec
from longsurv.data.table import Column
from longsurv.kernels.visits import extremes
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError

_UNITS = {"days": (1, 365.25), "weeks": (7, 365.25), "months": (1, 12), "years": (1, 1)}


def in_years(times: Floats, unit: str) -> Floats:
    multiplier, divisor = _UNITS[unit]
    return times if unit == "years" else times * multiplier / divisor


def _origins(linked: Linked, part: Part, column: Column, values: Floats) -> Floats:
    least, greatest = extremes(part.person, values, len(linked))
    if (later := values > least[part.person]).any():
        problem = column.complaint(later, "is not the only start given for this person")
        raise InputError(f"{problem} Correct it, or count from each person's first visit.", "origin")
    return greatest


def read_times(
    linked: Linked, visit_times: Sequence[Column], own: tuple[str, str] | None, spec: DataSpec
) -> list[Floats]:
    """Row by row: each column of visit times, then a column about people, named with its option.

    Numbers count from time zero if that is a date.
    """
    columns = [*((linked.visits, column) for column in visit_times), *([linked.find(*own)] if own else [])]
    if spec.origin not in (None, FIRST_VISIT):
        columns.append(linked.find(spec.origin or "", "origin"))
    exit_at = len(visit_times)
    dated = [holds_dates(column) for _, column in columns]
    dates = iter(read_dates([column for (_, column), is_date in zip(columns, dated, strict=True) if is_date], spec))
    values = []
    for place, (part, column) in enumerate(columns):
        unit = (spec.followup_unit if place == exit_at and own and own[1] == "followup" else None) or spec.time_unit
        if dated[place]:
            values.append(next(dates))
        elif unit is None:
            serials = " If they are Excel’s day numbers, format the column as dates." * any(dated)
            raise InputError(
                f"“{column.name}” holds numbers.{serials} Say what unit they are in.",
                "time_unit",
                {u: u.title() for u in _UNITS},
            )
        else:
            values.append(in_years(part.numbers.read(column), unit))

    zero: Floats
    if spec.origin is None:
        zero, zero_is_date = np.zeros(len(linked)), False
    elif spec.origin == FIRST_VISIT:
        zero, zero_is_date = extremes(linked.visits.person, np.fmin.reduce(values[:exit_at]), len(linked))[0], dated[0]
    else:
        zero, zero_is_date = _origins(linked, *columns.pop(), values.pop()), dated.pop()
    # The hour of a visit means nothing against a start that is known only to the day.
    whole_days = spec.origin == FIRST_VISIT or not np.nansum(zero % 1)
    for place, (part, column) in enumerate(columns):
        if dated[place] and not zero_is_date:
            raise InputError(
                f"“{column.name}” holds dates. Say which column has the date on which each person's follow-up starts.",
                "origin",
                {FIRST_VISIT: "Count from each person's first visit"},
            )
        if dated[place]:
            start = zero[part.person]
            days = np.floor(values[place]) - np.floor(start) if whole_days else values[place] - start
            values[place] = in_years(days, "days")
        elif spec.origin is not None and not zero_is_date:
            values[place] = values[place] - zero[part.person]
    return values


def read_entries(linked: Linked, visit_times: Sequence[Column], spec: DataSpec) -> Floats:
    """When each person came under observation, in years from time zero; NaN if unknown."""
    if spec.entry is None:
        return np.zeros(len(linked))
    entries = read_times(linked, visit_times, (spec.entry, "entry"), spec)[-1]
    return np.maximum(extremes(linked.find(spec.entry, "entry")[0].person, entries, len(linked))[0], 0)
