"""Inputs on which other libraries are silently wrong, each with others of its kind."""

import itertools
import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import bayesresample as br

METHODS = ("auto", "normal", "basic", "percentile", "bc", "bca", "studentized")
pytestmark = pytest.mark.filterwarnings("ignore:With .* arrangements")


@pytest.mark.parametrize("statistic", ["mean", "median", lambda x: x.sum() / len(x)])
def test_constant_data(statistic):
    with pytest.warns(br.DegenerateWarning, match="do not vary") as caught:
        result = br.bootstrap([2.7] * 12, statistic, n_resamples=99)
        intervals = [tuple(result.interval(method)) for method in METHODS]
    assert len(caught) == len(result.notes) == 1
    assert result.se == approx(0, abs=1e-15)
    assert_allclose(intervals, 2.7)


def test_differences_that_are_constant_but_for_rounding():
    before = np.random.default_rng(0).normal(100, 10, 12).round(1)
    with pytest.warns(br.DegenerateWarning, match="do not vary"):
        result = br.bootstrap((before, before + 0.1), "mean", paired=True)
    assert_allclose(tuple(result.interval()), 0.1)


def test_ties_at_the_median():
    result = br.bootstrap([1, 2, 2, 3, 3, 3, 3, 3, 4, 5, 9], "median", rng=1)
    with pytest.warns(br.DegenerateWarning, match="acceleration as 0"):
        assert tuple(result.interval("bca")) == (2, 4)
    assert result.se == approx(0.361, abs=0.03)
    assert "acceleration" in result.notes[0]


def test_ties_hidden_by_rounding():
    samples = ([36.5, 36.5, 36.8, 36.8, 37.1], [37.0, 36.9, 37.0, 37.1, 37.0])
    assert br.permutation_test(samples, "mean", alternative="greater").pvalue == approx(12 / 252)
    assert br.permutation_test(samples, "mean").pvalue == approx(24 / 252)


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
@given(
    st.lists(st.integers(0, 7), min_size=9, max_size=9),
    st.sampled_from([0, 37, 1000, 10**7]),
    st.sampled_from([1e-12, 1, 1e12]),
    st.sampled_from(["mean", "pooled_t", lambda x: sum(x) / len(x)]),
)
def test_exact_pvalues_are_those_of_exact_arithmetic(tenths, offset, unit, statistic):
    values = (offset + np.array(tenths) / 10) * unit
    sums = [sum(chosen) for chosen in itertools.combinations(tenths, 5)]
    expected = Fraction(sum(total >= sum(tenths[4:]) for total in sums), len(sums))
    result = br.permutation_test((values[:4], values[4:]), statistic, alternative="greater")
    assert result.pvalue == approx(float(expected))


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
@given(st.lists(st.integers(-3, 3), min_size=7, max_size=7), st.sampled_from([1, 1e3, 1e7]))
def test_ties_among_paired_differences(tenths, offset):
    before = offset * np.arange(1, 8) + 0.3
    sums = np.array(list(itertools.product([1, -1], repeat=7))) @ tenths
    result = br.permutation_test((before, before + np.array(tenths) / 10), paired=True, alternative="less")
    assert result.pvalue == approx(np.mean(sums <= sum(tenths)))


@pytest.mark.parametrize(
    "method", [br.bootstrap, br.jackknife, br.bayesian_bootstrap, br.permutation_test, br.bootstrap_test]
)
@pytest.mark.parametrize(
    "wrap", [list, np.array, np.ma.masked_invalid, lambda x: pd.Series(x, dtype="Float64")]
)
def test_missing_values(method, wrap):
    values = wrap([3.1, 4.7, np.nan, 5.2, 2.8, 6.0, 4.1])
    with pytest.raises(br.InputError, match="1 missing value, the first at row 2"):
        method(values, "mean")
    result = method(values, "mean", missing="drop", rng=1)
    assert result.summary().iloc[0, 0] == approx(4.3167, abs=0.02)
    assert "Dropped 1 of 7 rows" in result.notes[0]


def test_one_or_two_values():
    with pytest.raises(br.InputError, match="only one row"):
        br.bootstrap([5], "mean")
    with pytest.warns(br.DegenerateWarning, match="unreliable"):
        result = br.bootstrap([3, 8], "mean", rng=1)
    assert tuple(result.interval("student")) == approx((-26.3, 37.3), abs=0.05)
    assert np.isfinite(tuple(result.interval())).all()
    with pytest.warns(br.DegenerateWarning, match="unbounded"):
        assert tuple(result.interval("studentized")) == (-np.inf, np.inf)


def test_bounded_statistics():
    result = br.bootstrap([1] * 19 + [0], "mean", rng=1)
    assert tuple(result.interval("percentile")) == approx((0.85, 1))
    assert result.interval().method == "wilson"
    assert tuple(result.interval()) == approx((0.7639, 0.9911), abs=1e-4)
    assert tuple(br.bootstrap(np.zeros(40, dtype=bool), np.mean).interval()) == approx((0, 0.0876), abs=1e-4)
    clustered = br.bootstrap([1] * 14 + [0, 1, 0, 0, 0, 1, 0, 1], "mean", cluster=np.arange(22) % 6, rng=1)
    assert 0 <= clustered.interval().low < clustered.interval().high <= 1


@pytest.mark.parametrize("statistic", [np.max, max, "quantile(1)", np.min])
def test_sample_extremes(statistic):
    with pytest.warns(br.DegenerateWarning, match=r"6[4-7]\.\d% of the replicates equal .* cannot cover"):
        br.bootstrap([2.3, 4.1, 5.6, 7.2, 8.8, 9.4, 11.9, 13.5], statistic, rng=1)


def test_large_offset():
    x = 1e9 + np.array([1, 4, 2, 8, 5, 7, 3, 6, 9, 12]) / 8
    y = 1e9 + np.array([2, 3, 1, 9, 4, 8, 5, 5, 7, 11]) / 8
    variance, correlation = (
        br.bootstrap(x, "var", rng=1),
        br.bootstrap((x, y), "correlation", paired=True, rng=1),
    )
    assert (variance.estimate, correlation.estimate) == approx((0.1807292, 0.9222578))
    assert tuple(variance.interval("bca")) == (approx(0.090, abs=0.005), approx(0.376, abs=0.025))
    assert tuple(correlation.interval("bca")) == (approx(0.782, abs=0.02), approx(0.980, abs=0.003))
    assert br.permutation_test((x[:7], y[3:]), "mean", alternative="greater").pvalue == approx(150 / 3432)


def test_a_huge_outlier_does_not_cancel_the_rest():
    x = np.array([1.0, 2, 4, 7, 11, 1e12])
    assert br.jackknife(x, "var").values[-1] == approx(np.var(x[:-1], ddof=1))
    replicates = (
        br.bootstrap(x, statistic, n_resamples=500, rng=1).replicates
        for statistic in (np.var, lambda x: x.var())
    )
    assert_allclose(*replicates, rtol=1e-9)


def test_a_rare_category_is_counted_and_left_out():
    level = np.repeat(list("abc"), [9, 9, 2])
    table = pd.DataFrame(
        {"level": level, "y": np.repeat([10, 12, 15], [9, 9, 2]) + (7 * np.arange(20) % 11 - 5) / 10}
    )

    def third_less_first(level, y):
        return sum(y[level == "c"].tolist()) / int(np.sum(level == "c")) - y[level == "a"].mean()

    with pytest.warns(br.DegenerateWarning, match="strata="):
        result = br.bootstrap(table, third_less_first, value=["level", "y"], rng=1)
    assert result.n_failed / 9999 == approx(0.122, abs=0.013)
    assert (result.estimate, result.se) == approx((4.822, 0.19), abs=0.01)
    assert tuple(result.interval("percentile")) == approx((4.47, 5.18), abs=0.03)


def test_series_are_matched_by_label():
    x = pd.Series([12, 15, 11, 19, 14, 17, 13, 18], list("abcdefgh"))
    y = pd.Series([13, 17, 12, 22, 16, 18, 15, 20], list("abcdefgh"))
    assert br.bootstrap((x, y[::-1]), "correlation", paired=True, rng=1).estimate == approx(0.986, abs=0.001)
    with pytest.raises(br.InputError, match="missing member"):
        br.bootstrap((x, y.rename({"a": "z"})), "correlation", paired=True)
    strata = pd.Series(list("uuuvvvvv"), x.index)
    assert br.jackknife(x, "mean", strata=strata[::-1]).se == br.jackknife(x, "mean", strata=strata).se


def test_small_integers_do_not_wrap():
    first, second = np.array([[195, 184, 212, 153, 161, 204], [200, 180, 220, 150, 170, 210]], dtype=np.uint8)
    table = pd.DataFrame({"a": first, "b": second})
    for result in (
        br.bootstrap((first, second), "mean", paired=True, rng=1),
        br.bootstrap((first, second), lambda a, b: (b - a).mean(), paired=True, rng=1),
        br.bootstrap(
            table, lambda d: (d["b"].to_numpy() - d["a"].to_numpy()).mean(), n_resamples=3000, rng=1
        ),
    ):
        assert (result.estimate, result.se) == (approx(3.5), approx(2.09, abs=0.1))
    flips = br.permutation_test(np.array([3, 5, 2, 7, 4, 6], dtype=np.uint8), alternative="greater")
    assert flips.pvalue == 1 / 64


def test_large_n_needs_little_memory():
    values = 7919 * np.arange(100_000) % 1000 / 1000
    br.bootstrap(values[:100], "mean", rng=1).interval("bca")
    tracemalloc.start()
    result = br.bootstrap(values, "mean", rng=1, workers=2)
    low, high = result.interval("bca")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.estimate, result.se) == (approx(0.4995), approx(0.000913, rel=0.03))
    assert (low, high) == approx((0.4995 - 1.96 * 0.000913, 0.4995 + 1.96 * 0.000913), abs=1.5e-4)
    assert peak < 50e6


def test_fewer_replicates_than_rows():
    result = br.bootstrap((np.arange(1, 601) / 100) ** 2, "mean", n_resamples=499, rng=1)
    assert result.acceleration == approx(0.0043409, rel=1e-4)
    interval = result.interval("bca")
    assert np.all(np.abs(np.subtract(tuple(interval), (11.19, 12.91))) < 4 * np.array(interval.mc_error))


def test_two_sided_doubles_the_smaller_tail():
    assert br.permutation_test(([1, 2, 3, 4, 5, 6, 8, 10], [9, 14, 30]), "mean").pvalue == approx(4 / 165)
