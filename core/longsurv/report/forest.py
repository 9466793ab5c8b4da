"""Forest plots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from longsurv.methods.fit import Estimate
from longsurv.report import axes, formats
from longsurv.report.blocks import Axis, Colour, Labels, Line, Mark, Panel, Points


@dataclass(frozen=True)
class Entry:
    label: str
    estimate: Estimate
    increment: float = 1.0
    usual: float = 1.0
    """The difference on which the ratio's precision is judged."""
    colour: Colour = 0
    cells: tuple[str, ...] = ()


def forest_panel(title: str, axis_label: str, entries: Sequence[Entry], header: tuple[str, ...] = ()) -> Panel:
    """With a `header`, each entry's cells are printed to the right."""
    limits = (0.5 - len(entries), 0.5)
    marks: list[Mark] = [Line(np.zeros(2), np.array(limits), "muted", width=1, dashed=True)]
    ticks, ends = {}, [0.0]
    for place, entry in enumerate(entries):
        estimate, reason = entry.estimate, formats.why_no_ratio(entry.estimate, entry.usual)
        ticks[-float(place)] = f"{entry.label}: {reason.removesuffix(' to report')}" if reason else entry.label
        if not reason:
            x = np.array([estimate.lower, estimate.value, estimate.upper]) * entry.increment
            y = np.full(3, -float(place))
            marks += [Line(x, y, entry.colour), Points(x[1:2], y[:1], entry.colour, shape="square")]
            ends += x.tolist()
    axis = axes.logarithmic(axis_label, min(ends), max(ends))
    low, high = axis.limits
    for place, heading in enumerate(header):
        texts = (heading, *(entry.cells[place] for entry in entries))
        marks.append(
            Labels(np.full(len(texts), high + (high - low) * 0.42 * (place + 0.5)), 1.0 - np.arange(len(texts)), texts)
        )
    axis = replace(axis, limits=(low, high + (high - low) * 0.42 * len(header)))
    return Panel(title, axis, Axis("", (limits[0], limits[1] + bool(header)), ticks), tuple(marks))
