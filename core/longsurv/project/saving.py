"""Adds analyses to a project's file, and loses none that are there."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from longsurv.project.file import open_project, save_project
from longsurv.project.study import Study
from longsurv.project.types import Project
from longsurv.support.errors import InputError
from longsurv.support.folders import user_folder
from longsurv.support.options import given_names

_SECONDS_TO_WAIT = 120


def project_to_add_to(path: Path, project: Project) -> Project | None:
    """Returns the project that is at `path`, if any, and refuses if saving `project` there would lose something."""
    if not path.exists():
        return None
    remedy = "Choose another name, or say that it may be overwritten."
    try:
        old = open_project(path)
    except InputError:
        raise InputError(f"{path} exists, and cannot be opened as a project to add to. {remedy}", "overwrite") from None
    digests = [[source.digest for source in each.sources] for each in (old, project)]
    if all(digests) and digests[0] != digests[1]:
        raise InputError(f"{path} is a project of other data. {remedy}", "overwrite")
    return old


def _with_data_of(old: Project, new: Project) -> Project:
    """Returns `old` with any data, labels, units and choices for the report that `new` brings."""
    chosen = {name: getattr(new.presentation, name) for name in given_names(new.presentation)}
    project = replace(old, presentation=old.presentation.changed(**chosen))
    if new.reading is None:
        return project
    if old.reading is None:
        studies = tuple(replace(study, sample=new.study.sample) for study in old.studies)
        return replace(project, sources=new.sources, reading=new.reading, studies=studies)
    words = {name: getattr(old.reading, name) | getattr(new.reading, name) for name in ("label", "unit")}
    return replace(project, reading=old.reading.changed(**words))


def _with_study(project: Project, study: Study, source: Project) -> Project:
    """A study keeps its own rules for reading, and takes the place of one with the same name and settings."""
    if study.sample is None:
        study = replace(study, sample=project.study.sample)
    elif (own := study.reading or source.reading) and project.reading:
        is_same = own.changed(label=project.reading.label, unit=project.reading.unit) == project.reading
        study = replace(study, reading=None if is_same else own)
    if project.find(study.id) is None:
        identity = study.name, project.fingerprint_of(study)
        twins = (old.id for old in project.studies if (old.name, project.fingerprint_of(old)) == identity)
        study = replace(study, id=next(twins, study.id))
    return project.with_study(study).selecting(study.id)


def _combined(old: Project, new: Project, changed: Collection[str]) -> Project:
    project = _with_data_of(old, new)
    for study in sorted(new.studies, key=lambda study: study.id == new.selected):
        if study.id in changed or old.find(study.id) is None:
            project = _with_study(project, study, new)
    return project.selecting(new.selected) if project.find(new.selected) else project


@contextmanager
def _turn_at(path: Path) -> Iterator[None]:
    """Two commands that change one project take turns, or the later would undo the earlier."""
    from filelock import FileLock, Timeout

    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
    try:
        with FileLock(user_folder("locks") / name, timeout=_SECONDS_TO_WAIT):
            yield
    except Timeout:
        raise InputError(f"{path} was not saved, because another LongSurv is still writing it. Try again.") from None


def add_to_project(project: Project, path: Path, changed: Collection[str] = ()) -> None:
    """Saves the project or, if one of the same data is there, adds to that the studies that are new or `changed`."""
    with _turn_at(path):
        old = project_to_add_to(path, project)
        save_project(_combined(old, project, changed) if old else project, path)


def update_project(path: Path, change: Callable[[Project], Project]) -> Project:
    """Opens a project, changes it and saves it, and returns it as it then is."""
    with _turn_at(path):
        save_project(project := change(open_project(path)), path)
    return project
