"""longsurv variability"""

import argparse
from dataclasses import replace

from longsurv import api
from longsurv.cli.flags import add_data, add_options, add_output, check_outputs, data_of, deliver, given, working
from longsurv.model.analysis import Presentation
from longsurv.model.project import Project
from longsurv.model.variability import Variability


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_data(parser)
    add_options(parser, "design and models", Variability)
    add_options(parser, "report", Presentation, without=("per", "increment"))


def finish(project: Project, arguments: argparse.Namespace) -> int:
    with working():
        project = replace(project, paper=api.write_paper(project))
    deliver(project, api.paper_results(project), ["Main table", "Indices", "Sensitivity", "Checks"], arguments)
    return 0


def run(arguments: argparse.Namespace) -> int:
    settings, presentation = given(arguments, Variability), given(arguments, Presentation)
    project = replace(data_of(arguments), variability=settings, presentation=presentation)
    check_outputs(arguments, project, arguments.file, arguments.subjects)
    api.check_settings(project, "paper")
    return finish(project, arguments)
