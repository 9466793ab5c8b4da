"""The entry point."""

import argparse
import atexit
import gc
import io
import os
import shlex
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from longsurv import __version__
from longsurv.studies.registry import KINDS
from longsurv.support.errors import NO_MEMORY, InputError, describe_fault

_COMMANDS = {
    **{kind.command: kind.summary for kind in KINDS.values()},
    "predict": "Give each person in a file their risk, from a project’s joint model.",
    "run": "Write the report of a saved project’s analyses, with no window.",
    "analyses": "List a project’s analyses; or duplicate, change, rename or delete one.",
    "preview": "Show how a file is read: its sheets, columns and first rows.",
    "cmdstan": "Say whether CmdStan was found, or remember where it is.",
    "doctor": "Report versions, and test the installation against stored reference values.",
    "example": "Save a bundled example, and print the command that analyses it.",
}


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def _explain(error: InputError) -> str:
    text = f"{error.text} See {flag(error.option)}." if error.option and not error.choices else error.text
    answers = [
        f"\n  {flag(option)} {shlex.quote(choice):<12} {words}" for (option, choice), words in error.answers.items()
    ]
    lead = "Or add" if text != error.text else "Add"
    return f"{text} {lead}{' one of' * (len(answers) > 1)}:{''.join(answers)}" if answers else text


def _parser(command: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="longsurv",
        description="Does a repeated marker’s level, trend or variability predict an outcome?",
        epilog="With no command, or with only the name of a file, the window opens.",
    )
    parser.add_argument("--version", action="version", version=f"LongSurv {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == command:
            # A kind of study needs no command of its own, unless it does more than analyse a file.
            module = import_module(f"longsurv.cli.{name if find_spec(f'longsurv.cli.{name}') else 'study'}")
            subparser.set_defaults(kind=next((kind for kind in KINDS.values() if kind.command == name), None))
            subparser.register("action", None, import_module("longsurv.cli.flags").Once)
            module.add_flags(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # Our matrices are tall and thin. BLAS threads gain nothing on them, and spin against our own threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage; sweeping them, then and at exit, took a quarter of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would write a pipe in a code page that has no minus sign.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")
    # So that a polite kill unwinds as Ctrl+C does, and leaves no temporary file.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not arguments or (len(arguments) == 1 and arguments[0] not in _COMMANDS and Path(arguments[0]).is_file()):
            from longsurv_gui.application import launch

            return launch(Path(arguments[0]) if arguments else None)
        parsed = _parser(arguments[0]).parse_args(arguments)
        code = int(parsed.run(parsed))
        sys.stdout.flush()
        return code
    except InputError as error:
        from longsurv import api

        print(f"longsurv: {api.printable(_explain(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Whoever read our output has stopped, as `head` does. Python would complain of it again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError:
        print(f"longsurv: {NO_MEMORY}", file=sys.stderr)
        return 3
    except OSError as failure:
        print(f"longsurv: The system reported: {failure.strerror or type(failure).__name__}.", file=sys.stderr)
        return 3
    except Exception as fault:
        print(
            f"longsurv: {describe_fault(fault)} Its place is in the log that `longsurv doctor` names.", file=sys.stderr
        )
        return 3
