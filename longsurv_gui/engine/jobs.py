"""What the worker does: plain functions over the API. The window imports them only to name them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longsurv import api
from longsurv.model import progress
from longsurv.model.analysis import Analysis
from longsurv.model.examples import EXAMPLES
from longsurv.model.joint_study import History, JointRun
from longsurv.model.lab import Lab, LabRun
from longsurv.model.preview import ColumnPreview, Preview, ValueCount
from longsurv.model.project import Overview, Project
from longsurv.model.report import Block, Figure, Report
from longsurv.model.run import Run
from longsurv.model.source import Source
from longsurv.model.spec import FileSpec, ImportSpec
from longsurv.model.variability import PaperRun


@dataclass(frozen=True)
class Glance:
    visits: Preview
    subjects: Preview | None
    suggestions: dict[str, object]

    @property
    def columns(self) -> tuple[ColumnPreview, ...]:
        return (*(self.subjects.columns if self.subjects else ()), *self.visits.columns)


def load_readers() -> None:
    api.load_readers()


def load_kernels() -> None:
    with api.telling_of_compilation(progress.report):
        api.load_kernels()


def load_writers() -> None:
    api.load_writers()


def glance(files: tuple[Path | Source, ...], spec: FileSpec) -> Glance:
    visits = api.preview(files[0], spec)
    subjects = api.preview(files[-1], spec, of_subjects=True) if len(files) > 1 or spec.subjects_sheet else None
    return Glance(visits, subjects, api.suggest(visits, subjects))


def hold(files: tuple[Path | Source, ...]) -> tuple[Source, ...]:
    return tuple(file if isinstance(file, Source) else Source.open(file) for file in files)


def count_values(
    sources: tuple[Source, ...], spec: FileSpec, column: str, ids: tuple[str, ...], of_status: bool
) -> tuple[ValueCount, ...]:
    return api.count_values(api.tables_of(sources, spec), column, ids, of_status)


def example(key: str) -> Project:
    spec, analysis = api.split_options(EXAMPLES[key].options, ImportSpec, Analysis)
    return Project((api.example(key),), spec, analysis)


def overview(project: Project) -> Overview:
    return api.overview(project)


def with_data(project: Project, path: Path) -> Project:
    """The project on a corrected visits file, once that has been shown to fit its answers."""
    project = project.with_sources((Source.open(path), *project.sources[1:]))
    api.overview(project)
    return project


def compare(project: Project) -> Iterator[Run]:
    return api.compare(project)


def add_placebo_test(project: Project) -> Iterator[Run]:
    return api.add_placebo_test(project)


def _blocks(report: Report) -> tuple[Block, ...]:
    return tuple(block for section in report.sections for block in section.blocks)


def _section(results: "api.Outcome", project: Project, title: str) -> tuple[Block, ...]:
    return _blocks(
        api.report(results, [title], **api.applicable(project.presentation, results) | {"person_level": True})
    )


def _export(results: "api.Outcome", project: Project, path: Path) -> None:
    api.check_output(path, data=project.data_files)
    api.export(results, path, **api.applicable(project.presentation, results))


def comparison_section(project: Project, title: str) -> tuple[Block, ...]:
    return _section(api.comparison_results(project), project, title)


def export_comparison(project: Project, path: Path) -> None:
    _export(api.comparison_results(project), project, path)


def open_project(path: Path) -> Project:
    return api.open_project(path)


def save_project(project: Project, path: Path, private: bool) -> None:
    api.save_project(project, path, private)


def remove_copy(path: Path) -> None:
    """A recovery copy, and any part of one."""
    for file in (path, *path.parent.glob(f".{path.stem}*")):
        # On Windows a file that is open cannot go. The next start finds it.
        with suppress(OSError):
            file.unlink()


def cmdstan_status(folder: Path | None) -> str:
    return api.cmdstan_status(folder)


def doctor() -> tuple[Block, ...]:
    return _blocks(api.doctor().report)


def write_paper(project: Project) -> PaperRun:
    return api.write_paper(project)


def paper_section(project: Project, title: str) -> tuple[Block, ...]:
    return api.design_preview(project) if title == "Design" else _section(api.paper_results(project), project, title)


def export_paper(project: Project, path: Path) -> None:
    _export(api.paper_results(project), project, path)


def save_figure(figure: Figure, dpi: int, path: Path) -> None:
    api.save_figure(figure, path, dpi)


def run_lab(project: Project, scheduler: str | None = None) -> Iterator[LabRun]:
    return api.run_lab(project, scheduler=scheduler)


def lab_section(project: Project, title: str) -> tuple[Block, ...]:
    return _section(project.simulation, project, title) if project.simulation else ()


def export_lab(project: Project, path: Path) -> None:
    if project.simulation:
        _export(project.simulation, project, path)


def generated_project(lab: Lab) -> Project:
    return api.generated_project(lab)


def save_cohort(project: Project, path: Path) -> None:
    """The file dialog has asked before it named a file that exists."""
    api.check_output(path, data=project.data_files)
    api.save_cohort(project.lab, path, overwrite=True)


def examine_joint(project: Project) -> Iterator[JointRun]:
    # A run from release 0.2.0 was never checked against the prospective model, so Run makes it again.
    is_unchecked = project.joint is not None and project.joint.prospective is None
    return api.examine_joint(project.without("joint") if is_unchecked else project)


def joint_section(project: Project, title: str) -> tuple[Block, ...]:
    return _section(api.joint_results(project), project, title)


def export_joint(project: Project, path: Path) -> None:
    _export(api.joint_results(project), project, path)


def forecast(
    project: Project, who: str | History, source: Source | None, horizon: float | None
) -> tuple[str, list[tuple[Block, ...]]]:
    return api.forecast(project, who, source, horizon)


def export_risks(project: Project, source: Source, horizon: float | None, path: Path) -> None:
    horizon = horizon or project.examination.predict_for
    api.export(api.predict(project, source, horizons=[horizon] if horizon else []), path)
