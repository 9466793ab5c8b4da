"""Axes that fit their data."""

import math
from dataclasses import replace

import numpy as np

from longsurv.report import formats
from longsurv.report.blocks import Axis, Band
from longsurv.support.arrays import Floats
from longsurv.support.numbers import FEWEST_PEOPLE, round_number

_STEPS = 150


def fitted(label: str, *values: Floats, from_zero: bool = False) -> Axis:
    joined = np.concatenate([np.ravel(part) for part in values])
    joined = joined[np.isfinite(joined)]
    low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 1.0)
    margin = 0.04 * (high - low) or 0.5
    return Axis(label, (min(0.0, low) if from_zero else low - margin, high + margin))


def whole(label: str, values: Floats) -> Axis:
    """For counts, with no tick between two of them."""
    axis = fitted(label, values)
    return replace(axis, ticks={place: f"{place:,.0f}" for place in axis.labelled_ticks() if place % 1 == 0})


def logarithmic(label: str, low: float, high: float) -> Axis:
    """From the logs of its limits; ticks are at round values."""
    margin = 0.06 * (high - low) or 0.5
    low, high = max(low - margin, -600), min(high + margin, 600)
    if high - low < 1.4:
        step = round_number((math.exp(high) - math.exp(low)) / 4)
        values = [step * place for place in range(math.ceil(math.exp(low) / step), int(math.exp(high) / step) + 1)]
    else:
        decades = range(math.floor(low / math.log(10)), math.ceil(high / math.log(10)) + 1)
        factors = (1, 2, 5) if high - low < 4.5 else (1,)
        stride = len(decades) // 7 + 1
        values = [factor * 10.0**power for power in decades if power % stride == 0 for factor in factors]
    ticks = {math.log(value): f"{value:g}" if 1e-4 < value < 1e6 else formats.significant(value) for value in values}
    return Axis(label, (low, high), {place: text for place, text in ticks.items() if low <= place <= high}, log=True)


def curve_times(origin: float, exit: Floats) -> Floats:
    """Returns even times for a survival curve, up to when few are left. Steps at the events would give their times."""
    if len(exit) < FEWEST_PEOPLE:
        return np.array([origin])
    span = float(np.sort(exit)[-FEWEST_PEOPLE]) - origin
    step = round_number(span / _STEPS)
    return origin + step * np.arange(int(span / step + 1e-9) + 1)


def staircase(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Returns the corners of a right-continuous step function."""
    return np.repeat(x, 2)[1:], np.repeat(y, 2)[:-1]


def segments(*columns: Floats) -> Floats:
    """One coordinate of many short lines, for a single `Line` broken by NaN."""
    return np.column_stack([*columns, np.full(len(columns[0]), np.nan)]).ravel()


def bars(edges: Floats, heights: Floats) -> Band:
    x = edges[:-1, None] + np.diff(edges)[:, None] * np.array([0.08, 0.08, 0.92, 0.92])
    return Band(x.ravel(), np.zeros(x.size), np.outer(heights, [0, 1, 1, 0]).ravel(), opacity=0.85)
