"""Natural (restricted) cubic splines."""

import numpy as np

from longsurv.support.arrays import Floats


def natural_spline(x: Floats, knots: Floats, derivative: bool = False) -> Floats:
    """A basis without its constant, in a last axis: x, then a column per inner knot. It is linear beyond the ends."""
    columns = [np.ones_like(x) if derivative else x]
    if len(knots) > 2:
        reach = np.maximum(x[..., None] - knots, 0)
        cubes = (3 if derivative else reach) * reach**2 / (knots[-1] - knots[0]) ** 2
        share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
        columns += list(np.moveaxis(cubes[..., :-2] - share * cubes[..., -2:-1] + (share - 1) * cubes[..., -1:], -1, 0))
    return np.stack(columns, axis=-1)
