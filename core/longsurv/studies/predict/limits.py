"""Why a study cannot support a prediction: the person, their times or the horizon lie outside what it has seen."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from longsurv.data.cohort import Cohort, Series
from longsurv.data.lines import last_visits
from longsurv.data.marker_choice import MarkerChoice
from longsurv.methods.design import values_at
from longsurv.methods.marker.recorded import within_limits
from longsurv.support.arrays import Flags, Floats
from longsurv.support.numbers import FEWEST_PEOPLE

# A value is far outside the study's when it is past their range by this share of it.
_MARGIN = 0.5
# Times get less, since on a clock of age half the range could reach back to birth.
_TIME_MARGIN = 0.1
_SETTLED_VISITS = 3


def _is_far(values: Floats, known: Floats) -> Flags:
    margin = _MARGIN * np.ptp(known)
    return np.asarray((values < known.min() - margin) | (values > known.max() + margin))


def _anyone(visits: Series, flagged: Flags) -> Flags:
    return np.bincount(visits.person[flagged], minlength=len(visits.counts)) > 0


def _running_means(visits: Series) -> Floats:
    totals = np.append(0, visits.value.cumsum())
    return np.asarray((totals[1:] - totals[visits.offsets[visits.person]]) / visits.number)


def _is_rare_level(study: Cohort, others: Cohort) -> Flags:
    """Returns whose mean hardly anyone in the study reached after as many visits. Another unit often shows only so."""
    means, known = _running_means(others.visits)[last_visits(others)], _running_means(study.visits)
    visits, rare = np.minimum(others.visits.counts, _SETTLED_VISITS), np.zeros(len(others), bool)
    for count in np.unique(visits):
        # In a small study, five people are no extreme.
        fewest = min(FEWEST_PEOPLE, int((study.visits.counts >= count).sum()) // 50)
        for sign in (1, -1) if fewest else ():
            settled = np.where(study.visits.number >= count, sign * known, -np.inf)
            peaks = np.sort(np.maximum.reduceat(settled, study.visits.offsets[:-1]))
            rare |= (visits == count) & (sign * means > peaks[-fewest])
    return rare


def _is_rare_category(study: Cohort, others: Cohort, key: str) -> Flags:
    level, count = study.covariates[key].baseline.astype(int), len(study.covariates[key].levels)
    people, events = np.bincount(level, minlength=count), np.bincount(level, study.event, minlength=count)
    return np.asarray(((people < FEWEST_PEOPLE) | (events == 0))[others.covariates[key].baseline.astype(int)])


def _is_in_study(study: Cohort, others: Cohort) -> Flags:
    def keys(cohort: Cohort) -> list[tuple[str, float]]:
        return list(zip(cohort.ids, cohort.visits.value[cohort.visits.offsets[:-1]].tolist(), strict=True))

    known = set(keys(study))
    return np.array([key in known for key in keys(others)])


def clock_of(study: Cohort) -> str:
    first, last = np.floor(study.visits.time.min()), np.ceil(study.exit.max())
    kind = "ages" if study.by_age or 15 < study.visits.time.min() < 110 else "years on the study’s clock"
    return f"{kind}, from about {first:zg} to {last:g}"


def _about_marker(study: Cohort, others: Cohort) -> dict[str, Flags]:
    """Returns who has each reason. Both cohorts have this marker alone."""
    marker, visits, choice = f"“{study.marker.key}”", others.visits, study.choice or MarkerChoice()
    has_no_power = (within_limits(others, choice) <= 0) & (choice.power != 1)
    return {
        f"A value of {marker} is far outside the study’s. Check it and its unit.": _anyone(
            visits, _is_far(visits.value, study.visits.value)
        ),
        f"A value of {marker} is not above 0, as all of the study’s were. Check it.": _anyone(visits, has_no_power),
        f"Hardly anyone in the study had a mean of {marker} as extreme. Check its unit.": (
            _is_rare_level(study, others) & ~_is_in_study(study, others)
        ),
    }


def _with_latest_covariates(cohort: Cohort, at: Floats) -> Cohort:
    """A risk rests on an updated covariate's value at the time, so that is the one to judge."""
    everyone = np.arange(len(cohort))
    covariates = {
        key: replace(own, baseline=values_at(own, everyone, at + cohort.tolerance))
        for key, own in cohort.covariates.items()
    }
    return replace(cohort, covariates=covariates)


def obstacles(study: Cohort, others: Cohort, now: Floats, horizons: Floats) -> NDArray[np.object_]:
    """Returns the reason, or an empty text, by person and horizon. `now` is when each prediction is made."""
    latest = np.max([own.visits.time[last_visits(own)] for own in others.by_marker], axis=0)
    first, end = min(own.visits.time.min() for own in study.by_marker), study.exit.max()
    study, others = _with_latest_covariates(study, study.exit), _with_latest_covariates(others, now)
    personal = {
        f"The visits are outside the study’s times. Give {clock_of(study)}.": (
            (latest < first - _TIME_MARGIN * (end - first)) | (now >= end)
        ),
        **{
            f"“{key}” is far outside the study’s values. Check it and its unit.": _is_far(
                others.covariates[key].baseline, known.baseline
            )
            for key, known in study.covariates.items()
            if not known.levels
        },
        **{
            f"Too few people or events in the study have this “{key}”.": _is_rare_category(study, others, key)
            for key, known in study.covariates.items()
            if known.levels
        },
    }
    for known, own in zip(study.by_marker, others.by_marker, strict=True):
        personal |= _about_marker(known, own)
    reasons = np.full((len(others), len(horizons)), "", object)
    reasons[now[:, None] + horizons > end + study.tolerance] = (
        "This is beyond the follow-up of the study. Choose a shorter horizon."
    )
    for reason, people in reversed(personal.items()):
        reasons[people] = reason
    return reasons
