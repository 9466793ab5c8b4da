"""The Cox models of a variability paper. Each is a key and a function that builds its rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from longsurv.data.cohort import COMPETING
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import Rows, with_groups
from longsurv.methods.design import design
from longsurv.methods.fit import Estimate, Fit, Message
from longsurv.methods.regression import regress
from longsurv.stats.imputation import imputed, rubin
from longsurv.stats.splines import natural_spline
from longsurv.stats.survival import cumulative_hazard
from longsurv.studies.variability.exposure import ON_AGE_SCALE, Exposure
from longsurv.studies.variability.keys import SPLINE, WITHOUT_INDEX, Contrast, ModelKey, Role
from longsurv.studies.variability.types import INDICES, Variability
from longsurv.support import progress
from longsurv.support.arrays import Flags, Floats
from longsurv.support.errors import InputError, NotEstimable

Models = dict[ModelKey, Callable[[], Rows]]
Measure = Callable[[Variability], Exposure]

_KNOTS = (0.05, 0.35, 0.65, 0.95)
_EXTRA_LAG = 2.0
_FAR_OUT = 3


def rows_of(
    exposure: Exposure,
    columns: dict[str, Floats],
    model: int = -1,
    who: Flags | None = None,
    without: str | None = None,
    plus: str | None = None,
) -> Rows:
    """`columns`, then one of the nested models' terms, less one covariate or plus one measure."""
    cohort, settings = exposure.cohort, exposure.settings
    covariates, summaries = settings.nested[model]
    person = np.arange(len(cohort)) if who is None else np.flatnonzero(who)
    columns = columns | {f"marker {name}": exposure.measures[name] for name in (*summaries, *filter(None, [plus]))}
    keys = [key for key in covariates if key != without]
    matrix = design(cohort, keys, person, {name: values[person] for name, values in columns.items()})
    start, stop = exposure.entry[person], (exposure.entry + cohort.exit)[person]
    return with_groups(Rows(person=person, start=start, stop=stop, event=cohort.event[person], design=matrix), cohort)


def _contrasts(sample: Exposure, of: Exposure) -> dict[Contrast, dict[str, Floats]]:
    """The three ways in which the index enters, with the groups and SD of `sample`."""
    group, count = sample.groups_of(of.index), int(sample.group.max()) + 1
    medians = np.array([np.median(sample.index[sample.group == number]) for number in range(count)])
    return {
        Contrast.GROUPS: {f"group {number + 1}": 1.0 * (group == number) for number in range(1, count)},
        Contrast.TREND: {"trend": medians[group]},
        Contrast.PER_SD: {"per SD": of.index / sample.sd},
    }


def spline_basis(sample: Exposure, values: Floats) -> dict[str, Floats]:
    basis = natural_spline(values / sample.sd, np.unique(np.quantile(sample.index, _KNOTS)) / sample.sd)
    return {f"spline {place + 1}": column for place, column in enumerate(basis.T)}


def _subgroups(sample: Exposure, per_sd: dict[str, Floats]) -> Iterator[tuple[ModelKey, Callable[[], Rows]]]:
    for key, levels in sample.subgroups.items():
        # A number that was split at its median still varies within each half, and stays in the model.
        settled = None if next(iter(levels)).startswith("≤") else key
        for level, members in levels.items():
            yield ModelKey.subgroup(key, level), partial(rows_of, sample, per_sd, who=members, without=settled)
        others = list(levels.values())[1:]
        columns = {f"interaction {n + 1}": members * per_sd["per SD"] for n, members in enumerate(others)}
        columns |= {f"subgroup {n + 2}": 1.0 * members for n, members in enumerate(others)}
        known = np.logical_or.reduce(list(levels.values()))
        yield ModelKey(Role.INTERACTION, key), partial(rows_of, sample, per_sd | columns, who=known, without=settled)


def _competing(sample: Exposure, columns: dict[str, Floats], subdistribution: bool) -> Rows:
    cohort, competing = sample.cohort, sample.cohort.status == COMPETING
    if not subdistribution:
        return replace(rows_of(sample, columns), event=competing)
    # Fine and Gray's weights need a common start, so the user's clock becomes a covariate.
    start = {"time at the start": sample.entry} if np.ptp(sample.entry) else {}
    rows = replace(rows_of(sample, columns | start), start=np.zeros(len(cohort)), stop=cohort.exit)
    return replace(rows, competing=competing, cluster=rows.person if rows.cluster is None else rows.cluster)


def _sensitivity(sample: Exposure, per_sd: dict[str, Floats], measure: Measure) -> Models:
    settings, index, measures = sample.settings, sample.index, sample.measures

    def redesigned(**changes: object) -> Rows:
        try:
            other = measure(settings.changed(**changes))
        except InputError:
            raise NotEstimable("Nobody meets this design.") from None
        return rows_of(other, {"per SD": other.index / sample.sd})

    def on_age_scale() -> Rows:
        if "age" not in measures:
            raise NotEstimable("Name the column of age to get this.")
        rows = rows_of(sample, per_sd, who=~np.isnan(measures["age"]), without=settings.age_column)
        return replace(
            rows, start=measures["age"][rows.person], stop=(measures["age"] + sample.cohort.exit)[rows.person]
        )

    more, lag = settings.visits_needed + 1, settings.lag + _EXTRA_LAG
    low, high = np.quantile(index, [0.25, 0.75])
    usual = (index >= low - _FAR_OUT * (high - low)) & (index <= high + _FAR_OUT * (high - low))
    models: dict[str, Callable[[], Rows]] = {
        f"A lag of {lag:g} years": partial(redesigned, lag=lag),
        f"At least {more} visits": partial(
            redesigned, **{"window_visits" if settings.first_visits else "min_visits": more}
        ),
        "Adjusted for the number of visits": partial(rows_of, sample, per_sd, plus="visits"),
        "Without exact fits": partial(rows_of, sample, per_sd, who=measures["exact"] == 0),
        "Without outliers": partial(rows_of, sample, per_sd, who=usual),
        ON_AGE_SCALE: on_age_scale,
    }
    if sample.cohort.by_age:
        del models[ON_AGE_SCALE]
    return {ModelKey(Role.SENSITIVITY, name): rows for name, rows in models.items()}


def models(sample: Exposure, measure: Measure) -> Models:
    """`measure` gives the complete cases of another design."""
    contrasts, found = _contrasts(sample, sample), Models()
    for model in range(len(sample.settings.nested)):
        found |= {
            ModelKey.nested(model + 1).by(name): partial(rows_of, sample, columns, model)
            for name, columns in contrasts.items()
        }
    found[WITHOUT_INDEX] = partial(rows_of, sample, {})
    found[SPLINE] = partial(rows_of, sample, spline_basis(sample, sample.index))
    for key in INDICES:
        if (values := sample.measures.get(key)) is not None and np.ptp(values):
            found[ModelKey(Role.INDEX, key)] = partial(rows_of, sample, {"per SD": values / values.std(ddof=1)})
    if (sample.cohort.status == COMPETING).any():
        for name in (Contrast.GROUPS, Contrast.PER_SD):
            found[ModelKey(Role.COMPETING).by(name)] = partial(_competing, sample, contrasts[name], False)
            found[ModelKey(Role.FINE_GRAY).by(name)] = partial(_competing, sample, contrasts[name], True)
    per_sd = contrasts[Contrast.PER_SD]
    return found | dict(_subgroups(sample, per_sd)) | _sensitivity(sample, per_sd, measure)


def fit_model(build: Callable[[], Rows], ties: str) -> Fit:
    try:
        return regress(build(), Analysis.of(ties=ties))
    except NotEstimable as cause:
        return Fit("", (), messages=(Message(str(cause), "error"),))


def with_curve(spline: Fit, sample: Exposure) -> Fit:
    """The log hazard ratio against the median, from the 1st to the 99th centile, with its standard error."""
    low, median, high = np.quantile(sample.index, [0.01, 0.5, 0.99]).tolist()
    grid = np.append(np.linspace(low, high, 100), median)
    basis = np.column_stack(list(spline_basis(sample, grid).values()))
    basis, size = basis[:-1] - basis[-1], basis.shape[1]
    beta = [estimate.value for estimate in spline.estimates[:size]]
    if spline.covariance is None or None in beta:
        return spline
    variance = ((basis @ spline.covariance[:size, :size]) * basis).sum(axis=1)
    return replace(spline, curve=np.array([grid[:-1], basis @ np.array(beta), np.sqrt(abs(variance))]))


def _pooled(fits: list[Fit]) -> Fit:
    from scipy.special import stdtr, stdtrit

    estimates = []
    for first in fits[0].estimates:
        draws = np.array([(e.value, e.se) for fit in fits for e in fit.estimates if e.term == first.term], dtype=float)
        if len(draws) < len(fits) or np.isnan(draws).any():
            estimates.append(Estimate(first.term))
            continue
        value, se, freedom = rubin(draws[:, 0], draws[:, 1] ** 2)
        margin, p = float(stdtrit(freedom, 0.975)) * se, float(2 * stdtr(freedom, -abs(value / se)))
        estimates.append(Estimate(first.term, value, se, value - margin, value + margin, p))
    return replace(fits[0], estimates=tuple(estimates), statistics={}, covariance=None)


def after_imputation(eligible: Exposure, sample: Exposure) -> dict[ModelKey, Fit]:
    """The last model on everyone eligible. The imputation model has the event and the cumulative hazard."""
    settings, cohort, count = eligible.settings, eligible.cohort, eligible.settings.imputations or 0
    strata = cohort.strata.columns if cohort.strata else ()
    keys = (*settings.covariates, *strata)
    columns = {key: cohort.covariates[key].baseline for key in keys}
    categorical = {key for key in keys if cohort.covariates[key].levels or key in strata}
    helpers = [eligible.entry, eligible.index, eligible.measures["mean"], eligible.measures["slope"]]
    helpers += [1.0 * cohort.event, 1.0 * (cohort.status == COMPETING), cumulative_hazard(cohort.exit, cohort.event)]
    columns |= {f"\0{place}": values for place, values in enumerate(helpers) if np.ptp(values)}
    contrasts = _contrasts(sample, eligible)
    fits: dict[Contrast, list[Fit]] = {name: [] for name in contrasts}
    for done, filled in enumerate(imputed(columns, categorical, count, settings.seed)):
        progress.report(f"Imputation {done + 1} of {count}", done / count)
        covariates = {key: replace(cohort.covariates[key], baseline=values) for key, values in filled.items()}
        completed = replace(eligible, cohort=replace(cohort, covariates=cohort.covariates | covariates))
        for name, contrast in contrasts.items():
            fits[name].append(fit_model(partial(rows_of, completed, contrast), settings.ties))
    return {ModelKey(Role.IMPUTED).by(name): _pooled(each) for name, each in fits.items()}
