"""Cox and logistic regression, warm and with standard errors, beside the fastest in Python."""

import numpy as np
from timing import PLAIN, cohort_table, seconds, show

from longsurv import api
from longsurv.data.intervals import from_visits
from longsurv.stats.cox import CoxModel
from longsurv.stats.logistic import fit_logistic
from longsurv.stats.matrix import Matrix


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
    regressions()
