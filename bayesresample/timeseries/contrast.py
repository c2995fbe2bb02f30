"""The difference between the groups' means at each time, as a statistic of the resampling engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from bayesresample.core.compiled import summing_kernel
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

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> np.ndarray:
        """The counts, totals and sums of squares, shaped (replicate, 3, time)."""
        sums = draw.weights.astype(float) @ self.prepared(draw.pool, columns)
        return np.ascontiguousarray(sums).reshape(len(sums), 3, -1)

    def finish(self, reductions: Sequence[np.ndarray]) -> np.ndarray:
        difference, error = _differences_and_errors(*reductions)
        return np.where(np.isfinite(error) & (error > 0), (difference - self.centre) / error, 0)


@summing_kernel
def _cell(sums: np.ndarray, t: int) -> tuple[float, float, float]:
    """The mean, scatter and degrees of freedom."""
    mean = sums[1, t] / max(sums[0, t], 1.0)
    return mean, max(sums[2, t] - sums[1, t] * mean, 0.0), max(sums[0, t] - 1, 0.0)


@summing_kernel
def _compare_cells(first: np.ndarray, second: np.ndarray, pooled: np.ndarray, out: np.ndarray) -> None:
    """``pooled`` is room for both groups' scatter and degrees of freedom, with a zero at each end."""
    scatter, df = pooled[0], pooled[1]
    for r in range(len(first)):
        a, b, difference, error = first[r], second[r], out[0, r], out[1, r]
        all_scatter = all_df = 0.0
        for t in range(len(error)):
            (mean_a, scatter_a, df_a), (mean_b, scatter_b, df_b) = _cell(a, t), _cell(b, t)
            difference[t] = mean_b - mean_a
            scatter[t + 1] = scatter_a + scatter_b
            df[t + 1] = df_a + df_b
            all_scatter += scatter_a + scatter_b
            all_df += df_a + df_b
        # Where no repeats are near, the whole series lends its variance.
        overall = all_scatter / max(all_df, 1.0)
        for t in range(len(error)):
            near_scatter = scatter[t + 1] + (scatter[t] + scatter[t + 2]) / 2
            near_df = df[t + 1] + (df[t] + df[t + 2]) / 2
            borrowed = _BORROWED_DF * (near_scatter / max(near_df, 0.5) if near_scatter > 1e-14 else overall)
            (_, scatter_a, df_a), (_, scatter_b, df_b) = _cell(a, t), _cell(b, t)
            variance_a = (scatter_a + borrowed) / ((df_a + _BORROWED_DF) * a[0, t])
            variance_b = (scatter_b + borrowed) / ((df_b + _BORROWED_DF) * b[0, t])
            error[t] = np.sqrt(variance_a + variance_b)


def _differences_and_errors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    count, _, n_times = first.shape
    out = np.empty((2, count, n_times))
    _compare_cells(first, second, np.zeros((2, n_times + 2)), out)
    return out


def raw_differences(design: Design, n_times: int) -> tuple[np.ndarray, np.ndarray]:
    """The difference of means at each time of a `subject_design`, and its standard error."""
    statistic = CurveContrast(name="difference", centre=np.zeros(n_times))
    reductions = [statistic.reduce(Draw.whole(pool), (0, 1)) for pool in design.pools]
    difference, error = _differences_and_errors(*reductions)[:, 0]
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
