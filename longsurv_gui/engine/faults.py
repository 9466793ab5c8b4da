"""Faults of our own, as the window and the worker both record them: by type and place, and never by their text."""

import logging
from contextlib import suppress

from longsurv.model.errors import InputError, describe_fault
from longsurv.model.folders import log_file


class Fault(InputError):
    """Ends a job as bad input does, and is also announced in a dialog."""


def record(fault: BaseException) -> Fault:
    log = logging.getLogger("longsurv")
    try:
        handler = logging.FileHandler(log_file(), encoding="utf-8")
    except OSError:
        # The user must still hear of it.
        return Fault(describe_fault(fault))
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    told = Fault(describe_fault(fault))
    log.removeHandler(handler)
    with suppress(OSError):
        handler.close()
    return told
