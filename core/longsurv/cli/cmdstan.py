"""longsurv cmdstan"""

import argparse
from pathlib import Path

from longsurv import api


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", help="CmdStan’s folder, or the conda environment that has it.")


def run(arguments: argparse.Namespace) -> int:
    print(api.cmdstan_status(arguments.folder))
    return 0
