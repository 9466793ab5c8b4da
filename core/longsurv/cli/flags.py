"""Flags made from the declarations of options."""

import argparse
import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from longsurv import api
from longsurv.cli.main import flag
from longsurv.model import progress
from longsurv.model.errors import InputError
from longsurv.model.options import Options, declarations
from longsurv.model.project import SUFFIX, Project
from longsurv.model.source import Source
from longsurv.model.spec import ImportSpec

Kind = TypeVar("Kind", bound=Options)
_OUT = (
    "Write the report (.xlsx, .docx), the estimates (.csv), or the analysis data with an R script (.zip). Repeatable."
)
_SAVE = f"Save the data, settings and results ({SUFFIX}), or add them to a project of the same data."


class Once(argparse.Action):
    """Stores a flag's value, and refuses a second that differs, since only one of them could be used."""

    def __call__(
        self, parser: Any, namespace: argparse.Namespace, value: Any, option_string: str | None = None
    ) -> None:
        earlier = getattr(namespace, self.dest, None)
        if earlier not in (None, self.default, value):
            raise InputError(f"{option_string} takes one value, and was given both “{earlier}” and “{value}”.")
        setattr(namespace, self.dest, value)


def add_options(
    parser: argparse.ArgumentParser, title: str, options: type[Options], without: Collection[str] = ()
) -> None:
    # argparse would take -99,-88 for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    group = parser.add_argument_group(title)
    for name, declared in declarations(options).items():
        shapes: dict[str, dict[str, Any]] = {
            "switch": {"action": "store_true"},
            "choice": {"choices": declared.choices},
            "mapping": {"action": "append", "metavar": "KEY=VALUE"},
            "list": {"action": "append", "metavar": "A,B"},
            "lists": {"action": "append", "metavar": "A,B"},
            "text": {"metavar": "VALUE"},
        }
        help_text = declared.description.replace("%", "%%")
        if name not in without:
            group.add_argument(flag(name), default=argparse.SUPPRESS, help=help_text, **shapes[declared.kind])


def add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="A text, Excel, OpenDocument, SPSS, Stata or SAS file.")
    parser.add_argument("--subjects", type=Path, metavar="FILE", help="A second table, with one row per person.")
    add_options(parser, "data", ImportSpec)


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, action="append", default=[], metavar="FILE", help=_OUT)
    parser.add_argument("--figures", type=Path, metavar="FOLDER", help="Write each figure, with the data behind it.")
    parser.add_argument("--save", type=Path, metavar="FILE", help=_SAVE)
    parser.add_argument("--overwrite", action="store_true", help="Let --save replace whatever is there.")


def _is_same_file(one: Path | None, other: Path | None) -> bool:
    return one is not None and other is not None and one.exists() and other.exists() and one.samefile(other)


def check_outputs(arguments: argparse.Namespace, project: Project, *inputs: Path | None) -> None:
    """Refuses, before any work is done, an output that could not be written or that would destroy something."""
    for path in arguments.out:
        api.check_output(path, inputs=inputs, data=project.data_files)
    for name in ("figure_format", "dpi"):
        if name in arguments and not (arguments.figures or arguments.save):
            raise InputError(f"{flag(name)} is for the files that --figures writes. Add that, or leave it out.")
    if arguments.overwrite and not arguments.save:
        raise InputError("--overwrite is for the project that --save writes. Add that, or leave it out.")
    if arguments.save:
        api.check_output(arguments.save, [SUFFIX])
        if not _replaces(arguments):
            api.project_to_add_to(arguments.save, project)


def _replaces(arguments: argparse.Namespace) -> bool:
    """Returns whether --save may replace its target. New data for a project are meant to replace the old."""
    has_new_data = getattr(arguments, "replace_data", None) or getattr(arguments, "replace_subjects", None)
    return bool(arguments.overwrite or (has_new_data and _is_same_file(arguments.save, arguments.project)))


def _mapping(name: str, pairs: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in pairs:
        key, sign, value = (part.strip() for part in pair.partition("="))
        if not sign:
            raise InputError(f"“{pair}” should have the form KEY=VALUE.", name)
        if found.setdefault(key, value) != value:
            raise InputError(f"“{key}” was given both “{found[key]}” and “{value}”. Give it once.", name)
    return found


def given_values(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    values = {}
    for name, declared in declarations(options).items():
        if name in arguments:
            value = getattr(arguments, name)
            if declared.kind == "mapping":
                value = _mapping(name, value)
            values[name] = ",".join(value) if declared.kind == "list" else value
    return values


def given(arguments: argparse.Namespace, options: type[Kind]) -> Kind:
    return options.of(**given_values(arguments, options))


def data_of(arguments: argparse.Namespace) -> Project:
    spec = given(arguments, ImportSpec)
    return Project(tuple(Source.open(path) for path in (arguments.file, arguments.subjects) if path), spec)


@contextmanager
def working() -> Iterator[None]:
    """Tells of compilation; on a terminal, shows progress too."""

    def tell(text: str, end: str = "") -> None:
        clear = f"\r{'':<{shutil.get_terminal_size().columns - 1}}\r" * sys.stderr.isatty()
        print(clear + text, end=end, file=sys.stderr, flush=True)

    listener = (
        (lambda state: tell(state.text[: shutil.get_terminal_size().columns - 1])) if sys.stderr.isatty() else None
    )
    with api.telling_of_compilation(lambda text: tell(text, "\n")), progress.listening(listener):
        try:
            yield
        finally:
            tell("")


def write_outputs(project: Project, results: "api.Outcome", arguments: argparse.Namespace) -> None:
    if arguments.save and _replaces(arguments):
        api.save_project(project, arguments.save)
    elif arguments.save:
        api.add_to_project(project, arguments.save)
    for path in arguments.out:
        api.export(results, path, **api.applicable(project.presentation, results))
    if arguments.figures:
        api.export_figures(results, arguments.figures, **api.applicable(project.presentation, results))


def show(project: Project, results: "api.Outcome", titles: list[str]) -> None:
    print(api.as_text(api.report(results, titles, **api.applicable(project.presentation, results))))


def deliver(project: Project, results: "api.Outcome", printed: list[str], arguments: argparse.Namespace) -> None:
    """Writes whatever was asked for, and then prints these sections, so that a reader who stops early costs no file."""
    write_outputs(project, results, arguments)
    show(project, results, printed)
