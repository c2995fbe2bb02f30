"""The automatic block length for time series."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.jackknife.leaving_out import leave_one_out

# The dependence is measured on at most this many leading rows, as a callable is called once for each.
STRETCH = 10_000


def optimal_length(series: np.ndarray, stationary: bool) -> float:
    """Politis and White's (2004) length, as corrected by Patton, Politis and White (2009)."""
    n, centred = len(series), series - series.mean()
    if not (np.isfinite(series).all() and np.ptp(series) > 0):
        return 1.0
    quiet = max(5, math.ceil(math.sqrt(math.log10(n))))
    most = min(math.ceil(math.sqrt(n)) + quiet, n - 1)
    centred /= np.abs(centred).max()
    covariance = np.array([centred[lag:] @ centred[: n - lag] for lag in range(most + 1)])
    small = np.abs(covariance / covariance[0]) < 2 * math.sqrt(math.log10(n) / n)
    # The window reaches twice as far as the first lag from which the correlations stay small.
    settled = next((lag for lag in range(1, most - quiet + 2) if small[lag : lag + quiet].all()), most)
    lags = np.arange(1, min(2 * settled, most) + 1)
    tapered = 2 * np.minimum(1, 2 * (1 - lags / lags[-1])) * covariance[lags]
    spectrum = covariance[0] + tapered.sum()
    if spectrum == 0:
        return 1.0
    length = (2 * n * (lags @ tapered / spectrum) ** 2 / (2 if stationary else 4 / 3)) ** (1 / 3)
    return min(length, 3 * math.sqrt(n), n / 3)


def leading_influences(estimator: Estimator, runner: Runner) -> Iterator[np.ndarray]:
    """For each independent series, the statistic without each of its first rows."""
    design = estimator.design
    leading = design.taking(np.sort(np.concatenate([rows[:STRETCH] for rows in design.group_rows])))
    return (leave_one_out(replace(estimator, design=leading), groups, runner) for groups in design.blocks)


def automatic_lengths(design: Design, influences: Iterable[np.ndarray], stationary: bool) -> list[int]:
    """A length for each independent series, from the dependence of the rows' influence on the statistic.

    For a mean the influences are the values. For an SD they are the squares, which in returns are
    dependent although the values are not.
    """
    lengths = []
    for own, pool in zip(influences, design.layouts, strict=True):
        length = max(optimal_length(series, stationary) for series in own.T)
        lengths.append(max(1, math.ceil(length * (pool.n_units / len(own)) ** (1 / 3))))
    return lengths
