"""Faults of our own, as the window and the worker both record them: by type and place, and never by their text."""

import logging

from longsurv.model.errors import InputError, describe_fault
from longsurv.model.folders import log_file


class Fault(InputError):
    """Ends a job as bad input does, and is also announced in a dialog."""


def record(fault: BaseException) -> Fault:
    handler, log = logging.FileHandler(log_file(), encoding="utf-8"), logging.getLogger("longsurv")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    try:
        return Fault(describe_fault(fault))
    finally:
        log.removeHandler(handler)
        handler.close()
