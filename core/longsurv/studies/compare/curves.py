"""The marker's trajectories, and Kaplan-Meier curves by quartile of each summary."""

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.lines import VISITS_FOR_A_LINE, last_visits, lines_through
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.report import axes, formats
from longsurv.report.blocks import Axis, Band, Figure, Line, Mark, Panel
from longsurv.report.flow import sample_of
from longsurv.stats.groups import people_in_bins, quantile_groups
from longsurv.stats.survival import kaplan_meier, log_rank
from longsurv.support.arrays import Floats, Ints
from longsurv.support.numbers import FEWEST_PEOPLE

_TRAJECTORIES = 60
_BINS = 12
_SMALLEST_BIN = 10


def _trajectories(cohort: Cohort, personal: bool) -> Panel:
    time, value = cohort.visits.time, cohort.visits.value
    bins = quantile_groups(time, min(_BINS, len(time) // _SMALLEST_BIN + 1))
    used = np.flatnonzero(people_in_bins(bins, cohort.visits.person) >= FEWEST_PEOPLE)
    centres = np.array([np.median(time[bins == place]) for place in used])
    low, middle, high = (
        np.array([np.quantile(value[bins == place], [0.1, 0.5, 0.9]) for place in used]).reshape(-1, 3).T
    )
    marks: list[Mark] = [Band(centres, low, high, 0, "10th to 90th centile"), Line(centres, middle, 0, "Median", 2.5)]
    if personal:
        sample = sample_of(cohort, _TRAJECTORIES).visits
        x, y = (np.insert(values, sample.offsets[1:], np.nan) for values in (sample.time, sample.value))
        marks.insert(0, Line(x, y, "muted", f"{len(sample.counts)} people", 1, opacity=0.45, personal=True))
        centres, low, high = np.append(centres, x), np.append(low, y), np.append(high, y)
    label = formats.with_unit(formats.capital(cohort.marker.label), cohort.marker.unit)
    vertical = axes.fitted(label, low, high)
    vertical = axes.logarithmic(label, *vertical.limits) if cohort.log_marker else vertical
    return Panel("Trajectories", axes.fitted("Years", centres), vertical, tuple(marks))


def _common_start(cohort: Cohort, group: Ints) -> float:
    """Returns the first whole year by which each group has enough people at risk for a curve to mean something."""
    first = cohort.origin
    for number in np.unique(group) if cohort.start is not None else ():
        entries, exits = np.sort(cohort.risk_start[group == number]), np.sort(cohort.exit[group == number])
        at_risk = np.arange(1, len(entries) + 1) - np.searchsorted(exits, entries, side="right")
        first = max(first, float(np.ceil(entries[np.argmax(at_risk >= min(2 * FEWEST_PEOPLE, at_risk.max()))])))
    return first


def _by_quartile(term: str, values: Floats, cohort: Cohort) -> Panel:
    exit, event, start = cohort.exit, cohort.event, cohort.start
    group = quantile_groups(values, 4)
    quartiles = np.unique(group).tolist()
    bands = formats.bands([formats.plain(cut) for cut in np.quantile(values, (np.array(quartiles[:-1]) + 1) / 4)])
    curves, first = [], _common_start(cohort, group)
    entry = None if start is None else np.maximum(start, first)
    for quartile, band in zip(quartiles, bands, strict=True):
        members = (group == quartile) & (exit > first)
        times = axes.curve_times(first, exit[members])
        share = kaplan_meier(times, exit[members], event[members], None if entry is None else entry[members])
        curves.append(Line(*axes.staircase(times, share), quartile, f"Q{quartile + 1}: {band}"))
    lowest = min(float(curve.y.min()) for curve in curves)
    title = f"By quartile of {term} (log-rank {formats.p_statement(log_rank(exit, event, group, start))})"
    vertical = Axis(
        "Share free of the event" if start is None else f"Share free, of those free at {first:g}",
        (max(0.0, 1 - 1.25 * (1 - lowest) - 0.01), 1.005),
    )
    return Panel(
        title,
        Axis("Years", (first, 1.02 * float(exit.max()) - 0.02 * first)),
        vertical,
        tuple(curves),
    )


def curves(cohort: Cohort, resolution: float, personal: bool) -> Figure:
    """With `personal`, some people's own trajectories are drawn."""
    panels = [_trajectories(cohort, personal)]
    lined = np.flatnonzero(cohort.visits.counts >= VISITS_FOR_A_LINE)
    if len(lined) >= 4 * FEWEST_PEOPLE:
        summaries = lines_through(cohort, last_visits(cohort)[lined], resolution).summaries
        for term, values in zip(SUMMARY_TERMS, summaries.T, strict=True):
            panels.append(_by_quartile(term, values, cohort.take(lined)))
    note = (
        f"Kaplan-Meier curves of the {len(lined):,} people with three visits or more. The quartiles come from all of a "
        "person’s visits, later ones included, so the curves describe the data and do not predict."
    )
    return Figure(f"{formats.capital(formats.marker_label(cohort))} and {cohort.outcome}", tuple(panels), (note,))
