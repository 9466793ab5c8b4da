"""How far a Bayesian fit can be trusted: its verdict, priors, traces, densities and predictive checks."""

from collections.abc import Iterator

import numpy as np

from longsurv.data.cohort import Cohort
from longsurv.methods.bayes.chains import LEAST_ESS, MOST_RHAT
from longsurv.methods.catalogue import METHODS
from longsurv.methods.fit import Message, Posterior
from longsurv.report import axes, formats
from longsurv.report.blocks import Band, Block, Figure, Line, Mark, Panel, Row, Table
from longsurv.stats.inference import kernel_density
from longsurv.studies.compare.types import Results
from longsurv.support.arrays import Floats

_TRACED = 3
_TRACE_POINTS = 250
_GLOSSARY = (
    f"R-hat compares the chains, and should be at most {MOST_RHAT}. ESS, the effective sample size, is what the draws "
    f"are worth in independent ones, for the mean (bulk) and the interval (tail); it should be {LEAST_ESS} or more. "
    "A divergence is a step at which the sampler lost its way; there should be none."
)
_CHECKS: dict[str, tuple[str, str, str]] = {
    "sd": ("People’s SDs about their lines", "Centile", "Residual SD"),
    "survival": ("Survival", "Years", "Share free of the event"),
}


def _chains(name: str, posterior: Posterior, cohort: Cohort) -> Figure:
    panels = []
    scale = "SD between people" if posterior.stage == "stage one" else "Log hazard ratio"
    for place, term in enumerate(posterior.terms[:_TRACED]):
        draws, (values, prior) = posterior.draws[:, :, place], posterior.prior_densities[place]
        label, kept = (
            formats.term_label(term, cohort),
            np.arange(0, draws.shape[1], draws.shape[1] // _TRACE_POINTS + 1),
        )
        traces = tuple(
            Line(1.0 + kept, chain[kept], number, width=1, opacity=0.75) for number, chain in enumerate(draws)
        )
        panels.append(Panel(f"{label}: trace", axes.fitted("Draw", 1.0 + kept), axes.fitted(scale, draws), traces))
        each = [kernel_density(chain, values) for chain in draws]
        marks: tuple[Mark, ...] = (
            Band(values, 0 * values, np.mean(each, axis=0), 0, "Posterior"),
            *(Line(values, density, number, width=1) for number, density in enumerate(each)),
            Line(values, prior, "ink", "Prior", 1.5, dashed=True),
        )
        vertical = axes.fitted("Density", np.array(each), prior, from_zero=True)
        panels.append(Panel(f"{label}: prior and posterior", axes.fitted(scale, values), vertical, marks))
    return Figure(
        f"{name}: the chains", tuple(panels), ("Each colour is a chain; they should overlap.",), panel_height=2.1
    )


def predictive_figure(title: str, checks: dict[str, Floats]) -> Figure:
    panels = []
    for key, (x, observed, low, middle, high) in checks.items():
        heading, across, up = _CHECKS[key]
        marks = (
            Band(x, low, high, 0, "95% of replicates"),
            Line(x, middle, 0, width=1),
            Line(x, observed, "ink", "Observed"),
        )
        panels.append(Panel(heading, axes.fitted(across, x), axes.fitted(up, observed, low, high), marks))
    note = "Cohorts simulated from the fitted model. Where the observed line leaves the band, the model fits poorly."
    return Figure(title, tuple(panels), (note,), panel_height=2.7)


def checks(results: Results) -> Iterator[Block]:
    for key, fit in results.fits.items():
        for posterior in fit.posteriors:
            name = ", ".join(filter(None, [METHODS[key].title, posterior.stage]))
            yield Message(f"{name}: {posterior.verdict.text}", posterior.verdict.level)
            yield _chains(name, posterior, results.cohort)
            if posterior.checks:
                yield predictive_figure(f"{name}: posterior predictive checks", posterior.checks)
            yield Table(f"{name}: priors", ("Prior",), tuple(Row((line,)) for line in posterior.priors))
            rows = tuple(
                Row((formats.capital(parameter), f"{rhat:.3f}", formats.count(bulk), formats.count(tail)))
                for parameter, (rhat, bulk, tail) in posterior.diagnostics.items()
            )
            yield Table(f"{name}: diagnostics", ("Parameter", "R-hat", "Bulk ESS", "Tail ESS"), rows, (_GLOSSARY,))
