"""A wide table's columns, each with its time: from its name, as typed, or from the date column of the same visit."""

import re
from collections.abc import Sequence
from itertools import takewhile

from longsurv.data.cells.durations import BASELINE, UNIT_WORD
from longsurv.support.errors import InputError
from longsurv.support.options import as_text

BIOBANK = re.compile(r"(?:f\.|n_|p|x)?(?P<field>\d+)[-._]i?(?P<visit>\d+)(?:[._]a?(?P<reading>\d+))?", re.I)
"""UK Biobank's names, such as 4080-1.0 and p4080_i1_a0."""
NUMBER = re.compile(r"((?:(?<![A-Za-z0-9])-)?\d+(?:\.\d+)?)")
_BASELINE = re.compile(rf"base(?:line)?|(?<![a-z])(?:{BASELINE})(?![a-z])", re.I)
_WITH_UNIT = re.compile(rf"[ _.]({UNIT_WORD})[ _]?\d+(?:\.\d+)?$|\d[ _]?({UNIT_WORD})$", re.I)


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
    visit = (
        rf"[ _.-]*(?:{BASELINE})|[ _.-]+(?:{UNIT_WORD}|v|visit)[ _]?[\d.]+|[ _.-]*\d[\d._]*(?:[ _]?(?:{UNIT_WORD}))?"
    )
    return re.sub(rf"(?:{visit})$|^(?:{BASELINE})[ _.]+", "", name, flags=re.I).casefold()


def _varying_numbers(names: Sequence[str]) -> list[list[float]]:
    """Returns each series of numbers that differs from name to name, from the right. HbA1c_6 has only the 6."""
    if all(matches := [BIOBANK.fullmatch(name) for name in names]):
        return [[float(match["visit"]) for match in matches if match]]
    numbers = [[float(text) for text in NUMBER.findall(_BASELINE.sub(" 0 ", name))] for name in names]
    # A name with no visit in it, such as sbp beside sbp_6, is the baseline's.
    most = max(map(len, numbers))
    for name, own in zip(names, numbers, strict=True):
        if stem(name) == name.casefold() and len(own) < most:
            own.append(0.0)
    return [list(series) for series in zip(*map(reversed, numbers), strict=False) if len(set(series)) > 1]


def times_in_names(names: Sequence[str]) -> list[str]:
    """Returns each column's time as a number or, if the names give their units, as a code such as m12."""
    if not (series := _varying_numbers(names)):
        raise InputError("The names of the marker columns do not each hold a time. Give their times.", "wide_times")
    # Of sbp_12_1 and sbp_12_2, the number with more values is the visit, and the other the reading.
    times = max(reversed(series), key=lambda own: len(set(own)))
    units = [(match[1] or match[2]) if (match := _WITH_UNIT.search(name)) else "" for name in names]
    # In a name, w2 is as often a wave as a week, and m1 to m3 may count measurements.
    is_count = are_visit_numbers([f"{time:g}" for time in times]) and all(len(unit) < 2 for unit in units)
    if not is_count and all(unit or not time for unit, time in zip(units, times, strict=True)):
        return [f"{time:.15g} {unit}" if time else "baseline" for unit, time in zip(units, times, strict=True)]
    return [f"{time:.15g}" for time in times]


def are_visit_numbers(times: Sequence[str]) -> bool:
    """Returns whether the times just count the visits, as 1 to 6 do. The first may have no number."""
    if not all(time.isdigit() for time in times):
        return False
    counts = sorted({int(time) for time in times} - {0})
    return bool(counts) and counts[0] <= 2 and counts == list(range(counts[0], counts[-1] + 1))


def paired(names: Sequence[str], clocks: Sequence[str]) -> list[str] | None:
    """Returns the one of the `clocks` that has each column's visit in its name, or None if the names do not tell."""
    for visits in _varying_numbers(clocks):
        by_visit = dict(zip(visits, clocks, strict=True))
        # The baseline's date is often the column of time zero, which has another name.
        fitting = [own for own in _varying_numbers(names) if set(own) - {0} <= set(by_visit)]
        if len(by_visit) == len(set(clocks)) and fitting:
            return [by_visit.get(visit, "baseline") for visit in max(reversed(fitting), key=lambda own: len(set(own)))]
    return None


def baseline_left_out(names: Sequence[str], columns: Sequence[str]) -> str | None:
    """Returns a column that looks like the baseline of these, if they have none."""

    def is_baseline(name: str) -> bool:
        return stem(name) == stem(names[0]) and (name.casefold() == stem(name) or bool(_BASELINE.search(name)))

    return None if any(map(is_baseline, names)) else next(filter(is_baseline, columns), None)
