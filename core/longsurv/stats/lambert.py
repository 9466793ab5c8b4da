"""Lambert's function, which gives the mode of a normal density times a survival function."""

import numpy as np

from longsurv.support.arrays import Floats


def lambert_w(x: Floats) -> Floats:
    """Returns Winitzki's approximation, which is within 2% for x >= 0."""
    log = np.log1p(x)
    return np.asarray(log * (1 - np.log1p(log) / (2 + log)))
