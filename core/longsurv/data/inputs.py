"""From whatever the user has, a path, a held file or a DataFrame, to tables and a cohort."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Union

from longsurv.data import suggest
from longsurv.data.preview import Preview
from longsurv.data.read import read_file, read_head, read_table, subjects_spec
from longsurv.data.source import Source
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


def read_tables(data: Input, subjects: Input | None, spec: FileSpec) -> Sequence[RawTable]:
    """The visits table and, if there is one, the subjects table: another file, or another sheet of the same."""
    visits = _table(data, spec, "the data")
    if subjects is None and spec.subjects_sheet is None:
        return (visits,)
    return visits, _table(data if subjects is None else subjects, subjects_spec(spec), "the subjects table")


def preview(file: Path | Source, spec: FileSpec, of_subjects: bool = False) -> Preview:
    return suggest.preview(read_head(file, subjects_spec(spec) if of_subjects else spec))
