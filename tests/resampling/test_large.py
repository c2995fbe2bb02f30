"""Shortcuts for large data give the sampling distribution that plain resampling gives."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.core.declare import declare
from bayesresample.core.design import Counted
from bayesresample.models import glm, large_posterior, samples
from bayesresample.resampling import buckets, shortcuts
from bayesresample.resampling.binding import bind
from bayesresample.resampling.statistics import smooth

RNG, N = np.random.default_rng(0), 12_000
TABLE = pd.DataFrame({"x": RNG.lognormal(2, 0.5, N), "g": np.arange(N) % 3 == 0, "h": np.arange(N) % 5})
TABLE = TABLE.assign(
    y=TABLE["x"] + 30 * TABLE["h"] + RNG.standard_t(4, N), id=np.arange(N) // 2, w=RNG.uniform(1, 4, N)
)
TABLE = TABLE.assign(
    hit=RNG.random(N) < 0.02 * TABLE["x"] ** 0.5, grade=RNG.integers(1, 6, N), side=np.arange(N) % 2
)
TABLE = TABLE.assign(site=np.arange(N) % 300, few=np.minimum(np.arange(N)[::-1] // 30, 2))
TABLE["family"] = np.arange(N) * 2 // 3
TABLE = TABLE.sort_values("y")  # Buckets must not follow the order of the rows.
B = 3000


@pytest.fixture(autouse=True)
def smaller_data_count_as_large(monkeypatch):
    monkeypatch.setattr(shortcuts, "LARGE", 2000)
    monkeypatch.setattr(shortcuts, "bucket_count", lambda total: 1000)


def check_alike(quick, plain):
    """1,000 buckets give an SD to 2.2%, and 3,000 replicates to 1.3%. 10% is 3.4 times their joint error."""
    assert_allclose(quick.std(axis=0), plain.std(axis=0), rtol=0.1)
    assert np.all(np.abs(quick.mean(axis=0) - plain.mean(axis=0)) < 0.15 * plain.std(axis=0))


CASES = [
    ("buckets", "mean", {"value": "y"}),
    ("buckets", "sd", {"value": "y", "group": "g", "contrast": "ratio"}),
    ("buckets", "mean", {"value": ["x", "y"], "strata": "h"}),
    ("buckets", "total", {"value": "y", "weights": "w", "group": "g"}),
    ("buckets", "ratio", {"value": ["x", "y"], "cluster": "id", "group": "g"}),
    ("buckets", "mean", {"value": "y", "group": "side", "pair": "id"}),
    ("buckets", "rmse", {"value": ["y", "x", "w"]}),
    ("counts", "mean", {"value": "hit", "group": "g"}),
    ("counts", "spearman", {"value": ["grade", "h"], "strata": "g"}),
    ("order statistics", "quantile(0.7)", {"value": "y", "group": "g"}),
    ("merged", "median", {"value": "x", "weights": "w", "group": "g"}),
    ("merged", "quantile(0.9)", {"value": "y", "strata": "h"}),
    ("merged", "median", {"value": "x", "cluster": "id", "group": "g", "frequency": "grade"}),
    ("merged", "quantile(0.3)", {"value": "y", "cluster": "site", "weights": "w"}),
    ("merged", "median", {"value": "x", "group": "side", "pair": "id", "contrast": "difference"}),
]


@pytest.mark.parametrize(("way", "statistic", "options"), CASES)
def test_both_bootstraps(way, statistic, options):
    quick, plain = (
        br.bootstrap(TABLE, statistic, **options, n_resamples=B, shortcut=s, rng=1) for s in (True, False)
    )
    assert way in quick.shortcut and way in repr(quick) and plain.shortcut is None
    assert_allclose(quick.estimate, plain.estimate, rtol=1e-9)
    check_alike(quick.replicates, plain.replicates)
    assert quick.interval().method == plain.interval().method
    assert np.all(
        np.abs(np.subtract(tuple(quick.interval()), tuple(plain.interval()))) < 0.4 * np.array(plain.se)
    )
    quick, plain = (
        br.bayesian_bootstrap(TABLE, statistic, **options, draws=B, shortcut=s, rng=1) for s in (True, False)
    )
    assert way in quick.notes[-1]
    check_alike(quick.draws[0], plain.draws[0])


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
@pytest.mark.parametrize("probability", [0, 0.31, 0.5, 1])
def test_order_statistics_have_exactly_the_bootstraps_law(probability, monkeypatch):
    monkeypatch.setattr(shortcuts, "LARGE", 0)
    x, statistic = TABLE["x"][:12], br.quantile(probability)
    quick, plain = (br.bootstrap(x, statistic, n_resamples=30_000, shortcut=s, rng=1) for s in (True, False))
    assert stats.ks_2samp(quick.replicates.round(9), plain.replicates.round(9), method="asymp").pvalue > 0.001
    assert (quick.estimate, quick.acceleration) == approx((plain.estimate, plain.acceleration))
    quick, plain = (
        br.bayesian_bootstrap(x, statistic, draws=30_000, shortcut=s, rng=1) for s in (True, False)
    )
    assert stats.ks_2samp(quick.draws[0], plain.draws[0], method="asymp").pvalue > 0.001


@pytest.mark.parametrize(
    ("way", "statistic", "options"),
    [
        ("buckets", None, {"value": "x", "group": "side"}),
        ("buckets", "mean", {"value": "x", "group": "g", "null_value": 0.1}),
        ("buckets", None, {"value": "x", "group": "side", "pair": "id"}),
        ("buckets", "sd", {"value": "x", "group": "side", "pair": "id", "contrast": "difference"}),
        ("counts", None, {"value": "hit", "group": "h", "strata": "g"}),
        ("the rest", None, {"value": "x", "group": "few"}),
        ("the rest", "sd", {"value": "x", "group": TABLE["few"] == 0}),
        ("bins", "median", {"value": "x", "group": "g"}),
        ("buckets", "median", {"value": "x", "group": TABLE["id"] % 2, "cluster": "id"}),
        ("buckets", "quantile(0.8)", {"value": "y", "group": TABLE["family"] < 3502, "cluster": "family"}),
        ("extreme", "correlation", {"value": ["x", "w"]}),
        ("extreme", "slope", {"value": ["w", "y"]}),
        ("extreme", "spearman", {"value": ["grade", "x"]}),
    ],
)
def test_permutation_tests(way, statistic, options):
    quick, plain = (
        br.permutation_test(TABLE, statistic, **options, n_resamples=B, shortcut=s, rng=1)
        for s in (True, False)
    )
    assert way in quick.notes[-1] and quick.statistic == approx(plain.statistic)
    check_alike(quick.null_distribution, plain.null_distribution)
    assert quick.pvalue == approx(plain.pvalue, abs=0.09)


def test_a_distant_groups_own_quantile_survives_the_merging():
    table = TABLE.assign(arm=TABLE["id"] % 2, copies=TABLE["grade"]).eval("x = x + 9 * arm")
    medians = table.loc[table.index.repeat(table["copies"])].groupby("arm")["x"].median()
    design = {"value": "x", "group": "arm", "cluster": "id", "frequency": "copies"}
    result = br.permutation_test(table, "median", **design, n_resamples=99, rng=1)
    assert "buckets" in result.notes[-1]
    assert (result.statistic, result.pvalue) == approx((medians[1] - medians[0], 0.02))


def test_rare_events_that_coincide_have_the_hypergeometric_law():
    """60 and 300 events overlap 1.5 times on average, which is far from normal."""
    x, y = np.arange(N) < 60, (np.arange(N) >= 56) & (np.arange(N) < 356)
    result = br.permutation_test((x, y), "slope", paired=True, alternative="greater", rng=1)
    assert "extreme" in result.notes[-1]
    assert result.pvalue == approx(stats.hypergeom(N, 60, 300).sf(3), abs=0.008)  # 3.3 standard errors


@pytest.mark.parametrize(
    ("formula", "family"),
    [("hit ~ x + rare", "binomial"), ("count ~ x + offset(log(w))", "negative_binomial")],
)
def test_a_posterior_from_few_rows_is_that_of_all(formula, family, monkeypatch):
    """The rare category has 40 rows and 2 events, so its coefficient's posterior is skewed."""
    monkeypatch.setattr(large_posterior, "ROWS", 1500)
    table = TABLE.sort_index()[:5000].eval("rare = index < 40")
    table["hit"] = table["hit"].where(~table["rare"], table.index < 2)
    table["count"] = np.random.default_rng(1).negative_binomial(2, 1 / (1 + table["w"]))
    quick, plain = (
        br.regression(formula, table, family=family, method="posterior", draws=1000, shortcut=s, rng=1)
        for s in (True, False)
    )
    assert "corrected to match" in quick.notes[-1] and not plain.notes
    ours, theirs = (np.quantile(own.draws, [0.025, 0.5, 0.975], axis=(0, 1)) for own in (quick, plain))
    assert np.abs((ours - theirs) / plain.draws.std(axis=(0, 1))).max() < 0.1


def test_a_correction_that_does_not_match_is_not_used():
    def corrected(cubic):
        def exact(points):
            return 3 * points[:, 0] - points[:, 0] ** 2 + cubic * points[:, 0] ** 3

        rng = np.random.default_rng(1)
        return large_posterior.corrected(exact, lambda points: 0 * points[:, 0], np.ones(1), np.eye(1), rng)

    assert corrected(0)(np.array([[2.0], [50.0]])) == approx([2, -2350])
    assert corrected(0.02) is None


def test_sums_by_chunks_are_those_of_the_whole(monkeypatch):
    def results():
        design = {"weights": "w", "n_resamples": 9, "rng": 1}
        fit = br.regression("y ~ x + g + offset(h)", TABLE, frequency="grade", cluster="id", **design)
        ratio = br.jackknife(TABLE, "correlation", value=["x", "y"], cluster="id", weights="w")
        return [*fit.estimate, *fit.model_se, *fit.fit_statistics, ratio.estimate, ratio.se]

    whole = results()
    monkeypatch.setattr(glm, "_CHUNK", 700)
    monkeypatch.setattr(smooth, "_CHUNK", 700)
    assert results() == approx(whole, rel=1e-9)


@pytest.mark.parametrize("n", [5001, 6000])
def test_a_normal_model_of_many_rows_has_students_interval(n):
    x = TABLE["y"].sort_index()[:n]
    drawn = samples.model_draws(bind(declare(x), "mean"), "normal", "default", 1, False).values
    assert drawn.mean() == approx(x.mean(), abs=0.04 * x.sem())
    assert drawn.std() == approx(x.sem(), rel=0.03)
    three = samples._with_same_moments(Counted(x.to_numpy(), None))
    assert (three.size, three.mean(), three.variance) == approx((n, x.mean(), x.var()), rel=1e-12)


def test_the_bootstrap_test():
    quick, plain = (
        br.bootstrap_test(TABLE, value="x", group="g", n_resamples=B, shortcut=s, rng=1)
        for s in (True, False)
    )
    assert "buckets" in quick.notes[-1] and quick.statistic == approx(plain.statistic)
    check_alike(quick.null_distribution, plain.null_distribution)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {}),
        ("y ~ x", {"strata": "h", "weights": "w"}),
        ("hit ~ log(x)", {"family": "binomial", "cluster": "id"}),
        ("y ~ x", {"cluster": TABLE["id"] // 15}),
    ],
)
def test_regressions(formula, options):
    quick, plain = (
        br.regression(formula, TABLE, **options, n_resamples=B, shortcut=s, rng=1) for s in (True, False)
    )
    assert "first order" in quick.shortcut
    assert_allclose(quick.estimate, plain.estimate, rtol=1e-8)
    check_alike(quick.replicates, plain.replicates)
    ours, theirs = (own.predict({"x": 5, "g": True}).iloc[0] for own in (quick, plain))
    assert ours[["low", "high"]].tolist() == approx(
        theirs[["low", "high"]].tolist(), abs=0.1 * (theirs["high"] - theirs["low"])
    )


def test_a_coefficient_that_rests_on_a_few_rows_is_refitted():
    table = TABLE.assign(rare=np.arange(N) % 600 == 0)
    assert br.regression("y ~ x + rare", table, n_resamples=99, rng=1).shortcut is None


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
def test_so_is_one_that_fits_a_single_cluster_exactly():
    table = TABLE.assign(village=TABLE["id"] // 15).eval("treated = village == 0")
    fit = br.regression("y ~ x + treated", table, cluster="village", n_resamples=199, rng=1)
    assert fit.shortcut is None and fit.n_failed > 40


@pytest.mark.parametrize("probability", [0.02, 0.5, 0.97])
def test_merging_distant_rows_changes_no_replicate(probability, monkeypatch):
    """With a bucket for each cluster, the same clusters are drawn. One of them holds a tenth of the rows."""
    monkeypatch.setattr(shortcuts, "bucket_count", lambda total: N)
    monkeypatch.setattr(buckets, "child_generator", lambda *_: SimpleNamespace(shuffle=lambda labels: None))
    options = {"value": "y", "cluster": np.maximum(np.arange(N) // 20, 60), "weights": "w", "rng": 1}
    quick, plain = (
        br.bootstrap(TABLE, br.quantile(probability), **options, n_resamples=500, shortcut=s)
        for s in (True, False)
    )
    assert "merged" in quick.shortcut
    assert_allclose(quick.replicates, plain.replicates)
