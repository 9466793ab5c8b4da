"""Cohorts in which the effect of variability is known, and the marker has a trait that Gao's model lacks.

People are seen every half year and followed for five to ten years, and about one in five has the event. Their level,
slope and log variance are independent, with SDs of 1, 0.12 a year and 0.7, and the usual residual SD is 0.5.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from longsurv.data import defaults
from longsurv.data.cohort import Cohort, Name, Series

STEP = 0.05
YEARS = STEP * np.arange(201)


@dataclass(frozen=True)
class World:
    about: str
    follows_current: bool = False
    """Whether the hazard follows the true value as it moves, and not the level at time 0 and the slope."""
    bend: float = 0.0
    walk: float = 0.0
    drop: float = 0.0
    ageing: float = 0.0
    settling: float = 0.0
    scatter_by_level: float = 0.0
    scatter_by_current: float = 0.0
    j_shape: float = 0.0
    shift: tuple[float, float] = (0.0, 1.0)
    """How far the marker moves before the event, and over how many years."""
    heavy_tails: bool = False
    recalled: bool = False
    recorded: object = np.asarray
    """What is written down of a value."""


WORLDS = {
    "plain": World("Gao's model"),
    "current": World("the hazard follows the current true value", follows_current=True),
    "early-drop": World("everyone's mean falls in the first year", drop=1.5),
    "curved": World("each path has its own bend", follows_current=True, bend=0.04),
    "wander": World("each path has a random walk", follows_current=True, walk=0.4),
    "ageing": World("everyone's scatter grows with time", ageing=0.08),
    "settling": World("everyone's scatter is larger at first", settling=0.8),
    "coupled": World("scatter grows with the current level", follows_current=True, scatter_by_current=0.25),
    "terminal": World("the marker falls for 18 months before the event", shift=(-1.5, 1.5)),
    "terminal-rise": World("it rises for a year before the event", shift=(1.0, 1.0)),
    "rounded": World("values are rounded to twice the residual SD", recorded=np.round),
    "recalled": World("a high value brings the next visit sooner", recalled=True),
    "j-shape": World("scatter grows with level, and the hazard is J-shaped", scatter_by_level=0.25, j_shape=0.25),
    "skewed": World("the marker is log-normal, and no log is taken", recorded=lambda y: np.exp(y / 2)),
    "heavy": World("errors are Student's t with 3 degrees of freedom", heavy_tails=True),
    "ceiling": World("the scale has a top", recorded=lambda y: y.clip(max=1.0)),
    "floor": World("low values are given as the detection limit", recorded=lambda y: y.clip(min=-0.7)),
}


def _visits(values, recalled, gap):
    """Returns which of the YEARS each person is seen at."""
    seen = np.zeros(values.shape, bool)
    if not recalled:
        seen[:, :: round(gap / STEP)] = True
        return seen
    next_step = np.zeros(len(values), int)
    for step in range(len(YEARS)):
        seen[:, step] = due = next_step == step
        next_step[due] += np.where(values[due, step] > 1, 3, 14)
    return seen


def cohort(name, seed, people=1000, effect=0.0, gap=0.5):
    """`effect` is the log hazard ratio per unit of log variance, and `gap` the years between visits."""
    world, random = WORLDS[name], np.random.default_rng([seed, *name.encode()])
    level, slope, log_variance, bend = (random.normal(0, sd, (people, 1)) for sd in (1, 0.12, 0.7, world.bend))
    path = level + slope * YEARS + bend * ((YEARS - 3) ** 2 - 3)
    if world.walk:
        path += random.normal(0, world.walk * STEP**0.5, path.shape).cumsum(axis=1)

    from_marker = 0.6 * path if world.follows_current else 0.6 * level + 2 * slope
    hazard = 0.025 * np.exp(from_marker + world.j_shape * (level**2 - 1) + effect * log_variance)
    cumulative = np.broadcast_to(hazard * STEP, path.shape).cumsum(axis=1)
    failure = STEP * ((cumulative < random.exponential(size=(people, 1))).sum(axis=1) + random.random(people))
    failure[failure > YEARS[-1]] = np.inf
    censoring = random.uniform(5, 10, people)

    sd = 0.5 * np.exp(log_variance / 2 + world.scatter_by_level * level)
    sd = sd * np.exp(world.ageing * YEARS) * (1 + world.settling * np.exp(-YEARS / 0.7))
    if world.scatter_by_current:
        sd *= np.exp(world.scatter_by_current * path)
    path += world.drop * np.exp(-2 * YEARS)
    if world.shift[0]:
        path += world.shift[0] * (1 - (failure[:, None] - YEARS) / world.shift[1]).clip(0, 1)
    errors = random.standard_t(3, path.shape) / 2**0.5 if world.heavy_tails else random.standard_normal(path.shape)
    values, exit = path + sd * errors, np.minimum(failure, censoring) + 1e-4

    person, step = np.nonzero(_visits(values, world.recalled, gap) & (exit[:, None] - 1e-5 > YEARS))
    recorded = world.recorded(values[person, step]).round(4)
    return Cohort(
        ids=np.arange(people).astype(object),
        exit=exit,
        status=(failure <= censoring).astype(np.int64),
        visits=Series.of(person, YEARS[step], recorded, people),
        marker=Name("y", "y"),
        resolution=defaults.resolution(recorded),
    )


def table(name, seed, **options):
    """Returns the same as a long table, with the columns id, time, y, futime and event."""
    drawn = cohort(name, seed, **options)
    person = drawn.visits.person
    columns = {"id": person, "time": drawn.visits.time, "y": drawn.visits.value}
    return pd.DataFrame(columns | {"futime": drawn.exit[person], "event": drawn.status[person]})
