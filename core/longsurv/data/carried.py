"""Values that were only carried forward. They are no measurements, and would shrink a person's variability."""

import numpy as np

from longsurv.data.cells.categories import categories
from longsurv.data.cohort import Series
from longsurv.data.spec import DataSpec
from longsurv.data.table import RawTable
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.errors import InputError

_IMPUTED = ("LOCF", "WOCF", "BOCF")
_SAMPLE = 10_000
_FEW_VALUES = 10


def marked_as_carried(table: RawTable) -> Flags:
    """Returns the rows that CDISC's column DTYPE marks as carried forward."""
    if (column := table.find("DTYPE")) is None:
        return np.zeros(len(table.rows), bool)
    found = categories(column)
    return np.isin(found.codes, [level for word in _IMPUTED for level in found.matching(word)])


def _repeats(person: Ints, value: Floats) -> Flags:
    """Returns which of the measurements, in order of person and time, have the value of the one before."""
    return np.append(False, (person[1:] == person[:-1]) & (value[1:] == value[:-1]))


def _share_in_excess(person: Ints, value: Floats) -> float:
    """Returns the share of visits that repeat a value, if that is far commoner than any one change; or else 0."""
    person, value = person[:_SAMPLE], value[:_SAMPLE]
    distinct, counts = np.unique(value, return_counts=True)
    if len(distinct) < 30:
        return 0
    # A floor, a ceiling or a detection limit holds many true repeats.
    is_piled = np.isin(value[1:], [distinct[0], distinct[-1], distinct[counts.argmax()]])
    steps = np.diff(value)[(person[1:] == person[:-1]) & ~is_piled]
    same, changes = int((steps == 0).sum()), np.unique(abs(steps[steps != 0]).astype(np.float32), return_counts=True)[1]
    # By chance, no change is about half as common as the commonest change, which can be up or down.
    return same / len(steps) if same >= max(20, len(steps) / 8, 2.5 * changes.max(initial=0)) else 0


def carried_forward(person: Ints, time: Floats, value: Floats) -> Flags:
    """Returns the repeats, but spares those that may be true if the others lie at times when all rows were split."""
    again = _repeats(person, value)
    moment = np.unique(time, return_inverse=True)[1]
    is_split = np.bincount(moment, again) >= np.maximum(0.8 * np.bincount(moment), 2)
    at_splits = again & is_split[moment]
    is_explained = at_splits.sum() > again.sum() / 2 and not _share_in_excess(person[~at_splits], value[~at_splits])
    return at_splits if is_explained else again


def check_repeats(visits: Series, spec: DataSpec) -> None:
    """A dose, which is one of a few values, truly stays as it is. Start-stop rows are suspect whatever they hold."""
    first = visits.take(np.arange(np.searchsorted(visits.offsets[:-1], _SAMPLE)))
    # Only on the scale of the file are changes of one rounding step all the same.
    person, value = first.person, np.exp(first.value) if spec.log_marker else first.value
    counts = np.sort(np.unique(value[:_SAMPLE], return_counts=True)[1])
    if not spec.start_stop and counts[-_FEW_VALUES:].sum() > counts.sum() / 2:
        return
    if share := _share_in_excess(person, value):
        raise InputError(
            f"“{spec.marker_name}” repeats the value before it at {share:.0%} of visits, far more often than by "
            "chance. Such values may have been carried forward, and would make people seem less variable.",
            "carried",
            {"drop": "Count a value once, until it changes", "keep": "Each was measured"},
        )
