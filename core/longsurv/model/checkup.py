"""What `longsurv doctor` found."""

from dataclasses import dataclass

from longsurv.model.report import Report


@dataclass(frozen=True)
class Checkup:
    passed: bool
    report: Report
