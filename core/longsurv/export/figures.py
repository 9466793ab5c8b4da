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
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
_COMPRESSION = {"tiff": {"compression": "tiff_lzw"}, "png": {"compress_level": 2}}
_SHAPES = {"circle": "o", "square": "s", "cross": "X"}


def _colour(colour: Colour) -> str:
    return PALETTE[colour % len(PALETTE)] if isinstance(colour, int) else {"ink": "#1B2430", "muted": "#7A8591"}[colour]


def _draw(axes: Axes, panel: Panel) -> None:
    handles: list[matplotlib.artist.Artist] = []
    for mark in panel.marks:
        colour = _colour(mark.colour)
        if isinstance(mark, Band):
            handles.append(
                axes.fill_between(mark.x, mark.low, mark.high, color=colour, alpha=mark.opacity, linewidth=0)
            )
        elif isinstance(mark, Line):
            dashes = "--" if mark.dashed else "-"
            handles += axes.plot(mark.x, mark.y, dashes, color=colour, alpha=mark.opacity, linewidth=0.75 * mark.width)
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
        axes.legend([handle for handle, _ in labelled], [printable(label) for _, label in labelled], loc=panel.legend)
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
    return WIDTH if columns > 1 or figure.wide else 0.7 * WIDTH, figure.panel_height * -(-len(figure.panels) // columns)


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
        for place, panel in enumerate(figure.panels):
            _draw(canvas.add_subplot(grid[place]), panel)
        compression: dict[str, Any] = {"pil_kwargs": _COMPRESSION[kind]} if kind in _COMPRESSION else {}
        canvas.savefig(content, format=kind, dpi=dpi, **compression)
    return content.getvalue()
