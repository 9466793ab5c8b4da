"""Calendar dates, with one order of day and month for a whole column."""

import datetime
import re
from collections.abc import Sequence

import numpy as np

from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.table import Column, folded
from longsurv.model.arrays import Floats
from longsurv.model.errors import InputError
from longsurv.model.spec import ImportSpec

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = (
    r"(?:[t ,:]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)[.\d]*)? ?(?P<half>[ap]m)?(?:z| ?utc|[-+][\d:]+)?)?"
)
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form + _CLOCK)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<first>\d\d?)[-/.] ?(?P<then>\d\d?)[-/.] ?{_YEAR}",
        rf"(?:[a-z]+,? )?(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}",
        rf"(?:[a-z]+,? )?(?P<month>[a-z]{{3,9}})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/., ]+{_YEAR}",
    )
]
_ORDERS = {"day-first": "The day comes first (31/12/2020)", "month-first": "The month comes first (12/31/2020)"}


def _day_number(text: str, order: str) -> float:
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None:
        return np.nan
    parts = match.groupdict()
    if "first" in parts:
        parts["day"], parts["month"] = (parts["first"], parts["then"])[:: 1 if order == "day-first" else -1]
    year = int(parts["year"])
    if year < 100:
        year += 2000 if 2000 + year <= datetime.date.today().year + 1 else 1900
    try:
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3]) + 1
        day = datetime.date(year, month, int(parts["day"])).toordinal()
    except ValueError:
        return np.nan
    hour, minute, second = (int(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    return day + (hour + minute / 60 + second / 3600) / 24


def is_date(text: str) -> bool:
    return any(not np.isnan(_day_number(folded(text), order)) for order in _ORDERS)


def holds_dates(column: Column) -> bool:
    sample = column.sample(100).strings()
    cells = [cell for cell in sample if folded(cell) not in MISSING_NUMBERS]
    return sum(map(is_date, cells)) > len(cells) / 2


class _Dates:
    """A column read in both orders."""

    def __init__(self, column: Column, spec: ImportSpec) -> None:
        self.column = column
        self.codes, distinct = column.distinct()
        texts = [folded(text) for text in distinct.to_pylist()]
        absent = MISSING_NUMBERS | set(map(folded, spec.missing))
        missing = np.array([text in absent for text in texts])
        self.days = {
            order: np.where(missing, np.nan, [_day_number(text, order) for text in texts]) for order in _ORDERS
        }
        self.unreadable = {order: np.isnan(days) & ~missing for order, days in self.days.items()}
        fewest = min(bad.sum() for bad in self.unreadable.values())
        self.orders = {order for order, bad in self.unreadable.items() if bad.sum() == fewest}

    def read(self, orders: set[str]) -> Floats:
        order = min(orders)
        if (bad := self.unreadable[order]).any():
            problem = self.column.complaint(bad[self.codes], "is not a date in the same form as the others")
            raise InputError(f"{problem} Correct it, or name it as a missing code.", "missing")
        if len(orders) > 1 and (unclear := abs(self.days["day-first"] - self.days["month-first"]) > 0).any():
            problem = self.column.complaint(unclear[self.codes], "could have the day or the month first")
            raise InputError(problem, "date_order", _ORDERS)
        return self.days[order][self.codes]


def read_dates(columns: Sequence[Column], spec: ImportSpec) -> list[Floats]:
    """Day numbers. A column that fits both orders follows the others."""
    dates = [_Dates(column, spec) for column in columns]
    shared = set(_ORDERS).intersection(*(column.orders for column in dates))
    return [column.read({spec.date_order} if spec.date_order else shared or column.orders) for column in dates]
