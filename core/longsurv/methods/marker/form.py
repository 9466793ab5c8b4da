"""The options of the marker's model beyond Gao's. Whatever is not set is chosen from the marker's data."""

import math
from typing import Annotated, Literal

from pydantic import BeforeValidator, ValidationInfo, field_validator

from longsurv.data.marker_choice import Trait
from longsurv.support.errors import InputError
from longsurv.support.options import Names, Options, option

AUTO, NONE = "auto", "none"
LEAST_POWER, GREATEST_POWER = -2.0, 3.0
REAL_MARKER_FORM = ("power", "errors", "floor", "ceiling", "rounding", "variance_follows", "visit_covariates")
FOLLOWED: dict[str, Trait] = {"time": "trend", "first-visits": "settling", "level": "coupling", "readings": "readings"}
"""What the log variance can follow, by the user's word for it."""

_ONE_EACH = "For one of several markers, give NAME=VALUE."


def _nothing_as_none(value: object) -> object:
    return NONE if value in ((), [], "") else value


class MarkerForm(Options):
    marker_model: Literal["chosen", "published"] | None = option(
        None,
        "Joint model’s marker",
        "Whether the joint model and calibration choose the marker’s model from the data, or keep Gao’s. By default "
        "a comparison keeps Gao’s, and a Joint model analysis and prediction choose.",
    )
    power: Names = option(
        (), "Power", f"Transform the marker: 1 for not at all, 0.5 for its root, 0 for its log. {_ONE_EACH}"
    )
    errors: Literal["normal", "t"] | None = option(
        None, "Errors", "The distribution of values about a person’s course. Student’s t allows for outliers."
    )
    floor: Names = option((), "Floor", f"A value at or under this is only known to be that low; or none. {_ONE_EACH}")
    ceiling: Names = option(
        (), "Ceiling", f"A value at or over this is only known to be that high; or none. {_ONE_EACH}"
    )
    rounding: Literal["variance", "interval"] | None = option(
        None, "Rounding", "Add the variance of rounding, or take each value as the interval that rounds to it."
    )
    variance_follows: Annotated[Names, BeforeValidator(_nothing_as_none)] | None = option(
        None, "Scatter follows", f"Any of {', '.join(FOLLOWED)} (the number that were averaged); or none."
    )
    visit_covariates: Names = option(
        (), "Covariates of the visit", "Columns, such as the device, whose value at each visit changes its scatter."
    )
    drift: Literal["yes", "no"] | None = option(
        None, "Drift", "Whether people’s paths drift from a straight line, in the prospective model."
    )

    @field_validator("power", "floor", "ceiling")
    @classmethod
    def _are_numbers(cls, texts: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        name, words = str(info.field_name), (AUTO,) if info.field_name == "power" else (AUTO, NONE)
        markers, _, values = zip(*(text.rpartition("=") for text in texts), strict=True) if texts else ((), (), ())
        if len({marker.strip() for marker in markers}) < len(texts):
            raise InputError(f"Give the {name} once, or once for each marker as NAME=VALUE.", name)
        for text in (text for text in values if text.strip().lower() not in words):
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            if not math.isfinite(number):
                raise InputError(f"The {name} cannot be “{text}”. Give a number, or {' or '.join(words)}.", name)
            if name == "power" and not LEAST_POWER <= number <= GREATEST_POWER:
                raise InputError(f"The power should be from {LEAST_POWER:g} to {GREATEST_POWER:g}.", name)
        return () if [text.lower() for text in texts] == [AUTO] else texts

    @field_validator("variance_follows")
    @classmethod
    def _can_be_followed(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if names and names != (NONE,) and (unknown := set(names) - set(FOLLOWED)):
            text = f"The scatter cannot follow “{min(unknown)}”. Choose from {', '.join(FOLLOWED)}, or give none alone."
            raise InputError(text, "variance_follows")
        return names

    def by_marker(self, name: str) -> dict[str, str]:
        """Returns the texts of the power, the floor or the ceiling. One that is for every marker has an empty key."""
        pairs = (text.rpartition("=") for text in getattr(self, name))
        return {marker.strip(): value.strip().lower() for marker, _, value in pairs}

    def of_marker(self, name: str, marker: str) -> str:
        texts = self.by_marker(name)
        return texts.get(marker, texts.get("", AUTO))
