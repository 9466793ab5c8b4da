"""The settings of the Bayesian methods."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from longsurv.support.errors import InputError
from longsurv.support.options import Options, Positive, option

Seed = Annotated[int, Field(ge=0, lt=2**63)]

_BOTH = {"prior_baseline_shape": 0.1}
PRESETS = {
    "default": {
        "prior_marker_sd": 2.5,
        "prior_log_variance_sd": 5.0,
        "prior_hazard_sd": 2.5,
        **_BOTH,
        "prior_baseline_rate": 0.1,
        "prior_spread_sd": 2.5,
        "prior_lkj": 1.0,
    },
    "gao": {
        "prior_marker_sd": 10.0,
        "prior_log_variance_sd": 10.0,
        "prior_hazard_sd": 10.0,
        **_BOTH,
        "prior_baseline_rate": 1.0,
        "prior_wishart_scale": 0.01,
        "prior_wishart_df": 3.0,
    },
}


class Sampling(Options):
    sampler: Literal["stanli", "cmdstan"] = option(
        "stanli", "Sampler", "stanli needs nothing installed; CmdStan needs itself and a C++ compiler."
    )
    chains: Annotated[int, Field(ge=2, le=16)] = option(4, "Chains", "The number of chains, which run in parallel.")
    warmup: Annotated[int, Field(ge=20, le=20_000)] = option(
        120, "Warm-up", "The first iterations of each chain, which tune it and are not kept."
    )
    iterations: Annotated[int, Field(ge=20, le=50_000)] = option(500, "Iterations", "Draws to keep from each chain.")
    extend: Annotated[int, Field(ge=1, le=32)] = option(
        8, "Extend up to", "Until the chains converge, keep sampling up to this many times the iterations."
    )
    seed: Seed = option(1, "Seed", "The same seed gives the same draws and resamples.")
    priors: Literal["default", "gao"] = option(
        "default", "Priors", "The default ones are on standardised data; Gao’s are in the data’s own units."
    )
    prior_marker_sd: Positive | None = option(
        None, "Marker coefficients: SD", "The SD of the normal prior on the coefficients of the marker’s mean."
    )
    prior_log_variance_sd: Positive | None = option(
        None, "Mean log variance: SD", "The SD of the normal prior on the mean log variance."
    )
    prior_hazard_sd: Positive | None = option(
        None, "Log hazard ratios: SD", "The SD of the normal prior on each log hazard ratio."
    )
    prior_baseline_shape: Positive | None = option(
        None, "Baseline hazard: shape", "The shape of the baseline hazard’s gamma prior."
    )
    prior_baseline_rate: Positive | None = option(
        None, "Baseline hazard: rate", "The rate of the baseline hazard’s gamma prior."
    )
    prior_spread_sd: Positive | None = option(
        None, "SDs of effects: scale", "The scale of the half-normal prior on SDs between people (default priors)."
    )
    prior_lkj: Positive | None = option(
        None, "Correlations: LKJ shape", "The shape of the prior on correlations; 1 is uniform (default priors)."
    )
    prior_wishart_scale: Positive | None = option(
        None, "Inverse Wishart: scale", "The diagonal of the prior on covariances (Gao’s priors)."
    )
    prior_wishart_df: Annotated[float, Field(gt=2)] | None = option(
        None, "Inverse Wishart: df", "The degrees of freedom of the prior on covariances (Gao’s priors)."
    )

    @model_validator(mode="after")
    def _priors_belong(self) -> Self:
        for name in PRIOR_OPTIONS:
            if getattr(self, name) is not None and name not in PRESETS[self.priors]:
                raise InputError(f"The {self.priors} priors have no such setting. Leave it out.", name)
        return self

    @property
    def prior(self) -> dict[str, float]:
        """The preset with the user's changes, by name without its prefix."""
        return {
            name.removeprefix("prior_"): getattr(self, name) or value for name, value in PRESETS[self.priors].items()
        }


PRIOR_OPTIONS = tuple(name for name in Sampling.model_fields if name.startswith("prior_"))
