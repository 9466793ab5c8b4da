"""longsurv preview"""

import argparse
from pathlib import Path

from longsurv import api
from longsurv.cli.flags import add_options, add_other_tables, given
from longsurv.data.preview import Preview
from longsurv.data.source import Source
from longsurv.data.spec import FileSpec
from longsurv.report.blocks import Report, Row, Section, Table
from longsurv.support.options import as_text


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    add_other_tables(parser)
    add_options(parser, "reading", FileSpec)


def _table(name: str, preview: Preview, *more: str) -> Table:
    rows = tuple(
        Row((column.name, column.label, column.unit, column.kind, " | ".join(cell[:24] for cell in column.cells[:4])))
        for column in preview.columns
    )
    notes = (
        f"Sheet {preview.sheet}, of: {', '.join(preview.sheets)}." if preview.sheets else "",
        f"The header is row {preview.header_row}." if preview.header_row else "",
        *more,
    )
    header = ("Column", "Label", "Unit", "Kind", "First values")
    return Table(name, header, rows, tuple(filter(None, notes)), text_columns=len(header))


def run(arguments: argparse.Namespace) -> int:
    diagnoses = arguments.diagnoses and Source.open(arguments.diagnoses, holds_diagnoses=True)
    files = [file for file in (arguments.file, arguments.subjects, diagnoses) if file]
    found = api.previews(files, given(arguments, FileSpec))
    roles = "; ".join(f"{role}: {as_text(value)}" for role, value in api.suggest(found).items() if value)
    standard = api.standard_roles(found)[0]
    notes = f"The names are those of {standard}." if standard else "", f"Likely roles: {roles}."
    tables = [_table(arguments.file.name, found.visits, *notes)]
    others = {"Subjects": found.subjects, "Diagnoses": found.diagnoses}
    tables += [_table(name, preview) for name, preview in others.items() if preview]
    print(api.as_text(Report((Section("Preview", tuple(tables)),))))
    return 0
