"""Uses an installed LongSurv as people do. Run it with that installation’s Python, in an empty folder."""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path

import psutil

DATA = "--id id --time day --marker bili --log-marker --followup futime --event status --event-value 2 --time-unit days"
PROJECT = "mon étude.longsurv"
COMMANDS = f"""
example pbcseq
preview pbcseq.csv
fit pbcseq.csv {DATA} --adjust age,sex --out "résumé 1.xlsx" --out report.docx --out r.zip --save "{PROJECT}"
run "{PROJECT}" --out estimates.csv --out "résumé 1.xlsx" --figures pdf
fit pbcseq.csv {DATA} --methods joint-bayes,rc-bayes,rc-risk-set --out bayes.xlsx --figures png --figure-format png
joint pbcseq.csv {DATA} --competing-value 1 --adjust age --resamples 0 --folds 2 --out joint.xlsx --save joint.longsurv
predict joint.longsurv pbcseq.csv --horizons 1,5 --out risks.csv
variability pbcseq.csv {DATA} --competing-value 1 --model age,sex --model chol --imputations 2 --out paper.docx \
    --figures tiff --figure-format tiff --dpi 72
simulate --preset gao --set subjects=200 --replicates 20 --workers 2 --out lab.xlsx --figures svg --figure-format svg
"""


def check(condition: object, what: str) -> None:
    print("ok  " if condition else "FAIL", what.encode("ascii", "backslashreplace").decode(), flush=True)
    if not condition:
        raise SystemExit(1)


def longsurv(command: str, words: str) -> str:
    started = time.monotonic()
    ended = subprocess.run([command, *shlex.split(words)], capture_output=True, encoding="utf-8", timeout=900)
    printed = ended.stdout + ended.stderr
    if failed := ended.returncode or "fault of its own" in printed or "Traceback" in printed:
        sys.stdout.buffer.write(printed.encode())
    check(not failed, f"longsurv {' '.join(words.replace(DATA, '...').split())} ({time.monotonic() - started:.1f} s)")
    return printed


def use_commands(command: str) -> None:
    check("self-tests passed" in longsurv(command, "doctor"), "the self-test")
    printed = "".join(longsurv(command, line) for line in COMMANDS.strip().splitlines())
    check("–" in printed and "\ufffd" not in printed, "redirected output keeps its dashes")
    check(all(zipfile.is_zipfile(name) for name in ("résumé 1.xlsx", "paper.docx", "lab.xlsx")), "the reports")

    if sys.platform == "win32":
        with Path("estimates.csv").open("rb") as held:
            refused = subprocess.run([command, "run", PROJECT, "--out", held.name], capture_output=True, timeout=900)
            check(b"close it there" in refused.stderr and b"method" in held.read(), "a file in use is left whole")

    import pandas as pd
    import pyreadstat

    visits = pd.read_csv("pbcseq.csv")
    visits.to_excel("données.xlsx", index=False)
    pyreadstat.write_sav(visits, "visits.sav")
    Path("visits.sav").replace("données.sav")
    for name in ("données.xlsx", "données.sav"):
        check("312" in longsurv(command, f"fit {name} {DATA} --methods tdcm"), f"all 312 people in {name}")


def _alive(processes: list[psutil.Process]) -> list[psutil.Process]:
    alive = []
    for process in processes:
        with suppress(psutil.Error):
            alive += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return alive


def _wait(until: Callable[[], object], what: str, meanwhile: Callable[[], object] = lambda: None) -> None:
    deadline = time.monotonic() + 240
    while not until() and time.monotonic() < deadline:
        meanwhile()
        time.sleep(0.02)
    check(until(), what)


def stop_a_command(command: str) -> None:
    words = "simulate --preset gao --set subjects=200 --replicates 100000 --workers 2 --out long.xlsx"
    with subprocess.Popen([command, *words.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as running:
        _wait(Path("long.xlsx.unfinished.longsurv").exists, "a long simulation saves its progress")
        family = psutil.Process(running.pid).children(recursive=True)
        running.send_signal(signal.SIGTERM)
    _wait(lambda: not _alive(family), f"its {len(family)} processes end with it")


def use_window() -> None:
    from PySide6.QtWidgets import QApplication

    from longsurv.methods.analysis import Analysis
    from longsurv.studies.compare.types import CompareSettings
    from longsurv_gui.application import open_window
    from longsurv_gui.engine import jobs
    from longsurv_gui.pages.workspace import VIEWS

    application = QApplication(["longsurv"])
    wait, said = partial(_wait, meanwhile=application.processEvents), [""]
    runs: list[object] = []
    ends: list[object] = []
    window = open_window(application)
    engine = window.engine
    engine.progressed.connect(lambda _, progress: said.append(progress.text))
    try:
        window.filing.open(Path(PROJECT).resolve())
        wait(
            lambda: window.document.project.studies and not engine.has(),
            f"a project opens ({application.platformName()})",
        )
        for title in VIEWS:
            window.workspace.show_page(title)
            application.processEvents()
            wait(lambda: not engine.has(), f"the page {title}")

        project = window.document.project
        endless = project.with_settings(CompareSettings(Analysis.of(methods="joint-bayes", iterations=50_000)))
        engine.submit("endless", jobs.run, endless, on_result=runs.append, lane="fit")
        wait(lambda: re.search("chains at [1-9]", said[-1]), "Stan samples in the worker")
        workers = [child for child in psutil.Process().children(True) if "spawn_main" in " ".join(child.cmdline())]
        started = time.monotonic()
        engine.cancel("endless")
        check(workers and not _alive(workers), f"cancelling ends the worker ({time.monotonic() - started:.2f} s)")
        engine.submit("export after", jobs.export, project, (), Path("after.xlsx").resolve(), on_end=ends.append)
        wait(lambda: ends == [None], "a new worker takes the next job")
        check(not window.windowIcon().pixmap(32).isNull(), "the window has its icon")
    finally:
        window.shut_down()
        sys.excepthook = sys.__excepthook__


def _files() -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in Path(sys.prefix).rglob("*") if path.is_file()}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command")
    parser.add_argument("--precompiled", action="store_true", help="Fail if anything is compiled meanwhile.")
    arguments = parser.parse_args()
    os.environ["LONGSURV_HOME"] = str(Path("home").resolve())
    before = _files()
    use_commands(arguments.command)
    stop_a_command(arguments.command)
    use_window()

    from longsurv.kernels import all_kernels
    from longsurv.support.folders import log_file

    logged = log_file().read_text("utf-8") if log_file().exists() else ""
    check(not logged, f"no fault was logged {logged}")
    check((files("longsurv_resources") / "manual" / "install.md").is_file(), "the manual")
    check(Path(sys.prefix) in Path(all_kernels()[0].py_func.__code__.co_filename).parents, "it is the installed copy")
    if arguments.precompiled:
        cached = [path.name for path in before if path.suffix == ".nbi"]
        missed = [k.__name__ for k in all_kernels() if not any(f".{k.__name__}-" in name for name in cached)]
        check(not missed, f"the installer compiled all {len(all_kernels())} kernels {' '.join(missed)}")
        changed = [path.name for path, stamp in _files().items() if before.get(path) != stamp]
        check(not changed, f"nothing was compiled afterwards {' '.join(changed)}")


if __name__ == "__main__":
    main()
