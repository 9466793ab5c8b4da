"""Predictions for a project's people, for a file of new ones, or for one typed in."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from longsurv.data.audit import Audit
from longsurv.data.build import read_histories
from longsurv.data.cells.numbers import NumberReader
from longsurv.data.variables import level_named
from longsurv.estimators.accuracy import default_horizon, default_time
from longsurv.estimators.forecast import Forecaster
from longsurv.estimators.support import obstacles
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Floats, Ints
from longsurv.model.cohort import Cohort, Covariate, Series
from longsurv.model.errors import InputError, NotEstimable
from longsurv.model.joint_study import History, Prediction
from longsurv.model.project import Project
from longsurv.model.report import Block, Data
from longsurv.model.run import Results
from longsurv.model.source import Source
from longsurv.model.spec import FileSpec, ImportSpec
from longsurv.reporting import prediction
from longsurv.study.compare import Plan
from longsurv.study.inputs import Input, read_tables
from longsurv.study.joint import joint_only
from longsurv.study.projects import cohort_of, required_spec, tables_of

_MOST_YEARS = 200


def _forecaster(cohort: Cohort, analysis: Analysis) -> Forecaster:
    plan = Plan.of(cohort, joint_only(analysis))
    try:
        if cause := plan.obstacle("joint"):
            raise NotEstimable(cause)
        return Forecaster.of(cohort, plan.analysis)
    except NotEstimable as cause:
        raise InputError(f"There is no joint model to predict from. {cause}") from None


@lru_cache(1)
def _own_forecaster(sources: tuple[Source, ...], spec: ImportSpec, analysis: Analysis) -> Forecaster:
    return _forecaster(cohort_of(Project(sources), spec, analysis), analysis)


def _coded(known: Covariate, values: Floats, levels: Sequence[str]) -> Covariate:
    """New people's values, coded as the fitted model has them."""
    if not known.levels:
        return replace(known, baseline=(values - known.scaling[0]) / known.scaling[1], history=None)
    places = np.zeros(len(levels))
    for value in np.unique(values).astype(int):
        if (level := level_named(known, levels[value])) not in known.coded:
            listed = ", ".join(known.levels[own] for own in known.coded)
            raise InputError(f"The model has no “{known.name.key}” of “{levels[value]}”. It knows: {listed}.")
        places[value] = level
    return replace(known, baseline=places[values.astype(int)], history=None)


def _on_clock(others: Cohort, cohort: Cohort) -> Cohort:
    start = None if cohort.start is None else np.maximum(others.risk_start, cohort.origin)
    return replace(others, start=start, origin=cohort.origin)


def _from_file(forecaster: Forecaster, spec: ImportSpec, data: Input, subjects: Input | None) -> Cohort:
    """The file has the study's columns, and needs no outcome."""
    known = forecaster.cohort.covariates
    kinds = {
        "categorical": [key for key, own in known.items() if own.levels],
        "numeric": [key for key, own in known.items() if not own.levels],
    }
    plain = spec.changed(
        **dict(FileSpec(encoding=spec.encoding)),
        **kinds,
        filter=(),
        standardise=(),
        merge={},
        reference={},
        label={},
        unit={},
        group={key: cuts for key, cuts in spec.group.items() if key in known},
        range={key: bounds for key, bounds in spec.range.items() if key in (*known, spec.marker_name)},
    )
    others = read_histories(read_tables(data, subjects, plain.files), plain, list(known))
    covariates = {key: _coded(known[key], own.baseline, own.levels) for key, own in others.covariates.items()}
    return _on_clock(replace(others, covariates=covariates), forecaster.cohort)


def _typed(cohort: Cohort, history: History, numbers: NumberReader) -> Cohort:
    """`numbers` reads the study's own file, so that a typed 1,200 means what it would there."""
    visits: dict[float, list[float]] = {}
    for line_number, line in enumerate(history.visits.splitlines(), 1):
        if len(words := re.split(r"[,;]?\s+|;", line.strip())) == 2:
            time = numbers.read_typed(words[0], f"The time in line {line_number}")
            visits.setdefault(time, []).append(numbers.read_typed(words[1], f"The value in line {line_number}"))
        elif line.strip():
            raise InputError(f"Line {line_number} should hold a time in years, a space, and a value.")
    if not visits:
        raise InputError("Type a visit on each line: its time in years, a space, and its value.")
    if cohort.log_marker and min(map(min, visits.values())) <= 0:
        raise InputError("The marker is analysed as a logarithm, so its values must be above 0.")
    times = np.array(sorted(visits))
    values = np.array([np.mean(np.log(visits[time]) if cohort.log_marker else visits[time]) for time in times])
    covariates = {}
    for key, known in cohort.covariates.items():
        text = history.covariates.get(key, "")
        covariates[key] = _coded(known, np.array([0 if known.levels else numbers.read_typed(text, f"“{key}”")]), [text])
    one = replace(
        cohort.take(np.zeros(1, int)),
        visits=Series(np.array([0, len(times)]), times, values),
        covariates=covariates,
        start=times[:1],
        ids=np.array([""], object),
    )
    return _on_clock(one, cohort)


def _horizons(forecaster: Forecaster, horizons: Sequence[float]) -> Floats:
    if not all(0 < horizon <= _MOST_YEARS for horizon in horizons):
        raise InputError(f"A horizon should be above 0 and at most {_MOST_YEARS} years.", "horizons")
    cohort = forecaster.cohort
    return np.unique(horizons or [default_horizon(cohort, default_time(cohort, forecaster.analysis))])


def _risks(forecaster: Forecaster, others: Cohort, horizons: Sequence[float]) -> Prediction:
    ahead, now = _horizons(forecaster, horizons), forecaster.now(others)
    reasons = obstacles(forecaster.cohort, others, now, ahead)
    found, supported = np.full((3, *reasons.shape), np.nan), np.flatnonzero((reasons == "").any(axis=1))
    if len(supported):
        found[:, supported] = forecaster.risks(others.take(supported), now[supported], ahead)
    risk, lower, upper = np.where(reasons == "", found, np.nan).reshape(3, -1)
    person = np.repeat(np.arange(len(others)), len(ahead))
    columns = {"id": others.ids[person], "visits": others.visits.counts[person], "from_year": now[person]}
    columns |= {
        "horizon": np.tile(ahead, len(others)),
        "risk": risk,
        "lower": lower,
        "upper": upper,
        "note": reasons.ravel(),
    }
    title = f"The risk of {forecaster.cohort.outcome} from each person’s last visit"
    return Prediction(others, Data(title, dict(columns)), forecaster.cohort.inputs)


def predict(
    fitted: Results | Project, data: Input, subjects: Input | None = None, horizons: Sequence[float] = ()
) -> Prediction:
    """Each person's risk from their last visit, by the joint model of some results or of a project."""
    if isinstance(fitted, Project):
        forecaster, spec = (
            _own_forecaster(fitted.sources, required_spec(fitted), fitted.analysis),
            required_spec(fitted),
        )
    else:
        assert fitted.spec is not None
        forecaster, spec = _forecaster(fitted.cohort, fitted.analysis), fitted.spec
    return _risks(forecaster, _from_file(forecaster, spec, data, subjects), list(horizons))


def _well_followed(people: Cohort) -> Ints:
    """Someone to show first: many visits, but early enough to leave some of the study's follow-up to predict."""
    last = people.visits.time[people.visits.offsets[1:] - 1]
    return np.array([(people.visits.counts * (last <= np.median(last)))[:50].argmax()])


def forecast(
    project: Project, who: str | History, source: Source | None = None, horizon: float | None = None
) -> tuple[str, list[tuple[Block, ...]]]:
    """A person's ID, and what to show at each of their visits. An ID is looked up in `source`, or else in the study."""
    spec = required_spec(project)
    forecaster = _own_forecaster(project.sources, spec, project.analysis)
    if isinstance(who, History):
        numbers = NumberReader(tables_of(project.sources, spec.files)[0], spec, Audit())
        person, name = _typed(forecaster.cohort, who, numbers), ""
    else:
        people = _from_file(forecaster, spec, source, None) if source else forecaster.cohort
        places = np.flatnonzero(people.ids == who) if who else _well_followed(people)
        if not len(places):
            raise InputError(f"Nobody in the analysis has the ID “{who}”. IDs look like {', '.join(people.ids[:3])}.")
        person, name = people.take(places), people.ids[places[0]]
    horizon = project.examination.predict_for if horizon is None else horizon
    horizon = float(_horizons(forecaster, [] if horizon is None else [horizon])[0])
    competing = len(forecaster.model.problem.causes) > 1
    return name, prediction.frames(forecaster.forecast(person, horizon), forecaster.cohort, competing)
