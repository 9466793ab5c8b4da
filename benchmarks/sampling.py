"""The Bayesian joint model, beside JAGS on the paper's model. With --large, 10,000 people instead."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import PLAIN, ROOT, SIMULATED_GAO, cohort_table, cpu_seconds, peak_gigabytes, seconds, show

from longsurv import api
from longsurv.methods.bayes.chains import diagnose

JAGS_ITERATIONS = 2500


def jags_rate() -> float:
    """Effective draws of the variability association per CPU second; half of the iterations are warm-up, as in Gao."""
    table = pd.read_csv(SIMULATED_GAO)
    people = table.groupby("id").first()
    data = {
        "y": table.y,
        "time": table.time,
        "who": table.id,
        "x": people.x,
        "futime": people.futime,
        "event": people.event,
    }
    data |= {"visits": [len(table)], "people": [len(people)], "zero": [0, 0, 0]}
    lines = [f"{name} <- c({', '.join(map(str, values))})" for name, values in data.items()]
    lines.append("scale <- structure(c(0.01, 0, 0, 0, 0.01, 0, 0, 0, 0.01), .Dim = c(3, 3))")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "data.R").write_text("\n".join(lines) + "\n")
        Path(folder, "inits.R").write_text("beta <- c(25, 0, 1)\nlog_variance <- 1.5\nhazard <- 0.03\n")
        Path(folder, "run").write_text(
            f'model in "{ROOT.resolve()}/benchmarks/joint.jags"\ndata in data.R\ncompile\nparameters in inits.R\n'
            f"initialize\nupdate {JAGS_ITERATIONS}\nmonitor gamma[3]\nupdate {JAGS_ITERATIONS}\ncoda *\nexit\n"
        )
        start = cpu_seconds()
        subprocess.run(["jags", "run"], cwd=folder, check=True, capture_output=True)
        spent, draws = cpu_seconds() - start, np.loadtxt(Path(folder, "CODAchain1.txt"))[:, 1]
    return diagnose(draws.reshape(1, -1, 1)).bulk[0] / spent


def timed(what: str, table: pd.DataFrame, target: str) -> None:
    fits = []
    wall = seconds(
        lambda: fits.append(api.fit(table, **PLAIN, adjust="x", methods="joint-bayes")["joint-bayes"]), 1, warm=False
    )
    rhat, bulk, tail = np.array(list(fits[0].posteriors[0].diagnostics.values())).T
    result = f"{wall:.1f} s, {peak_gigabytes():.1f} GB, R-hat {rhat.max():.3f}, ESS {min(bulk.min(), tail.min()):.0f}"
    show(what, result, target)


if __name__ == "__main__" and "--large" in sys.argv:
    timed("10,000 people", cohort_table(10_000), "minutes, 2 GB")
elif __name__ == "__main__":
    options = PLAIN | {"adjust": "x", "cuts": "none", "methods": "joint-bayes", "priors": "gao"}
    api.fit(SIMULATED_GAO, **options, iterations=20, extend=1)
    start = cpu_seconds()
    effective = sum(
        api.fit(SIMULATED_GAO, **options, seed=seed)["joint-bayes"]["variability"].ess for seed in (1, 2, 3)
    )
    ours = effective / (cpu_seconds() - start)
    timed("709 people, 14 visits", cohort_table(709, 14), "10 s, R-hat 1.01, ESS 400")
    beside = (
        f"{ours / (theirs := jags_rate()):.0f}x JAGS ({theirs:.2g})"
        if shutil.which("jags")
        else "JAGS is not installed"
    )
    show("Effective draws of variability per CPU second", f"{ours:.0f}, {beside}", "100x")
