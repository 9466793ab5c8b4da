"""Patterns for codes."""

import re
from fnmatch import fnmatchcase

_CODE_RANGE = re.compile(r"([a-z]\d+|\d{3}) ?[-–] ?([a-z]\d+|\d{3})")


def fits_pattern(text: str, pattern: str) -> bool:
    """A pattern is such as I2*, I20-I25 or 410-414. Points make no difference, as in ICD codes."""
    text, pattern = (own.strip().casefold().replace(".", "") for own in (text, pattern))
    if match := _CODE_RANGE.fullmatch(pattern):
        return match[1] <= text[: len(match[1])] and text[: len(match[2])] <= match[2]
    if "*" in pattern:
        return fnmatchcase(text, re.sub(r"([\[?])", r"[\1]", pattern))
    return text == pattern and text[:1].isalpha() and text[1:].isdigit()
