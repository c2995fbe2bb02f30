"""Strata of any size give the standard errors of R's survey package."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from tests.helpers import DATA

SURVEY = json.loads((DATA / "survey.json").read_text())
ROW = np.arange(120)
TABLE = pd.DataFrame({"x": np.sin(ROW * 1.7) + 2, "cluster": ROW // 2})
TABLE["y"] = 1 + TABLE["x"] + 2 * np.cos(ROW * ROW * 0.37) + TABLE["cluster"] // 10
TABLE["z"] = (np.cos(ROW * ROW * 0.11) + TABLE["x"] > 2) * 1.0
FORMULAS = {"gaussian": "y ~ x", "binomial": "z ~ x"}


def design_of(case):
    unit, size = case.split()
    if unit == "row":
        return {"strata": ROW // int(size)}
    return {"strata": TABLE["cluster"] // int(size), "cluster": "cluster"}


@pytest.mark.parametrize("case", SURVEY)
def test_the_jackknife_is_the_survey_samplers(case):
    design, theirs = design_of(case), SURVEY[case]["jackknife"]
    assert_allclose(br.jackknife(TABLE, "mean", value="y", **design).se, theirs["mean"], rtol=1e-9)
    assert_allclose(br.jackknife(TABLE, "ratio", value=["x", "y"], **design).se, theirs["ratio"], rtol=1e-9)
    for family, formula in FORMULAS.items():
        fit = br.regression(formula, TABLE, family=family, method="jackknife", **design)
        assert_allclose(fit.se, theirs[family], rtol=1e-5)
    own = br.jackknife(TABLE, lambda x, y: y.mean() / x.mean(), value=["x", "y"], **design)
    assert_allclose(own.se, theirs["ratio"], rtol=0.02)


@pytest.mark.parametrize("case", SURVEY)
@pytest.mark.parametrize("method", [br.bootstrap, br.bayesian_bootstrap])
def test_both_bootstraps_match_survey(case, method):
    """An SE from 10,000 replicates is good to 0.7%. A nonlinear statistic also differs at second order."""
    design, theirs = design_of(case), SURVEY[case]["linearised"]
    assert_allclose(method(TABLE, "mean", value="y", **design, rng=1).se, theirs["mean"], rtol=0.03)
    assert_allclose(method(TABLE, "ratio", value=["x", "y"], **design, rng=1).se, theirs["ratio"], rtol=0.04)
    name = "case" if method is br.bootstrap else "bayesian_bootstrap"
    assert_allclose(
        br.regression("y ~ x", TABLE, method=name, **design, rng=1).se, theirs["gaussian"], rtol=0.06
    )


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
@given(st.lists(st.integers(1, 6), min_size=2, max_size=12).filter(lambda sizes: max(sizes) > 1))
def test_a_stratified_mean_has_the_textbook_variance_and_no_bias(sizes):
    strata = np.repeat(np.arange(len(sizes)), sizes)
    x = np.random.default_rng(sizes).normal(strata, 1)
    each = pd.Series(x).groupby(strata)
    exact = np.sqrt(each.var().fillna(0) @ each.size()) / len(x)
    for statistic in ("mean", lambda own: own.mean()):
        result = br.jackknife(x, statistic, strata=strata)
        assert (result.se, result.bias) == approx((exact, 0), abs=1e-11)
    assert br.bootstrap(x, "mean", strata=strata, n_resamples=20_000, rng=1).se == approx(exact, rel=0.04)


def test_a_functions_bias_and_deleting_several_respect_the_strata():
    strata = ROW // 6
    mean = br.jackknife(TABLE["y"], "mean", strata=strata)
    assert br.jackknife(TABLE["y"], "mean", strata=strata, delete=3).se == approx(mean.se)
    # The bias of a squared mean is the mean's variance. 120 random swaps give it to about 12%.
    square = br.jackknife(TABLE["y"], lambda x: x.mean() ** 2, strata=strata)
    assert square.bias == approx(mean.variance, rel=0.4)


def test_the_named_scheme_is_the_textbooks_and_says_what_that_costs():
    with pytest.warns(br.DegenerateWarning, match="0.71 of the true one"):
        result = br.bootstrap(TABLE["y"], "mean", strata=ROW // 2, scheme="stratified", rng=1)
    assert result.se == approx(SURVEY["row 2"]["linearised"]["mean"][0] / np.sqrt(2), rel=0.03)


def test_tests_hold_their_level_in_small_strata():
    """400 true nulls at 10% give 40 ± 6 rejections."""
    group, strata = np.tile([0, 0, 1, 1], 25), np.repeat(np.arange(25), 4)
    rejected = 0
    for rng in np.random.default_rng(0).spawn(400):
        options = {"group": group, "strata": strata, "n_resamples": 199, "rng": rng}
        rejected += br.bootstrap_test(rng.normal(strata, 1), "mean", **options).pvalue <= 0.1
    assert 20 < rejected < 62
    with pytest.raises(br.InputError, match="permutation_test"):
        br.bootstrap_test(ROW[:100], null="distributions", group=group, strata=strata)


def test_the_interval_of_a_share_gains_from_its_strata():
    counts = pd.DataFrame({"region": [0, 0, 1, 1], "yes": [1, 0, 1, 0], "n": [100, 1900, 1800, 200]})
    low, high = br.bootstrap(counts, "mean", value="yes", strata="region", frequency="n", rng=1).interval()
    error = np.sqrt((0.05 * 0.95 + 0.9 * 0.1) / 1999) / 2
    assert (0.475 - low, high - 0.475) == approx((1.96 * error,) * 2, rel=0.01)


def test_a_function_has_the_stratified_jackknifes_bias():
    """The square of a mean is too large by the mean's variance, on average."""
    x, strata = np.random.default_rng(0).normal(size=40), np.arange(40) // 2
    result = br.jackknife(x, lambda own: own.mean() ** 2, strata=strata)
    assert result.bias == approx(br.jackknife(x, "mean", strata=strata).variance)


def test_residuals_keep_their_spread_in_strata_of_two():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    fit = br.regression("y ~ 1", table, method="residual", strata=np.arange(60) // 2, rng=1)
    assert fit.se["Intercept"] == approx(table["y"].sem(), rel=0.03)
    expanded = fit.interval("percentile", expand=True).of("Intercept")
    assert expanded.high - expanded.low == approx(2 * stats.t(30).ppf(0.975) * table["y"].sem(), rel=0.05)
