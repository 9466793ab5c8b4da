"""One exit time and status per person, from rows that repeat them, give them once, or run from start to stop."""

import re
from dataclasses import dataclass

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells.categories import Categories, read_categories
from longsurv.data.clock import read_times
from longsurv.data.cohort import CENSORED, COMPETING, EVENT
from longsurv.data.linked import Linked
from longsurv.data.spec import DataSpec
from longsurv.data.table import Column
from longsurv.kernels.visits import extremes
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.errors import InputError
from longsurv.support.numbers import NEAR_TIE

_YES = ("1", "yes", "true")
# A column called "stroke" names its event; these do not.
_UNTELLING = re.compile(r"stat|event|outcome|cens|delta|indicator|^.{0,2}$", re.I)


@dataclass(frozen=True)
class Outcomes:
    """NaN where unknown."""

    exit: Floats
    status: Floats
    disputed: Flags
    """The people to leave out because their rows disagree."""
    name: str


def _meanings(found: Categories, spec: DataSpec, audit: Audit) -> tuple[Floats, str]:
    """The status that each level stands for, with NaN last for blanks; and the event's name."""
    meaning = np.array([CENSORED] * len(found.levels) + [np.nan])
    for option, status in (("competing_value", COMPETING), ("event_value", EVENT)):
        for text in () if status == COMPETING and spec.competing_event else getattr(spec, option):
            position = found.require(text, option)
            if meaning[position] == COMPETING and status == EVENT:
                raise InputError(f"“{text}” cannot be both the event and a competing event.", "competing_value")
            meaning[position] = status
    events = [level for level, status in zip(found.levels, meaning, strict=False) if status == EVENT]
    censored = [level for level, status in zip(found.levels, meaning, strict=False) if status == CENSORED]
    if len(censored) > 1:
        rule = f"All of {', '.join(censored[:12])}{', …' * (len(censored) > 12)} count as censored."
        title = f"Values of “{found.name}” that are not the event"
        audit.issues += data_issue(title, np.empty(0, np.int64), rule, count=len(censored))
    is_yes = len(events) == 1 and events[0].casefold() in _YES and len(found.levels) <= 2
    return meaning, found.name if is_yes and not _UNTELLING.search(
        found.name
    ) else f"{found.name} = {' or '.join(events)}"


def _note_gaps(person: Ints, start: Floats, stop: Floats, rows: Ints, audit: Audit) -> None:
    order = np.lexsort((start, person))
    gap = (np.diff(person[order]) == 0) & (start[order][1:] > stop[order][:-1] + 1e-6)
    rule = "The person counts as at risk through the gap, with the last value carried forward."
    audit.issues += data_issue(
        "Rows that start after the one before has stopped", rows[order][1:][gap], rule, warn=True
    )


def read_outcomes(linked: Linked, visit_time: Floats, exit_time: Floats, spec: DataSpec, audit: Audit) -> Outcomes:
    people = len(linked)
    exit_part, exit_column = linked.find(spec.followup, "followup")
    part, column = linked.find(spec.event, "event")
    found = read_categories(column, spec, audit)
    meaning, name = _meanings(found, spec, audit)
    row_status = meaning[found.codes]
    earliest, exit = extremes(exit_part.person, exit_time, people)
    least, status = extremes(part.person, row_status, people)

    two_exits = exit - earliest > NEAR_TIE * np.fmax(1, exit)
    disputed = two_exits | (status > least)
    rows = exit_column.rows[two_exits[exit_part.person]] if two_exits.any() else column.rows[disputed[part.person]]
    if spec.start_stop and exit_part is linked.visits:
        _note_gaps(exit_part.person, visit_time, exit_time, exit_column.rows, audit)
    elif disputed.any():
        if spec.disagreeing is None:
            who = np.flatnonzero(two_exits if two_exits.any() else disputed)[0]
            where, about = (exit_part, exit_column) if two_exits.any() else (part, column)
            listed = ", ".join(map(str, about.rows[where.person == who][:8]))
            raise InputError(
                f"Column “{about.name}” differs between rows {listed}, which are all of person {linked.ids[who]}. "
                f"Outcomes disagree for {disputed.sum():,} of {people:,} people. Correct them or choose a rule.",
                "disagreeing",
                {"first-event": "Take the first event, or else the last exit", "exclude": "Leave those people out"},
            )
        rule = "Left out." if spec.disagreeing == "exclude" else "The first event counts, or else the last exit."
        title = "People whose outcome differs between rows"
        audit.issues += data_issue(title, rows, rule, "disagreeing", count=int(disputed.sum()), warn=True)

    if disputed.any() and (spec.start_stop or spec.disagreeing == "first-event"):
        when = exit_time if part is exit_part else earliest[part.person]
        when = np.where(np.isnan(when), exit[part.person], when)
        ending = extremes(part.person, np.where(row_status > CENSORED, when, np.nan), people)[0]
        ends_here = (row_status > CENSORED) & (when == ending[part.person])
        how = extremes(part.person, np.where(ends_here, row_status, np.nan), people)[0]
        exit, status = np.where(np.isnan(ending), exit, ending), np.where(np.isnan(ending), status, how)
        disputed = np.zeros(people, bool)

    blank = np.isnan(status) & ~np.isnan(exit)
    if blank.any():
        rows = column.rows[blank[part.person]]
        if spec.blank_status is None and not (status == CENSORED).any():
            raise InputError(
                f"Column “{column.name}” is blank for {blank.sum():,} people, and nobody else is censored. "
                "Does a blank mean that there was no event?",
                "blank_status",
                {"censored": "A blank means no event", "exclude": "A blank means unknown: leave them out"},
            )
        if spec.blank_status == "censored":
            status[blank] = CENSORED
        rule = "Counted as censored." if spec.blank_status == "censored" else "Left out."
        audit.issues += data_issue(
            "People with no status", rows, rule, "blank_status", count=int(blank.sum()), warn=True
        )
    return Outcomes(exit, status, disputed, spec.outcome_name or spec.label.get(spec.event, name))


def with_competing_columns(
    main: Outcomes, linked: Linked, visit_times: list[Column], spec: DataSpec, audit: Audit
) -> Outcomes:
    """A competing event counts if it comes before the event, or by the time of censoring."""
    own = {"event": spec.competing_event, "followup": spec.competing_followup, "event_value": spec.competing_value}
    second = spec.changed(**own, competing_event=None, competing_followup=None, competing_value=())
    *times, exit_time = read_times(linked, visit_times, (second.followup, "followup"), second)
    other = read_outcomes(linked, times[0], exit_time, second, audit)
    lead = main.exit - other.exit
    first = (other.status == EVENT) & np.where(main.status == EVENT, lead > NEAR_TIE, lead >= -NEAR_TIE)
    late = (other.status == EVENT) & (main.status == CENSORED) & ~first
    rule = f"They count as censored, since follow-up for “{spec.event}” had ended by then."
    audit.issues += data_issue("Competing events after censoring", np.empty(0, np.int64), rule, count=int(late.sum()))
    exit, status = np.where(first, other.exit, main.exit), np.where(first, COMPETING, main.status)
    return Outcomes(exit, status, main.disputed | other.disputed, main.name)


def no_outcomes(people: int, *times: Floats) -> Outcomes:
    """Returns a stand-in exit for everyone, which is after all of these times."""
    exit = 1 + max(np.fmax.reduce(some, initial=0) for some in times)
    return Outcomes(np.full(people, exit), np.zeros(people), np.zeros(people, bool), "")
