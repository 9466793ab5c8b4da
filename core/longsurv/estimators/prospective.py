"""The prospective model: a Cox model on what each person's past alone says of their level, slope and variability."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.design import Design, design
from longsurv.data.intervals import Intervals, from_visits
from longsurv.data.lines import last_visits, latest_visit
from longsurv.engines.prospective.adjustments import PRIOR_SD, Adjustments, Past
from longsurv.engines.prospective.stage_two import FirstFit, StageTwo, Table, fit_stage_two
from longsurv.estimators.base import Estimator, Rows, few_events, left_out
from longsurv.estimators.marker_course import MarkerCourse
from longsurv.estimators.regression import wald_estimates
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Ints
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit, Message, Summaries
from longsurv.model.wording import listing

# A lag is begun only on strong evidence of a shift (P < 0.001), and is then lengthened while any is left (P < 0.05).
_SHIFT_TO_BEGIN, _SHIFT_TO_GO_ON = 3.29, 1.96
# The lags that are tried, in gaps between visits. The halves allow for visits that are off their dates.
_LAGS = (0.5, 1.5, 2.5, 3.5, 5.5, 7.5, 11.5, 15.5)
_SHIFT = "the marker shifts shortly before the event"


def _lags_to_try(cohort: Cohort) -> list[float]:
    """Returns rising lags in years, of two digits each, up to half of the median follow-up."""
    visits, followup = cohort.visits, float(np.median(cohort.exit - cohort.entry))
    gap = max(float(np.median(np.diff(visits.time)[np.diff(visits.person) == 0])), followup / 32)
    lags = [float(f"{gaps * gap:.2g}") for gaps in _LAGS]
    return [lag for lag in lags if lag <= followup / 2] or lags[:1]


def _lagged(cohort: Cohort, spans: Intervals, lag: float) -> Ints:
    """Returns, for each row, the last visit made `lag` years or more before its own; or else the person's first."""
    if not lag:
        return spans.visit
    earlier = latest_visit(cohort, spans.person, cohort.visits.time[spans.visit] - lag)
    return np.maximum(earlier, cohort.visits.offsets[spans.person])


@dataclass(frozen=True)
class Histories:
    """A cohort's rows, with stage one's account of each visit."""

    cohort: Cohort
    course: MarkerCourse
    past: Past
    adjustments: Adjustments
    spans: Intervals

    @classmethod
    def of(cls, cohort: Cohort, analysis: Analysis) -> "Histories":
        course = MarkerCourse.of(cohort, analysis)
        past = course.past(cohort)
        return cls(cohort, course, past, Adjustments.of(past), from_visits(cohort))

    def table(self, lag: float) -> tuple[Table, Design]:
        spans, visit = self.spans, _lagged(self.cohort, self.spans, lag)
        past = self.past.take(visit)
        adjustments = self.adjustments.columns(past)
        terms = {term: getattr(past, term) for term in self.course.terms_to_fit}
        matrix = design(self.cohort, self.course.analysis.in_hazard, spans.person, terms | adjustments, spans.start)
        keys = [None if term.covariate else term.key for term in matrix.terms]
        precisions = dict.fromkeys(adjustments, 1 / PRIOR_SD**2) | {"slope": self.adjustments.slope_precision}
        table = Table(
            person=spans.person,
            start=spans.start,
            stop=spans.stop,
            event=spans.event,
            visit=visit,
            x=matrix.matrix,
            names=(*terms, *adjustments),
            is_adjustment=np.array([key in adjustments or key in self.course.absent for key in keys]),
            penalty=np.array([precisions.get(key or "", 0.0) for key in keys]),
        )
        return table, matrix


@dataclass(frozen=True)
class _Fitted:
    histories: Histories
    table: Table
    design: Design
    two: StageTwo
    lag: float
    shifts: bool
    """Whether the marker was found to shift before the event."""
    shift_is_left: bool
    """Whether it still does at this lag."""


def _fitted(cohort: Cohort, analysis: Analysis) -> _Fitted:
    histories, shifts = Histories.of(cohort, analysis), False
    for lag in [0.0, *_lags_to_try(cohort)] if analysis.lag is None else [analysis.lag]:
        table, matrix = histories.table(lag)
        first = FirstFit(table, analysis.ties)
        statistic = first.shift_statistic(histories.past) if "variability" in table.names else 0.0
        shift_is_left = abs(statistic) > (_SHIFT_TO_GO_ON if shifts else _SHIFT_TO_BEGIN)
        shifts |= shift_is_left
        if not shift_is_left:
            break
    two = fit_stage_two(first, histories.course.one, histories.adjustments, histories.past)
    return _Fitted(histories, table, matrix, two, lag, shifts, shift_is_left)


def _about_choices(found: _Fitted, analysis: Analysis) -> list[Message]:
    messages = []
    if traits := found.histories.course.traits():
        messages.append(Message(f"Stage one found, and allows for it, that {listing(traits)}."))
    if found.lag and analysis.lag is None:
        text = (
            "The marker shifts shortly before the event, which would pass for an effect of variability. Its ratios "
            f"therefore leave out each person’s latest {found.lag:g} years of visits. A lag of 0 puts them back."
        )
        messages.append(Message(text, "warning"))
    if found.shift_is_left:
        remedy = "Leave the lag to the data, or lengthen it." if analysis.lag is not None else "Read it with caution."
        text = f"With a lag of {found.lag:g} years, {_SHIFT}, which can bias the ratio for variability. {remedy}"
        messages.append(Message(text, "warning"))
    return messages


def _fit(cohort: Cohort, analysis: Analysis) -> Fit:
    found = _fitted(cohort, analysis)
    table, course, past = found.table, found.histories.course, found.histories.past
    estimates, refusals = wald_estimates(found.design, table.event, found.two.regression)
    reported, adjustments = np.flatnonzero(~table.is_adjustment), np.flatnonzero(table.is_adjustment)
    events, latest = int(table.event.sum()), past.take(last_visits(cohort))
    return Fit(
        method="",
        estimates=(*(estimates[column] for column in reported), *left_out(analysis)),
        subjects=len(cohort),
        events=events,
        rows=len(table.person),
        messages=(*course.messages(), *refusals, *_about_choices(found, analysis), *few_events(events, len(reported))),
        settings={"lag": f"{found.lag:g}"},
        parameters=course.estimates() | {"adjustment": tuple(estimates[column] for column in adjustments)},
        spread=course.spreads(past),
        summaries=Summaries(
            np.arange(len(cohort)),
            np.column_stack([latest.level, latest.slope, latest.variability]),
            "visits so far, at the last",
        ),
        covariance=found.two.regression.covariance[np.ix_(reported, reported)],
        influence=found.two.influence,
        traits=(_SHIFT, *course.traits()) if found.shifts else course.traits(),
    )


def _rows(cohort: Cohort, analysis: Analysis, fit: Fit) -> Rows:
    """Returns the rows of the second fit, with what goes with level and slope taken out of the other columns."""
    found = _fitted(cohort, analysis)
    table, trend = found.table, found.two.with_level_and_slope
    own = table.x.own.copy()
    own[: len(table.names)] -= trend[: len(table.names)] @ own[: trend.shape[1]]
    return Rows(
        person=table.person,
        start=table.start,
        stop=table.stop,
        event=table.event,
        design=Design(found.design.terms, replace(table.x, own=own)),
        offset=found.two.offset,
        penalty=found.two.penalty,
    )


PROSPECTIVE = Estimator(_fit, rows=_rows)
