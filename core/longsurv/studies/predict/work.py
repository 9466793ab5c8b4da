"""How predictions are reported. They are made afresh from a study's joint model, and no project keeps them."""

from collections.abc import Iterable, Mapping

from longsurv.report.blocks import Data, Report
from longsurv.report.presentation import Presentation
from longsurv.studies.predict import sections
from longsurv.studies.predict.types import Prediction
from longsurv.studies.work import Reporter


class Predictions(Reporter[Prediction]):
    def report(self, results: Prediction, presentation: Presentation, titles: Iterable[str] | None) -> Report:
        return sections.report(results, titles)

    def numbers(self, results: Prediction) -> Data:
        return results.risks

    def inputs(self, results: Prediction) -> Mapping[str, str]:
        return results.people.inputs | results.model_inputs


WORK = Predictions()
