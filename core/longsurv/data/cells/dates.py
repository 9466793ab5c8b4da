"""Calendar dates, with one order of day and month for a whole column."""

import datetime
import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.spec import ImportSpec
from longsurv.data.table import Column, as_mask, folded
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_STAMP = "(?is)^(?P<date>.*?)(?:[t\\s\u00a0,:]+(?P<clock>\\d\\d?:\\d\\d.*))?$"
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d)[.\d]*)? ?([ap]m)?(?:z| ?utc|[-+][\d:]+)?")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FORMS = [
    re.compile(form)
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
        return datetime.date(year, month, int(parts["day"])).toordinal()
    except ValueError:
        return np.nan


def _share_of_day(text: str) -> float:
    if (match := _CLOCK.fullmatch(text or "0:00")) is None:
        return np.nan
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + 12 * (match[4] == "pm")
    return (hour + minute / 60 + second / 3600) / 24


def _each_once(texts: pa.Array, *readers: Callable[[str], float]) -> list[Floats]:
    encoded = texts.dictionary_encode()
    distinct = [folded(text) for text in encoded.dictionary.to_pylist()]
    return [np.array(list(map(read, distinct)), float)[encoded.indices.to_numpy()] for read in readers]


class _Dates:
    """A column read in both orders."""

    def __init__(self, column: Column, missing_codes: Iterable[str] = ()) -> None:
        self.column = column
        self.codes, texts = column.distinct()
        # Time stamps hardly repeat, but their dates and their times of day do.
        date, clock = pc.extract_regex(texts, _STAMP).flatten()
        absent = MISSING_NUMBERS | set(map(folded, missing_codes))
        blank, *days = _each_once(date, absent.__contains__, *(partial(_day_number, order=order) for order in _ORDERS))
        (share,) = _each_once(clock, _share_of_day)
        missing = (blank > 0) & (share == 0) | as_mask(pc.is_in(pc.utf8_lower(texts), pa.array(absent, texts.type)))
        self.missing = missing
        self.days = {order: np.where(missing, np.nan, own + share) for order, own in zip(_ORDERS, days, strict=True)}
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


def holds_dates(column: Column) -> bool:
    sample = _Dates(column.sample(100))
    readable = np.isfinite(np.fmax(*sample.days.values()))
    return bool(readable[sample.codes].sum() > (~sample.missing[sample.codes]).sum() / 2)


def read_dates(columns: Sequence[Column], spec: ImportSpec) -> list[Floats]:
    """Day numbers. A column that fits both orders follows the others."""
    dates = [_Dates(column, spec.missing) for column in columns]
    shared = set(_ORDERS).intersection(*(column.orders for column in dates))
    return [column.read({spec.date_order} if spec.date_order else shared or column.orders) for column in dates]
