"""The comparison of methods from end to end."""

from collections.abc import Iterator, Mapping

from longsurv.data.cohort import Cohort
from longsurv.data.spec import DataSpec
from longsurv.methods.agreement import all_checked
from longsurv.methods.analysis import Analysis
from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Fit
from longsurv.methods.plan import Plan
from longsurv.studies.compare.types import Results
from longsurv.support import progress
from longsurv.support.errors import InputError


def fit_each(
    cohort: Cohort, spec: DataSpec | None, analysis: Analysis, known: Mapping[str, Fit] | None = None
) -> Iterator[Results]:
    """The results so far, after each method. The `known` fits are kept as they are."""
    if not analysis.methods:
        raise InputError("Choose at least one method.", "methods")
    plan, fits = Plan.of(cohort, analysis), dict(known or {})
    for done, method in enumerate(plan.running_order()):
        if method not in fits:
            progress.report(METHODS[method].title, done / len(analysis.methods))
            fits[method] = plan.fit(method)
        chosen = {key: fits[key] for key in analysis.methods if key in fits}
        yield Results(plan.cohort, analysis, all_checked(chosen, analysis), spec, plan.analysis)
