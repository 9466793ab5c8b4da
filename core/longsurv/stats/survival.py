"""Survival curves and the log-rank test. Someone who enters at a time is not at risk at that time, as in R."""

import numpy as np

from longsurv.support.arrays import Flags, Floats, Ints


def product_limit(at: Floats, failures: Floats, start: Floats, stop: Floats) -> Floats:
    """The Kaplan-Meier estimate just before each time `at`, from the failure times among these rows.

    It is written out because it runs hundreds of times in a fit, and lifelines refuses a risk set that empties.
    """
    times, counts = np.unique(failures, return_counts=True)
    at_risk = np.searchsorted(np.sort(start), times) - np.searchsorted(np.sort(stop), times)
    return np.append(1.0, np.cumprod(1 - counts / np.maximum(at_risk, counts)))[np.searchsorted(times, at)]


def uncensored(at: Floats, exit: Floats, censored: Flags) -> Floats:
    """The chance of not being censored before each time. Whoever fails at a time cannot be censored at it too."""
    return product_limit(at, exit[censored], np.zeros(len(exit)), np.where(censored, exit, np.nextafter(exit, 0)))


def kaplan_meier(at: Floats, exit: Floats, event: Flags, entry: Floats | None = None) -> Floats:
    """Returns the share who are free of the event at each time `at`."""
    if entry is not None:
        return product_limit(np.nextafter(at, np.inf), exit[event], entry, exit)
    from lifelines import KaplanMeierFitter

    return np.asarray(KaplanMeierFitter().fit(exit, event).survival_function_at_times(at))


def cumulative_hazard(exit: Floats, event: Flags) -> Floats:
    """Nelson-Aalen, at each person's exit."""
    _, place, leaving = np.unique(exit, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(np.bincount(place, event) / leaving[::-1].cumsum()[::-1])[place])


def cumulative_incidence(at: Floats, exit: Floats, status: Ints) -> Floats:
    """Returns the Aalen-Johansen estimate for status 1, which without competing events is one less Kaplan-Meier."""
    from statsmodels.duration.survfunc import CumIncidenceRight

    if not (status == 1).any():
        return np.zeros(len(at))
    with np.errstate(all="ignore"):
        curve = CumIncidenceRight(exit, status)
    return np.asarray(np.append(0, curve.cinc[0])[np.searchsorted(curve.times, at, side="right")])


def log_rank(
    exit: Floats, event: Flags, group: Ints, entry: Floats | None = None, strata: Ints | None = None
) -> float | None:
    """Returns the P value, or None if the groups cannot be compared."""
    from statsmodels.duration.survfunc import survdiff

    # Numbering the event times changes no risk set, and spares statsmodels a row for each time of censoring.
    times = np.unique(exit[event])
    last = np.searchsorted(times, exit, side="right")
    first = np.zeros(len(exit), int) if entry is None else np.searchsorted(times, entry, side="right")
    if strata is not None:
        # statsmodels fails on strata with entry times. Giving each stratum its own stretch of time does the same.
        first, last = (values + strata * (len(times) + 1) for values in (first, last))
    seen = last > first
    if len(np.unique(group[seen])) < 2:
        return None
    try:
        with np.errstate(all="ignore"):
            _, p = survdiff(last[seen], event[seen].astype(int), group[seen], entry=first[seen] + 0.5)
    except np.linalg.LinAlgError:
        return None
    return float(p) if np.isfinite(p) else None
