"""The user's own wording in figures, and the data behind a figure."""

from collections.abc import Iterator, Mapping

import numpy as np

from longsurv.report.blocks import Band, Cell, Data, Figure, Labels, Report


def relabelled(report: Report, wording: Mapping[str, str]) -> Report:
    return report.with_figures(lambda figure: figure.reworded(lambda text: wording.get(text, text)))


def _records(figure: Figure) -> Iterator[tuple[Cell, ...]]:
    for panel in figure.panels:
        for number, mark in enumerate(panel.marks, 1):
            ys = (mark.low, mark.high) if isinstance(mark, Band) else (mark.y, np.full(len(mark.y), np.nan))
            texts = mark.texts if isinstance(mark, Labels) else [None] * len(mark.x)
            shown = zip(panel.x.values(mark.x).tolist(), *(panel.y.values(y).tolist() for y in ys), strict=True)
            for place, point, text in zip(ys[0].tolist(), shown, texts, strict=True):
                if not np.isnan(place):
                    row = (panel.y.ticks or {}).get(place, "") if not panel.y.log else ""
                    yield panel.title, mark.label or f"{type(mark).__name__.lower()} {number}", row, *point, text


def data_behind(figure: Figure) -> Data:
    names = ("panel", "series", "row", "x", "y", "y upper", "text")
    records = list(_records(figure))
    return Data(figure.title, {name: [record[place] for record in records] for place, name in enumerate(names)})
