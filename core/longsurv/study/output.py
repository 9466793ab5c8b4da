"""Results as reports, files and DataFrames."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from longsurv.export.text import as_csv
from longsurv.model.analysis import Presentation
from longsurv.model.atomic import replacing
from longsurv.model.errors import InputError
from longsurv.model.report import Report
from longsurv.model.run import Results
from longsurv.reporting import models, sections

if TYPE_CHECKING:
    import pandas as pd

FORMATS = (".xlsx", ".csv")


def check_output(path: Path, formats: Iterable[str] = FORMATS, inputs: Iterable[Path | None] = ()) -> None:
    if path.suffix.lower() not in formats:
        raise InputError(f"The name of the output, {path.name}, must end in {' or '.join(formats)}.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"The folder of {path} does not exist. Create it, or choose another.")
    if any(other and other.exists() and path.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")


def report(results: Results, titles: Iterable[str] | None = None, **presentation: Any) -> Report:
    """The options are those of `Presentation`."""
    return sections.report(results, Presentation.of(**presentation), titles)


def to_frame(results: Results) -> "pd.DataFrame":
    """A row per method and term, on the log-ratio scale."""
    import pandas as pd

    return pd.DataFrame(models.estimates(results).columns)


def export(results: Results, path: str | os.PathLike[str], **presentation: Any) -> None:
    """Writes the report as .xlsx, or the estimates as .csv. If it fails, any old file stays as it was."""
    check_output(path := Path(path))
    with replacing(path) as file:
        if path.suffix.lower() == ".csv":
            file.write(as_csv(models.estimates(results)))
        else:
            from longsurv.export.workbook import write_workbook

            write_workbook(report(results, **presentation), file)
