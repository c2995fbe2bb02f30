"""Bounds of 4.5 Monte Carlo standard errors give each test a false-alarm rate under 0.1%."""

import math
import subprocess
import sys

import arviz
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import stats

import bayesresample as br
from tests.helpers import ROOT, check_reference, figure_text, mean_and_error


def check_follows(draws, distribution):
    cuts = distribution.ppf([0.05, 0.3, 0.5, 0.7, 0.95])
    share, error = mean_and_error(draws[..., None] <= cuts)
    assert np.all(np.abs(share - distribution.cdf(cuts)) < 4.5 * error)


@pytest.mark.parametrize("spread", [np.arange(1.0, 11), np.logspace(-5, 5, 10)])
def test_a_correlated_normal_in_ten_dimensions_needs_no_tuning(spread):
    correlation = 0.95 ** np.abs(np.subtract.outer(range(10), range(10)))
    whitening, centre = np.linalg.inv(np.linalg.cholesky(correlation)) / spread, 100 * spread

    def log_density(x):
        z = whitening @ (x - centre)
        return -0.5 * z @ z

    result = br.metropolis(log_density, initial=np.zeros(10), rng=1)
    z = (result.draws - centre) @ whitening.T
    for values, expected in ((z, 0), (z[..., :, None] * z[..., None, :], np.eye(10))):
        mean, error = mean_and_error(values)
        assert np.all(np.abs(mean - expected) < 4.5 * error)
    assert result.converged
    assert 0.15 < result.acceptance_rate < 0.4


def test_a_conjugate_posterior_with_named_and_bounded_parameters():
    y = np.array([4.1, 5.3, 3.8, 6.0, 5.1, 4.4, 4.9, 5.8])

    def log_density(variance, mean):
        return -5 * math.log(variance) - np.sum((y - mean) ** 2) / (2 * variance)

    result = br.metropolis(
        log_density, initial={"mean": 0, "variance": 1}, bounds={"variance": (0, None)}, rng=1
    )
    check_follows(result.draws[..., 0], stats.t(7, y.mean(), stats.sem(y)))
    check_follows(result.draws[..., 1], stats.invgamma(3.5, scale=3.5 * y.var(ddof=1)))
    assert (
        list(arviz.summary(result.to_arviz()).index) == list(result.summary().index) == ["mean", "variance"]
    )


@pytest.mark.parametrize(
    ("log_density", "options", "distribution"),
    [
        (
            lambda p: -0.7 * math.log(p - 2) + math.log(5 - p),
            {"initial": 3, "bounds": (2, 5)},
            stats.beta(0.3, 2, 2, 3),
        ),
        (lambda x: x, {"initial": -1, "bounds": (None, 0)}, stats.weibull_max(1)),
        (lambda x: -x if x > 0 else -math.inf, {"initial": 1}, stats.expon()),
        (lambda x: -((x - 1e9) ** 2) / 2, {"initial": 0}, stats.norm(1e9)),
        (
            lambda k: k * math.log(3) - math.lgamma(k + 1),
            {"initial": 0, "discrete": True, "bounds": (0, None)},
            stats.poisson(3),
        ),
        (
            lambda k: k * math.log(1e6) - math.lgamma(k + 1),
            {"initial": 5, "discrete": True, "bounds": (0, None)},
            stats.poisson(1e6),
        ),
    ],
)
def test_one_parameter(log_density, options, distribution):
    result = br.metropolis(log_density, **options, rng=1)
    assert result.draws.shape == (4, 5000)
    check_follows(result.draws, distribution)


def test_a_numba_target_and_any_workers_give_the_same_draws():
    def log_density(a, b):
        return -(a * a + (b - a) ** 2) / 2

    plain = br.metropolis(log_density, initial=[0, 1], rng=1)
    for target in (numba.njit(log_density), log_density):
        assert_allclose(br.metropolis(target, initial=[0, 1], rng=1, workers=2).draws, plain.draws, atol=1e-9)


def test_the_proposal_is_fixed_after_warm_up():
    short, long = (br.metropolis(lambda x: -x * x, initial=0, draws=n, rng=1).draws for n in (2000, 9000))
    assert_array_equal(short, long[:, :2000])


def test_hastings_corrects_for_a_users_proposal():
    result = br.hastings(
        lambda x: 2 * math.log(x) - x,
        lambda x, rng: x * rng.lognormal(0, 1),
        proposal_log_density=lambda new, old: -math.log(new) - math.log(new / old) ** 2 / 2,
        initial=1,
        bounds=(0, None),
        rng=1,
    )
    check_follows(result.draws, stats.gamma(3))


@pytest.mark.parametrize(
    ("target", "proposal", "distribution"),
    [
        (lambda x: -x * x / 2, stats.t(3), stats.norm()),
        (
            lambda x: -np.sum((x - np.array([1.0, 3])) ** 2) / 2,
            stats.Normal(mu=2, sigma=2),
            stats.norm(2, 0.5**0.5),
        ),
        (stats.gamma(3), stats.expon(scale=3), stats.gamma(3)),
        (stats.norm(), stats.norm(), stats.norm()),
        (stats.poisson(4), stats.geom(0.2, -1), stats.poisson(4)),
        (lambda x: -(x[0] ** 2 + x[1] ** 2) / 2, stats.multivariate_t([0, 0], df=4), stats.norm()),
    ],
)
def test_independence_sampler(target, proposal, distribution):
    result = br.independence_sampler(target, proposal, rng=1)
    check_follows(result.draws, distribution)
    assert result.converged


def test_reference_cases():
    result = br.beta_sampler(2.7, 6.3, draws=9999, chains=1, rng=1)
    check_reference(
        "metropolis_beta",
        {"mean": result.mean, "variance": result.se**2, "acceptance_rate": result.acceptance_rate},
    )
    simulated = br.monte_carlo(lambda x: (x > -1) & (x < 0), stats.norm(), draws=9999, rng=1)
    check_reference("normal_probability", {"probability": simulated.estimate})
    assert simulated.se == approx(math.sqrt(0.341345 * 0.658655 / 9999), rel=0.02)


@pytest.mark.parametrize("shapes", [(1, 1), (0.5, 0.5), (0.02, 3), (5000, 3000), (0.3, 4000), (1, 30)])
def test_any_beta_works_by_default(shapes):
    result = br.beta_sampler(*shapes, rng=1)
    check_follows(result.draws, stats.beta(*shapes))
    assert result.converged
    assert result.proposal in repr(result)


@pytest.mark.parametrize(
    "call",
    [
        lambda: br.independence_sampler(stats.cauchy(), stats.norm(), rng=1),
        lambda: br.independence_sampler(stats.norm(), stats.norm(0, 0.5), rng=1),
        lambda: br.beta_sampler(0.3, 0.3, proposal="uniform", rng=1),
    ],
)
def test_light_tails_get_a_warning_and_no_ess(call):
    with pytest.warns(br.ConvergenceWarning, match="tails are too light"):
        result = call()
    assert result.diagnostics[["ess_bulk", "ess_tail"]].isna().all(axis=None)
    assert repr(result).startswith("NOT CONVERGED")


def test_chains_that_never_move_have_no_diagnostics():
    with pytest.warns(br.ConvergenceWarning, match="never moved"):
        result = br.metropolis(
            lambda x: 0.0 if x == 0.3 else -math.inf, lambda x, rng: x + rng.normal(), initial=0.3, draws=500
        )
    assert (result.draws == 0.3).all()
    assert result.diagnostics.isna().all(axis=None)
    assert np.isnan(result.interval().mc_error).all()
    assert any("never moved" in text.replace("\n", " ") for text in figure_text(result.plot()))


def test_chains_in_different_modes_warn_unasked():
    with pytest.warns(br.ConvergenceWarning, match="R-hat"):
        br.metropolis(lambda x: -((abs(x[0]) - 50) ** 2), initial=[[-50], [50], [-50], [50]], rng=1)


def test_the_monte_carlo_error_allows_for_autocorrelation():
    intervals = [br.beta_sampler(2.7, 6.3, rng=seed).interval() for seed in range(150)]
    spread = np.std([tuple(interval) for interval in intervals], axis=0)
    assert_allclose(np.mean([interval.mc_error for interval in intervals], axis=0), spread, rtol=0.22)


def test_a_million_draws_do_not_load_arviz():
    code = "import sys, bayesresample as br; br.beta_sampler(2, 3, draws=250_000).interval()"
    code += "; print('arviz_stats' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"


def test_plain_monte_carlo():
    result = br.monte_carlo(
        lambda point: point @ point, lambda size, rng: rng.normal(size=(size, 3)), draws=20_000, rng=1
    )
    assert result.se == approx(math.sqrt(6 / 20_000), rel=0.05)
    assert result.estimate == approx(3, abs=4.5 * result.se)
    assert br.monte_carlo(lambda x: x > 9, stats.norm(), rng=1).interval().high == approx(3.84e-5, rel=0.01)
    with pytest.warns(br.DegenerateWarning, match="may be infinite"):
        br.monte_carlo(lambda x: x**2, stats.cauchy(), rng=1)
    assert "Mean so far" in figure_text(result.plot())


@pytest.mark.parametrize("kind", ["density", "trace", "rank"])
def test_plots_keep_labels_as_text(kind):
    assert any(
        "$\\a$" in text
        for text in figure_text(br.metropolis(lambda x: -x * x, initial=0, names=["$\\a$"], rng=1).plot(kind))
    )
    assert figure_text(br.metropolis({"$\\a$": 1, "b": 2}, rng=1).plot(kind))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: br.metropolis(lambda x: -x * x), "needs initial="),
        (lambda: br.metropolis(lambda x: -math.inf, initial=0), "zero density at x = 0"),
        (lambda: br.metropolis(lambda x: math.nan, initial=0), "NaN at x = 0"),
        (
            lambda: br.metropolis(lambda x: math.nan if x < 0 else -x, initial=1, rng=1),
            "NaN at x = -.*bounds=",
        ),
        (lambda: br.metropolis(lambda x: -x, initial=0, bounds=(0, None)), "outside its bounds"),
        (lambda: br.metropolis(lambda x: -x, initial=1, bounds=(2, 0)), "must be \\(low, high\\)"),
        (lambda: br.metropolis(lambda x: -x * x, initial=[0, 0]), "one log density"),
        (lambda: br.metropolis(lambda x: 0.0, initial=0, rng=1), "may not be a distribution"),
        (lambda: br.hastings(lambda x: -x * x, lambda x, rng: x, initial=0), "proposal_log_density"),
        (lambda: br.independence_sampler(stats.norm(), stats.uniform(-3, 6)), "cannot reach"),
        (lambda: br.independence_sampler(lambda x: -x * x, stats.expon()), "cannot reach"),
        (lambda: br.independence_sampler(np.log, stats.norm()), "NaN"),
        (lambda: br.independence_sampler(stats.norm(), stats.gamma), "Give it parameters"),
        (lambda: br.beta_sampler(0, 1), "positive Beta shapes"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call()


def test_monte_carlo_gives_one_answer_on_any_workers_even_with_a_last_block_of_one_draw():
    normal = stats.multivariate_normal([0, 0])
    alone, shared = (br.monte_carlo(normal.pdf, normal, draws=2**15 + 1, rng=1, workers=w) for w in (1, None))
    assert_array_equal(alone.values, shared.values)
    assert alone.estimate == approx(1 / (4 * np.pi), abs=4 * alone.se)


@pytest.mark.parametrize("spread", [1, 1e25])
def test_the_warm_up_that_is_reported_is_the_one_that_was_run(spread):
    calls = []

    def log_density(x):
        calls.append(x)
        return -((x / spread) ** 2) / 2

    result = br.metropolis(log_density, initial=0.0, chains=1, draws=20_000, rng=1)
    assert result.sampling.settings["warmup"] + 20_000 == approx(len(calls), abs=10)


def test_a_monte_carlo_mean_has_students_interval():
    result = br.monte_carlo(np.exp, stats.norm(), draws=20, rng=1)
    expected = stats.t(19, result.values.mean(), stats.sem(result.values)).interval(0.95)
    assert tuple(result.interval()) == approx(expected)
