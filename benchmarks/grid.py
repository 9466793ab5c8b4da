"""A grid of 10 markers by 10 outcomes on 10,000 people, as a whole process, and how often it reads its file."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from timing import seconds, show

from longsurv import api
from longsurv.data import inputs

PEOPLE, VISITS, SIZE = 10_000, 10, 10
READING = {"id": "id", "time": "year", "time_unit": "years", "adjust": "age,sex"}
MARKERS = ",".join(f"m{number}" for number in range(SIZE))
OUTCOMES = {f"o{number}": f"event{number}:1:exit{number}" for number in range(SIZE)}


def cohort() -> pd.DataFrame:
    """Returns yearly visits with markers that are skewed to different degrees, and outcomes of 5% to 30%."""
    random, shape = np.random.default_rng(0), (PEOPLE, VISITS)
    year = np.arange(VISITS) + random.uniform(-0.2, 0.2, shape) * (np.arange(VISITS) > 0)
    columns = {"id": np.arange(PEOPLE)[:, None], "year": year, "age": random.integers(40, 80, (PEOPLE, 1))}
    columns["sex"] = random.choice(["f", "m"], (PEOPLE, 1))
    for number in range(SIZE):
        level, slope, log_variance = (random.normal(0, sd, (PEOPLE, 1)) for sd in (1, 0.1, 0.7))
        value = level + slope * year + 0.5 * np.exp(log_variance / 2) * random.normal(size=shape)
        columns[f"m{number}"] = np.round(100 * np.exp(0.02 * (number + 1) * value), 1)
        failure = random.exponential(np.exp(-0.4 * level - 0.3 * log_variance) / (0.005 + 0.003 * number))
        columns[f"event{number}"], columns[f"exit{number}"] = 1 * (failure < VISITS), np.minimum(failure, VISITS)
    return pd.DataFrame({name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}).round(4)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        cohort().to_csv(file := Path(folder, "cohort.csv"), index=False)
        words = [f"--{name.replace('_', '-')}={value}" for name, value in READING.items()]
        words += [f"--markers={MARKERS}", *(f"--outcome={name}={text}" for name, text in OUTCOMES.items())]
        command = [sys.executable, "-m", "longsurv", "grid", file, *words, "--out", Path(folder, "grid.csv")]
        taken = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 1, warm=False)
        cores = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) / taken
        estimates = pd.read_csv(Path(folder, "grid.csv")).query("term == 'variability'").estimate.count()
        what = f"Grid of the prospective model, {estimates} of {SIZE**2} cells with an estimate"
        show(what, f"{taken:.0f} s on {cores:.1f} of {os.cpu_count()} cores", "60 s")
        with mock.patch.object(inputs, "read_file", wraps=inputs.read_file) as read:
            taken = seconds(
                lambda: api.grid(file, **READING, markers=MARKERS, outcome=OUTCOMES, methods="tdcm"), 1, False
            )
        show(
            "The same grid of time-dependent Cox models", f"{taken:.1f} s; readings of the file: {read.call_count}", "1"
        )
