"""Whole studies: a variability paper with its workbook, and the two papers' simulations.

Give the path of the Framingham teaching data, frmgham2.csv, to time its report too.
"""

import sys
import tempfile
from pathlib import Path

from timing import PLAIN, cohort_table, peak_gigabytes, seconds, show

from longsurv import api

FRAMINGHAM = {
    "id": "RANDID",
    "time": "TIME",
    "time_unit": "days",
    "marker": "SYSBP",
    "followup": "TIMECVD",
    "event": "CVD",
    "event_value": "1",
    "window_visits": 3,
    "covariates_from": "last-visit",
    "model": ["AGE,SEX", "BMI,CURSMOKE,DIABETES,TOTCHOL,BPMEDS"],
}


def write_paper(data: object, **options: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        api.export(api.variability(data, **options), Path(folder, "report.xlsx"))


if __name__ == "__main__":
    for path in sys.argv[1:]:
        show("The Framingham report", f"{seconds(lambda p=path: write_paper(p, **FRAMINGHAM), 3):.1f} s", "2 s")
    table = cohort_table(500_000, visits=5, covariates=4)
    ours = seconds(lambda: write_paper(table, **PLAIN, window_visits=3, model=["x", "x1,x2,x3"]), 1, warm=False)
    show("The same for 500,000 people", f"{ours:.0f} s, {peak_gigabytes():.1f} GB", "60 s")
    for preset, replicates, target in ("gao-1", 100, "180 s"), ("ngwa", 1000, "120 s"):
        ours = seconds(lambda p=preset, r=replicates: api.simulate(preset=p, replicates=r), 1, warm=False)
        show(f"Preset {preset}, {replicates:,} replicates", f"{ours:.0f} s", target)
