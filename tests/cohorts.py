"""One simulated table with a column for every kind of setting."""

from functools import cache

import numpy as np

from support import simulated


@cache
def _drawn(people):
    data = simulated(7, subjects=people, lead_in=0, spacing=0.5, jitter=0.05, event_rate=0.6, censoring_from=3)
    # Times in eighths and sixty-fourths can be shifted by an age without rounding.
    data = data.assign(time=(data.time.clip(lower=0) * 64).round() / 64, futime=np.ceil(data.futime * 8) / 8)
    data = data.drop_duplicates(["id", "time"])
    random = np.random.default_rng(1)

    def each(values):
        return values[data.id.to_numpy().astype(int) - 1]

    return data.assign(
        id=data.id.astype(int),
        y=data.y.round(),
        event=data.event * each(random.choice([1, 2], people, p=[0.7, 0.3])),
        age=each(random.integers(50 * 8, 54 * 8, people) / 8),
        entry=each(random.choice([0, 0, 0.25, 0.75], people)),
        site=each(random.choice(["north", "south", "west"], people)),
        stage=each(random.integers(1, 4, people)),
        family=each(np.arange(people) // 2),
        weight=each(np.where(random.random(people) < 0.1, np.nan, random.normal(70, 9, people).round())),
        dose=random.normal(data.time, 1).round(2),
    )


def rich_table(people=200):
    """Has the columns that PLAIN names, with a status of 2 for a competing event. Only `dose` changes with time."""
    return _drawn(people).copy()
