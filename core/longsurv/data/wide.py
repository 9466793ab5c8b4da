"""A wide table's columns, each with its time: from its name, as typed, or from the date column of the same visit."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from longsurv.data.cells.durations import BASELINE, UNIT_WORD
from longsurv.support.errors import InputError
from longsurv.support.options import as_text

BIOBANK = re.compile(r"(?:f\.|n_|p|x)?(?P<field>\d+)[-._]i?(?P<visit>\d+)(?:[._]a?(?P<reading>\d+))?", re.I)
"""UK Biobank's names, such as 4080-1.0 and p4080_i1_a0."""
NUMBER = re.compile(r"((?:(?<![A-Za-z0-9])-)?\d+(?:\.\d+)?)")
_BASELINE = re.compile(rf"base(?:line)?|(?<![a-z])(?:{BASELINE})(?![a-z])", re.I)
_MARK = rf"{UNIT_WORD}|v|visit|wave|exam|fu"
_MARK_BEFORE = re.compile(rf"(?:^|[ _.])({_MARK})[ _]?$", re.I)
_VISIT = re.compile(
    rf"(?<![a-z])(?:{BASELINE})(?![a-z])|(?<=[ _.])(?:{_MARK})[ _]?\d+|^(?:{_MARK})\d+(?=[ _.])"
    rf"|\d[ _]?(?:{UNIT_WORD})(?![a-z])",
    re.I,
)
_MARK_AFTER = re.compile(rf"[ _]?({UNIT_WORD})(?![a-z\d])", re.I)
_UNCLEAR = ("w", "d", "h")


def expand(names: Sequence[str], patterns: Sequence[str], option: str) -> list[str]:
    found = []
    for pattern in patterns:
        if "*" in pattern and pattern not in names:
            matches = re.compile(".*".join(map(re.escape, pattern.split("*"))), re.I).fullmatch
            if not (own := list(filter(matches, names))):
                raise InputError(f"No column matches “{pattern}”.", option)
            found += own
        else:
            found.append(pattern)
    return found


def pattern_of(family: Sequence[str], names: Sequence[str]) -> str:
    """Returns a pattern such as sbp_* if that takes just this family among the `names`, or else the family's list."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*family, strict=False))
    pattern = "".join(letters[0] for letters in shared).rstrip("0123456789") + "*"
    return pattern if set(expand(names, [pattern], "wide")) == set(family) else as_text(list(family))


def stem(name: str) -> str:
    """Returns a column's name without its visit, such as sbp for sbp_m12, sbp_bl and sbp2."""
    if match := BIOBANK.fullmatch(name):
        return match["field"]
    return re.sub(r"[\d ._-]+", " ", _VISIT.sub(" ", name)).strip().casefold()


class _Number(NamedTuple):
    value: float
    mark: str
    """The word beside it, if that is a unit or says that it is a visit."""


def _numbers_in(name: str) -> list[_Number]:
    name, found = _BASELINE.sub(" v0 ", name), []
    for match in NUMBER.finditer(name):
        word = _MARK_BEFORE.search(name[: match.start()]) or _MARK_AFTER.match(name[match.end() :])
        found.append(_Number(float(match[0]), word[1].casefold() if word else ""))
    return found


def _possible_visits(names: Sequence[str]) -> list[tuple[_Number, ...]]:
    """Returns each series of numbers that differs from name to name, with the likeliest to be the visit first.

    HbA1c_6 has only the 6. A series with a word, as in v2 or m6, comes first. Then comes one that never repeats, from
    the right. The rest go from the left, since a visit's number is written before its reading's.
    """
    if all(matches := [BIOBANK.fullmatch(name) for name in names]):
        return [tuple(_Number(float(match["visit"]), "") for match in matches if match)]
    numbers = [_numbers_in(name) for name in names]
    most = max(map(len, numbers))
    for own in numbers:
        # A name with no visit in it, such as sbp beside sbp_6, is the baseline's.
        if len(own) < most:
            own.append(_Number(0, "v"))
    from_right = [series for series in zip(*map(reversed, numbers), strict=False) if len(set(series)) > 1]
    marked = [series for series in from_right if all(number.mark for number in series)]
    return [*marked, *(series for series in from_right if len(set(series)) == len(series)), *reversed(from_right)]


def times_in_names(names: Sequence[str], unit: str | None) -> tuple[list[str], bool]:
    """Returns each column's time, as a number or as a code such as 12 m, and whether they may only count the visits.

    A lone w, d or h is never taken for a unit, since w2 is as often a wave as a week. Nor is the m of m1 to m3.
    """
    if not (series := _possible_visits(names)):
        raise InputError("The names of the marker columns do not each hold a time. Give their times.", "wide_times")
    times, marks = [f"{own.value:.15g}" for own in series[0]], {own.mark for own in series[0] if own.value}
    is_count = are_visit_numbers(times) and all(len(mark) < 2 or not re.fullmatch(UNIT_WORD, mark) for mark in marks)
    if not is_count and all(re.fullmatch(UNIT_WORD, mark) and mark not in _UNCLEAR for mark in marks):
        return [f"{own.value:.15g} {own.mark}" if own.value else "baseline" for own in series[0]], False
    return times, is_count or bool(unit and marks & set(_UNCLEAR) - {unit[0]})


def are_visit_numbers(times: Sequence[str]) -> bool:
    """Returns whether the times just count the visits, as 1 to 6 do. The first may have no number."""
    if not all(time.isdigit() for time in times):
        return False
    counts = sorted({int(time) for time in times} - {0})
    return bool(counts) and counts[0] <= 2 and counts == list(range(counts[0], counts[-1] + 1))


def paired(names: Sequence[str], clocks: Sequence[str]) -> list[str] | None:
    """Returns the one of the `clocks` that has each column's visit in its name, or None if the names do not tell."""
    # A pattern such as date_* takes date_stroke too.
    family = Counter(map(stem, clocks)).most_common(1)[0][0]
    clocks = [clock for clock in clocks if stem(clock) == family]
    for visits in _possible_visits(clocks):
        by_visit = {visit.value: clock for visit, clock in zip(visits, clocks, strict=True)}
        for series in _possible_visits(names) if len(by_visit) == len(set(clocks)) else ():
            # The baseline's date is often the column of time zero, which has another name.
            if {own.value for own in series} - {0} <= set(by_visit):
                return [by_visit.get(own.value, "baseline") for own in series]
    return None


def baseline_left_out(names: Sequence[str], columns: Sequence[str]) -> str | None:
    """Returns a column that looks like the baseline of these, if they have none."""

    most = max(len(_numbers_in(name)) for name in names)

    def is_baseline(name: str) -> bool:
        return stem(name) == stem(names[0]) and (bool(_BASELINE.search(name)) or len(_numbers_in(name)) < most)

    return None if any(map(is_baseline, names)) else next(filter(is_baseline, columns), None)
