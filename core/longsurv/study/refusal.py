"""Refuses a setting that would be dropped, when all of a study's settings are given at once.

The window keeps its settings while methods are ticked and unticked, so there the report warns of them instead.
"""

from collections.abc import Mapping

from longsurv.data.idle import NOT_USED
from longsurv.model.cohort import Cohort
from longsurv.model.errors import InputError
from longsurv.model.options import Options
from longsurv.model.usage import TUNING


def refuse_unused(cohort: Cohort, options: Options, unused: Mapping[str, str]) -> None:
    """`unused` has the reason for each of the `options` that no model would use."""
    for card in cohort.findings:
        if card.title == NOT_USED and card.level == "warning":
            raise InputError(f"{card.rule} Leave it out.", card.option)
    for name, reason in unused.items():
        if name not in TUNING:
            raise InputError(f"{type(options).model_fields[name].title}: {reason}. Leave it out.", name)
