"""The joint model's options, warm and with standard errors."""

import io

import pandas as pd
from timing import PLAIN, ROOT, joint_seconds, show

from longsurv import api

# Neither peer is in Debian or conda-forge, so these are not from the same run: see docs/performance.md.
JMH_SECONDS, JM_SECONDS = 412, 6.4
PBC = PLAIN | {"time": "day", "marker": "bili", "event": "status", "event_value": "2", "time_unit": "days"}


if __name__ == "__main__":
    competing = pd.read_csv(ROOT / "tests" / "data" / "competing.csv")
    ours = joint_seconds(competing, **PLAIN, competing_value="2", adjust="x", variance_covariates="x")
    show("Competing events and a variance covariate", f"{ours:.3f} s, {JMH_SECONDS / ours:,.0f}x JMH", "1,000x")
    pbc = pd.read_csv(io.BytesIO(api.example("pbcseq").content))
    current = PBC | {"log_marker": True, "adjust": "age,sex", "association": "current", "baseline": "weibull"}
    ours = joint_seconds(pbc, **current, constant_variance=True)
    show("Current value and slope, constant variance", f"{ours:.3f} s, {JM_SECONDS / ours:.0f}x JM", "10x")
    show("The same with variability", f"{joint_seconds(pbc, **current):.2f} s", "2 s")
