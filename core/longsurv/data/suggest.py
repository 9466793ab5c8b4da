"""What the wizard proposes. A role is left blank unless the names or the first rows speak for a column."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa

from longsurv.data import wide
from longsurv.data.cells.durations import are_visit_codes, code_in_years
from longsurv.data.cells.missing import MISSING_NUMBERS
from longsurv.data.cells.numbers import readings
from longsurv.data.preview import ColumnPreview, Preview, Previews
from longsurv.data.spec import BIRTH, TIME_UNITS
from longsurv.data.standards import OMOP_CONDITIONS, Roles, named, standard_roles

_NAMES = {
    "id": r"^id$|(patient|subject|person|participant|pat)_?id|id$|^id|patient|subject|person|patnr|^pat|^num$|mrn|^pt",
    "time": r"^(t|time|hours?|days?|weeks?|months?|years?)$|visit|obs|exam|date|time|year|vis|event_name|^age$",
    "followup": r"^fu|follow|exit|surv|end|last|stop|censor|with\.?time|time|days|years",
    "event": r"status|event|outcome|^d$|death|dead|died|cens|fail",
    "origin": r"base|start|enrol|entry|index|random|origin|consent|^t0$",
    "test_column": r"test|analyte|param|assay|itemid",
    "diagnosis_code": r"icd|code|diag|dx|condition|event",
    "diagnosis_time": r"date|time|day|year|month",
}
_DEATH = re.compile(r"death|died|dod|deceased", re.I)
_BOOKKEEPING = re.compile(r"^redcap_repeat|_complete$|(^|[_.])id$|^(seq|row|index|visit(_?(no|num|number))?)$", re.I)
_UNIT_WORDS = {"hours": "hour", "days": "day", "weeks": "week|wk", "months": "month", "years": "year|yr"}


def _best(columns: Iterable[ColumnPreview], role: str) -> ColumnPreview | None:
    """Returns the first column to match the earliest pattern of a role's names."""
    columns = list(columns)
    patterns = re.split(r"\|(?![^(]*\))", _NAMES[role])
    return next((own for pattern in patterns for own in columns if re.search(pattern, own.name, re.I)), None)


def _filled(column: ColumnPreview) -> list[bool]:
    return [cell.casefold() not in MISSING_NUMBERS for cell in column.cells]


def _within(person: ColumnPreview, column: ColumnPreview) -> list[list[str]]:
    groups = defaultdict(list)
    for who, cell, is_filled in zip(person.cells, column.cells, _filled(column), strict=True):
        if is_filled:
            groups[who].append(cell)
    return list(groups.values())


def _person(table: Preview) -> ColumnPreview:
    """A column that is the same on every row is the study's, and one that never repeats may only count the rows."""
    size, first = len(table.rows), table.columns[0]
    several = [column for column in table.columns if len(set(column.cells)) > 1]
    repeating = [column for column in several if size / 30 < len(set(column.cells)) < size]
    best = _best(several, "id") or _best(table.columns, "id") or first
    return best if best in repeating or best.name.casefold() == "id" else _best(repeating, "id") or best


def _unit(column: ColumnPreview | None) -> str | None:
    words = f"{column.name} {column.unit} {column.label}" if column and column.kind == "number" else ""
    return next((unit for unit in TIME_UNITS if re.search(_UNIT_WORDS[unit], words, re.I)), None)


def _wide(columns: Sequence[ColumnPreview]) -> Roles:
    """Returns the largest family of columns that differ only in their visit, with any family of dates."""
    families = defaultdict(list)
    for column in columns:
        families[wide.stem(column.name)].append(column)
    repeated = {stem: own for stem, own in families.items() if len(own) > 1}
    clocks = {
        stem: [column.name for column in own]
        for stem, own in repeated.items()
        if any(column.kind == "date" for column in own) or re.search("date|time|day", stem)
    }
    markers = [own for stem, own in repeated.items() if stem not in clocks and any(c.kind == "number" for c in own)]
    if not (names := [column.name for column in max(markers, key=len, default=[])]):
        return {}
    times = next((own for own in clocks.values() if wide.paired(names, own)), [])
    return {"wide": tuple(names), "wide_times": tuple(times)}


def _visits(person: ColumnPreview, varying: list[ColumnPreview]) -> Roles:
    def is_clock(column: ColumnPreview) -> bool:
        if column.kind == "category" and are_visit_codes(list(column.cells)):
            return not all(np.isnan(code_in_years(cell)) for cell in column.cells)
        return column.kind in ("number", "date")

    def rises(column: ColumnPreview) -> bool:
        steps = [np.diff(readings(pa.array(cells)).point) for cells in _within(person, column)]
        return column.kind != "number" or bool(np.mean(np.concatenate(steps) >= 0) > 0.9)

    clocks = list(filter(is_clock, varying))
    rising = list(filter(rises, clocks))
    start = next((own for own in rising if re.fullmatch(r"t?_?start|time0|time1", own.name, re.I)), None)
    stop = next((own for own in rising if re.fullmatch(r"t?_?(stop|end)|time2", own.name, re.I)), None)
    dates = [own for own in clocks if own.kind == "date"]
    time = _best(dates, "time") or _best(rising, "time") or _best(clocks, "time") or next(iter(rising), None)
    found: Roles = {}
    if start and stop:
        time, found = start, {"start_stop": True, "followup": stop.name}
        if status := _best((own for own in varying if len(set(own.cells)) <= 8), "event"):
            found["event"] = status.name
    test = _best((own for own in varying if own is not time and len(set(own.cells)) <= 50), "test_column")
    markers = [
        own
        for own in varying
        if own.kind == "number" and len(set(own.cells)) > 7 and own not in (time, test, stop)
        if not _BOOKKEEPING.search(own.name) and not (own in rising and _best([own], "time"))
    ]
    roles = {"time": time, "test_column": test, "marker": next(iter(markers), None)}
    return found | {role: column.name for role, column in roles.items() if column}


def _outcome(person: ColumnPreview, fixed: list[ColumnPreview]) -> Roles:
    def share_with(column: ColumnPreview) -> float:
        return len(_within(person, column)) / len(set(person.cells))

    def pick(role: str, test: Callable[[ColumnPreview], bool]) -> ColumnPreview | None:
        if found := _best(filter(test, fixed), role):
            fixed.remove(found)
        return found

    fixed = [column for column in fixed if not BIRTH.search(column.name)]
    dates_of_some = [column for column in fixed if column.kind == "date" and share_with(column) < 0.9]
    fixed = [column for column in fixed if column not in dates_of_some]
    roles = {
        "event": pick("event", lambda own: len(set(own.cells)) <= 8 and own.kind not in ("date", "empty")),
        "origin": pick("origin", lambda own: own.kind == "date"),
        "followup": pick("followup", lambda own: own.kind in ("number", "date")),
    }
    # With several outcomes, each has its own exit time, and a wrong guess at the pair would go unnoticed.
    if (exit := roles["followup"]) and len(exit.name) > 4 and sum(c.name[:4] == exit.name[:4] for c in fixed) > 1:
        roles["followup"] = roles["event"] = None
    found: Roles = {role: column.name for role, column in roles.items() if column}
    deaths = tuple(column.name for column in dates_of_some if _DEATH.search(column.name))
    events = tuple(column.name for column in dates_of_some if column.name not in deaths)
    if len(events) == 1:
        return found | {"event": None, "event_time": events, "competing_time": deaths}
    return found | {"event_time": deaths} if len(deaths) == 1 and not events and "event" not in found else found


def _diagnoses(table: Preview, ids: Sequence[str]) -> Roles:
    found: Roles = {} if set(ids) <= set(table.names) else {"diagnoses_id": (_person(table).name,)}
    others = [column for column in table.columns if column.name not in ids]
    time = _best((own for own in others if own.kind in ("date", "number")), "diagnosis_time")
    code = _best((own for own in others if own is not time and own.kind != "date"), "diagnosis_code")
    found |= {role: own.name for role, own in (("diagnosis_code", code), ("diagnosis_time", time)) if own}
    return found | named(table, OMOP_CONDITIONS)


def suggest(files: Previews) -> Roles:
    """Returns options of `DataSpec`, from the columns' names and from which of them vary within a person."""
    visits, subjects = files.visits, files.subjects
    known = standard_roles(files)[1]
    person = next((own for own in visits.columns if (own.name,) == known.get("id")), None) or _person(visits)
    others = [column for column in visits.columns if column is not person and column.kind != "empty"]
    varying = [own for own in others if any(len(set(cells)) > 1 for cells in _within(person, own))]
    found = _visits(person, varying) if varying else _wide([own for own in visits.columns if own is not person])
    found |= known
    taken = {name for value in found.values() for name in (value if isinstance(value, tuple) else [value])}
    if subjects:
        own_id = next((own for own in subjects.columns if own.name == person.name), None) or _person(subjects)
        found = {"subjects_id": () if own_id.name == person.name else (own_id.name,)} | found
        found = _outcome(own_id, [own for own in subjects.columns if own is not own_id]) | found
    else:
        found = _outcome(person, [own for own in others if own not in varying and own.name not in taken]) | found
    if files.diagnoses:
        deaths = tuple(own.name for own in files.columns if own.kind == "date" and _DEATH.search(own.name))
        found |= _diagnoses(files.diagnoses, [person.name]) | {
            "event": None,
            "event_time": (),
            "competing_time": deaths[:1],
        }
    by_name = {column.name: column for column in reversed(files.columns)}
    if isinstance(clocks := found.get("wide_times"), tuple) and clocks and by_name[clocks[0]].kind == "date":
        found.setdefault("origin", clocks[0])
    time = next((own for own in visits.columns if own.name == found.get("time")), None)
    time_unit, followup_unit = found.get("time_unit") or _unit(time), _unit(by_name.get(str(found.get("followup"))))
    found |= {"id": (person.name,), "time_unit": time_unit}
    return found | {"followup_unit": followup_unit if followup_unit != time_unit else None}
