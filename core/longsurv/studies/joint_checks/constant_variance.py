"""The likelihood-ratio test of constant variance, under which the ratio for variability is unidentified."""

import time

import numpy as np

from longsurv.methods.analysis import Analysis
from longsurv.methods.extended.need import is_plain, settled
from longsurv.methods.fit import Fit, Message
from longsurv.methods.joint.estimator import fitted
from longsurv.methods.joint.lookalike import Lookalike
from longsurv.methods.joint.model import cuts_by_cause
from longsurv.methods.plan import Plan
from longsurv.stats.inference import chi_square_p
from longsurv.support import progress
from longsurv.support.errors import NotEstimable

_ENOUGH_EXTREMES = 10
_BEYOND_DOUBT = 1e-6


def upper_limit(statistic: float, causes: int, markers: int = 1) -> float:
    """Both models lie in a regular one, with a frailty for each cause and a free covariance of all the effects.

    Its statistic is at least ours, and has a degree of freedom for each covariance of variability or of a frailty.
    """
    whole, null = 3 * markers + causes, 2 * markers
    return chi_square_p(statistic, (whole * (whole + 1) - null * (null + 1)) // 2)


def _bootstrap(source: Lookalike, null: Analysis, observed: float, resamples: int) -> tuple[float, Message]:
    """It stops early once P cannot be small (Besag and Clifford 1991).

    To drop a cohort that gives no fit could make P too small, so it counts as extreme.
    """
    full, started = null.changed(constant_variance=False), time.monotonic()
    done = extreme = failed = 0
    enough = max(_ENOUGH_EXTREMES, resamples // 10)
    while done < resamples and extreme + failed < enough:
        left = progress.time_left(time.monotonic() - started, done / resamples)
        progress.report(f"Testing constant variance: {done} of {resamples}; {left}", done / resamples)
        cohort = source.draw(np.random.default_rng([null.seed, done]))
        done += 1
        try:
            extreme += 2 * (fitted(cohort, full)[1].loglik - fitted(cohort, null)[1].loglik) >= observed
        except NotEstimable:
            failed += 1
    text = f"The P for constant variance comes from {done} cohorts simulated under it"
    if extreme + failed == enough:
        p, text = enough / done, f"{text}, after which it could not be small."
    else:
        p, text = (1 + extreme + failed) / (done + 1), f"{text}, so it cannot be below {1 / (done + 1):.2g}."
    return p, Message(text + f" It is an upper limit: {failed} gave no fit, and count as extreme." * bool(failed))


def constant_variance_test(
    plan: Plan, observed: float, resamples: int, null_fit: Fit | None = None
) -> tuple[float, Message]:
    """Returns the P value of the `observed` likelihood-ratio statistic, and a note on how it was found."""
    cohort, null = settled(plan.cohort, plan.analysis), plan.analysis.changed(constant_variance=True)
    if not is_plain(cohort, null, with_event=True):
        limit = upper_limit(observed, len(cuts_by_cause(cohort, null)), len(cohort.by_marker))
        return limit, Message("The P for constant variance is an upper limit; only Gao’s model has simulated cohorts.")
    model, solution = fitted(cohort, null, null_fit)
    limit, sd = upper_limit(observed, len(model.problem.causes)), np.exp(solution.parts["fixed"].value[2] / 2)
    step = cohort.resolution / (np.exp(np.median(cohort.visits.value)) if cohort.log_marker else 1)
    # Coarse rounding makes variances differ by itself, which only the simulated cohorts allow for.
    if limit < _BEYOND_DOUBT and step < sd:
        return limit, Message("The P for constant variance is an upper limit, too small to need simulated cohorts.")
    return _bootstrap(Lookalike.of(cohort, model.problem, solution.theta), null, observed, resamples)
