"""What the worker does: plain functions over the API. The window imports them only to name them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longsurv import api
from longsurv.data.preview import Previews, ValueCount
from longsurv.data.source import Source
from longsurv.data.spec import FileSpec
from longsurv.project.example_list import EXAMPLES
from longsurv.project.overview import Overview
from longsurv.project.types import Project
from longsurv.report.blocks import Block, Figure, Report
from longsurv.studies.compare.types import CompareSettings, Run
from longsurv.studies.lab.types import Lab
from longsurv.studies.predict.types import History
from longsurv.studies.settings import parse
from longsurv.support import progress

DESIGN = "Design"
"""The tab that shows a study's design before it has been run."""


@dataclass(frozen=True)
class FilePreview:
    files: Previews
    suggestions: dict[str, object]
    standard: str
    """Such as OMOP, if the files have its names."""


def load_readers() -> None:
    api.load_readers()


def load_kernels() -> None:
    with api.telling_of_compilation(progress.report):
        api.load_kernels()


def load_writers() -> None:
    api.load_writers()


def glance(files: tuple[Path | Source, ...], spec: FileSpec) -> FilePreview:
    previews = api.previews(files, spec)
    return FilePreview(previews, api.suggest(previews), api.standard_roles(previews)[0])


def hold_diagnoses(path: Path) -> Source:
    return Source.open(path, holds_diagnoses=True)


def hold(files: tuple[Path | Source, ...]) -> tuple[Source, ...]:
    return tuple(file if isinstance(file, Source) else Source.open(file) for file in files)


def count_values(
    sources: tuple[Source, ...], spec: FileSpec, column: str, ids: tuple[str, ...], option: str
) -> tuple[ValueCount, ...]:
    return api.count_values(api.tables_of(sources, spec), column, ids, option)


def example(key: str) -> Project:
    spec, settings = parse(CompareSettings, EXAMPLES[key].options)
    return Project.of((api.example(key),), spec, "compare", settings)


def overview(project: Project) -> Overview:
    return api.overview(project)


def with_data(project: Project, path: Path) -> Project:
    """The project on a corrected visits file, once that has been shown to fit its answers."""
    project = project.with_sources((Source.open(path), *project.sources[1:]))
    api.overview(project)
    return project


def run(project: Project, scheduler: str | None = None) -> Iterator[object]:
    return api.run(project, scheduler=scheduler)


def add_placebo_test(project: Project) -> Iterator[Run]:
    return api.add_placebo_test(project)


def _blocks(report: Report) -> tuple[Block, ...]:
    return tuple(block for section in report.sections for block in section.blocks)


def section(project: Project, title: str) -> tuple[Block, ...]:
    """What is on screen does not leave the window, so it may show single people."""
    if title == DESIGN:
        return api.design_preview(project)
    results = api.results_of(project)
    options = api.applicable(project.presentation, results) | {"person_level": True}
    return _blocks(api.report(results, [title], **options))


def export(project: Project, ids: tuple[str, ...], path: Path) -> None:
    api.check_output(path, data=project.data_files)
    results = api.results_of(project, ids)
    api.export(results, path, **api.applicable(project.presentation, results))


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


def save_figure(figure: Figure, dpi: int, path: Path) -> None:
    api.save_figure(figure, path, dpi)


def generated_project(lab: Lab) -> Project:
    return api.generated_project(lab)


def save_cohort(project: Project, lab: Lab, path: Path) -> None:
    """The file dialog has asked before it named a file that exists."""
    api.check_output(path, data=project.data_files)
    api.save_cohort(lab, path, overwrite=True)


def forecast(
    project: Project, who: str | History, source: Source | None, horizon: float | None
) -> tuple[str, list[tuple[Block, ...]]]:
    return api.forecast(project, who, source, horizon)


def export_risks(project: Project, source: Source, horizon: float | None, path: Path) -> None:
    api.check_output(path, data=project.data_files)
    api.export(api.predict(project, source, horizons=[horizon] if horizon else []), path)
