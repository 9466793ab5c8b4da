"""All that a project's files hold. Nobody is left out here, so one dataset serves every marker and outcome."""

import threading
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from longsurv.data import defaults
from longsurv.data.audit import Audit
from longsurv.data.clock import read_entries, read_times
from longsurv.data.cohort import Covariate, Name
from longsurv.data.linked import Linked
from longsurv.data.outcomes import Outcomes, read_outcomes, with_competing_columns
from longsurv.data.plausibility import outside_range
from longsurv.data.shapes import Wave, laboratory_test, waves
from longsurv.data.spec import BY_COLUMN, DataSpec, ImportSpec
from longsurv.data.table import RawTable, unknown_column
from longsurv.data.variables import Variables, name_of
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.errors import InputError
from longsurv.support.threads import pool

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Measurements:
    """One marker as it stands in the file. Each array has an entry per measurement, which is NaN if it is blank."""

    name: Name
    person: Ints
    value: Floats
    rows: Ints
    """The rows' numbers in the file."""
    is_implausible: Flags
    resolution: Future[float]
    """It takes a sort, which runs in another thread meanwhile."""


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _clock(spec: DataSpec) -> Hashable:
    """Returns what of a sample bears on its times. In a wide table, the first visit is that of the marker's columns."""
    return spec.wide, spec.wide_times


def _layout(spec: DataSpec) -> Hashable:
    """Returns what of a sample bears on how covariates are read: the baseline's time, and where their values lie."""
    return spec.entry, _clock(spec), spec.marker if spec.test_column else None


class Dataset:
    """Each marker, outcome and covariate is read when an analysis first asks for it, and is then kept.

    The methods take the analysis's `spec`, which says what is wanted, and its `audit`, which gets whatever was noted
    when that was read. The arrays are shared between analyses, and must not be changed.
    """

    def __init__(self, tables: Sequence[RawTable], reading: ImportSpec, expected: Sequence[str] = ()) -> None:
        self.tables, self._noted, self._lock = tables, Audit(), threading.RLock()
        self.linked = Linked(tables, reading, expected, self._noted)
        self.about_people = self._noted.emptied()
        self._pieces: dict[Hashable, tuple[Any, Audit]] = {}

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of each file, by its name."""
        return {table.name: table.digest for table in self.tables}

    def _once(self, key: Hashable, read: Callable[[], Piece], audit: Audit | None = None) -> Piece:
        with self._lock:
            if key not in self._pieces:
                # A piece that was refused may have left notes behind.
                self._noted.emptied()
                self._pieces[key] = read(), self._noted.emptied()
            piece: Piece = self._pieces[key][0]
            if audit:
                audit.add(self._pieces[key][1])
        return piece

    def check_names(self, spec: DataSpec, covariates: Sequence[str]) -> None:
        """Refuses a setting for a misspelt column, which would otherwise do nothing."""
        known, visits = {spec.marker_name, spec.event, *covariates, *spec.structure}, self.tables[0]
        for option in BY_COLUMN:
            for key in set(getattr(spec, option)) - known:
                for other in known:
                    if other.casefold() == key.casefold():
                        raise InputError(f"“{key}” is written “{other}” in another setting. Use one spelling.", option)
                is_wide_marker = spec.wide and (key == "marker" or any(key in name for name in visits.columns))
                is_column = any(table.find(key) for table in self.tables)
                if not (is_column or is_wide_marker or laboratory_test(visits, spec, key)):
                    raise unknown_column(key, option, *self.tables)

    def _waves(self, spec: DataSpec, audit: Audit | None = None) -> list[Wave]:
        key = "waves", spec.marker, spec.test, _clock(spec)
        return self._once(key, lambda: waves(self.linked.visits.table, spec, self._noted), audit)

    def measurements(self, spec: DataSpec, audit: Audit) -> Measurements:
        parts, visits = self._waves(spec, audit), self.linked.visits

        def read() -> Measurements:
            value = _joined([visits.numbers.read(wave.values) for wave in parts])
            rows = _joined([wave.values.rows for wave in parts])
            outside = outside_range(spec.marker_name, value, rows, spec, self._noted)
            name = name_of(spec.marker_name, parts[0].values, spec)
            return Measurements(
                name=replace(name, label=spec.label.get(name.key, name.key)) if spec.wide else name,
                person=_joined([visits.person[wave.positions] for wave in parts]),
                value=value,
                rows=rows,
                is_implausible=outside,
                resolution=pool().submit(defaults.resolution, value[~outside] if outside.any() else value),
            )

        return self._once(("marker", spec.marker, spec.test, _clock(spec)), read, audit)

    def _times(self, spec: DataSpec, with_exit: bool, audit: Audit | None = None) -> list[Floats]:
        """Returns the years of each column of visit times and then, if asked, of the exit, by row of their tables.

        They are read together because one of them may settle the order of day and month in another.
        """
        clocks, exit = [wave.time for wave in self._waves(spec)], (spec.followup, "followup") if with_exit else None
        key = "times", _clock(spec), exit
        return self._once(key, lambda: read_times(self.linked, clocks, exit, spec), audit)

    def visit_times(self, spec: DataSpec, with_exit: bool, audit: Audit) -> Floats:
        """Returns the time of each of the `measurements`, in years from the person's time zero."""
        times = self._times(spec, with_exit, audit)
        return _joined([when[wave.positions] for wave, when in zip(self._waves(spec), times, strict=False)])

    def entries(self, spec: DataSpec, audit: Audit | None = None) -> Floats:
        """Returns when each person came under observation, in years from their time zero."""
        clocks = [wave.time for wave in self._waves(spec)]
        key = "entries", _clock(spec), spec.entry
        return self._once(key, lambda: read_entries(self.linked, clocks, spec), audit)

    def outcomes(self, spec: DataSpec, audit: Audit) -> Outcomes:
        times, clocks = self._times(spec, with_exit=True), [wave.time for wave in self._waves(spec)]

        def read() -> Outcomes:
            main = read_outcomes(self.linked, times[0], times[-1], spec, self._noted)
            return (
                with_competing_columns(main, self.linked, clocks, spec, self._noted) if spec.competing_event else main
            )

        return self._once(("outcome", _clock(spec), spec.outcome, spec.label.get(spec.event)), read, audit)

    def _variables(self, spec: DataSpec, with_exit: bool) -> Variables:
        time, start = self._times(spec, with_exit)[0], self.entries(spec)
        row_time = np.zeros(len(time)) if spec.wide else time
        return self._once(
            ("variables", _layout(spec)), lambda: Variables(self.linked, row_time, start, spec, self._noted)
        )

    def covariate(
        self, spec: DataSpec, key: str, updated: bool, is_code: bool, with_exit: bool, audit: Audit
    ) -> Covariate:
        """A column that `is_code`, such as a family's, may have any number of levels."""
        variables = self._variables(spec, with_exit)
        piece = "covariate", _layout(spec), key, updated, is_code
        return self._once(piece, lambda: variables.covariate(key, updated, is_code), audit)

    def meeting(self, spec: DataSpec, condition: str, with_exit: bool, audit: Audit) -> Flags:
        """Returns who meets a condition such as age>=50."""
        variables = self._variables(spec, with_exit)
        return self._once(("condition", _layout(spec), condition), lambda: variables.satisfies(condition), audit)

    def ages(self, spec: DataSpec, column: str, with_exit: bool, audit: Audit) -> Floats:
        """Returns each person's age in years at time zero."""
        variables = self._variables(spec, with_exit)
        return self._once(("age", _layout(spec), column), lambda: variables.age_at_zero(column), audit)
