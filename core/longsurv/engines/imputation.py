"""Multiple imputation by statsmodels' chained equations, and Rubin's rules."""

import warnings
from collections.abc import Iterator, Mapping
from itertools import compress

import numpy as np

from longsurv.engines.newton import informative
from longsurv.model.arrays import Flags, Floats

_CYCLES = 5
_DONORS = 10
_MOST_MATCHED_VALUES = 10


def cumulative_hazard(exit: Floats, event: Flags) -> Floats:
    """Nelson-Aalen, at each person's exit."""
    _, place, leaving = np.unique(exit, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(np.bincount(place, event) / leaving[::-1].cumsum()[::-1])[place])


def imputed(columns: Mapping[str, Floats], categorical: set[str], count: int, seed: int) -> Iterator[dict[str, Floats]]:
    """The incomplete columns, filled in, `count` times.

    Discrete values come by predictive mean matching, and others by regression with a resampled residual.
    Matching needs a number, so a category is imputed as a run of yes-or-no questions: is it the first level,
    and if not, is it the second, and so on.
    """
    import pandas as pd
    from statsmodels.imputation.mice import MICEData

    class Chain(MICEData):  # type: ignore[misc]
        def impute(self, name: str) -> None:
            """Matching cannot reach past the donors, which biases a continuous covariate that is missing in a tail."""
            observed, _, predictors, _, _ = self.get_split_data(name)
            if len(np.unique(observed)) <= _MOST_MATCHED_VALUES:
                self.impute_pmm(name)
            else:
                noise = self.rng.choice(np.asarray(self.results[name].resid), len(predictors))
                self._store_changes(name, np.asarray(predictors) @ self.params[name] + noise)

    table, parts = dict[str, Floats](), dict[str, list[str]]()
    for number, (name, values) in enumerate(columns.items()):
        levels = np.unique(values[~np.isnan(values)])
        if name not in categorical:
            questions = [values]
        elif np.isnan(values).any():
            questions = [np.where(values >= level, values == level, np.nan) for level in levels[:-1]]
        else:
            questions = [1.0 * (values == level) for level in levels[:-1]]
        parts[name] = [f"v{number}_{place}" for place in range(len(questions))]
        table |= dict(zip(parts[name], questions, strict=True))
    incomplete = [name for name, values in columns.items() if np.isnan(values).any()]
    # A predictor that repeats the others would make the drawn coefficients, and so the matches, wild.
    _, kept = informative(np.column_stack([np.where(np.isnan(v), np.nanmean(v), v) for v in table.values()]))
    useful = list(compress(table, kept))
    with warnings.catch_warnings():
        # statsmodels warns of each resample or subset in which a rare category happens to be constant.
        warnings.simplefilter("ignore")
        chain = Chain(pd.DataFrame(table), k_pmm=_DONORS, rng=np.random.default_rng(seed))
        for name in incomplete:
            for part in parts[name]:
                chain.set_imputer(
                    part, " + ".join(other for other in useful if other not in parts[name]), k_pmm=_DONORS
                )
    for _ in range(count):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            chain.update_all(_CYCLES if len(incomplete) > 1 else 1)
        filled = {}
        for name in incomplete:
            answers, values = chain.data[parts[name]].to_numpy(), columns[name]
            if name in categorical:
                first_yes = np.column_stack([answers, np.ones(len(values))]).argmax(axis=1)
                answers = np.unique(values[~np.isnan(values)])[first_yes, None]
            filled[name] = np.where(np.isnan(values), answers[:, 0], values)
        yield filled


def rubin(values: Floats, variances: Floats) -> tuple[float, float, float]:
    """The pooled estimate, its standard error and its degrees of freedom."""
    between = (1 + 1 / len(values)) * values.var(ddof=1)
    total = variances.mean() + between
    return float(values.mean()), float(np.sqrt(total)), float((len(values) - 1) / max(between / total, 1e-6) ** 2)
