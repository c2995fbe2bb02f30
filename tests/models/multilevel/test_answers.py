"""What a multilevel fit answers, against what its own draws imply by plain formulas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesresample as br
from tests.helpers import figure_text
from tests.models.multilevel.tables import SLEEP, lungs, lungs_fit, simulated, sleep, sleep_fit

NODES = np.linspace(-9, 9, 721)
NODE_WEIGHTS = special.softmax(-(NODES**2) / 2)


def draws_of(fit):
    found = fit.to_tree()["posterior"].data_vars
    return {name: own.to_numpy().reshape(-1, *own.shape[2:]) for name, own in found.items()}


def limits(draws):
    return np.quantile(draws, [0.5, 0.025, 0.975], axis=0, method="weibull").T


def numbers(table):
    return table[["estimate", "low", "high"]].to_numpy()


def sleep_covariances(draws):
    sds = np.stack([draws["sd(Intercept | Subject)"], draws["sd(Days | Subject)"]], axis=1)
    correlation = np.where(np.eye(2), 1, draws["cor(Intercept, Days | Subject)"][:, None, None])
    return correlation * sds[:, None] * sds[:, :, None]


def test_the_summary_lists_terms_scales_and_sigma():
    scales = ["sd(Intercept | Subject)", "sd(Days | Subject)", "cor(Intercept, Days | Subject)", "sigma"]
    fit = sleep_fit()
    assert list(fit.summary().index) == list(fit.estimate.index) == ["Intercept", "Days", *scales]
    assert isinstance(fit, br.Posterior)
    assert "180 rows in 18 levels of Subject" in repr(fit)
    assert fit.dispersion == pytest.approx(fit.estimate["sigma"] ** 2, rel=0.1)
    np.testing.assert_allclose(fit.model_se, fit.se.iloc[:2])


def test_group_effects_are_the_shrunken_ones_that_the_scales_imply():
    fit, table = sleep_fit(), sleep()
    draws, found = draws_of(fit), fit.group_effects("Subject")
    assert list(found["term"]) == ["Intercept"] * 18 + ["Days"] * 18
    np.testing.assert_allclose(numbers(found[found["term"] == "Days"]), limits(draws["Days | Subject"]))
    rows = table[table["Subject"] == 309]
    z, noise = np.column_stack([np.ones(10), rows["Days"]]), draws["sigma"][:, None, None] ** 2
    residuals = rows["Reaction"].to_numpy() - np.column_stack([draws["Intercept"], draws["Days"]]) @ z.T
    means = np.linalg.solve(
        z.T @ z + noise * np.linalg.inv(sleep_covariances(draws)), (residuals @ z)[..., None]
    )
    assert (np.abs(found.loc[309, "estimate"] - means.mean(axis=0)[:, 0]) < 0.1 * found.loc[309, "se"]).all()
    hdi = fit.group_effects(method="hdi", level=0.9)
    assert ((hdi["high"] - hdi["low"]) / found["se"]).between(3, 3.5).all()


def test_a_levels_own_coefficients_can_be_listed_and_asked_about():
    fit = sleep_fit()
    draws, totals = draws_of(fit), fit.group_posterior(total=True)
    slopes = draws["Days"][:, None] + draws["Days | Subject"]
    np.testing.assert_allclose(numbers(fit.group_effects(total=True))[18:], limits(slopes))
    np.testing.assert_allclose(numbers(totals.summary())[18:], limits(slopes))
    np.testing.assert_allclose(numbers(fit.group_posterior().summary()), numbers(fit.group_effects()))
    gap = totals.derive({"Days | Subject[308]": 1, "Days | Subject[309]": -1})
    np.testing.assert_allclose(gap.draws.ravel(), slopes[:, 0] - slopes[:, 1])
    assert "Days | Subject[335]" in figure_text(totals.plot("intervals"))
    assert len(br.compare(fit.group_posterior("Subject", "Days")).table) == 18
    with pytest.raises(br.InputError, match="terms lack 'Days'"):
        br.regression("Reaction ~ (Days | Subject)", sleep(), rng=1).group_effects(total=True)


def test_a_nested_levels_total_is_its_prediction():
    table = simulated("gaussian", [6] * 12).assign(school=lambda rows: rows["g"] % 4)
    fit = br.regression("y ~ x + (x | school) + (1 | g) + (1 | h)", table, rng=1)
    predicted = fit.predict(table[["school", "g"]].drop_duplicates().assign(x=0))
    np.testing.assert_allclose(numbers(fit.group_effects("g", total=True)), numbers(predicted), atol=1e-12)


def test_the_fitted_rows_are_predicted_and_drawn_by_level():
    fit, table = sleep_fit(), sleep()
    pd.testing.assert_frame_equal(fit.predict(), fit.predict(table))
    # There are more subjects here than days, but an ID is no number to draw along.
    axes = fit.plot_predictions(table[(table["Subject"] <= 310) & (table["Days"] < 2)]).axes[0]
    points, curves = axes.lines[:3], axes.lines[3:]
    assert axes.get_xlabel() == "Days"
    np.testing.assert_array_equal(points[1].get_ydata(), table["Reaction"][table["Subject"] == 309])
    assert [own.get_color() for own in points] == [own.get_color() for own in curves]


def test_predictions_for_known_new_and_average_levels():
    fit = sleep_fit()
    draws = draws_of(fit)
    fixed = draws["Intercept"] + 5 * draws["Days"]
    found = fit.predict({"Days": [5, 5, 5], "Subject": [309, "309", "Zoe"]})
    assert list(found["Subject level"]) == ["known", "known", "new"]
    known = fixed + draws["Intercept | Subject"][:, 1] + 5 * draws["Days | Subject"][:, 1]
    np.testing.assert_allclose(numbers(found)[:2], [limits(known)] * 2)
    average = fit.predict({"Days": 5})
    np.testing.assert_allclose(numbers(average)[0], limits(fixed))
    assert average.loc[0, "Subject level"] == "average"
    between = sleep_covariances(draws) @ [1, 5] @ [1, 5]
    for row, centre, variance in [
        (found.iloc[2], fixed, between),
        (fit.predict({"Days": 5}, kind="observation").iloc[0], fixed, between + draws["sigma"] ** 2),
        (fit.predict({"Days": 5, "Subject": 309}, kind="observation").iloc[0], known, draws["sigma"] ** 2),
    ]:
        tails = [stats.norm.cdf(row[end], centre, np.sqrt(variance)).mean() for end in ("low", "high")]
        np.testing.assert_allclose(tails, [0.025, 0.975], atol=0.01)  # four standard errors


def test_a_simultaneous_band_is_wider_and_can_be_drawn():
    fit, days = sleep_fit(), {"Days": range(10), "Subject": [308] * 10}
    assert (fit.predict(days, simultaneous=True)["high"] > fit.predict(days)["high"]).all()
    assert "Reaction" in figure_text(fit.plot_predictions(days))


def test_means_and_effects_average_over_the_group_effects():
    table = simulated("binomial", [8] * 30, 2).assign(arm=lambda rows: np.where(rows["g"] % 2, "b", "a"))
    table["x"] = table["x"].round()
    fit = br.regression("y ~ arm + x + (x || g)", table, family="binomial", rng=1)
    draws = {name: own[::40, None] for name, own in draws_of(fit).items()}
    x, means = table["x"].to_numpy(), []
    sd = np.hypot(draws["sd(Intercept | g)"], draws["sd(x | g)"] * x)
    for treated in (0, 1):
        eta = draws["Intercept"] + treated * draws["arm[T.b]"] + draws["x"] * x
        means.append(special.expit(eta[..., None] + sd[..., None] * NODES) @ NODE_WEIGHTS)
    rates = np.mean(means, axis=2).T
    np.testing.assert_allclose(fit.means("arm").draws.reshape(-1, 2)[::40], rates, rtol=1e-5)
    np.testing.assert_allclose(
        fit.effects("arm", scale="ratio").draws.ravel()[::40], rates[:, 1] / rates[:, 0], 1e-5
    )
    one_row = fit.means("arm", at={"x": [1]}).summary()
    np.testing.assert_allclose(
        numbers(fit.predict({"arm": ["a", "b"], "x": [1, 1]})), numbers(one_row), rtol=1e-5
    )


def test_the_populations_odds_ratio_is_the_plain_regressions():
    fit = lungs_fit()
    plain = br.regression(
        "outcome ~ treat + baseline + age + sex + center",
        lungs(),
        family="binomial",
        method="jackknife",
        cluster="patient",
    )
    population = fit.population_coefficients()
    assert np.exp(fit.estimate["treat[T.A]"]) == pytest.approx(8.6, rel=0.1)
    assert (np.abs(population.estimate - plain.estimate) < 0.25 * plain.se).all()
    np.testing.assert_allclose(population.se, plain.se, rtol=0.2)


def test_the_populations_rate_is_higher_by_half_the_variance():
    table = simulated("poisson", [6] * 20).assign(days=np.arange(120) % 3 + 1.0)
    fit = br.regression(
        "y ~ x + (1 | g)", table, family="negative_binomial", offset=np.log(table["days"]), rng=1
    )
    expected = fit.draws[..., :2] + fit.draws[..., 2:3] ** 2 / 2 * [1, 0]
    np.testing.assert_allclose(fit.population_coefficients().draws, expected, atol=1e-6)


def test_each_rows_log_likelihood_is_in_the_users_order():
    table = sleep().sample(frac=1, random_state=1)
    fit = br.regression(SLEEP, table, rng=1)
    draws, tree = draws_of(fit), fit.to_arviz()
    subject, days = pd.factorize(table["Subject"], sort=True)[0], table["Days"].to_numpy()
    mean = draws["Intercept"][7] + draws["Intercept | Subject"][7, subject]
    mean += (draws["Days"][7] + draws["Days | Subject"][7, subject]) * days
    expected = stats.norm.logpdf(table["Reaction"], mean, draws["sigma"][7])
    np.testing.assert_allclose(tree.log_likelihood["y"][0, 7], expected, rtol=1e-6)
    assert np.corrcoef(tree.posterior_predictive["y"].mean(["chain", "draw"]), table["Reaction"])[0, 1] > 0.9


def test_a_gaussian_clusters_likelihood_integrates_all_the_effects_within_it():
    table = simulated("gaussian", [9] * 8).assign(w=np.arange(72) % 4 + 1.0)
    fit = br.regression("y ~ x + (x || g) + (1 | g:h)", table, weights="w", rng=1)
    draws, found = draws_of(fit), fit.to_arviz(cluster="g").log_likelihood["y"].to_numpy()
    one = {name: own[11] for name, own in draws.items()}
    for g, rows in table.groupby("g"):
        x, h = rows["x"].to_numpy(), rows["h"].to_numpy()
        covariance = one["sd(Intercept | g)"] ** 2 + one["sd(x | g)"] ** 2 * np.outer(x, x)
        covariance += one["sd(Intercept | g:h)"] ** 2 * (h == h[:, None]) + np.diag(
            one["sigma"] ** 2 / rows["w"]
        )
        exact = stats.multivariate_normal.logpdf(rows["y"], one["Intercept"] + one["x"] * x, covariance)
        assert found[0, 11, g] == pytest.approx(exact)


def test_leaving_out_binary_clusters_matches_quadrature():
    table = simulated("binomial", [4] * 40, 2)
    fit = br.regression("y ~ x + (1 | g)", table, family="binomial", rng=1)
    intercept, slope, sd = fit.draws.reshape(-1, 3).T[..., None]
    signs, fixed, exact = 2 * table["y"].to_numpy() - 1, intercept + slope * table["x"].to_numpy(), 0
    for node, weight in zip(NODES[::12], 12 * NODE_WEIGHTS[::12], strict=True):
        exact += weight * special.expit(signs * (fixed + sd * node)).reshape(-1, 40, 4).prod(axis=2)
    found = fit.loo("g")
    assert (found["unit"], found["n_units"], found["n_unreliable"]) == ("cluster", 40, 0)
    assert found["elpd"] == pytest.approx(-np.log((1 / exact).mean(axis=0)).sum(), abs=0.1)
    assert fit.loo()["elpd"] > found["elpd"]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_simulated_data_follow_the_posterior_or_the_priors(family):
    table, rng = simulated(family, [10] * 30, level=1), np.random.default_rng(1)
    priors = {"Intercept": (2, 0.1), "x": (0, 0.01), "sd(Intercept | g)": 0.5}
    fit = br.regression("y ~ x + (1 | g)", table, family=family, rng=1)
    assert np.corrcoef(fit._replicated(200, rng, prior=False).mean(axis=0), table["y"])[0, 1] > 0.8
    assert any("Posterior predictive" in text for text in figure_text(fit.plot("predictive")))
    assert any("Prior predictive" in text for text in figure_text(fit.plot("prior")))
    if family == "gaussian":
        fit = br.regression("y ~ x + (1 | g)", table, priors=priors | {"sigma": 0.3}, rng=1)
        rows = fit._replicated(20_000, rng, prior=True)
        assert rows.mean() == pytest.approx(2, abs=0.01)
        expected = 0.01 + np.array([[0.25 + 0.09, 0.25, 0], [0.25, 0.25 + 0.09, 0], [0, 0, 0.25 + 0.09]])
        np.testing.assert_allclose(np.cov(rows[:, [0, 1, 10]].T), expected, atol=0.025)


def test_a_saved_fit_has_every_level_and_a_pickled_one_predicts(tmp_path):
    fit = lungs_fit()
    fit.save(tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.summary(), fit.result.summary())
    effects = loaded.variables["Intercept | center:id"]
    assert effects.coords["center:id level"][56] == "2:1"
    np.testing.assert_allclose(
        limits(effects.values.reshape(-1, 111)), numbers(fit.group_effects("id:center"))
    )
    rows = lungs().head(9)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fit)).predict(rows), fit.predict(rows))
