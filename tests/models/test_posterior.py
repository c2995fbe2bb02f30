"""Bounds of 4.5 Monte Carlo standard errors give each test a false-alarm rate under 0.1%."""

import arviz
import faraway.datasets.galapagos
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.cmdstan import run
from bayesresample.core.declare import declare
from bayesresample.models.samples import model_draws
from bayesresample.resampling.binding import bind
from bayesresample.samplers.driver import settle
from bayesresample.samplers.laplace import sample_near_peak
from tests.helpers import ROOT, mean_and_error

IQ = br.datasets.iq()
GALA = faraway.datasets.galapagos.load()
X = np.column_stack([np.ones(16), IQ["verbal"]])


def check_cuts(draws, cuts, expected):
    share, error = mean_and_error(draws[..., None] <= cuts)
    assert np.all(np.abs(share - expected) < 4.5 * error)


def test_flat_priors_give_the_conjugate_answer():
    fit = br.regression("math ~ verbal", IQ, method="posterior", priors="flat", rng=1)
    line, shares = stats.linregress(IQ["verbal"], IQ["math"]), np.array([0.025, 0.3, 0.5, 0.975])
    check_cuts(fit.draws[..., 1], stats.t(14, line.slope, line.stderr).ppf(shares), shares)
    check_cuts(fit.draws[..., 2] ** 2, stats.invgamma(7, scale=7 * fit.dispersion).ppf(shares), shares)


def test_the_users_priors_give_what_numerical_integration_does():
    priors = {"Intercept": (20, 5), "verbal": (0.5, 0.1), "sigma": 6}
    fit = br.regression("math ~ verbal", IQ, method="posterior", priors=priors, rng=1)
    mean, covariance, sigmas = np.array([20, 0.5]), np.diag([25, 0.01]), np.linspace(3, 30, 400)
    marginals = [X @ covariance @ X.T + sigma**2 * np.eye(16) for sigma in sigmas]
    weights = [stats.multivariate_normal(X @ mean, m).pdf(IQ["math"]) for m in marginals] * stats.norm(
        0, 6
    ).pdf(sigmas)
    means = [
        [*(mean + covariance @ X.T @ np.linalg.solve(m, IQ["math"] - X @ mean)), s]
        for m, s in zip(marginals, sigmas, strict=True)
    ]
    found, error = mean_and_error(fit.draws)
    assert np.all(np.abs(found - np.average(means, axis=0, weights=weights)) < 4.5 * error)


def test_default_priors_follow_the_units_and_do_not_shrink_correlated_terms():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": np.arange(1990.0, 2030)})
    table["y"] = 1e9 + (table["year"] - 2010) ** 2 * 1e-3 + rng.normal(0, 0.05, 40)
    fit, flat = (
        br.regression("y ~ year + I(year**2)", table, method=m, rng=1) for m in ("posterior", "jackknife")
    )
    assert np.all(np.abs(fit.estimate[:3] - flat.estimate) < 0.2 * flat.model_se)


@pytest.mark.stan
@pytest.mark.parametrize("family", ["binomial", "negative_binomial"])
def test_stan_agrees(family):
    x = np.column_stack([np.ones(30), np.log(GALA["Area"]), GALA["Nearest"] / 10])
    y = GALA["Species"].to_numpy() if family == "negative_binomial" else (GALA["Species"] > 40).to_numpy(int)
    table, priors = pd.DataFrame({"y": y, "a": x[:, 1], "b": x[:, 2]}), {"Intercept": 5, "a": 2, "b": 1}
    ours = br.regression("y ~ a + b", table, family=family, method="posterior", priors=priors, rng=1)
    data = {
        "N": 30,
        "P": 3,
        "family": 1 + (family != "binomial"),
        "x": x,
        "y": y,
        "prior_sd": list(priors.values()),
    }
    drawn = run.sample(
        ROOT / "tests/stan/regression.stan",
        data,
        ["beta", "overdispersion"],
        progress=False,
        seed=1,
        iter_sampling=4000,
    )
    theirs = np.dstack(list(drawn.values()))[..., : len(ours.labels)]
    for cut in np.quantile(theirs, [0.05, 0.5, 0.95], axis=(0, 1)):
        (a, a_error), (b, b_error) = mean_and_error(ours.draws < cut), mean_and_error(theirs < cut)
        assert np.all(np.abs(a - b) < 4.5 * np.hypot(a_error, b_error))


def test_overdispersed_counts():
    formula, options = (
        "Species ~ log(Area) + Elevation + Nearest + Scruz + Adjacent",
        {"method": "posterior", "rng": 1},
    )
    with pytest.warns(br.ModelWarning, match="too narrow.*negative_binomial"):
        poisson = br.regression(formula, GALA, family="poisson", **options)
    chosen = br.regression(formula, GALA, family="auto", **options)
    assert (poisson.family, chosen.family, chosen.converged) == ("poisson", "negative_binomial", True)
    assert (chosen.se[:-1] > 2 * poisson.se).all()
    tame = pd.DataFrame({"y": stats.poisson(3).ppf(np.linspace(0.01, 0.99, 50))})
    assert br.regression("y ~ 1", tame, family="auto", **options).family == "poisson"
    assert br.regression("math ~ verbal", IQ, family="auto", **options).family == "gaussian"


@pytest.mark.filterwarnings("ignore::UserWarning:arviz")
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "negative_binomial"])
def test_arviz_gets_the_pointwise_groups(family):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=60), "y": rng.binomial(1, 0.4, 60)})
    fit = br.regression("y ~ I(x / 2)", table, family=family, method="posterior", rng=1)
    tree, (a, b, *scale) = fit.to_arviz(), fit.draws[1, 5]
    eta, s = a + b * table["x"] / 2, scale[0] if scale else 1
    known = {
        "gaussian": lambda: stats.norm(eta, s).logpdf,
        "binomial": lambda: stats.bernoulli(stats.logistic.cdf(eta)).logpmf,
        "poisson": lambda: stats.poisson(np.exp(eta)).logpmf,
        "negative_binomial": lambda: stats.nbinom(s**-2, 1 / (1 + np.exp(eta) * s**2)).logpmf,
    }
    assert_allclose(tree.log_likelihood["y"][1, 5], known[family]()(table["y"]), rtol=1e-7)
    assert float(tree.posterior_predictive["y"].mean()) == approx(table["y"].mean(), abs=0.02)
    assert arviz.loo(tree, pointwise=True).pareto_k.shape == (60,)


def test_separated_data_have_a_posterior_and_a_warning():
    table = pd.DataFrame({"x": np.arange(20), "y": np.arange(20) >= 8})
    with pytest.warns(br.ModelWarning, match="separation"):
        fit = br.regression("y ~ x", table, family="binomial", method="posterior", rng=1)
    assert fit.converged
    assert fit.probability(above=0)["x"] > 0.99


def test_the_negative_binomial_has_a_fit_of_its_own():
    import statsmodels.api as sm

    fit = br.regression("Species ~ log(Area)", GALA, family="negative_binomial", method="posterior", rng=1)
    x = np.column_stack([np.ones(30), np.log(GALA["Area"])])
    theirs = sm.NegativeBinomial(GALA["Species"].to_numpy(), x).fit(
        method="newton", start_params=[3, 0.4, 0.4], disp=0
    )
    assert fit.fit_statistics["aic"] == approx(theirs.aic)
    assert fit.model.glm.extra**2 == approx(theirs.params[-1], rel=1e-5)
    assert_allclose(fit.model_se, theirs.bse[:2], rtol=0.01)  # Ours holds the overdispersion fixed.


def test_the_random_walk_that_is_the_last_resort_has_the_right_spread():
    """A normal of 8 dimensions, with a guess at its shape that is too poor for independent proposals."""
    sds = np.geomspace(0.01, 100, 8)
    draws, sampling = sample_near_peak(
        lambda points: -0.5 * (((points - 3) / sds) ** 2).sum(axis=1),
        np.full(8, 3.0),
        np.eye(8),
        settle(8, draws=500, rng=1),
    )
    assert "random walk" in sampling.proposal
    for power, expected in ((1, 0), (2, 1)):
        found, error = mean_and_error(((draws - 3) / sds) ** power)
        assert np.all(np.abs(found - expected) < 4.5 * error)


def test_a_negative_binomial_posterior_is_what_numerical_integration_gives():
    y, priors = GALA["Species"].to_numpy(), {"Intercept": (4, 1), "overdispersion": 2}
    fit = br.regression(
        "y ~ 1", pd.DataFrame({"y": y}), family="negative_binomial", method="posterior", priors=priors, rng=1
    )
    level, scale = np.meshgrid(np.linspace(3.3, 6, 90), np.linspace(0.7, 2.4, 90))
    likelihood = (
        stats.nbinom(scale**-2, 1 / (1 + np.exp(level) * scale**2)).logpmf(y[:, None, None]).sum(axis=0)
    )
    weights = np.exp(likelihood) * stats.norm(4, 1).pdf(level) * stats.norm(0, 2).pdf(scale)
    found, error = mean_and_error(fit.draws)
    assert np.all(np.abs(found - [np.average(own, weights=weights) for own in (level, scale)]) < 4.5 * error)


@pytest.mark.parametrize(
    ("statistic", "of_normals"),
    [
        ("trimmed_mean(0.2)", lambda x, y: y.mean() - x.mean()),
        ("cohens_d", lambda x, y: 4 / np.sqrt((4 + 3 * 9) / 4)),
    ],
)
def test_a_normal_model_gives_other_statistics_their_population_values(statistic, of_normals):
    x, y = (stats.norm(mean, sd).ppf((np.arange(n) + 0.5) / n) for mean, sd, n in ((5, 2, 500), (9, 3, 1500)))
    drawn = model_draws(bind(declare((x, y)), statistic), "normal", "default", 1, False)
    assert np.median(drawn.values) == approx(of_normals(x, y), rel=0.01)
