"""From draws to estimates and a verdict; and the Bayesian second stage, which needs nothing more."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from longsurv.methods.analysis import Analysis
from longsurv.methods.bayes import chains, programs
from longsurv.methods.bayes.sampler import Program
from longsurv.methods.bayes.settings import Sampling
from longsurv.methods.design import Design
from longsurv.methods.fit import Estimate, Message, Posterior, Term
from longsurv.methods.joint.baselines import Piecewise
from longsurv.methods.joint.problem import Predictors
from longsurv.support.arrays import Flags, Floats, Ints
from longsurv.support.numbers import NEAR_TIE

Parts = dict[str, tuple[Sequence[Term], Floats]]
"""The terms of each part of a model, with their draws by chain, iteration and term; NaN for a term that is left out."""

_DRAWS_KEPT = 1000


@dataclass(frozen=True)
class Drawn:
    parts: Parts
    sample: chains.Sample
    diagnostics: dict[tuple[str, Term], tuple[float, float, float]]
    verdict: Message

    @property
    def converged(self) -> bool:
        return self.verdict.level != "error"

    def estimates(self, part: str) -> tuple[Estimate, ...]:
        """Without values, unless the chains converged."""
        found = []
        for term, draws in zip(self.parts[part][0], np.moveaxis(self.parts[part][1], 2, 0), strict=True):
            rhat, ess, _ = self.diagnostics.get((part, term), (None, None, None))
            if rhat is None or not self.converged:
                found.append(Estimate(term, ess=ess, rhat=rhat))
            else:
                lower, upper = np.quantile(draws, [0.025, 0.975]).tolist()
                direction = float(max(np.mean(draws > 0), np.mean(draws < 0)))
                found.append(
                    Estimate(
                        term, float(draws.mean()), float(draws.std(ddof=1)), lower, upper, None, direction, ess, rhat
                    )
                )
        return tuple(found)

    def posterior(
        self,
        stage: str,
        part: str,
        prior: Callable[[Floats], Floats],
        priors: tuple[str, ...],
        checks: dict[str, Floats],
    ) -> Posterior:
        """`part` is the one to plot, and `prior` gives its prior density at a column of values per term."""
        terms, draws = self.parts[part]
        mean, sd = draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))
        values = mean + sd * np.linspace(-5, 5, 101)[:, None]
        shown = np.flatnonzero(np.isfinite(mean))
        return Posterior(
            stage,
            self.verdict,
            priors,
            tuple(terms[place] for place in shown.tolist()),
            draws[:, :: -(-draws.shape[1] // _DRAWS_KEPT), shown],
            np.stack([values.T, prior(values).T], axis=1)[shown],
            {f"{name}: {term.key}": numbers for (name, term), numbers in self.diagnostics.items()},
            checks if self.converged else {},
        )


def _judge(parts: Parts, sample: chains.Sample, settings: Sampling) -> Drawn:
    names = [(part, term) for part, (terms, _) in parts.items() for term in terms]
    draws = np.concatenate([draws for _, draws in parts.values()], axis=2)
    present = np.flatnonzero(~np.isnan(draws[0, 0]))
    found = chains.diagnose(draws[:, :, present])
    facts = (
        f"the largest R-hat is {found.rhat.max():.3f}, the smallest bulk and tail ESS are {found.bulk.min():,.0f} and "
        f"{found.tail.min():,.0f}, and there were {sample.divergences or 'no'} divergences in {len(draws)} chains of "
        f"{draws.shape[1]:,} draws by {'CmdStan' if settings.sampler == 'cmdstan' else 'stanli'}"
    )
    if found.good and not sample.divergences:
        verdict = Message(f"The chains converged: {facts}.")
    else:
        verdict = Message(
            f"The chains did not converge, so no estimate is given: {facts}. R-hat should be at most "
            f"{chains.MOST_RHAT}, ESS at least {chains.LEAST_ESS}, with no divergences. Allow more iterations, "
            "tighten the priors or use fewer covariates.",
            "error",
        )
    numbers = zip(found.rhat.tolist(), found.bulk.tolist(), found.tail.tolist(), strict=True)
    return Drawn(parts, sample, {names[place]: row for place, row in zip(present, numbers, strict=True)}, verdict)


def draw(program: Program, settings: Sampling, parts_of: Callable[[Floats], Parts]) -> Drawn:
    """Convergence is judged on the parameters as they are reported."""
    judged: list[Drawn] = []

    def converged(sample: chains.Sample) -> bool:
        judged[:] = [_judge(parts_of(sample.theta), sample, settings)]
        return judged[0].converged

    chains.sample(program, settings, converged)
    return judged[0]


def normal_density(sd: Floats) -> Callable[[Floats], Floats]:
    return lambda values: np.exp(-0.5 * (values / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


def describe_priors(settings: Sampling, marker: bool, hazard: bool) -> tuple[str, ...]:
    prior, gao = settings.prior, settings.priors == "gao"
    lines = [
        "Gao’s priors, in the data’s own units."
        if gao
        else "Unit-free priors, on standardised marker, time and covariates."
    ]
    if marker:
        lines.append(f"Intercept and coefficients of the marker: normal with mean 0 and SD {prior['marker_sd']:g}.")
        lines.append(f"Mean log variance: normal with mean 0 and SD {prior['log_variance_sd']:g}.")
        if gao:
            scale, freedom = prior["wishart_scale"], prior["wishart_df"]
            lines.append(f"Covariance of the effects: inverse Wishart with scale {scale:g} I and {freedom:g} df.")
        else:
            lines.append(f"SDs of the effects: half-normal with scale {prior['spread_sd']:g}.")
            lines.append(f"Their correlations: LKJ with shape {prior['lkj']:g}.")
    if hazard:
        per, relative = ("", "") if gao else (" per SD", ", relative to the crude rate")
        lines.append(f"Log hazard ratios{per}: normal with mean 0 and SD {prior['hazard_sd']:g}.")
        shape, rate = prior["baseline_shape"], prior["baseline_rate"]
        lines.append(f"Baseline hazards{relative}: gamma with shape {shape:g} and rate {rate:g}.")
    return tuple(lines)


def coefficient_prior_sd(z: Predictors, settings: Sampling) -> Floats:
    """In the covariates' own units."""
    sd = np.full(len(z.kept), settings.prior["hazard_sd"])
    sd[z.kept] /= 1 if settings.priors == "gao" else z.sd
    return sd


def sample_hazard(
    start: Floats,
    stop: Floats,
    event: Flags,
    strata: Ints | None,
    design: Design,
    usable: Flags,
    guess: Floats,
    widening: Floats | None,
    analysis: Analysis,
) -> tuple[tuple[Estimate, ...], Posterior]:
    """A piecewise exponential model on any rows, with pieces of its own in each stratum."""
    groups = [np.ones(len(stop), bool)] if strata is None else [strata == stratum for stratum in np.unique(strata)]
    exposure, events = [], []
    for group in (group for group in groups if event[group].any()):
        baseline = Piecewise.of(np.array(analysis.cuts or ()), stop[event & group], NEAR_TIE)
        exposure.append(programs.exposure_of(baseline, start, stop) * group)
        events.append(baseline.basis(stop[event & group]).sum(axis=1))
    z = Predictors(design.x)
    pieces = programs.Pieces(event, np.concatenate(exposure), np.concatenate(events), z)
    program = programs.hazard_program(pieces, np.nan_to_num(guess[z.kept]) * z.sd, analysis)

    def parts_of(theta: Floats) -> Parts:
        ratios = np.full((*theta.shape[:2], len(usable)), np.nan)
        ratios[:, :, z.kept] = theta[:, :, -len(z) :] / z.sd
        ratios[:, :, ~usable] = np.nan
        if widening is not None:
            ratios += (np.sqrt(widening) - 1) * (ratios - ratios.mean(axis=(0, 1)))
        baseline = theta[:, :, : -len(z)]
        return {
            "ratio": (design.terms, ratios),
            "baseline": ([Term(f"piece {n + 1}") for n in range(baseline.shape[2])], baseline),
        }

    drawn, priors = draw(program, analysis, parts_of), describe_priors(analysis, marker=False, hazard=True)
    if widening is not None:
        priors += (
            "People appear at several landmarks, so the posterior is widened by the Cox model’s sandwich factor.",
        )
    prior = normal_density(coefficient_prior_sd(z, analysis))
    return drawn.estimates("ratio"), drawn.posterior("second stage", "ratio", prior, priors, {})
