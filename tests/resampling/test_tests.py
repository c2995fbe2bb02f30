"""Permutation and bootstrap tests. Simulated checks have false-alarm rates of 0.1% or less."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br

pytestmark = pytest.mark.filterwarnings("ignore:With .* arrangements")
X, Y, Z = np.random.default_rng(0).normal(size=(3, 7))


@pytest.mark.parametrize(
    ("samples", "statistic", "options", "function", "kind"),
    [
        ((X, Y[:5]), None, {}, lambda a, b: stats.ttest_ind(b, a, equal_var=False).statistic, "independent"),
        ((X[:3], Y[:2], Z[:2]), None, {}, lambda *g: stats.f_oneway(*g).statistic, "independent"),
        ((X, Y), None, {"paired": True}, lambda a, b: np.mean(b - a), "samples"),
        ((X, Y), lambda a, b: np.median(b - a), {"paired": True}, lambda a, b: np.median(b - a), "samples"),
        ((X[:3], Y[:3], Z[:3]), "f", {"paired": True}, lambda *g: stats.f_oneway(*g).statistic, "samples"),
        ((X[:4], Y[:4]), "correlation", {"paired": True}, lambda a, b: np.corrcoef(a, b)[0, 1], "pairings"),
    ],
)
def test_exact_tests_agree_with_scipy(samples, statistic, options, function, kind):
    ours = br.permutation_test(samples, statistic, **options, alternative="greater")
    theirs = stats.permutation_test(samples, function, permutation_type=kind, alternative="greater")
    assert ours.exact
    assert (ours.statistic, ours.pvalue) == approx((theirs.statistic, theirs.pvalue))
    assert tuple(ours.pvalue_interval()) == (ours.pvalue, ours.pvalue)


def test_sampled_arrangements_are_equally_likely_within_strata():
    design = {"group": list("abcaacb"), "strata": list("uuuuvvv"), "adjust": None}
    values = 2.0 ** np.arange(7)

    def code(a, b, c):
        return a.sum() + 128 * b.sum()

    listed = br.permutation_test(values, code, **design).null_distribution
    assert len(set(listed)) == len(listed) == 12 * 6
    kinds, counts = np.unique(
        br.permutation_test(values, code, **design, exact=False, rng=1).null_distribution, return_counts=True
    )
    assert set(kinds) == set(listed)
    assert stats.chisquare(counts).pvalue > 0.001


def test_clusters_move_whole():
    cluster, group = np.repeat(np.arange(7), 3), np.repeat([0, 0, 0, 1, 1, 1, 1], 3)
    for options, single in (({"group": group}, (X[:3], X[3:])), ({}, X)):
        ours = br.permutation_test(np.repeat(X, 3), "mean", cluster=cluster, **options)
        assert ours.pvalue == approx(br.permutation_test(single, "mean").pvalue)
    ours = br.permutation_test(
        (np.repeat(X, 3), np.repeat(Y, 3)), "correlation", paired=True, cluster=cluster
    )
    assert ours.pvalue == approx(br.permutation_test((X, Y), "correlation", paired=True).pvalue)


def test_shuffling_the_order():
    result = br.permutation_test(
        np.arange(6), lambda x: np.sum(np.diff(x) > 0), scheme="order", alternative="greater"
    )
    assert result.pvalue == 1 / 720


def test_a_sampled_pvalue_counts_the_data_and_carries_its_interval():
    result = br.permutation_test(
        (np.arange(30), np.arange(30) + 100), alternative="greater", n_resamples=999, rng=1
    )
    assert (result.pvalue, result.exact) == (1 / 1000, False)
    assert tuple(result.pvalue_interval()) == approx(tuple(stats.binomtest(0, 999).proportion_ci()))


def test_the_null_value_shifts_the_null():
    for method in (br.permutation_test, br.bootstrap_test):
        assert method(X + 5, null_value=5, rng=1).pvalue == approx(method(X, rng=1).pvalue)
        assert method((X, Y + 5), null_value=5, rng=1).pvalue == approx(method((X, Y), rng=1).pvalue)


def test_max_t_costs_nothing_for_copies_and_holds_the_family_error():
    group = np.arange(20) % 2
    copies = pd.DataFrame({"a": np.arange(20.0) ** 2 + 90 * group}).assign(b=lambda d: 1000 * d["a"])
    result = br.permutation_test(copies, "mean", value=["a", "b"], group=group, alternative="greater", rng=1)
    assert_allclose(result.pvalue, result.unadjusted_pvalue)
    rng, smallest = np.random.default_rng(0), []
    for _ in range(300):
        table = pd.DataFrame(rng.normal(size=(20, 6)) * np.logspace(0, 5, 6))
        result = br.permutation_test(table, "mean", value=list(table), group=group, n_resamples=199, rng=rng)
        assert (result.pvalue >= result.unadjusted_pvalue).all()
        smallest.append(result.pvalue.min())
    assert stats.binomtest(int(np.sum(np.array(smallest) <= 0.2)), 300, 0.2).pvalue > 0.001


@pytest.mark.parametrize("clustered", [False, True])
def test_the_shifted_bootstrap_holds_its_level_with_unequal_spreads(clustered):
    rng, rejected = np.random.default_rng(0), 0
    for _ in range(600):
        values, group = np.r_[rng.normal(0, 3, 10), rng.normal(0, 1, 40)], np.repeat([0, 1], [10, 40])
        rows = np.repeat(np.arange(50), 1 + 2 * clustered)
        options = {
            "group": group[rows],
            "cluster": rows if clustered else None,
            "n_resamples": 399,
            "rng": rng,
        }
        rejected += br.bootstrap_test(values[rows], **options).pvalue <= 0.05
    assert stats.binomtest(rejected, 600, 0.05).pvalue > 0.001


def test_the_default_bootstrap_test_holds_its_level_where_a_small_group_is_skewed():
    rng, pvalues = np.random.default_rng(0), []
    for seed in range(1000):
        samples = (rng.lognormal(size=10), rng.lognormal(size=40))
        pvalues.append(
            [br.bootstrap_test(samples, s, n_resamples=199, rng=seed).pvalue for s in (None, "welch_t")]
        )
    default, textbook = np.transpose(pvalues)
    assert (default >= textbook).all()
    chances = [stats.binom.sf(np.sum(p <= 0.05) - 1, 1000, 0.05) for p in (default, textbook)]
    assert chances[0] > 0.001 > chances[1]


@pytest.mark.parametrize("name", ["correlation", "spearman"])
def test_the_quick_ways_to_test_association_equal_the_general_one(name):
    x, y = np.random.default_rng(1).integers(6, size=(2, 600)) + 1e9
    function = {"correlation": stats.pearsonr, "spearman": stats.spearmanr}[name]
    options = {
        "scheme": "association",
        "paired": True,
        "strata": np.arange(600) % 7,
        "n_resamples": 30,
        "rng": 1,
    }
    ours, general = (
        br.permutation_test((x, y), s, **options) for s in (name, lambda x, y: function(x - 1e9, y - 1e9))
    )
    assert_allclose(ours.null_distribution, general.null_distribution, atol=1e-12)
    assert (ours.statistic, ours.pvalue) == approx((general.statistic, general.pvalue))


@pytest.mark.parametrize("statistic", ["median", lambda x: np.median(x)])
def test_a_test_of_medians_makes_the_medians_equal(statistic):
    skewed = stats.lognorm(1.5).ppf(np.linspace(0.01, 0.99, 199))
    result = br.bootstrap_test((skewed, 2 - skewed), statistic, n_resamples=999, rng=1)
    assert "same median" in result.null or "same statistic" in result.null
    assert result.pvalue > 0.9


def test_contingency_tables():
    assert br.contingency_test([[8, 2], [1, 5]], "fisher").pvalue == approx(
        stats.fisher_exact([[8, 2], [1, 5]]).pvalue
    )
    # Job satisfaction by income (Agresti, 2002), for which R's fisher.test gives 0.7827.
    job = [[1, 3, 10, 6], [2, 3, 10, 7], [1, 6, 14, 12], [0, 1, 9, 11]]
    assert br.contingency_test(job, "fisher", rng=1).pvalue == approx(0.7827, abs=0.017)
    assert br.contingency_test(job, rng=1).statistic == approx(stats.chi2_contingency(job).statistic)
    assert br.contingency_test(job, "g", rng=1).statistic == approx(
        stats.power_divergence(job, stats.contingency.expected_freq(job), axis=None, lambda_=0).statistic
    )


@pytest.mark.parametrize(
    "table",
    [
        [[3, 1, 4], [1, 5, 0], [2, 2, 3]],
        [[30, 45], [60, 52]],
        [[5000, 5100], [5100, 5000]],
        [[50_000, 51_000], [5100, 5000]],
    ],
)
def test_sampled_tables_follow_the_exact_distribution(table):
    exact, sampled = (br.contingency_test(table, exact=exact, rng=1) for exact in (True, False))
    cuts = np.quantile(sampled.null_distribution, [0.2, 0.5, 0.9, 0.99]) + 1e-9
    expected = exact.null_probabilities @ (exact.null_distribution[:, None] < cuts)
    assert np.all(
        np.abs((sampled.null_distribution[:, None] < cuts).mean(axis=0) - expected)
        < 4 * np.sqrt(expected * (1 - expected) / 9999)
    )


@given(arrays(int, st.tuples(st.integers(2, 4), st.integers(2, 3)), elements=st.integers(1, 4)))
def test_tables_are_listed_whenever_they_are_few_enough(table):
    count = len(br.contingency_test(table, exact=True).null_distribution)
    assert br.contingency_test(table, n_resamples=count).exact
    assert not br.contingency_test(table, n_resamples=count - 1).exact


def test_rows_are_counted_into_a_table():
    rows = pd.DataFrame({"outcome": list("yyynnnny"), "arm": list("aaaabbbb")})
    assert br.contingency_test(rows, value="outcome", group="arm").pvalue == approx(34 / 70)


def test_max_t_is_westfall_and_youngs_step_down():
    """The components are nearly tied, so each one's p-value is raised to that of the most extreme."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)))
    group = np.arange(40) % 2
    table = (table - table.groupby(group).transform("mean")) / table.std() + np.outer(
        group, [0.5, 0.49, 0.48]
    )
    result = br.permutation_test(table, "mean", value=[0, 1, 2], group=group, alternative="greater", rng=1)
    scores = stats.zscore(np.vstack([result.statistic, result.null_distribution]))
    order = np.argsort(-scores[0])
    steps = [np.mean(scores[:, order[k:]].max(axis=1) >= scores[0, order[k]]) for k in range(3)]
    assert steps[0] > steps[1] > steps[2]
    assert_allclose(result.pvalue.iloc[order], steps[0])


def test_arrangements_are_counted_within_each_stratum():
    """The second stratum holds only the rarer group, so that its labels run on from those of the first."""
    group, strata = np.array([1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 0]), np.repeat([0, 1, 2], [5, 2, 4])
    result = br.permutation_test(2.0 ** np.arange(11), "mean", group=group, strata=strata, alternative="less")
    assert (
        result.exact
        and len(np.unique(result.null_distribution.round(9))) == len(result.null_distribution) == 10 * 4
    )
