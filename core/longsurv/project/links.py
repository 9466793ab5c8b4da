"""The ways in which one study of a project leads to another."""

from dataclasses import replace

from longsurv.methods.analysis import Analysis
from longsurv.project.study import Study
from longsurv.project.types import Project
from longsurv.studies.compare.types import CompareSettings, Run
from longsurv.studies.grid.types import Cell
from longsurv.studies.joint_checks.types import JointCheckSettings
from longsurv.studies.lab.types import PLACEBO, LabRun, LabSettings
from longsurv.studies.settings import Settings
from longsurv.studies.variability.types import PaperSettings
from longsurv.support.errors import InputError


def has_joint_model(study: Study) -> bool:
    return study.sample is not None and isinstance(study.settings, CompareSettings | JointCheckSettings)


def with_joint_model(project: Project) -> tuple[Project, Analysis]:
    """Returns the project with a study of a joint model selected, and that model's settings.

    It is the selected study if that is a comparison or a joint model's study, and otherwise the latest that is.
    """
    if project.spec is None:
        raise InputError("This project holds no data.")
    for study in (project.study, *reversed(project.studies)):
        if has_joint_model(study) and isinstance(study.settings, CompareSettings | JointCheckSettings):
            return project.selecting(study.id), study.settings.analysis
    return project, Analysis(adjust=project.study.settings.adjusted_for)


def with_placebo_shared(project: Project, started_from: Project, simulation: LabRun) -> Project:
    """Returns the project with a placebo test from the lab in the report of each comparison that it is a test of."""
    settings = started_from.study.settings
    if simulation.lab.preset != PLACEBO or not isinstance(settings, LabSettings):
        return project
    for study in project.studies if project.sources == started_from.sources else ():
        if isinstance(study.result, Run) and study.result.is_of(started_from.spec, settings.analysis):
            project = project.with_study(replace(study, result=replace(study.result, placebo=simulation)))
    return project


def opening_cell(project: Project, cell: Cell) -> Project:
    """Returns the project with a cell of the selected grid as a study of its own, which is added if need be."""
    assert cell.spec is not None
    settings: Settings
    if cell.variability:
        kind, settings = "variability", PaperSettings(cell.variability)
    else:
        kind, settings = "compare", CompareSettings(cell.analysis or Analysis())
    for study in project.studies:
        if (study.kind, study.settings, study.sample) == (kind, settings, cell.spec.sample):
            return project.selecting(study.id)
    return project.with_study(Study(kind, settings, cell.spec.sample, reading=project.study.reading))
