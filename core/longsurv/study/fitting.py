"""The comparison of methods from end to end."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from longsurv.data.build import build_cohort
from longsurv.model.analysis import Analysis
from longsurv.model.cohort import Cohort
from longsurv.model.errors import InputError
from longsurv.model.fit import Fit
from longsurv.model.run import Results, method_key
from longsurv.model.spec import ImportSpec
from longsurv.study.compare import Plan
from longsurv.study.inputs import Input, read_tables, split_options


def fit_each(
    cohort: Cohort, spec: ImportSpec | None, analysis: Analysis, known: Mapping[str, Fit] | None = None
) -> Iterator[Results]:
    """The results so far, after each method. Of the `known` fits, those that are still current are kept."""
    if not analysis.methods:
        raise InputError("Choose at least one method.", "methods")
    plan = Plan.of(cohort, analysis)
    keys = {method: method_key(cohort.inputs.values(), spec, analysis, method) for method in analysis.methods}
    fits = {method: fit for method, fit in (known or {}).items() if fit.key == keys.get(method)}
    for method in plan.running_order():
        if method not in fits:
            fits[method] = replace(plan.fit(method), key=keys[method])
        yield Results(plan.cohort, analysis, {key: fits[key] for key in analysis.methods if key in fits}, spec)


def fit(data: Input, subjects: Input | None = None, **options: Any) -> Results:
    """Fits the chosen methods to a file or a DataFrame. The options are those of `ImportSpec` and `Analysis`."""
    spec, analysis = split_options(options, ImportSpec, Analysis)
    *_, results = fit_each(build_cohort(read_tables(data, subjects, spec.files), spec, analysis), spec, analysis)
    return results
