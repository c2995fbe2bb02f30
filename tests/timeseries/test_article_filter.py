"""Both engines' filters for the article's model, against dense algebra."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from bayesresample.cmdstan import run
from bayesresample.timeseries.gibbs import article
from bayesresample.timeseries.gibbs.entries import entry
from tests.helpers import ROOT

backward_filter = entry(article.backward_filter)


def dense_case(seed, size):
    rng = np.random.default_rng(seed)
    gap, scales, start = rng.uniform(0.2, 3, size - 1), rng.uniform(0.1, 2, 3), rng.uniform(0.5, 4, 3)
    mixing, level_mean = rng.normal(0, 2, size - 1), rng.normal(0, 3)
    position, group = rng.integers(size, size=2 * size), rng.integers(2, size=2 * size)
    y = rng.normal(0, 2, 2 * size)
    slope_variance = np.r_[start[1] ** 2, scales[1] ** 2 * (gap[1:] + gap[:-1]) / 2]
    step_variance = np.r_[start[2] ** 2, (scales[2] * gap / np.logaddexp(0, mixing)) ** 2]
    running = np.tri(size)
    trend_from_turns = np.tri(size, size - 1, -1) * gap @ np.tri(size - 1)
    prior = linalg.block_diag(
        start[0] ** 2 + trend_from_turns * slope_variance @ trend_from_turns.T,
        running * step_variance @ running.T,
    )
    design = np.hstack([np.eye(size)[position], np.eye(size)[position] * group[:, None]])
    covariance = design @ prior @ design.T + scales[0] ** 2 * np.eye(len(y))
    gain = np.linalg.solve(covariance, design @ prior).T
    return SimpleNamespace(
        **{name: value for name, value in locals().items() if name != "rng"},
        rows_at=design.sum(axis=0).reshape(2, size),
        total=(y @ design).reshape(2, size),
        log_likelihood=stats.multivariate_normal(np.full(len(y), level_mean), covariance).logpdf(y),
        mean=np.repeat([level_mean, 0], size) + gain @ (y - level_mean),
        posterior=prior - gain @ design @ prior,
    )


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_built_in_likelihood(seed, size):
    case = dense_case(seed, size)
    data = article.ArticleData(
        case.gap, case.rows_at, case.total, case.y @ case.y, case.scales, case.start, case.level_mean, 0.0
    )
    mixing = np.r_[1, np.logaddexp(0, case.mixing) ** -2]
    found = backward_filter(data, case.scales, mixing, np.empty(size, article.MESSAGE))
    assert found - size * np.log(2 * np.pi) == pytest.approx(case.log_likelihood, rel=1e-7)


GRID = np.linspace(-30, 10, 801)


@pytest.fixture(scope="module", params=[(0, 3), (1, 9)])
def called(request):
    case = dense_case(*request.param)
    noise = np.vstack([np.zeros(2 * case.size + 1), case.scales[0] * np.eye(2 * case.size + 1)])
    data = {
        name: getattr(case, name)
        for name in ["gap", "rows_at", "total", "level_mean", "scales", "start", "mixing"]
    }
    data |= {
        "T": case.size,
        "R": len(noise),
        "noise": noise,
        "G": len(GRID),
        "grid": GRID,
        "sum_of_squares": case.y @ case.y,
    }
    names = ["level_variance", "slope_variance", "step_variance", "explained", "log_determinant", "marginal"]
    drawn = run.sample(
        ROOT / "tests/stan/call_functions.stan",
        data,
        [*names, "curves", "log_density"],
        progress=False,
        chains=1,
        iter_sampling=1,
        fixed_param=True,
    )
    return case, SimpleNamespace(**{name: values[0, 0] for name, values in drawn.items()})


@pytest.mark.stan
def test_stan_state_variances(called):
    case, stan = called
    noise = case.scales[0] ** 2
    assert_allclose(stan.level_variance * noise, case.start[0] ** 2)
    assert_allclose(stan.slope_variance * noise, np.r_[case.slope_variance, 0])
    assert_allclose(stan.step_variance * noise, case.step_variance)


@pytest.mark.stan
def test_stan_backward_filter(called):
    case, stan = called
    relative, residual = case.covariance / case.scales[0] ** 2, case.y - case.level_mean
    assert_allclose(stan.log_determinant, np.linalg.slogdet(relative)[1])
    assert_allclose(stan.explained, case.y @ case.y - residual @ np.linalg.solve(relative, residual))
    assert_allclose(stan.marginal - case.size * np.log(2 * np.pi), case.log_likelihood)


@pytest.mark.stan
def test_stan_draw_curves_has_the_exact_mean_and_covariance(called):
    case, stan = called
    assert_allclose(stan.curves[0], case.mean, atol=1e-8)
    root = stan.curves[1:] - stan.curves[0]
    assert_allclose(root.T @ root, case.posterior, atol=1e-7)


@pytest.mark.stan
def test_stan_mixing_makes_cauchy_steps(called):
    weights = np.exp(called[1].log_density)
    for step in (0.0, 0.7, 20.0):
        density = np.average(stats.norm.pdf(step, scale=1 / np.logaddexp(0, GRID)), weights=weights)
        assert density == pytest.approx(stats.cauchy.pdf(step), rel=1e-6)
