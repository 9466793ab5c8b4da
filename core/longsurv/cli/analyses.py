"""longsurv analyses"""

import argparse
import sys
from pathlib import Path
from typing import Any

from longsurv import api
from longsurv.cli.flags import add_options, given_values
from longsurv.data.spec import DataSpec, ImportSpec, OutcomeSpec, SampleSpec, wide_name
from longsurv.project.types import Project
from longsurv.report.blocks import Report, Row, Table
from longsurv.support.errors import InputError
from longsurv.support.options import as_text, split_names

_ACTIONS = {
    "duplicate": "Add a copy of this analysis, with any changes that are given.",
    "change": "Change this analysis’s name, marker, outcome, people or clock.",
    "delete": "Delete this analysis and its results.",
}
_ANSWERS = (
    "accept",
    "missing",
    "missing_in",
    "split",
    "convert",
    "only_unit",
    "carried",
    "blank_status",
    "disagreeing",
)
_OF_A_GRID = ("entry", "age_scale", "filter", "strata", "cluster", "wide_times")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("project", type=Path, help="A .longsurv file. With no flag, its analyses are listed.")
    actions = parser.add_mutually_exclusive_group()
    for action, words in _ACTIONS.items():
        actions.add_argument(f"--{action}", metavar="ANALYSIS", help=f"{words} Give its name or number.")
    parser.add_argument("--name", metavar="TEXT", help="Its new name.")
    parser.add_argument("--outcome", metavar="NAME", help="One of the project’s outcomes; or define one with --event.")
    parser.add_argument("--no-log", action="store_true", help="Do not take the log of the marker.")
    add_options(parser, "sample", SampleSpec)
    others = set(ImportSpec.model_fields) - set(_ANSWERS)
    add_options(parser, "answers to the data check, which hold for all analyses", ImportSpec, others)


def _of_marker(values: dict[str, Any], spec: DataSpec) -> dict[str, Any]:
    """A wide table's marker is its columns, and goes by their name."""
    if "markers" in values:
        names, is_first_named = split_names(values["markers"]), {"marker", "test", "wide"} & set(values)
        logged = [own.marker_choice for own in spec.by_marker if own.log_marker and own.marker_choice in names]
        # A list alone takes the place of all the markers. Those that stay keep their logs.
        if names and not is_first_named:
            first = spec.changed(markers=(), log=()).with_marker(names[0])
            values = {"marker": first.marker, "test": first.test, "wide": first.wide, "log_marker": False} | values
            return {"log": logged} | values
        values = {"log": [name for name in logged if name != spec.marker_choice]} | values
    if "wide" in values:
        return {"marker": wide_name(as_text(values["wide"]))} | values
    if spec.wide and "marker" in values:
        raise InputError("This table has a column for each visit. Choose the marker by its columns.", "wide")
    return values


def _of_outcome(values: dict[str, Any], spec: DataSpec) -> dict[str, Any]:
    """Another event has neither the old one's name nor its competing event, and may end at another time."""
    if values.get("event", spec.event) not in ("", spec.event) and "followup" not in values:
        raise InputError(f"Say which exit time goes with “{values['event']}”.", "followup")
    optional = {name: own.default for name, own in OutcomeSpec.model_fields.items() if not own.is_required()}
    if "event_time" in values:
        return optional | {"end": spec.end} | values
    if {"event", "event_value", "endpoint"} & set(values):
        return optional | {name: getattr(spec, name) for name in ("event", "event_value", "end", "endpoint")} | values
    return values


def _changed(project: Project, arguments: argparse.Namespace) -> Project:
    values, spec = given_values(arguments, SampleSpec), project.spec
    if arguments.no_log:
        values["log_marker"] = False
    if arguments.outcome:
        if (outcome := project.all_outcomes.get(arguments.outcome)) is None:
            raise InputError(f"The project’s outcomes are: {', '.join(project.all_outcomes)}.", "outcome")
        values = dict(outcome) | values
    if values and (spec is None or not project.study.uses_data):
        raise InputError("This analysis does not use the project’s data, so it has no sample to change.")
    if project.study.settings.chooses_marker_and_outcome and set(values) - set(_OF_A_GRID):
        raise InputError("A grid has its own markers and outcomes. Save another with longsurv grid.")
    answers = given_values(arguments, ImportSpec)
    if spec and (values or answers):
        changes = _of_marker(_of_outcome(values, spec), spec)
        for name, answer in answers.items():
            changes |= (
                {name: getattr(spec, name) | answer} if isinstance(answer, dict) else spec.answering(name, answer)
            )
        before, project = project, project.with_spec(spec.changed(**changes))
        api.overview(project)
        if text := project.side_effects(before):
            print(api.printable(text), file=sys.stderr)
    return project if arguments.name is None else project.renaming(arguments.name)


def _edited(project: Project, arguments: argparse.Namespace) -> Project:
    project = project.selecting(project.named(arguments.delete or arguments.duplicate or arguments.change).id)
    if arguments.delete:
        return project.deleting()
    return _changed(project.duplicating() if arguments.duplicate else project, arguments)


def run(arguments: argparse.Namespace) -> int:
    has_changes = given_values(arguments, DataSpec) or arguments.outcome or arguments.no_log or arguments.name
    if has_changes and not (arguments.change or arguments.duplicate):
        raise InputError("Say which analysis to change, with --change or --duplicate.")
    if any(getattr(arguments, action) for action in _ACTIONS):
        project = api.update_project(arguments.project, lambda saved: _edited(saved, arguments))
    else:
        project = api.open_project(arguments.project)
    rows = tuple(
        Row((str(number), title, study.description, "to be run" if project.staleness(study) else "current"))
        for number, (study, title) in enumerate(zip(project.studies, project.titles.values(), strict=True), 1)
    )
    table = Table(f"The analyses of {project.name}", ("No.", "Name", "Of", "Results"), rows, text_columns=4)
    print(api.as_text(Report.of({"Analyses": [table]})))
    return 0
