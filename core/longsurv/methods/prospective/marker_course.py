"""Stage one of the prospective model on a cohort: what it found, in words, and what it says of anyone's past."""

from dataclasses import dataclass, replace

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.data.lines import Lines, rounding_variance
from longsurv.kernels.visits import running_lines
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import hardly_varies
from longsurv.methods.catalogue import SUMMARY_TERMS
from longsurv.methods.fit import Estimate, Message, Term
from longsurv.methods.joint.estimator import natural_parameters
from longsurv.methods.joint.model import TOO_FEW_TIMES, Model, model_of, people_of, whole_lines
from longsurv.methods.joint.problem import Problem
from longsurv.methods.joint.solution import Parameters, parameters_at
from longsurv.methods.prospective.adjustments import Past
from longsurv.methods.prospective.marker import MarkerModel
from longsurv.methods.prospective.stage_one import StageOne, fit_stage_one
from longsurv.support.arrays import Floats
from longsurv.support.errors import NotEstimable
from longsurv.support.wording import listing

# Enough to follow a mean that drops within the first tenth of follow-up.
_CURVE_DF = 6
# A variance is 1.645 of its standard errors above 0, a one-sided test at 5%, when the log of its SD has this error.
_MOST_ERROR_OF_LOG_SD = 1 / (2 * 1.645)


def _rounding(cohort: Cohort, analysis: Analysis) -> Floats:
    return rounding_variance(cohort, cohort.visits.value, analysis.resolution or 0.0)


def _why_no_scatter(cohort: Cohort, lines: Lines) -> str | None:
    values = cohort.visits.value
    if np.isin(values, (values.min(), values.max())).all():
        return "The marker has only two values, so its scatter follows from its level, and variability has no ratio."
    return hardly_varies(lines)


@dataclass(frozen=True)
class MarkerCourse:
    analysis: Analysis
    model: Model
    one: StageOne
    parameters: Parameters
    absent: dict[str, str]
    """The reason for each of slope and variability that the data cannot give."""

    @classmethod
    def of(cls, cohort: Cohort, analysis: Analysis) -> "MarkerCourse":
        lines = whole_lines(cohort, analysis)
        reason = None if analysis.constant_variance else _why_no_scatter(cohort, lines)
        if reason is None:
            course = cls._fitted(cohort, analysis, lines, analysis.constant_variance)
            if (reason := course.absent.get("variability")) is None:
                return course
        # A variability that is not there leaves its correlations undetermined, which would spoil level and slope.
        course = cls._fitted(cohort, analysis, lines, constant_variance=True)
        return replace(course, absent=course.absent | {"variability": reason})

    @classmethod
    def _fitted(cls, cohort: Cohort, analysis: Analysis, lines: Lines, constant_variance: bool) -> "MarkerCourse":
        # The curve belongs to the marker's model here, so the joint model's problem has none.
        form = analysis.model_copy(update={"spline_df": None, "constant_variance": constant_variance})
        model = model_of(cohort, form, lines, with_event=False)
        marker = MarkerModel(model.problem, _rounding(cohort, analysis), analysis.spline_df or _CURVE_DF)
        if analysis.spline_df and len(marker.places["curve"]) < analysis.spline_df - 1:
            raise NotEstimable(TOO_FEW_TIMES)
        one = fit_stage_one(marker, ["curve"] if analysis.spline_df else [])
        free = np.flatnonzero(model.problem.layout.free)
        theta = one.theta[: model.problem.layout.size]
        parameters = parameters_at(theta, one.covariance[np.ix_(free, free)], model.problem)
        return cls(analysis, model, one, parameters, _without_differences(form, parameters, "wander" in one.traits))

    @property
    def terms(self) -> tuple[str, ...]:
        """Those of level, slope and variability in which people differ."""
        wanted = (term for term, is_random in zip(SUMMARY_TERMS, self.analysis.random, strict=True) if is_random)
        return tuple(term for term in wanted if term not in self.absent)

    @property
    def terms_to_fit(self) -> tuple[str, ...]:
        """A slope that has no ratio of its own is still adjusted for, or variability could take the credit for it."""
        has_slope = not self.analysis.intercept_only
        return tuple(term for term in SUMMARY_TERMS if term in self.terms or (term == "slope" and has_slope))

    def past(self, cohort: Cohort) -> Past:
        """Returns what was known at each visit, for the people of the fit or for others."""
        marker, visits, problem = self.one.model, cohort.visits, self.model.problem
        if visits is not problem.people.visits:
            others = Problem(people_of(cohort, self.analysis), problem.form, like=problem)
            marker = MarkerModel(others, _rounding(cohort, self.analysis), marker)
        level, slope, variability = marker.running_means(self.one.theta)
        return Past(
            level=level,
            slope=slope,
            variability=variability,
            latest=visits.value,
            mean=running_lines(visits.offsets, visits.time, visits.value)[:, 1].copy(),
            visits=visits.number.astype(float),
            time=visits.time,
        )

    def spreads(self, past: Past) -> dict[str, float]:
        """Returns each term's SD between people: the model's own for slope and variability, and the rows' for level."""
        visits, scale = self.model.problem.people.visits, self.model.problem.scale
        _, of_slope, of_variability = np.nan_to_num(np.exp(self.parameters.parts["log_sd"].value))
        years = np.mean(visits.time - visits.time[visits.offsets[visits.person]])
        drift = self.one.theta[self.one.model.places["wander"][0]] * scale.value_sd**2 / scale.time_sd / years
        # The model's SD of level is at time 0 and given the covariates, where the rows hold the whole current value.
        found = {"level": past.level.std(), "slope": np.sqrt(of_slope**2 + drift), "variability": of_variability}
        return {term: float(found[term]) for term in self.terms}

    def traits(self) -> tuple[str, ...]:
        """Returns, in the order found, the ways in which the marker departs from Gao's model."""
        (trend,), (settling,) = (self.one.theta[self.one.model.places[trait]] for trait in ("trend", "settling"))
        words = {
            "curve": "the cohort’s mean does not follow a straight line",
            "wander": "people’s paths drift away from a straight line",
            "trend": f"everyone’s scatter {'grows' if trend > 0 else 'shrinks'} with time",
            "settling": f"everyone’s scatter is {'larger' if settling > 0 else 'smaller'} at their first visits",
        }
        return tuple(words[trait] for trait in self.one.traits if trait != "curve" or not self.analysis.spline_df)

    def estimates(self) -> dict[str, tuple[Estimate, ...]]:
        """Returns the parameters in the data's own units, by part."""
        scale, one = self.model.problem.scale, self.one
        labels_and_units = {
            "wander": ("variance of drift, per year", scale.value_sd**2 / scale.time_sd),
            "trend": ("log variance, per year", 1 / scale.time_sd),
            "settling": ("log variance, per 1 / visit number", 1.0),
        }
        traits = []
        for trait in one.traits:
            if trait in labels_and_units:
                (label, unit), (place,) = labels_and_units[trait], one.model.places[trait]
                se = np.sqrt(one.covariance[place, place])
                traits.append(Estimate.wald(Term(label), one.theta[place] * unit, se * unit))
        for number, place in enumerate(one.model.places["curve"] if "curve" in one.traits else [], 1):
            value, se = scale.value_sd * np.array([one.theta[place], np.sqrt(one.covariance[place, place])])
            traits.append(Estimate.wald(Term(f"curve in the mean, standardised term {number}"), value, se))
        return natural_parameters(self.model, self.parameters) | ({"traits": tuple(traits)} if traits else {})

    def messages(self) -> list[Message]:
        return [*(Message(reason, "error") for reason in self.absent.values()), *self.model.messages]


def _without_differences(analysis: Analysis, parameters: Parameters, drifts: bool) -> dict[str, str]:
    """Returns why stage one gives no slope or no variability for stage two to use, by term.

    If paths `drift`, people differ in their level and in its change so far, whatever their lines do.
    """
    reasons = {}
    for place in (1, 2):
        others = listing([SUMMARY_TERMS[other] for other in range(3) if other != place and analysis.random[other]])
        term = SUMMARY_TERMS[place]
        if not analysis.random[place] or (drifts and term == "slope"):
            continue
        if not (parameters.varying[place] and parameters.parts["log_sd"].se[place] < _MOST_ERROR_OF_LOG_SD):
            reasons[term] = f"People do not differ in {term} by more than chance, so it has no ratio."
        elif not (parameters.distinct[place] or drifts):
            reasons[term] = f"People differ in {term} only as far as they differ in {others}, so it has no ratio."
    return reasons
