"""From whatever the user has, a path, a held file or a DataFrame, to tables and a cohort."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Union

from longsurv.data import values
from longsurv.data.preview import Preview, Previews
from longsurv.data.read import diagnoses_spec, read_file, read_head, read_table, subjects_spec
from longsurv.data.source import Source, by_role
from longsurv.data.spec import FileSpec
from longsurv.data.table import RawTable

if TYPE_CHECKING:
    import pandas as pd

Input = Union[str, os.PathLike[str], Source, "pd.DataFrame"]


def _table(data: Input, spec: FileSpec, name: str) -> RawTable:
    if isinstance(data, str | os.PathLike):
        return read_file(Path(data), spec)
    if isinstance(data, Source):
        return read_table(data, spec)
    from longsurv.data.files import frame

    return frame.read(name, data)


def read_tables(
    data: Input, subjects: Input | None, spec: FileSpec, diagnoses: Input | None = None
) -> Sequence[RawTable]:
    """Returns the visits and any subjects and diagnoses. Each of those is another file, or a sheet of the first."""
    tables = [_table(data, spec, "the data")]
    if subjects is not None or spec.subjects_sheet:
        tables.append(_table(data if subjects is None else subjects, subjects_spec(spec), "the subjects table"))
    if diagnoses is not None or spec.diagnoses_sheet:
        table = _table(data if diagnoses is None else diagnoses, diagnoses_spec(spec), "the table of diagnoses")
        tables.append(replace(table, holds_diagnoses=True))
    return tables


def preview(file: Path | Source, spec: FileSpec) -> Preview:
    return values.preview(read_head(file, spec))


def previews(files: Sequence[Path | Source], spec: FileSpec) -> Previews:
    visits, subjects, diagnoses = by_role(files)
    return Previews(
        preview(visits, spec),
        preview(subjects or visits, subjects_spec(spec)) if subjects or spec.subjects_sheet else None,
        preview(diagnoses or visits, diagnoses_spec(spec)) if diagnoses or spec.diagnoses_sheet else None,
    )
