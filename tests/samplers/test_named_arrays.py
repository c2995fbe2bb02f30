"""Parameters that are arrays, by name."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesresample as br
from tests.helpers import mean_and_error

MEANS = np.array([[1.0, 2.0], [3.0, 4.0]])


def log_density(rate, grid, mu):
    return -(rate * np.array([1.0, 4.0])).sum() - ((grid - MEANS) ** 2).sum() / 2 - (mu + 5) ** 2 / 2


START = {"mu": 0, "grid": np.zeros((2, 2)), "rate": [1, 1]}


def test_arrays_keep_their_names_shapes_and_bounds():
    bounds = {"rate[1]": (2, None), "rate": (0, None)}
    start = START | {"rate": [1, 3]}
    posterior = br.metropolis(numba.njit(log_density), initial=start, bounds=bounds, draws=20_000, rng=1)
    assert posterior.labels == [
        "mu",
        "grid[0,0]",
        "grid[0,1]",
        "grid[1,0]",
        "grid[1,1]",
        "rate[0]",
        "rate[1]",
    ]
    found, error = mean_and_error(posterior.draws)
    assert (np.abs(found - [-5, 1, 2, 3, 4, 1, 2.25]) < 4 * error).all()
    assert posterior.to_arviz().posterior["grid"].shape == (4, 20_000, 2, 2)
    assert_array_equal(posterior.derive(lambda d: d["grid"][1, 0]).draws, posterior.draws[..., 3])


@pytest.mark.filterwarnings("ignore::bayesresample.ConvergenceWarning")
def test_arguments_in_order_and_one_vector_give_the_same_draws():
    def draws(target):
        return br.metropolis(target, initial=START, bounds={"rate": (0, 9)}, draws=20, warmup=50, rng=1).draws

    by_name = draws(log_density)
    assert_array_equal(draws(lambda a, b, c: log_density(c, b, a)), by_name)
    assert_array_equal(draws(lambda x: log_density(x[5:], x[1:5].reshape(2, 2), x[0])), by_name)


def test_hastings_with_a_start_for_each_chain():
    posterior = br.hastings(
        lambda rate: -rate @ [1, 4],
        lambda current, rng: current * np.exp(rng.normal(0, 1.5, 2)),
        proposal_log_density=lambda proposed, current: -np.log(proposed),
        initial=[{"rate": [0.1, 3]}, {"rate": [3, 0.1]}],
        bounds={"rate": [(0, None), (0, None)]},
        chains=2,
        draws=8000,
        rng=1,
    )
    assert_allclose(posterior.mean[["rate[0]", "rate[1]"]], [1, 0.25], rtol=0.1)


@pytest.mark.parametrize(
    ("target", "options", "said"),
    [
        (log_density, {"bounds": {"rates": (0, None)}}, "Did you mean 'rate'"),
        (log_density, {"bounds": {"rate": [(0, 1)] * 3}}, "such a pair for each"),
        (log_density, {"bounds": {"grid": (0, None)}}, "outside its bounds"),
        (log_density, {"initial": START | {"rate": [1, None]}}, r"initial\['rate'\] must be a finite"),
        (log_density, {"initial": START | {"rate": []}}, r"initial\['rate'\] must be a finite"),
        (log_density, {"initial": START | {"rate": np.ones(300)}}, "use sample_stan"),
        (log_density, {"initial": [START, START | {"rate": 1}]}, "same names and shapes"),
        (lambda a, b: 0.0, {}, "takes 2 arguments, but initial= has 3"),
        (lambda p: -(p["mu"] ** 2), {}, "one argument for each of 'mu', 'grid', 'rate'"),
    ],
)
def test_mistakes_are_named(target, options, said):
    with pytest.raises(br.InputError, match=said):
        br.metropolis(target, **{"initial": START} | options)
