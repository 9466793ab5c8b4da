"""The joint model, the Cox kernel and logistic regression, warm and with standard errors, beside their peers."""

import numpy as np
from timing import PLAIN, SIMULATED_GAO, cohort_table, joint_seconds, peak_gigabytes, seconds, show

from longsurv import api
from longsurv.data.intervals import from_visits
from longsurv.engines.cox import CoxModel
from longsurv.engines.logistic import fit_logistic
from longsurv.model.matrix import Matrix

# JMH is not in Debian or conda-forge, so this is not from the same run: docs/performance.md says how it was taken.
JMH_SECONDS = 194


def joint() -> None:
    ours = joint_seconds(SIMULATED_GAO, 21, **PLAIN, adjust="x")
    show("Joint model, simulated-gao.csv", f"{ours:.3f} s, {JMH_SECONDS / ours:,.0f}x JMH", "2,000x")


def large() -> None:
    table = cohort_table(100_000)
    ours = seconds(lambda: api.fit(table, **PLAIN, adjust="x", methods="joint"), 1, warm=False)
    show(
        f"Joint model, 100,000 people, {len(table):,} visits, with import",
        f"{ours:.1f} s, {peak_gigabytes():.2f} GB",
        "10 s, 2 GB",
    )
    ours = seconds(lambda: api.fit(table, **PLAIN, adjust="x"), 1, warm=False)
    show("All ten methods on the same", f"{ours:.1f} s, {peak_gigabytes():.2f} GB")


def regressions() -> None:
    import survival
    from statsmodels.discrete.discrete_model import Logit

    cohort = api.fit(cohort_table(7_900, covariates=4), **PLAIN, adjust="x,x1,x2,x3", methods="tdcm").cohort
    spans = from_visits(cohort)
    x = np.column_stack(
        [cohort.visits.value[spans.visit], *(c.baseline[spans.person] for c in cohort.covariates.values())]
    )
    columns = {"start": spans.start, "stop": spans.stop, "event": spans.event.astype(int), "id": spans.person}
    columns |= {f"v{place}": column for place, column in enumerate(x.T)}

    def cox():
        return CoxModel(spans.start, spans.stop, spans.event, Matrix.of(x)).fit(spans.person)

    def peer():
        return survival.coxph("Surv(start, stop, event) ~ v0 + v1 + v2 + v3 + v4 + cluster(id)", columns)

    assert np.allclose(np.asarray(survival.vcov(peer())), cox().covariance, rtol=1e-3, atol=1e-9)
    ours, theirs = seconds(cox, 11), seconds(peer, 11)
    show(f"Cox with robust variance, {len(x):,} start-stop rows", f"{ours:.3f} s, {theirs / ours:.1f}x survival", "2x")
    with_ones = np.column_stack([np.ones(len(x)), x])
    ours = seconds(lambda: fit_logistic(Matrix.of(x), spans.event), 11)
    theirs = seconds(lambda: Logit(spans.event * 1.0, with_ones).fit(disp=0).bse, 11)
    show("Logistic regression on the same rows", f"{ours:.3f} s, {theirs / ours:.1f}x Logit.fit", "2x")


if __name__ == "__main__":
    joint()
    large()
    regressions()
