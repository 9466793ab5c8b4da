"""longsurv example"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

from longsurv import api
from longsurv.cli.main import flag
from longsurv.project.example_list import EXAMPLES
from longsurv.support.atomic import replacing
from longsurv.support.errors import InputError


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=list(EXAMPLES))


def run(arguments: argparse.Namespace) -> int:
    source, example = api.example(arguments.name), EXAMPLES[arguments.name]
    path = Path(source.name)
    if path.exists() and path.read_bytes() != source.content:
        raise InputError(f"Another {path} is already in this folder. Move it, or work in another folder.")
    with replacing(path) as file:
        file.write(source.content)
    words = ["longsurv", "fit", source.name]
    for name, value in example.options.items():
        if isinstance(value, dict):
            words += [word for key, text in value.items() for word in (flag(name), f"{key}={text}")]
        else:
            words += [flag(name)] if value is True else [flag(name), value]
    command = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    print(f"{example.description}\nSaved as {path}. To analyse it:\n\n{command}")
    return 0
