"""Groups of people or visits by the quantiles of a value."""

import numpy as np

from longsurv.support.arrays import Floats, Ints


def quantile_groups(values: Floats, count: int, among: Floats | None = None) -> Ints:
    """Closed on the right, at linearly interpolated quantiles. Tied values can leave a group empty."""
    return np.searchsorted(np.quantile(values if among is None else among, np.arange(1, count) / count), values)


def people_in_bins(bins: Ints, person: Ints) -> Ints:
    """Returns how many people have a visit in each bin. The visits are in order of person and of time."""
    is_first = (np.diff(person, prepend=-1) != 0) | (np.diff(bins, prepend=-1) != 0)
    return np.bincount(bins[is_first])
