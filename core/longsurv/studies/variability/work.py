"""How the variability paper is run and reported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, BinaryIO

from longsurv.data.cohort import Cohort
from longsurv.data.inputs import Input
from longsurv.report.blocks import Block, Data, Report
from longsurv.report.estimates import estimates
from longsurv.report.presentation import Presentation
from longsurv.report.render.replication import write_replication
from longsurv.studies.refusal import refuse_unused
from longsurv.studies.variability import KIND, people, sections, window
from longsurv.studies.variability.exposure import Exposure, Paper
from longsurv.studies.variability.run import fit_paper, models_of, reopened
from longsurv.studies.variability.types import PaperRun, PaperSettings
from longsurv.studies.variability.usage import unused_in_paper
from longsurv.studies.work import Request, Work, analyse


def _everyone(request: Request[PaperSettings]) -> Cohort:
    return request.data.everyone(request.spec, request.settings.covariates)


def _complete_cases(request: Request[PaperSettings]) -> Exposure:
    return window.complete_cases(window.eligible(_everyone(request), request.spec, request.settings.variability))


class VariabilityPaper(Work[PaperSettings, PaperRun, Paper]):
    def cohort(self, request: Request[PaperSettings]) -> Cohort:
        """Its times count from the start of each person's follow-up."""
        sample = _complete_cases(request)
        return replace(sample.cohort, visits=sample.cohort.visits.shifted(-sample.start))

    def preview(self, request: Request[PaperSettings]) -> tuple[Block, ...]:
        return tuple(people.design_preview(_everyone(request), _complete_cases(request)))

    def check(self, request: Request[PaperSettings]) -> None:
        refuse_unused(_everyone(request), request.settings.variability, unused_in_paper(request.settings.variability))

    def run(self, request: Request[PaperSettings], earlier: PaperRun | None) -> Iterator[PaperRun]:
        yield fit_paper(_everyone(request), request.spec, request.settings.variability).run

    def results(self, request: Request[PaperSettings], saved: PaperRun) -> Paper:
        columns = saved.settings.columns
        spec = request.with_latest_words(saved.spec, columns)
        if saved.ignored_the_clock:
            everyone = replace(request.data.everyone(spec.changed(age_scale=None), columns), clock=None)
        else:
            everyone = request.data.everyone(spec, columns)
        return reopened(everyone, replace(saved, spec=spec))

    def report(self, results: Paper, presentation: Presentation, titles: Iterable[str] | None) -> Report:
        return sections.report(results, presentation, titles)

    def numbers(self, results: Paper) -> Data:
        return estimates(results.run.by_name)

    def inputs(self, results: Paper) -> Mapping[str, str]:
        return results.everyone.inputs

    def write_script(self, results: Paper, file: BinaryIO) -> None:
        fits = results.run.fits
        fitted = ((rows(), fits[name]) for name, rows in models_of(results).items() if not fits[name].failed)
        write_replication(fitted, results.run.settings.ties, file)


WORK = VariabilityPaper()


def variability(data: Input, subjects: Input | None = None, **options: Any) -> Paper:
    """Fits every model of a variability paper. The options are those of `DataSpec` and `Variability`."""
    results: Paper = analyse(KIND, data, subjects, options)
    return results
