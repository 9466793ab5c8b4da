"""longsurv fit"""

import argparse
from dataclasses import replace

from longsurv import api
from longsurv.cli.flags import add_data, add_options, add_output, check_outputs, data_of, deliver, given, working
from longsurv.model.analysis import Analysis, Presentation
from longsurv.model.project import Project


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_data(parser)
    add_options(parser, "models", Analysis)
    add_options(parser, "report", Presentation)


def finish(project: Project, arguments: argparse.Namespace) -> int:
    """Fits what is not current, prints the comparison and writes the outputs."""
    with working():
        *_, run = api.compare(project)
    project = replace(project, run=run)
    deliver(project, api.comparison_results(project), ["Flow", "Overview"], arguments)
    return int(all(fit.failed for fit in run.fits.values()))


def run(arguments: argparse.Namespace) -> int:
    analysis, presentation = given(arguments, Analysis), given(arguments, Presentation)
    project = replace(data_of(arguments), analysis=analysis, presentation=presentation)
    check_outputs(arguments, project, arguments.file, arguments.subjects)
    api.check_settings(project, "comparison")
    return finish(project, arguments)
