"""Flags made from the declarations of options."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

from longsurv.cli.main import flag
from longsurv.model.errors import InputError
from longsurv.model.options import Options, declarations


def add_options(parser: argparse.ArgumentParser, title: str, options: type[Options]) -> None:
    # argparse would take -99,-88 for a flag.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    group = parser.add_argument_group(title)
    for name, declared in declarations(options).items():
        shapes: dict[str, dict[str, Any]] = {
            "switch": {"action": "store_true"},
            "choice": {"choices": declared.choices},
            "mapping": {"action": "append", "metavar": "KEY=VALUE"},
            "list": {"action": "append", "metavar": "A,B"},
            "text": {"metavar": "VALUE"},
        }
        help_text = declared.description.replace("%", "%%")
        group.add_argument(flag(name), default=argparse.SUPPRESS, help=help_text, **shapes[declared.kind])


def add_data_files(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="A text, Excel, OpenDocument, SPSS, Stata or SAS file.")
    parser.add_argument("--subjects", type=Path, metavar="FILE", help="A second table, with one row per person.")


def _mapping(name: str, pairs: list[str]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"“{pair}” should have the form KEY=VALUE.", name)
    return {key.strip(): value.strip() for key, value in (pair.split("=", 1) for pair in pairs)}


def given(arguments: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    values = {}
    for name, declared in declarations(options).items():
        if name in arguments:
            value = getattr(arguments, name)
            if declared.kind == "mapping":
                value = _mapping(name, value)
            values[name] = ",".join(value) if declared.kind == "list" else value
    return values


def tell(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
