import arviz
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.resampling.jackknife import leaving_out
from tests.helpers import figure_text

X, Y = np.random.default_rng(0).gamma(2, size=(2, 30))
METHODS = ("normal", "basic", "percentile", "bc", "bca", "studentized")


@pytest.mark.parametrize("method", ["basic", "percentile", "bca"])
def test_scipy_gives_the_same_limits_from_our_replicates(method):
    def statistic(a, b):
        return b.std() / a.std()

    ours = br.bootstrap((X[:11], Y), statistic, rng=1)
    seen = type("Seen", (), {"bootstrap_distribution": ours.replicates})
    theirs = stats.bootstrap((X[:11], Y), statistic, n_resamples=0, bootstrap_result=seen, method=method)
    interval = ours.interval(method)
    # The two interpolate between order statistics differently, which is worth less than the Monte Carlo
    # error.
    assert np.all(np.abs(np.subtract(tuple(interval), theirs.confidence_interval)) < interval.mc_error)


@pytest.mark.parametrize("method", METHODS)
def test_the_monte_carlo_error_is_the_spread_between_seeds(method):
    intervals = [br.bootstrap(X, "mean", n_resamples=1999, rng=seed).interval(method) for seed in range(200)]
    spread = np.std([tuple(interval) for interval in intervals], axis=0)
    # An SD from 200 runs has a relative error of 5%.
    assert_allclose(np.mean([interval.mc_error for interval in intervals], axis=0), spread, rtol=0.2)


@pytest.mark.parametrize("method", ["auto", *METHODS, "student"])
def test_one_sided_limits_and_several_levels(method):
    result = br.bootstrap(X, "mean", rng=1)
    narrow, wide = result.interval(method, [0.9, 0.99])
    assert wide.low < narrow.low < narrow.high < wide.high
    assert tuple(result.interval(method, alternative="greater")) == approx((narrow.low, np.inf))
    assert tuple(result.interval(method, alternative="less")) == approx((-np.inf, narrow.high))


@pytest.mark.parametrize(
    ("data", "statistic", "options", "method", "detail"),
    [
        ((X, Y), np.mean, {}, "studentized", ""),
        ((X, Y), "slope", {"paired": True}, "percentile", "expanded tails"),
        ((X, Y), "slope", {"paired": True, "scheme": "wild"}, "studentized", ""),
        (X, "sd", {}, "studentized", "log scale"),
        ((X, Y), "sd", {"contrast": "ratio"}, "studentized", "log scale"),
        ((X, Y), "correlation", {"paired": True}, "percentile", "expanded tails"),
        (X, "median", {}, "bca", "expanded tails"),
        (X, "mean", {"scheme": "stationary"}, "percentile", "expanded tails"),
        (X, "median", {"scheme": "smoothed"}, "percentile", "expanded tails"),
        ((X > 2, Y > 2), "mean", {}, "newcombe", ""),
    ],
)
def test_the_default_method(data, statistic, options, method, detail):
    interval = br.bootstrap(data, statistic, **options, rng=1).interval()
    assert (interval.method, interval.detail, interval.kind, interval.level) == (
        method,
        detail,
        "confidence",
        0.95,
    )


def test_expanded_tails_follow_students_t():
    result = br.bootstrap(X[:10], "mean", rng=1)
    tail = stats.norm.cdf(np.sqrt(10 / 9) * stats.t.ppf(0.025, 9))
    assert tuple(result.interval("percentile", expand=True)) == approx(
        tuple(result.interval("percentile", 1 - 2 * tail))
    )


def test_newcombes_published_examples():
    def ones(k, n):
        return np.arange(n) < k

    assert tuple(br.bootstrap((ones(48, 80), ones(56, 70)), "mean").interval()) == approx(
        (0.0524, 0.3339), abs=1e-4
    )
    assert tuple(br.bootstrap((ones(0, 20), ones(0, 10)), "mean").interval()) == approx(
        (-0.1611, 0.2775), abs=1e-4
    )
    # Of 50 pairs, 36 are both positive, 12 and 2 are discordant, and none is both negative.
    pairs = np.repeat([[1, 0, 1], [1, 1, 0]], [36, 12, 2], axis=1)
    assert tuple(br.bootstrap(tuple(pairs), "mean", paired=True).interval()) == approx(
        (0.0569, 0.3404), abs=1e-4
    )


def test_a_ratio_of_proportions_excludes_one_just_when_their_difference_excludes_zero():
    samples = (np.arange(40) < 3, np.arange(50) < 14)
    with pytest.warns(br.DegenerateWarning, match="infinite"):
        ratio = br.bootstrap(samples, "mean", contrast="ratio", rng=1)
    difference = br.bootstrap(samples, "mean", rng=1)
    for level in np.linspace(0.9, 0.9999, 30):
        assert (ratio.interval(level=level).low > 1) == (difference.interval(level=level).low > 0)


def test_three_sources_of_the_standard_error_agree():
    formula = br.bootstrap((X, Y), "mean", n_resamples=1999, rng=1).interval()
    given = br.bootstrap(
        (X, Y), lambda x: x.mean(), variance=lambda x: stats.sem(x) ** 2, n_resamples=1999, rng=1
    )
    assert tuple(given.interval()) == approx(tuple(formula))
    nested = br.bootstrap((X, Y), "trimmed_mean(0)", n_resamples=1999, n_inner=400, rng=1).interval(
        "studentized"
    )
    assert nested.detail == "nested bootstrap"
    assert tuple(nested) == approx(tuple(formula), abs=0.05 * (formula.high - formula.low))


@pytest.mark.parametrize("strata", [None, np.arange(1500) % 3, np.arange(1500) // 3])
def test_random_parts_give_nearly_the_exact_acceleration(strata):
    x = np.random.default_rng(1).lognormal(size=1500)
    assert len(x) > leaving_out._EXACT_UP_TO[False]
    exact, grouped = (
        br.bootstrap(x, s, strata=strata, n_resamples=200, rng=1).acceleration
        for s in ("mean", lambda x: x.mean())
    )
    assert grouped == approx(exact, abs=0.006)


def test_the_default_covers_where_the_percentile_does_not():
    samples = np.random.default_rng(0).lognormal(size=(1000, 10))
    results = [br.bootstrap(x, "mean", n_resamples=999, rng=k) for k, x in enumerate(samples)]
    default, percentile = (
        np.mean([low < np.exp(0.5) < high for low, high in (r.interval(m) for r in results)])
        for m in ("auto", "percentile")
    )
    # An independent study found 90.5% and 79.8%. The bounds are 3.3 standard errors of the difference.
    assert (default, percentile) == (approx(0.905, abs=0.038), approx(0.798, abs=0.052))


def test_the_jackknife_of_a_mean_is_exact():
    series = pd.Series(X, index=np.arange(30)[::-1] + 100)
    result = br.jackknife(series, "mean")
    assert_allclose(result.pseudo_values, X)
    assert list(result.units) == list(series.index)
    assert tuple(result.interval()) == approx(stats.ttest_1samp(X, 0).confidence_interval())
    assert br.jackknife(X, np.var).corrected == approx(X.var(ddof=1))
    welch = stats.ttest_ind(Y[:9], X, equal_var=False).confidence_interval()
    assert tuple(br.jackknife((X, Y[:9]), "mean").interval()) == approx(welch)
    group = np.arange(30) % 2
    deviations = (X - pd.Series(X).groupby(group).transform("mean")) * (2 * group - 1)
    assert_allclose(br.jackknife(X, "mean", group=group, strata=np.arange(30) * 0).influence, deviations)


def test_delete_d():
    assert br.jackknife(X[:12], "mean", delete=4).se == approx(stats.sem(X[:12]))
    assert br.jackknife(X[:12], np.var, delete=4).corrected == approx(X[:12].var(ddof=1))
    assert br.jackknife(X, "mean", delete=10, rng=1).se == approx(stats.sem(X), rel=0.03)
    with pytest.warns(br.DegenerateWarning, match="delete=6"):
        br.jackknife(X, "median")


def test_a_posterior_answers_from_its_draws():
    posterior = br.bayesian_bootstrap((X, Y), "mean", contrast="ratio", rng=1)
    draws = posterior.draws[0]
    assert posterior.probability(above=1, below=1.2) == np.mean((draws > 1) & (draws < 1.2))
    assert tuple(posterior.interval()) == approx(np.quantile(draws, [0.025, 0.975], method="weibull"))
    ordered = np.sort(draws)
    assert np.ptp(tuple(posterior.interval("hdi"))) == approx((ordered[9500:] - ordered[:500]).min())
    assert arviz.summary(posterior.to_arviz(), kind="stats", round_to="none")["mean"].item() == approx(
        posterior.mean
    )
    assert posterior.interval().kind == "credible"


@pytest.mark.parametrize(
    "method", [br.bootstrap, br.bayesian_bootstrap, br.jackknife, br.permutation_test, br.bootstrap_test]
)
@pytest.mark.parametrize("labels", [["$\\a", "<i>$"], ["$\\a", "<i>$", "_c"]])
def test_every_result_shows_itself_with_labels_as_text(method, labels):
    result = method(pd.DataFrame({"x": X, "g": np.resize(labels, 30)}), "mean", value="x", group="g", rng=1)
    assert "<i>$ - $\\a" in repr(result)
    assert "<i>" not in result._repr_html_()
    assert any("<i>$ - $\\a" in text for text in figure_text(result.plot()))
    if method in (br.bootstrap, br.bayesian_bootstrap):
        assert any("95%" in text for text in figure_text(result.plot("intervals")))


def test_the_sandwich_is_the_same_along_units_as_along_replicates():
    strata = np.repeat(np.arange(4), [2, 7, 31, 50])
    x = np.random.default_rng(0).lognormal(size=90)

    def variance(x):
        return sum(np.sum(strata == h) * x[strata == h].var(ddof=1) for h in range(4)) / 90**2

    options = {"strata": strata, "n_resamples": 200, "rng": 1}
    by_formula, by_hand = (br.bootstrap(x, "mean", variance=given, **options) for given in (None, variance))
    assert tuple(by_formula.interval()) == approx(tuple(by_hand.interval()))


def test_each_group_gets_the_same_default():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["x", "y"])
    result = br.bootstrap(
        table, "correlation", value=["x", "y"], group=np.arange(60) % 3, contrast=None, rng=1
    )
    assert result.interval().method == "percentile"


@pytest.mark.parametrize("method", [br.bootstrap, br.jackknife, br.bayesian_bootstrap])
def test_a_summary_holds_the_intervals_that_are_asked_for(method):
    result = method((X, Y, X + Y), "mean", rng=1)
    table = result.summary(level=[0.8, 0.9], alternative="greater")
    intervals = result.interval(level=[0.8, 0.9], alternative="greater")
    assert table["low"].equals(pd.concat(interval.low for interval in intervals))
    assert table["level"].tolist() == [0.8, 0.8, 0.9, 0.9]
    assert (table["high"] == np.inf).all()


def test_a_ratio_of_proportions_has_the_reciprocal_limits_the_other_way_round():
    first, second = np.arange(80) < 20, np.arange(100) < 45
    one, other = (
        br.bootstrap(samples, "mean", contrast="ratio", n_resamples=99, rng=1).interval()
        for samples in ((first, second), (second, first))
    )
    assert (one.low, one.high) == approx((1 / other.high, 1 / other.low))
    # Katz's interval on the log scale is near it at these sizes.
    reach = 1.96 * np.sqrt(1 / 20 - 1 / 80 + 1 / 45 - 1 / 100)
    assert tuple(one) == approx(1.8 * np.exp([-reach, reach]), rel=0.03)


def test_the_corrected_plug_in_variance_is_nearly_the_unbiased_one():
    result = br.bootstrap(X[:10], lambda x, axis: x.var(axis), n_resamples=40_000, rng=1)
    assert result.corrected == approx(1.1 * X[:10].var(), abs=4 * result.se / 200)


def test_a_probability_on_one_side():
    posterior = br.bayesian_bootstrap(X - X.mean() + 0.1, "mean", draws=500, rng=1)
    assert 0.1 < posterior.probability(below=0) == np.mean(posterior.draws < 0)
    assert posterior.probability(above=0) == approx(1 - posterior.probability(below=0))


@pytest.mark.parametrize(("statistic", "power"), [("var", 1), ("sd", 0.5)])
def test_the_f_interval_of_a_ratio_of_spreads(statistic, power):
    found = br.bootstrap((X[:12], Y), statistic, contrast="ratio", n_resamples=99, rng=1).interval("f")
    limits = Y.var(ddof=1) / X[:12].var(ddof=1) / stats.f(29, 11).ppf([0.975, 0.025])
    assert tuple(found) == approx(limits**power)


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
def test_five_values_cannot_bound_a_median():
    assert tuple(br.bootstrap(X[:5], "median", n_resamples=99, rng=1).interval("order")) == (-np.inf, np.inf)
