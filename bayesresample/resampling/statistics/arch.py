"""Engle's statistic for volatility that clusters in time."""

import numpy as np

from bayesresample.errors import InputError


def engle_statistic(series: np.ndarray, *, lags: int, axis: int = -1) -> np.ndarray:
    """(n - lags) times the R² of the squared values on an intercept and their own lags (Engle, 1982).

    The values are not centred first. The series runs along the last axis.
    """
    n = series.shape[axis]
    if n < 2 * lags + 2:
        raise InputError(
            f"{lags} lags need at least {2 * lags + 2} values, and there are {n}. Use fewer lags."
        )
    squares = series**2
    squares -= squares.mean(axis=-1, keepdims=True)
    # Moving both lags on by one adds a product at the start of the series and drops one at its end.
    head, tail = squares[..., lags - 1 :: -1], squares[..., : -lags - 1 : -1]
    products = np.empty((*series.shape[:-1], lags + 1, lags + 1))
    for lag in range(lags + 1):
        products[..., 0, lag] = products[..., lag, 0] = np.vecdot(
            squares[..., lags:], squares[..., lags - lag : n - lag]
        )
    for lag in range(lags):
        products[..., lag + 1, 1:] = (
            products[..., lag, :-1] + head[..., [lag]] * head - tail[..., [lag]] * tail
        )
    sums = np.cumsum(
        np.concatenate([squares[..., lags:].sum(axis=-1, keepdims=True), head - tail], axis=-1), axis=-1
    )
    products -= sums[..., :, None] * sums[..., None, :] / (n - lags)
    total, with_lags = products[..., 0, 0], products[..., 1:, 0]
    # The tiny ridge gives an answer where the lags are collinear.
    among_lags = products[..., 1:, 1:] + (1e-13 * total + 1e-300)[..., None, None] * np.eye(lags)
    explained = np.vecdot(with_lags, np.linalg.solve(among_lags, with_lags[..., None])[..., 0])
    return (n - lags) * explained / total
