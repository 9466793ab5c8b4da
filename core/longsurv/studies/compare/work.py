"""How the comparison of methods is run and reported."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, BinaryIO

from longsurv import __version__
from longsurv.data.cohort import Cohort
from longsurv.data.inputs import Input
from longsurv.data.spec import DataSpec
from longsurv.methods.analysis import Analysis
from longsurv.methods.base import Rows
from longsurv.methods.checks import check
from longsurv.methods.estimators import ESTIMATORS
from longsurv.methods.fit import CoxCheck, Fit
from longsurv.methods.plan import Plan
from longsurv.report.blocks import Data, Report
from longsurv.report.estimates import estimates
from longsurv.report.presentation import Presentation
from longsurv.report.render.replication import write_replication
from longsurv.report.scale import RatioScale
from longsurv.studies.compare import KIND, sections
from longsurv.studies.compare.run import fit_each
from longsurv.studies.compare.types import CompareSettings, Results, Run
from longsurv.studies.compare.usage import unused_in_comparison
from longsurv.studies.refusal import refuse_unused
from longsurv.studies.work import Request, Work, analyse


def _regressions(results: Results) -> Iterator[tuple[Rows, Fit]]:
    """Yields the rows behind each Cox and logistic fit. They are built again, since they are too many to keep."""
    analysis = results.filled or results.analysis
    for key, fit in results.fits.items():
        is_sampled = any(estimate.direction for estimate in fit.estimates)
        if (rows := ESTIMATORS[key].rows) and not fit.failed and not is_sampled:
            yield rows(results.cohort, analysis, fit), fit


def _cox_checks(results: Results) -> dict[str, CoxCheck]:
    each = ((fit.method, check(rows, fit, results.analysis.ties)) for rows, fit in _regressions(results))
    return {method: found for method, found in each if found}


class Comparison(Work[CompareSettings, Run, Results]):
    has_ratios = True

    def cohort(self, request: Request[CompareSettings]) -> Cohort:
        analysis = request.settings.analysis
        return Plan.of(request.cohort(analysis), analysis).cohort

    def check(self, request: Request[CompareSettings]) -> None:
        analysis = request.settings.analysis
        refuse_unused(request.cohort(analysis), analysis, unused_in_comparison(request.spec, analysis))

    def run(self, request: Request[CompareSettings], earlier: Run | None) -> Iterator[Run]:
        """Fits that no changed setting bears on are kept, but a run never mixes the fits of two releases."""
        spec, analysis = request.spec, request.settings.analysis
        known = earlier.current(spec, analysis) if earlier else {}
        version = earlier.version if earlier and set(analysis.methods) <= set(known) else __version__
        if earlier and earlier.version != version:
            known = {}
        placebo = earlier.placebo if earlier and earlier.is_of(spec, analysis) else None
        for results in fit_each(request.cohort(analysis), spec, analysis, known):
            yield Run(spec, analysis, results.fits, version, placebo)

    def results(self, request: Request[CompareSettings], saved: Run) -> Results:
        spec = request.with_latest_words(saved.spec, saved.analysis.covariates)
        plan = Plan.of(request.cohort(saved.analysis, spec), saved.analysis)
        fits = saved.fits_with_warnings
        return Results(plan.cohort, saved.analysis, fits, spec, plan.analysis, saved.version, saved.placebo)

    def failed(self, saved: Run) -> bool:
        return all(fit.failed for fit in saved.fits.values())

    def joint_fit(self, saved: Run, spec: DataSpec, analysis: Analysis) -> Fit | None:
        return saved.current(spec, analysis).get("joint") if saved.version == __version__ else None

    def report(self, results: Results, presentation: Presentation, titles: Iterable[str] | None) -> Report:
        return sections.report(results, presentation, partial(_cox_checks, results), titles)

    def numbers(self, results: Results) -> Data:
        return estimates(results.fits, RatioScale(results.cohort, Presentation(), results.fits), results.analysis)

    def inputs(self, results: Results) -> Mapping[str, str]:
        return results.cohort.inputs

    def write_script(self, results: Results, file: BinaryIO) -> None:
        exact = ((rows, fit) for rows, fit in _regressions(results) if "bootstrap" not in fit.settings)
        write_replication(exact, results.analysis.ties, file)


WORK = Comparison()


def fit(data: Input, subjects: Input | None = None, **options: Any) -> Results:
    """Fits the chosen methods to a file or a DataFrame. The options are those of `DataSpec` and `Analysis`."""
    results: Results = analyse(KIND, data, subjects, options)
    return results
