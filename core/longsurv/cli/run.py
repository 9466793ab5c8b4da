"""longsurv run"""

import argparse
from pathlib import Path

from longsurv import api
from longsurv.cli import fit, joint, simulate, variability
from longsurv.cli.flags import add_output, check_outputs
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
    check_outputs(arguments, arguments.project, *replacements)
    project = api.open_project(arguments.project)
    done = (study for study, (result, _) in _STUDIES.items() if getattr(project, result))
    result, finish = _STUDIES[arguments.study or next(done, "fit")]
    if arguments.refit or any(replacements):
        sources = dict(enumerate(project.sources)) | {
            at: Source.open(new) for at, new in enumerate(replacements) if new
        }
        project = project.with_sources(tuple(sources.values())).without(result)
    return finish(project, arguments)
