"""Runs the chains in legs until they converge. Each leg is summarised as it ends, so memory stays small."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

import numpy as np

from longsurv.methods.bayes.cmdstan import cmdstan_chains
from longsurv.methods.bayes.sampler import Advance, Program, State, stanli_chains
from longsurv.methods.bayes.settings import Sampling
from longsurv.support import progress, threads
from longsurv.support.arrays import Floats
from longsurv.support.errors import NotEstimable

MOST_RHAT, LEAST_ESS = 1.01, 400
_SAMPLERS = {"stanli": stanli_chains, "cmdstan": cmdstan_chains}
_VALUES_PER_LEG = 3_000_000
_LONGEST_LEG = 200
# Tried in turn while there are divergences: smaller steps follow a tighter curve.
_ACCEPTANCE = (0.8, 0.95, 0.99)


@dataclass(frozen=True)
class Diagnostics:
    rhat: Floats
    bulk: Floats
    tail: Floats

    @property
    def good(self) -> bool:
        return bool(self.rhat.max() <= MOST_RHAT and min(self.bulk.min(), self.tail.min()) >= LEAST_ESS)


def diagnose(draws: Floats) -> Diagnostics:
    """From draws by chain, iteration and parameter."""
    from arviz_stats.base import array_stats

    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):
        rhat, bulk = array_stats.rhat(draws, **axes), array_stats.ess(draws, method="bulk", **axes)
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)
    return Diagnostics(np.nan_to_num(rhat, nan=99.0, posinf=99.0), np.nan_to_num(bulk), np.nan_to_num(tail))


@dataclass(frozen=True)
class Sample:
    theta: Floats
    """By chain, iteration and parameter."""
    effects: Floats
    """The means of the generated quantities."""
    divergences: int


class _Chain:
    def __init__(self, advance: Advance, program: Program, seed: list[int], stop: threading.Event) -> None:
        self._advance, self._program, self._stop = advance, program, stop
        self._random = np.random.default_rng(seed)
        size = sum(program.sizes.values())
        # Half as wide again as the approximate posterior, so that agreement between chains means something.
        position = self._random.normal(size=size)
        position[: program.sizes["raw"]] *= 1.5
        self.state = State(position, np.ones(size), 0.2)
        self.done = 0
        self._forget()

    def _forget(self) -> None:
        self.raw: list[Floats] = []
        self.effect_sums: Floats | float = 0.0
        self.divergences = 0

    def run(self, warmup: int, draws: int, acceptance: float) -> None:
        if warmup and not self._stop.is_set():
            self._forget()
            self.state = self._advance(self.state, warmup, 1, self._seed(), acceptance).state
            self.done += warmup
        size = len(self.state.position)
        while draws and not self._stop.is_set():
            count = min(draws, _LONGEST_LEG, max(5, _VALUES_PER_LEG // size))
            leg = self._advance(self.state, 0, count, self._seed(), acceptance)
            self.raw.append(leg.draws[:, : self._program.sizes["raw"]].copy())
            self.effect_sums = self.effect_sums + leg.draws[:, size:].sum(axis=0)
            self.state, self.divergences = leg.state, self.divergences + leg.divergences
            self.done, draws = self.done + count, draws - count

    def _seed(self) -> int:
        return int(self._random.integers(1, 2**31 - 1))


def _run_all(
    chains: list[_Chain], stop: threading.Event, warmup: int, draws: int, acceptance: float, what: str
) -> None:
    started, before, total = time.monotonic(), chains[0].done, warmup + draws
    with ThreadPoolExecutor(min(threads.CORES, len(chains)), "longsurv-chain") as pool:
        try:
            waiting = futures = {pool.submit(chain.run, warmup, draws, acceptance) for chain in chains}
            while waiting:
                shares = [(chain.done - before) / total for chain in chains]
                each = ", ".join(f"{share:.0%}" for share in shares)
                left = progress.time_left(time.monotonic() - started, fraction := sum(shares) / len(shares))
                progress.report(f"{what}: chains at {each}; {left}", fraction)
                waiting = wait(waiting, 0.2).not_done
            for future in futures:
                future.result()
        except RuntimeError:
            raise NotEstimable("The sampler could not start or broke off. Check the data for extreme values.") from None
        except KeyboardInterrupt:
            stop.set()
            raise


def sample(program: Program, settings: Sampling, converged: Callable[[Sample], bool]) -> Sample:
    """The last sample drawn, whether or not it `converged` within the bound."""
    if program.needs_pilot:
        program = replace(program, needs_pilot=False)
        pilot = sample(program, settings.model_copy(update={"warmup": 400, "iterations": 250}), lambda _: True)
        theta = pilot.theta.reshape(-1, pilot.theta.shape[2])
        root = np.linalg.cholesky(np.cov(theta.T) + 1e-10 * np.eye(theta.shape[1]))
        program = replace(program, data=program.data | {"centre": theta.mean(axis=0), "root": root})
    stop = threading.Event()
    with _SAMPLERS[settings.sampler](program, settings.chains) as advances:
        chains = [_Chain(advance, program, [settings.seed, place], stop) for place, advance in enumerate(advances)]
        targets, spent = list(_ACCEPTANCE), 0
        warmup, draws, what = settings.warmup, settings.iterations, "Sampling"
        while True:
            _run_all(chains, stop, warmup, draws, targets[0], what)
            raw = np.array([np.concatenate(chain.raw) for chain in chains])
            effects = np.asarray(sum(chain.effect_sums for chain in chains)) / raw[..., 0].size
            theta = program.data["centre"] + raw @ program.data["root"].T
            drawn = Sample(theta, effects, sum(chain.divergences for chain in chains))
            spent += draws
            allowed = settings.extend * settings.iterations - spent
            if converged(drawn) or not allowed or (drawn.divergences and len(targets) == 1):
                return drawn
            if drawn.divergences:
                targets.pop(0)
                warmup, draws, what = (
                    2 * settings.warmup,
                    min(settings.iterations, allowed),
                    "Again, with smaller steps",
                )
            else:
                warmup, draws, what = 0, min(max(settings.iterations, raw.shape[1] // 2), allowed), "Sampling longer"
