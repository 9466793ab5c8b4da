"""The .longsurv file, which docs/project-format.md describes: a zip of JSON, the input files, and NumPy arrays."""

import dataclasses
import io
import json
import os
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from longsurv import __version__
from longsurv.data.files.archive import DAMAGE, open_zip
from longsurv.model.atomic import replacing
from longsurv.model.errors import InputError
from longsurv.model.options import Options
from longsurv.model.project import Project
from longsurv.model.source import Source, read_bytes

FORMAT = 2
_MANIFEST = "project.json"
_field_types = cache(get_type_hints)


def _encode(value: Any, members: dict[str, bytes]) -> Any:
    """As JSON. Files and arrays go into `members`, and leave their names."""
    if isinstance(value, Source):
        members[name := f"data/{value.digest}"] = value.content
        return {"name": value.name, "member": name}
    if isinstance(value, np.ndarray):
        np.save(content := io.BytesIO(), value, allow_pickle=False)
        members[name := f"arrays/{len(members)}.npy"] = content.getvalue()
        return name
    if isinstance(value, Options):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: _encode(getattr(value, field.name), members) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {key: _encode(item, members) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_encode(item, members) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(kind: Any, value: Any, package: zipfile.ZipFile) -> Any:
    """The type expected at each place comes from our own annotations, never from the file."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None and type(None) in parts else _decode(parts[0], value, package)
    if kind is Source:
        return Source.of(value["name"], package.read(value["member"]))
    if origin is np.ndarray:
        return np.load(io.BytesIO(package.read(value)), allow_pickle=False)
    if origin is dict:
        return {key: _decode(parts[1], item, package) for key, item in value.items()}
    if origin is tuple:
        return tuple(_decode(parts[0], item, package) for item in value)
    if isinstance(kind, type) and issubclass(kind, Options):
        return kind.model_validate(value)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{name: _decode(_field_types(kind)[name], item, package) for name, item in value.items()})
    if not (value in parts if parts else isinstance(value, int | float if kind is float else kind)):
        raise TypeError
    return value


def save_project(project: Project, path: str | os.PathLike[str], private: bool = False) -> None:
    """If it fails, any old file stays as it was. A `private` file is for recovery: quick, and the user's alone."""
    members: dict[str, bytes] = {}
    manifest = {"format": FORMAT, "saved_by": __version__, "project": _encode(project, members)}
    method = zipfile.ZIP_STORED if private else zipfile.ZIP_DEFLATED
    with replacing(Path(path), private) as file, zipfile.ZipFile(file, "w", method, compresslevel=1) as package:
        package.writestr(_MANIFEST, json.dumps(manifest, indent=1))
        for name, content in members.items():
            package.writestr(name, content)


def open_project(path: str | os.PathLike[str]) -> Project:
    path = Path(path)
    content = read_bytes(path)
    try:
        package = open_zip(path.name, content)
        manifest = json.loads(package.read(_MANIFEST))
        if manifest["format"] > FORMAT:
            raise InputError(
                f"{path.name} was saved by LongSurv {manifest['saved_by']}, which is newer than this one "
                f"({__version__}). Update LongSurv to open it."
            )
        project: Project = _decode(Project, manifest["project"], package)
    except InputError:
        raise
    except (*DAMAGE, ValueError, TypeError, AttributeError, OSError, RuntimeError):
        raise InputError(f"{path.name} is damaged, or is not a LongSurv project. Open a backup copy.") from None
    return project
