"""A table of dated diagnoses, which gives outcomes and covariates."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cells.categories import categories
from longsurv.data.clock import Clock
from longsurv.data.cohort import Covariate, Name, Series
from longsurv.data.doubts import ask
from longsurv.data.linked import Linked
from longsurv.data.spec import ImportSpec
from longsurv.kernels.visits import extremes
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import InputError
from longsurv.support.numbers import NEAR_TIE
from longsurv.support.patterns import fits_pattern

_MOST_NAMED = 8


class Diagnoses:
    def __init__(self, linked: Linked, spec: ImportSpec, audit: Audit) -> None:
        if linked.diagnoses is None:
            raise InputError("There is no table of diagnoses. Add one, or name the status column.", "diagnoses")
        if spec.diagnosis_code is None:
            raise InputError("Say which column holds the diagnosis codes.", "diagnosis_code")
        if spec.diagnosis_time is None:
            raise InputError("Say which column holds the time of each diagnosis.", "diagnosis_time")
        self._part, self._linked, self._audit = linked.diagnoses, linked, audit
        self.time = self._part.table.column(spec.diagnosis_time, "diagnosis_time")
        self._codes = categories(self._part.table.column(spec.diagnosis_code, "diagnosis_code"), are_codes=True)
        parts = {level: re.split(r"\s*[;,|]\s*", text) for level, text in enumerate(self._codes.in_file)}
        self._spec, self._lists = spec, {level: own for level, own in parts.items() if len(own) > 1}

    def _matching(self, code: str) -> list[int]:
        """A cell may list several codes, such as I10;I21.0."""
        lists = (
            level for level, own in self._lists.items() if any(fits_pattern(part, code) or part == code for part in own)
        )
        return sorted({*self._codes.matching(code), *lists})

    def _levels(self, codes: Sequence[str], option: str) -> list[int]:
        """A published list often has codes that nobody here was given, so only a list with no match is refused."""
        matches = {code: self._matching(code) for code in codes}
        levels = sorted({level for own in matches.values() for level in own})
        if not (levels or any(self._matching(f"{code}*") for code in codes if re.search(r"\d", code))):
            self._codes.require(codes[0] if codes else "", option)
        absent, nothing = [code for code, own in matches.items() if not own], np.empty(0, np.int64)
        rule = f"Nobody has {', '.join(absent[:_MOST_NAMED])}. Check the spelling; I21* takes all that begin with I21."
        self._audit.issues += data_issue("Codes that do not occur", nothing, rule, count=len(absent), warn=True)
        if not set(codes) >= {self._codes.levels[level] for level in levels}:
            named = ", ".join(self._codes.levels[level] for level in levels[:_MOST_NAMED])
            rule = f"They are {named}{', …' * (len(levels) > _MOST_NAMED)}."
            self._audit.issues += data_issue(f"Codes that match {', '.join(codes)}", nothing, rule, count=len(levels))
        exact = [code for code in codes if "*" not in code and re.search(r"\d", code)]
        for code in exact:
            if narrower := sorted(set(self._matching(f"{code}*")) - set(levels)):
                named = ", ".join(self._codes.levels[level] for level in narrower[:_MOST_NAMED])
                text = f"The codes {named} begin with {code}, and would not count. Write {code}* to take them too."
                answers = {} if option == "history" else {(option, f"{code}*"): "They count"}
                ask(f"codes:{code}", text, self._spec, self._audit, option if not answers else None, answers)
        return levels

    def first(self, codes: Sequence[str], option: str, clock: Clock) -> tuple[Floats, Flags]:
        """Returns when each person first had one of these codes, NaN if never; and who has one without a time."""
        positions = self._codes.rows_of(self._levels(codes, option))
        column, person = self.time.take(positions), self._part.person[positions]
        time = clock.read(replace(self._part, person=person), column, is_exit=True)
        undated = self._linked.among(person[np.isnan(time)])
        rule = "Unless they had such a code by the start of follow-up, these people are left out."
        title = f"Diagnoses of {', '.join(codes)} without a time"
        self._audit.issues += data_issue(title, column.rows[np.isnan(time)], rule, warn=True)
        return extremes(person, time, len(self._linked))[0], undated

    def covariate(self, name: Name, codes: Sequence[str], clock: Clock, start: Floats, updated: bool) -> Covariate:
        """Returns a covariate that is 0 until a person's first such code, and 1 from then on."""
        first, undated = self.first(codes, "history", clock)
        had_it = first <= start + NEAR_TIE
        baseline = np.where(undated & ~had_it, np.nan, had_it)
        if not updated:
            return Covariate(name, baseline)
        known, later = np.flatnonzero(~np.isnan(baseline)), np.flatnonzero((baseline == 0) & ~np.isnan(first))
        person = np.concatenate([known, later])
        time = np.concatenate([np.nan_to_num(start[known]), first[later]])
        value, order = np.concatenate([baseline[known], np.ones(len(later))]), np.argsort(person, kind="stable")
        return Covariate(name, baseline, history=Series.of(person[order], time[order], value[order], len(self._linked)))
