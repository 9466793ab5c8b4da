"""Strata and clusters apply to every method, or that method refuses them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from cohorts import rich_table
from longsurv import api
from longsurv.api import InputError
from longsurv.methods.catalogue import METHODS
from support import PLAIN, needs_r, numbers, said
from test_paper import in_r

QUICK = [key for key, method in METHODS.items() if not method.bayesian]


@pytest.mark.parametrize("groups", [{"strata": "site"}, {"cluster": "family"}])
def test_each_method_changes_or_refuses(groups):
    plain, grouped = (api.fit(rich_table(), **PLAIN, adjust="x", methods=QUICK, **own) for own in ({}, groups))
    for key, fit in grouped.fits.items():
        if METHODS[key].takes_groups:
            assert fit["x"].se and fit["x"].se != plain[key]["x"].se, key
            assert "strata" in groups or fit["x"].value == plain[key]["x"].value
        else:
            assert fit.failed and next(iter(groups)) in said(fit)
    assert next(iter(groups.values())) in api.report(grouped, ["Methods compared"]).sections[0].blocks[0].notes[0]
    with pytest.raises(InputError, match="The joint model cannot"):
        api.examine(rich_table(), **PLAIN, **groups)


def test_two_identical_eyes_tell_no_more_than_one():
    data = rich_table(300).assign(patient=lambda table: table.id)
    eyes = pd.concat([data, data.assign(id=data.id + 1000)])
    options = PLAIN | {
        "adjust": "x",
        "methods": "prospective,rc,landmark,tdcm",
        "ties": "breslow",
        "cluster": "patient",
    }
    one, two = (api.fit(rows, **options) for rows in (data, eyes))
    for key, fit in one.fits.items():
        # The prospective model's priors weigh half as much against twice the data.
        tolerance = 0.15 if key == "prospective" else 1e-3
        assert [e.se for e in two[key].estimates] == pytest.approx([e.se for e in fit.estimates], rel=tolerance), key
    unclustered = api.fit(eyes, **options | {"cluster": None})["prospective"]["level"].se
    assert two["prospective"]["level"].se == pytest.approx(2**0.5 * unclustered, rel=0.15)


def test_a_bootstrap_resamples_whole_clusters():
    data = rich_table(300).assign(patient=lambda table: table.id)
    eyes = pd.concat([data, data.assign(id=data.id + 1000)])
    options = PLAIN | {"adjust": "x", "methods": "rc", "bootstrap": 60}
    by_patient, by_eye = (api.fit(eyes, **options, cluster=cluster)["rc"]["x"].se for cluster in ("patient", None))
    assert by_patient / by_eye == pytest.approx(2**0.5, abs=0.3)


def test_strata_take_up_a_difference_between_centres():
    data = rich_table(300)
    # The second centre's clock runs at half the speed, and its marker is higher: a Cox model sees an effect of level.
    slow = data.assign(id=data.id + 1000, time=2 * data.time, futime=2 * data.futime, y=data.y + 5)
    both = pd.concat([data.assign(centre="a"), slow.assign(centre="b")])
    alone, stratified, pooled = (
        api.fit(rows, **PLAIN, adjust="x", methods="prospective,tdcm", **own)
        for rows, own in ((data, {}), (both, {"strata": "centre"}), (both, {}))
    )
    assert stratified["tdcm"]["current"].value == pytest.approx(alone["tdcm"]["current"].value)
    levels = [results["prospective"]["level"].value for results in (alone, stratified, pooled)]
    assert levels[1] == pytest.approx(levels[0], abs=0.03) and levels[2] < levels[0] - 0.1


def test_people_without_a_group_are_counted_and_few_clusters_are_refused():
    data = rich_table()
    results = api.fit(data.assign(site=data.site.where(data.id > 10)), **PLAIN, methods="tdcm", cluster="site")
    assert (results.cohort.flow[-1].reason, results.cohort.flow[-1].people) == ("No value of site", 10)
    assert np.isnan(numbers(results)).all() and "fewer than 5 clusters" in said(results["tdcm"])


@needs_r
def test_r_gives_the_same_stratified_and_robust_fits(tmp_path):
    data = rich_table()
    api.export(results := api.fit(data, **PLAIN, adjust="x", strata="site", cluster="family"), tmp_path / "r.zip")
    shutil.unpack_archive(tmp_path / "r.zip", tmp_path)
    data[data.time < data.futime].to_csv(tmp_path / "raw.csv", index=False)
    from_raw = (
        'd <- read.csv("raw.csv"); last <- !duplicated(d$id, fromLast = TRUE)\n'
        "d$start <- d$time; d$stop <- ifelse(last, d$futime, c(d$time[-1], NA))\n"
        "fit <- coxph(Surv(start, stop, last & event == 1) ~ y + x + strata(site), d, cluster = family)\n"
        'cat(sprintf("%.10f", c(coef(fit), sqrt(diag(vcov(fit))))))'
    )
    found, more = in_r(tmp_path, from_raw)
    assert found.model.nunique() == 8 and found.gap.max() < 1e-4
    own = results["tdcm"].estimates
    assert [*(e.value for e in own), *(e.se for e in own)] == pytest.approx(more, rel=1e-6)
