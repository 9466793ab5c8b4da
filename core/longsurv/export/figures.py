"""Figures as image files."""

import io
import warnings
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from longsurv.export.text import printable
from longsurv.model.report import PALETTE, Band, Colour, Figure, Labels, Line, Panel

WIDTH = 10.0
"""In inches."""
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 2.8,
    "legend.columnspacing": 1.2,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_COMPRESSION = {"tiff": {"compression": "tiff_lzw"}, "png": {"compress_level": 2}}
_SHAPES = {"circle": "o", "square": "s", "cross": "X", "triangle": "^", "diamond": "D", "wedge": "v", "star": "*"}
_LEGEND_LINE = 0.19
"""In inches."""


def _colour(colour: Colour) -> str:
    return PALETTE[colour % len(PALETTE)] if isinstance(colour, int) else {"ink": "#1B2430", "muted": "#7A8591"}[colour]


def _legend_shape(panel: Panel, width: float) -> tuple[int, int]:
    """The columns and lines of the legend under a panel of this many inches."""
    labels = [mark.label for mark in panel.marks if mark.label]
    room = width - 0.4 - 0.06 * max(map(len, panel.y.labelled_ticks().values()), default=0)
    lines = -(-len(labels) // max(1, int(room / (0.6 + 0.06 * max(map(len, labels), default=0)))))
    return -(-len(labels) // max(lines, 1)), lines


def _draw(axes: Axes, panel: Panel, width: float) -> None:
    handles: list[matplotlib.artist.Artist] = []
    for mark in panel.marks:
        colour = _colour(mark.colour)
        if isinstance(mark, Band):
            handles.append(
                axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=mark.opacity, linewidth=0)
            )
        elif isinstance(mark, Line):
            dashes = (0, mark.dashes) if mark.dashes else "-"
            handles += axes.plot(
                mark.x, mark.y, linestyle=dashes, color=colour, alpha=mark.opacity, linewidth=0.75 * mark.width
            )
        elif isinstance(mark, Labels):
            style = {"color": colour, "ha": "center", "va": "center"}
            texts = [
                axes.text(x, y, printable(text), style) for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True)
            ]
            handles.append(texts[0])
        else:
            shape = _SHAPES[mark.shape]
            handles += axes.plot(mark.x, mark.y, shape, color=colour, markersize=0.75 * mark.size, markeredgewidth=0)
    if labelled := [(handle, mark.label) for handle, mark in zip(handles, panel.marks, strict=True) if mark.label]:
        # Under the axis and its label, where it cannot cover the data.
        axes.legend(
            [handle for handle, _ in labelled],
            [printable(label) for _, label in labelled],
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4.0,
            ncols=_legend_shape(panel, width)[0],
        )
    for axis, layout in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        axis.set_label_text(printable(layout.label))
        ticks = layout.labelled_ticks()
        axis.set_ticks(list(ticks), [printable(text) for text in ticks.values()])
    axes.set_title(printable(panel.title), y=1.0)
    if panel.bare:
        axes.set_axis_off()
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits)


def size(figure: Figure) -> tuple[float, float]:
    """In inches."""
    columns = min(figure.columns, len(figure.panels))
    width = WIDTH if columns > 1 or figure.wide else 0.7 * WIDTH
    lines = [_legend_shape(panel, width / columns)[1] for panel in figure.panels]
    rows = range(0, len(lines), columns)
    return width, sum(figure.panel_height + _LEGEND_LINE * max(lines[first : first + columns]) for first in rows)


def render(figure: Figure, kind: str = "png", dpi: int = 200, titled: bool = False) -> bytes:
    columns = min(figure.columns, len(figure.panels))
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A character that the font lacks is drawn as a box, which says so plainly enough.
        warnings.filterwarnings("ignore", "Glyph|constrained_layout")
        canvas = Canvas(size(figure), layout="constrained")
        if titled:
            canvas.suptitle(printable(figure.title), fontweight="bold", fontsize=11)
        grid = canvas.add_gridspec(-(-len(figure.panels) // columns), columns)
        for place, panel in enumerate(figure.told_apart().panels):
            _draw(canvas.add_subplot(grid[place]), panel, canvas.get_figwidth() / columns)
        compression: dict[str, Any] = {"pil_kwargs": _COMPRESSION[kind]} if kind in _COMPRESSION else {}
        canvas.savefig(content, format=kind, dpi=dpi, **compression)
    return content.getvalue()
