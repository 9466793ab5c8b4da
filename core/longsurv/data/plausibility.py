"""Values that are probably mistakes, and markers that may want a log."""

import numpy as np

from longsurv.data.audit import Audit, data_issue
from longsurv.data.cohort import Covariate
from longsurv.data.spec import ImportSpec
from longsurv.support.arrays import Flags, Floats, Ints

LONGEST_LIFE = 125
_FAR = 8
_SAMPLE = 20_000


def _sample(values: Floats) -> Floats:
    thinned = values[:: len(values) // _SAMPLE + 1]
    return thinned[~np.isnan(thinned)]


def _fences(values: Floats) -> tuple[float, float]:
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    sd = (high - low) / 2.56
    return (middle - _FAR * sd, middle + _FAR * sd) if sd else (-np.inf, np.inf)


def _far_out(values: Floats) -> Flags:
    """Many robust SDs from the median; on the log scale as well, so that a long right tail is not suspect."""
    sample = _sample(values)
    if len(sample) < 20:
        return np.zeros(len(values), bool)
    low, high = _fences(sample)
    if np.quantile(sample, 0.1) > 0:
        high = max(high, np.exp(min(_fences(np.log(sample[sample > 0]))[1], 700)))
    return (values < low) | (values > high)


def outside_range(name: str, values: Floats, rows: Ints, spec: ImportSpec, audit: Audit) -> Flags:
    """The values outside the user's range. Without a range there are none, but suspects get a card."""
    if name not in spec.range:
        if (far := _far_out(values)).any():
            listed = ", ".join(f"{value:g}" for value in np.unique(values[far])[::-1][:5])
            rule = "Kept as they are. Set a range to count such values as missing."
            audit.issues += data_issue(
                f"Implausible values of “{name}”", rows[far], rule, "range", name, warn=True, values=listed
            )
        return np.zeros(len(values), bool)
    low, high = spec.range[name]
    outside = (values < (-np.inf if low is None else low)) | (values > (np.inf if high is None else high))
    audit.issues += data_issue(
        f"Values of “{name}” outside its range", rows[outside], "Counted as missing.", "range", name
    )
    return outside


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**3) / np.mean(centred**2) ** 1.5)


def note_skew(name: str, values: Floats, audit: Audit) -> None:
    sample = _sample(values)
    if values.min() > 0 and np.ptp(sample) > 1e-6 * sample.max():
        skewness, logged = _skewness(sample), _skewness(np.log(sample))
        if skewness > 1.5 and abs(logged) < skewness / 2:
            rule = (
                f"Its skewness is {skewness:.1f}, and {logged:.1f} after taking logs. A model of the marker can "
                "choose its own scale, but the other methods take the values as they are."
            )
            audit.issues += data_issue(
                f"“{name}” is skewed and may want a log",
                np.empty(0, np.int64),
                rule,
                "log_marker",
                count=len(values),
                warn=True,
            )


def note_rare_levels(name: str, covariate: Covariate, audit: Audit) -> None:
    if covariate.levels:
        counts = np.bincount(
            covariate.baseline[~np.isnan(covariate.baseline)].astype(np.int64), minlength=len(covariate.levels)
        )
        rare = [f"{level} ({count})" for level, count in zip(covariate.levels, counts, strict=True) if 0 < count < 3]
        rule = "Kept as they are. If they are slips, correct them or merge the levels."
        title = f"Categories of “{name}” with only one or two people"
        audit.issues += data_issue(
            title, np.empty(0, np.int64), rule, count=len(rare), warn=True, values=", ".join(rare[:8])
        )
