"""The comparison of methods from end to end."""

from collections.abc import Iterator, Mapping
from typing import Any

from longsurv.data.build import build_cohort
from longsurv.estimators.agreement import all_checked
from longsurv.model import progress
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.errors import InputError
from longsurv.model.fit import Fit
from longsurv.model.methods import METHODS
from longsurv.model.run import Results
from longsurv.model.spec import ImportSpec
from longsurv.model.usage import unused_in_comparison
from longsurv.study.compare import Plan
from longsurv.study.inputs import Input, read_tables, split_options
from longsurv.study.refusal import refuse_unused


def fit_each(
    cohort: Cohort, spec: ImportSpec | None, analysis: Analysis, known: Mapping[str, Fit] | None = None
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


def fit(data: Input, subjects: Input | None = None, **options: Any) -> Results:
    """Fits the chosen methods to a file or a DataFrame. The options are those of `ImportSpec` and `Analysis`."""
    spec, analysis = split_options(options, ImportSpec, Analysis)
    cohort = build_cohort(read_tables(data, subjects, spec.files), spec, analysis)
    refuse_unused(cohort, analysis, unused_in_comparison(spec, analysis))
    *_, results = fit_each(cohort, spec, analysis)
    return results
