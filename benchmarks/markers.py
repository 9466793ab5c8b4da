"""Several markers in one joint model beside R's gmvjoint, and the default comparison with its choice of model."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from r_peers import r_seconds
from timing import PLAIN, ROOT, cpu_seconds, peak_gigabytes, seconds, show

from longsurv import api
from longsurv.methods.plan import Plan

sys.path.append(str(ROOT / "tests"))
import worlds

GMVJOINT = """joint(list(log_bili ~ time + (1 + time | id), albumin ~ time + (1 + time | id),
    log_protime ~ time + (1 + time | id)), Surv(survtime, status) ~ age, visits, as.list(rep("gaussian", 3)))"""
PBC = {"id": "id", "time": "day", "followup": "futime", "event": "status", "event_value": 2, "time_unit": "days"}
MODEL = {"association": "current", "leave_out": "slope", "hazard_covariates": "age", "methods": "joint"}
THREE = {"markers": "bili,albumin,protime", "log": "bili,protime"}
FIVE = {"markers": "bili,albumin,protime,ast,platelet", "log": "bili,protime,ast"}


def joint_cpu_seconds(data: pd.DataFrame, **options: object) -> float:
    """The median of five fits, without the import."""
    results = api.fit(data, **PBC, **MODEL, **options)
    assert not results["joint"].failed
    plan, times = Plan.of(results.cohort, results.analysis), []
    for _ in range(5):
        start = time.process_time()
        plan.fit("joint")
        times.append(time.process_time() - start)
    return sorted(times)[2]


def several_markers() -> None:
    data = pd.read_csv(io.BytesIO(api.example("pbcseq").content))
    for_r = data.eval(
        "log_bili = log(bili)\nlog_protime = log(protime)\ntime = day / 365.25\nsurvtime = futime / 365.25"
    )
    with tempfile.TemporaryDirectory() as folder:
        columns = ["id", "time", "log_bili", "albumin", "log_protime", "survtime", "status", "age"]
        for_r.assign(status=1 * (data.status == 2))[columns].to_csv(Path(folder, "visits.csv"), index=False)
        theirs = r_seconds("gmvjoint", GMVJOINT, folder)
    for what, options, target in (
        ("Three markers, constant variances", THREE | {"constant_variance": True}, "50x"),
        ("Three markers, each with variability", THREE, "2x gmvjoint without"),
    ):
        ours = joint_cpu_seconds(data, **options)
        beside = f"{theirs / ours:.1f}x gmvjoint ({theirs:.1f} s)" if theirs else "gmvjoint is not installed"
        show(what, f"{ours:.2f} CPU s, {beside}", target)
    for what, options in (("constant variances", {"constant_variance": True}), ("each with variability", {})):
        show(f"Five markers, {what}", f"{joint_cpu_seconds(data, **FIVE, **options):.1f} CPU s", "10 s")


def comparison(world: str, people: int) -> None:
    """In a process of its own, so that the peak of memory is this fit's."""
    data = worlds.table(world, 0, people=people)
    api.fit(worlds.table(world, 1, people=200), **PLAIN)
    before = cpu_seconds()
    taken = seconds(lambda: api.fit(data, **PLAIN), repeats=1, warm=False)
    result = f"{taken:.2f} s ({cpu_seconds() - before:.1f} CPU s), {peak_gigabytes():.1f} GB"
    show(f"Default comparison, {world}, {people:,} people", result, "2 s" if people == 1000 else "20 s, 2 GB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        comparison(sys.argv[1], int(sys.argv[2]))
    else:
        several_markers()
        for size in ("1000", "100000"):
            for name in ("plain", "skewed", "ceiling", "rounded", "heavy"):
                subprocess.run([sys.executable, __file__, name, size], check=True)
