"""Tables that describe the people: their summaries by method, and each exam."""

from collections.abc import Sequence

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.intervals import from_visits
from longsurv.methods.catalogue import METHODS, SUMMARY_TERMS
from longsurv.report import formats, trust
from longsurv.report.blocks import Columns, Data, Row, Table
from longsurv.studies.compare.types import Results
from longsurv.support.arrays import Floats
from longsurv.support.numbers import FEWEST_PEOPLE

_MOST_EXAMS = 20


def _mean_and_sd(values: Floats, size: float = 0.0) -> str:
    return formats.mean_and_sd(float(values.mean()), float(values.std(ddof=len(values) > 1)), size)


def summaries_table(results: Results) -> Table | None:
    rows = [
        Row(
            (
                trust.title(fit),
                formats.capital(fit.summaries.basis),
                formats.count(len(fit.summaries.people)),
                *map(_mean_and_sd, fit.summaries.values.T),
            )
        )
        for key, fit in results.fits.items()
        if fit.summaries and METHODS[key].terms == SUMMARY_TERMS and len(fit.summaries.people) >= FEWEST_PEOPLE
    ]
    note = (
        "Mean (SD). Level is the person’s line at the clock’s start, slope is per year, and variability is the log "
        "variance about the line. Model-based summaries are posterior means, which are shrunk towards the cohort’s. "
        "The prospective model’s level is the true value at the person’s last visit."
    )
    title = f"People’s summaries of {formats.marker_label(results.cohort)}, by method"
    header = ("Method", "From", "People", "Level", "Slope", "Variability")
    return Table(title, header, tuple(rows), (note,), text_columns=2) if rows else None


def exams_table(cohort: Cohort, ages: Sequence[str]) -> Table:
    spans = from_visits(cohort)
    values = cohort.visits.value[spans.visit]
    columns = {
        "Time, years": spans.start,
        formats.with_unit(formats.capital(cohort.marker.label), cohort.marker.unit): (
            np.exp(values) if cohort.log_marker else values
        ),
        **{
            formats.capital(cohort.covariates[key].name.label): (cohort.covariates[key].baseline - cohort.risk_start)[
                spans.person
            ]
            + spans.start
            for key in ages
        },
        "Years to next exam or exit": spans.stop - spans.start,
    }
    # The last row takes in the exams that too few people have reached.
    last = min(int((np.bincount(spans.number) >= FEWEST_PEOPLE).sum()) - 1, _MOST_EXAMS)
    exam = np.minimum(spans.number, last)
    rows, events_so_far, sizes = [], 0, [float(column.std()) for column in columns.values()]
    for number in range(last + 1):
        here = np.flatnonzero(exam == number)
        events_so_far += (events := int(spans.event[here].sum()))
        name = f"{number + 1}{' and later' * bool(number == last < spans.number.max())}"
        described = (_mean_and_sd(column[here], size) for column, size in zip(columns.values(), sizes, strict=True))
        people = formats.count(int((spans.number == number).sum()))
        rows.append(Row((name, people, *described, formats.count(events), f"{100 * events_so_far / len(cohort):.1f}")))
    note = "Mean (SD). Exams are each person’s own visits in order, from the last one by time 0."
    return Table(
        "The cohort at each exam", ("Exam", "People", *columns, "Events", "Cumulative %"), tuple(rows), (note,)
    )


def people(results: Results) -> Data:
    cohort = results.cohort
    columns: Columns = {
        "ID": cohort.ids,
        "Visits": cohort.visits.counts,
        "Exit, years": cohort.exit,
        "Event": cohort.event.astype(int),
    }
    for key, fit in results.fits.items():
        if fit.summaries and METHODS[key].terms == SUMMARY_TERMS:
            values = np.full((len(cohort), 3), np.nan)
            values[fit.summaries.people] = fit.summaries.values
            columns |= {f"{key} {term}": column for term, column in zip(SUMMARY_TERMS, values.T, strict=True)}
    return Data(
        "Each person’s level, slope and variability" + f" of {cohort.marker.label}" * bool(results.other_markers),
        columns,
    )
