"""exp, log and the normal distribution's tail, for vectorised loops.

numba's cache does not notice an edit here, so delete this folder's __pycache__ after making one.
"""

import math

import numpy as np

from longsurv.kernels import inlined

_ROUNDER = 1.5 * 2.0**52
_LOG_2 = math.log(2)
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))
FARTHEST_NORMAL = 36.0
"""Past this many SDs the normal density is about to underflow."""


def _mills_polynomial() -> tuple[float, ...]:
    """Returns, highest power first, the polynomial in t = 4 / (4 + x) that interpolates Mills' ratio over t."""
    least = 4 / (4 + FARTHEST_NORMAL)
    t = least + (1 - least) * (1 + np.cos(np.pi * (np.arange(15) + 0.5) / 15)) / 2
    ratios = [math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2) * math.sqrt(math.pi / 2) for x in 4 / t - 4]
    return tuple(np.linalg.solve(np.vander(t - 0.5), ratios / t).tolist())


_MILLS = np.array(_mills_polynomial())


@inlined
def exp(x: float) -> float:
    """exp to 1e-13 in arithmetic alone: a call to the maths library would stop the loop from being vectorised."""
    x = x if x > -700.0 else -700.0
    x = x if x < 700.0 else 700.0
    rounded = x * (1 / _LOG_2) + _ROUNDER
    r = x - (rounded - _ROUNDER) * _LOG_2
    r2 = r * r
    even = 1 + r2 * (1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800)))))
    odd = 1 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 * (1 / 39916800)))))
    return (even + r * odd) * np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)


@inlined
def rough_log(x: float) -> float:
    """log to 2e-4 for x >= 1, which is enough to place quadrature nodes."""
    bits = np.float64(x).view(np.int64)
    power = np.int64((bits >> 52) | (1075 << 52)).view(np.float64) - (2.0**52 + 1023)
    mantissa = np.int64((bits & (2**52 - 1)) | (1023 << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return power * _LOG_2 + 2 * s * (1 + s * s * (1 / 3 + s * s * 0.2174))


@inlined
def log(x: float) -> float:
    """log to 1e-14, for a positive x that has not underflowed."""
    bits = np.float64(x).view(np.int64) - _ROOT_HALF
    mantissa = np.int64((bits & (2**52 - 1)) + _ROOT_HALF).view(np.float64)
    power = np.int64(((bits >> 52) + 1023) | (1075 << 52)).view(np.float64) - (2.0**52 + 1023)
    s = (mantissa - 1) / (mantissa + 1)
    s2 = s * s
    series = 1 / 9 + s2 * (1 / 11 + s2 * (1 / 13 + s2 * (1 / 15)))
    return power * _LOG_2 + 2 * s * (1 + s2 * (1 / 3 + s2 * (1 / 5 + s2 * (1 / 7 + s2 * series))))


@inlined
def mills_ratio(x: float) -> float:
    """The normal distribution's upper tail over its density, to 1 part in 1e10, for x from 0 to FARTHEST_NORMAL."""
    t = 4 / (4 + x)
    total = 0.0
    for power in range(15):
        total = total * (t - 0.5) + _MILLS[power]
    return total * t
