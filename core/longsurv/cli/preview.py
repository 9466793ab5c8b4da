"""longsurv preview"""

import argparse
from pathlib import Path

from longsurv import api
from longsurv.cli.flags import add_options, given
from longsurv.data.spec import FileSpec
from longsurv.report.blocks import Report, Row, Section, Table
from longsurv.support.options import as_text


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    add_options(parser, "reading", FileSpec)


def run(arguments: argparse.Namespace) -> int:
    preview = api.preview(arguments.file, given(arguments, FileSpec))
    rows = tuple(
        Row((column.name, column.label, column.unit, column.kind, " | ".join(cell[:24] for cell in column.cells[:4])))
        for column in preview.columns
    )
    roles = "; ".join(f"{role}: {as_text(value)}" for role, value in api.suggest(preview).items() if value)
    notes = (
        f"Sheet {preview.sheet}, of: {', '.join(preview.sheets)}." if preview.sheets else "",
        f"The header is row {preview.header_row}." if preview.header_row else "",
        f"Likely roles: {roles}.",
    )
    header = ("Column", "Label", "Unit", "Kind", "First values")
    table = Table(arguments.file.name, header, rows, tuple(filter(None, notes)), text_columns=len(header))
    print(api.as_text(Report((Section("Preview", (table,)),))))
    return 0
