"""Covariates held once per person, on more rows than one block holds."""

import numpy as np
import pytest
from statsmodels.discrete.discrete_model import Logit

from longsurv import api
from longsurv.stats.cox import CoxModel
from longsurv.stats.logistic import fit_logistic
from longsurv.stats.matrix import Matrix
from support import PBC, numbers


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    person = np.arange(4000).repeat(random.integers(1, 40, 4000))
    own, shared = random.normal(5, 2, (2, len(person))), random.normal(-3, 9, (2, 4000))
    dense = np.column_stack([shared[0, person], own[0], shared[1, person], own[1]])
    event = random.random(len(person)) < 0.002 * np.exp(dense @ [0.03, 0.2, 0, -0.1])
    return Matrix.of_columns(list(own), list(shared), person, [True, False, True, False]), dense, event


def test_columns_keep_their_order(rows):
    matrix, dense, _ = rows
    assert np.array_equal(matrix.dense(), dense) and np.array_equal(matrix.column(2), dense[:, 2])
    assert np.array_equal(matrix.with_columns([0, 2, 3]).dense(), dense[:, [0, 2, 3]])


def test_logistic_regression_matches_statsmodels(rows):
    matrix, dense, event = rows
    ours, theirs = fit_logistic(matrix, event), Logit(event * 1.0, np.insert(dense, 0, 1, axis=1)).fit(disp=0)
    assert ours.beta == pytest.approx(theirs.params[1:], rel=1e-6) and ours.loglik == pytest.approx(theirs.llf)
    assert ours.covariance == pytest.approx(theirs.cov_params()[1:, 1:], rel=1e-3, abs=1e-9)


def test_a_cox_fit_is_the_same_as_with_every_value_repeated(rows):
    matrix, dense, event = rows
    start = np.arange(len(event)) - np.searchsorted(matrix.person, matrix.person) + matrix.person % 7 / 7
    once, repeated = (
        CoxModel(start, start + 1, event, x, strata=matrix.person % 3).fit(matrix.person // 2)
        for x in (matrix, Matrix.of(dense))
    )
    assert once.beta == pytest.approx(repeated.beta, rel=1e-9)
    assert once.covariance == pytest.approx(repeated.covariance, rel=1e-7)


def test_sharing_changes_no_estimate_or_check(pbc, monkeypatch):
    options = PBC | {"adjust": "sex,albumin,age,trt", "updated": "albumin", "age": "age"}
    plain = api.fit(pbc, **options, methods="landmark,tdcm,csp-adjusted,plr-adjusted")
    checks = api.as_text(api.report(plain, ["Cox checks"]))
    monkeypatch.setattr("longsurv.methods.design._WORTH_SHARING", 0)
    shared = api.fit(pbc, **options, methods=plain.analysis.methods)
    assert numbers(shared) == pytest.approx(numbers(plain), rel=1e-7)
    assert api.as_text(api.report(shared, ["Cox checks"])) == checks
