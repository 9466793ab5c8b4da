"""The prospective model beside the joint model where the truth is known, as the tables of docs/validation.md.

    python benchmarks/validation.py gao worlds set-aside page truths
    python benchmarks/validation.py real --data FOLDER

The folder holds pbcseq.csv, liver.csv, aids.csv, frmgham2.csv, nafld_measurements.csv and nafld_subjects.csv, as
write.csv saves them from the R packages survival, joineR, JM and riskCommunicator.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from timing import ROOT

from longsurv import api
from longsurv.methods.analysis import Analysis
from longsurv.methods.fit import Z_95
from longsurv.methods.plan import Plan
from longsurv.studies.compare.run import fit_each
from longsurv.studies.lab.placebo import Placebo
from longsurv.support import threads

sys.path.append(str(ROOT / "tests"))
import marker_cohorts
import worlds

BOTH = "prospective,joint"
SPARSE = {"people": 3000, "gap": 2.5}
PBC = {"id": "id", "time": "day", "followup": "futime", "event": "status", "event_value": 2, "time_unit": "days"}
REAL = {
    "pbcseq, prothrombin time": ("pbcseq.csv", PBC | {"marker": "protime"}),
    "pbcseq, bilirubin": ("pbcseq.csv", PBC | {"marker": "bili"}),
    "pbcseq, log bilirubin": ("pbcseq.csv", PBC | {"marker": "bili", "log_marker": True}),
    "pbcseq, albumin": ("pbcseq.csv", PBC | {"marker": "albumin"}),
    "liver, prothrombin": (
        "liver.csv",
        {"id": "id", "time": "time", "marker": "prothrombin", "followup": "survival", "event": "cens"}
        | {"event_value": 1, "time_unit": "years"},
    ),
    "aids, CD4": (
        "aids.csv",
        {"id": "patient", "time": "obstime", "marker": "CD4", "followup": "Time", "event": "death"}
        | {"event_value": 1, "time_unit": "months"},
    ),
    "Framingham, systolic pressure": (
        "frmgham2.csv",
        {"id": "RANDID", "time": "TIME", "marker": "SYSBP", "followup": "TIMEDTH", "event": "DEATH"}
        | {"event_value": 1, "time_unit": "days"},
    ),
    "NAFLD, log HDL": (
        "nafld_measurements.csv",
        {"id": "id", "time": "days", "marker": "value", "followup": "futime", "event": "status", "event_value": 1}
        | {"time_unit": "days", "test_column": "test", "test": "hdl", "log_marker": True},
    ),
}


def one_cohort(draw, seed):
    """Returns each model's estimate and standard error for variability, and whether the joint model was set aside."""
    threads.CORES = 1
    *_, results = fit_each(draw(seed), None, Analysis.of(methods=BOTH))
    estimates = [results[method]["variability"] for method in ("prospective", "joint")]
    return [*(number for own in estimates for number in (own.value, own.se)), results["joint"].set_aside]


def many_cohorts(draw, count):
    with ProcessPoolExecutor() as pool:
        return np.array(list(pool.map(partial(one_cohort, draw), range(count), chunksize=10)), float).T


def misses(estimates, errors, truth):
    """Returns the percentage of 95% intervals that miss the truth, among the cohorts that gave one."""
    given = ~np.isnan(estimates)
    return 100 * np.mean(abs(estimates[given] - truth) > Z_95 * errors[given])


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|" + "---|" * len(cells))


def gao(count):
    header("Lead-in", "Spacing", "Trend", "Truth", "Bias", "Coverage, %", "RMSE", "RMSE of `joint`")
    for truths in ({}, {"variability": "1", "trend": "0"}):
        frame = api.to_frame(api.simulate(preset="gao-1", set=truths, methods=BOTH, replicates=count))
        for _, scenario in frame[frame.term == "variability"].groupby("scenario", sort=False):
            own, joint = scenario.itertuples()
            design = (f"{value:g}" for value in (own.lead_in, own.spacing, own.trend, own.truth))
            row(*design, f"{own.bias:.3f}", f"{100 * own.coverage:.1f}", f"{own.mse**0.5:.3f}", f"{joint.mse**0.5:.3f}")


def simulated_worlds(count):
    of_each = ("P < 0.05, %", "Mean", "Coverage, %")
    header("World", "Trait", *of_each, *(f"`joint`: {words}" for words in of_each[:2]), "`joint` set aside, %")
    designs = [(name, {}, world.about) for name, world in worlds.WORLDS.items()]
    designs += [(name, SPARSE, "the same, with 3,000 people seen every 2.5 years") for name in ("j-shape", "skewed")]
    for name, design, about in designs:
        null, real = (many_cohorts(partial(worlds.cohort, name, effect=own, **design), count) for own in (0.0, 0.5))
        row(
            f"`{name}`",
            about,
            *(f"{misses(*null[:2], 0):.1f}", f"{np.nanmean(real[0]):.2f}", f"{100 - misses(*real[:2], 0.5):.1f}"),
            *(f"{misses(*null[2:4], 0):.1f}", f"{np.nanmean(real[2]):.2f}"),
            f"{100 * null[4].mean():.0f}, {100 * real[4].mean():.0f}",
        )
        if lacking := np.isnan(null[0]).sum() + np.isnan(real[0]).sum():
            print(f"{name}: the prospective model gave no estimate in {lacking} cohorts", file=sys.stderr)


def chosen_joint(name, seed):
    threads.CORES = 1
    fit = Plan.of(worlds.cohort(name, seed), Analysis.of(methods="joint", marker_model="chosen")).fit("joint")
    return fit["variability"].value, fit["variability"].se


def joint_page(count):
    header("World", "P < 0.05, %", "Mean", "No estimate")
    for name in ("ageing", "settling", "early-drop", "ceiling", "heavy"):
        with ProcessPoolExecutor() as pool:
            found = np.array(list(pool.map(partial(chosen_joint, name), range(count))), float).T
        row(f"`{name}`", f"{misses(*found, 0):.1f}", f"{np.nanmean(found[0]):.2f}", f"{np.isnan(found[0]).sum()}")


def errors_of(name, method, seed):
    threads.CORES = 1
    return marker_cohorts.errors(marker_cohorts.TRUTHS[name], [seed], 500, method)[0]


def known_truths(count):
    header(
        "Truth", *(f"`{method}`: {what}" for method in BOTH.split(",") for what in ("coverage, %", "worst bias, SEs"))
    )
    for name in marker_cohorts.TRUTHS:
        cells = []
        for method in BOTH.split(","):
            with ProcessPoolExecutor() as pool:
                errors = np.array(list(pool.map(partial(errors_of, name, method), range(count))))
            cells += [f"{100 * np.mean(abs(errors) < Z_95):.1f}", f"{abs(np.nanmean(errors, axis=0)).max():.2f}"]
        row(name, *cells)


def set_aside(count):
    header("World, 20,000 people", "`joint` set aside, %", "Prospective: P < 0.05, %")
    for name in ("plain", "ageing", "settling", "terminal"):
        found = many_cohorts(partial(worlds.cohort, name, people=20_000), count)
        row(name, f"{100 * found[4].mean():.0f}", f"{misses(*found[:2], 0):.1f}")


def draw_placebo(placebo, seed):
    return placebo.draw(np.random.default_rng(seed))


def real_markers(count, folder):
    header("Marker", "By lot", "By latest value", "By mean so far", "No estimate")
    for name, (file, options) in REAL.items():
        subjects = folder / "nafld_subjects.csv" if "test" in options else None
        cohort = api.fit(folder / file, subjects, **options, methods="tdcm").cohort
        by_level = Placebo.of(cohort, follows_level=True)
        placebos = Placebo.of(cohort, follows_level=False), *(replace(by_level, hazards=(h,)) for h in by_level.hazards)
        found = [many_cohorts(partial(draw_placebo, placebo), count) for placebo in placebos]
        shares = (f"{misses(*each[:2], 0):.1f} ({misses(*each[2:4], 0):.0f})" for each in found)
        row(name, *shares, f"{sum(np.isnan(each[0]).sum() for each in found)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+", choices=["gao", "worlds", "set-aside", "page", "truths", "real"])
    parser.add_argument("--cohorts", type=int, default=400)
    parser.add_argument("--data", type=Path, default=Path())
    arguments = parser.parse_args()
    tables = {
        "gao": gao,
        "worlds": simulated_worlds,
        "set-aside": set_aside,
        "page": joint_page,
        "truths": known_truths,
    }
    for wanted in arguments.tables:
        (tables | {"real": partial(real_markers, folder=arguments.data)})[wanted](arguments.cohorts)
