"""What each scheme draws. Simulated checks have false-alarm rates of 0.1% or less."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import signal, stats

import bayesresample as br
from bayesresample.core import random_kernels
from bayesresample.resampling.bootstrap.block_length import optimal_length

pytestmark = pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
X = np.random.default_rng(0).gamma(3, size=40)


def rows(n, **options):
    return br.bootstrap(
        np.arange(n), lambda x: x, **{"n_resamples": 4000, "rng": 1} | options
    ).replicates.astype(int)


def test_the_generator_is_splitmix64():
    assert [random_kernels._bits(np.uint64(1234567), k) for k in range(2)] == [
        6457827717110365317,
        3203168211198807973,
    ]


def test_draws_have_no_bias_even_where_a_quarter_of_the_words_must_be_rejected():
    out, limit = np.empty((1, 30_000), np.intp), 3 * 2**30
    words = random_kernels.word_buffer()
    random_kernels.draw_units(
        np.uint64(1), 0, np.array([0, limit]), np.array([0, 30_000]), 0, words, out, False
    )
    # Without rejection, multiples of three would come half of the time.
    assert stats.chisquare(np.bincount(out[0] % 3)).pvalue > 0.001


def test_exponentials_are_the_logarithms_of_the_stream():
    key, out = np.uint64(5), np.empty(2000)
    random_kernels.draw_exponentials(key, 10, out)
    uniforms = [(random_kernels._bits(key, 10 + k) >> 11 | 1) / 2**53 for k in range(2000)]
    assert_allclose(out, -np.log(uniforms), rtol=2e-12)


def test_normals_are_those_of_box_and_muller():
    key, uniforms, out = np.uint64(5), np.empty(4000), np.empty(2000)
    random_kernels.draw_uniforms(key, 20, uniforms)
    random_kernels.draw_normals(key, 10, out)
    assert_allclose(
        out, np.sqrt(-2 * np.log(uniforms[1::2])) * np.sin(np.pi * (uniforms[::2] - 0.5)), atol=1e-11
    )
    assert stats.kstest(out, "norm").pvalue > 0.001


@pytest.mark.parametrize("n", [2, 3, 50])
def test_balanced_resamples_vary_as_ordinary_ones_do(n):
    counts = (rows(n, scheme="balanced", n_resamples=40_000) == 0).sum(axis=1).clip(max=2)
    chances = [*stats.binom.pmf([0, 1], n, 1 / n), stats.binom.sf(1, n, 1 / n)]
    assert stats.chisquare(np.bincount(counts), 40_000 * np.array(chances)).pvalue > 0.001
    assert stats.pearsonr(counts[1:], counts[:-1]).pvalue > 0.001


def test_shuffles_have_no_bias_where_words_must_be_rejected():
    words, limits, drawn = random_kernels.word_buffer(), np.full(500, 3 * 2**30, np.uint32), []
    for position in range(0, 30_000, 500):
        random_kernels._fill_below_each(words, np.uint64(1), position, limits)
        drawn.append(words[1][:500] % 3)
    assert stats.chisquare(np.bincount(np.ravel(drawn))).pvalue > 0.001


@pytest.mark.parametrize("scheme", ["moving", "circular", "stationary"])
def test_blocks_run_on_in_a_long_series_and_are_counted_as_they_are_listed(scheme):
    options = {"scheme": scheme, "block_length": 100, "n_resamples": 300, "rng": 1}
    drawn = rows(1300, **options)
    breaks = np.diff(drawn) % 1300 != 1
    assert breaks[:, 511].mean() < 0.04
    assert breaks.sum(axis=1).mean() == approx(12.99 if scheme == "stationary" else 12, abs=0.7)
    assert_allclose(br.bootstrap(np.arange(1300), "mean", **options).replicates, drawn.mean(axis=1))


@pytest.mark.parametrize("scheme", ["ordinary", "balanced"])
def test_successive_draws_are_uniform_and_independent(scheme):
    drawn = rows(7, scheme=scheme).ravel()
    assert stats.chisquare(np.bincount(7 * drawn[::2] + drawn[1::2])).pvalue > 0.001


def test_strata_keep_their_sizes_and_balance_is_exact():
    strata = np.repeat([0, 1, 2], [3, 5, 2])
    for scheme in ("stratified", "balanced"):
        drawn = rows(10, scheme=scheme, strata=strata)
        assert (strata[drawn] == strata).all()
    assert_array_equal(np.bincount(drawn.ravel()), 4000)


def test_clusters_come_whole():
    cluster = np.array([2, 0, 1, 2, 0, 2, 3, 4])
    counts = br.bootstrap(
        np.arange(8), lambda x: np.bincount(x.astype(int), minlength=8), cluster=cluster, rng=1
    ).replicates
    assert (counts[:, [0, 0, 1]] == counts[:, [3, 5, 4]]).all()
    assert (counts[:, [0, 1, 2, 6, 7]].sum(axis=1) == 5).all()


def test_blocks_are_runs_of_the_right_length():
    moving, circular = (
        rows(20, scheme=scheme, block_length=5).reshape(-1, 5) for scheme in ("moving", "circular")
    )
    assert (np.diff(moving) == 1).all()
    assert (np.diff(circular) % 20 == 1).all()
    assert (set(moving[:, 0]), set(circular[:, 0])) == (set(range(16)), set(range(20)))
    continued = np.diff(rows(50, scheme="stationary", block_length=5)) % 50 == 1
    assert continued.mean() == approx(4 / 5 + 1 / 5 / 50, abs=0.004)


@pytest.mark.parametrize("scheme", ["moving", "circular", "stationary"])
def test_automatic_blocks_recover_the_error_of_an_autoregression(scheme):
    series = signal.lfilter([1], [1, -0.6], np.random.default_rng(1).normal(size=30_000))
    result = br.bootstrap(series, "mean", scheme=scheme, n_resamples=999, rng=1)
    assert result.se == approx(1 / 0.4 / np.sqrt(30_000), rel=0.15)
    # The best length of an AR(1) is known. Its estimate has an SD of about an eighth.
    best = (2 * 0.6 / (1 - 0.6**2)) ** (2 / 3) * (30_000 * (1 if scheme == "stationary" else 1.5)) ** (1 / 3)
    assert optimal_length(series, scheme == "stationary") == approx(best, rel=0.4)


def test_the_block_length_follows_the_statistic():
    rng = np.random.default_rng(2)
    returns = rng.normal(size=3000) * np.exp(signal.lfilter([0.15], [1, -0.95], rng.normal(size=3000)))
    mean, sd, same = (
        br.bootstrap(returns, s, scheme="circular", n_resamples=9).block_length
        for s in ("mean", "sd", lambda x: x.std())
    )
    assert 5 * mean < sd == same


def test_smoothing_keeps_the_variance_and_breaks_ties():
    result = br.bootstrap(X, lambda x: x, scheme="smoothed", bandwidth=1.0, n_resamples=2000, rng=1)
    assert len(np.unique(result.replicates)) == result.replicates.size
    assert (result.replicates.mean(), result.replicates.var()) == approx((X.mean(), X.var()), rel=0.025)


@pytest.mark.parametrize("multipliers", ["rademacher", "webb", "mammen"])
def test_wild_variances_are_the_sandwich(multipliers):
    options = {"scheme": "wild", "multipliers": multipliers, "rng": 1}
    cluster = np.arange(40) % 8
    totals = np.bincount(cluster, X - X.mean())
    assert br.bootstrap(X, "mean", cluster=cluster, **options).se == approx(
        np.linalg.norm(totals) / 40, rel=0.03
    )
    x, y = X - X.mean(), X**2
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    slope = br.bootstrap((x, y), "slope", paired=True, **options)
    assert slope.se == approx(np.linalg.norm(x * residuals) / (x @ x), rel=0.03)


@pytest.mark.parametrize(
    "model",
    [
        stats.norm,
        stats.norm(50, 3),
        stats.Normal(mu=1, sigma=2),
        lambda x, rng: rng.normal(x.mean(), 1, len(x)),
    ],
)
def test_under_a_normal_model_the_studentized_interval_is_students(model):
    result = br.bootstrap(X[:8], "mean", scheme="parametric", distribution=model, rng=1)
    interval = result.interval()
    assert np.all(
        np.abs(np.subtract(tuple(interval), tuple(result.interval("student"))))
        < 4 * np.array(interval.mc_error)
    )


def test_a_fitted_family_gives_its_own_standard_error():
    result = br.bootstrap(X, "mean", scheme="parametric", distribution=stats.expon, rng=1)
    assert result.se == approx(X.mean() / np.sqrt(40), rel=0.03)


def test_the_bayesian_bootstrap_has_its_known_posteriors():
    draws = br.bayesian_bootstrap([1] * 3 + [0] * 9, "mean", rng=1).draws
    assert stats.kstest(draws[0], stats.beta(3, 9).cdf).pvalue > 0.001
    posterior = br.bayesian_bootstrap((X[:10], X[10:]), "mean", rng=1)
    assert posterior.se == approx(np.sqrt(X[:10].var() / 11 + X[10:].var() / 31), rel=0.03)
    clustered = br.bayesian_bootstrap(np.repeat(X, 3), "mean", cluster=np.repeat(np.arange(40), 3), rng=1)
    assert_allclose(clustered.draws, br.bayesian_bootstrap(X, "mean", rng=1).draws)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mean", lambda x, weights: x @ weights),
        ("var", lambda x, weights=None: np.cov(x, aweights=weights, ddof=0)),
        ("median", lambda x, weights: np.quantile(x, 0.5, weights=weights, method="inverted_cdf")),
        ("mean", lambda x, axis, weights=None: np.average(x, axis, weights)),
    ],
)
def test_a_callable_gets_the_same_dirichlet_weights(name, function):
    table = pd.DataFrame({"x": X, "g": np.arange(40) % 2})
    assert_allclose(
        *(
            br.bayesian_bootstrap(table, s, value="x", group="g", draws=50, rng=1).draws
            for s in (name, function)
        )
    )
