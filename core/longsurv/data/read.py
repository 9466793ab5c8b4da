"""Chooses the reader for a file. Each is imported when needed, to keep start-up short."""

from dataclasses import replace
from pathlib import Path

from longsurv.data.source import SUFFIXES, Source, read_bytes
from longsurv.data.spec import FileSpec
from longsurv.data.table import RawTable
from longsurv.support.threads import pool

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def _read(name: str, content: bytes, spec: FileSpec, head_only: bool) -> RawTable:
    suffix = Path(name).suffix.lower()
    if suffix in SUFFIXES["statistical"]:
        from longsurv.data.files import statistical

        return statistical.read(name, content, suffix, spec.encoding, head_only)
    # Going by content, since hospital systems give the name .xls to text.
    if content[:4] in _WORKBOOK_STARTS:
        from longsurv.data.files import workbook

        return workbook.read(name, content, spec, head_only)
    from longsurv.data.files import delimited

    return delimited.read(name, content, spec, head_only)


def read_table(source: Source, spec: FileSpec) -> RawTable:
    return replace(_read(source.name, source.content, spec, head_only=False), digest=source.digest)


def read_file(path: Path, spec: FileSpec) -> RawTable:
    """Reads a file that nobody needs to keep. Its digest is taken meanwhile, on another core."""
    content = read_bytes(path)
    source = pool().submit(Source.of, path.name, content)
    return replace(_read(path.name, content, spec, head_only=False), digest=source.result().digest)


def read_head(file: Path | Source, spec: FileSpec) -> RawTable:
    """Returns the first rows, as the whole read would give them."""
    if isinstance(file, Source):
        return _read(file.name, file.content, spec, head_only=True)
    content = read_bytes(file, 2**20)
    # How text past ASCII is decoded depends on all of the file.
    if file.suffix.lower() in SUFFIXES["statistical"] or content.startswith(_WORKBOOK_STARTS) or not content.isascii():
        content = read_bytes(file)
    return _read(file.name, content, spec, head_only=True)


def subjects_spec(spec: FileSpec) -> FileSpec:
    return FileSpec(sheet=spec.subjects_sheet, header_row=spec.subjects_header_row, encoding=spec.encoding)


def diagnoses_spec(spec: FileSpec) -> FileSpec:
    return FileSpec(sheet=spec.diagnoses_sheet, encoding=spec.encoding)
