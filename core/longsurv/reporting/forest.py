"""Forest plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from longsurv.model.fit import Estimate
from longsurv.model.report import Axis, Colour, Line, Mark, Panel, Points
from longsurv.reporting import axes, formats


@dataclass(frozen=True)
class Entry:
    label: str
    estimate: Estimate
    increment: float = 1.0
    colour: Colour = 0


def forest_panel(title: str, axis_label: str, entries: Sequence[Entry]) -> Panel:
    limits = (0.5 - len(entries), 0.5)
    marks: list[Mark] = [Line(np.zeros(2), np.array(limits), "muted", width=1, dashed=True)]
    ticks, ends = {}, [0.0]
    for place, entry in enumerate(entries):
        estimate = entry.estimate
        ticks[-float(place)] = entry.label if estimate.value is not None else f"{entry.label}: {formats.NOT_ESTIMABLE}"
        if estimate.value is not None:
            x = np.array([estimate.lower, estimate.value, estimate.upper]) * entry.increment
            y = np.full(3, -float(place))
            marks += [Line(x, y, entry.colour), Points(x[1:2], y[:1], entry.colour, shape="square")]
            ends += x.tolist()
    return Panel(title, axes.logarithmic(axis_label, min(ends), max(ends)), Axis("", limits, ticks), tuple(marks))
