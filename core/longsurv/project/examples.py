"""The files of the bundled examples."""

from importlib.resources import files

import numpy as np
import pandas as pd

from longsurv.data.source import Source
from longsurv.project.example_list import EXAMPLES
from longsurv.studies.lab import generate
from longsurv.studies.lab.parameters import GaoScenario, NgwaScenario
from longsurv.support.errors import InputError


def _ohts_like() -> pd.DataFrame:
    # The estimates that Gao et al. report for the real study.
    scenario = GaoScenario(
        subjects=709,
        lead_in=0,
        last_visit=8,
        jitter=0.04,
        missed=0.04,
        event_rate=0.14,
        intercept=24.55,
        trend=-0.17,
        log_variance=1.64,
        marker_effect=0.3,
        hazard_effect=0.25,
        sd_level=2.51,
        sd_slope=0.41,
        sd_variability=0.67,
        censoring_from=6,
        censoring_to=8.1,
        level_slope=0.13,
        level_variability=0.18,
        slope_variability=0.24,
        level=0.23,
        slope=1.19,
        variability=0.12,
    )
    table = pd.DataFrame(generate.as_columns(generate.gao(scenario, np.random.default_rng(2022))))
    table["y"], table["x"] = (2 * table["y"]).round() / 2, (56 + 8 * table["x"]).round()
    return table.rename(columns={"y": "iop", "x": "age", "event": "glaucoma"})


def _framingham_like() -> pd.DataFrame:
    scenario = NgwaScenario(subjects=2262, spacing=4, age_mean=43, age_sd=9, event_rate=0.1)
    table = pd.DataFrame(generate.as_columns(generate.ngwa(scenario, np.random.default_rng(2016))))
    table["y"], table["age"] = np.exp(table["y"]).round(), table["age"].round()
    table["sex"] = np.where(table["sex"], "female", "male")
    return table.rename(columns={"y": "triglycerides", "event": "infarction"})


def example(key: str) -> Source:
    if key not in EXAMPLES:
        raise InputError(f"There is no example “{key}”. Choose from {', '.join(EXAMPLES)}.")
    if key == "pbcseq":
        return Source.of("pbcseq.csv", (files("longsurv_resources") / "pbcseq.csv").read_bytes())
    table = _ohts_like() if key == "ohts-like" else _framingham_like()
    text = table.rename(columns={"time": "year", "futime": "exit_year"}).to_csv(index=False, float_format="%.6g")
    return Source.of(f"simulated-{key}.csv", text.encode())
