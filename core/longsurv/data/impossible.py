"""Cohorts that cannot be what the user meant. Each check asks before anything is fitted."""

import re

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cohort import CENSORED, EVENT, Series
from longsurv.data.doubts import FEWEST_TO_ASK, ask
from longsurv.data.plausibility import LONGEST_LIFE
from longsurv.data.spec import FIRST_VISIT, DataSpec
from longsurv.support.arrays import Flags, Floats

_DECADES = 20


class ExclusionCheck:
    """Asks about an exclusion that takes most people, most visits, or all who had one outcome."""

    def __init__(self, status: Floats, spec: DataSpec, audit: Audit) -> None:
        self._status, self._spec, self._audit = status, spec, audit

    def _ask(self, reason: str, what: str, advice: str, option: str | None) -> None:
        name = "-".join(re.findall(r"\w+", reason.partition(":")[0].casefold()))
        ask(f"exclusion:{name}", f"“{reason}” would leave out {what}. {advice}", self._spec, self._audit, option)

    def of_people(self, leaving: Flags, among: Flags, reason: str, advice: str, option: str | None) -> None:
        if (count := int(leaving.sum())) < FEWEST_TO_ASK:
            return
        for status, group in ((CENSORED, "who were censored"), (EVENT, "who had the event")):
            own = among & (self._status == status)
            if own.sum() >= FEWEST_TO_ASK and leaving[own].all():
                self._ask(reason, f"all {own.sum():,} people {group}", advice, option)
                return
        if count > among.sum() / 2:
            self._ask(reason, f"{count:,} of {among.sum():,} people", advice, option)

    def of_visits(self, leaving: Flags, among: Flags, reason: str, advice: str, option: str | None) -> None:
        if (count := int(leaving.sum())) >= FEWEST_TO_ASK and count > among.sum() / 2:
            self._ask(reason, f"{count:,} of {among.sum():,} visits", advice, option)


def check_start(visits: Series, start: Floats, spec: DataSpec, audit: Audit) -> None:
    """People would count as at risk, and as surviving, through all the years before anyone saw them."""
    if (wait := float(np.median(visits.time[visits.offsets[:-1]] - start))) > _DECADES:
        text = (
            f"Follow-up starts {wait:,.0f} years before the usual first visit. The times may be ages, calendar years "
            "or a spreadsheet’s day numbers. Say where each person’s clock starts or, for ages, when they entered."
        )
        answers = {("origin", FIRST_VISIT): "Count from each person’s first visit"}
        if spec.time and not spec.entry:
            answers["entry", spec.time] = "Keep this clock; people enter at their first visit"
        ask("late-start", text, spec, audit, answers=answers)


def check_ages(start: Floats, exit: Floats, spec: DataSpec, audit: Audit) -> None:
    """A few impossible times are slips, and get a card. More than one in a hundred is a wrong column or unit."""
    count = int(((exit > LONGEST_LIFE) | (start < 0)).sum())
    what = f"Ages below 0 or above {LONGEST_LIFE}" if spec.age_scale else f"Follow-up of more than {LONGEST_LIFE}"
    advice = (
        f"Check {'the column of age, that the times are not ages already, and ' * bool(spec.age_scale)}the time unit."
    )
    option = "age_scale" if spec.age_scale else "time_unit"
    # With a late entry, the clock may be the calendar's.
    if count > max(len(exit) / 100, 1) and not (
        spec.entry and not spec.age_scale and (exit - start).max() < LONGEST_LIFE
    ):
        ask("ages", f"{what} years, for {count:,} of {len(exit):,} people. {advice}", spec, audit, option)
    else:
        rows = np.empty(0, np.int64)
        audit.issues += data_issue(
            f"{what} years", rows, f"Kept as it is. {advice}", "time_unit", count=count, warn=True
        )
