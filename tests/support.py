"""Small studies and helpers that many tests share."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from longsurv import api
from longsurv.data import generate
from longsurv.engines.bayes.cmdstan import find_cmdstan
from longsurv.model.scenario import GaoScenario

needs_r = pytest.mark.skipif(not (os.environ.get("CI") or shutil.which("Rscript")), reason="R is not installed")
needs_cmdstan = pytest.mark.skipif(not (os.environ.get("CI") or find_cmdstan()), reason="CmdStan is not installed")
DATA = Path(__file__).with_name("data")
PBC = {
    "id": "id",
    "time": "day",
    "marker": "bili",
    "followup": "futime",
    "event": "status",
    "event_value": 2,
    "time_unit": "days",
    "log_marker": True,
    "adjust": "age,sex",
}
PLAIN = {
    "id": "id",
    "time": "time",
    "marker": "y",
    "followup": "futime",
    "event": "event",
    "event_value": 1,
    "time_unit": "years",
}


def flags(options):
    words = []
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}"] + [str(value)] * (value is not True)
    return words


def simulated(seed=0, **scenario):
    """A long table from Gao's model, with the columns that PLAIN names, and x."""
    cohort = generate.gao(GaoScenario(**scenario), np.random.default_rng(seed))
    return pd.DataFrame(generate.as_columns(cohort))


def table(text, columns="id time y futime event"):
    """A small table of text cells, from rows such as "1 0 120 5 1; 1 1 _ 5 1", where _ is blank."""
    return pd.DataFrame([row.split() for row in text.split(";")], columns=columns.split()).replace("_", "")


def cohort_of(data, **options):
    return api.fit(data, **{**PLAIN, "methods": "tdcm", **options}).cohort


def numbers(results):
    """Every estimate and standard error, with NaN where there is none."""
    return api.to_frame(results)[["estimate", "se"]].to_numpy(float)


def said(fit):
    return " ".join(message.text for message in fit.messages)


def card(cohort, words):
    (found,) = (finding for finding in cohort.findings if words in finding.title)
    return found
