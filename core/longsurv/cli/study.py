"""The command of any study that analyses a file, such as `longsurv fit`. Its flags come from the study's settings."""

import argparse
from dataclasses import replace
from pathlib import Path

from longsurv import api
from longsurv.cli.flags import add_name, add_options, add_other_tables, add_output, given, given_values
from longsurv.cli.outputs import check_outputs, deliver, working
from longsurv.data.source import open_sources
from longsurv.data.spec import DataSpec
from longsurv.project.types import Project
from longsurv.report.presentation import Presentation
from longsurv.studies.kind import StudyKind
from longsurv.studies.settings import parse
from longsurv.support.options import Options


def add_flags(parser: argparse.ArgumentParser) -> None:
    kind: StudyKind = parser.get_default("kind")
    parser.add_argument("file", type=Path, help="A text, Excel, OpenDocument, SPSS, Stata or SAS file.")
    add_other_tables(parser)
    add_output(parser)
    add_name(parser)
    # Where two groups declare one option, such as the seed, one flag serves both.
    without = set(kind.settings.without_flags)
    groups: dict[str, type[Options]] = {"data": DataSpec, **kind.settings.parts(), "report": Presentation}
    for title, options in groups.items():
        add_options(parser, title, options, without)
        without |= set(options.model_fields)


def run(arguments: argparse.Namespace) -> int:
    kind: StudyKind = arguments.kind
    values = given_values(arguments, DataSpec)
    for options in kind.settings.parts().values():
        values |= given_values(arguments, options)
    spec, settings = parse(kind.settings, values)
    presentation = given(arguments, Presentation)
    sources = open_sources(arguments.file, arguments.subjects, arguments.diagnoses)
    project = replace(Project.of(sources, spec, kind.key, settings), presentation=presentation)
    project = project.renaming(arguments.name or "")
    check_outputs(arguments, project, arguments.file, arguments.subjects, arguments.diagnoses)
    with working():
        api.check_settings(project)
        project = api.brought_up_to_date(project, [project.selected])
    deliver(project, [project.selected], arguments)
    return int(api.failed(project))
