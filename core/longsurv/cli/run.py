"""longsurv run"""

import argparse
from pathlib import Path

from longsurv import api
from longsurv.cli import fit, joint, simulate, variability
from longsurv.cli.flags import add_output, check_outputs, working
from longsurv.model.errors import InputError
from longsurv.model.source import Source

_STUDIES = {
    "fit": ("run", fit.finish),
    "joint": ("joint", joint.finish),
    "variability": ("paper", variability.finish),
    "simulate": ("simulation", simulate.finish),
}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, help="A .longsurv file.")
    add_output(parser)
    parser.add_argument("--study", choices=list(_STUDIES), help="Which analysis. By default, the first with results.")
    simulate.add_workers(parser)
    parser.add_argument("--refit", action="store_true", help="Fit again, even where the saved results are current.")
    parser.add_argument("--replace-data", type=Path, metavar="FILE", help="Use this corrected file for the visits.")
    parser.add_argument("--replace-subjects", type=Path, metavar="FILE", help="Use this one for the subjects table.")


def run(arguments: argparse.Namespace) -> int:
    replacements = [arguments.replace_data, arguments.replace_subjects]
    saved = api.open_project(arguments.project)
    done = (study for study, (result, _) in _STUDIES.items() if getattr(saved, result))
    result, finish = _STUDIES[study := arguments.study or next(done, "fit")]
    if study != "simulate" and (arguments.workers or arguments.scheduler):
        raise InputError("--workers and --scheduler are for a simulation. Add --study simulate, or leave them out.")
    sources = dict(enumerate(saved.sources)) | {at: Source.open(new) for at, new in enumerate(replacements) if new}
    project = saved.with_sources(tuple(sources.values()))
    for path in arguments.out:
        api.check_output(path, data=saved.data_files)
    check_outputs(arguments, project, arguments.project, *replacements)
    if arguments.save and project.sources != saved.sources:
        with working():
            project = api.rerun(project, like=saved)
    elif arguments.refit:
        project = project.without(result)
    return finish(project, arguments)
