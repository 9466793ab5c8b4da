"""Long tables, wide tables and laboratory dumps, each as pairs of a time and a column of marker values."""

import re
from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.audit import Audit
from longsurv.data.cells.categories import categories
from longsurv.data.spec import DataSpec
from longsurv.data.table import Column, RawTable
from longsurv.support.arrays import Ints
from longsurv.support.errors import InputError

_TIME_IN_NAME = re.compile(r"((?:(?<![A-Za-z0-9])-)?\d+(?:\.\d+)?)")
_BASELINE = re.compile(r"base(line)?|(?<![a-z])bl(?![a-z])", re.I)


@dataclass(frozen=True)
class Wave:
    """`values` come from these `positions` of the table; `time` covers the whole table."""

    values: Column
    positions: Ints | slice
    time: Column


def _expand(table: RawTable, patterns: tuple[str, ...], option: str) -> list[str]:
    names = []
    for pattern in patterns:
        if "*" in pattern and table.find(pattern) is None:
            matches = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I).fullmatch
            if not (found := list(filter(matches, table.columns))):
                raise InputError(f"No column of {table.name} matches “{pattern}”.", option)
            names += found
        else:
            names.append(pattern)
    return names


def _times_in_names(names: list[str]) -> list[str]:
    """The number that differs from name to name, so that HbA1c_6 is at 6."""
    numbers = [_TIME_IN_NAME.findall(_BASELINE.sub(" 0 ", name)) for name in names]
    for times in zip(*(reversed(found) for found in numbers), strict=False):
        if len(set(map(float, times))) > 1:
            return list(times)
    raise InputError("The names of the marker columns do not each hold a time. Give their times.", "wide_times")


def _wide(table: RawTable, spec: DataSpec) -> list[Wave]:
    names = _expand(table, spec.wide, "wide")
    times = _expand(table, spec.wide_times, "wide_times") or _times_in_names(names)
    if len(times) != len(names):
        raise InputError(f"There are {len(names)} marker columns but {len(times)} times. Give one each.", "wide_times")
    waves = []
    for name, time in zip(names, times, strict=True):
        if _TIME_IN_NAME.fullmatch(time):
            when = Column(name, table.rows, typed=np.full(len(table.rows), float(time)))
        else:
            when = table.column(time, "wide_times")
        waves.append(Wave(table.column(name, "wide"), slice(None), when))
    return waves


def laboratory_test(table: RawTable, spec: DataSpec, test: str) -> tuple[Column, Ints] | None:
    """One test's values and their positions, if the table is a dump that has it."""
    if spec.test_column is None or spec.marker is None:
        return None
    tests = categories(table.column(spec.test_column, "test_column"), not_missing=[test])
    if test != spec.test and tests.find(test) is None:
        return None
    positions = np.flatnonzero(tests.codes == tests.require(test, "test"))
    return replace(table.column(spec.marker, "marker").take(positions), label="", unit=""), positions


def waves(table: RawTable, spec: DataSpec, audit: Audit) -> list[Wave]:
    if spec.wide:
        return _wide(table, spec)
    assert spec.time is not None and spec.marker is not None
    time = table.column(spec.time, "time")
    if spec.test is not None and (found := laboratory_test(table, spec, spec.test)):
        audit.step("Other tests", 0, len(table.rows) - len(found[1]))
        return [Wave(*found, time)]
    return [Wave(table.column(spec.marker, "marker"), slice(None), time)]
