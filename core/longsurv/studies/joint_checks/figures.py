"""The figures that show how well a joint model fits."""

from collections.abc import Iterator

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.report import axes, formats
from longsurv.report.blocks import Band, Block, Figure, Line, Mark, Panel, Points
from longsurv.studies.compare import bayes
from longsurv.support.arrays import Floats
from longsurv.support.numbers import FEWEST_PEOPLE

_MOST_BINS, _SMALLEST_BIN = 12, 25


def _normal_panel(title: str, points: Floats) -> Panel:
    """`points` has a row of normal quantiles and a row of observed ones, which in the tails are single people's."""
    runs = np.array_split(points, max(1, points.shape[1] // FEWEST_PEOPLE), axis=1)
    normal, observed = np.array([run.mean(axis=1) for run in runs]).T
    marks: tuple[Mark, ...] = (
        Line(points[0], points[0], "muted", width=1, dashed=True),
        Points(points[0], points[1], "muted", size=3, personal=True),
        Points(normal, observed, size=4),
    )
    return Panel(title, axes.fitted("Normal quantile", points[0]), axes.fitted("Observed", points), marks)


def _residual_panel(name: str, x: Floats, residuals: Floats) -> Panel:
    bins = np.array_split(np.argsort(x, kind="stable"), min(_MOST_BINS, len(x) // _SMALLEST_BIN + 1))
    centres = np.array([x[members].mean() for members in bins])
    low, middle, high = np.array([np.quantile(residuals[members], [0.1, 0.5, 0.9]) for members in bins]).T
    marks: tuple[Mark, ...] = (
        Points(x, residuals, "muted", size=3, personal=True),
        Band(centres, low, high),
        Line(centres[[0, -1]], np.zeros(2), "muted", width=1, dashed=True),
        Line(centres, middle),
    )
    return Panel(f"Against {name.lower()}", axes.fitted(name, x), axes.fitted("Residual", residuals), marks)


def _residuals(found: dict[str, Floats]) -> Iterator[Block]:
    time, fitted, residuals = found["residuals"]
    panels = [_residual_panel("Years", time, residuals), _residual_panel("Fitted value", fitted, residuals)]
    note = (
        "Each residual is divided by its person’s own SD. Fitting their line shrinks it a little. The line is the "
        "median, and the band runs from the 10th to the 90th centile."
    )
    yield Figure(
        "Standardised residuals", (*panels, _normal_panel("Normal plot", found["normal residuals"])), (note,), 3, 2.4
    )


def _of_marker(found: dict[str, Floats], cohort: Cohort, suffix: str = "") -> Iterator[Block]:
    effects = [
        _normal_panel(formats.capital(term), found[f"normal {term}"])
        for term in ("level", "slope", "variability")
        if f"normal {term}" in found
    ]
    if effects:
        yield Figure(
            f"People’s effects against the normal{suffix}", tuple(effects), ("Posterior means, standardised.",), 3, 2.4
        )
    time, observed, fitted = found["trajectory"]
    marks: tuple[Mark, ...] = Line(time, fitted, 0, "Fitted"), Points(time, observed, "ink", "Observed")
    panel = Panel(
        "",
        axes.fitted("Years", time),
        axes.fitted(formats.capital(formats.marker_label(cohort)), observed, fitted),
        marks,
    )
    yield Figure(f"The mean trajectory{suffix}, among those measured", (panel,), columns=1, panel_height=2.6)


def _survival(times: Floats, observed: Floats, fitted: Floats) -> Figure:
    marks: tuple[Mark, ...] = Line(times, fitted, 0, "Fitted"), Points(times, observed, "ink", "Observed", size=5)
    panel = Panel("", axes.fitted("Years", times), axes.fitted("Share free of any event", observed, fitted), marks)
    note = "The fitted curve is from people’s covariates alone, without their visits. The observed is Kaplan-Meier’s."
    return Figure("Fitted against observed", (panel,), (note,), columns=1, panel_height=2.6)


def blocks(found: dict[str, Floats], cohort: Cohort) -> Iterator[Block]:
    if "residuals" in found:
        yield from _residuals(found)
        yield from _of_marker(found, cohort)
        yield bayes.predictive_figure("Fitted against observed", {key: found[key] for key in ("sd", "survival")})
    elif found:
        for place, own in enumerate(cohort.by_marker):
            of_marker = {name.removeprefix(f"{place}: "): arrays for name, arrays in found.items()}
            yield from _of_marker(of_marker, own, f" for {own.marker.label}" * bool(cohort.others))
        yield _survival(*found["free of any event"])
