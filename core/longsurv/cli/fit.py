"""longsurv fit"""

import argparse
from pathlib import Path

from longsurv import api
from longsurv.cli.flags import add_data_files, add_options, given, tell
from longsurv.model.analysis import Analysis, Presentation
from longsurv.model.spec import ImportSpec


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_data_files(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="Write the report (.xlsx) or the estimates (.csv).")
    add_options(parser, "data", ImportSpec)
    add_options(parser, "models", Analysis)
    add_options(parser, "report", Presentation)


def run(arguments: argparse.Namespace) -> int:
    presentation = dict(Presentation.of(**given(arguments, Presentation)))
    if arguments.out:
        api.check_output(arguments.out, inputs=[arguments.file, arguments.subjects])
    with api.telling_of_compilation(tell):
        results = api.fit(
            arguments.file, arguments.subjects, **given(arguments, ImportSpec), **given(arguments, Analysis)
        )
    print(api.as_text(api.report(results, ["Flow", "Overview"], **presentation)))
    if arguments.out:
        api.export(results, arguments.out, **presentation)
    return int(all(fit.failed for fit in results.fits.values()))
