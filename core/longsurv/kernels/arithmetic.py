"""exp and log for vectorised loops.

numba's cache does not notice an edit here, so delete this folder's __pycache__ after making one.
"""

import math

import numpy as np

from longsurv.kernels import inlined

_ROUNDER = 1.5 * 2.0**52
_LOG_2 = math.log(2)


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
