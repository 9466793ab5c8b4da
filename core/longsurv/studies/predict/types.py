"""What is given to a prediction, and what comes of it."""

from dataclasses import dataclass
from typing import ClassVar

from longsurv.data.cohort import Cohort
from longsurv.report.blocks import Data
from longsurv.support.arrays import Floats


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
class Prediction:
    kind: ClassVar[str] = "predict"

    people: Cohort
    risks: Data
    model_inputs: dict[str, str]
    """The SHA-256 of each file that the model was fitted to, by name."""
    about_model: str
