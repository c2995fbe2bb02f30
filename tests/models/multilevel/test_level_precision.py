"""The sampler's own reading of a point must be the covariance that the result reports."""

import numpy as np
from pytest import approx

from bayesresample.models.multilevel import kernels, scales


def test_a_levels_precision_is_the_inverse_of_the_reported_covariance():
    point, squares = np.random.default_rng(0).uniform(0.5, 1.5, 6), np.zeros((3, 3, 3))
    half_log_determinant = kernels._level_precision(point, 3, squares)
    is_sd = np.equal(*np.tril_indices(3))
    root = scales.covariance_root(np.where(is_sd, point**2, np.tanh(point)), 3)
    precision = np.linalg.inv(root @ root.T)
    assert np.tril(squares[0]) == approx(np.tril(precision))
    assert half_log_determinant == approx(np.linalg.slogdet(precision)[1] / 2)
