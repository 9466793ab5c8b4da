import io

import numpy as np
from PIL import Image

from longsurv.export import figures
from longsurv.model.report import Axis, Figure, Line, Panel


def test_nothing_runs_off_the_edge_of_a_figure():
    x = np.array([0, 1e4])
    marks = tuple(Line(x, x / 1e4, number, f"Pooled logistic, time-adjusted {number}") for number in range(7))
    named = Axis("Hazard ratio", (0, 1), {0: "Time-dependent summaries: not estimable", 1: "1"})
    panels = tuple(Panel("Level", Axis("Years", (0, 1e4)), y, marks) for y in (named, Axis("Share", (0, 1)), named))
    figure = Figure("Curves", panels)
    for titled in (False, True):
        pixels = np.asarray(Image.open(io.BytesIO(figures.render(figure, dpi=100, titled=titled))).convert("L"))
        assert pixels.min() < 50 and min(edge.min() for edge in (pixels[[0, -1]], pixels[:, [0, -1]])) == 255
