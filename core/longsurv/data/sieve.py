"""Leaves people and measurements out of an analysis, and counts each reason."""

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cohort import Covariate
from longsurv.data.impossible import ExclusionCheck
from longsurv.support.arrays import Flags, Ints
from longsurv.support.errors import InputError

_TO_LOOK_AT = {
    "Not in the subjects table": "subjects_id",
    "No exit time": "event_time",
    "No status": "blank_status",
    "Visits at or after exit": "followup_unit",
    "Missing a baseline covariate": "adjust",
}
"""The setting that most often mends an exclusion which takes too many."""


class Sieve:
    """Who and which measurements are still in. Whatever leaves is entered in the audit.

    An exclusion that comes with `advice` was not the user's choice, and is asked about if it takes too many.
    """

    def __init__(self, people: int, person: Ints, rows: Ints, audit: Audit, check: ExclusionCheck | None) -> None:
        self._person, self._rows, self._audit, self._check = person, rows, audit, check
        self.people = np.ones(people, bool)
        self.measurements = np.ones(len(person), bool)

    def drop_people(
        self, leaving: Flags, reason: str, card: bool = True, option: str | None = None, advice: str = ""
    ) -> None:
        if (leaving := leaving & self.people).any():
            if advice and self._check and (self.people & ~leaving).any():
                self._check.of_people(leaving, self.people, reason, advice, _TO_LOOK_AT.get(reason))
            theirs = leaving[self._person]
            self._audit.step(reason, int(leaving.sum()), int((theirs & self.measurements).sum()))
            if card:
                rows = self._rows[theirs]
                self._audit.issues += data_issue(
                    reason, rows, "These people are left out.", option, count=leaving.sum().item()
                )
            self.people &= ~leaving
            self.measurements &= ~theirs
            if not self.people.any():
                steps = "; ".join(f"{step.reason} ({step.people or step.rows:,})" for step in self._audit.flow)
                raise InputError(f"Nobody is left to analyse. Check the columns and time units. Left out: {steps}.")

    def check_rows(self, leaving: Flags, reason: str, advice: str) -> None:
        if self._check:
            self._check.of_visits(
                leaving & self.measurements, self.measurements, reason, advice, _TO_LOOK_AT.get(reason)
            )

    def drop_rows(
        self, leaving: Flags, reason: str, card: bool = True, option: str | None = None, advice: str = ""
    ) -> None:
        if (leaving := leaving & self.measurements).any():
            if advice:
                self.check_rows(leaving, reason, advice)
            self._audit.step(reason, 0, int(leaving.sum()))
            if card:
                self._audit.issues += data_issue(reason, self._rows[leaving], "These rows are left out.", option)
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
                self._audit.issues += data_issue(title, rows, rule, "adjust", key, count=people.sum().item(), warn=True)
        worst = max(lacking, key=lambda key: lacking[key].sum(), default="")
        self.drop_people(gaps > 0, "Missing a baseline covariate", False, advice=f"Most of them lack “{worst}”.")
