"""The prospective model: a Cox model on what each person's past alone says of their level, slope and variability."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.defaults import usual_gap
from longsurv.data.intervals import Intervals, from_visits
from longsurv.data.lines import VISITS_FOR_A_LINE, last_visits, latest_visit
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import Estimator, Rows, few_events, left_out
from longsurv.methods.design import Design, design
from longsurv.methods.fit import Estimate, Fit, Message, Summaries, Term
from longsurv.methods.prospective.adjustments import PRIOR_SD, Adjustments, Past
from longsurv.methods.prospective.marker_course import MarkerCourse
from longsurv.methods.prospective.stage_two import CoxRows, FirstFit, StageTwo, fit_stage_two
from longsurv.methods.regression import require_clusters, wald_estimates
from longsurv.support.arrays import Ints
from longsurv.support.errors import NotEstimable
from longsurv.support.wording import listing

# A lag is begun only on strong evidence of a shift (P < 0.001), and is then lengthened while any is left (P < 0.05).
_SHIFT_TO_BEGIN, _SHIFT_TO_GO_ON = 3.29, 1.96
# The lags that are tried, in gaps between visits. The halves allow for visits that are off their dates.
_LAGS = (0.5, 1.5, 2.5, 3.5, 5.5, 7.5, 11.5, 15.5)
_FEW_VISITS = 5
_SHIFT = "the marker shifts shortly before the event"


def _lags_to_try(cohort: Cohort) -> list[float]:
    """Returns rising lags in years, of two digits each, up to half of the median follow-up."""
    followup = float(np.median(cohort.exit - cohort.entry))
    gap = max(usual_gap(cohort), followup / 32)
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

    def table(self, lag: float) -> tuple[CoxRows, Design]:
        spans, visit = self.spans, _lagged(self.cohort, self.spans, lag)
        past = self.past.take(visit)
        adjustments = self.adjustments.columns(past, has_slope=not self.course.analysis.intercept_only)
        terms = {term: getattr(past, term) for term in self.course.terms_to_fit}
        matrix = design(self.cohort, self.course.analysis.in_hazard, spans.person, terms | adjustments, spans.start)
        keys = [None if term.covariate else term.key for term in matrix.terms]
        precisions = dict.fromkeys(adjustments, 1 / PRIOR_SD**2) | {"slope": self.adjustments.slope_precision}
        table = CoxRows(
            person=spans.person,
            start=spans.start,
            stop=spans.stop,
            event=spans.event,
            visit=visit,
            x=matrix.matrix,
            names=(*terms, *adjustments),
            is_adjustment=np.array([key in adjustments or key in self.course.absent for key in keys]),
            penalty=np.array([precisions.get(key or "", 0.0) for key in keys]),
            strata=self.cohort.strata.number[spans.person] if self.cohort.strata else None,
            clusters=self.cohort.clusters.number if self.cohort.clusters else None,
        )
        return table, matrix


@dataclass(frozen=True)
class _Fitted:
    histories: Histories
    table: CoxRows
    design: Design
    two: StageTwo
    lag: float
    shifts: bool
    """Whether the marker was found to shift before the event."""
    shift_is_left: bool
    """Whether it still does at this lag."""


def _first_fit(histories: Histories, lag: float) -> tuple[FirstFit, Design, float]:
    """Returns the first fit at this lag, its design, and the size of its test for a shift before the event."""
    table, matrix = histories.table(lag)
    first = FirstFit(table, histories.course.analysis.ties)
    return first, matrix, abs(first.shift_statistic(histories.past)) if "variability" in table.names else 0.0


def _fitted(cohort: Cohort, analysis: Analysis) -> _Fitted:
    histories, lag = Histories.of(cohort, analysis), analysis.lag or 0.0
    if cohort.visits.number[_lagged(cohort, histories.spans, lag)].max() < VISITS_FOR_A_LINE:
        raise NotEstimable(f"With a lag of {lag:g} years, nobody has three visits to be judged by. Shorten the lag.")
    first, matrix, statistic = _first_fit(histories, lag)
    shifts = shift_is_left = statistic > _SHIFT_TO_BEGIN
    longer_lags = _lags_to_try(cohort) if shifts and analysis.lag is None else []
    while shift_is_left and longer_lags:
        lag = longer_lags.pop(0)
        first, matrix, statistic = _first_fit(histories, lag)
        shift_is_left = statistic > _SHIFT_TO_GO_ON
    two = fit_stage_two(first, histories.course.one, histories.adjustments, histories.past)
    return _Fitted(histories, first.table, matrix, two, lag, shifts, shift_is_left)


def _messages(found: _Fitted, analysis: Analysis) -> Iterator[Message]:
    """Yields what was chosen from the data, and what that means for the reader."""
    if traits := found.histories.course.traits():
        yield Message(f"The marker’s model allows for the finding that {listing(traits)}.")
    if found.lag and analysis.lag is None:
        yield Message(
            f"A lag was needed, because {_SHIFT}, which would pass for an effect of variability. Level, slope and "
            f"variability all come from visits at least {found.lag:g} years before a person’s latest. For the level "
            "and slope at the latest visit, set the lag to 0.",
            "warning",
        )
    if found.shift_is_left:
        remedy = "Leave the lag to the data, or lengthen it." if analysis.lag is not None else "Read it with caution."
        text = f"With a lag of {found.lag:g} years, {_SHIFT}, which can bias the ratio for variability. {remedy}"
        yield Message(text, "warning")
    visits = float(np.median(found.histories.cohort.visits.counts))
    if visits < _FEW_VISITS and "variability" in found.histories.course.terms:
        yield Message(
            f"With a median of {visits:g} visits, a person’s variability is mostly noise. The P value holds, but the "
            "size of the ratio rests on a large correction for that noise, which leans on the marker’s model.",
            "warning",
        )


def _fit(cohort: Cohort, analysis: Analysis) -> Fit:
    if cohort.clusters:
        require_clusters(cohort.clusters.number)
    found = _fitted(cohort, analysis)
    table, course, past = found.table, found.histories.course, found.histories.past
    estimates, refusals = wald_estimates(found.design, table.event, found.two.regression)
    reported, adjustments = np.flatnonzero(~table.is_adjustment), np.flatnonzero(table.is_adjustment)
    absent = (Estimate(Term(term), reason=reason) for term, reason in course.absent.items())
    events, latest = int(table.event.sum()), past.take(last_visits(cohort))
    return Fit(
        method="",
        estimates=(*(estimates[column] for column in reported), *absent, *left_out(analysis)),
        subjects=len(cohort),
        events=events,
        rows=len(table.person),
        messages=(*course.messages(), *refusals, *_messages(found, analysis), *few_events(events, len(reported))),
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
    """Fits both stages again, since the rows are too many to keep, and returns those of the second fit."""
    found = _fitted(cohort, analysis)
    table, own = found.table, found.table.x.own.copy()
    for term, parts in enumerate(found.two.credited[: len(table.names)].T):
        own[: len(table.names)] -= np.outer(parts, own[term])
    return Rows(
        person=table.person,
        start=table.start,
        stop=table.stop,
        event=table.event,
        design=Design(found.design.terms, replace(table.x, own=own)),
        strata=table.strata,
        offset=found.two.offset,
        penalty=found.two.penalty,
    )


ESTIMATOR = Estimator(_fit, rows=_rows)
