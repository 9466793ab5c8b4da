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
    parser.add_argument("--save", type=Path, metavar="FILE", help=f"Save the data, settings and results ({SUFFIX}).")


def check_outputs(arguments: argparse.Namespace, *inputs: Path | None) -> None:
    """Before any work is done."""
    for path in arguments.out:
        api.check_output(path, inputs=inputs)
    if arguments.save:
        api.check_output(arguments.save, [SUFFIX])


def _mapping(name: str, pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"“{pair}” should have the form KEY=VALUE.", name)
    return {key.strip(): value.strip() for key, value in (pair.split("=", 1) for pair in pairs)}


def given(arguments: argparse.Namespace, options: type[Kind]) -> Kind:
    values = {}
    for name, declared in declarations(options).items():
        if name in arguments:
            value = getattr(arguments, name)
            if declared.kind == "mapping":
                value = _mapping(name, value)
            values[name] = ",".join(value) if declared.kind == "list" else value
    return options.of(**values)


def data_of(arguments: argparse.Namespace) -> Project:
    spec = given(arguments, ImportSpec)
    return Project(tuple(Source.open(path) for path in (arguments.file, arguments.subjects) if path), spec)


@contextmanager
def working() -> Iterator[None]:
    """Tells of compilation; on a terminal, shows progress too."""

    def show(text: str, end: str = "") -> None:
        clear = f"\r{'':<{shutil.get_terminal_size().columns - 1}}\r" * sys.stderr.isatty()
        print(clear + text, end=end, file=sys.stderr, flush=True)

    listener = (
        (lambda state: show(state.text[: shutil.get_terminal_size().columns - 1])) if sys.stderr.isatty() else None
    )
    with api.telling_of_compilation(lambda text: show(text, "\n")), progress.listening(listener):
        try:
            yield
        finally:
            show("")


def deliver(project: Project, results: "api.Outcome", printed: list[str], arguments: argparse.Namespace) -> None:
    """Prints these sections, and writes whatever was asked for."""
    presentation = dict(project.presentation)
    print(api.as_text(api.report(results, printed, **presentation)))
    if arguments.save:
        api.save_project(project, arguments.save)
    for path in arguments.out:
        api.export(results, path, **presentation)
    if arguments.figures:
        api.export_figures(results, arguments.figures, **presentation)
