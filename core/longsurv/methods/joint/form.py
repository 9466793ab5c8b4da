"""The options of the joint model beyond Gao's."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from longsurv.support.errors import InputError
from longsurv.support.options import Names, Options, option

MARKER_FORM = ("spline_df", "by_time", "variance_covariates", "intercept_only", "constant_variance")
HAZARD_FORM = ("association", "leave_out", "baseline", "competing_covariates", "censor_competing")


class JointForm(Options):
    spline_df: Annotated[int, Field(ge=1, le=8)] | None = option(
        None,
        "Spline of time, df",
        "Curve the marker’s mean with a natural spline of this many degrees of freedom; 1 keeps it straight.",
    )
    by_time: Names = option((), "Change the slope", "Covariates that interact with time in the marker’s mean.")
    variance_covariates: Names = option((), "Change the variance", "Covariates of the marker’s log variance.")
    intercept_only: bool = option(False, "No random slope", "People differ in level, and share one slope.")
    constant_variance: bool = option(False, "Constant variance", "People do not differ in variability.")
    association: Literal["effects", "current"] = option(
        "effects", "Association", "The hazard follows the random level and slope, or the current true value and slope."
    )
    level_df: Annotated[int, Field(ge=2, le=5)] | None = option(
        None,
        "Spline of level, df",
        "Let the log hazard follow the level in a curve, such as a J, with this many degrees of freedom.",
    )
    leave_out: Names = option((), "Leave out", "Any of level, slope and variability, from the joint model’s hazard.")
    baseline: Literal["piecewise", "weibull", "spline"] = option(
        "piecewise", "Baseline hazard", "Piecewise with no cuts is exponential."
    )
    competing_covariates: Names | None = option(
        None, "Competing covariates", "The covariates of the competing event’s hazard, if not the event’s."
    )
    censor_competing: bool = option(
        False, "Censor competing events", "In the joint model too, as in the other methods."
    )

    hold_covariates: bool = option(
        False, "Covariates at baseline", "Keep updated covariates at their baseline values in the joint model’s hazard."
    )

    @field_validator("leave_out")
    @classmethod
    def _are_terms(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := set(names) - {"level", "slope", "variability"}:
            raise InputError(f"“{min(unknown)}” is not level, slope or variability.", "leave_out")
        return names

    @property
    def random(self) -> tuple[bool, ...]:
        """Whether people differ in level, slope and variability."""
        return True, not self.intercept_only, not self.constant_variance

    @property
    def associated(self) -> tuple[bool, ...]:
        """Whether each of them is in the joint model's hazard."""
        return tuple(
            has and name not in self.leave_out
            for has, name in zip(self.random, ("level", "slope", "variability"), strict=True)
        )
