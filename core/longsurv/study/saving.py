"""Where a result may be written: never over data, and into an existing project only by adding to it."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from longsurv.model.errors import InputError
from longsurv.model.folders import user_folder
from longsurv.model.methods import METHODS
from longsurv.model.project import Project
from longsurv.model.spec import ImportSpec
from longsurv.study.project_file import open_project, save_project

FORMATS = (".xlsx", ".docx", ".csv", ".zip")
_SECONDS_TO_WAIT = 120
_QUESTION = ("marker_name", "log_marker", "followup", "event", "event_value")
_BY_COLUMN = ("label", "unit", "reference")


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def check_output(
    path: Path,
    formats: Iterable[str] = FORMATS,
    inputs: Iterable[Path | None] = (),
    data: Mapping[str, str] | None = None,
) -> None:
    """Refuses a name that cannot be written, or that is one of the `inputs` or of the `data`.

    `data` has the SHA-256 of each data file by its name. Either is enough: a file may have been renamed or corrected.
    """
    if path.suffix.lower() not in formats:
        raise InputError(f"The name of the output, {path.name}, must end in {' or '.join(formats)}.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"The folder of {path} does not exist. Create it, or choose another.")
    if not path.is_file():
        return
    if any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")
    if data and (path.resolve().name.casefold() in map(str.casefold, data) or _digest(path) in data.values()):
        raise InputError(f"{path} holds the data of this analysis, and would be overwritten. Choose another name.")


def _is_same_question(one: ImportSpec, other: ImportSpec) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in _QUESTION)


def project_to_add_to(path: Path, project: Project) -> Project | None:
    """Returns the project that is at `path`, if any, and refuses if saving `project` there would lose something."""
    if not path.exists():
        return None
    remedy = "Choose another name, or say that it may be overwritten."
    try:
        old = open_project(path)
    except InputError:
        raise InputError(f"{path} exists, and cannot be opened as a project to add to. {remedy}", "overwrite") from None
    if old.spec and project.spec:
        if [source.digest for source in old.sources] != [source.digest for source in project.sources]:
            raise InputError(f"{path} is a project of other data. {remedy}", "overwrite")
        if not _is_same_question(old.spec, project.spec):
            raise InputError(f"{path} is a project of another marker or outcome. {remedy}", "overwrite")
    return old


def _combined(old: Project, new: Project) -> Project:
    """Returns `old` with each analysis that `new` has results for, and that analysis's settings."""
    project = old
    if new.spec:
        kept = {name: getattr(old.spec, name) | getattr(new.spec, name) for name in _BY_COLUMN} if old.spec else {}
        project = replace(project, sources=new.sources, spec=new.spec.changed(**kept), presentation=new.presentation)
    if new.run:
        project = replace(project, analysis=new.analysis, run=new.run)
    elif new.joint:
        # The comparison shares these settings, and keeps those that the joint model has no say in.
        own = {name: getattr(new.analysis, name) for name in ("seed", *METHODS["joint"].options)}
        project = replace(
            project, analysis=old.analysis.changed(**own, **old.analysis.adjusting_for(new.analysis.adjust))
        )
    if new.joint:
        project = replace(project, examination=new.examination, joint=new.joint)
    if new.paper:
        project = replace(project, variability=new.variability, paper=new.paper)
    if new.simulation:
        project = replace(project, lab=new.lab, simulation=new.simulation)
    return project


def add_to_project(project: Project, path: Path) -> None:
    """Saves the project's analyses, and keeps those of other kinds in a project of the same data that is there."""
    from filelock import FileLock, Timeout

    # Two commands that add to one project take turns, or the later would undo the earlier.
    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
    try:
        with FileLock(user_folder("locks") / name, timeout=_SECONDS_TO_WAIT):
            old = project_to_add_to(path, project)
            save_project(_combined(old, project) if old else project, path)
    except Timeout:
        raise InputError(f"{path} was not saved, because another LongSurv is still writing it. Try again.") from None
