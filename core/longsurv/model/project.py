"""Everything that the user has done, and what the window shows of the data."""

from dataclasses import dataclass, field, replace
from typing import Any

from longsurv.model.analysis import Analysis, Presentation
from longsurv.model.cohort import Finding
from longsurv.model.joint_study import Examination, JointRun
from longsurv.model.lab import PLACEBO, Lab, LabRun
from longsurv.model.preview import ColumnPreview
from longsurv.model.report import Figure, Table
from longsurv.model.run import Run
from longsurv.model.source import Source
from longsurv.model.spec import ImportSpec
from longsurv.model.variability import PaperRun, Variability

SUFFIX = ".longsurv"


@dataclass(frozen=True)
class Project:
    sources: tuple[Source, ...] = ()
    """The visits file and, if there is one, the subjects file."""
    spec: ImportSpec | None = None
    analysis: Analysis = field(default_factory=Analysis)
    presentation: Presentation = field(default_factory=Presentation)
    run: Run | None = None
    variability: Variability = field(default_factory=Variability)
    paper: PaperRun | None = None
    examination: Examination = field(default_factory=Examination)
    joint: JointRun | None = None
    lab: Lab = field(default_factory=Lab)
    simulation: LabRun | None = None

    @property
    def is_blank(self) -> bool:
        return self.spec is None and self.simulation is None and self.lab == Lab()

    @property
    def name(self) -> str:
        return self.sources[0].name if self.sources else "Untitled"

    @property
    def data_files(self) -> dict[str, str]:
        """The SHA-256 of each, by name."""
        return {source.name: source.digest for source in self.sources}

    @property
    def covariates(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.analysis.covariates + self.variability.covariates))

    def with_sources(self, sources: tuple[Source, ...]) -> "Project":
        """Results go with the data that they came from."""
        own = ["simulation"] if self.simulation and self.simulation.basis else []
        return (
            self if sources == self.sources else replace(self.without("run", "paper", "joint", *own), sources=sources)
        )

    def with_spec(self, spec: ImportSpec) -> "Project":
        """A column that becomes the marker, the status or the exit time is no longer a covariate of any analysis."""
        analysis, paper = self.analysis, self.variability
        before = (self.spec.marker_name, self.spec.event, self.spec.followup) if self.spec else ()
        for column in {spec.marker_name, spec.event, spec.followup} - set(before):
            analysis, paper = analysis.without_covariate(column), paper.without_covariate(column)
        return replace(self, spec=spec, analysis=analysis, variability=paper)

    def with_simulation(self, simulation: LabRun) -> "Project":
        """`simulation` is of this project's settings. If it is a placebo test, the comparison's report gets it too."""
        if simulation.lab.preset == PLACEBO and self.run and self.run.is_of(self.spec, self.analysis):
            return replace(self, simulation=simulation, run=replace(self.run, placebo=simulation))
        return replace(self, simulation=simulation)

    def without(self, *results: str) -> "Project":
        gone: dict[str, Any] = dict.fromkeys(results)
        return replace(self, **gone)


@dataclass(frozen=True)
class Overview:
    people: int
    events: int
    person_years: float
    findings: tuple[Finding, ...]
    flow: Table
    visits: Figure
    defaults: dict[str, str]
    """The settings that come from the data, by option."""
    obstacles: dict[str, str]
    """Why a method cannot run, by method."""
    levels: dict[str, tuple[str, ...]]
    """Of each categorical covariate."""
    clock: str
    """What the study's times are, in words."""


def covariate_choices(columns: tuple[ColumnPreview, ...], spec: dict[str, object]) -> list[str]:
    """The columns that have no role and could be adjusted for."""
    taken = [
        spec.get(role)
        for role in (
            "time",
            "marker",
            "followup",
            "event",
            "test_column",
            "competing_followup",
            "competing_event",
            "entry",
        )
    ]
    for role in ("id", "wide", "wide_times", "subjects_id"):
        taken += names if isinstance(names := spec.get(role), tuple) else []
    return list(dict.fromkeys(column.name for column in columns if column.name not in taken and column.kind != "date"))
