"""Who was studied: the design's timelines, the flow diagram, Table 1, and the included against the excluded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort, Covariate, Name
from longsurv.report import axes, formats
from longsurv.report.blocks import Axis, Block, Figure, Headline, Labels, Line, Mark, Panel, Points, Row, Table
from longsurv.report.flow import as_personal, sample_of
from longsurv.stats.groups import quantile_groups
from longsurv.stats.inference import standardised_difference
from longsurv.studies.variability.exposure import Exposure, Paper
from longsurv.studies.variability.types import INDICES
from longsurv.studies.variability.window import in_window
from longsurv.support.arrays import Flags, Floats
from longsurv.support.numbers import FEWEST_PEOPLE

_TIMELINES = 22


def index_name(sample: Exposure, key: str | None = None) -> str:
    key, cohort = key or sample.settings.index, sample.cohort
    in_own_units = key not in ("log-variance", "model") and not cohort.log_marker
    return formats.with_unit(INDICES[key][0], "%" if key == "cv" else cohort.marker.unit * in_own_units)


def group_names(sample: Exposure) -> list[str]:
    decimals = formats.decimals_for(sample.sd, 2)
    count = sample.settings.groups
    used = np.unique(quantile_groups(sample.index, count))
    cuts = [formats.fixed(cut, decimals) for cut in np.quantile(sample.index, (used[:-1] + 1) / count)]
    return [f"Q{number}: {band}" for number, band in enumerate(formats.bands(cuts), 1)]


def design_preview(everyone: Cohort, sample: Exposure) -> Iterator[Block]:
    """Counts and timelines, and no estimate: the window should not be chosen by its result."""
    cohort, settings = sample.cohort, sample.settings
    yield Headline(
        f"{len(cohort):,} people, {cohort.event.sum():,} events and {cohort.exit.sum():,.0f} person-years, with "
        f"{len(cohort.visits.time):,} visits in the window (median {np.median(cohort.visits.counts):g} each)."
    )
    some = sample_of(replace(everyone, ids=np.arange(len(everyone)).astype(object)), _TIMELINES)
    inside, end = in_window(some, settings)
    place, kept = np.arange(len(some), dtype=float), np.isin(some.ids.astype(int), sample.origin)
    visits, first = some.visits, np.minimum(some.visits.time[some.visits.offsets[:-1]], 0)
    inside &= kept[visits.person]
    marks: tuple[Line | Points, ...] = (
        Line(axes.segments(first, some.exit), axes.segments(place, place), "muted", width=1, opacity=0.6),
        Line(
            axes.segments((end + settings.lag)[kept], some.exit[kept]),
            axes.segments(place[kept], place[kept]),
            1,
            "Follow-up",
            4,
        ),
        Points(visits.time[~inside], place[visits.person][~inside], "muted", "Other visit", size=4),
        Points(visits.time[inside], place[visits.person][inside], 0, "Visit in the window", size=7),
        Points(some.exit[some.event], place[some.event], 3, "Event", "cross", 9),
    )
    panel = Panel("", axes.fitted("Years", visits.time, some.exit), Axis("", (-1, len(some)), {}), as_personal(marks))
    yield Figure(
        f"Timelines of {len(some)} people",
        (panel,),
        ("People without a follow-up bar are left out of the analysis.",),
        1,
        3.1,
    )
    steps = [Row((step.reason, f"−{step.people:,}")) for step in cohort.flow if step.people]
    before = len(cohort) + sum(step.people for step in cohort.flow)
    rows = Row(("In the file", f"{before:,}"), "total"), *steps, Row(("Analysed", f"{len(cohort):,}"), "total")
    yield Table("People", ("Step", "People"), rows)


def _box(x: float, y: float, half_width: float, text: str) -> list[Mark]:
    across, up = x + half_width * np.array([-1, 1, 1, -1, -1]), y + 0.23 * np.array([-1, -1, 1, 1, -1])
    return [Line(across, up, "ink", width=1.2), Labels(np.array([x]), np.array([y]), (text,))]


def flow_diagram(cohort: Cohort) -> Figure:
    steps = [step for step in cohort.flow if step.people]
    people = len(cohort) + sum(step.people for step in steps)
    marks = _box(0.2, 0, 0.19, f"{people:,} people in the data")
    for number, step in enumerate(steps, 1):
        people -= step.people
        text = (
            f"{people:,} analysed, with {cohort.event.sum():,} events" if number == len(steps) else f"{people:,} remain"
        )
        down, across = np.array([0.77, 0.23, np.nan, 0.5, 0.5]) - number, np.array([0.2, 0.2, np.nan, 0.2, 0.44])
        marks += [Line(across, down, "ink", width=1.2), *_box(0.2, -number, 0.19, text)]
        marks += _box(
            0.715, 0.5 - number, 0.275, f"{step.people:,} left out: {step.reason[0].lower()}{step.reason[1:]}"
        )
    panel = Panel("", Axis("", (0, 1), {}), Axis("", (-len(steps) - 0.35, 0.35), {}), tuple(marks), bare=True)
    return Figure("Flow of people through the study", (panel,), columns=1, panel_height=0.75 * len(steps) + 0.8)


def _standardised_difference(first: Floats, last: Floats) -> str:
    difference = standardised_difference(first, last) if min(len(first), len(last)) >= FEWEST_PEOPLE else None
    return "" if difference is None else formats.fixed(difference, 2)


def _count_and_share(has: Floats) -> str:
    if 0 < len(has) < FEWEST_PEOPLE or 0 < has.sum() < FEWEST_PEOPLE:
        return formats.TOO_FEW
    return f"{has.sum():,.0f} ({100 * has.mean():.1f})" if len(has) else ""


def _mean_and_sd(values: Floats, decimals: int) -> str:
    if len(values) < FEWEST_PEOPLE:
        return formats.TOO_FEW if len(values) else ""
    return f"{formats.fixed(values.mean(), decimals)} ({formats.fixed(values.std(ddof=1), decimals)})"


def _describe(covariate: Covariate, groups: Sequence[Flags], missing: str) -> Iterator[Row]:
    """The first of `groups` is everyone; the standardised difference is between the second and the last."""
    values, label = covariate.baseline, formats.capital(covariate.name.label)
    known = [values[members & ~np.isnan(values)] for members in groups]
    distinct = np.unique(known[0])
    if covariate.levels or len(distinct) <= 2:
        for value in distinct[-1:] if len(distinct) == 2 else distinct:
            level = covariate.levels[int(value)] if covariate.levels else f"{value:g}"
            shares = [1.0 * (part == value) for part in known]
            cells = [*map(_count_and_share, shares), _standardised_difference(shares[1], shares[-1])]
            if cells[0] == formats.TOO_FEW:
                # The other groups' zeros would show where these few people are.
                cells[1:] = [""] * (len(cells) - 1)
            yield Row((f"{label}: {level}, n (%)", *cells, missing))
            missing = ""
    else:
        decimals = min(formats.decimals_for(float(known[0].std()), 3 if known[0].std() >= 10 else 2), 6)
        cells = [_mean_and_sd(part, decimals) for part in known]
        yield Row(
            (
                formats.with_unit(label, covariate.name.unit),
                *cells,
                _standardised_difference(known[1], known[-1]),
                missing,
            )
        )


def _lacking(covariate: Covariate) -> str:
    return formats.count(np.isnan(covariate.baseline).sum())


def table_one(paper: Paper) -> Table:
    sample, cohort = paper.sample, paper.sample.cohort
    groups = [sample.group >= 0, *(sample.group == number for number in range(sample.group.max() + 1))]
    rows = [Row(("People", *(formats.count(members.sum()) for members in groups)))]
    for key in sample.settings.covariates:
        rows += _describe(cohort.covariates[key], groups, _lacking(paper.eligible.cohort.covariates[key]))
    unit = cohort.marker.unit * (not cohort.log_marker)
    names = {
        "mean": Name("", f"Mean {formats.marker_label(cohort)}", unit),
        sample.settings.index: Name("", index_name(sample)),
    }
    for key, name in (names | {"visits": Name("", "Visits in the window")}).items():
        if np.ptp(sample.measures[key]):
            rows += _describe(Covariate(name, sample.measures[key]), groups, "")
    header = (
        "Characteristic",
        "All",
        *(name.replace(": ", "\n") for name in group_names(sample)),
        "Standardised\ndifference",
        "Missing",
    )
    note = (
        "Mean (SD) unless stated, at the end of the window. Standardised differences set the highest group against "
        f"the lowest. Missing counts are among the {len(paper.eligible.cohort):,} people who were eligible."
    )
    return Table(
        f"Table 1. Characteristics by {index_name(sample)} of {formats.marker_label(cohort)}",
        header,
        tuple(rows),
        (note,),
    )


def included_against_excluded(paper: Paper) -> Table | None:
    everyone = paper.everyone
    included = np.isin(np.arange(len(everyone)), paper.sample.origin)
    if included.all():
        return None
    groups = [included | ~included, ~included, included]
    first = everyone.visits.value[everyone.visits.offsets[:-1]]
    marker = replace(everyone.marker, label=f"First {everyone.marker.label}")
    described = [everyone.covariates[key] for key in paper.sample.settings.covariates]
    described += [Covariate(marker, np.exp(first) if everyone.log_marker else first)]
    described += [Covariate(Name("", "Event at any time"), 1.0 * everyone.event, ("no", "yes"))]
    rows = [Row(("People", *(formats.count(members.sum()) for members in groups)))]
    rows += [row for covariate in described for row in _describe(covariate, groups, _lacking(covariate))]
    header = ("Characteristic", "All", "Excluded", "Included", "Standardised\ndifference", "Missing")
    note = "Mean (SD) unless stated, at time 0, among everyone with an outcome and a measurement."
    return Table("Included and excluded people", header, tuple(rows), (note,))
