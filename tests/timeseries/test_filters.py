"""Both engines' filters against the same normal distribution, written out as dense matrices."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats

from bayesresample.cmdstan import run
from bayesresample.timeseries.gibbs_kernels import MESSAGE_WIDTH, backward_filter
from bayesresample.timeseries.model import Model
from benchmarks.series_calibration import SUBJECT_PRIORS, drift_terms, subject_covariance
from tests.helpers import ROOT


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
        count=design.sum(axis=0).reshape(2, size),
        total=(y @ design).reshape(2, size),
        log_likelihood=stats.multivariate_normal(np.full(len(y), level_mean), covariance).logpdf(y),
        mean=np.repeat([level_mean, 0], size) + gain @ (y - level_mean),
        posterior=prior - gain @ design @ prior,
    )


@given(st.integers(0, 10**6), st.integers(3, 12))
def test_built_in_likelihood(seed, size):
    case = dense_case(seed, size)
    model = Model(
        case.gap, case.count, case.total, case.y @ case.y, case.scales, case.start, case.level_mean, 0.0
    )
    mixing = np.r_[1, np.logaddexp(0, case.mixing) ** -2]
    found = backward_filter(model, case.scales, mixing, np.empty((size, MESSAGE_WIDTH)))
    assert found - size * np.log(2 * np.pi) == pytest.approx(case.log_likelihood, rel=1e-7)


SUBJECT_SCALES = dict(zip(SUBJECT_PRIORS, [0.5, 0.7, 0.9, 1.1], strict=True))
GRID = np.linspace(-30, 10, 801)


@pytest.fixture(scope="module", params=[(0, 3), (1, 9)])
def called(request):
    case = dense_case(*request.param)
    noise = np.vstack([np.zeros(2 * case.size + 1), case.scales[0] * np.eye(2 * case.size + 1)])
    data = {
        name: getattr(case, name)
        for name in ["gap", "count", "total", "level_mean", "scales", "start", "mixing"]
    }
    data |= {"T": case.size, "R": len(noise), "noise": noise, "G": len(GRID), "grid": GRID}
    data |= {"subject_scales": list(SUBJECT_SCALES.values()), "means": case.y[: case.size]}
    names = ["covariance", "bends", "drifting", "misfit", "P", "h", "root", "whitened"]
    names += ["level_variance", "slope_variance", "step_variance", "explained", "log_determinant"]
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


@pytest.mark.stan
def test_stan_kernels_and_trend_basis(called):
    case, stan = called
    steps = np.diff(drift_terms(case.gap), axis=0, prepend=0)
    assert_allclose(stan.drifting, steps @ steps.T, atol=1e-12)
    assert_allclose(stan.covariance, subject_covariance(SUBJECT_SCALES, np.r_[0, np.cumsum(case.gap)]))
    assert_allclose(stan.bends, np.column_stack([np.ones(case.size), case.trend_from_turns]), atol=1e-10)


@pytest.mark.stan
def test_stan_pool_subjects_and_whiten_curves(called):
    case, stan = called
    size, last, y = case.size, np.eye(case.size)[-1], np.r_[case.y[: case.size], 0.7]
    covariance = linalg.block_diag(stan.covariance + 0.3 * np.eye(size), stan.covariance[-1, -1] + 0.15)
    precision = np.linalg.inv(covariance)
    assert_allclose(stan.misfit, np.linalg.slogdet(covariance)[1] + y @ precision @ y)
    assert_allclose(stan.P, [precision[:-1, :-1], precision[-1, -1] * np.outer(last, last)], atol=1e-9)
    assert_allclose(stan.h, [(precision @ y)[:-1], (precision @ y)[-1] * last], atol=1e-9)
    design = np.block([[stan.bends, np.zeros((size, size))], [stan.bends[-1], np.ones(size)]])
    design = design @ linalg.block_diag(
        np.diag(np.linspace(1, 2, size)), np.linalg.cholesky(stan.drifting + np.eye(size))
    )
    assert_allclose(stan.root @ stan.root.T, np.eye(2 * size) + design.T @ precision @ design, atol=1e-7)
    assert_allclose(
        stan.root @ stan.whitened, design.T @ precision @ y + case.level_mean * np.eye(2 * size)[0], atol=1e-7
    )
