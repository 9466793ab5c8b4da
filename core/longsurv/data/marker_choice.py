"""How a marker is to be modelled, once that has been chosen from its data or set by the user."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from longsurv.support.arrays import Floats

Trait = Literal["curve", "wander", "tails", "trend", "settling", "coupling", "readings"]
"""The ways in which a marker can depart from Gao's model, apart from its scale and its limits.

    curve      the cohort's mean is a spline of time
    wander     a random walk about each person's line
    tails      the errors are Student's t
    trend      the log variance follows time
    settling   it follows 1 / (the visit's number), which sets a person's first visits apart
    coupling   it follows the person's current level
    readings   it follows the log of the number of readings that were averaged
"""


@dataclass(frozen=True)
class MarkerChoice:
    """Values are as the cohort holds them, which is as logarithms if the user asked for those."""

    power: float = 1.0
    centre: float = 1.0
    """The value that the power leaves where it is, and at which it has a slope of 1."""
    floor: float | None = None
    """A value under this is only known to be under it."""
    ceiling: float | None = None
    """A value over this is only known to be over it."""
    marked: tuple[Literal["below", "above"], ...] = ()
    """The sides on which a cell such as <0.5 is taken as a limit, and not as the value that stands in for it."""
    is_coarse: bool = False
    """Whether each value is only known to lie within its rounding step."""
    traits: tuple[Trait, ...] = ()
    """In the order in which they were found."""

    @property
    def is_plain(self) -> bool:
        """Whether the model is Gao's own."""
        return self == MarkerChoice(centre=self.centre)

    def transformed(self, values: Floats) -> Floats:
        """Returns Box and Cox's transformation, scaled so that near the centre a unit is still the marker's own."""
        if self.power == 1:
            return values
        logs = np.log(values / self.centre)
        return np.asarray(self.centre * (1 + (np.expm1(self.power * logs) / self.power if self.power else logs)))

    def stretch(self, values: Floats) -> Floats:
        """Returns the derivative of `transformed`."""
        return np.ones(values.shape) if self.power == 1 else np.asarray((values / self.centre) ** (self.power - 1))

    def restored(self, values: Floats) -> Floats:
        """Undoes `transformed`. A value that no measurement could give becomes a very small or a very large one."""
        if self.power == 1:
            return values
        change = values / self.centre - 1
        logs = np.log(np.maximum(1 + self.power * change, 1e-9)) / self.power if self.power else change
        return np.asarray(self.centre * np.exp(logs.clip(-30, 30)))
