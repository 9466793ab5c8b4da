"""Questions for the user, when the data say that a file has been misunderstood."""

from collections.abc import Mapping

from longsurv.data.audit import Audit
from longsurv.data.cohort import DataIssue
from longsurv.data.spec import ImportSpec
from longsurv.support.errors import InputError

FEWEST_TO_ASK = 10
"""With fewer people or visits than this, a large share can be chance."""


def ask(
    doubt: str,
    text: str,
    spec: ImportSpec,
    audit: Audit,
    option: str | None = None,
    answers: Mapping[tuple[str, str], str] | None = None,
) -> None:
    """Stops the analysis, unless the user has accepted this `doubt`. Then the data check keeps a record of it.

    `option` is a setting to look at, and `answers` has the words for each setting and value that would mend it.
    """
    if not spec.accepts(doubt):
        raise InputError(text, option, also={**(answers or {}), ("accept", doubt): "It is right as it is"})
    audit.issues.append(DataIssue("Accepted as it is", 1, text, option="accept", level="warning"))
