"""What is given to a prediction, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from longsurv.data.cohort import Cohort
from longsurv.report.blocks import Block, Data
from longsurv.support.arrays import Floats, Ints


@dataclass(frozen=True)
class History:
    """A typed-in person. Times are years on the model's clock, and everything is text as it was typed."""

    visits: str
    covariates: dict[str, str]


@dataclass(frozen=True)
class Track:
    """One marker of one person, as the cohort holds its values."""

    times: Floats
    values: Floats
    visits: Ints
    """How many visits each forecast uses."""
    bands: Floats
    """By forecast: the true value's lower limit, its median and its upper limit, on the forecast's `grid`."""


@dataclass(frozen=True)
class Forecast:
    """For one person, from each of some of their visits."""

    tracks: tuple[Track, ...]
    grid: Floats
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
    marker_fit: Callable[[], tuple[Block, ...]]
    """Makes the section on the marker's model, which takes a fit or two."""
