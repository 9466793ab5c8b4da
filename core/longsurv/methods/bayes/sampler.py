"""What a sampler must do, and stanli, which does it with no compiler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from longsurv.support.arrays import Floats

PROGRAMS = Path(str(files("longsurv_stan")))


@dataclass(frozen=True)
class Program:
    name: str
    data: dict[str, Any]
    sizes: dict[str, int]
    """Of its parameters, which are all unconstrained vectors, in their order."""
    needs_pilot: bool = False
    """Whether the `centre` and `root` in its data are only a guess."""


@dataclass(frozen=True)
class State:
    position: Floats
    inverse_metric: Floats
    step_size: float


@dataclass(frozen=True)
class Leg:
    """A stretch of one chain. A row of `draws` is the parameters, then the generated quantities."""

    draws: Floats
    divergences: int
    state: State


Advance = Callable[[State, int, int, int, float], Leg]
"""From a state, the iterations of warm-up (0 for none) and of sampling, a seed and the target acceptance rate."""


@contextmanager
def stanli_chains(program: Program, count: int) -> Iterator[list[Advance]]:
    import stanli

    compiled = stanli.stan_to_mir((PROGRAMS / f"{program.name}.stan").read_text("utf-8"), include_paths=[PROGRAMS])

    def chain() -> Advance:
        model = stanli.Model(mir=compiled, data=program.data)

        def advance(state: State, warmup: int, draws: int, seed: int, acceptance: float) -> Leg:
            fit = model.sample(
                chains=1,
                seed=seed,
                warmup=warmup,
                samples=draws,
                delta=acceptance,
                refresh=0,
                inits=state.position,
                inv_metric=state.inverse_metric,
                step_size=state.step_size,
                adapt_engaged=warmup > 0,
            )
            values = np.asarray(fit.draws())[0]
            position = values[-1, : len(state.position)].copy()
            return Leg(values, int(fit.divergences[0]), State(position, fit.inv_metric[0], float(fit.step_size[0])))

        return advance

    yield [chain() for _ in range(count)]
