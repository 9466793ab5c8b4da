"""Applies an exposure window to everyone in the file, and computes the indices of variability."""

from dataclasses import replace

import numpy as np

from longsurv.data.cohort import Cohort, Covariate, Series
from longsurv.data.lines import last_visits, lines_through
from longsurv.data.select import with_groupings
from longsurv.data.spec import DataSpec
from longsurv.kernels.visits import latest
from longsurv.studies.variability.exposure import Exposure
from longsurv.studies.variability.types import INDICES, Variability
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import InputError


def in_window(cohort: Cohort, settings: Variability) -> tuple[Flags, Floats]:
    """Which visits are in the window, and when it ends for each person."""
    visits = cohort.visits
    if count := settings.first_visits:
        inside = visits.number <= count
        return inside, np.maximum(visits.time[np.minimum(visits.offsets[:-1] + count - 1, last_visits(cohort))], 0)
    period = settings.window_years
    low, high = (-settings.grace, period + settings.grace) if period else (-(settings.look_back or 0), 0.0)
    return (visits.time >= low - cohort.tolerance) & (visits.time <= high + cohort.tolerance), np.full(
        len(cohort), high
    )


def _as_at(covariate: Covariate, at: Floats, tolerance: float, exactly: bool) -> tuple[Floats, Floats]:
    """Each person's value, and when it was recorded."""
    if (history := covariate.history) is None or not len(history.time):
        return covariate.baseline, np.zeros(len(at))
    found = latest(history.offsets, history.time, np.arange(len(at)), at + tolerance)
    recorded = history.time[found]
    known = (found >= 0) & ((recorded >= at - tolerance) | (not exactly))
    return np.where(known, history.value[found], np.nan), recorded


def _age(everyone: Cohort, column: str, start: Floats, end: Floats) -> Floats:
    """At the start of follow-up. A column that never changes within a person is the age at time 0."""
    covariate, entry = everyone.covariates[column], 0.0 if everyone.clock is None else everyone.clock
    if covariate.levels:
        raise InputError(f"“{column}” is not a number of years.", "age_column")
    if everyone.by_age:
        return entry + start
    age, recorded = _as_at(covariate, end, everyone.tolerance, exactly=False)
    return age + start + (-recorded if covariate.history and covariate.history.changes else entry)


def _denoised(values: Floats, scale: float) -> Floats:
    """Values that are equal on paper must stay equal, or rounding would split ties between groups and risk sets."""
    step = 2.0 ** (np.floor(np.log2(scale)) - 36)
    return np.asarray(np.round(values / step) * step)


def _measures(cohort: Cohort) -> dict[str, Floats]:
    visits, starts = cohort.visits, cohort.visits.offsets[:-1]
    lines = lines_through(cohort, last_visits(cohort), cohort.resolution)
    count, _, mean, spread, slope, rss = lines.sums
    steps = np.diff(visits.value, prepend=0.0)
    steps[starts] = 0
    sd = np.sqrt(np.add.reduceat((visits.value - mean[visits.person]) ** 2, starts) / (count - 1))
    measures = {"mean": mean, "slope": slope, "visits": count, "exact": 1.0 * lines.floored, "sd": sd}
    if not cohort.log_marker and visits.value.min() > 0:
        measures["cv"] = 100 * sd / mean
    measures["arv"] = np.add.reduceat(abs(steps), starts) / (count - 1)
    measures["sv"] = np.sqrt(np.add.reduceat(steps**2, starts) / (count - 1))
    measures["range"] = np.maximum.reduceat(visits.value, starts) - np.minimum.reduceat(visits.value, starts)
    if count.min() > 2:
        unfloored = np.where(lines.floored, np.maximum(sd**2 * (count - 1) - spread * slope**2, 0), rss)
        measures |= {"rmse": np.sqrt(unfloored / (count - 2)), "log-variance": lines.summaries[:, 2]}
    scale = float(abs(visits.value).max()) or 1.0
    return {name: _denoised(values, scale) if name in INDICES else values for name, values in measures.items()}


def with_vim(exposure: Exposure, like: Exposure | None = None) -> Exposure:
    """The power and the mean come from `like`, or else from these people. VIM needs positive means."""
    from scipy.optimize import least_squares

    sd, mean = exposure.measures["sd"], exposure.measures["mean"]
    if mean.min() <= 0 or not sd.any() or len(sd) < 3:
        return exposure
    relative = mean / (like or exposure).measures["mean"].mean()
    power = like.vim_power if like else None
    if power is None:
        with np.errstate(all="ignore"):
            power = float(
                least_squares(
                    lambda kp: kp[0] * relative ** kp[1] - sd / sd.mean(), [1.0, 1.0], xtol=1e-12, ftol=1e-12
                ).x[1]
            )
    return replace(exposure, measures=exposure.measures | {"vim": sd / relative**power}, vim_power=power)


def _needs_people(cohort: Cohort) -> None:
    if len(cohort) < 2:
        steps = "; ".join(f"{step.reason} ({step.people:,})" for step in cohort.flow if step.people)
        raise InputError(f"This design leaves nobody to analyse. Change the window. Left out: {steps}.")


def eligible(everyone: Cohort, spec: DataSpec, settings: Variability) -> Exposure:
    """Those with enough visits who are still at risk when follow-up starts. Covariates may be missing."""
    inside, end = in_window(everyone, settings)
    visits, tolerance, start = everyone.visits, everyone.tolerance, end + settings.lag
    window = Series.of(visits.person[inside], visits.time[inside], visits.value[inside], len(everyone))
    last = np.append(window.time, 0)[window.offsets[1:] - 1]
    exactly = settings.covariates_from == "last-visit"
    covariates = {
        key: replace(
            covariate, baseline=_as_at(covariate, last if exactly else end, tolerance, exactly)[0], history=None
        )
        for key, covariate in everyone.covariates.items()
    }
    cohort = replace(everyone, visits=window, exit=_denoised(everyone.exit - start, 16), covariates=covariates)
    own = {"age": _age(everyone, settings.age_column, start, end)} if settings.age_column else {}
    exposure = Exposure(cohort, settings, np.arange(len(cohort)), start, own)
    exposure = exposure.take(
        window.counts >= settings.visits_needed, f"Fewer than {settings.visits_needed} visits in the window"
    )
    exposure = exposure.take(exposure.cohort.exit + settings.lag > tolerance, "Event or exit by the window’s end")
    exposure = exposure.take(exposure.cohort.exit > tolerance, "Event or exit during the lag")
    for key in spec.structure:
        exposure = exposure.take(~np.isnan(exposure.cohort.covariates[key].baseline), f"No value of {key}")
    _needs_people(exposure.cohort)
    measures = exposure.measures | _measures(exposure.cohort)
    return replace(exposure, cohort=with_groupings(exposure.cohort, spec), measures=measures)


def complete_cases(exposure: Exposure) -> Exposure:
    known = np.ones(len(exposure.cohort), bool)
    for key in exposure.settings.covariates:
        known &= ~np.isnan(exposure.cohort.covariates[key].baseline)
    exposure = exposure.take(known, "Missing a covariate")
    _needs_people(exposure.cohort)
    return exposure
