"""One date or time of day, as people and programs write it."""

import datetime
import re

import numpy as np

ORDERS = {
    "day-first": "The day comes first (31/12/20)",
    "month-first": "The month comes first (12/31/20)",
    "year-first": "The year comes first (20/12/31)",
}
STAMP = r"(?is)^(?P<date>.*?)(?:[t\s\x{a0},:]+(?P<clock>\d\d?(?::\d\d|\.\d\d\.\d\d(?:\.\d| ?[ap]m)).*))?$"
"""Splits a time stamp into its date and its time of day. It is for Arrow's regular expressions."""
ISO = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)")
UNORDERED = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)")

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ZONE = r"(?: ?(?:[a-z]{1,5}|[a-z]+/[a-z_/]+))?(?: ?[-+][\d:]+)?"
_CLOCK = re.compile(rf"(\d\d?)[:.](\d\d)(?:[:.](\d\d)[.,\d]*)? ?([ap]m)?{_ZONE}")
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY_FORMS = (
    ISO,
    re.compile(r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)"),
    re.compile(rf"(?:[a-z]+,? )?(?P<day>\d\d?)(?:st|nd|rd|th)?[-/. ]*(?P<month>[a-z]{{3,9}})[-/., ]*{_YEAR}"),
    re.compile(rf"(?:[a-z]+,? )?(?P<month>[a-z]{{3,9}})[-/. ]+(?P<day>\d\d?)(?:st|nd|rd|th)?[-/., ]+{_YEAR}"),
)
_MONTH_FORMS = (
    re.compile(r"(?P<year>(?:19|20)\d\d)(?:[-/m]|(?=\d\d$))(?P<month>\d\d?)"),
    re.compile(r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)"),
    re.compile(rf"(?P<month>[a-z]{{3,9}})[-/. ]*{_YEAR}"),
)
_FIELDS = {"day-first": ("day", "month", "year"), "month-first": ("month", "day", "year")}
_MID_JANUARY_2000 = datetime.date(2000, 1, 16).toordinal()


def _parts(text: str, forms: tuple[re.Pattern[str], ...]) -> dict[str, str] | None:
    return next((match.groupdict() for form in forms if (match := form.fullmatch(text))), None)


def _date(parts: dict[str, str] | None) -> datetime.date | None:
    if parts is None:
        return None
    year = int(parts["year"])
    if len(parts["year"]) <= 2:
        year += 2000 if 2000 + year <= datetime.date.today().year + 1 else 1900
    try:
        month = int(parts["month"]) if parts["month"].isdigit() else _MONTHS.index(parts["month"][:3]) + 1
        return datetime.date(year, month, int(parts.get("day", 1)))
    except ValueError:
        return None


def day_number(text: str, order: str) -> float:
    """Returns the days since the year 1, or NaN if the text is not a whole date."""
    parts = _parts(text, _DAY_FORMS)
    if parts is None and (match := UNORDERED.fullmatch(text)):
        parts = dict(zip(_FIELDS.get(order, ("year", "month", "day")), match.groups(), strict=True))
    return date.toordinal() if (date := _date(parts)) else np.nan


def month_number(text: str) -> float:
    """Returns the day number of a month's middle, on a scale where each month is a twelfth of a year; or NaN."""
    if (date := _date(_parts(text, _MONTH_FORMS))) is None:
        return np.nan
    return _MID_JANUARY_2000 + (12 * (date.year - 2000) + date.month - 1) * 365.25 / 12


def share_of_day(text: str) -> float:
    """The time counts as it is written, whatever its zone."""
    if (match := _CLOCK.fullmatch(text or "0:00")) is None:
        return np.nan
    hour, minute, second = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        hour = hour % 12 + 12 * (match[4] == "pm")
    return (hour + minute / 60 + second / 3600) / 24
