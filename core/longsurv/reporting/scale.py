"""How much of the marker each ratio refers to."""

from dataclasses import dataclass

from longsurv.model.analysis import Presentation
from longsurv.model.cohort import Cohort
from longsurv.model.fit import Fit
from longsurv.model.methods import MARKER_TERMS


def amount(cohort: Cohort, term: str, size: float) -> str:
    units = "unit" if size == 1 else "units"
    if term == "variability":
        return f"{size:.4g} {units} of log variance"
    words = f"log {units}" if cohort.log_marker else cohort.marker.unit or units
    return f"{size:.4g} {words}" + " a year" * (term == "slope")


@dataclass(frozen=True)
class Scale:
    cohort: Cohort
    presentation: Presentation

    def chosen(self, term: str) -> float | None:
        increments = {str(name): size for name, size in self.presentation.increment.items()}
        return increments.get("level" if term == "current" else term)

    def increment(self, fit: Fit, term: str) -> float:
        if term not in MARKER_TERMS:
            return 1.0
        return self.chosen(term) or (fit.spread.get(term, 1.0) if self.presentation.per == "sd" else 1.0)

    def words(self, term: str) -> str:
        if self.presentation.per == "sd" and not self.chosen(term):
            return "per SD"
        return f"per {amount(self.cohort, term, self.chosen(term) or 1.0)}"

    def note(self) -> str:
        if self.presentation.per == "sd":
            return "Each SD is between people, of the values that the method itself uses; see its full model."
        return "Doubling a person’s SD adds 1.39 to the log variance."
