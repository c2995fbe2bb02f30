"""Intervals that hold together."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br


def posterior_of(draws):
    return br.Posterior.of(draws[None], list(map(str, range(draws.shape[1]))), method="", seed=0, heading="")


@settings(max_examples=15)
@given(st.integers(2, 8), st.floats(0, 0.99), st.sampled_from(["two-sided", "greater", "less"]))
def test_the_level_is_the_share_of_draws_inside_every_interval(count, correlation, alternative):
    rng = np.random.default_rng(count)
    draws = np.exp(
        correlation**0.5 * rng.normal(size=(8000, 1))
        + (1 - correlation) ** 0.5 * rng.normal(size=(8000, count))
    )
    draws[:, 0] *= -1e6
    interval = posterior_of(draws).interval(level=0.9, alternative=alternative, simultaneous=True)
    low, high = (limit.to_numpy() for limit in interval)
    assert ((low <= draws) & (draws <= high)).all(axis=1).mean() == approx(0.9, abs=0.002)
    assert (interval.level, interval.detail) == (0.9, "simultaneous")


def test_copies_constants_and_nan_cost_nothing():
    x = np.random.default_rng(0).normal(size=4000)
    posterior = posterior_of(np.column_stack([x, -x, x**3, np.ones(4000), x * np.nan]))
    assert posterior.pointwise_level() == approx(0.95, abs=0.001)


@pytest.mark.parametrize("method", [br.bootstrap, br.jackknife, br.bayesian_bootstrap])
def test_independent_components_get_sidaks_level(method):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 4)), columns=list("abcd"))
    result = method(table, "mean", value=list("abcd"), rng=1)
    assert result.pointwise_level(0.8) == approx(0.8**0.25, abs=0.004)
    summary = result.summary(level=[0.8, 0.95], simultaneous=True)
    assert_allclose(summary["high"][:4], result.interval(level=result.pointwise_level(0.8)).high)
    assert summary["simultaneous"].all()


def test_a_jackknife_has_dunnetts_limit():
    groups = np.random.default_rng(0).normal(size=(4, 500))
    groups /= groups.std(axis=1, keepdims=True)
    result = br.jackknife(tuple(groups), "mean")
    assert_allclose(
        result.interval(simultaneous=True).high,
        stats.dunnett(*groups[1:], control=groups[0], rng=1).confidence_interval().high,
        atol=0.001,
    )


def test_too_few_draws_are_told():
    with pytest.warns(br.DegenerateWarning, match="most extreme draws"):
        posterior_of(np.random.default_rng(0).normal(size=(200, 50))).interval(simultaneous=True)
