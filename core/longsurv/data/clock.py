"""Turns times, dates and visit codes into years since each person's time zero."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells import calendar
from longsurv.data.cells.dates import DateReader, holds_dates
from longsurv.data.cells.durations import are_visit_codes, in_years, read_visit_codes
from longsurv.data.linked import Linked, Part
from longsurv.data.spec import FIRST_VISIT, TIME_UNITS, DataSpec
from longsurv.data.table import Column, folded
from longsurv.kernels.visits import extremes
from longsurv.support.arrays import Floats, Ints
from longsurv.support.errors import InputError

_SAMPLE = 100_000
_HALF_A_MONTH, _UNDER_A_DAY = 16.5, 0.999


class Clock:
    """Numbers count from time zero if that is a date. A numeric time zero is subtracted from them."""

    def __init__(
        self,
        linked: Linked,
        visit_times: Sequence[Column],
        person: Ints,
        others: Sequence[str],
        spec: DataSpec,
        audit: Audit,
    ) -> None:
        """The `visit_times` are of rows of the visits table, whose people are `person`.

        The `others` are further columns of times, which may settle the order of day and month in these.
        """
        self._linked, self._spec, self._audit = linked, spec, audit
        origin = linked.find(spec.origin, "origin") if spec.origin and spec.origin != FIRST_VISIT else None
        related = [
            *visit_times,
            *(linked.find(name, "followup")[1] for name in others),
            *(origin[1:] if origin else ()),
        ]
        dated = [column for column in related if holds_dates(column, spec.missing)]
        self._dates, self._has_dates = DateReader(dated, spec, audit), bool(dated)
        self.leeway: dict[str, float] = {}
        """For each column of dates that has been read, by how many years its times may be too early or too late."""
        visits = [self._raw(linked.visits, column, spec.time_unit) for column in visit_times]
        self._zero: Floats = np.zeros(len(linked))
        self._zero_is_date = False
        if origin:
            values, self._zero_is_date = self._raw(*origin, spec.time_unit)
            self._zero = self._one_start(*origin, values)
        elif spec.origin == FIRST_VISIT:
            self._zero_is_date = any(is_date for _, is_date in visits)
            first = np.fmin.reduce([values for values, is_date in visits if is_date == self._zero_is_date])
            self._zero = extremes(person, first, len(linked))[0]
        self.visits = [
            self._from_zero(column.name, person, *raw) for column, raw in zip(visit_times, visits, strict=True)
        ]
        """The years of each column of visit times."""

    def _raw(self, part: Part, column: Column, unit: str | None) -> tuple[Floats, bool]:
        """Returns day numbers and True, or years and False."""
        if holds_dates(column, self._spec.missing):
            days, by_month = self._dates.read(column)
            has_hours = bool(np.nansum(days[:_SAMPLE] % 1))
            self.leeway[column.name] = (_HALF_A_MONTH if by_month else 0 if has_hours else _UNDER_A_DAY) / 365.25
            title, rule = f"Dates of “{column.name}” that have no day", "Each counts as the middle of its month."
            self._audit.issues += data_issue(title, column.rows[:0], rule, count=int(by_month))
            return days, True
        sample = column.sample(100).strings()
        if are_visit_codes(sample):
            return read_visit_codes(column, self._spec.missing), False
        # Whatever is not a number is reported first, since no unit would mend that.
        numbers = part.numbers.read(column)
        if unit is None and not np.isnan(numbers).all():
            serials = " If they are Excel’s day numbers, format the column as dates." * self._has_dates
            choices = {name: name.title() for name in TIME_UNITS}
            raise InputError(
                f"“{column.name}” holds numbers.{serials} Say what unit they are in.", "time_unit", choices
            )
        return in_years(numbers, unit or "years"), False

    def _one_start(self, part: Part, column: Column, values: Floats) -> Floats:
        least, greatest = extremes(part.person, values, len(self._linked))
        if (later := values > least[part.person]).any():
            problem = column.complaint(later, "is not the only start given for this person")
            raise InputError(f"{problem} Correct it, or count from each person's first visit.", "origin")
        return greatest

    @cached_property
    def _counts_whole_days(self) -> bool:
        """The hour of a visit means nothing against a start that is known only to the day."""
        if self._dates.has_months:
            return False
        return (self._spec.origin == FIRST_VISIT and self._spec.time_unit != "hours") or not np.nansum(self._zero % 1)

    def _from_zero(self, name: str, person: Ints, values: Floats, is_date: bool) -> Floats:
        if not is_date:
            return values if self._spec.origin is None or self._zero_is_date else values - self._zero[person]
        if not self._zero_is_date:
            raise InputError(
                f"“{name}” holds dates. Say which column has the date on which each person's follow-up starts.",
                "origin",
                {FIRST_VISIT: "Count from each person's first visit"},
            )
        if self._counts_whole_days:
            return in_years(np.floor(values) - np.floor(self._zero)[person], "days")
        return in_years(values - self._zero[person], "days")

    def read(self, part: Part, column: Column, is_exit: bool = False) -> Floats:
        """Returns the years of any column, by row of its table."""
        unit = (self._spec.followup_unit if is_exit else None) or self._spec.time_unit
        return self._from_zero(column.name, part.person, *self._raw(part, column, unit))

    def typed_date(self, text: str, option: str) -> Floats | None:
        """Returns each person's years to a date that the user has typed, or None if the text is no date."""
        days = {order: calendar.day_number(folded(text), order) for order in ("day-first", "month-first")}
        possible = {day for day in days.values() if not np.isnan(day)}
        if len(possible) > 1:
            raise InputError(f"“{text}” could have the day or the month first. Write it as year-month-day.", option)
        if not possible:
            return None
        people, self.leeway[text] = np.arange(len(self._linked)), _UNDER_A_DAY / 365.25
        return self._from_zero(text, people, np.full(len(people), possible.pop()), is_date=True)

    def entries(self, name: str | None) -> Floats:
        """Returns when each person came under observation, in years from time zero; NaN if unknown."""
        if name is None:
            return np.zeros(len(self._linked))
        part, column = self._linked.find(name, "entry")
        return np.maximum(extremes(part.person, self.read(part, column), len(self._linked))[0], 0)
