"""Faults of our own, as the window and the worker both record them: by type and place, and never by their text."""

from longsurv.support.errors import InputError, describe_fault


class Fault(InputError):
    """Ends a job as bad input does, and is also announced in a dialog."""


def record(fault: BaseException) -> Fault:
    return Fault(describe_fault(fault))
