"""Where a result may be written: never over data."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from longsurv.support.errors import InputError

FORMATS = (".xlsx", ".docx", ".csv", ".zip")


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
    data: Collection[tuple[str, str]] = (),
) -> None:
    """Refuses a name that cannot be written, or that is one of the `inputs` or of the `data`.

    `data` has the name and the SHA-256 of each data file. Either is enough: a file may have been renamed or corrected.
    """
    if path.suffix.lower() not in formats:
        raise InputError(f"The name of the output, {path.name}, must end in {' or '.join(formats)}.")
    if not path.resolve().parent.is_dir():
        raise InputError(f"The folder of {path} does not exist. Create it, or choose another.")
    if not path.is_file():
        return
    if any(other and other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path} is the input, and would be overwritten. Choose another name.")
    if data and _digest(path) in (digest for _, digest in data):
        raise InputError(f"{path} holds the data of this analysis, and would be overwritten. Choose another name.")
    if path.resolve().name.casefold() in (name.casefold() for name, _ in data):
        raise InputError(f"{path} has the name of this analysis’s data, and would be overwritten. Choose another name.")
