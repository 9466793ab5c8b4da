"""What `longsurv doctor` found."""

from dataclasses import dataclass

from longsurv.report.blocks import Report


@dataclass(frozen=True)
class Checkup:
    passed: bool
    report: Report
