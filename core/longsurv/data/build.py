"""Applies the rules that turn tables into a cohort, and counts what each one costs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from longsurv.data import defaults
from longsurv.data.audit import Audit, finding
from longsurv.data.clock import read_entries, read_times
from longsurv.data.idle import idle_settings, never_updated
from longsurv.data.linked import Linked
from longsurv.data.outcomes import no_outcomes, read_outcomes, with_competing_columns
from longsurv.data.plausibility import note_rare_levels, note_skew, outside_range
from longsurv.data.shapes import laboratory_test, waves
from longsurv.data.table import Table, unknown_column
from longsurv.data.variables import Variables, name_of, standardised, time_order
from longsurv.kernels.visits import new_moment
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Flags, Floats, Ints
from longsurv.model.cohort import NEAR_TIE, Cohort, Covariate, Series
from longsurv.model.errors import InputError
from longsurv.model.spec import ImportSpec
from longsurv.model.threads import in_threads, pool

_LONGEST_LIFE = 125
_BY_COLUMN = ("range", "categorical", "numeric", "reference", "group", "merge", "standardise", "label", "unit")


class _Sieve:
    """Who and which measurements are still in. Whatever leaves is entered in the audit."""

    def __init__(self, linked: Linked, person: Ints, rows: Ints, audit: Audit) -> None:
        self._person, self._rows, self._audit = person, rows, audit
        self.people = np.ones(len(linked), bool)
        self.measurements = np.ones(len(person), bool)

    def drop_people(self, leaving: Flags, reason: str, card: bool = True, option: str | None = None) -> None:
        if (leaving := leaving & self.people).any():
            theirs = leaving[self._person]
            self._audit.step(reason, int(leaving.sum()), int((theirs & self.measurements).sum()))
            if card:
                rows = self._rows[theirs]
                self._audit.findings += finding(
                    reason, rows, "These people are left out.", option, count=leaving.sum().item()
                )
            self.people &= ~leaving
            self.measurements &= ~theirs
            if not self.people.any():
                steps = "; ".join(f"{step.reason} ({step.people or step.rows:,})" for step in self._audit.flow)
                raise InputError(f"Nobody is left to analyse. Check the columns and time units. Left out: {steps}.")

    def drop_rows(self, leaving: Flags, reason: str, card: bool = True, option: str | None = None) -> None:
        if (leaving := leaving & self.measurements).any():
            self._audit.step(reason, 0, int(leaving.sum()))
            if card:
                self._audit.findings += finding(reason, self._rows[leaving], "These rows are left out.", option)
            self.measurements &= ~leaving

    def drop_incomplete(self, covariates: dict[str, Covariate]) -> None:
        lacking = {key: np.isnan(covariate.baseline) & self.people for key, covariate in covariates.items()}
        gaps = sum(lacking.values(), np.zeros(len(self.people), int))
        for key, people in lacking.items():
            if people.sum() == self.people.sum():
                raise InputError(f"“{key}” is missing at baseline for everyone. Leave it out.", "adjust")
            if people.any():
                rule = (
                    f"These people are left out. Without this covariate, {(people & (gaps == 1)).sum():,} would return."
                )
                rows = self._rows[people[self._person]]
                title = f"No baseline value of “{key}”"
                self._audit.findings += finding(title, rows, rule, "adjust", key, count=people.sum().item(), warn=True)
        self.drop_people(gaps > 0, "Missing a baseline covariate", card=False)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _one_per_time(
    person: Ints, time: Floats, value: Floats, rows: Ints, rule: str, audit: Audit
) -> tuple[Ints, Floats, Floats]:
    new = new_moment(person, time)
    if new.all():
        return person, time, value
    starts = np.flatnonzero(new)
    sizes = np.diff(starts, append=len(new))
    words = "Averaged into one visit." if rule == "average" else f"The {rule} in the file is kept."
    title = "Further measurements at the same time"
    audit.findings += finding(title, rows[np.repeat(sizes > 1, sizes)], words, "duplicates", count=int((~new).sum()))
    audit.step(title, 0, int((~new).sum()))
    kept = {
        "average": np.add.reduceat(value, starts) / sizes,
        "first": value[starts],
        "last": value[starts + sizes - 1],
    }
    return person[starts], time[starts], kept[rule]


def _check_names(tables: Sequence[Table], spec: ImportSpec, covariates: Sequence[str]) -> None:
    """A setting for a misspelt column would otherwise do nothing, silently."""
    known = {spec.marker_name, spec.event, *covariates}
    for option in _BY_COLUMN:
        for key in set(getattr(spec, option)) - known:
            for other in known:
                if other.casefold() == key.casefold():
                    raise InputError(f"“{key}” is written “{other}” in another setting. Use one spelling.", option)
            if not any(table.find(key) for table in tables) and not laboratory_test(tables[0], spec, key):
                raise unknown_column(key, option, *tables)


def _build(
    tables: Sequence[Table],
    spec: ImportSpec,
    keys: Sequence[str],
    updated: Collection[str],
    codes: Collection[str],
    screened: bool,
    with_outcomes: bool = True,
) -> Cohort:
    _check_names(tables, spec, keys)
    audit = Audit()
    linked = Linked(tables, spec, keys, audit)
    parts = waves(linked.visits.table, spec, audit)
    clocks = [wave.time for wave in parts]
    times = read_times(linked, clocks, (spec.followup, "followup") if with_outcomes else None, spec)
    person = _joined([linked.visits.person[wave.positions] for wave in parts])
    time = _joined([when[wave.positions] for wave, when in zip(parts, times, strict=False)])
    value = _joined([linked.visits.numbers.read(wave.values) for wave in parts])
    rows = _joined([wave.values.rows for wave in parts])
    implausible = outside_range(spec.marker_name, value, rows, spec, audit)
    resolution = pool().submit(defaults.resolution, value[~implausible] if implausible.any() else value)
    start = read_entries(linked, clocks, spec)
    outcomes = (
        read_outcomes(linked, times[0], times[-1], spec, audit)
        if with_outcomes
        else no_outcomes(len(linked), time, start)
    )
    if spec.competing_event and with_outcomes:
        outcomes = with_competing_columns(outcomes, linked, clocks, spec, audit)
    variables = Variables(linked, np.zeros(len(times[0])) if spec.wide else times[0], start, spec, audit)
    covariates = {key: variables.covariate(key, key in updated, key in codes) for key in keys}
    if with_outcomes:
        audit.findings += idle_settings(tables, spec, keys)

    sieve = _Sieve(linked, person, rows, audit)
    sieve.drop_people(linked.unlisted, "Not in the subjects table", card=False)
    for condition in spec.filter:
        sieve.drop_people(~variables.satisfies(condition), f"Not meeting the filter {condition}", option="filter")
    sieve.drop_people(outcomes.disputed, "Outcome differs between rows", card=False)
    sieve.drop_people(np.isnan(outcomes.exit), "No exit time")
    sieve.drop_people(np.isnan(outcomes.status), "No status", card=False)
    age = variables.age_at_zero(spec.age_scale) if spec.age_scale else np.zeros(len(linked))
    sieve.drop_people(np.isnan(start + age), "No entry time or age")
    if screened:
        sieve.drop_people(
            outcomes.exit <= start + NEAR_TIE, f"No follow-up: exit at or before {'entry' if spec.entry else 'time 0'}"
        )
    sieve.drop_rows(np.isnan(value), "No marker value")
    sieve.drop_rows(np.isnan(time), "No visit time")
    sieve.drop_rows(implausible, "Marker outside its range", card=False)
    margin = NEAR_TIE * max(1.0, float(outcomes.exit[sieve.people].mean()))
    remaining = outcomes.exit[person] - time
    if spec.after_exit == "exclude":
        late = linked.among(person[sieve.measurements & (remaining < -margin)])
        sieve.drop_people(late, "Measured after exit", option="after_exit")
    if screened:
        sieve.drop_rows(remaining <= margin, "Visits at or after exit", option="after_exit")
    sieve.drop_people(~linked.among(person[sieve.measurements]), "No usable visit")
    if screened:
        sieve.drop_incomplete(covariates)

    order = time_order(person, np.where(sieve.measurements, time, np.nan))
    if spec.log_marker and (bad := sieve.measurements & (value <= 0)).any():
        raise InputError(
            f"Column “{spec.marker_name}”, row {rows[bad][0]}: {value[bad][0]:g} has no logarithm "
            f"({bad.sum():,} such values in all). Correct them, set a range, or do without the log.",
            "range",
        )
    if len(order) < len(value) or (order[1:] < order[:-1]).any():
        person, time, value, rows = in_threads(lambda column: column.take(order), [person, time, value, rows])
    if spec.log_marker:
        value = np.log(value)
    else:
        note_skew(spec.marker_name, value, audit)
    person, time, value = _one_per_time(person, time, value, rows, spec.duplicates, audit)
    kept = np.flatnonzero(sieve.people)
    audit.findings += finding(
        f"Follow-up of more than {_LONGEST_LIFE} years",
        np.empty(0, np.int64),
        "Kept as it is. Check the time unit.",
        "time_unit",
        count=int(with_outcomes * (outcomes.exit[kept] > _LONGEST_LIFE).sum()),
        warn=True,
    )
    covariates = {key: covariate.shifted(age).take(kept) for key, covariate in covariates.items()}
    for key, covariate in covariates.items():
        if key not in codes:
            note_rare_levels(key, covariate, audit)
    marker = name_of(spec.marker_name, parts[0].values, spec)
    delayed = (start + age)[kept] if spec.entry or spec.age_scale else None
    return Cohort(
        ids=linked.ids[kept],
        exit=(outcomes.exit + age)[kept],
        status=outcomes.status[kept].astype(np.int64),
        visits=Series.of(
            (sieve.people.cumsum() - 1)[person], time + age[person] if spec.age_scale else time, value, len(kept)
        ),
        marker=replace(marker, label=spec.label.get(marker.key, marker.key)) if spec.wide else marker,
        resolution=resolution.result(),
        log_marker=spec.log_marker,
        outcome=outcomes.name,
        covariates={key: standardised(item) if key in spec.standardise else item for key, item in covariates.items()},
        flow=tuple(audit.flow),
        findings=tuple(sorted(dict.fromkeys(audit.findings), key=lambda card: card.level != "warning")),
        inputs={table.name: table.digest for table in tables},
        start=delayed,
        origin=0.0 if delayed is None else float(np.floor(delayed.min())),
        by_age=spec.age_scale is not None,
    )


def build_cohort(tables: Sequence[Table], spec: ImportSpec, analysis: Analysis) -> Cohort:
    """From the visits table and, if there is one, the subjects table."""
    cohort = _build(tables, spec, analysis.covariates, analysis.updated, (), screened=True)
    for key in analysis.age:
        if cohort.covariates[key].levels or key in spec.standardise:
            raise InputError(f"“{key}” can be an age only as a plain number of years.", "age")
    return replace(cohort, findings=(*never_updated(cohort, analysis.updated), *cohort.findings))


def read_everyone(tables: Sequence[Table], spec: ImportSpec, keys: Sequence[str], codes: Collection[str]) -> Cohort:
    """For an exposure window, which does its own screening: visits after exit and missing covariates are still there.

    The `codes`, such as clusters, may have any number of levels. Times count from each person's entry.
    """
    cohort = _build(tables, spec, keys, keys, codes, screened=False)
    if (start := cohort.start) is None:
        return cohort
    return replace(
        cohort,
        visits=cohort.visits.shifted(-start),
        exit=cohort.exit - start,
        covariates={key: covariate.shifted(-start) for key, covariate in cohort.covariates.items()},
        start=None,
        origin=0.0,
        clock=start,
    )


def read_histories(tables: Sequence[Table], spec: ImportSpec, keys: Sequence[str]) -> Cohort:
    """People with no outcome yet; their exit is a stand-in."""
    return _build(tables, spec, keys, (), (), screened=True, with_outcomes=False)
