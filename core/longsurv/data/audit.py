"""The running account of an import."""

import numpy as np

from longsurv.model.arrays import Ints
from longsurv.model.cohort import Finding, Step

_MOST_ROWS_LISTED = 200


def finding(
    title: str,
    rows: Ints,
    rule: str,
    option: str | None = None,
    column: str | None = None,
    *,
    count: int | None = None,
    warn: bool = False,
    values: str = "",
) -> tuple[Finding, ...]:
    """One card, or none if nothing is concerned. It counts rows unless given another count."""
    count = len(rows) if count is None else count
    if not count:
        return ()
    listed = tuple(np.unique(rows[: 50 * _MOST_ROWS_LISTED])[:_MOST_ROWS_LISTED].tolist())
    return (Finding(title, count, rule, listed, option, column, "warning" if warn else "note", values),)


class Audit:
    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.flow: list[Step] = []

    def step(self, reason: str, people: int, rows: int) -> None:
        if people or rows:
            self.flow.append(Step(reason, int(people), int(rows)))
