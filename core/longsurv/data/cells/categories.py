"""Categories, in which stray spaces and letter case make no difference."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells.dates import holds_dates
from longsurv.data.cells.missing import MISSING_CATEGORIES
from longsurv.data.cells.numbers import readings
from longsurv.data.spec import ImportSpec
from longsurv.data.table import Column, folded, tidy
from longsurv.support.arrays import Ints
from longsurv.support.errors import InputError

_Key = tuple[int, float, str]
_SAMPLE = 2000


def _key(text: str) -> _Key:
    """Equal for two spellings of one level, and in the order of levels: numbers by size, then words."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = np.nan
    return (0, number, "") if np.isfinite(number) else (1, 0.0, folded(text))


@dataclass(frozen=True)
class Categories:
    name: str
    codes: Ints
    """Positions in `levels`; -1 where missing."""
    levels: tuple[str, ...]
    spellings: dict[_Key, int]

    def find(self, text: str) -> int | None:
        """A level by any of its spellings, its code or its label."""
        return self.spellings.get(_key(text))

    def require(self, text: str, option: str) -> int:
        if (found := self.find(text)) is None:
            listed = ", ".join(self.levels[:30]) + ", …" * (len(self.levels) > 30)
            raise InputError(f"Column “{self.name}” has no value “{text}”. Its values are: {listed}.", option)
        return found


def categories(column: Column, missing: Iterable[str] = (), not_missing: Iterable[str] = ()) -> Categories:
    codes, distinct = column.distinct()
    texts = [tidy(text) for text in distinct.to_pylist()]
    absent = {_key(text) for text in (*MISSING_CATEGORIES, *missing)} - {_key(text) for text in not_missing}
    keys = [_key(text) for text in texts]
    usage: dict[_Key, Counter[str]] = defaultdict(Counter)
    for key, text, count in zip(keys, texts, np.bincount(codes, minlength=len(texts)).tolist(), strict=True):
        if count and key not in absent:
            usage[key][text] += count
    spellings = {key: position for position, key in enumerate(sorted(usage))}
    commonest = [min(usage[key].items(), key=lambda item: (-item[1], item[0]))[0] for key in spellings]
    levels = [column.value_labels.get(text, text) for text in commonest]
    levels = (
        [
            f"{level} ({code})" if levels.count(level) > 1 else level
            for level, code in zip(levels, commonest, strict=True)
        ]
        if column.value_labels
        else levels
    )
    recoded = np.array([spellings.get(key, -1) for key in keys])[codes]
    by_label = {_key(level): position for position, level in enumerate(levels)}
    return Categories(column.name, recoded, tuple(levels), by_label | spellings)


def read_categories(column: Column, spec: ImportSpec, audit: Audit) -> Categories:
    found = categories(column, spec.missing, spec.not_missing)
    absent = column.take(np.flatnonzero(found.codes < 0))
    worded = absent.rows[~absent.blank()]
    title = f"Cells of “{column.name}” that say they are missing"
    audit.issues += data_issue(title, worded, "Counted as missing, not as a category.", "not_missing")
    return found


def kind_of(column: Column, missing: tuple[str, ...] = ()) -> Literal["number", "date", "category", "empty"]:
    """What most of a column's cells are, judged on a sample spread over all of it."""
    sample = column.sample(_SAMPLE)
    codes, texts = sample.distinct()
    found = readings(texts, missing)
    present = ~found.missing[codes]
    if not present.any():
        return "empty"
    if column.value_labels and all(text in column.value_labels for text in texts.take(codes[present]).to_pylist()):
        return "category"
    # Bands such as "<50", "50-60" and ">60" are categories, though two of them look like detection limits.
    limited = (found.below | found.above)[codes]
    plain = present & ~limited & ~found.unreadable[codes]
    if plain.any() and plain.sum() >= found.unreadable[codes].sum():
        return "number"
    return "date" if holds_dates(sample) else "category"
