"""longsurv simulate"""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from longsurv import api
from longsurv.cli.flags import add_options, add_output, check_outputs, given, given_values, show, working, write_outputs
from longsurv.cli.main import flag
from longsurv.model.analysis import Presentation
from longsurv.model.errors import InputError
from longsurv.model.lab import PRESETS, Lab
from longsurv.model.project import SUFFIX, Project


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--workers", type=int, choices=range(1, 257), metavar="N", help="Processes; by default, all cores."
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Send the replicates to this Dask cluster.")


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_options(parser, "study", Lab)
    add_workers(parser)
    parser.add_argument(
        "--project", type=Path, metavar="FILE", help="The saved project that placebo or my-study is of."
    )
    parser.add_argument("--cohort", type=Path, metavar="FILE", help="Only save one generated cohort, as .csv.")
    add_options(parser, "report", Presentation, without=("per", "increment", "person_level"))


def finish(project: Project, arguments: argparse.Namespace) -> int:
    """Progress is kept beside the first output until the end, so that the same command resumes if cut short."""
    target = next(filter(None, [*arguments.out, arguments.save]), None)
    checkpoint = target and target.with_name(f"{target.name}.unfinished{SUFFIX}")
    if checkpoint and checkpoint.exists():
        with suppress(InputError):
            project = replace(project, simulation=api.open_project(checkpoint).simulation)
    with working():
        for run in api.run_lab(project, arguments.workers, arguments.scheduler):
            if checkpoint:
                api.save_project(Project(lab=project.lab, simulation=run), checkpoint, private=True)
    write_outputs(project.with_simulation(run), run, arguments)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    show(project, run, ["Summary"])
    return 0


def run(arguments: argparse.Namespace) -> int:
    lab = given(arguments, Lab)
    if arguments.cohort:
        for name in (
            "out",
            "figures",
            "save",
            "project",
            "workers",
            "scheduler",
            "replicates",
            "methods",
            "lead_in_only",
        ):
            if getattr(arguments, name, None):
                raise InputError(f"--cohort only saves one cohort, so it has no use for {flag(name)}.")
        api.save_cohort(lab, arguments.cohort, arguments.overwrite)
        return 0
    if arguments.project and PRESETS[lab.preset].generator and not arguments.save:
        raise InputError(f"The preset {lab.preset} does not use a project. Choose placebo or my-study.", "project")
    project = api.open_project(arguments.project) if arguments.project else Project()
    presentation = project.presentation.changed(**given_values(arguments, Presentation))
    project = replace(project, lab=lab, presentation=presentation)
    check_outputs(arguments, project, arguments.project)
    return finish(project, arguments)
