"""Limits for a ratio or an odds ratio of two means, from those for their difference.

They are the extremes over an ellipse of the two means, which for a ratio is Fieller's interval. So they leave
out one exactly where the difference's leave out zero, and a group without events has a finite limit.
"""

from typing import NamedTuple

import numpy as np

from bayesresample.timeseries.data import LINKS, SeriesData

_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


class TwoMeans(NamedTuple):
    """Each has a value for every row of the table."""

    first: np.ndarray
    second: np.ndarray
    first_variance: np.ndarray
    second_variance: np.ndarray
    error: np.ndarray  # of the difference


def _ratio(data: SeriesData, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    link, most = LINKS[data.effect].link, 1 if data.family.has_trials else np.inf
    with np.errstate(all="ignore"):
        logs = link(first.clip(0, most)) - link(second.clip(0, most))
        return np.exp(np.where(np.isnan(logs), np.sign((first - second).round(12)) * np.inf, logs))


def ratio_limit(data: SeriesData, means: TwoMeans, reach: np.ndarray) -> np.ndarray:
    """The match of a limit so many standard errors from the difference. A reach of zero is the estimate."""
    first, second, first_variance, second_variance, error = means
    # The ellipse's axes are the difference, and the part of the two means' middle that is independent of it.
    with_difference = (first_variance - second_variance) / (2 * error)
    apart = np.sqrt(np.maximum((first_variance + second_variance) / 2 - error**2 / 4 - with_difference**2, 0))
    limit, extreme = _ratio(data, first, second), np.fmax if reach.max() > 0 else np.fmin
    for angle in _ANGLES if reach.any() else ():
        middle, half = (
            reach * (with_difference * np.cos(angle) + apart * np.sin(angle)),
            reach * error * np.cos(angle) / 2,
        )
        limit = extreme(limit, _ratio(data, first + middle + half, second + middle - half))
    return limit
