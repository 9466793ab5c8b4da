"""The lab within a project."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from longsurv.data import generate
from longsurv.export.text import as_csv
from longsurv.model.atomic import replacing
from longsurv.model.errors import InputError
from longsurv.model.lab import MY_STUDY, PLACEBO, PRESETS, Lab, LabRun
from longsurv.model.project import Project
from longsurv.model.report import Data
from longsurv.model.run import Results, Run
from longsurv.model.source import Source, read_bytes
from longsurv.model.spec import ImportSpec
from longsurv.study.compare import Plan
from longsurv.study.joint import joint_only
from longsurv.study.lab.runner import PLACEBO_REPLICATES, replicate
from longsurv.study.lab.scenarios import scenarios_of
from longsurv.study.projects import cohort_of, compare, comparison_results, examine_joint, write_paper
from longsurv.study.saving import check_output


def run_lab(project: Project, workers: int | None = None, scheduler: str | None = None) -> Iterator[LabRun]:
    """Goes on from the project's last run, if that was the same study."""
    results = None
    if project.lab.preset == MY_STUDY and project.spec:
        fitting = replace(project, analysis=joint_only(project.analysis))
        *_, run = compare(fitting)
        results = comparison_results(replace(fitting, run=run))
    elif project.lab.preset == PLACEBO and project.spec:
        plan = Plan.of(cohort_of(project, project.spec, project.analysis), project.analysis)
        results = Results(plan.cohort, project.analysis, {})
    return replicate(project.lab, results, project.simulation, workers, scheduler)


def add_placebo_test(project: Project) -> Iterator[Run]:
    """Brings the comparison up to date, and then yields it with its placebo test so far."""
    for run in compare(project):
        yield run
    lab = Lab(preset="placebo", replicates=PLACEBO_REPLICATES)
    for placebo in run_lab(replace(project, lab=lab, simulation=run.placebo)):
        yield replace(run, placebo=placebo)


def rerun(project: Project, like: Project) -> Project:
    """Returns a project on new data with every analysis that it had, as `like`, on the old."""
    if like.run:
        project = replace(project, run=list(compare(project))[-1])
        if like.run.placebo:
            *_, placebo = run_lab(replace(project, lab=like.run.placebo.lab))
            project = replace(project, run=project.run and replace(project.run, placebo=placebo))
    if like.paper:
        project = replace(project, paper=write_paper(project))
    if like.joint:
        project = replace(project, joint=list(examine_joint(project))[-1])
    if like.simulation and not project.simulation:
        project = replace(project, simulation=list(run_lab(project))[-1])
    return project


def generated_project(lab: Lab) -> Project:
    """The first replicate of the first scenario, as data with their settings."""
    if PRESETS[lab.preset].generator is None:
        raise InputError("Choose one of the papers’ generators to get a cohort.", "preset")
    scenario = scenarios_of(lab)[0]
    columns = generate.as_columns(scenario.cohort(0)[0])
    whole = {name: columns[name].astype(int) for name in ("id", "event")}
    source = Source.of(f"simulated-{lab.preset}.csv", as_csv(Data("", {**columns, **whole})))
    roles = {"id": "id", "time": "time", "marker": "y", "followup": "futime", "event": "event", "event_value": "1"}
    return Project((source,), ImportSpec.of(**roles, time_unit="years"), scenario.analysis, lab=lab)


def save_cohort(lab: Lab, path: Path, overwrite: bool = False) -> None:
    """Unless told to `overwrite`, it replaces only a file with the columns of a generated cohort."""
    check_output(path, [".csv"])
    content = generated_project(lab).sources[0].content
    header = content[: content.index(b"\n") + 1]
    if path.exists() and not overwrite and read_bytes(path, len(header)) != header:
        raise InputError(f"{path} exists, and may hold data. Choose another name, or overwrite it.", "overwrite")
    with replacing(path) as file:
        file.write(content)
