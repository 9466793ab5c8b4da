"""longsurv doctor"""

import argparse

from longsurv import api
from longsurv.cli.outputs import working


def add_flags(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(arguments: argparse.Namespace) -> int:
    with working():
        checkup = api.doctor()
    print(api.as_text(checkup.report))
    return int(not checkup.passed)
