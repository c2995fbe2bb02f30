"""What makes the rows of the other families Gaussian, and what follows from their draws."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.extending import register_jitable
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats

import bayesresample as br
from bayesresample.models.families import POISSON
from bayesresample.timeseries import population, variables
from bayesresample.timeseries.event_model import model_of
from bayesresample.timeseries.gibbs import entries, mixing, polya_gamma
from bayesresample.timeseries.gibbs.mixed_consequences import consequences
from bayesresample.timeseries.preparing import prepare
from bayesresample.timeseries.ratios import TwoMeans, ratio_limit
from benchmarks import series_calibration as calibration
from benchmarks import series_dense as dense
from benchmarks.series_calibration import TIMES


@entries.entry
@register_jitable
def fill(draws, shape, tilt, rng):
    for k in range(len(draws)):
        draws[k] = polya_gamma.draw(shape, tilt, rng)


@pytest.mark.parametrize("shape", [0.05, 0.3, 1.0, 40.0])
@pytest.mark.parametrize("tilt", [0.0, -2.5, 10.0, 300.0])
def test_polya_gamma_draws_have_the_laplace_transform(shape, tilt):
    draws = np.empty(100_000)
    fill(draws, shape, tilt, np.random.Generator(np.random.SFC64(0)))
    for rate in np.array([0.3, 1, 3]) / draws.mean():
        expected = (np.cosh(tilt / 2) / np.cosh(np.sqrt(tilt**2 / 4 + rate / 2))) ** shape
        terms = np.exp(-rate * draws)
        assert terms.mean() == approx(expected, abs=4.5 * terms.std() / np.sqrt(len(terms)))


@given(*[st.floats(1e-2, 1e9)] * 4)
def test_balancing_keeps_the_estimate_and_its_information(events, others, expected_events, expected_others):
    a, b, shift = mixing.balanced(events, others, expected_events, expected_others)
    assert np.log(a / b) - shift == approx(np.log(events / others), abs=1e-9)
    a, b, _ = mixing.balanced(expected_events, expected_others, expected_events, expected_others)
    assert 1 / a + 1 / b == approx(1 / expected_events + 1 / expected_others)
    assert max(a, b) <= 20.001 * min(a, b) or min(expected_events, expected_others) < 0.25


@pytest.fixture(scope="module", params=list(calibration.FAMILIES))
def drawn(request):
    """A fit, one of its draws, and many sets of new rows for that draw by dense algebra."""
    table, _ = calibration.simulate(request.param, np.random.default_rng(1))
    fit = calibration.fit_of(request.param, table, chains=1, draws=10, warmup=100, engine="gibbs", rng=1)
    data, model, rng = fit.data, model_of(fit.model, fit.data, fit.priors), np.random.default_rng(0)
    draws = calibration.modelled(fit)
    draw = {"spread": np.ones(6), "group_scales": np.ones((3, 2))} | {k: own[0] for k, own in draws.items()}
    curves, noise = dense.row_parts(TIMES, draw, data.position, data.group, data.unit, model.n_alike)
    mean = variables.means(draws)[0, data.group, data.position] + data.x @ draw.get("coefficient", [])
    eta = rng.multivariate_normal(mean, curves, 40_000, check_valid="ignore")
    if data.family.has_events:
        eta += np.sqrt(noise) * rng.normal(size=eta.shape)[:, data.own_cell]
    size = draw.get("overdispersion", np.ones(3))[data.group] ** -2
    law = {
        "student": lambda: stats.t(4, eta, np.sqrt(noise)),
        "binomial": lambda: stats.binom(data.sizes.astype(int), special.expit(eta)),
        "poisson": lambda: stats.poisson(data.sizes * np.exp(eta)),
        "negative_binomial": lambda: stats.nbinom(size, size / (size + data.sizes * np.exp(eta))),
    }[data.family.name]()
    many = {name: own[:1].repeat(1000, axis=0) for name, own in draws.items()}
    return request.param, fit, model, draw, many, law


def test_a_units_likelihood_is_the_integral_over_its_curves(drawn):
    _, fit, model, _, many, law = drawn
    data = fit.data
    rows = law.logpmf(data.events) if data.family.has_events else law.logpdf(data.value) + np.log(model.unit)
    for unit, ours in enumerate(consequences(model, many).log_likelihoods().T):
        logs = ours, rows[:, data.unit == unit].sum(axis=1)
        terms = [np.exp(own - ours.mean()) for own in logs]
        error = np.hypot(*(own.std() / np.sqrt(len(own)) for own in terms))
        assert terms[0].mean() == approx(terms[1].mean(), abs=4.5 * error + 1e-4)
        assert ours.std() < 0.6


def test_new_rows_follow_the_family(drawn):
    _, fit, model, _, many, law = drawn
    new = model.origin + model.unit * consequences(model, many).new_rows(
        np.random.Generator(np.random.SFC64(0))
    )
    expected = law.rvs(random_state=0) / fit.data.sizes
    for cut in np.quantile(expected, [0.2, 0.8], axis=0, method="nearest") + 1e-9:
        assert_allclose(np.mean(new < cut, axis=0), np.mean(expected < cut, axis=0), atol=0.07)


def test_averages_over_normal_subjects_are_the_integrals(drawn):
    _, fit, model, draw, many, _ = drawn
    data, means = fit.data, variables.means(many)[0]
    group, position = np.divmod(np.arange(means.size), len(TIMES))
    curves, noise = dense.row_parts(TIMES, draw, position, group, np.arange(means.size), model.n_alike)
    sds, normals = np.sqrt(np.diag(curves) + noise).reshape(means.shape), np.linspace(-20, 20, 2001)
    x = data.x.sum(axis=1)[np.unique(data.unit, return_index=True)[1]]
    effects = np.outer(draw.get("coefficient", np.zeros(2))[1 * (TIMES == 0)], x)
    eta = (means[..., None] + effects)[..., None] + sds[..., None, None] * normals
    expected = np.average(
        data.family.inverse_link(eta).mean(axis=2), axis=-1, weights=stats.norm.pdf(normals)
    )
    assert_allclose(population._over_normal_subjects(data, many, np.array([sds] * 1000))[0], expected, 1e-4)
    if data.family.has_events and not model.has_spread:
        assert_allclose(
            special.expit(variables.means(variables.strung(fit.posterior.variables))[0]), expected, 1e-4
        )


def test_the_limits_of_a_ratio_are_fiellers():
    counts = br.datasets.simulate_two_group(rng=1).assign(value=lambda rows: (rows["value"] + 3).round())
    data = prepare(counts, time="time", value="value", group="group", family=POISSON).data
    a, b, a_variance, b_variance, covariance, reach = 3.0, 2.0, 0.2, 0.1, 0.05, 2.2
    error = np.sqrt(a_variance + b_variance - 2 * covariance)
    means = TwoMeans(*np.array([[a], [b], [a_variance], [b_variance], [error]]))
    terms = np.array([b * b, -2 * a * b, a * a]) - reach**2 * np.array(
        [b_variance, -2 * covariance, a_variance]
    )
    found = [ratio_limit(data, means, np.array([own]))[0] for own in (-reach, 0, reach)]
    low, high = np.sort(np.roots(terms))
    assert found == approx([low, 1.5, high], rel=1e-4)
