"""What the commands that run a study write and print."""

import argparse
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from longsurv import api
from longsurv.cli.main import flag
from longsurv.project.types import SUFFIX, Project
from longsurv.support import progress
from longsurv.support.errors import InputError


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
    if getattr(arguments, "name", None) and not arguments.save:
        raise InputError("--name is for the analysis that --save writes. Add that, or leave it out.")
    if arguments.save:
        api.check_output(arguments.save, [SUFFIX])
        if not _replaces(arguments):
            api.project_to_add_to(arguments.save, project)


def _replaces(arguments: argparse.Namespace) -> bool:
    """Returns whether --save may replace its target. New data for a project are meant to replace the old."""
    has_new_data = any(getattr(arguments, f"replace_{table}", None) for table in ("data", "subjects", "diagnoses"))
    return bool(arguments.overwrite or (has_new_data and _is_same_file(arguments.save, arguments.project)))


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


def save(project: Project, arguments: argparse.Namespace, opened: Project | None = None) -> None:
    """`opened` is the command's project as it was when the command began."""
    if arguments.save and _replaces(arguments):
        api.save_project(project, arguments.save)
    elif arguments.save:
        is_own_file = _is_same_file(arguments.save, getattr(arguments, "project", None))
        api.add_to_project(project, arguments.save, opened if is_own_file else None)


def write_outputs(
    project: Project, ids: Sequence[str], arguments: argparse.Namespace, opened: Project | None = None
) -> None:
    """Saves the project, and writes the studies with these IDs."""
    save(project, arguments, opened)
    if arguments.out or arguments.figures:
        results = api.results_of(project, ids)
        # A project may remember a wish for person-level data, but each command must state its own.
        options = api.applicable(project.presentation, results) | {"person_level": "person_level" in arguments}
        for path in arguments.out:
            api.export(results, path, **options)
        if arguments.figures:
            api.export_figures(results, arguments.figures, **options)


def show(project: Project, ids: Sequence[str]) -> None:
    for id in ids:
        results, titles = api.results_of(project, [id]), project.selecting(id).study.settings.printed
        if len(ids) > 1:
            print(f"== {api.printable(project.titles[id])} ==\n")
        print(api.as_text(api.report(results, titles, **api.applicable(project.presentation, results))))
        if id != ids[-1]:
            print()


def deliver(project: Project, ids: Sequence[str], arguments: argparse.Namespace, opened: Project | None = None) -> None:
    """Writes whatever was asked for and then prints, so that a reader who stops early costs no file."""
    write_outputs(project, ids, arguments, opened)
    show(project, ids)
