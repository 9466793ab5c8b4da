"""Round numbers, near ties, and the fewest people whom a number may describe."""

import math

NEAR_TIE = 1.49e-8
"""Times that differ by less than this share of their size are one time, as in R's survival package."""
FEWEST_PEOPLE = 5
"""No cell of a table, and no point of a figure, summarises fewer people than this."""


def round_number(size: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(size))
    return min((factor * power for factor in (1, 2, 5, 10)), key=lambda candidate: abs(math.log(candidate / size)))
