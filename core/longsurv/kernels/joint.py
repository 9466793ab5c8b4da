"""Each subject's term of the joint likelihood, with its score and posterior means.

The random effects are written on standard normals u, z0 and z1, so nothing is inverted and the likelihood stays
smooth where a variance is zero or a correlation is one:

    log variance = LOG_VARIANCE + U_U u
    level        = LEVEL + I_U u + I_0 z0
    slope        = SLOPE + S_U u + S_0 z0 + S_1 z1
    log hazard   = LOG_HAZARD + ETA_U u + ETA_0 z0 + ETA_1 z1        (cumulative, at exit)

Given u, z is normal and the hazard sees it through one scalar. That leaves adaptive Gauss-Hermite quadrature in u and
in that scalar. Subjects lie in the lanes of one record, which lets the compiler vectorise every inner loop.
"""

import math
from typing import Any

import numpy as np

from longsurv.kernels import inlined, kernel
from longsurv.model.arrays import Floats

LEVEL, SLOPE, LOG_VARIANCE, U_U, I_U, S_U, I_0, S_0, S_1, ETA_U, ETA_0, ETA_1, LOG_HAZARD = range(13)
PARAMETERS = 13
# The rows of the output that follow the score.
LOGLIK, MEAN_U, SD_U, MEAN_Z0, MEAN_Z1 = range(13, 18)
OUTPUTS = 18
# The rows of the data.
VISITS, MEAN_TIME, MEAN_VALUE, TIME_SPREAD, OWN_SLOPE, RSS, EVENT = range(7)

_LANES = 32
_MOST_PASSES = 30
_SUBJECT = "visits mean_time root_visits root_spread rss event centre scale gap0 gap1 pull0 pull1 m00 m01 m10 m11"
_NODE = "u precision z0 z1 v00 v01 v11 log_weight factor location spread mode width base mass risk risk2"
Lanes = Any
_LANE_RECORD = np.dtype(
    [(name, np.float64, _LANES) for name in f"{_SUBJECT} {_NODE} peak".split()]
    + [("theta", np.float64, (PARAMETERS, _LANES)), ("sums", np.float64, (OUTPUTS, _LANES))]
)
_ROUNDER = 1.5 * 2.0**52
_LOG_2 = math.log(2)
_LOG_2PI = math.log(2 * math.pi)


@inlined
def _exp(x: float) -> float:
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
def _rough_log(x: float) -> float:
    """log to 2e-4 for x >= 1, which is enough to place quadrature nodes."""
    bits = np.float64(x).view(np.int64)
    power = np.int64((bits >> 52) | (1075 << 52)).view(np.float64) - (2.0**52 + 1023)
    mantissa = np.int64((bits & (2**52 - 1)) | (1023 << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return power * _LOG_2 + 2 * s * (1 + s * s * (1 / 3 + s * s * 0.2174))


@kernel
def _load(lane: Lanes, data: Floats, theta: Floats, centres: Floats, first: int) -> None:
    """Whiten each subject's mean and slope into two observations: gap - pull u = m z + noise."""
    for i in range(_LANES):
        subject = min(first + i, data.shape[1] - 1)
        for j in range(PARAMETERS):
            lane.theta[j, i] = theta[j, subject]
        time = data[MEAN_TIME, subject]
        root_visits, root_spread = math.sqrt(data[VISITS, subject]), math.sqrt(data[TIME_SPREAD, subject])
        lane.visits[i], lane.rss[i], lane.event[i] = data[VISITS, subject], data[RSS, subject], data[EVENT, subject]
        lane.mean_time[i], lane.root_visits[i], lane.root_spread[i] = time, root_visits, root_spread
        lane.centre[i], lane.scale[i] = centres[0, subject], centres[1, subject]
        lane.gap0[i] = root_visits * (data[MEAN_VALUE, subject] - theta[LEVEL, subject] - theta[SLOPE, subject] * time)
        lane.gap1[i] = root_spread * (data[OWN_SLOPE, subject] - theta[SLOPE, subject])
        lane.pull0[i] = root_visits * (theta[I_U, subject] + theta[S_U, subject] * time)
        lane.pull1[i] = root_spread * theta[S_U, subject]
        lane.m00[i] = root_visits * (theta[I_0, subject] + theta[S_0, subject] * time)
        lane.m01[i] = root_visits * theta[S_1, subject] * time
        lane.m10[i] = root_spread * theta[S_0, subject]
        lane.m11[i] = root_spread * theta[S_1, subject]


@kernel
def _condition(lane: Lanes, node: float, log_weight: float) -> None:
    """At one node of u: the marker's likelihood, and the mean (z0, z1) and covariance (v) of z given the marker."""
    for i in range(_LANES):
        u = lane.centre[i] + lane.scale[i] * node
        log_variance = lane.theta[LOG_VARIANCE, i] + lane.theta[U_U, i] * u
        w = _exp(-log_variance if log_variance > -100.0 else 100.0)
        m00, m01, m10, m11 = lane.m00[i], lane.m01[i], lane.m10[i], lane.m11[i]
        e0, e1 = lane.gap0[i] - lane.pull0[i] * u, lane.gap1[i] - lane.pull1[i] * u
        a00, a11, cross = w * (m00 * m00 + m10 * m10), w * (m01 * m01 + m11 * m11), w * (m00 * m11 - m01 * m10)
        inverse = 1 / (1 + a00 + a11 + cross * cross)
        z0 = inverse * w * (m00 * e0 + m10 * e1 + cross * (m11 * e0 - m01 * e1))
        z1 = inverse * w * (m01 * e0 + m11 * e1 + cross * (m00 * e1 - m10 * e0))
        r0, r1 = e0 - m00 * z0 - m01 * z1, e1 - m10 * z0 - m11 * z1
        squares = w * (lane.rss[i] + r0 * r0 + r1 * r1) + z0 * z0 + z1 * z1 + u * u
        lane.u[i], lane.precision[i], lane.z0[i], lane.z1[i] = u, w, z0, z1
        lane.v00[i], lane.v11[i] = inverse * (1 + a11), inverse * (1 + a00)
        lane.v01[i] = -inverse * w * (m00 * m01 + m10 * m11)
        lane.log_weight[i] = log_weight - 0.5 * (lane.visits[i] * log_variance + squares)
        lane.factor[i] = math.sqrt(inverse)
        lane.risk[i] = lane.risk2[i] = 0.0


@kernel
def _survive(lane: Lanes, rule: Floats) -> None:
    """Multiply in E[exp(event eta - H e^eta)], and find the first two moments of the risk H e^eta under it."""
    for i in range(_LANES):
        k0, k1 = lane.theta[ETA_0, i], lane.theta[ETA_1, i]
        mean = lane.theta[ETA_U, i] * lane.u[i] + k0 * lane.z0[i] + k1 * lane.z1[i]
        variance = abs(k0 * k0 * lane.v00[i] + 2 * k0 * k1 * lane.v01[i] + k1 * k1 * lane.v11[i]) + 1e-30
        location = lane.theta[LOG_HAZARD, i] + mean + lane.event[i] * variance
        # A node out here has no weight, and the limit keeps its arithmetic finite.
        location = min(location, 30 + 2 * variance)
        # The mode lies at Lambert's W of variance e^location: Winitzki's approximation, then one Newton step.
        soft = _rough_log(1 + variance * _exp(location))
        lambert = soft * (1 - _rough_log(1 + soft) / (2 + soft))
        image = variance * _exp(location - lambert)
        lambert -= (lambert - image) / (1 + image)
        spread = math.sqrt(variance)
        mode = -lambert / spread
        base = -0.5 * mode * mode - _exp(location - lambert)
        lane.location[i], lane.spread[i], lane.mode[i], lane.base[i] = location, spread, mode, base
        lane.width[i] = 1 / math.sqrt(1 + abs(lambert))
        lane.log_weight[i] += lane.event[i] * (mean + 0.5 * variance) + base
        lane.mass[i] = 0.0
    for j in range(rule.shape[1]):
        node, log_weight = rule[0, j], rule[1, j]
        for i in range(_LANES):
            point = lane.mode[i] + lane.width[i] * node
            log_risk = lane.location[i] + lane.spread[i] * point
            risk = _exp(min(log_risk, 60.0))
            mass = _exp(min(log_weight - 0.5 * point * point - risk - lane.base[i], 60.0))
            mass = mass if mass > 1e-200 else 0.0
            lane.mass[i] += mass
            lane.risk[i] += mass * risk
            lane.risk2[i] += mass * risk * risk
    for i in range(_LANES):
        mass = lane.mass[i] + 1e-100
        lane.factor[i] *= mass * lane.width[i]
        lane.risk[i] /= mass
        lane.risk2[i] /= mass


@inlined
def _add(lane: Lanes, row: int, i: int, kept: float, value: float) -> None:
    lane.sums[row, i] = kept * lane.sums[row, i] + value


@kernel
def _accumulate(lane: Lanes) -> None:
    """Add this node's share of the posterior mean of the complete-data score, which is the score (Fisher)."""
    for i in range(_LANES):
        rise = lane.log_weight[i] - lane.peak[i]
        ratio = _exp(-min(abs(rise), 200.0)) * (abs(rise) < 200.0)
        kept = ratio if rise > 0 else 1.0
        p = (1.0 if rise > 0 else ratio) * lane.factor[i]
        lane.peak[i] = max(lane.log_weight[i], lane.peak[i])

        # The survival factor moves z along its covariance with eta, by the moments of event - risk.
        u, w, event, risk = lane.u[i], lane.precision[i], lane.event[i], lane.risk[i]
        first, second = event - risk, event - 2 * event * risk + lane.risk2[i] - risk
        c0 = lane.v00[i] * lane.theta[ETA_0, i] + lane.v01[i] * lane.theta[ETA_1, i]
        c1 = lane.v01[i] * lane.theta[ETA_0, i] + lane.v11[i] * lane.theta[ETA_1, i]
        z0, z1, bend = lane.z0[i] + first * c0, lane.z1[i] + first * c1, second - first * first
        v00, v01, v11 = lane.v00[i] + bend * c0 * c0, lane.v01[i] + bend * c0 * c1, lane.v11[i] + bend * c1 * c1

        m00, m01, m10, m11 = lane.m00[i], lane.m01[i], lane.m10[i], lane.m11[i]
        r0 = lane.gap0[i] - lane.pull0[i] * u - m00 * z0 - m01 * z1
        r1 = lane.gap1[i] - lane.pull1[i] * u - m10 * z0 - m11 * z1
        mv00, mv01 = m00 * v00 + m01 * v01, m00 * v01 + m01 * v11
        mv10, mv11 = m10 * v00 + m11 * v01, m10 * v01 + m11 * v11
        squares = lane.rss[i] + r0 * r0 + r1 * r1 + mv00 * m00 + mv01 * m01 + mv10 * m10 + mv11 * m11
        by_variance = 0.5 * p * (w * squares - lane.visits[i])
        to_level, to_slope, time = p * w * lane.root_visits[i], p * w * lane.root_spread[i], lane.mean_time[i]
        by_level = to_level * r0
        by_slope = by_level * time + to_slope * r1
        by_level_z0 = to_level * (r0 * z0 - mv00)

        _add(lane, LEVEL, i, kept, by_level)
        _add(lane, SLOPE, i, kept, by_slope)
        _add(lane, LOG_VARIANCE, i, kept, by_variance)
        _add(lane, U_U, i, kept, by_variance * u)
        _add(lane, I_U, i, kept, by_level * u)
        _add(lane, S_U, i, kept, by_slope * u)
        _add(lane, I_0, i, kept, by_level_z0)
        _add(lane, S_0, i, kept, by_level_z0 * time + to_slope * (r1 * z0 - mv10))
        _add(lane, S_1, i, kept, to_level * (r0 * z1 - mv01) * time + to_slope * (r1 * z1 - mv11))
        _add(lane, ETA_U, i, kept, p * first * u)
        _add(lane, ETA_0, i, kept, p * (first * lane.z0[i] + second * c0))
        _add(lane, ETA_1, i, kept, p * (first * lane.z1[i] + second * c1))
        _add(lane, LOG_HAZARD, i, kept, -p * risk)
        _add(lane, LOGLIK, i, kept, p)
        _add(lane, MEAN_U, i, kept, p * u)
        _add(lane, SD_U, i, kept, p * u * u)
        _add(lane, MEAN_Z0, i, kept, p * z0)
        _add(lane, MEAN_Z1, i, kept, p * z1)


@kernel
def _finish(lane: Lanes, recentre: bool) -> bool:
    """Turn the sums into results. Moves the nodes of subjects whose posterior they missed, and says if any moved."""
    for row in range(OUTPUTS):
        if row != LOGLIK:
            for i in range(_LANES):
                lane.sums[row, i] /= lane.sums[LOGLIK, i]
    moved = False
    for i in range(_LANES):
        mean, scale = lane.sums[MEAN_U, i], lane.scale[i]
        sd = lane.sums[SD_U, i] = math.sqrt(abs(lane.sums[SD_U, i] - mean * mean))
        lane.sums[LOGLIK, i] = lane.peak[i] + math.log(lane.sums[LOGLIK, i] * scale) - 0.5 * _LOG_2PI * lane.visits[i]
        miss = abs(mean - lane.centre[i]) / scale
        if recentre and (miss > 0.25 or sd < 0.85 * scale or sd > 1.15 * scale):
            # All the mass on an outer node says where to look, and nothing about the posterior's width.
            lane.scale[i] = min(1.5 * scale, 1.0) if miss > 3.0 else max(sd, 0.4 * scale)
            lane.centre[i] = mean
            moved = True
    return moved


@kernel
def integrate(data: Floats, theta: Floats, centres: Floats, outer: Floats, inner: Floats, recentre: bool) -> Floats:
    """The OUTPUTS for each subject, who is a column of every array.

    `centres` holds the centre and scale of each subject's nodes in u, and is updated. A rule is a row of nodes and a
    row of log weights with the normal density divided out; an empty `inner` rule leaves survival out.
    """
    count = data.shape[1]
    results = np.empty((OUTPUTS, count))
    storage = np.empty(1, _LANE_RECORD)
    for first in range(0, count, _LANES):
        _load(storage[0], data, theta, centres, first)
        for attempt in range(_MOST_PASSES):
            storage[0].sums[:] = 0.0
            storage[0].peak[:] = -1e300
            for j in range(outer.shape[1]):
                _condition(storage[0], outer[0, j], outer[1, j])
                if inner.shape[1]:
                    _survive(storage[0], inner)
                _accumulate(storage[0])
            if not _finish(storage[0], recentre and attempt < _MOST_PASSES - 1):
                break
        for i in range(min(_LANES, count - first)):
            centres[0, first + i], centres[1, first + i] = storage[0].centre[i], storage[0].scale[i]
            for row in range(OUTPUTS):
                results[row, first + i] = storage[0].sums[row, i]
    return results
