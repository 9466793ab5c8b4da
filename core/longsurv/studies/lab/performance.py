"""How a method did over a scenario's replicates, each measure with its Monte Carlo standard error."""

import math
from dataclasses import dataclass

import numpy as np

from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Z_95
from longsurv.report import formats
from longsurv.report.blocks import Cell, Data
from longsurv.studies.lab.types import LEAD_IN, LabRun, Replicates
from longsurv.support.arrays import Flags, Floats

MONTE_CARLO_ERRORS = "Monte Carlo standard errors are in brackets."
FEWEST_FOR_A_VERDICT = 50
"""With fewer estimates than this, a method cannot pass a placebo test, and an unfinished run gives no advice."""


@dataclass(frozen=True)
class Measure:
    value: float = math.nan
    error: float = math.nan

    def text(self, decimals: int = 3, scale: float = 1, with_error: bool = True) -> str:
        if math.isnan(self.value):
            return "–"
        value, error = (formats.fixed(scale * number, decimals) for number in (self.value, self.error))
        return f"{value} ({error})" if with_error else value


@dataclass(frozen=True)
class Performance:
    """Over the replicates that gave an estimate; the others are counted in `failed`."""

    method: str
    term: str
    truth: float
    replicates: int
    failed: int
    mean: Measure = Measure()
    bias: Measure = Measure()
    empirical_se: Measure = Measure()
    model_se: Measure = Measure()
    mse: Measure = Measure()
    coverage: Measure = Measure()
    rejection: Measure = Measure()
    """Power, or type I error where the truth is 0."""

    @property
    def is_measured(self) -> bool:
        return not math.isnan(self.rejection.value)

    @property
    def chance(self) -> float:
        """How far a share of 5% or 95% can be off by Monte Carlo error alone."""
        return float(Z_95 * (0.05 * 0.95 / max(self.replicates - self.failed, 1)) ** 0.5)

    @property
    def finds_false_effects(self) -> bool:
        """Whether, with a truth of 0, its intervals exclude 0 clearly more often than they should."""
        from scipy.special import bdtrc

        count = self.replicates - self.failed
        return self.is_measured and bool(bdtrc(round(self.rejection.value * count) - 1, count, 0.06) < 0.025)

    @property
    def passes_placebo(self) -> bool:
        return self.replicates - self.failed >= FEWEST_FOR_A_VERDICT and not self.finds_false_effects

    @property
    def title(self) -> str:
        key = self.method.removesuffix(LEAD_IN)
        return METHODS[key].title + LEAD_IN * (key != self.method)


def _mean(values: Floats) -> Measure:
    return Measure(float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values))))


def _share(hits: Flags) -> Measure:
    share = float(hits.mean())
    return Measure(share, math.sqrt(share * (1 - share) / len(hits)))


def performances(scenario: Replicates) -> list[Performance]:
    found = []
    for method, term, truth, rows in zip(
        scenario.methods, scenario.terms, scenario.truth.tolist(), scenario.values.swapaxes(0, 1), strict=True
    ):
        value, se, lower, upper = rows[~np.isnan(rows[:, 0])].T
        about = method, term, truth, len(rows), len(rows) - len(value)
        if len(value) < 2:
            found.append(Performance(*about))
            continue
        spread = float(value.std(ddof=1))
        covered = Measure() if math.isnan(truth) else _share((lower <= truth) & (truth <= upper))
        empirical = Measure(spread, spread / math.sqrt(2 * (len(value) - 1)))
        measures = _mean(value), _mean(value - truth), empirical, _mean(se), _mean((value - truth) ** 2), covered
        found.append(Performance(*about, *measures, _share((lower > 0) | (upper < 0))))
    return found


def focal(scenario: Replicates) -> list[Performance]:
    """Each method's performance for variability or, if it has none, for the current value."""
    return [found for found in performances(scenario) if found.term in ("variability", "current")]


def is_too_early(run: LabRun) -> bool:
    return min(len(scenario.values) for scenario in run.scenarios) < min(FEWEST_FOR_A_VERDICT, run.lab.replicates)


def numbers(run: LabRun, parameters_last: bool = False) -> Data:
    records: list[dict[str, Cell]] = []
    for scenario in run.scenarios:
        for found in performances(scenario):
            record: dict[str, Cell] = {"scenario": scenario.name, **({} if parameters_last else scenario.parameters)}
            record |= {"method": found.method, "term": found.term, "truth": found.truth, "mean": found.mean.value}
            record |= {"bias": found.bias.value, "mcse": found.mean.error, "coverage": found.coverage.value}
            record |= {"failed": found.failed, "replicates": found.replicates, "coverage_mcse": found.coverage.error}
            for name in ("empirical_se", "model_se", "mse", "rejection"):
                record |= {name: getattr(found, name).value, f"{name}_mcse": getattr(found, name).error}
            records.append({**record, **scenario.parameters})
    return Data("Every measure at full precision", {name: [record[name] for record in records] for name in records[0]})
