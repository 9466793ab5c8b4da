"""The prospective model beside the joint model on Gao's marker, and a placebo test as a whole process."""

import subprocess
import sys
import tempfile
from pathlib import Path

from timing import PLAIN, cohort_table, seconds, show

from longsurv import api
from longsurv.methods.plan import Plan

PBC = "--id id --time day --followup futime --event status --event-value 2 --time-unit days --adjust age,sex"


def beside_joint(people: int, visits: int, target: str) -> None:
    results = api.fit(cohort_table(people, visits, seed=people), **PLAIN, adjust="x", methods="prospective,joint")
    plan, repeats = Plan.of(results.cohort, results.analysis), 9 if people < 50_000 else 3
    ours, joint = (seconds(lambda key=key: plan.fit(key), repeats, warm=False) for key in ("prospective", "joint"))
    what = f"Prospective model, {people:,} people with {len(results.cohort.visits.time):,} visits"
    show(what, f"{ours:.3f} s, {ours / joint:.1f} times the joint model's", target)


def placebo_test(marker: str) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def longsurv(words: str) -> None:
            subprocess.run(
                [sys.executable, "-m", "longsurv", *words.split()], cwd=folder, check=True, capture_output=True
            )

        Path(folder, "pbcseq.csv").write_bytes(api.example("pbcseq").content)
        longsurv(f"fit pbcseq.csv {PBC} --marker {marker} --save study.longsurv")
        taken = seconds(
            lambda: longsurv("simulate --preset placebo --project study.longsurv --replicates 200"), 1, False
        )
    show(f"Placebo test of 200 replicates on pbcseq: {marker}", f"{taken:.0f} s", "20 s")


if __name__ == "__main__":
    for people in (500, 5_000, 20_000, 100_000):
        beside_joint(people, 10, "3 times")
    beside_joint(2_000, 30, "")
    for marker in ("bili --log-marker", "protime"):
        placebo_test(marker)
