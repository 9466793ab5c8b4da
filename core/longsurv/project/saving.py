"""Adds analyses to a project's file, and loses none that are there."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from longsurv.project.file import open_project, save_project
from longsurv.project.study import Study, new_id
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
    identity = study.name, project.fingerprint_of(study)
    twin = next((old for old in project.studies if (old.name, project.fingerprint_of(old)) == identity), None)
    if twin and source.staleness(source.selecting(study.id).study):
        return project.selecting(twin.id)
    # An ID says nothing between two files, since one may be a copy of the other.
    study = replace(study, id=twin.id if twin else new_id())
    return project.with_study(study).selecting(study.id)


def _combined(old: Project, new: Project, opened: Project | None) -> Project:
    """`old` is in the file now. It may have been edited since it was `opened`, and those edits stand."""
    project = _with_data_of(old, new)
    for study in sorted(new.studies, key=lambda study: study.id == new.selected):
        if opened is None or (before := opened.find(study.id)) is None:
            project = _with_study(project, study, new)
        elif now := old.find(study.id):
            if study.result is not before.result:
                now = replace(now, result=study.result, fingerprint=study.fingerprint)
            project = project.with_study(now).selecting(now.id)
    return project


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


def add_to_project(project: Project, path: Path, opened: Project | None = None) -> None:
    """Saves the project or, if one of the same data is there, adds its studies to that.

    If it was `opened` from that same file, only its new studies and its new results are added.
    """
    with _turn_at(path):
        old = project_to_add_to(path, project)
        save_project(_combined(old, project, opened) if old else project, path)


def update_project(path: Path, change: Callable[[Project], Project]) -> Project:
    """Opens a project, changes it and saves it, and returns it as it then is."""
    with _turn_at(path):
        save_project(project := change(open_project(path)), path)
    return project
