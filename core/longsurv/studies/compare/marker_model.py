"""What was chosen for the marker's model, with its fit before and after; and the curve of the level."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Z_95, Fit, Message
from longsurv.methods.level_curve import NOT_LINEAR
from longsurv.methods.marker.check import MarkerCheck
from longsurv.report import axes, formats
from longsurv.report.blocks import Band, Block, Colour, Figure, Headline, Line, Mark, Panel, Points
from longsurv.stats.groups import people_in_bins, quantile_groups
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import NotEstimable
from longsurv.support.numbers import FEWEST_PEOPLE

_MOST_BINS, _SMALLEST_BIN = 8, 60
_NOTE = (
    "Each value is ranked among those that the model foretold from the person’s earlier visits, and the rank is given "
    "as a normal score. If the model holds, the points follow the dashed lines. The lower panels omit first visits."
)


def _models(check: MarkerCheck) -> list[tuple[str, Colour, Floats]]:
    if np.array_equal(check.before, check.after):
        return [("Gao’s model", 0, check.after)]
    return [("Before: Gao’s model", 3, check.before), ("After: as chosen", 0, check.after)]


def _normal_panel(check: MarkerCheck) -> Panel:
    # Beyond this, a point would be a few people's own.
    reach = max(-NormalDist().inv_cdf(min(FEWEST_PEOPLE / len(check.after), 0.25)), 1.0)
    expected = np.linspace(-reach, reach, 31)
    shares = [NormalDist().cdf(score) for score in expected]
    points = [
        Points(expected, np.quantile(scores, shares), colour, name, size=5) for name, colour, scores in _models(check)
    ]
    marks: tuple[Mark, ...] = Line(expected, expected, "muted", width=1, dashed=True), *points
    vertical = axes.fitted("Observed score", expected, *(own.y for own in points))
    return Panel("The shape of the errors", axes.fitted("Expected score", expected), vertical, marks)


def _binned_panel(check: MarkerCheck, kept: Flags, x: Floats, label: str, of_scatter: bool) -> Panel:
    """Shows the SD of the scores, or else their mean, in groups of `x`."""
    bins = quantile_groups(x[kept], int(np.clip(kept.sum() // _SMALLEST_BIN, 1, _MOST_BINS)))
    used = np.flatnonzero(people_in_bins(bins, check.sample.visits.person[kept]) >= FEWEST_PEOPLE)
    centres, summary, ideal = (
        np.array([x[kept][bins == own].mean() for own in used]),
        np.std if of_scatter else np.mean,
        1.0 * of_scatter,
    )
    lines = [
        Line(centres, np.array([summary(scores[kept][bins == own]) for own in used]), colour)
        for _, colour, scores in _models(check)
    ]
    marks: tuple[Mark, ...] = (
        Line(centres, np.full(len(centres), ideal), "muted", width=1, dashed=True),
        *lines,
        *(Points(own.x, own.y, own.colour, size=5) for own in lines),
    )
    what, limits = "scatter" if of_scatter else "mean", np.array([ideal - 0.25, ideal + 0.25])
    vertical = axes.fitted("SD of the scores" if of_scatter else "Mean score", limits, *(own.y for own in lines))
    return Panel(
        f"The {what}, by {'time' if label == 'Years' else 'level'}", axes.fitted(label, centres), vertical, marks
    )


def _before_and_after(check: MarkerCheck, title: str) -> Figure:
    cohort, visits = check.sample, check.sample.visits
    totals = np.append(0, visits.value.cumsum())
    earlier = (totals[:-1] - totals[visits.offsets[visits.person]]) / np.maximum(visits.number - 1, 1)
    label, later = f"Mean of the earlier values of {formats.marker_label(cohort)}", visits.number > 1
    panels = (
        _normal_panel(check),
        _binned_panel(check, visits.number > 0, visits.time, "Years", of_scatter=False),
        _binned_panel(check, later, visits.time, "Years", of_scatter=True),
        _binned_panel(check, later, earlier, label, of_scatter=True),
    )
    return Figure(title, panels, (_NOTE,), panel_height=2.5)


def sentence(fit: Fit) -> Iterator[Block]:
    if fit.about_marker:
        yield Message(f"{METHODS[fit.method].title}: {fit.about_marker}")


def blocks(fit: Fit, cohort: Cohort, analysis: Analysis) -> Iterator[Block]:
    """`fit` and `cohort` are of one marker."""
    if fit.choice is None:
        return
    yield Headline(fit.about_marker)
    try:
        is_constant = any(own.left_out for own in fit.parameters.get("spread", ()) if own.term.key == "variability")
        check = MarkerCheck.of(
            cohort, analysis.model_copy(update={"constant_variance": True}) if is_constant else analysis, fit.choice
        )
    except NotEstimable as cause:
        yield Message(f"The fit before and after cannot be drawn. {cause}", "warning")
    else:
        yield _before_and_after(check, f"{METHODS[fit.method].title}: how well it describes {cohort.marker.label}")


def level_curve(fit: Fit, cohort: Cohort) -> Iterator[Block]:
    if fit.curve is None:
        return
    level, log_ratio, se = fit.curve
    low, high, label = (
        log_ratio - Z_95 * se,
        log_ratio + Z_95 * se,
        formats.with_unit(formats.capital(cohort.marker.label), cohort.marker.unit),
    )
    marks: tuple[Mark, ...] = (
        Band(level, low, high),
        Line(level, 0 * level, "muted", width=1, dashed=True),
        Line(level, log_ratio),
    )
    horizontal = axes.logarithmic(label, level[0], level[-1]) if cohort.log_marker else axes.fitted(label, level)
    panel = Panel("", horizontal, axes.logarithmic("Hazard ratio", low.min(), high.max()), marks)
    note = (
        "Against the median, with a 95% band, over the middle 95% of levels. For a departure from a straight line on "
        f"the model’s scale, {formats.p_statement(fit.statistics[NOT_LINEAR])}."
    )
    yield Figure(
        f"{METHODS[fit.method].title}: the hazard by level of {cohort.marker.label}", (panel,), (note,), columns=1
    )
