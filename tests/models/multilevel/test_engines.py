"""Both engines against exact posteriors and each other. At 4.5 standard errors a check fails 1 in 100,000."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import bayesresample as br
from bayesresample.models.families import family_named
from bayesresample.models.multilevel import gibbs_engine, stan_engine
from bayesresample.models.multilevel.blocks import Block
from tests.helpers import ENGINES, mean_and_error
from tests.models.multilevel.tables import simulated


def assert_moments(draws, grid, weights):
    for power in (1, 2):
        mean, error = mean_and_error(draws**power)
        assert abs(mean - (weights * grid**power).sum() / weights.sum()) < 4.5 * error


def assert_alike(first, second):
    assert first.converged
    assert second.converged
    # The second moments are about the centre, as a correlation's may be all that differs.
    for transform in (lambda draws: draws, lambda draws: np.abs(draws - first.estimate.to_numpy())):
        (a, a_error), (b, b_error) = (mean_and_error(transform(own.draws)) for own in (first, second))
        assert (np.abs(a - b) < 4.5 * np.hypot(a_error, b_error)).all()


@pytest.mark.parametrize("engine", ENGINES)
def test_eight_schools(engine):
    y, errors = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
    priors = {"Intercept": (0, 5), "sd(Intercept | school)": 10, "sigma": (1, 0)}
    table = pd.DataFrame({"y": y, "school": list("ABCDEFGH")})
    fit = br.regression("y ~ (1 | school)", table, weights=errors**-2, priors=priors, engine=engine, rng=1)
    assert (fit.converged, fit.engine, fit.labels) == (True, engine, ["Intercept", "sd(Intercept | school)"])
    mu, tau = np.meshgrid(np.linspace(-20, 30, 300), np.arange(0.05, 50, 0.1))
    weights = stats.norm.pdf(y, mu[..., None], np.hypot(errors, tau[..., None])).prod(axis=-1)
    weights *= stats.norm.pdf(mu, 0, 5) * stats.norm.pdf(tau, 0, 10)
    assert_moments(fit.draws[..., 0], mu, weights)
    assert_moments(fit.draws[..., 1], tau, weights)
    mean, error = mean_and_error(fit.to_tree()["posterior"]["Intercept | school"].to_numpy()[..., 0])
    assert abs(mean - np.average((28 - mu) * tau**2 / (tau**2 + 15**2), weights=weights)) < 4.5 * error


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("family", "levels"),
    [
        ("binomial", [[0] * 200, [0] * 150 + [1], [0] * 40 + [1] * 3, [0]]),
        ("poisson", [[0, 0, 0], [0, 1, 0, 0], [9, 4], [0]]),
        ("negative_binomial", [[0, 0, 3], [0, 1, 0, 0, 7], [9, 2, 20], [1]]),
    ],
)
def test_few_uneven_levels_with_rare_events_against_quadrature(engine, family, levels):
    table = pd.DataFrame([(g, y) for g, own in enumerate(levels) for y in own], columns=["g", "y"])
    fit = br.regression(
        "y ~ (1 | g)", table, family=family, priors={"Intercept": (-1, 2)}, engine=engine, rng=2
    )
    assert fit.converged
    own = family_named(family)
    eta, mu, tau = np.linspace(-45, 15, 1201), np.linspace(-11, 8, 96), np.arange(0.05, 11, 0.1)
    scale = np.arange(0.05, 4.5, 0.1) if own.scale_name else np.ones(1)
    effects = stats.norm.pdf(eta, mu[:, None, None], tau[:, None])
    weights = (
        stats.norm.pdf(mu, -1, 2)[:, None, None]
        * stats.norm.pdf(tau, 0, 2.5)[:, None]
        * stats.norm.pdf(scale)
    )
    for level in levels:
        y, copies = np.unique(np.array(level, float), return_counts=True)
        rows = own.log_likelihood(y, np.ones(len(y)), eta[:, None, None], scale[:, None])
        weights = weights * (effects @ special.softmax(rows @ copies))
    grids = np.meshgrid(mu, tau, scale, indexing="ij")
    for k in range(len(fit.labels)):
        assert_moments(fit.draws[..., k], grids[k], weights)


@pytest.mark.stan
def test_the_engines_agree_on_correlated_slopes_beside_a_crossed_term(monkeypatch):
    table = simulated("gaussian", [6] * 7).assign(z=np.arange(42) % 3, w=1 + np.arange(42) % 2)
    options = {"offset": table["z"] / 4, "frequency": "w", "priors": {"sd(Intercept | h)": 0.1}, "rng": 3}
    # As on large data, where Stan's coordinates leave out what links the blocks.
    monkeypatch.setattr(
        stan_engine, "choose_blocks", lambda target, _: [Block(target, (k, 2)) for k in (1, 0)]
    )
    formula = "y ~ x + (x + z | g) + (1 | h)"
    assert_alike(*(br.regression(formula, table, engine=engine, **options) for engine in ("stan", "gibbs")))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_blocks_that_take_turns_give_the_same_posterior(family, monkeypatch):
    table, formula = simulated(family, [10] * 12), "y ~ x + (1 | g) + (x | h) + (1 | g:h)"
    together = br.regression(formula, table, family=family, rng=4)
    monkeypatch.setattr(
        gibbs_engine, "choose_blocks", lambda target, _: [Block(target, (2, k, 3)) for k in (0, 1)]
    )
    assert_alike(br.regression(formula, table, family=family, workers=1, rng=5), together)


@pytest.mark.parametrize(
    ("family", "sizes", "sd", "level"),
    [
        ("gaussian", [50] * 3, 1, 0),
        ("gaussian", [200] * 4, 0, 0),
        ("gaussian", [3] * 300, 0, 0),
        ("gaussian", [100] * 6, 1000, 0),
        ("gaussian", [1, 1, 2, 3, 5, 20, 300, 3000], 0.5, 0),
        ("gaussian", [1] * 480 + [2] * 20, 1, 0),
        ("binomial", [400] * 5, 1.5, -6),
        ("binomial", [6] * 100, 4, -2),
        ("binomial", [10] * 100, 0, 0),
        ("poisson", [10] * 50, 1.5, -4),
        ("poisson", [5] * 20, 2, 12),
        ("negative_binomial", [2] * 100, 0.5, 3),
    ],
)
def test_hard_cases_converge_and_find_the_truth(family, sizes, sd, level):
    fit = br.regression("y ~ x + (1 | g)", simulated(family, sizes, sd, level), family=family, rng=6)
    assert fit.converged
    assert (np.abs(fit.estimate.iloc[:3] - [level, 0.5, sd]) < 4.5 * fit.se.iloc[:3]).all()


def test_short_chains_say_that_they_have_not_converged():
    with pytest.warns(br.ConvergenceWarning):
        fit = br.regression(
            "y ~ x + (1 | g)", simulated("binomial", [6] * 20), family="binomial", draws=20, warmup=0, rng=1
        )
    assert fit.draws.shape == (4, 20, 3)
    assert not fit.group_effects()["converged"].any()
    assert not fit.predict({"x": 0})["converged"].any()


def test_chains_that_fall_short_are_run_longer(monkeypatch):
    monkeypatch.setattr(gibbs_engine.tuning, "thinning", lambda *_: 1)
    fit = br.regression("y ~ x + (1 | g)", simulated("binomial", [3] * 200, 5, -3), family="binomial", rng=1)
    assert fit.converged
    assert fit.settings["thin"] >= 3


def test_workers_change_no_digit():
    table = simulated("poisson", [5] * 20)
    one, three = (br.regression("y ~ (x | g)", table, family="poisson", rng=1, workers=k) for k in (1, 3))
    np.testing.assert_array_equal(one.draws, three.draws)
