"""Which settings the paper would not use, and why."""

from longsurv.studies.variability.types import Variability
from longsurv.support.options import given_names


def unused_in_paper(settings: Variability) -> dict[str, str]:
    idle = {
        "min_visits": "the window is a fixed number of first visits" * bool(settings.first_visits),
        "covariates_from": "there are no covariates" * (not settings.columns),
        "seed": "nothing is imputed" * (not settings.imputations),
    }
    return {name: idle[name] for name in given_names(settings) if idle.get(name)}
