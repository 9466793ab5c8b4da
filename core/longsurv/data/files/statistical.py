"""SPSS, Stata and SAS files, with their labels and dates. User-defined missing values arrive as missing."""

import io
from dataclasses import replace
from typing import Any

import pyreadstat

from longsurv.data.files.frame import from_frame, spelled
from longsurv.data.files.layout import HEAD_ROWS
from longsurv.data.table import Table
from longsurv.model.errors import InputError
from longsurv.model.source import MOST_BYTES, MOST_ROWS, too_large

_READERS: dict[str, Any] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read(name: str, content: bytes, suffix: str, encoding: str | None, head_only: bool = False) -> Table:
    def load(**options: object) -> Any:
        return _READERS[suffix](io.BytesIO(content), encoding=encoding, **options)

    try:
        _, about = load(metadataonly=True)
        rows = about.number_rows or 0
        if rows > MOST_ROWS or 8 * rows * about.number_columns > 2 * MOST_BYTES:
            raise too_large(name)
        frame, about = load(row_limit=HEAD_ROWS if head_only else 0)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as failure:
        raise InputError(f"{name} could not be read as a {suffix} file: {failure}.", "encoding") from None
    table = from_frame(name, frame, about.column_names_to_labels)
    labelled = {
        key: replace(table.columns[key], value_labels={spelled(code): str(text) for code, text in labels.items()})
        for key, labels in about.variable_value_labels.items()
    }
    return replace(table, columns=table.columns | labelled)
