"""Numbers as people write them: decimal commas, thousands separators, missing codes and detection limits."""

import math
import re
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells.missing import ERROR_CELLS, MISSING_NUMBERS
from longsurv.data.spec import ImportSpec
from longsurv.data.table import Column, RawTable, as_mask, folded, runs
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import InputError
from longsurv.support.threads import pool

_POINT = r"^[+-]?((\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+)(e[+-]?\d+)?$"
_COMMA = r"^[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?$"
_LIMIT_RULES = {
    "half": ("half the limit", 0.5),
    "root-two": ("the limit divided by √2", 1 / math.sqrt(2)),
    "limit": ("the limit itself", 1.0),
    "missing": ("nothing: they count as missing", math.nan),
}
_SAMPLE = 300
_HUGE = 1e100


@dataclass(frozen=True)
class Readings:
    """Each distinct text as a number, read with a decimal point and with a decimal comma; NaN where it is none."""

    point: Floats
    comma: Floats
    missing: Flags
    below: Flags
    above: Flags

    @property
    def unreadable(self) -> Flags:
        return np.isnan(self.point) & np.isnan(self.comma) & ~self.missing

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some text can only be read with."""
        only = {"point": np.isnan(self.comma) & ~np.isnan(self.point)}
        only["comma"] = np.isnan(self.point) & ~np.isnan(self.comma)
        return {mark for mark, texts in only.items() if texts.any()}


def _parse(texts: pa.Array, pattern: str, thousands: str) -> Floats:
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    plain = pc.replace_substring(pc.replace_substring(valid, thousands, ""), ",", ".")
    return np.array(pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False))


def readings(texts: pa.Array, codes: tuple[str, ...] = ()) -> Readings:
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    missing = as_mask(pc.is_in(texts, pa.array([*MISSING_NUMBERS, *map(folded, codes)], texts.type)))
    below, above = (as_mask(pc.match_substring_regex(texts, sign)) for sign in ("^[<≤]", "^[>≥]"))
    texts = pc.replace_substring_regex(pc.if_else(missing, None, texts), r"^[<>≤≥]=?\s*|^'", "")
    texts = pc.replace_substring_regex(texts, "^[−–]", "-")
    for _ in range(2):
        texts = pc.replace_substring_regex(texts, r"(\d)[ '’](\d{3})\b", r"\1\2")
    # A unit is dropped only when every cell has the same one: "3a" among plain numbers is no number.
    units = pc.unique(pc.replace_substring_regex(texts.drop_null(), r"^[-+]?[\d.,]*\d\s*", "")).to_pylist()
    shared = len(units) == 1 and len(texts) - texts.null_count > 2
    if shared and (units[0] == "%" or units[0][:1].isalpha()) and not re.fullmatch(r"e[-+]?\d+", units[0]):
        texts = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(texts, 0, -len(units[0])))
    return Readings(_parse(texts, _POINT, ","), _parse(texts, _COMMA, "."), missing, below, above)


def _cast(text: pa.Array, mark: bytes | None) -> Floats | None:
    """If every cell is blank or a plain number with this decimal mark; with none, a whole number."""
    # The cells' bytes are searched and changed as one block, which is many times quicker than cell by cell.
    text = text.cast(pa.large_string())
    _, offsets, data = text.buffers()
    start, stop = np.frombuffer(offsets, np.int64)[[text.offset, text.offset + len(text)]]
    if mark != b"." and stop > start:
        if b"." in (content := data[start:stop].to_pybytes()):
            return None
        if mark == b",":
            ends = pa.py_buffer(np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1] - start)
            text = pa.LargeStringArray.from_buffers(len(text), ends, pa.py_buffer(content.replace(b",", b".")))
    with suppress(pa.ArrowInvalid):
        return np.asarray(pc.cast(text, pa.float64()))
    with suppress(pa.ArrowInvalid):
        blank = pc.is_in(text, pa.array(["", "NA"], pa.large_string()))
        return np.asarray(pc.cast(pc.if_else(blank, None, text), pa.float64()))
    return None


class NumberReader:
    """Reads the numbers of one table, which is also the evidence for its decimal mark."""

    def __init__(self, table: RawTable, spec: ImportSpec, audit: Audit) -> None:
        self._table, self._spec, self._audit = table, spec, audit
        self._marks: set[str] | None = None
        self._started: dict[int, Future[Floats | None]] = {}

    def _table_marks(self) -> set[str]:
        if self._marks is None:
            heads = [column.text[:_SAMPLE] for column in self._table.columns.values() if column.text is not None]
            cells = pa.chunked_array(
                [chunk.cast(pa.large_string()) for head in heads for chunk in getattr(head, "chunks", [head])]
            )
            self._marks = readings(pc.utf8_trim_whitespace(pc.unique(cells))).marks
        return self._marks

    def _mark(self, column: Column, found: Readings, unclear: Flags) -> str:
        if self._spec.decimal:
            return self._spec.decimal
        marks = found.marks or self._table_marks()
        if not found.marks and not np.nanmax(abs(found.point) - abs(found.comma)) > 0:
            # 1.234 is what it seems, unless it stands among numbers such as 987 or may come from a decimal-comma land.
            if (abs(found.point[found.point == found.comma]) >= 100).any():
                marks = marks - {"point"}
            elif not marks and self._table.separator not in (";", None):
                marks = {"point"}
        if len(marks) == 1:
            return next(iter(marks))
        raise InputError(
            column.complaint(unclear, "could have a decimal mark or a thousands separator"),
            "decimal",
            {"point": "The decimal mark is a point (1,234.5)", "comma": "The decimal mark is a comma (1.234,5)"},
        )

    def _plain(self, text: pa.Array | pa.ChunkedArray) -> Floats | None:
        """The quick way, for a column of plain numbers and blanks whose first cells leave no doubt about its mark."""
        head = text[:_SAMPLE]
        marks = "".join(
            mark
            for mark in ".,"
            if pc.any(pc.match_substring_regex(head, rf"[{mark}](\d\d?|\d{{4,}})$|^0[{mark}]")).as_py()
        )
        allowed = {"point": ["."], "comma": [","], None: [".", ","]}[self._spec.decimal]
        text, lengths = runs(text) if 3 * len(runs(head)[0]) < len(head) else (text, None)
        parts: list[Floats] = [np.empty(0)]
        for chunk in filter(len, getattr(text, "chunks", [text])):
            if (part := _cast(chunk, marks.encode() if marks in allowed else None)) is None:
                return None
            parts.append(part)
        return np.concatenate(parts) if lengths is None else np.concatenate(parts).repeat(lengths)

    def start(self, names: Iterable[str | None]) -> None:
        """Begins on these columns in other threads, as most of them will be wanted as numbers."""
        for column in filter(None, (self._table.find(name) for name in names if name)):
            if column.text is not None and len(column.rows) > 10 * _SAMPLE:
                self._started[id(column.text)] = pool().submit(self._plain, column.text)

    def _written(self, column: Column) -> Floats:
        codes, texts = Column(column.name, column.rows, column.text).distinct()
        found = readings(texts, self._spec.missing)
        if found.unreadable.any():
            problem = column.complaint(found.unreadable[codes], "is not a number")
            raise InputError(f"{problem} Correct it, or name it as a missing code.", "missing")
        values = np.where(np.isnan(found.point), found.comma, found.point)
        unclear = abs(found.point - found.comma) > 0
        if unclear.any() and self._mark(column, found, unclear[codes]) == "comma":
            values[unclear] = found.comma[unclear]
        errors = as_mask(pc.is_in(pc.utf8_lower(texts), pa.array(ERROR_CELLS, texts.type)))
        title = f"Error cells in “{column.name}”"
        self._audit.issues += data_issue(title, column.rows[errors[codes]], "Counted as missing.", warn=True)
        if (limited := found.below | found.above).any():
            if self._spec.below_limit is None:
                problem = column.complaint(limited[codes], "is beyond a detection limit")
                choices = {rule: f"Use {words}" for rule, (words, _) in _LIMIT_RULES.items()}
                raise InputError(f"{problem} Choose what stands in for such values.", "below_limit", choices)
            words, factor = _LIMIT_RULES[self._spec.below_limit]
            values[found.below] *= factor
            values[found.above] *= factor if math.isnan(factor) else 1
            rule = f"Those below use {words}." + " Those above use the limit." * bool(found.above.any() and factor > 0)
            title = f"Values of “{column.name}” beyond a detection limit"
            self._audit.issues += data_issue(title, column.rows[limited[codes]], rule, "below_limit")
        return values[codes]

    def beyond_limits(self, column: Column) -> tuple[Flags, Flags, float]:
        """Returns the cells such as <0.5, the cells such as >500, and the first's stand-in as a share of its limit."""
        if column.text is None or self._spec.below_limit is None or self._spec.below_limit == "missing":
            return np.zeros(len(column.rows), bool), np.zeros(len(column.rows), bool), 1.0
        codes, texts = Column(column.name, column.rows, column.text).distinct()
        found = readings(texts)
        return found.below[codes], found.above[codes], _LIMIT_RULES[self._spec.below_limit][1]

    def read_typed(self, text: str, what: str) -> float:
        """Returns a number that the user has typed. If it could be read in two ways, this table's mark decides."""
        found = readings(pa.array([text.strip()]))
        values = {"point": float(found.point[0]), "comma": float(found.comma[0])}
        possible = {mark: value for mark, value in values.items() if abs(value) < _HUGE}
        if not possible or found.below[0] or found.above[0]:
            raise InputError(f"{what} should be a number, and is “{text}”.")
        if len(set(possible.values())) == 1:
            return next(iter(possible.values()))
        marks = {self._spec.decimal} if self._spec.decimal else self._table_marks()
        if len(marks) != 1 and "," in text:
            raise InputError(
                f"{what}, “{text}”, could be {values['point']:g} or {values['comma']:g}. Type one of those."
            )
        return values["comma" if marks == {"comma"} else "point"]

    def read(self, column: Column) -> Floats:
        """NaN where missing."""
        if column.text is None:
            values = np.array(column.typed)
        else:
            started = self._started.pop(id(column.text), None)
            plain = started.result() if started else self._plain(column.text)
            values = self._written(column) if plain is None else plain
            if column.typed is not None:
                values = np.where(np.isnan(column.typed), values, column.typed)
        if self._spec.missing:
            coded = np.isin(values, [readings(pa.array([code])).point[0] for code in self._spec.missing])
            values[coded] = np.nan
            title = f"Missing codes in “{column.name}”"
            self._audit.issues += data_issue(title, column.rows[coded], "Counted as missing.", "missing")
        if max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0)) > _HUGE:
            problem = column.complaint(abs(values) > _HUGE, "is not a finite number")
            raise InputError(f"{problem} Correct it, or name it as a missing code.", "missing")
        return values
