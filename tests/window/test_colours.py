from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import to_rgb

from longsurv.report.blocks import PALETTE, Axis, Figure, Line, Panel, Points
from longsurv_gui import theme

# Machado, Oliveira and Fernandes 2009, at full severity, on linear RGB.
VISION = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def seen(colour, vision):
    rgb = np.array(to_rgb(colour))
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    return XYZ @ np.clip(VISION[vision] @ linear, 0, 1)


def cielab(xyz):
    x, y, z = np.cbrt(xyz / XYZ.sum(axis=1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_series_stay_apart_and_text_stays_legible(vision):
    series = [cielab(seen(colour, vision)) for colour in PALETTE]
    assert min(np.linalg.norm(one - other) for one, other in combinations(series, 2)) > 15
    for colours in (theme._LIGHT, theme._DARK):
        # WCAG 2 asks 4.5 to 1 of text, and 3 to 1 of a control's edge.
        for front, least in (("ink", 4.5), ("muted", 4.5), ("link", 4.5), ("control", 3)):
            for back in ("page", "surface", *("tint", "warning_tint", "error_tint") * (front != "control")):
                dark, light = sorted(seen(colours[name], vision)[1] + 0.05 for name in (front, back))
                assert light / dark >= least, (front, back)


@pytest.mark.parametrize(("kind", "look"), [(Line, "dashes"), (Points, "shape")])
def test_series_differ_in_more_than_colour(kind, look):
    axis, x = Axis("", (0, 1)), np.zeros(2)
    figure = Figure("", (Panel("", axis, axis, tuple(kind(x, x, number, f"{number}") for number in range(7))),))
    assert len({getattr(mark, look) for mark in figure.told_apart().panels[0].marks}) == 7
