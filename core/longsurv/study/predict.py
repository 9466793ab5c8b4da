"""Predictions for a project's people, for a file of new ones, or for one typed in."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np

from longsurv.data.build import read_histories
from longsurv.data.table import folded
from longsurv.estimators.accuracy import default_times
from longsurv.estimators.forecast import Forecaster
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
from longsurv.study.projects import cohort_of, required_spec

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
    places = {
        folded(part): level
        for level in known.coded
        for name in [known.levels[level]]
        for part in (name, *name.split(" or "))
    }
    for level in (levels[int(value)] for value in np.unique(values)):
        if folded(level) not in places:
            listed = ", ".join(known.levels[level] for level in known.coded)
            raise InputError(f"The model has no “{known.name.key}” of “{level}”. It knows: {listed}.")
    return replace(
        known,
        baseline=np.array([places.get(folded(level), 0) for level in levels], float)[values.astype(int)],
        history=None,
    )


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


def _number(text: str, what: str) -> float:
    with suppress(ValueError):
        if np.isfinite(number := float(text.replace(",", "."))):
            return number
    raise InputError(f"{what} should be a number, and is “{text}”.")


def _typed(cohort: Cohort, history: History) -> Cohort:
    visits: dict[float, list[float]] = {}
    for number, line in enumerate(history.visits.splitlines(), 1):
        if len(words := re.split(r"[,;]?\s+|;", line.strip())) == 2:
            visits.setdefault(_number(words[0], f"The time in line {number}"), []).append(
                _number(words[1], f"The value in line {number}")
            )
        elif line.strip():
            raise InputError(f"Line {number} should hold a time in years, a space, and a value.")
    if not visits:
        raise InputError("Type a visit on each line: its time in years, a space, and its value.")
    if cohort.log_marker and min(map(min, visits.values())) <= 0:
        raise InputError("The marker is analysed as a logarithm, so its values must be above 0.")
    times = np.array(sorted(visits))
    values = np.array([np.mean(np.log(visits[time]) if cohort.log_marker else visits[time]) for time in times])
    covariates = {}
    for key, known in cohort.covariates.items():
        text = history.covariates.get(key, "")
        covariates[key] = _coded(known, np.array([0 if known.levels else _number(text, f"“{key}”")]), [text])
    one = replace(
        cohort.take(np.zeros(1, int)),
        visits=Series(np.array([0, len(times)]), times, values),
        covariates=covariates,
        start=times[:1],
    )
    return _on_clock(one, cohort)


def _horizons(forecaster: Forecaster, horizons: Sequence[float]) -> Floats:
    if not all(0 < horizon <= _MOST_YEARS for horizon in horizons):
        raise InputError(f"A horizon should be above 0 and at most {_MOST_YEARS} years.", "horizons")
    return np.unique(horizons or default_times(forecaster.cohort, None, None)[1:])


def _risks(forecaster: Forecaster, others: Cohort, horizons: Sequence[float]) -> Prediction:
    ahead, now = _horizons(forecaster, horizons), forecaster.now(others)
    risk, lower, upper = forecaster.risks(others, now, ahead).reshape(3, -1)
    person, end = np.repeat(np.arange(len(others)), len(ahead)), (now[:, None] + ahead).ravel()
    beyond = np.where(end > forecaster.cohort.exit.max(), "beyond the follow-up of the study", "")
    columns = {"id": others.ids[person], "visits": others.visits.counts[person], "from_year": now[person]}
    columns |= {"horizon": np.tile(ahead, len(others)), "risk": risk, "lower": lower, "upper": upper, "note": beyond}
    return Prediction(
        others, Data(f"The risk of {forecaster.cohort.outcome} from each person’s last visit", dict(columns))
    )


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


def forecast(project: Project, who: str | History, source: Source | None = None) -> tuple[str, list[tuple[Block, ...]]]:
    """A person's ID, and what to show at each of their visits. An ID is looked up in `source`, or else in the study."""
    spec = required_spec(project)
    forecaster = _own_forecaster(project.sources, spec, project.analysis)
    if isinstance(who, History):
        person, name = _typed(forecaster.cohort, who), ""
    else:
        people = _from_file(forecaster, spec, source, None) if source else forecaster.cohort
        places = np.flatnonzero(people.ids == who) if who else _well_followed(people)
        if not len(places):
            raise InputError(f"Nobody in the analysis has the ID “{who}”. IDs look like {', '.join(people.ids[:3])}.")
        person, name = people.take(places), people.ids[places[0]]
    horizon = float(
        _horizons(forecaster, [project.examination.predict_for] if project.examination.predict_for else [])[0]
    )
    competing = len(forecaster.model.problem.causes) > 1
    return name, prediction.frames(forecaster.forecast(person, horizon), forecaster.cohort, competing)
