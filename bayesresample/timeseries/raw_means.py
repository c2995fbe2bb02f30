"""The groups' means at each time with no model of the curves, adjusted by least squares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesresample.timeseries.by_code import less_means, means_by, sums_by
from bayesresample.timeseries.data import SeriesData

_FEW_EVENTS, _ADDED_EVENTS = 5, 2


def _chance_variances(data: SeriesData, codes: np.ndarray, size: int) -> np.ndarray:
    """Of an average row of each code, by its family's law alone. Added events keep it above zero."""
    events, sizes = (np.bincount(codes, own, size) for own in (data.events, data.sizes))
    rate = (events + _ADDED_EVENTS) / np.where(
        sizes > 0, sizes + 2 * _ADDED_EVENTS * data.family.has_trials, 4
    )
    return data.family.slope(rate) * np.where(sizes > 0, means_by(codes, 1 / data.sizes, size), 1)


def least_variances(data: SeriesData) -> np.ndarray:
    """Of each group's mean at each time, where it has too few events, or failures, to show its own."""
    if not data.family.has_events:
        return np.zeros(data.shape)
    events = data.cell_sums(data.events)
    fewer = np.minimum(events, data.cell_sums(data.sizes) - events) if data.family.has_trials else events
    of_row = _chance_variances(data, data.cell, events.size).reshape(data.shape)
    return (fewer < _FEW_EVENTS) * of_row / np.maximum(data.cell_sums(), 1)


@dataclass(frozen=True, eq=False)
class Tracks:
    """The mean of each track's rows at each time after any baseline, in that time's ``scale``."""

    data: SeriesData
    unit: np.ndarray  # of each track, in order
    group: np.ndarray
    level: np.ndarray  # at each time, what the values are measured from
    scale: np.ndarray  # and their unit
    track: np.ndarray  # of each mean
    time: np.ndarray
    value: np.ndarray
    x: np.ndarray
    at_baseline: np.ndarray  # the track's departure from the others, or zero if it was not seen then

    @classmethod
    def of(cls, data: SeriesData) -> "Tracks":
        (unit, group), (centre, spread) = np.nonzero(data.seen_in), data.standardisation()
        cells, cell = np.unique(data.track * data.shape[1] + data.position, return_inverse=True)
        track, time = np.divmod(cells, data.shape[1])
        columns = np.column_stack([(data.value - centre) / spread, data.x / data.x_units])
        means, is_early = means_by(cell, columns), time < data.n_equal
        level, means = centre + spread * means_by(time, means[:, 0], data.shape[1]), less_means(means, time)
        scale = np.full(data.shape[1], spread)
        if data.family.has_events:  # Their variance follows their mean, so times cannot share it as it is.
            seen = means_by(time, means[:, 0] ** 2, data.shape[1]) * spread**2
            scale = np.sqrt(np.maximum(seen, _chance_variances(data, data.position, data.shape[1])))
            means[:, 0] *= spread / scale[time]
        at_baseline = means_by(track[is_early], means[is_early, 0], len(unit))[track]
        later = (own[~is_early] for own in (track, time, means[:, 0], means[:, 1:], at_baseline))
        return cls(data, unit, group, level, scale, *later)

    def matrix(self, values: np.ndarray) -> Any:
        """A value for each mean, laid out (track, time). It is sparse if most are missing."""
        shape = len(self.unit), self.data.shape[1]
        matrix = sparse.csr_array((values, (self.track, self.time)), shape=shape)
        return matrix.toarray() if matrix.nnz > 0.05 * shape[0] * shape[1] else matrix

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every two tracks of one subject."""
        firsts = [np.flatnonzero(self.unit[lag:] == self.unit[:-lag]) for lag in range(1, self.data.shape[0])]
        return np.concatenate(firsts), np.concatenate([own + lag for lag, own in enumerate(firsts, 1)])


class Adjustment:
    """Least squares of the tracks' means on a mean for each group and time, the baseline and the covariates.

    The baseline has a slope for each time, as in an analysis of covariance. The covariates have one each.

    Attributes
    ----------
    counts, means, mean_baseline, mean_x
        By group and time. The last is net of the baseline, and ``means`` are net of both.
    residuals
        Of each track's mean, enlarged for the slopes and coefficients that were fitted.
    to_slope, to_coefficients
        Its weight in its time's slope, and in each coefficient.
    """

    def __init__(self, tracks: Tracks, group: np.ndarray) -> None:
        shape, time = tracks.data.shape, tracks.time
        self.cell = group[tracks.track] * shape[1] + time
        self.counts = np.bincount(self.cell, minlength=shape[0] * shape[1]).reshape(shape)
        df = np.maximum(self.counts - 1, 0).sum(axis=0)
        columns = np.column_stack([tracks.at_baseline, tracks.value, tracks.x])
        means = means_by(self.cell, columns, self.counts.size).reshape(*shape, -1)
        baseline, columns = np.hsplit(less_means(columns, self.cell), [1])

        squares = sums_by(time, baseline[:, 0] ** 2, shape[1])
        has_slope = (df > 2) & (squares > 1e-12)
        self.to_slope = baseline[:, 0] * (has_slope / np.maximum(squares, 1e-12))[time]
        slopes = sums_by(time, self.to_slope[:, None] * columns, shape[1])
        value, x = np.hsplit(columns - baseline * slopes[time], [1])
        self.mean_baseline = means[..., 0]
        mean_value, self.mean_x = np.dsplit(means[..., 1:] - means[..., :1] * slopes, [1])

        self.to_coefficients = np.linalg.pinv(x, rtol=1e-8)
        coefficients = self.to_coefficients @ value
        self.means = np.where(self.counts > 0, (mean_value - self.mean_x @ coefficients)[..., 0], np.nan)
        used = has_slope / np.maximum(df, 1) + min(len(tracks.data.terms) / max(df.sum(), 1), 0.5)
        self.residuals = (value - x @ coefficients)[:, 0] / np.sqrt(1 - used[time])
        self.variance = max(float(self.residuals @ self.residuals) / max(df.sum(), 1), 1e-24)
