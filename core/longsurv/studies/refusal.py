"""Refuses a setting that would be dropped, when all of a study's settings are given at once.

The window keeps its settings while methods are ticked and unticked, so there the report warns of them instead.
"""

from collections.abc import Mapping

from longsurv.data.cohort import Cohort
from longsurv.data.idle import NOT_USED
from longsurv.support.errors import InputError
from longsurv.support.options import Options

# One list of these is often given for every choice of methods. They get a warning where the rest are refused.
TUNING = ("cuts", "landmarks", "interval", "resolution", "ties", "seed", "hold_covariates")


def refuse_unused(cohort: Cohort, options: Options, unused: Mapping[str, str]) -> None:
    """`unused` has the reason for each of the `options` that no model would use."""
    for card in cohort.issues:
        if card.title == NOT_USED and card.level == "warning":
            raise InputError(f"{card.rule} Leave it out.", card.option)
    for name, reason in unused.items():
        if name not in TUNING:
            raise InputError(f"{type(options).model_fields[name].title}: {reason}. Leave it out.", name)
