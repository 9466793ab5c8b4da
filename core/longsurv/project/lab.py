"""The lab within a project: a comparison's placebo test, and generated cohorts as data."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from longsurv.data.source import Source, read_bytes
from longsurv.data.spec import DataSpec
from longsurv.project.study import Study
from longsurv.project.types import Project
from longsurv.project.work import brought_up_to_date, run
from longsurv.report.blocks import Data
from longsurv.report.render.text import as_csv
from longsurv.studies.compare.types import CompareSettings, Run
from longsurv.studies.lab import generate
from longsurv.studies.lab.scenarios import scenarios_of
from longsurv.studies.lab.types import PLACEBO_REPLICATES, PRESETS, Lab, LabSettings
from longsurv.support.atomic import replacing
from longsurv.support.errors import InputError
from longsurv.support.outputs import check_output


def add_placebo_test(project: Project, lab: Lab | None = None) -> Iterator[Run]:
    """Brings the selected comparison up to date, and then yields it with its placebo test so far."""
    for comparison in run(project):
        yield comparison
    settings = LabSettings(comparison.analysis, lab or Lab(preset="placebo", replicates=PLACEBO_REPLICATES))
    test = Study("lab", settings, project.study.sample, result=comparison.placebo, reading=project.study.reading)
    for placebo in run(project.with_study(test)):
        yield replace(comparison, placebo=placebo)


def rerun(project: Project, like: Project) -> Project:
    """Returns a project on new data with every result that it had, as `like`, on the old."""
    project = brought_up_to_date(project, [study.id for study in like.studies if study.result])
    for study in like.studies:
        if isinstance(study.result, Run) and study.result.placebo:
            *_, tested = add_placebo_test(project.selecting(study.id), study.result.placebo.lab)
            project = project.with_result(tested, project.selecting(study.id))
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
    return Project.of((source,), DataSpec.of(**roles, time_unit="years"), "compare", CompareSettings(scenario.analysis))


def save_cohort(lab: Lab, path: Path, overwrite: bool = False) -> None:
    check_output(path, [".csv"])
    content = generated_project(lab).sources[0].content
    if path.exists() and not overwrite and read_bytes(path, len(content) + 1) not in (content, b""):
        raise InputError(f"{path} exists, and may hold data. Choose another name, or overwrite it.", "overwrite")
    with replacing(path) as file:
        file.write(content)
