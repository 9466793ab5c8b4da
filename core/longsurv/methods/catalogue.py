"""What each method is, in the user's words. `estimators.py` holds how each is fitted."""

from dataclasses import dataclass
from typing import Literal

from longsurv.methods.joint.form import HAZARD_FORM, MARKER_FORM
from longsurv.methods.marker.form import REAL_MARKER_FORM

PROSPECTIVE = "prospective"
SUMMARY_TERMS = ("level", "slope", "variability")
MARKER_TERMS = (*SUMMARY_TERMS, "current")


@dataclass(frozen=True)
class Method:
    title: str
    advice: str
    options: tuple[str, ...]
    """The settings that can change its result, besides the covariates."""
    terms: tuple[str, ...] = SUMMARY_TERMS
    ratio: Literal["hazard", "odds"] = "hazard"
    caveat: str = ""
    """Printed wherever its estimates appear."""
    biased: bool = False
    models_marker: bool = False
    through_marker: bool = False
    """Whether a covariate's ratio includes its path through the marker's mean."""
    whole_history: bool = False
    """Whether it learns a person's variability from all their visits, which the prospective model must then check."""
    updates: bool = False
    """Whether an updated covariate takes its latest value. If not, it stays at baseline."""
    ages: bool = False
    """Whether an age covariate grows with time."""
    takes_groups: bool = True
    """Whether it can have strata and clusters. If not, it refuses them."""
    bayesian: bool = False
    on_request: bool = False


_CURRENT = ("current",)
_LATENT = ("resolution", "marker_covariates", "hazard_covariates", *MARKER_FORM)
_EXTENDED = ("marker_model", *REAL_MARKER_FORM)

# Most trustworthy first: the headline finding comes from the first that gives an estimate.
METHODS = {
    PROSPECTIVE: Method(
        "Prospective model",
        "The one to report. It judges each person by their past alone, and allows for measurement error.",
        ("lag", "ties", *_LATENT, *REAL_MARKER_FORM, "drift", "level_df"),
        updates=True,
        models_marker=True,
    ),
    "joint": Method(
        "Joint model",
        "Precise if people follow straight lines with a steady scatter. If not, it can find false effects.",
        ("cuts", *_LATENT, *HAZARD_FORM, *_EXTENDED, "level_df", "hold_covariates"),
        updates=True,
        models_marker=True,
        through_marker=True,
        whole_history=True,
        takes_groups=False,
    ),
    "joint-bayes": Method(
        "Bayesian joint model",
        "The joint model by MCMC, as Gao fits it. Takes seconds; its priors steady a small cohort.",
        ("cuts", *_LATENT, *HAZARD_FORM),
        models_marker=True,
        through_marker=True,
        whole_history=True,
        bayesian=True,
        on_request=True,
        takes_groups=False,
    ),
    "rc": Method(
        "Regression calibration",
        "Close to the joint model when people have about seven visits or more, and as easily misled.",
        ("ties", "second_stage", "bootstrap", *_LATENT, *_EXTENDED),
        caveat="Its summaries use later visits. Unless bootstrapped, its errors ignore stage one’s uncertainty.",
        models_marker=True,
        through_marker=True,
        whole_history=True,
    ),
    "rc-bayes": Method(
        "Bayesian calibration",
        "Regression calibration with stage one by MCMC, as Gao fits it. Takes seconds.",
        ("ties", "second_stage", *_LATENT),
        caveat="Its summaries use later visits, and its standard errors ignore stage one’s uncertainty.",
        models_marker=True,
        through_marker=True,
        whole_history=True,
        bayesian=True,
        on_request=True,
    ),
    "rc-risk-set": Method(
        "Risk-set calibration",
        "Calibration on the past alone: stage one is fitted again at each landmark.",
        ("landmarks", "horizon", "ties", "second_stage", *_LATENT),
        models_marker=True,
        through_marker=True,
        on_request=True,
    ),
    "landmark": Method(
        "Landmark analysis",
        "Uses only the past. A sound test, but few visits shrink its ratios towards 1.",
        ("landmarks", "horizon", "ties", "resolution", "second_stage"),
        updates=True,
    ),
    "td-cox": Method(
        "Time-dependent summaries",
        "Updates level, slope and variability as visits accrue; behaves like landmarks.",
        ("update_times", "ties", "resolution", "second_stage"),
        updates=True,
    ),
    "naive": Method(
        "Naive summaries",
        "Looks into the future and often finds effects that are not there. For comparison only.",
        ("ties", "resolution", "second_stage"),
        caveat="It summarises visits made after follow-up began, which biases it. Shown for comparison only.",
        biased=True,
    ),
    "tdcm": Method(
        "Time-dependent Cox", "The standard model for the latest measured value.", ("ties",), _CURRENT, updates=True
    ),
    "csp-adjusted": Method(
        "Pooled Cox, time-adjusted",
        "Cross-sectional pooling with a baseline hazard per interval; close to time-dependent Cox.",
        ("interval", "ties"),
        _CURRENT,
        updates=True,
        ages=True,
    ),
    "csp-unadjusted": Method(
        "Pooled Cox, unadjusted",
        "Assumes that the baseline risk is the same in every interval.",
        ("interval", "ties"),
        _CURRENT,
        updates=True,
        ages=True,
    ),
    "plr-adjusted": Method(
        "Pooled logistic, time-adjusted",
        "Gives odds ratios, which overstate hazard ratios when events are common.",
        ("interval",),
        _CURRENT,
        "odds",
        updates=True,
        ages=True,
        takes_groups=False,
    ),
    "plr-unadjusted": Method(
        "Pooled logistic, unadjusted",
        "Odds ratios with no allowance for time; the most biased of the pooled methods.",
        ("interval",),
        _CURRENT,
        "odds",
        updates=True,
        ages=True,
        takes_groups=False,
    ),
}
