"""Distributions are told apart by what they do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayesresample.samplers.batches import is_discrete, log_density_of


@pytest.mark.parametrize(
    ("distribution", "discrete"),
    [
        (stats.poisson(3), True),
        (stats.multinomial(3, [0.5, 0.5]), True),
        (stats.Binomial(n=9, p=0.01), True),
        (stats.norm(), False),
        (stats.multivariate_normal([0, 0]), False),
        (stats.Normal(mu=3, sigma=1e-9), False),
        (stats.Mixture([stats.Normal(), stats.Normal(mu=2, sigma=1)]), False),
    ],
)
def test_either_generation_of_scipy_is_known_for_discrete_or_not(distribution, discrete):
    assert is_discrete(distribution) is discrete


def test_a_dirichlet_takes_points_as_rows_like_the_rest():
    points = np.array([[0.2, 0.8], [0.7, 0.3]])
    assert_allclose(log_density_of(stats.dirichlet([2, 5]))(points), stats.beta(2, 5).logpdf(points[:, 0]))
