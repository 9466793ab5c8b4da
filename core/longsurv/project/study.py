"""One analysis of a project."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from longsurv.data.spec import ImportSpec, SampleSpec
from longsurv.studies.registry import KINDS
from longsurv.studies.settings import Settings


def new_id() -> str:
    return secrets.token_hex(4)


@dataclass(frozen=True, eq=False)
class Study:
    kind: str
    """A key of `KINDS`."""
    settings: Settings
    sample: SampleSpec | None = None
    """None if the project has no data."""
    name: str = ""
    """The user's own name for it, if they have given one."""
    result: Any = None
    """Of its settings' `result_type`, if it has been run. It may be from earlier settings."""
    fingerprint: str = ""
    """That of the data and settings which gave the result."""
    reading: ImportSpec | None = None
    """Only if it was added from the command line with other rules for reading than the project's."""
    id: str = field(default_factory=new_id)

    @property
    def uses_data(self) -> bool:
        return self.sample is not None and self.settings.uses_data

    @property
    def question(self) -> str:
        """Its marker and outcome, such as "log bili and death", or an empty text if it has not just one of each."""
        if self.sample is None or not self.uses_data or self.settings.chooses_marker_and_outcome:
            return ""
        markers = (f"{'log ' if own.log_marker else ''}{own.marker_name}" for own in self.sample.by_marker)
        return f"{', '.join(markers)} and {self.sample.outcome_title}"

    @property
    def title(self) -> str:
        """The user's name for it, or else what it is."""
        if self.name:
            return self.name
        conditions = self.sample.filter if self.sample and self.uses_data else ()
        about = ", ".join(filter(None, [self.question or self.settings.subject, *conditions]))
        return f"{KINDS[self.kind].title}: {about}" if about else KINDS[self.kind].title

    @property
    def description(self) -> str:
        """Its people and clock and, if its title does not say them, its kind, marker and outcome."""
        if self.sample is None or not self.uses_data:
            return "simulated data"
        people = f"people with {', '.join(self.sample.filter)}" if self.sample.filter else "everyone"
        clock = "by age" if self.sample.age_scale else "by time since time zero"
        what = (KINDS[self.kind].title, self.question or self.settings.subject) if self.name else ()
        return "; ".join(filter(None, [*what, people, clock]))
