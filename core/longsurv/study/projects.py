"""The work that a project asks for. The last tables and cohorts are kept, as one setting changes at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Literal

from longsurv import __version__
from longsurv.data import window
from longsurv.data.build import build_cohort, read_everyone
from longsurv.data.table import Table
from longsurv.estimators.support import clock_of
from longsurv.model import usage
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.errors import InputError
from longsurv.model.exposure import Paper
from longsurv.model.joint_study import Examined, JointRun
from longsurv.model.options import as_text
from longsurv.model.project import Overview, Project
from longsurv.model.report import Block
from longsurv.model.run import Results, Run, same_data
from longsurv.model.source import Source
from longsurv.model.spec import FileSpec, ImportSpec
from longsurv.model.variability import PaperRun, Variability
from longsurv.reporting.flow import flow_table, visits_figure
from longsurv.reporting.paper import people
from longsurv.study.compare import Plan, data_defaults
from longsurv.study.fitting import fit_each
from longsurv.study.inputs import read_tables
from longsurv.study.joint import examine_each
from longsurv.study.paper import fit_paper, reopened
from longsurv.study.refusal import refuse_unused


@lru_cache(1)
def tables_of(sources: tuple[Source, ...], files: FileSpec) -> Sequence[Table]:
    return read_tables(sources[0], sources[1] if len(sources) > 1 else None, files)


@lru_cache(2)
def _cohort(sources: tuple[Source, ...], spec: ImportSpec, needs: Analysis) -> Cohort:
    return build_cohort(tables_of(sources, spec.files), spec, needs)


def required_spec(project: Project) -> ImportSpec:
    if project.spec is None:
        raise InputError("This project holds no data.")
    return project.spec


def cohort_of(project: Project, spec: ImportSpec, analysis: Analysis) -> Cohort:
    needs = Analysis(adjust=analysis.covariates, updated=analysis.updated, age=analysis.age)
    return _cohort(project.sources, spec, needs)


def overview(project: Project) -> Overview:
    plan = Plan.of(cohort_of(project, required_spec(project), project.analysis), project.analysis)
    cohort = plan.cohort
    defaults = data_defaults(cohort, {"landmarks", "cuts", "interval", "resolution"})
    covariates = dict(cohort.covariates)
    if not set(project.variability.covariates) <= set(covariates):
        with suppress(InputError):
            covariates = _everyone_for(project, required_spec(project), project.variability).covariates | covariates
    return Overview(
        people=len(cohort),
        events=int(cohort.event.sum()),
        person_years=cohort.person_years,
        findings=cohort.findings,
        flow=flow_table(cohort),
        visits=visits_figure(cohort),
        defaults={name: as_text(value, 3) or "none" for name, value in defaults.items()},
        obstacles={method: cause for method in plan.analysis.methods if (cause := plan.obstacle(method))},
        levels={key: covariate.levels for key, covariate in covariates.items()},
        clock=clock_of(cohort),
    )


def compare(project: Project) -> Iterator[Run]:
    """The run so far, after each method. Fits that are still current are not made again.

    A run never mixes two releases' fits.
    """
    spec, analysis = required_spec(project), project.analysis
    known = project.run.current(spec, analysis) if project.run else {}
    nothing_new = set(analysis.methods) <= set(known)
    if project.run and project.run.version != __version__ and not nothing_new:
        known = {}
    version = project.run.version if project.run and nothing_new else __version__
    placebo = project.run.placebo if project.run and project.run.is_of(spec, analysis) else None
    for results in fit_each(cohort_of(project, spec, analysis), spec, analysis, known):
        yield Run(spec, analysis, results.fits, version, placebo)


def comparison_results(project: Project) -> Results:
    """Of the project's last run, under that run's own settings but the latest labels."""
    if (run := project.run) is None:
        raise InputError("This project has no results yet.")
    spec = required_spec(project) if same_data(project.spec, run.spec) else run.spec
    plan = Plan.of(cohort_of(project, spec, run.analysis), run.analysis)
    return Results(plan.cohort, run.analysis, run.fits_with_warnings, spec, plan.analysis, run.version, run.placebo)


@lru_cache(1)
def _everyone(
    sources: tuple[Source, ...], spec: ImportSpec, columns: tuple[str, ...], structure: tuple[str, ...]
) -> Cohort:
    return read_everyone(tables_of(sources, spec.files), spec, columns, structure)


def _everyone_for(project: Project, spec: ImportSpec, settings: Variability) -> Cohort:
    return _everyone(project.sources, spec, settings.columns, settings.structure)


def design_preview(project: Project) -> tuple[Block, ...]:
    everyone = _everyone_for(project, required_spec(project), project.variability)
    return tuple(people.design_preview(everyone, window.complete_cases(window.eligible(everyone, project.variability))))


def write_paper(project: Project) -> PaperRun:
    """The project's own, if that is current."""
    spec, settings, old = required_spec(project), project.variability, project.paper
    if old and old.is_current(spec, settings):
        return old
    return fit_paper(_everyone_for(project, spec, settings), spec, settings).run


def paper_results(project: Project) -> Paper:
    if (run := project.paper) is None:
        raise InputError("This project has no variability paper yet.")
    spec = required_spec(project) if same_data(project.spec, run.spec) else run.spec
    if run.ignored_the_clock:
        everyone = replace(_everyone_for(project, spec.changed(age_scale=None), run.settings), clock=None)
    else:
        everyone = _everyone_for(project, spec, run.settings)
    return reopened(everyone, replace(run, spec=spec))


def examine_joint(project: Project) -> Iterator[JointRun]:
    """The project's own run, if that is current and complete."""
    spec, old = required_spec(project), project.joint
    if old and old.complete and same_data(spec, old.spec) and old.matches(project.analysis, project.examination):
        return iter([old])
    return examine_each(cohort_of(project, spec, project.analysis), spec, project.analysis, project.examination)


def joint_results(project: Project) -> Examined:
    if (run := project.joint) is None:
        raise InputError("This project has no examined joint model yet.")
    spec = required_spec(project) if same_data(project.spec, run.spec) else run.spec
    return Examined(cohort_of(project, spec, run.analysis), replace(run, spec=spec))


def check_settings(project: Project, study: Literal["comparison", "joint", "paper"]) -> None:
    """Raises InputError if one of the project's settings would not be used by this study."""
    spec, analysis, settings = required_spec(project), project.analysis, project.variability
    if study == "paper":
        refuse_unused(_everyone_for(project, spec, settings), settings, usage.unused_in_paper(settings))
        return
    if study == "joint":
        unused = usage.unused_in_joint_study(spec, analysis, project.examination)
    else:
        unused = usage.unused_in_comparison(spec, analysis)
    refuse_unused(cohort_of(project, spec, analysis), analysis, unused)
