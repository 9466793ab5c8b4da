"""Columns of dates, each with one order of day, month and year."""

import datetime
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells import calendar
from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.doubts import ask
from longsurv.data.spec import ImportSpec
from longsurv.data.table import Column, as_mask, folded
from longsurv.support.arrays import Floats, Ints
from longsurv.support.errors import InputError
from longsurv.support.options import as_text

_NO_DATE = {"0000-00-00", "00/00/0000", "00.00.0000", "00000000"}
_YEAR_FIRST = "year-first"
# The first days of programs' calendars, and the dates that registries and UK Biobank use as codes.
_PLACEHOLDERS = [
    datetime.date.fromisoformat(text).toordinal()
    for text in (
        *("1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03"),
        *("1904-01-01", "1909-09-09", "1960-01-01", "1970-01-01", "2037-07-07", "2099-01-01", "2099-12-31"),
        "2100-01-01",
    )
]
_EARLIEST, _LATEST = datetime.date(1800, 1, 1).toordinal(), datetime.date(2400, 1, 1).toordinal()
_FAR_FROM_OTHER_DATES = 10 * 365


def _distinct(texts: pa.Array) -> tuple[list[str], Ints]:
    encoded = texts.dictionary_encode()
    return [folded(text) for text in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()


class Dates:
    """A column read in every order. Time stamps hardly repeat, but their dates do, so each date is read once."""

    def __init__(self, column: Column, missing_codes: Iterable[str] = ()) -> None:
        self.column = column
        self._cell, stamps = column.distinct()
        date, clock = pc.extract_regex(stamps, calendar.STAMP).flatten()
        (self.texts, self._date), (clocks, of_clock) = _distinct(date), _distinct(clock)
        self._share = np.array([calendar.share_of_day(text) for text in clocks], float)[of_clock]
        absent = MISSING_NUMBERS | _NO_DATE | set(map(folded, missing_codes))
        is_code = np.array([text in absent for text in self.texts], bool)
        self._missing = is_code[self._date] | as_mask(pc.is_in(pc.utf8_lower(stamps), pa.array(absent, stamps.type)))
        self._days = {order: self._in_order(order) for order in calendar.ORDERS}
        self._months = np.full(len(self.texts), np.nan)
        for place in np.flatnonzero(np.isnan(self._days["day-first"])):
            self._months[place] = calendar.month_number(self.texts[place])
        unreadable = {order: (np.isnan(self._stamps(order)) & ~self._missing).sum() for order in calendar.ORDERS}
        self.orders = {order for order, count in unreadable.items() if count == min(unreadable.values())}

    @cached_property
    def _unordered(self) -> dict[int, tuple[int, ...]]:
        """The three numbers of each date such as 03/04/20, by its place among the texts."""
        matches = enumerate(map(calendar.UNORDERED.fullmatch, self.texts))
        return {place: tuple(map(int, match.groups())) for place, match in matches if match}

    @cached_property
    def _day_first(self) -> Floats:
        return np.array([calendar.day_number(text, "day-first") for text in self.texts], float)

    def _in_order(self, order: str) -> Floats:
        days = self._day_first.copy()
        for place in self._unordered if order != "day-first" else ():
            days[place] = calendar.day_number(self.texts[place], order)
        return days

    def _stamps(self, order: str) -> Floats:
        days = np.fmax(self._days[order], self._months)[self._date] + self._share
        return np.where(self._missing, np.nan, days)

    @property
    def has_months(self) -> bool:
        return bool(np.isfinite(self._months).any())

    @property
    def are_most_dates(self) -> bool:
        readable = np.isfinite(np.fmax.reduce([self._stamps(order) for order in calendar.ORDERS]))
        return bool(readable[self._cell].sum() > (~self._missing[self._cell]).sum() / 2)

    @property
    def may_be_year_first(self) -> bool:
        """Whether the last number runs through the days of a month, and has more values than the first."""
        firsts, lasts = ({numbers[at] for numbers in self._unordered.values()} for at in (0, 2))
        return len(lasts) > max(len(firsts), 9) and 26 <= max(lasts) <= 31 and min(lasts) <= 5

    @cached_property
    def converted(self) -> dict[int, str]:
        """The dates that a spreadsheet may have swapped, as they would be if swapped back."""
        matches = {place: match for place, text in enumerate(self.texts) if (match := calendar.ISO.fullmatch(text))}
        if any(int(match["day"]) > 12 for match in matches.values()):
            return {}
        return {place: f"{match['year']}-{match['day']}-{match['month']}" for place, match in matches.items()}

    @property
    def is_half_converted(self) -> bool:
        """A spreadsheet in another locale converts just the dates whose day could be a month, and leaves the rest."""
        rest = self._unordered.values()
        return bool(rest) and all(max(numbers[:2]) > 12 for numbers in rest) and len(self.converted) >= 3

    @property
    def looks_swapped(self) -> bool:
        """Whether there is text beside the date cells, or too many of them to all have a low day by chance."""
        return bool(self._unordered) or len(self.converted) > 5

    def swap_back(self) -> None:
        for place, text in self.converted.items():
            for days in self._days.values():
                days[place] = calendar.day_number(text, "day-first")

    def days_by_text(self, order: str) -> Floats:
        """Returns the day of each of `texts`, or NaN where all its cells are missing."""
        is_present = np.bincount(self._date[~self._missing], minlength=len(self.texts)) > 0
        return np.where(is_present, self._days[order], np.nan)

    def read(self, orders: set[str]) -> Floats:
        """Returns each row's day number, if these possible `orders` agree on it."""
        days, *others = (self._stamps(order) for order in sorted(orders))
        if (bad := np.isnan(days) & ~self._missing).any():
            problem = self.column.complaint(bad[self._cell], "is not a date in the same form as the others")
            raise InputError(f"{problem} Correct it, or name it as a missing code.", "missing")
        if others and (unclear := np.fmax.reduce(abs(np.array(others) - days)) > 0).any():
            first = [order.partition("-")[0] for order in sorted(orders)]
            problem = self.column.complaint(unclear[self._cell], f"could have the {' or the '.join(first)} first")
            raise InputError(problem, "date_order", {order: calendar.ORDERS[order] for order in sorted(orders)})
        return days[self._cell]


def holds_dates(column: Column, missing_codes: Iterable[str] = ()) -> bool:
    return Dates(column.sample(400), missing_codes).are_most_dates


class DateReader:
    """Reads columns of dates. One that fits several orders follows the `related` columns."""

    def __init__(self, related: Sequence[Column], spec: ImportSpec, audit: Audit) -> None:
        self._spec, self._audit = spec, audit
        self._related = [Dates(column, spec.missing) for column in related]

    def _orders(self, dates: Dates) -> set[str]:
        if self._spec.date_order:
            return {self._spec.date_order}
        orders = dates.orders.intersection(*(other.orders for other in self._related)) or dates.orders
        # Any date such as 31/12/20 can be read with the year first, which few people mean.
        is_likely = any(other.may_be_year_first for other in (dates, *self._related)) and not self._spec.accepts("all")
        return orders if is_likely or orders == {_YEAR_FIRST} else orders - {_YEAR_FIRST}

    def _check_placeholders(self, dates: Dates, order: str) -> None:
        own = dates.days_by_text(order)
        every = np.concatenate([own, *(other.days_by_text(order) for other in self._related)])
        is_suspect = np.isin(every, _PLACEHOLDERS) | (every < _EARLIEST) | (every > _LATEST)
        if not len(real := every[~is_suspect & ~np.isnan(every)]):
            return
        is_far = (own < real.min() - _FAR_FROM_OTHER_DATES) | (own > real.max() + _FAR_FROM_OTHER_DATES)
        if found := [dates.texts[place] for place in np.flatnonzero(is_suspect[: len(own)] & is_far)[:5]]:
            name, listed = dates.column.name, as_text(found)
            text = f"Column “{name}” holds {listed}, far from all other dates, which may stand for no date."
            answers = {("missing", listed): "It means that there is no date"}
            ask(f"placeholder-dates:{name}", text, self._spec, self._audit, answers=answers)

    @property
    def has_months(self) -> bool:
        return any(dates.has_months for dates in self._related)

    def _swap_back(self, dates: Dates) -> None:
        if dates.looks_swapped:
            dates.swap_back()
        title = f"Date cells of “{dates.column.name}”"
        rule = (
            "Day and month were swapped back."
            if dates.looks_swapped
            else "Too few to tell; kept as they are. Check them."
        )
        count, no_rows = len(dates.converted), dates.column.rows[:0]
        self._audit.issues += data_issue(title, no_rows, rule, count=count, warn=not dates.looks_swapped)

    def read(self, column: Column) -> tuple[Floats, bool]:
        """Returns the day numbers, and whether some dates are known only to the month."""
        known = (own for own in self._related if own.column.text is column.text and own.column.typed is column.typed)
        dates = next(known, None) or Dates(column, self._spec.missing)
        if self._spec.swapped_dates == "swap":
            self._swap_back(dates)
        elif self._spec.swapped_dates is None and dates.is_half_converted:
            raise InputError(
                f"Column “{column.name}” has date cells where the day is 12 or less, and text for the other days. "
                "A spreadsheet does that when it swaps the day and the month.",
                "swapped_dates",
                {"swap": "Swap them back in the date cells", "keep": "The date cells are right"},
            )
        orders = self._orders(dates)
        days = dates.read(orders)
        self._check_placeholders(dates, min(orders))
        return days, dates.has_months
