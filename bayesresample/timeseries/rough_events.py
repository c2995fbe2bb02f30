"""What a model of events takes from the raw counts. It sets priors and starts, and is never an answer."""

import numpy as np
from scipy import ndimage

from bayesresample.timeseries.by_code import less_means, means_by, scatter_by
from bayesresample.timeseries.data import SeriesData

_LOGISTIC_SD = np.pi / np.sqrt(3)
# A subject's own rate counts for half once it has this many events.
_TELLING_EVENTS = 2
_FURTHEST = 2.5
_MOST_CORRELATION = 0.8


def _nearby(values: np.ndarray) -> np.ndarray:
    return ndimage.correlate1d(values, np.ones(3), mode="constant")


def expected_counts(data: SeriesData, counts: np.ndarray) -> np.ndarray:
    """Of each row: what its group has at the times around, times what its subject has over all times.

    It should depend little on the row's own count, but must never be far from it.
    """
    totals, sizes = (_nearby(data.cell_sums(own))[data.group, data.position] for own in (counts, data.sizes))
    usual = data.sizes * (totals + 0.5) / sizes
    seen, due = (np.bincount(data.unit, own) + _TELLING_EVENTS for own in (counts, usual))
    return np.clip(usual * (seen / due)[data.unit], counts / _FURTHEST, _FURTHEST * (counts + 1))


def levels(data: SeriesData) -> np.ndarray:
    """For each row, the link of the mean of all rows at its time. Half an event keeps it finite."""
    events, sizes = (data.cell_sums(own).sum(axis=0)[data.position] for own in (data.events, data.sizes))
    return data.family.link((events + 0.5) / (sizes + data.family.has_trials))


def _inflation(data: SeriesData) -> float:
    """How much larger effects on a subject's log odds are than those on the population's."""
    residuals = less_means(data.value, data.position)
    if not len(steps := data.steps_within_tracks(residuals)) or not residuals.any():
        return 1.0
    correlation = np.clip(1 - np.mean(steps**2) / np.mean(residuals**2) / 2, 0, 1)
    return float((1 - min(np.sin(np.pi / 2 * correlation), _MOST_CORRELATION)) ** -0.5)


def linked_sd(data: SeriesData) -> float:
    """The SD of the rows at a time, on the scale of the link."""
    family, n_times = data.family, data.shape[1]
    scatter, df = scatter_by(data.position, data.value, n_times)
    if not scatter.any():
        return 1.0
    slopes = family.slope(means_by(data.position, data.value, n_times))
    variance = scatter.sum() / (df @ slopes**2)
    if family.is_count:
        return float(np.sqrt(np.log1p(variance)))
    return float(min(np.sqrt(variance), _LOGISTIC_SD * _inflation(data)))
