"""Examining a joint model: against its neighbours, against the data, and as a predictor."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from longsurv import __version__
from longsurv.model.analysis import Analysis
from longsurv.model.arrays import Floats
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit, Message
from longsurv.model.methods import PROSPECTIVE
from longsurv.model.options import Options, Positive, option
from longsurv.model.report import Data
from longsurv.model.run import bearing_on
from longsurv.model.scenario import NotNegative
from longsurv.model.spec import ImportSpec

YOUR_MODEL = "Your model"


class Examination(Options):
    resamples: Annotated[int, Field(ge=0, le=9999)] = option(
        99, "Resamples", "Simulated cohorts for the test of constant variance; 0 skips it."
    )
    predict_at: NotNegative | None = option(
        None,
        "Predict at, years",
        "The time of the predictions whose accuracy is judged. By default, the middle landmark.",
    )
    predict_for: Positive | None = option(
        None, "Predict for, years", "How far ahead the risk is given. By default, until a fifth of the events are left."
    )
    folds: Annotated[int, Field(ge=2, le=20)] = option(
        5, "Folds", "The parts of the cohort in cross-validation; each is predicted from the others."
    )


@dataclass(frozen=True)
class Accuracy:
    """Cross-validated. A score has a row per model, and the columns estimate, lower and upper limit."""

    at: float
    horizon: float
    people: int
    events: int
    models: tuple[str, ...]
    scores: dict[str, Floats]
    calibration: Floats
    """By model and fifth of predicted risk: the mean predicted and the observed risk."""


@dataclass(frozen=True)
class JointRun:
    spec: ImportSpec
    analysis: Analysis
    settings: Examination
    fits: dict[str, Fit]
    """The user's model and its neighbours, by name."""
    tests: dict[str, float] = field(default_factory=dict)
    """The likelihood-ratio P of each neighbour that is nested in it, or that it is nested in."""
    diagnostics: dict[str, Floats] = field(default_factory=dict)
    accuracy: Accuracy | None = None
    messages: tuple[Message, ...] = ()
    complete: bool = False
    version: str = __version__
    prospective: Fit | None = None
    """The prospective model with the same covariates, which checks the ratio for variability."""

    @property
    def by_method(self) -> dict[str, Fit]:
        """The user's model and its check, under the keys of a comparison."""
        return ({PROSPECTIVE: self.prospective} if self.prospective else {}) | {"joint": self.fits[YOUR_MODEL]}

    @property
    def all_fits(self) -> dict[str, Fit]:
        return self.fits | ({PROSPECTIVE: self.prospective} if self.prospective else {})

    def matches(self, analysis: Analysis, settings: Examination) -> bool:
        own, other = (
            (bearing_on("joint", each.changed(same_subjects=False)), each.seed, each.landmarks)
            for each in (self.analysis, analysis)
        )
        return own == other and settings == self.settings


@dataclass(frozen=True)
class History:
    """A typed-in person. Times are years on the model's clock, and everything is text as it was typed."""

    visits: str
    covariates: dict[str, str]


@dataclass(frozen=True)
class Forecast:
    """For one person, from each of some of their visits. The marker is on the scale of the model."""

    times: Floats
    values: Floats
    visits: tuple[int, ...]
    """How many visits each forecast uses."""
    grid: Floats
    courses: Floats
    """By forecast: the true value's mean and SD on `grid`."""
    ahead: Floats
    risks: Floats
    """By forecast: the risk and its limits at the times `ahead`, the first of which is now."""
    obstacles: tuple[str, ...]
    """By forecast: why the study cannot support it, or an empty text."""


@dataclass(frozen=True)
class Examined:
    cohort: Cohort
    run: JointRun


@dataclass(frozen=True)
class Prediction:
    people: Cohort
    risks: Data
    model_inputs: dict[str, str]
    """The SHA-256 of each file that the model was fitted to, by name."""
