"""Problems that the user can act on. Anything else that is raised is a fault of ours."""

import traceback
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from longsurv.support.folders import log_file

NO_MEMORY = "There is not enough memory. Close other programs, or use fewer rows."


class InputError(ValueError):
    """Input that cannot be used as it is. `option` names the setting that mends it, and `choices` its answers.

    A question that other settings can settle too has those in `also`, by setting and value.
    """

    def __init__(
        self,
        text: str,
        option: str | None = None,
        choices: Mapping[str, str] | None = None,
        also: Mapping[tuple[str, str], str] | None = None,
    ) -> None:
        super().__init__(text, option, choices, also)
        self.text, self.option, self.choices, self.also = text, option, dict(choices or {}), dict(also or {})

    @property
    def answers(self) -> dict[tuple[str, str], str]:
        """The words for each setting and value that would settle it."""
        return {(self.option or "", choice): words for choice, words in self.choices.items()} | self.also

    def __str__(self) -> str:
        remedies = [self.option] if self.option and not self.choices else []
        remedies += [f"{option}={choice!r}" for option, choice in self.answers]
        return f"{self.text} (Set {' or '.join(remedies)}.)" if remedies else self.text


class NotEstimable(Exception):
    """A model that these data cannot support. The text names the cause."""


def describe_fault(fault: BaseException) -> str:
    """Logs a fault of ours and returns words for the user. Its own text may quote data, so only its place is kept."""
    place = "".join(traceback.format_tb(fault.__traceback__))
    # The user must hear of the fault even if it cannot be logged.
    with suppress(OSError), log_file().open("a", encoding="utf-8") as log:
        log.write(f"{datetime.now():%Y-%m-%d %H:%M:%S} {type(fault).__name__}\n{place}\n")
    return f"LongSurv met a fault of its own ({type(fault).__name__}). Please report it."
