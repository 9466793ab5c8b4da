"""Each subject's term of the joint likelihood, with its score and posterior means.

The random effects are written on standard normals u, z0 and z1, so nothing is inverted and the likelihood stays
smooth where a variance is zero or a correlation is one:

    log variance = LOG_VARIANCE + U_U u
    level        = LEVEL + I_U u + I_0 z0
    slope        = SLOPE + S_U u + S_0 z0 + S_1 z1
    risk of a term = exp(log risk + loadings . (u, z0, z1))
    survival       = exp(EVENT_U u + EVENT_0 z0 + EVENT_1 z1 - the sum of the terms' risks)

A term is a cumulative hazard: of one cause, or of one cause at one node in time. Given u, z is normal, so the integral
is adaptive Gauss-Hermite quadrature in u and in z; a single term sees z through one scalar, which saves a dimension.
Subjects lie in the lanes of one record, which lets the compiler vectorise every inner loop.

The equations, the table from symbol to variable, and the reason for each threshold are in docs/mathematics.md.
"""

import math
from typing import Any

import numpy as np

from longsurv.kernels import inlined, kernel
from longsurv.kernels.arithmetic import exp, rough_log
from longsurv.support.arrays import Floats

LEVEL, SLOPE, LOG_VARIANCE, U_U, I_U, S_U, I_0, S_0, S_1, EVENT_U, EVENT_0, EVENT_1 = range(12)
MARKER_PARAMETERS, PARAMETERS = 9, 12
# The rows of the output that follow the marker's scores: posterior means, but for the log-likelihood and SD_U.
PRECISION, LOGLIK, MEAN_U, MEAN_Z0, MEAN_Z1, SD_U, U_Z0, U_Z1, Z0_Z0, Z0_Z1, Z1_Z1 = range(9, 20)
OUTPUTS = 20
# The rows of the data.
VISITS, MEAN_TIME, MEAN_VALUE, TIME_SPREAD, OWN_SLOPE, RSS, EVENT = range(7)
MOST_TERMS = 96

_LANES = 32
_MOST_PASSES = 30
_MOST_NEWTON_STEPS = 12
_SUBJECT = "visits mean_time root_visits root_spread rss event centre scale y0 y1 b0 b1 m00 m01 m10 m11"
_NODE = "u precision z0 z1 v00 v01 v11 log_weight factor base mass peak kept"
_ONE_TERM = "location spread mode width risk risk2"
_MANY_TERMS = "c00 c10 c11 h0 h1 mode0 mode1 total score0 score1 info00 info01 info11 w00 w01 w11"
_MOMENTS = "sum0 sum1 sum00 sum01 sum11"
Lanes = Any
_LANE_RECORD = np.dtype(
    [(name, np.float64, _LANES) for name in f"{_SUBJECT} {_NODE} {_ONE_TERM} {_MANY_TERMS} {_MOMENTS}".split()]
    + [("theta", np.float64, (PARAMETERS, _LANES)), ("sums", np.float64, (OUTPUTS, _LANES))]
    + [(name, np.float64, (MOST_TERMS, 4, _LANES)) for name in ("terms", "terms_in_e", "risks", "risk_sums")]
)
_LOG_2PI = math.log(2 * math.pi)


@kernel
def _load(lane: Lanes, data: Floats, theta: Floats, terms: Floats, centres: Floats, first: int) -> None:
    """Loads the subjects from `first` on, each as the two observations y = b u + M z + noise of equation 9."""
    for i in range(_LANES):
        subject = min(first + i, data.shape[1] - 1)
        for j in range(PARAMETERS):
            lane.theta[j, i] = theta[j, subject]
        for term in range(len(terms)):
            for j in range(4):
                lane.terms[term, j, i] = terms[term, j, subject]
        time = data[MEAN_TIME, subject]
        root_visits, root_spread = math.sqrt(data[VISITS, subject]), math.sqrt(data[TIME_SPREAD, subject])
        lane.visits[i], lane.rss[i], lane.event[i] = data[VISITS, subject], data[RSS, subject], data[EVENT, subject]
        lane.mean_time[i], lane.root_visits[i], lane.root_spread[i] = time, root_visits, root_spread
        lane.centre[i], lane.scale[i] = centres[0, subject], centres[1, subject]
        lane.y0[i] = root_visits * (data[MEAN_VALUE, subject] - theta[LEVEL, subject] - theta[SLOPE, subject] * time)
        lane.y1[i] = root_spread * (data[OWN_SLOPE, subject] - theta[SLOPE, subject])
        lane.b0[i] = root_visits * (theta[I_U, subject] + theta[S_U, subject] * time)
        lane.b1[i] = root_spread * theta[S_U, subject]
        lane.m00[i] = root_visits * (theta[I_0, subject] + theta[S_0, subject] * time)
        lane.m01[i] = root_visits * theta[S_1, subject] * time
        lane.m10[i] = root_spread * theta[S_0, subject]
        lane.m11[i] = root_spread * theta[S_1, subject]


@kernel
def _condition(lane: Lanes, node: float, log_weight: float) -> None:
    """Sets the marker's likelihood at one node of u, and the mean and covariance v of z there (equation 10)."""
    for i in range(_LANES):
        u = lane.centre[i] + lane.scale[i] * node
        log_variance = lane.theta[LOG_VARIANCE, i] + lane.theta[U_U, i] * u
        w = exp(-log_variance if log_variance > -100.0 else 100.0)
        m00, m01, m10, m11 = lane.m00[i], lane.m01[i], lane.m10[i], lane.m11[i]
        e0, e1 = lane.y0[i] - lane.b0[i] * u, lane.y1[i] - lane.b1[i] * u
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


@kernel
def _survive_one(lane: Lanes, rule: Floats) -> None:
    """Multiplies in the outcome's likelihood for a single term, and updates the moments of z (equations 11 and 12)."""
    for i in range(_LANES):
        k0, k1 = lane.terms[0, 2, i], lane.terms[0, 3, i]
        mean = lane.terms[0, 1, i] * lane.u[i] + k0 * lane.z0[i] + k1 * lane.z1[i]
        variance = abs(k0 * k0 * lane.v00[i] + 2 * k0 * k1 * lane.v01[i] + k1 * k1 * lane.v11[i]) + 1e-30
        location = lane.terms[0, 0, i] + mean + lane.event[i] * variance
        # A node out here has no weight, and the limit keeps its arithmetic finite.
        location = min(location, 30 + 2 * variance)
        # The mode lies at Lambert's W of variance e^location: Winitzki's approximation, then one Newton step.
        soft = rough_log(1 + variance * exp(location))
        lambert = soft * (1 - rough_log(1 + soft) / (2 + soft))
        image = variance * exp(location - lambert)
        lambert -= (lambert - image) / (1 + image)
        spread = math.sqrt(variance)
        mode = -lambert / spread
        base = -0.5 * mode * mode - exp(location - lambert)
        lane.location[i], lane.spread[i], lane.mode[i], lane.base[i] = location, spread, mode, base
        lane.width[i] = 1 / math.sqrt(1 + abs(lambert))
        lane.log_weight[i] += lane.event[i] * (mean + 0.5 * variance) + base
        lane.mass[i] = lane.risk[i] = lane.risk2[i] = 0.0
    for j in range(rule.shape[1]):
        node, log_weight = rule[0, j], rule[1, j]
        for i in range(_LANES):
            point = lane.mode[i] + lane.width[i] * node
            log_risk = lane.location[i] + lane.spread[i] * point
            risk = exp(min(log_risk, 60.0))
            mass = exp(min(log_weight - 0.5 * point * point - risk - lane.base[i], 60.0))
            mass = mass if mass > 1e-200 else 0.0
            lane.mass[i] += mass
            lane.risk[i] += mass * risk
            lane.risk2[i] += mass * risk * risk
    for i in range(_LANES):
        mass = lane.mass[i] + 1e-100
        lane.factor[i] *= mass * lane.width[i]
        # z moves along its covariance with eta, by the moments of event - risk.
        event, risk = lane.event[i], lane.risk[i] / mass
        kappa1, second = event - risk, event - 2 * event * risk + lane.risk2[i] / mass - risk
        c0 = lane.v00[i] * lane.terms[0, 2, i] + lane.v01[i] * lane.terms[0, 3, i]
        c1 = lane.v01[i] * lane.terms[0, 2, i] + lane.v11[i] * lane.terms[0, 3, i]
        kappa2, risk_shift = second - kappa1 * kappa1, event * kappa1 - second
        lane.risks[0, 0, i] = risk
        lane.risks[0, 2, i], lane.risks[0, 3, i] = (
            risk * lane.z0[i] + risk_shift * c0,
            risk * lane.z1[i] + risk_shift * c1,
        )
        lane.z0[i] += kappa1 * c0
        lane.z1[i] += kappa1 * c1
        lane.v00[i] += kappa2 * c0 * c0
        lane.v01[i] += kappa2 * c0 * c1
        lane.v11[i] += kappa2 * c1 * c1


@inlined
def _term_risk(lane: Lanes, term: int, i: int, e0: float, e1: float) -> float:
    return exp(
        min(lane.terms_in_e[term, 0, i] + lane.terms_in_e[term, 1, i] * e0 + lane.terms_in_e[term, 2, i] * e1, 30.0)
    )


@kernel
def _find_mode(lane: Lanes, count: int) -> None:
    """Finds the mode of equation 13 in e by Newton's method, and leaves the information there in info00 to info11."""
    for i in range(_LANES):
        c00 = math.sqrt(lane.v00[i] + 1e-200)
        c10 = lane.v01[i] / c00
        c11 = math.sqrt(abs(lane.v11[i] - c10 * c10))
        k0, k1 = lane.theta[EVENT_0, i], lane.theta[EVENT_1, i]
        lane.c00[i], lane.c10[i], lane.c11[i], lane.h0[i], lane.h1[i] = (
            c00,
            c10,
            c11,
            k0 * c00 + k1 * c10,
            k1 * c11,
        )
        lane.log_weight[i] += lane.theta[EVENT_U, i] * lane.u[i] + k0 * lane.z0[i] + k1 * lane.z1[i]
        lane.mode0[i] = lane.mode1[i] = 0.0
    for term in range(count):
        for i in range(_LANES):
            k0, k1 = lane.terms[term, 2, i], lane.terms[term, 3, i]
            own = lane.terms[term, 1, i] * lane.u[i] + k0 * lane.z0[i] + k1 * lane.z1[i]
            lane.terms_in_e[term, 0, i] = lane.terms[term, 0, i] + own
            lane.terms_in_e[term, 1, i], lane.terms_in_e[term, 2, i] = (
                k0 * lane.c00[i] + k1 * lane.c10[i],
                k1 * lane.c11[i],
            )
    for _ in range(_MOST_NEWTON_STEPS):
        for i in range(_LANES):
            lane.score0[i], lane.score1[i] = lane.h0[i] - lane.mode0[i], lane.h1[i] - lane.mode1[i]
            lane.info00[i], lane.info01[i], lane.info11[i], lane.total[i] = 1.0, 0.0, 1.0, 0.0
        for term in range(count):
            for i in range(_LANES):
                risk = _term_risk(lane, term, i, lane.mode0[i], lane.mode1[i])
                p0, p1 = lane.terms_in_e[term, 1, i], lane.terms_in_e[term, 2, i]
                lane.total[i] += risk
                lane.score0[i] -= risk * p0
                lane.score1[i] -= risk * p1
                lane.info00[i] += risk * p0 * p0
                lane.info01[i] += risk * p0 * p1
                lane.info11[i] += risk * p1 * p1
        unsettled = 0
        for i in range(_LANES):
            e0, e1, s0, s1 = lane.mode0[i], lane.mode1[i], lane.score0[i], lane.score1[i]
            inverse = 1 / max(lane.info00[i] * lane.info11[i] - lane.info01[i] * lane.info01[i], 1.0)
            d0, d1 = (
                inverse * (lane.info11[i] * s0 - lane.info01[i] * s1),
                inverse * (lane.info00[i] * s1 - lane.info01[i] * s0),
            )
            lane.base[i] = e0 * (lane.h0[i] - 0.5 * e0) + e1 * (lane.h1[i] - 0.5 * e1) - lane.total[i]
            lane.mode0[i], lane.mode1[i] = e0 + d0, e1 + d1
            unsettled += (d0 * s0 + d1 * s1 > 0.01) & (lane.total[i] < 1e4)
        if not unsettled:
            break


@kernel
def _factorise(lane: Lanes, nodes: Floats, rows: Floats, columns: Floats) -> None:
    """Splits each term's risk on the square of nodes into a row's factor and a column's, which saves most exps."""
    for i in range(_LANES):
        w00 = 1 / math.sqrt(lane.info00[i])
        w11 = 1 / math.sqrt(max(lane.info11[i] - (lane.info01[i] * w00) ** 2, 1.0))
        lane.w00[i], lane.w01[i], lane.w11[i] = w00, -lane.info01[i] * w00 * w00 * w11, w11
    for term in range(rows.shape[1]):
        for j, node in enumerate(nodes):
            row, column = rows[j, term], columns[j, term]
            for i in range(_LANES):
                row[i] = _term_risk(lane, term, i, lane.mode0[i] + lane.w00[i] * node, lane.mode1[i])
            for i in range(_LANES):
                step = lane.terms_in_e[term, 1, i] * lane.w01[i] + lane.terms_in_e[term, 2, i] * lane.w11[i]
                column[i] = exp(min(step * node, 100.0))


@kernel
def _survive_many(lane: Lanes, rule: Floats, count: int) -> None:
    """Does what `_survive_one` does for any number of terms, on a square of nodes about the mode of equation 13."""
    _find_mode(lane, count)
    size = rule.shape[1]
    rows, columns = np.empty((size, count, _LANES)), np.empty((size, count, _LANES))
    _factorise(lane, rule[0], rows, columns)
    sums, weights = np.zeros((count, 3, _LANES)), np.empty((3, _LANES))
    for i in range(_LANES):
        lane.mass[i] = lane.sum0[i] = lane.sum1[i] = lane.sum00[i] = lane.sum01[i] = lane.sum11[i] = 0.0
    for square in range(size * size):
        a, b = divmod(square, size)
        node0, node1, log_weight = rule[0, a], rule[0, b], rule[1, a] + rule[1, b]
        for i in range(_LANES):
            weights[0, i] = 0.0
        for term in range(count):
            for i in range(_LANES):
                weights[0, i] += rows[a, term, i] * columns[b, term, i]
        for i in range(_LANES):
            e0, e1 = lane.mode0[i] + lane.w00[i] * node0 + lane.w01[i] * node1, lane.mode1[i] + lane.w11[i] * node1
            log_density = e0 * (lane.h0[i] - 0.5 * e0) + e1 * (lane.h1[i] - 0.5 * e1)
            log_mass = log_weight + log_density - lane.base[i] - weights[0, i]
            mass = exp(min(max(log_mass, -300.0), 60.0)) * (log_mass > -300.0)
            z0, z1 = lane.c00[i] * e0, lane.c10[i] * e0 + lane.c11[i] * e1
            weights[0, i], weights[1, i], weights[2, i] = mass, mass * z0, mass * z1
            lane.mass[i] += mass
            lane.sum0[i] += mass * z0
            lane.sum1[i] += mass * z1
            lane.sum00[i] += mass * z0 * z0
            lane.sum01[i] += mass * z0 * z1
            lane.sum11[i] += mass * z1 * z1
        for term in range(count):
            for i in range(_LANES):
                risk = rows[a, term, i] * columns[b, term, i]
                sums[term, 0, i] += risk * weights[0, i]
                sums[term, 1, i] += risk * weights[1, i]
                sums[term, 2, i] += risk * weights[2, i]
    for term in range(count):
        for i in range(_LANES):
            inverse = 1 / (lane.mass[i] + 1e-100)
            lane.risks[term, 0, i] = risk = sums[term, 0, i] * inverse
            lane.risks[term, 2, i] = sums[term, 1, i] * inverse + risk * lane.z0[i]
            lane.risks[term, 3, i] = sums[term, 2, i] * inverse + risk * lane.z1[i]
    for i in range(_LANES):
        mass = lane.mass[i] + 1e-100
        shift0, shift1 = lane.sum0[i] / mass, lane.sum1[i] / mass
        lane.log_weight[i] += lane.base[i]
        lane.factor[i] *= mass * lane.w00[i] * lane.w11[i]
        lane.z0[i] += shift0
        lane.z1[i] += shift1
        lane.v00[i], lane.v11[i] = lane.sum00[i] / mass - shift0 * shift0, lane.sum11[i] / mass - shift1 * shift1
        lane.v01[i] = lane.sum01[i] / mass - shift0 * shift1


@inlined
def _add(lane: Lanes, row: int, i: int, kept: float, value: float) -> None:
    lane.sums[row, i] = kept * lane.sums[row, i] + value


@kernel
def _accumulate(lane: Lanes, count: int) -> None:
    """Adds this node's share of the score, which is the posterior mean of the complete-data score (equation 14)."""
    for i in range(_LANES):
        rise = lane.log_weight[i] - lane.peak[i]
        ratio = exp(-min(abs(rise), 200.0)) * (abs(rise) < 200.0)
        kept = ratio if rise > 0 else 1.0
        p = (1.0 if rise > 0 else ratio) * lane.factor[i]
        lane.peak[i] = max(lane.log_weight[i], lane.peak[i])

        lane.kept[i], lane.factor[i] = kept, p

        u, w, z0, z1 = lane.u[i], lane.precision[i], lane.z0[i], lane.z1[i]
        v00, v01, v11 = lane.v00[i], lane.v01[i], lane.v11[i]
        m00, m01, m10, m11 = lane.m00[i], lane.m01[i], lane.m10[i], lane.m11[i]
        r0 = lane.y0[i] - lane.b0[i] * u - m00 * z0 - m01 * z1
        r1 = lane.y1[i] - lane.b1[i] * u - m10 * z0 - m11 * z1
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
        _add(lane, PRECISION, i, kept, p * w)
        _add(lane, LOGLIK, i, kept, p)
        _add(lane, MEAN_U, i, kept, p * u)
        _add(lane, SD_U, i, kept, p * u * u)
        _add(lane, MEAN_Z0, i, kept, p * z0)
        _add(lane, MEAN_Z1, i, kept, p * z1)
        _add(lane, U_Z0, i, kept, p * u * z0)
        _add(lane, U_Z1, i, kept, p * u * z1)
        _add(lane, Z0_Z0, i, kept, p * (z0 * z0 + v00))
        _add(lane, Z0_Z1, i, kept, p * (z0 * z1 + v01))
        _add(lane, Z1_Z1, i, kept, p * (z1 * z1 + v11))
    for term in range(count):
        for i in range(_LANES):
            lane.risks[term, 1, i] = lane.risks[term, 0, i] * lane.u[i]
        for j in range(4):
            for i in range(_LANES):
                kept = lane.kept[i] * lane.risk_sums[term, j, i]
                lane.risk_sums[term, j, i] = kept + lane.factor[i] * lane.risks[term, j, i]


@kernel
def _finish(lane: Lanes, count: int, recentre: bool) -> bool:
    """Turns the sums into results. Moves the nodes of subjects whose posterior they missed, and says if any moved."""
    for row in range(OUTPUTS):
        if row != LOGLIK:
            for i in range(_LANES):
                lane.sums[row, i] /= lane.sums[LOGLIK, i]
    for term in range(count):
        for j in range(4):
            for i in range(_LANES):
                lane.risk_sums[term, j, i] /= lane.sums[LOGLIK, i]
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
def integrate(
    data: Floats, theta: Floats, terms: Floats, centres: Floats, outer: Floats, inner: Floats, recentre: bool
) -> tuple[Floats, Floats]:
    """Returns the outputs (OUTPUTS, people) and the posterior means of each risk times 1, u, z0, z1 (terms, 4, people).

    `terms` holds each term's log risk and loadings; a single term's event must have the same loadings. `centres` holds
    the centre and scale of each subject's nodes in u, and is updated. A rule is a row of nodes and a row of log weights
    with the normal density divided out.
    """
    people, count = data.shape[1], len(terms)
    results, risks = np.empty((OUTPUTS, people)), np.empty(terms.shape)
    storage = np.empty(1, _LANE_RECORD)
    for first in range(0, people, _LANES):
        _load(storage[0], data, theta, terms, centres, first)
        for attempt in range(_MOST_PASSES):
            storage[0].sums[:] = 0.0
            storage[0].risk_sums[:count] = 0.0
            storage[0].peak[:] = -1e300
            for j in range(outer.shape[1]):
                _condition(storage[0], outer[0, j], outer[1, j])
                if count == 1:
                    _survive_one(storage[0], inner)
                elif count:
                    _survive_many(storage[0], inner, count)
                _accumulate(storage[0], count)
            if not _finish(storage[0], count, recentre and attempt < _MOST_PASSES - 1):
                break
        for i in range(min(_LANES, people - first)):
            centres[0, first + i], centres[1, first + i] = storage[0].centre[i], storage[0].scale[i]
            for row in range(OUTPUTS):
                results[row, first + i] = storage[0].sums[row, i]
            for term in range(count):
                for j in range(4):
                    risks[term, j, first + i] = storage[0].risk_sums[term, j, i]
    return results, risks
