"""The roles of the columns in standard exports, which are known by their names."""

import re
from collections import defaultdict
from collections.abc import Mapping

from longsurv.data.preview import Preview, Previews
from longsurv.data.wide import BIOBANK

Roles = dict[str, object]

_ASSESSMENT_DATE, _DEATH_DATE = "53", "40000"
_BLOOD_PRESSURE = "4080"
# Each role has the patterns of its names, with the best first.
_CDISC = {
    "time": ("ADY", "..DY"),
    "marker": ("AVAL", "..STRESN"),
    "test_column": ("PARAMCD", "..TESTCD"),
}
_OMOP = {
    "time": ("measurement_date", "measurement_datetime", "observation_date"),
    "marker": ("value_as_number",),
    "test_column": ("measurement_concept_id", "observation_concept_id"),
}
_OMOP_PERIOD = {
    "origin": ("cohort_start_date", "index_date", "observation_period_start_date"),
    "followup": ("cohort_end_date", "observation_period_end_date"),
}
OMOP_CONDITIONS = {
    "diagnosis_code": ("condition_source_value", "condition_concept_id"),
    "diagnosis_time": ("condition_start_date", "condition_start_datetime"),
}


def named(table: Preview | None, roles: Mapping[str, tuple[str, ...]]) -> Roles:
    found: Roles = {}
    names = table.names if table else ()
    for role, patterns in roles.items():
        if name := next((name for pattern in patterns for name in names if re.fullmatch(pattern, name, re.I)), None):
            found[role] = name
    return found


def _cdisc(files: Previews, person: str) -> Roles:
    roles: Roles = {"id": (person,), "time_unit": "days", **named(files.visits, _CDISC)}
    if "time" not in roles:
        roles |= named(files.visits, {"time": ("ADT", "..DTC")}) | named(files.subjects, {"origin": ("STARTDT",)})
    if len(outcome := named(files.subjects, {"event": ("CNSR",), "followup": ("AVAL",)})) == 2:
        roles |= outcome | {"event_value": ("0",)}
    return roles


def _biobank(table: Preview, person: str) -> Roles:
    fields = defaultdict(list)
    for column in table.columns:
        if match := BIOBANK.fullmatch(column.name):
            fields[match["field"]].append((int(match["visit"]), column))
    repeated = {
        field: [column.name for _, column in own]
        for field, own in fields.items()
        if len({visit for visit, _ in own}) > 1 and any(column.kind == "number" for _, column in own)
    }
    roles: Roles = {"id": (person,)}
    if repeated:
        roles["wide"] = tuple(repeated.get(_BLOOD_PRESSURE) or max(repeated.values(), key=len))
    if dates := [column.name for _, column in sorted(fields[_ASSESSMENT_DATE], key=lambda pair: pair[0])]:
        roles |= {"wide_times": tuple(dates), "origin": dates[0]}
    if deaths := fields[_DEATH_DATE]:
        roles["competing_time"] = (deaths[0][1].name,)
    return roles


def standard_roles(files: Previews) -> tuple[str, Roles]:
    """Returns the name of the standard that the files follow and the roles that it fixes; or nothing."""
    names = {name.casefold(): name for name in files.visits.names}
    if "usubjid" in names:
        return "CDISC", _cdisc(files, names["usubjid"])
    if "person_id" in names and "value_as_number" in names:
        roles = named(files.visits, _OMOP) | named(files.subjects, _OMOP_PERIOD)
        if files.subjects and "person_id" not in map(str.casefold, files.subjects.names):
            roles |= {role: (name,) for role, name in named(files.subjects, {"subjects_id": ("subject_id",)}).items()}
        return "OMOP", {"id": (names["person_id"],), **roles}
    if any(name.startswith("redcap_") for name in names):
        return "REDCap", {"id": files.visits.names[:1]}
    if (person := names.get("eid") or names.get("f.eid")) and any(map(BIOBANK.fullmatch, names)):
        return "UK Biobank", _biobank(files.visits, person)
    return "", {}
