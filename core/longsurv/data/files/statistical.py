"""SPSS, Stata and SAS files, with their labels and dates. User-defined missing values arrive as missing."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyreadstat

from longsurv.data.files.frame import from_frame, spelled
from longsurv.data.files.layout import HEAD_ROWS
from longsurv.data.source import MOST_BYTES, MOST_ROWS, too_large
from longsurv.data.table import RawTable
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}
_DAY = 86_400
_XPT_RECORD = 80
# Each program's first day, and its display formats with the seconds in their unit.
_CALENDARS: dict[str, tuple[str, list[tuple[str, str, float]]]] = {
    ".sav": ("1582-10-14", [("date", r"[AEJS]?DATE|DATETIME|YMDHMS|MOYR|QYR", 1), ("time", r"[DM]?TIME", 1)]),
    ".dta": ("1960-01-01", [("time", r"%-?tcHH.*", 0.001), ("date", r"%-?tc.*", 0.001), ("date", r"%-?t?d.*", _DAY)]),
    "sas": (
        "1960-01-01",
        [
            ("date", r"DATETIME|DATEAMPM|(E|B|IS)8601D[TZN]|DTDATE|NLDATM", 1),
            ("date", r"(NL)?DATE|(WEEK|WORD)DAT[EX]|(MMDDYY|DDMMYY|YYMMDD)[BCDNPS]?|MONYY|(E|B|IS)8601DA", _DAY),
            ("time", r"TIME|TIMEAMPM|HHMM|TOD|(E|B|IS)8601TM", 1),
        ],
    ),
}


def _dates(numbers: Floats, form: str, suffix: str) -> list[str] | None:
    """As ISO text, if the display format says that the numbers are dates or times."""
    epoch, patterns = _CALENDARS[".sav" if suffix.endswith("sav") else ".dta" if suffix == ".dta" else "sas"]
    for kind, pattern, seconds_per_unit in patterns:
        if re.fullmatch(rf"(?:{pattern})[\d.]*", form, re.I):
            distinct, places = np.unique(numbers, return_inverse=True)
            known = abs(distinct * seconds_per_unit) < 1e15
            seconds = np.where(known, distinct * seconds_per_unit, 0).round().astype("timedelta64[s]")
            texts = np.datetime_as_string(np.datetime64(epoch) + seconds).tolist()
            shown = [text.replace("T", " ") for text in texts]
            if kind == "time" and suffix == ".dta":
                shown = [text[-8:] for text in texts]
            elif kind == "time":
                # These can be durations, which pass 24 hours.
                shown = [f"{own // 3600:02}:{own // 60 % 60:02}:{own % 60:02}" for own in seconds.astype(int).tolist()]
            return list(np.where(known, shown, "")[places])
    return None


def read(name: str, content: bytes, suffix: str, encoding: str | None, head_only: bool = False) -> RawTable:
    def load(**options: object) -> Any:
        # The library's own conversion refuses a whole file for one date out of range.
        return _READERS[suffix](io.BytesIO(content), encoding=encoding, disable_datetime_conversion=True, **options)

    if suffix == ".xpt" and len(content) % _XPT_RECORD:
        raise InputError(f"{name} has been cut short: it is not a whole number of 80-byte records. Get it again.")
    try:
        _, about = load(metadataonly=True)
        rows = about.number_rows or 0
        if rows > MOST_ROWS or 8 * rows * about.number_columns > 2 * MOST_BYTES:
            raise too_large(name)
        frame, about = load(row_limit=HEAD_ROWS if head_only else 0)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as failure:
        raise InputError(f"{name} could not be read as a {suffix} file: {failure}.", "encoding") from None
    for key, stored in about.readstat_variable_types.items():
        if stored != "string":
            numbers = frame[key].to_numpy(float, na_value=np.nan)
            dates = _dates(numbers, about.original_variable_types[key] or "", suffix)
            frame[key] = dates or numbers.astype(np.float32 if stored == "float" else float)
    table = from_frame(name, frame, about.column_names_to_labels)
    labelled = {
        key: replace(table.columns[key], value_labels={spelled(code): str(text) for code, text in labels.items()})
        for key, labels in about.variable_value_labels.items()
    }
    return replace(table, columns=table.columns | labelled)
