"""How the marker enters the joint model's hazard. The likelihood and the simulator both take it from here.

This is equation 7 of docs/mathematics.md. All is on the standardised scale, and `g` holds the coefficients of level,
slope and variability.
"""

import numpy as np

from longsurv.support.arrays import Floats


def weights_of_effects(g: Floats, time: Floats) -> Floats:
    """Returns what a unit of each random effect adds to the log hazard, with shape (3, *time.shape).

    The level is read at `time`, so the slope's effect counts both for itself and for the level that it has led to.
    """
    return np.array([np.full(time.shape, g[0]), g[1] + g[0] * time, np.full(time.shape, g[2])])


def fixed_course(curve: Floats, level: Floats, slope: Floats, time: Floats) -> Floats:
    """Returns the fixed part's value and slope at each time, in a first axis. `curve` has those of the spline."""
    return np.array([curve[0] + level + slope * time, curve[1] + slope])


def of_fixed_course(g: Floats, course: Floats) -> Floats:
    """Returns what the fixed part adds to the log hazard, when that follows the current value and slope."""
    return np.asarray(g[0] * course[0] + g[1] * course[1])
