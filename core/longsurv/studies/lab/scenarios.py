"""A scenario: how to draw a cohort, how to analyse it, and what is true. Replicates use the real estimators."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import MARKER_TERMS, METHODS, PROSPECTIVE, SUMMARY_TERMS
from longsurv.methods.joint.estimator import fitted
from longsurv.methods.joint.lookalike import Lookalike
from longsurv.methods.plan import Plan
from longsurv.studies.compare.types import Results
from longsurv.studies.lab import generate
from longsurv.studies.lab.parameters import GaoScenario, NgwaScenario
from longsurv.studies.lab.placebo import Placebo
from longsurv.studies.lab.types import (
    AS_FITTED,
    BY_LOT,
    LEAD_IN,
    LEVEL_ALONE,
    NO_MARKER,
    NO_VARIABILITY,
    PLACEBO,
    PRESETS,
    Lab,
    Replicates,
)
from longsurv.support.arrays import Floats
from longsurv.support.errors import InputError
from longsurv.support.options import declarations


@dataclass(frozen=True)
class Scenario:
    draw: Callable[[np.random.Generator], Cohort]
    analysis: Analysis
    lead_in_only: tuple[str, ...]
    seed: tuple[int, int]
    empty: Replicates
    """Its description, with no replicate yet."""
    holds_measurements: bool = False
    """If so, it is never sent to a cluster."""

    def cohort(self, replicate: int) -> tuple[Cohort, int]:
        """Returns a replicate's cohort, and a seed for any method that samples."""
        random = np.random.default_rng([*self.seed, replicate])
        return self.draw(random), int(random.integers(2**62))

    def run(self, replicates: range) -> Floats:
        values = np.full((len(replicates), len(self.empty.terms), 4), np.nan)
        for row, replicate in zip(values, replicates, strict=True):
            cohort, seed = self.cohort(replicate)
            analysis = self.analysis.model_copy(update={"seed": seed})
            fits = {key: plan.fit(key) for plan in [Plan.of(cohort, analysis)] for key in analysis.methods}
            if self.lead_in_only and len(early := cohort.up_to(0)):
                plan = Plan.of(early, analysis.model_copy(update={"methods": self.lead_in_only}))
                fits |= {key + LEAD_IN: plan.fit(key) for key in self.lead_in_only}
            for cells, method, term in zip(row, self.empty.methods, self.empty.terms, strict=True):
                if method in fits and (estimate := fits[method][term]).value is not None:
                    cells[:] = estimate.value, estimate.se, estimate.lower, estimate.upper
        return values


def _true_value(method: str, term: str, truth: dict[str, float]) -> float:
    """Returns what a method's term should come to, or NaN if the generating model gives it no one value."""
    # The prospective model's level takes in the effects of whatever slope and variability go with it, and so on down.
    if method == PROSPECTIVE and term != "variability" and any(truth.get(other) for other in MARKER_TERMS):
        return np.nan
    # A covariate's true effect includes its path through the marker's mean, which the other methods hold fixed.
    if term not in MARKER_TERMS and truth.get("level") and not METHODS[method].through_marker:
        return np.nan
    return truth.get(term, np.nan)


def _scenario(
    lab: Lab,
    draw: Callable[[np.random.Generator], Cohort],
    analysis: Analysis,
    truth: dict[str, float],
    about: tuple[str, dict[str, float], str],
    methods: tuple[str, ...],
) -> Scenario:
    """`about` is its name, parameters and sweep. If the marker has no effect, every term of it is truly 0."""
    if not any(truth.get(term) for term in MARKER_TERMS):
        truth = truth | dict.fromkeys(MARKER_TERMS, 0.0)
    covariates = [term for term in truth if term not in MARKER_TERMS]
    analysis = analysis.changed(methods=methods)
    names = [(key, key) for key in analysis.methods] + [(key + LEAD_IN, key) for key in lab.lead_in_only]
    columns = [
        (name, term, _true_value(key, term, truth))
        for name, key in names
        for term in (*METHODS[key].terms, *covariates)
    ]
    methods, terms, truths = zip(*columns, strict=True)
    # Seeded by its parameters and not by its place, so that it gives the same cohorts in any study.
    identity = int.from_bytes(hashlib.sha256(repr(sorted(about[1].items()) or about[0]).encode()).digest()[:8])
    empty = Replicates(*about, methods, terms, np.array(truths, float), np.empty((0, len(columns), 4)))
    return Scenario(draw, analysis, lab.lead_in_only, (lab.seed, identity), empty)


def _generated(lab: Lab, sweep: str, values: dict[str, float]) -> Scenario:
    generator = PRESETS[lab.preset].generator
    assert generator is not None
    settings, titles = generator.of(**values), declarations(generator)
    varied = [name for name, options in lab.grids[0].items() if len(options) > 1] + [sweep] * bool(sweep)
    name = ", ".join(f"{titles[key].title.lower()} {values[key]:g}" for key in varied) or "The scenario"
    about = name[0].upper() + name[1:], {key: float(value) for key, value in settings}, sweep
    if isinstance(settings, NgwaScenario):
        truth = {"current": settings.current, "age": settings.age_effect, "sex": settings.sex_effect}
        analysis = Analysis.of(adjust="age,sex", age="age", interval=settings.spacing)
        return _scenario(lab, partial(generate.ngwa, settings), analysis, truth, about, lab.chosen_methods)
    assert isinstance(settings, GaoScenario)
    truth = {term: getattr(settings, term) for term in SUMMARY_TERMS} | {"x": settings.hazard_effect}
    years = np.arange(min(int(settings.last_visit), 100) + 1)
    analysis = Analysis.of(adjust="x", landmarks=years, update_times=years, cuts="none")
    return _scenario(lab, partial(generate.gao, settings), analysis, truth, about, lab.chosen_methods)


def _for_replicates(results: Results) -> Analysis:
    return results.analysis.changed(bootstrap=None, same_subjects=False)


def _placebos(lab: Lab, results: Results) -> list[Scenario]:
    methods, scenarios = tuple(key for key in lab.chosen_methods if METHODS[key].terms == SUMMARY_TERMS), []
    for name, truth in {BY_LOT: {}, LEVEL_ALONE: {"level": np.nan, "variability": 0.0}}.items():
        if methods:
            draw = Placebo.of(results.cohort, follows_level=name == LEVEL_ALONE).draw
            scenario = _scenario(lab, draw, _for_replicates(results), truth, (name, {}, ""), methods)
            scenarios.append(replace(scenario, holds_measurements=True))
    return scenarios


def _like(lab: Lab, results: Results) -> list[Scenario]:
    fit = results["joint"]
    if fit.failed:
        raise InputError(f"There is no joint model to simulate from. {fit.messages[0].text}")
    fitted_model, solution = fitted(results.cohort, results.filled or results.analysis, fit)
    model = Lookalike.of(results.cohort, fitted_model.problem, solution.theta)
    cases = {AS_FITTED: (1, 1, 1), NO_VARIABILITY: (1, 1, 0), NO_MARKER: (0, 0, 0)}
    scenarios = []
    for name, kept in cases.items():
        associations = np.array([fit[term].value or 0.0 for term in SUMMARY_TERMS]) * kept
        # The methods for the current value have a truth here only when the marker does nothing.
        methods = tuple(key for key in lab.chosen_methods if METHODS[key].terms == SUMMARY_TERMS or not any(kept))
        truth = dict(zip(SUMMARY_TERMS, associations.tolist(), strict=True))
        analysis = _for_replicates(results)
        if methods:
            scenarios.append(
                _scenario(
                    lab, model.without(tuple(not has for has in kept)).draw, analysis, truth, (name, {}, ""), methods
                )
            )
    return scenarios


def scenarios_of(lab: Lab, results: Results | None = None) -> list[Scenario]:
    if PRESETS[lab.preset].generator:
        return [_generated(lab, sweep, values) for sweep, values in lab.scenarios]
    if lab.preset == PLACEBO:
        if results is None:
            raise InputError("A placebo test needs a project with your own data.", "project")
        return _placebos(lab, results)
    if results is None or "joint" not in results.fits:
        raise InputError("Checking the methods on your own study needs its data and its joint model.", "project")
    return [*_like(lab, results), *_placebos(lab, results)]
