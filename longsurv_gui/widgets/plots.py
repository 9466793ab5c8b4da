"""Draws a figure's primitives with pyqtgraph."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QGraphicsPathItem

from longsurv.model.report import Axis, Band, Figure, Labels, Line, Mark, Panel
from longsurv_gui import theme

_PIXELS_PER_INCH = 96
_SYMBOLS = {"circle": "o", "square": "s", "cross": "x"}
_CORNERS = {"upper left": (0, 0), "upper right": (1, 0), "lower left": (0, 1), "lower right": (1, 1)}


def _draw(plot: pg.PlotItem, mark: Mark) -> pg.GraphicsObject:
    """Returns what stands for the mark in the legend."""
    if isinstance(mark, Band):
        colour = theme.colour(mark.colour, mark.opacity)
        area = QGraphicsPathItem(pg.arrayToQPath(np.append(mark.x, mark.x[::-1]), np.append(mark.low, mark.high[::-1])))
        area.setPen(pg.mkPen(None))
        area.setBrush(colour)
        plot.addItem(area)
        return pg.PlotCurveItem(pen=pg.mkPen(colour, width=9))
    if isinstance(mark, Labels):
        for x, y, text in zip(mark.x, mark.y, mark.texts, strict=True):
            plot.addItem(item := pg.TextItem(text, theme.colour(mark.colour), anchor=(0.5, 0.5)))
            item.setPos(x, y)
        return item
    if isinstance(mark, Line):
        style = Qt.PenStyle.DashLine if mark.dashed else Qt.PenStyle.SolidLine
        pen = pg.mkPen(theme.colour(mark.colour, mark.opacity), width=mark.width, style=style)
        item = pg.PlotCurveItem(mark.x, mark.y, pen=pen, connect="finite", antialias=True)
    else:
        brush, symbol = theme.colour(mark.colour), _SYMBOLS[mark.shape]
        item = pg.ScatterPlotItem(mark.x, mark.y, symbol=symbol, size=mark.size, brush=brush, pen=None, antialias=True)
    plot.addItem(item)
    return item


def _set_axis(item: pg.AxisItem, axis: Axis) -> None:
    item.enableAutoSIPrefix(False)
    item.setPen(theme.colours["edge"])
    item.setTextPen(theme.colours["ink"])
    item.setLabel(html.escape(axis.label) or None, color=theme.colours["muted"])
    item.setStyle(tickLength=4, maxTickLevel=0, hideOverlappingLabels=False, tickTextOffset=5)
    item.setTicks([list(axis.labelled_ticks().items())])


class FigureView(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setBackground(theme.colours["surface"])
        self.ci.setSpacing(14)
        self._plots: list[pg.PlotItem] = []
        self._columns = 0

    def show_figure(self, figure: Figure) -> None:
        """Panels are reused where they can be, which makes a redraw several times quicker."""
        self.setAccessibleName(figure.title)
        if (len(self._plots), self._columns) != (len(figure.panels), figure.columns):
            self._columns = figure.columns
            self.clear()
            self._plots = [self._add_plot(*divmod(place, figure.columns)) for place in range(len(figure.panels))]
        for plot, panel in zip(self._plots, figure.panels, strict=True):
            self._show_panel(plot, panel)
        self.setFixedHeight(round(-(-len(figure.panels) // figure.columns) * figure.panel_height * _PIXELS_PER_INCH))

    def _add_plot(self, row: int, column: int) -> pg.PlotItem:
        plot = self.addPlot(row, column, enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        plot.disableAutoRange()
        plot.addLegend(labelTextColor=theme.colours["ink"], labelTextSize="8.5pt", verSpacing=-6)
        self.ci.layout.setColumnStretchFactor(column, 1)
        return plot

    def _show_panel(self, plot: pg.PlotItem, panel: Panel) -> None:
        plot.clear()
        plot.legend.clear()
        plot.setTitle(
            f"<b>{html.escape(panel.title)}</b>" if panel.title else None, color=theme.colours["ink"], size="10pt"
        )
        for mark in panel.marks:
            sample = _draw(plot, mark)
            if mark.label:
                plot.legend.addItem(sample, html.escape(mark.label))
        corner = _CORNERS[panel.legend]
        plot.legend.anchor(corner, corner)
        _set_axis(plot.getAxis("bottom"), panel.x)
        _set_axis(plot.getAxis("left"), panel.y)
        widest = max(map(self.fontMetrics().horizontalAdvance, panel.y.labelled_ticks().values()), default=0)
        plot.getAxis("left").setWidth(widest + (36 if panel.y.label else 14))
        plot.getAxis("bottom").setHeight(46)
        for side in ("left", "bottom"):
            plot.showAxis(side, not panel.bare)
        plot.setRange(xRange=panel.x.limits, yRange=panel.y.limits, padding=0)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
