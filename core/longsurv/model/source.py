"""An input file, held whole so that results never depend on what later happens to it on disk."""

import hashlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Self

import numpy as np

from longsurv.model.errors import InputError

Content = bytes | memoryview
MOST_ROWS = 25_000_000
MOST_BYTES = 4 * 2**30
_BLOCK = 2**22
SUFFIXES = {
    "text": (".csv", ".tsv", ".txt", ".tab", ".dat"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "statistical": (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"),
}


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} is past the limit of {MOST_ROWS:,} rows or {MOST_BYTES // 2**30} GB of data. "
        "Save a copy with only the rows and columns that the analysis needs."
    )


@contextmanager
def _opened(path: Path) -> Iterator[BufferedReader]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise too_large(path.name)
        with path.open("rb") as file:
            yield file
    except OSError as failure:
        raise InputError(f"{path} could not be opened: {failure.strerror}.") from None


def read_bytes(path: Path, most: int = -1) -> bytes:
    with _opened(path) as file:
        return file.read(most)


@contextmanager
def passing_through(path: Path) -> Iterator[tuple[Content, Callable[[], str]]]:
    """A file that need not be kept, and a call that gives its digest, which is being taken meanwhile.

    NumPy asks for huge pages, which fill three times as quickly as a `bytes` of that size.
    """
    digest = hashlib.sha256()
    with ThreadPoolExecutor(1) as hasher:
        with _opened(path) as file:
            content, filled = np.empty(path.stat().st_size, np.uint8).data, 0
            while count := file.readinto(content[filled : filled + _BLOCK]):
                hasher.submit(digest.update, content[filled : (filled := filled + count)])
        yield content[:filled], hasher.submit(digest.hexdigest).result


@dataclass(frozen=True)
class Source:
    name: str
    digest: str
    content: bytes = field(repr=False, compare=False)

    @classmethod
    def of(cls, name: str, content: bytes) -> Self:
        return cls(name, hashlib.sha256(content).hexdigest(), content)

    @classmethod
    def open(cls, path: Path) -> Self:
        return cls.of(path.name, read_bytes(path))
