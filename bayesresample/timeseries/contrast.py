"""The difference between the groups' means at each time, as a statistic of the resampling engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage, sparse, special

from bayesresample.core.design import Design, Pool
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics.base import Statistic
from bayesresample.timeseries.data import SeriesData

# Cells of two or three subjects cannot tell their own variance. So each borrows this many degrees of
# freedom from both groups at its own time and the times on either side.
_BORROWED_DF = 4


def subject_design(data: SeriesData, *, within_times: bool) -> tuple[Design, np.ndarray]:
    """One row per subject and time, at the times that both groups have, and those times' positions.

    Values are standardised, and measured from the mean at their time.
    """
    shared = np.flatnonzero((data.cell_sums() > 0).all(axis=0))
    rows = np.flatnonzero(np.isin(data.position, shared))
    unit = rows if data.subject is None else data.subject[rows]
    time = np.searchsorted(shared, data.position[rows])
    _, first, cell = np.unique(unit * len(shared) + time, return_index=True, return_inverse=True)
    centre, spread = data.standardisation()
    value = np.bincount(cell, (data.value[rows] - centre) / spread) / np.bincount(cell)
    time = time[first]
    value -= (np.bincount(time, value) / np.bincount(time))[time]
    design = Design(
        (value, time),
        (data.names["value"], data.names["time"]),
        data.group[rows][first],
        data.labels,
        unit=None if data.subject is None else np.unique(unit[first], return_inverse=True)[1],
        stratum=time if within_times else None,
        clustered=data.subject is not None,
    )
    return design, shared


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class CurveContrast(Statistic):
    """At each time: the second mean less the first, less ``centre``, over its standard error.

    It is 0 where a resample leaves a group with nobody at that time.
    """

    centre: np.ndarray

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> Any:
        (value, time), size = pool.columns, len(self.centre)
        entries = np.concatenate([value**power for power in range(3)])
        places = (np.tile(pool.unit_of_row, 3), np.concatenate([time + power * size for power in range(3)]))
        features = sparse.csr_array((entries, places), shape=(pool.n_units, 3 * size))
        return features.toarray() if features.nnz > 0.05 * np.prod(features.shape) else features

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> list[np.ndarray]:
        return np.hsplit(draw.weights.astype(float) @ self.prepared(draw.pool, columns), 3)

    def difference_and_error(self, reductions: Sequence[list[np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        count, total, squares = np.swapaxes(reductions, 0, 1)
        mean = total / np.maximum(count, 1)
        df = np.maximum(count - 1, 0)
        scatter = np.maximum(squares - total * mean, 0)
        near_scatter, near_df = (
            ndimage.convolve1d(part.sum(axis=0), [0.5, 1, 0.5], mode="constant") for part in (scatter, df)
        )
        # Where no repeats are near, the whole series lends its variance.
        overall = scatter.sum(axis=(0, 2)) / np.maximum(df.sum(axis=(0, 2)), 1)
        borrowed = np.where(near_scatter > 1e-14, near_scatter / np.maximum(near_df, 0.5), overall[:, None])
        variance = (scatter + _BORROWED_DF * borrowed) / (df + _BORROWED_DF)
        with np.errstate(all="ignore"):
            return mean[1] - mean[0], np.sqrt((variance / count).sum(axis=0))

    def finish(self, reductions: Sequence[list[np.ndarray]]) -> np.ndarray:
        difference, error = self.difference_and_error(reductions)
        return np.where(np.isfinite(error) & (error > 0), (difference - self.centre) / error, 0)


def raw_differences(design: Design, n_times: int) -> tuple[np.ndarray, np.ndarray]:
    """The difference of means at each time of a `subject_design`, and its standard error."""
    statistic = CurveContrast(name="difference", centre=np.zeros(n_times))
    (difference,), (error,) = statistic.difference_and_error(
        [statistic.reduce(Draw.whole(pool), (0, 1)) for pool in design.pools]
    )
    return difference, error


def student_reach(design: Design, chance: float) -> np.ndarray:
    """At each time, how many standard errors Student's distribution exceeds with this chance, either way."""
    return special.stdtrit(np.bincount(design.columns[1]) - 2 + _BORROWED_DF, 1 - chance / 2)


def strays(data: SeriesData, fitted: np.ndarray) -> np.ndarray:
    """Where a fitted difference is further from the raw one than chance explains, at 1% over all times."""
    counts = data.cell_sums()
    if counts.min(axis=0).max() < 2:
        return np.empty(0, dtype=int)
    design, shared = subject_design(data, within_times=False)
    difference, error = raw_differences(design, len(shared))
    reach = student_reach(design, 0.01 / len(shared)) * error
    return shared[(error > 0) & (np.abs(difference - fitted[shared] / data.standardisation()[1]) > reach)]
