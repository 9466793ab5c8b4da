"""Predictions for a project's people, for a file of new ones, or for one typed in."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from longsurv.data.audit import Audit
from longsurv.data.cells.numbers import NumberReader
from longsurv.data.cohort import Cohort, Covariate, Series
from longsurv.data.dataset import Dataset
from longsurv.data.inputs import Input, read_tables
from longsurv.data.select import select_for_prediction
from longsurv.data.source import Source
from longsurv.data.spec import DataSpec, FileSpec
from longsurv.data.table import RawTable
from longsurv.data.variables import level_named
from longsurv.methods.analysis import Analysis, choosing_marker
from longsurv.methods.fit import Fit, Message
from longsurv.methods.plan import Plan
from longsurv.report import formats
from longsurv.report.blocks import Block, Data, Headline
from longsurv.studies.joint_checks.accuracy import default_horizon, default_time
from longsurv.studies.predict import sections as prediction
from longsurv.studies.predict.forecast import Forecaster
from longsurv.studies.predict.limits import obstacles
from longsurv.studies.predict.types import History, Prediction
from longsurv.support.arrays import Floats, Ints
from longsurv.support.errors import InputError, NotEstimable
from longsurv.support.wording import listing

_MOST_YEARS = 200
_DASHES = ("-", "–", "−", "NA")


def forecaster_of(cohort: Cohort, analysis: Analysis, fit: Fit | None) -> Forecaster:
    plan = Plan.of(cohort, choosing_marker(analysis))
    try:
        if cause := plan.obstacle("joint"):
            raise NotEstimable(cause)
        return Forecaster.of(cohort, plan.analysis, fit)
    except NotEstimable as cause:
        raise InputError(f"There is no joint model to predict from. {cause}") from None


def _coded_values(known: Covariate, values: Floats, levels: Sequence[str]) -> Floats:
    """New people's values, coded as the fitted model has them."""
    if not known.levels:
        return (values - known.scaling[0]) / known.scaling[1]
    places = np.zeros(len(levels))
    for value in np.unique(values).astype(int):
        if (level := level_named(known, levels[value])) not in known.coded:
            listed = ", ".join(known.levels[own] for own in known.coded)
            raise InputError(f"The model has no “{known.name.key}” of “{levels[value]}”. It knows: {listed}.")
        places[value] = level
    return places.take(values.astype(int))


def _coded(known: Mapping[str, Covariate], found: Mapping[str, Covariate]) -> dict[str, Covariate]:
    """Returns new people's covariates as the fitted model has them."""
    coded = {}
    for key, model in known.items():
        own, history = found[key], found[key].history if model.history else None
        history = history and replace(history, value=_coded_values(model, history.value, own.levels))
        coded[key] = replace(model, baseline=_coded_values(model, own.baseline, own.levels), history=history)
    return coded


def _as_in_study(others: Cohort, cohort: Cohort) -> Cohort:
    """Returns new people on the study's clock, and with its rounding steps, which a few of their values cannot show."""
    pairs = zip(others.by_marker, cohort.by_marker, strict=True)
    others = Cohort.of_markers([replace(own, resolution=known.resolution) for own, known in pairs])
    start = None if cohort.start is None else np.maximum(others.risk_start, cohort.origin)
    return replace(others, start=start, origin=cohort.origin)


def _outside_filter(dataset: Dataset, spec: DataSpec, conditions: Sequence[str]) -> dict[str, str]:
    """Returns, by ID, why a person is not of the study's kind. A condition on a column that they lack is not tried."""
    reasons: dict[str, str] = {}
    for condition in conditions:
        with suppress(InputError):
            outside = dataset.linked.ids[~dataset.meeting(spec, condition, False, Audit())]
            reasons |= dict.fromkeys(outside, f"The study was only of people with {condition}.")
    return reasons


def _from_file(
    forecaster: Forecaster, spec: DataSpec, data: Input, subjects: Input | None
) -> tuple[Cohort, dict[str, str]]:
    """Returns the people of a file that has the study's columns and needs no outcome, and those outside its filter."""
    known = forecaster.cohort.covariates | forecaster.cohort.visit_covariates
    kinds = {
        "categorical": [key for key, own in known.items() if own.levels],
        "numeric": [key for key, own in known.items() if not own.levels],
    }
    by_column = spec.coding_of({*known, *spec.marker_names})
    plain = spec.changed(
        **dict(FileSpec(encoding=spec.encoding)),
        **kinds,
        **{name: by_column[name] for name in ("range", "missing_in", "split", "convert", "only_unit", "level_names")},
        filter=(),
        history={},
        standardise=(),
        merge={},
        reference={},
        label={},
        unit={},
        group={key: cuts for key, cuts in spec.group.items() if key in known},
    )
    dataset = Dataset(read_tables(data, subjects, plain.files), plain.reading)
    updated, of_visit = forecaster.analysis.changing_in("joint"), forecaster.analysis.visit_covariates
    others = select_for_prediction(dataset, plain, list(known), updated, of_visit)
    others = replace(
        others,
        covariates=_coded(forecaster.cohort.covariates, others.covariates),
        visit_covariates=_coded(forecaster.cohort.visit_covariates, others.visit_covariates),
    )
    return _as_in_study(others, forecaster.cohort), _outside_filter(dataset, plain, spec.filter)


def _typed_visits(cohort: Cohort, text: str, numbers: NumberReader) -> list[Series]:
    """Returns each marker's visits. A line has a time and a value for each, or a dash for one that was not measured."""
    markers, found = cohort.by_marker, list[Series]()
    labels = listing([own.marker.label for own in markers])
    form = f"then its {labels}, with a dash for any that is missing" if cohort.others else "and its value"
    visits: list[dict[float, list[float]]] = [{} for _ in markers]
    for line_number, line in enumerate(text.splitlines(), 1):
        if len(words := re.split(r"[,;]?\s+|;", line.strip())) == 1 + len(markers):
            time = numbers.read_typed(words[0], f"The time in line {line_number}")
            for of_marker, word in zip(visits, words[1:], strict=True):
                if word not in _DASHES:
                    of_marker.setdefault(time, []).append(numbers.read_typed(word, f"The value in line {line_number}"))
        elif line.strip():
            raise InputError(f"Line {line_number} should hold a time in years, a space, {form}.")
    for own, of_marker in zip(markers, visits, strict=True):
        if not of_marker:
            lacking = f" There is no value of {own.marker.label} yet." if any(visits) else ""
            raise InputError(f"Type a visit on each line: its time in years, a space, {form}.{lacking}")
        if own.log_marker and min(map(min, of_marker.values())) <= 0:
            raise InputError(
                f"{formats.capital(own.marker.label)} is analysed as a logarithm, so its values must be above 0."
            )
        times, readings = zip(*sorted(of_marker.items()), strict=True)
        values = np.array([np.mean(np.log(each) if own.log_marker else each) for each in readings])
        counts = np.array([len(each) for each in readings], float)
        found.append(Series(np.array([0, len(times)]), np.array(times), values, readings=counts))
    return found


def _typed(cohort: Cohort, history: History, numbers: NumberReader) -> Cohort:
    """`numbers` reads the study's own file, so that a typed 1,200 means what it would there."""
    visits, typed = _typed_visits(cohort, history.visits, numbers), {}
    for key, known in (cohort.covariates | cohort.visit_covariates).items():
        text = history.covariates.get(key, "")
        value = 0 if known.levels else numbers.read_typed(text, f"“{key}”")
        typed[key] = Covariate(known.name, np.array([value], float), (text,))
    one = replace(
        cohort.take(np.zeros(1, int)),
        covariates=_coded(cohort.covariates, typed),
        visit_covariates=_coded(cohort.visit_covariates, typed),
        start=visits[0].time[:1],
        ids=np.array([""], object),
    )
    each = [replace(own, visits=series) for own, series in zip(one.by_marker, visits, strict=True)]
    return _as_in_study(Cohort.of_markers(each), cohort)


def _horizons(forecaster: Forecaster, horizons: Sequence[float]) -> Floats:
    if not all(0 < horizon <= _MOST_YEARS for horizon in horizons):
        raise InputError(f"A horizon should be above 0 and at most {_MOST_YEARS} years.", "horizons")
    cohort = forecaster.cohort
    return np.unique(horizons or [default_horizon(cohort, default_time(cohort, forecaster.analysis))])


def _about_model(forecaster: Forecaster, spec: DataSpec) -> str:
    cohort = forecaster.cohort
    adjusted = listing([covariate.name.label for covariate in cohort.covariates.values()])
    return (
        f"The risks are from a joint model of {formats.markers_label(cohort)} and {cohort.outcome} "
        f"in {len(cohort):,} people"
        + (f" with {listing(spec.filter)}" if spec.filter else "")
        + (f", adjusted for {adjusted}." if adjusted else ", with no covariates.")
        + "".join(f" {fit.about_marker}" for fit in forecaster.marker_fits)
    )


def predict_file(
    forecaster: Forecaster, spec: DataSpec, data: Input, subjects: Input | None, horizons: Sequence[float]
) -> Prediction:
    """Returns the risk of each person in a file that has the study's columns, from their last visit."""
    others, outside = _from_file(forecaster, spec, data, subjects)
    ahead, now = _horizons(forecaster, list(horizons)), forecaster.now(others)
    reasons = obstacles(forecaster.cohort, others, now, ahead)
    for place in np.flatnonzero(np.isin(others.ids, list(outside))):
        reasons[place] = outside[others.ids[place]]
    found, supported = np.full((3, *reasons.shape), np.nan), np.flatnonzero((reasons == "").any(axis=1))
    if len(supported):
        found[:, supported] = forecaster.risks(others.take(supported), now[supported], ahead)
    risk, lower, upper = np.where(reasons == "", found, np.nan).reshape(3, -1)
    person = np.repeat(np.arange(len(others)), len(ahead))
    visits = np.max([own.visits.counts for own in others.by_marker], axis=0)
    columns = {"id": others.ids[person], "visits": visits[person], "from_year": now[person]}
    columns |= {
        "horizon": np.tile(ahead, len(others)),
        "risk": risk,
        "lower": lower,
        "upper": upper,
        "note": reasons.ravel(),
    }
    title = f"The risk of {forecaster.cohort.outcome} from each person’s last visit"
    risks, about = Data(title, dict(columns)), _about_model(forecaster, spec)
    return Prediction(others, risks, forecaster.cohort.inputs, about, lambda: forecaster.marker_blocks)


def _well_followed(people: Cohort) -> Ints:
    """Someone to show first: many visits, but early enough to leave some of the study's follow-up to predict."""
    last = people.visits.time[people.visits.offsets[1:] - 1]
    return np.array([(people.visits.counts * (last <= np.median(last)))[:50].argmax()])


def forecast_person(
    forecaster: Forecaster,
    spec: DataSpec,
    visits_table: RawTable,
    who: str | History,
    source: Source | None,
    horizon: float | None,
) -> tuple[str, list[tuple[Block, ...]]]:
    """Returns a person's ID, and what to show at each of their visits. An ID is from `source`, or else the study."""
    if isinstance(who, History):
        person, name = _typed(forecaster.cohort, who, NumberReader(visits_table, spec, Audit())), ""
    else:
        people, outside = _from_file(forecaster, spec, source, None) if source else (forecaster.cohort, {})
        places = np.flatnonzero(people.ids == who) if who else _well_followed(people)
        if not len(places):
            raise InputError(f"Nobody in the analysis has the ID “{who}”. IDs look like {', '.join(people.ids[:3])}.")
        person, name = people.take(places), people.ids[places[0]]
        if name in outside:
            raise InputError(f"No risk can be given. {outside[name]}")
    horizon = float(_horizons(forecaster, [] if horizon is None else [horizon])[0])
    competing = forecaster.model.causes > 1
    frames = prediction.frames(forecaster.forecast(person, horizon), forecaster.cohort, competing)
    about = [Message(block.text) if isinstance(block, Headline) else block for block in forecaster.marker_blocks]
    return name, [(*blocks, *about) if len(blocks) > 1 else blocks for blocks in frames]
