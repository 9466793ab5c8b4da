"""Units of time, and visit codes such as bl and m12, which carry their own."""

import re

import numpy as np

from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.spec import TIME_UNITS
from longsurv.data.table import Column, folded
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError

UNIT_WORD = r"h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:(?:ee)?ks?)?|m(?:o|os|onths?|ths?)?|y(?:(?:ea)?rs?)?"
BASELINE = r"base(?:line)?|bl"
_NUMBER = r"-?\d+(?:\.\d+)?"
_CODE = re.compile(rf"(?P<unit>{UNIT_WORD})[ _]?(?P<count>{_NUMBER})|(?P<n>{_NUMBER})[ _]?(?P<word>{UNIT_WORD})")
_HOURS = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_REDCAP_ARM = re.compile(r"_arm_\d+$")


def in_years(times: Floats, unit: str) -> Floats:
    multiplier, divisor = TIME_UNITS[unit]
    return times if unit == "years" else times * multiplier / divisor


def code_in_years(text: str) -> float:
    """Returns the time of a code such as bl, m12, Week 4 or 36:30:00, or NaN if it is none."""
    text = _REDCAP_ARM.sub("", folded(text))
    if re.fullmatch(rf"{BASELINE}|0", text):
        return 0.0
    if match := _HOURS.fullmatch(text):
        hours = sum(int(part or 0) / 60**place for place, part in enumerate(match.groups()))
        return float(in_years(np.array(hours), "hours"))
    if (match := _CODE.fullmatch(text)) is None:
        return np.nan
    unit = next(name for name in TIME_UNITS if name[0] == (match["unit"] or match["word"])[0])
    return float(in_years(np.array(float(match["count"] or match["n"])), unit))


def are_visit_codes(texts: list[str]) -> bool:
    """Returns whether most of these different texts are codes. A 0 says nothing either way."""
    present = [text for text in set(texts) if folded(text) not in {*MISSING_NUMBERS, "0"}]
    return sum(not np.isnan(code_in_years(text)) for text in present) > len(present) / 2


def read_visit_codes(column: Column, missing_codes: tuple[str, ...]) -> Floats:
    codes, distinct = column.distinct()
    texts, absent = distinct.to_pylist(), MISSING_NUMBERS | set(map(folded, missing_codes))
    is_missing = np.array([folded(text) in absent for text in texts])
    years = np.where(is_missing, np.nan, [code_in_years(text) for text in texts])
    if (bad := (np.isnan(years) & ~is_missing)[codes]).any():
        problem = column.complaint(bad, "is not a visit code with a time, such as bl or m12")
        raise InputError(f"{problem} Correct it, or name it as a missing code.", "missing")
    return years[codes]
