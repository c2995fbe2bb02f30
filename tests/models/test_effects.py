"""Means and effects: against marginaleffects and emmeans, against sums by hand, and on large data."""

import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from scipy.special import expit

import bayesresample as br
from bayesresample.models.effects import averages, large
from bayesresample.models.results import RegressionPosterior
from tests.data.effects import CASES, table_of
from tests.helpers import DATA, figure_text

METHODS = ["case", "jackknife", "bayesian_bootstrap", "parametric", "posterior"]


def trial(n=200, seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"arm": rng.choice(["a", "b", "c"], n), "sex": rng.choice(["f", "m"], n)})
    rows = rows.assign(x=rng.normal(size=n), w=rng.uniform(0.5, 2, n), k=rng.integers(1, 4, n))
    eta = 0.8 * rows["x"] + (rows["arm"] == "b") * (0.7 + 0.5 * rows["x"])
    return rows.assign(
        y=10 + 2 * eta + rng.normal(size=n),
        sick=(rng.logistic(size=n) < eta).astype(int),
        count=rng.poisson(rows["w"] * np.exp(eta / 2)),
        ward=np.arange(n) % 25,
    )


ROWS = trial()


@pytest.mark.parametrize("name", CASES)
def test_real_data_against_marginaleffects(name):
    data, formula, family, weights, term, by, scale = CASES[name]
    known = json.loads((DATA / "effects.json").read_text())[name]
    # Each row comes 200 times, which leaves the jackknife no small-sample excess over the sandwich.
    table = table_of(data).assign(copies=200)
    fit = br.regression(
        formula, table, family=family, weights=weights, frequency="copies", method="jackknife"
    )
    found = fit.effects(term, by, scale, fixed_rows=True) if scale else fit.means(term, by, fixed_rows=True)
    assert_allclose(found.estimate, known["estimate"], rtol=1e-6)
    assert_allclose(found.se * 200**0.5, known["se"], rtol=0.01)


@pytest.mark.parametrize("name", ["means", "means_together", "effects", "effects_together"])
def test_a_flat_posterior_has_the_intervals_of_emmeans(name):
    known = json.loads((DATA / "emmeans.json").read_text())[name]
    cars = table_of("datasets/mtcars")
    fit = br.regression(
        "mpg ~ factor(cyl) + wt", cars, method="posterior", priors="flat", draws=20_000, rng=1
    )
    table = getattr(fit, name.split("_")[0])("cyl").summary(simultaneous="together" in name)
    assert_allclose(table[["estimate", "low", "high"]].T, list(known.values()), atol=0.07)


def risks(rows, coefficients, weights):
    """Of sick ~ arm * x in each arm, (draw, arm)."""
    b, x = np.atleast_2d(coefficients)[..., None], rows["x"].to_numpy()
    etas = [b[:, 0] + b[:, 3] * x + (k > 0) * (b[:, k] + b[:, 3 + k] * x) for k in range(3)]
    return np.average(expit(etas), axis=2, weights=weights).T


def test_each_draw_is_averaged_over_the_rows_of_its_group():
    fit = br.regression("sick ~ arm * x", ROWS, family="binomial", method="posterior", rng=1)
    by_hand = np.stack(
        [risks(own, np.concatenate(fit.draws), None) for _, own in ROWS.groupby("sex")], axis=1
    )
    odds = by_hand / (1 - by_hand)
    for found, expected in [
        (fit.means("arm", "sex"), by_hand),
        (fit.effects("arm", "sex"), by_hand[..., 1:] - by_hand[..., :1]),
        (fit.effects("arm", "sex", "ratio"), by_hand[..., 1:] / by_hand[..., :1]),
        (fit.effects("arm", "sex", "odds ratio"), odds[..., 1:] / odds[..., :1]),
    ]:
        assert isinstance(found, br.Posterior)
        assert_allclose(found.draws.ravel(), expected.ravel(), atol=1e-12)
    assert found.labels == ["b / a, sex = f", "c / a, sex = f", "b / a, sex = m", "c / a, sex = m"]
    assert br.compare(found).settings["null_value"] == 1


def test_a_resample_averages_over_its_own_rows():
    def by_hand(rows):
        fit = br.regression("sick ~ arm * x", rows, family="binomial", weights="w", method="jackknife")
        return risks(rows, fit.estimate, rows["w"])[0]

    options = {"cluster": "ward", "n_resamples": 20, "rng": 1}
    fit = br.regression("sick ~ arm * x", ROWS, family="binomial", weights="w", **options)
    with warnings.catch_warnings(action="ignore"):
        assert_allclose(
            fit.means("arm").replicates, br.bootstrap(ROWS, by_hand, **options).replicates, rtol=1e-6
        )
    assert_allclose(fit.means("arm", fixed_rows=True).replicates, risks(ROWS, fit.replicates, ROWS["w"]))


@pytest.mark.parametrize("method", ["case", "jackknife", "bayesian_bootstrap"])
def test_the_mean_over_all_rows_varies_as_the_plain_mean_does(method):
    """Least squares makes them equal in every resample, which holds only if the rows are resampled too."""
    fit = br.regression("y ~ arm * x", ROWS, method=method, n_resamples=500, draws=500, rng=1)
    own = fit.means("arm", by="arm").se.iloc[[0, 4, 8]]
    assert_allclose(own, ROWS.groupby("arm")["y"].sem(), rtol=0.02 if method == "jackknife" else 0.12)
    assert (fit.means("arm", by="arm", fixed_rows=True).se.iloc[[0, 4, 8]] < 0.7 * own).all()


@pytest.mark.parametrize("method", [*METHODS, "wild", "residual"])
def test_without_interactions_a_gaussian_effect_is_its_coefficient(method):
    fit = br.regression("y ~ arm + x", ROWS, method=method, n_resamples=999, rng=1)
    table = pd.concat([fit.effects("arm").summary(), fit.effects("x").summary()])
    assert list(table.index) == ["b - a", "c - a", "x"]
    columns = ["estimate", "se", "low", "high"]
    assert_allclose(table[columns], fit.summary()[columns].iloc[1:4], rtol=1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_a_poisson_ratio_is_the_exponent_of_its_coefficient(method):
    rows = ROWS.assign(exposure=np.log(ROWS["w"]))
    fit = br.regression(
        "count ~ arm + x", rows, family="poisson", offset="exposure", method=method, n_resamples=999, rng=1
    )
    ratios = [fit.effects(term, scale="ratio") for term in ("arm", "x")]
    assert isinstance(ratios[0], type(fit.result))
    named = "bc" if method == "parametric" else "auto"
    table = pd.concat(own.summary(named) for own in ratios)[["estimate", "low", "high"]]
    assert_allclose(np.log(table), fit.summary(named)[table.columns].iloc[1:], atol=2e-3)
    rate = fit.means("arm", at={"x": 0, "exposure": 0})
    assert_allclose(rate.estimate["a, x = 0, exposure = 0"], np.exp(fit.estimate["Intercept"]), rtol=1e-6)
    assert list(ratios[0].plot("intervals").axes[0].lines[-1].get_xdata()) == [1, 1]
    assert_frame_equal(pickle.loads(pickle.dumps(rate)).summary(), rate.summary())


@settings(max_examples=10)
@given(st.integers(0, 999), st.sampled_from(["arm", "x"]), st.sampled_from([None, "sex", ["sex", "k"]]))
def test_frequencies_and_trials_count_as_their_rows(seed, term, by):
    rows = trial(150, seed).assign(yes=lambda t: t["k"] * t["sick"], no=lambda t: t["k"] * (1 - t["sick"]))
    options = {"family": "binomial", "method": "jackknife"}
    long = br.regression(
        "sick ~ arm + x", rows.loc[rows.index.repeat(rows["k"])].sample(frac=1, random_state=0), **options
    )
    expected = long.effects(term, by)
    counted = br.regression("sick ~ arm + x", rows, frequency="k", **options).effects(term, by)
    assert_frame_equal(counted.summary(), expected.summary(), atol=1e-6)
    trials = br.regression("yes + no ~ arm + x", rows, **options).effects(term, by)
    assert_allclose(trials.estimate, expected.estimate, rtol=1e-6)


@pytest.mark.parametrize(
    ("right", "slope"),
    [
        ("log(w)", lambda b, t: b[1] / t["w"]),
        ("w + I(w^2)", lambda b, t: b[1] + 2 * b[2] * t["w"]),
        ("w:x + offset(3 * w)", lambda b, t: b[1] * t["x"] + 3),
        ("I(w + 1e6)", lambda b, t: b[1]),
    ],
)
def test_a_slope_follows_the_formula(right, slope):
    fit = br.regression(f"y ~ {right}", ROWS, method="jackknife")
    assert_allclose(fit.effects("w").estimate, np.mean(slope(fit.estimate.to_numpy(), ROWS)), rtol=1e-4)


def test_levels_references_and_values():
    rows = ROWS.assign(flag=ROWS["x"] > 1, male=(ROWS["sex"] == "m") * 1.0)
    fit = br.regression("y ~ relevel(arm, 'c') + flag + male + k + bs(x, df=4)", rows, method="jackknife")
    rows["male"] = rows["k"] = 7  # The fit keeps its own.

    def labels(result):
        return list(result.estimate.index)

    assert labels(fit.effects("arm")) == ["a - c", "b - c"]
    assert labels(fit.effects("arm", at={"arm": ["b", "a"]})) == ["a - b"]
    assert labels(fit.effects("flag")) + labels(fit.effects("male")) == ["True - False", "1 - 0"]
    assert labels(fit.means("k")) == ["1", "2", "3"]
    assert_allclose(
        list(map(float, labels(fit.means("x")))), ROWS["x"].quantile([0.25, 0.5, 0.75]), atol=0.03
    )
    assert_allclose(fit.effects("k", at={"k": [1, 11]}).estimate, 10 * fit.estimate["k"])
    assert 1 < fit.effects("x").estimate["x"] < 3


def test_rebalancing_leaves_the_averages_about_the_data():
    rows = br.datasets.simulate_imbalanced(3000, rng=1).assign(site=lambda t: t.index % 2)
    for method in ("case", "posterior"):
        fit = br.regression(
            "y ~ x1 + site", rows, family="binomial", method=method, rebalance="under", n_resamples=99, rng=1
        )
        assert fit.means("site").estimate.mean() == pytest.approx(rows["y"].mean(), rel=0.2)


@pytest.mark.filterwarnings("ignore::bayesresample.DegenerateWarning")
def test_separated_resamples_still_have_risks():
    rows = pd.DataFrame({"arm": ["a"] * 20 + ["b"] * 20, "sick": [1] + [0] * 19 + [1, 0] * 10}).sample(
        frac=1, random_state=0
    )
    fit = br.regression("sick ~ arm", rows, family="binomial", n_resamples=999, rng=1)
    means = fit.means("arm")
    assert means.n_failed == 0
    assert (means.replicates[:, 0] == 0).sum() == np.isneginf(fit.replicates[:, 0]).sum() > 300
    assert fit.effects("arm", scale="ratio").interval().high.item() == np.inf
    low, high = (
        br.regression("sick ~ arm", pd.concat([rows, rows]), family="binomial", method="jackknife")
        .means("arm")
        .interval()
    )
    assert 0 < low["a"] < 0.05 < high["a"]


@pytest.mark.parametrize(
    ("formula", "family", "method", "design"),
    [
        ("sick ~ arm * x", "binomial", "posterior", {"draws": 500, "chains": 4}),
        ("sick ~ arm * x", "binomial", "case", {"weights": "w", "strata": "sex"}),
        ("count ~ arm * x + offset(log(w))", "poisson", "bayesian_bootstrap", {"draws": 300}),
        ("y ~ arm * x", "gaussian", "jackknife", {"frequency": "k"}),
    ],
)
def test_the_shortcuts_for_large_data_stay_within_monte_carlo_error(
    formula, family, method, design, monkeypatch
):
    fit = br.regression(formula, trial(2900), family=family, method=method, n_resamples=300, rng=1, **design)

    def answers():
        return [fit.means("arm", "sex"), fit.effects("arm", scale="ratio"), fit.effects("x", "sex")]

    exact, changed = answers(), False
    monkeypatch.setattr(large, "MOST_EXACT", 0)
    monkeypatch.setattr(averages, "MOST_EXACT", 0)
    for plain, quick in zip(exact, answers(), strict=True):
        name = {"case": "replicates", "jackknife": "values"}.get(method, "draws")
        first, second = (getattr(own, name).reshape(-1, len(plain.se)) for own in (plain, quick))
        changed |= (first != second).any()
        assert ((second - first).std(axis=0) < 0.07 * first.std(axis=0)).all()
        assert_allclose(quick.se, plain.se, rtol=0.01)
        assert (np.abs(quick.estimate - plain.estimate) < 0.03 * plain.se).all()
    assert changed


def test_buckets_carry_the_variation_of_their_rows():
    rows = trial(60_000)
    fit = br.regression("y ~ arm * x", rows, n_resamples=1999, rng=1)
    assert fit.shortcut
    own = fit.means("arm", by="arm").summary().iloc[[0, 4, 8]]
    assert_allclose(own["estimate"], rows.groupby("arm")["y"].mean())
    assert_allclose(own["se"], rows.groupby("arm")["y"].sem(), rtol=0.08)


@pytest.mark.parametrize("method", METHODS)
def test_an_interaction_of_effects_is_the_coefficient_of_one(method):
    linear = br.regression("y ~ arm * sex + x", ROWS, method=method, rng=1)
    found = linear.effects("arm", by="sex", interaction=True).summary()
    assert list(found.index) == ["b - a, sex = m against sex = f", "c - a, sex = m against sex = f"]
    columns = ["estimate", "low", "high"]
    assert_allclose(found[columns], linear.summary().filter(like=":", axis=0)[columns])
    counts = br.regression("count ~ sex * x", ROWS, family="poisson", method=method, rng=1)
    ratio = counts.effects("sex", at={"x": [0, 1]}, scale="ratio", interaction=True)
    by_hand = counts.derive(lambda b: np.exp(b["sex[T.m]:x"]))
    assert_allclose([ratio.estimate.item(), ratio.se.item()], [by_hand.estimate, by_hand.se], rtol=1e-5)


def test_an_interaction_follows_each_resamples_own_rows():
    fit = br.regression("y ~ arm * x", ROWS, n_resamples=199, rng=1)
    plain, changed = (fit.effects("arm", by="sex", interaction=own).replicates for own in (False, True))
    assert_allclose(changed, plain[:, 2:] - plain[:, :2])


@pytest.mark.parametrize("options", [{"cluster": "ward"}, {"frequency": "k", "method": "wild"}])
def test_by_default_the_fitted_rows_are_predicted_in_their_own_order(options):
    table = ROWS.assign(x=ROWS["x"].mask(ROWS.index == 3)).set_axis(ROWS.index[::-1])
    fit = br.regression("y ~ x", table, missing="drop", n_resamples=199, rng=1, **options)
    assert_frame_equal(fit.predict(), fit.predict(table.dropna()))


def test_a_curve_shows_only_the_data_of_its_own_category():
    fit = br.regression("y ~ arm * x", ROWS, method="jackknife")
    points, _ = fit.plot_predictions({"arm": "b", "x": [-1, 1]}).axes[0].lines
    assert_array_equal(points.get_ydata(), ROWS["y"][ROWS["arm"] == "b"])
    held = br.regression("y ~ w + x", ROWS, method="jackknife").plot_predictions({"w": 1, "x": [-1, 1]})
    assert len(held.axes[0].lines) == 1


def test_loo_of_a_flat_posterior_is_that_of_leaving_each_row_out():
    x, y = np.column_stack([np.ones(200), ROWS["x"]]), ROWS["y"].to_numpy()
    hat = x @ np.linalg.pinv(x)
    residuals, free = y - hat @ y, 1 - np.diag(hat)
    spread = np.sqrt((residuals @ residuals - residuals**2 / free) / 197 / free)
    found = br.regression("y ~ x", ROWS, method="posterior", priors="flat", rng=1).loo()
    assert found["elpd"] == pytest.approx(stats.t.logpdf(residuals / free, 197, 0, spread).sum(), abs=0.2)


def test_a_subclass_gives_its_own_means():
    class Doubled(RegressionPosterior):
        def _inverse_link(self, table):
            factor = np.where(table["arm"] == "b", 2, 1)
            return lambda eta, parameters: factor * np.exp(eta)

    fit = br.regression("count ~ arm + x + offset(log(w))", ROWS, family="poisson", method="posterior", rng=1)
    assert_allclose(Doubled(fit.result, fit.model).means("arm").draws, fit.means("arm").draws * [1, 2, 1])


@pytest.mark.parametrize(
    ("right", "arguments", "said"),
    [
        ("arm", {"term": "arms"}, "Did you mean 'arm'"),
        ("arm", {"term": "arm[T.b]"}, "not a predictor"),
        ("arm", {"term": ["arm"]}, "Name one column"),
        ("arm * sex", {"term": ["arm", "sex"]}, "pass the others in by="),
        ("arm", {"term": "arm", "scale": "risk ratio"}, 'pass scale="ratio"'),
        ("arm", {"term": "arm", "interaction": True}, "at least two groups"),
        ("arm + x", {"term": "arm", "at": {"x": "mean"}}, "holds numbers"),
        ("arm + log(w)", {"term": "arm", "at": {"w": -1}}, "values given to 'w'"),
        ("arm", {"term": "arm", "by": "sax"}, "Did you mean 'sex'"),
        ("arm", {"term": "arm", "by": "x"}, "200 different numbers"),
        ("arm", {"term": "arm", "by": "gaps"}, "Fill it in"),
        ("arm", {"term": "arm", "scale": "odds ratio"}, 'needs family="binomial"'),
        ("arm", {"term": "arm", "scale": "log"}, "not known"),
        ("arm", {"term": "arm", "at": {"arm": ["a", "z"]}}, "never saw"),
        ("arm", {"term": "arm", "at": {"arm": "a"}}, "at least two"),
        ("arm", {"term": "arm", "at": {"x": 1}}, "not a predictor"),
        ("arm + x", {"term": "arm", "at": {"x": [1, 1]}}, "different ones"),
        ("arm + x", {"term": "arm", "at": [1]}, "must be a dict"),
        ("arm + x", {"term": "arm", "at": {"x": range(1000)}}, "3,000 means"),
        ("arm + x", {"term": "arm", "at": {"x": -50}, "scale": "ratio"}, "positive means"),
        ("I(x > 0)", {"term": "x"}, "no average slope"),
        ("floor(x)", {"term": "x"}, "no average slope"),
        ("sqrt(k - 1)", {"term": "k"}, "no average slope"),
    ],
)
def test_mistakes_are_named(right, arguments, said):
    fit = br.regression(
        f"y ~ {right}", ROWS.assign(gaps=ROWS["sex"].where(ROWS["x"] > 0)), method="jackknife"
    )
    with pytest.raises(br.InputError, match=said):
        fit.effects(**arguments)


def test_predict_keeps_its_predictors_and_draws_its_band():
    fit = br.regression("y ~ level * x", ROWS.rename(columns={"sex": "level"}), method="posterior", rng=1)
    new = pd.DataFrame({"x": np.tile(np.linspace(-2, 2, 9), 2), "level": ["f"] * 9 + ["m"] * 9, "unused": 0})
    table, together = fit.predict(new), fit.predict(new, simultaneous=True)
    assert list(table.columns[:5]) == ["x", "level (predictor)", "estimate", "low", "high"]
    assert_array_equal(table["x"], new["x"])
    assert_frame_equal(fit.predict(new.iloc[[3, 3, 0]]), table.iloc[[3, 3, 0]])
    # Two whole lines have Scheffe's factor of 3.1 at most, and their four ends alone need about 2.5.
    widening = (together["high"] - together["low"]) / (table["high"] - table["low"])
    assert widening.between(2.5 / 1.96, 3.1 / 1.96).all()
    figure = fit.plot_predictions(new)
    assert_allclose(figure.axes[0].lines[-1].get_ydata(), table["estimate"][9:])
    assert {"level = f", "level = m", "x", "y"} <= set(figure_text(figure))
    assert "m" in figure_text(fit.plot_predictions(new[new["x"] == 0]))
    with pytest.raises(br.InputError, match="9 curves"):
        fit.plot_predictions(new, x="level")


@pytest.mark.parametrize(
    ("formula", "family"),
    [("y ~ x", "gaussian"), ("sick ~ x", "binomial"), ("count ~ x", "negative_binomial")],
)
def test_predictive_plots(formula, family):
    priors = {"Intercept": (3, 0.01), "x": (0, 0.01)}
    fit = br.regression(formula, ROWS, family=family, method="posterior", frequency="k", rng=1)
    simulated, data = (line.get_xdata() for line in fit.plot("predictive").axes[1].lines)
    assert data == pytest.approx(np.average(ROWS[formula.split()[0]], weights=ROWS["k"]))
    assert abs(simulated.mean() - data) < 0.3 * simulated.std()
    firm = br.regression(formula, ROWS, family=family, method="posterior", priors=priors, rng=1)
    simulated = firm.plot("prior").axes[1].lines[0].get_xdata()
    assert simulated.mean() == pytest.approx(firm.model.family.inverse_link(3), rel=0.05)
    with pytest.raises(br.InputError, match="Flat priors"):
        br.regression(formula, ROWS, family=family, method="posterior", priors="flat", rng=1).plot("prior")
