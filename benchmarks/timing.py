"""What the benchmarks share. Each prints its measurements with their ratios, all from one run."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from longsurv import api
from longsurv.methods.plan import Plan
from longsurv.studies.lab import generate
from longsurv.studies.lab.parameters import GaoScenario

ROOT = Path(__file__).parent.parent
SIMULATED_GAO = ROOT / "tests" / "data" / "simulated-gao.csv"
PLAIN = {
    "id": "id",
    "time": "time",
    "marker": "y",
    "followup": "futime",
    "event": "event",
    "event_value": "1",
    "time_unit": "years",
}


def seconds(work: Callable[[], object], repeats: int = 5, warm: bool = True) -> float:
    """The median, after one untimed call if `warm`."""
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm:])


def joint_seconds(data: pd.DataFrame | Path, repeats: int = 5, **options: object) -> float:
    """Of the fit alone, without the import."""
    results = api.fit(data, **options, methods="joint")
    plan = Plan.of(results.cohort, results.analysis)
    return seconds(lambda: plan.fit("joint"), repeats)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def peak_gigabytes() -> float:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def cohort_table(people: int, visits: int = 10, covariates: int = 1, seed: int = 0) -> pd.DataFrame:
    """A long table from Gao's model with about `visits` each, at irregular times; covariates are x, x1, x2, ..."""
    random, spacing = np.random.default_rng(seed), 4.7 / visits
    scenario = GaoScenario(
        subjects=people, spacing=spacing, jitter=spacing / 10, lead_in=max(1, 2.1 * spacing) if visits < 4 else 1
    )
    table = pd.DataFrame(generate.as_columns(generate.gao(scenario, random))).astype({"id": int, "event": int})
    for number in range(1, covariates):
        table[f"x{number}"] = random.normal(size=people)[table["id"] - 1]
    return table


def show(what: str, result: str, target: str = "") -> None:
    print(f"{what:<66} {result:<44} {target and f'target: {target}'}", flush=True)
