"""longsurv joint"""

import argparse
from dataclasses import replace

from longsurv import api
from longsurv.cli.flags import add_data, add_options, add_output, check_outputs, data_of, deliver, given, working
from longsurv.model.analysis import Analysis, Presentation
from longsurv.model.joint_study import YOUR_MODEL, Examination
from longsurv.model.methods import METHODS
from longsurv.model.project import Project


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_data(parser)
    add_options(
        parser,
        "model",
        Analysis,
        without=set(Analysis.model_fields) - {"adjust", "seed", "landmarks", *METHODS["joint"].options},
    )
    add_options(parser, "examination", Examination)
    add_options(parser, "report", Presentation)


def finish(project: Project, arguments: argparse.Namespace) -> int:
    with working():
        *_, run = api.examine_joint(project)
    project = replace(project, joint=run)
    deliver(project, api.joint_results(project), ["Model", "Models compared", "Accuracy"], arguments)
    return int(run.fits[YOUR_MODEL].failed)


def run(arguments: argparse.Namespace) -> int:
    analysis, examination = given(arguments, Analysis), given(arguments, Examination)
    project = replace(
        data_of(arguments), analysis=analysis, examination=examination, presentation=given(arguments, Presentation)
    )
    check_outputs(arguments, project, arguments.file, arguments.subjects)
    api.check_settings(project, "joint")
    return finish(project, arguments)
