import io
import os

import numpy as np
import pytest
from PIL import Image

from longsurv.report.blocks import Axis, Figure, Line, Panel
from longsurv.report.render import figures


def test_nothing_runs_off_the_edge_of_a_figure():
    x = np.array([0, 1e4])
    marks = tuple(Line(x, x / 1e4, number, f"Pooled logistic, time-adjusted {number}") for number in range(7))
    named = Axis("Hazard ratio", (0, 1), {0: "Time-dependent summaries: not estimable", 1: "1"})
    panels = tuple(Panel("Level", Axis("Years", (0, 1e4)), y, marks) for y in (named, Axis("Share", (0, 1)), named))
    figure = Figure("Curves", panels)
    for titled in (False, True):
        pixels = np.asarray(Image.open(io.BytesIO(figures.render(figure, dpi=100, titled=titled))).convert("L"))
        assert pixels.min() < 50 and min(edge.min() for edge in (pixels[[0, -1]], pixels[:, [0, -1]])) == 255


@pytest.mark.skipif(not os.environ.get("CI"), reason="It needs a font for Chinese, which .ci/run installs.")
def test_a_label_is_drawn_in_a_font_that_has_it():
    def drawn(label):
        return figures.render(Figure("", (Panel("", Axis(label, (0, 1)), Axis("", (0, 1)), ()),)), dpi=72)

    # Without the font, each would be the same two boxes.
    assert drawn("年龄") != drawn("体重")
