"""Statistics of order and rank, on data that are sorted once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics import rank_kernels
from bayesresample.resampling.statistics.base import Statistic
from bayesresample.resampling.statistics.sum_kernels import add_weighted_sums


class Sorted(NamedTuple):
    """A column in ascending order, shaped (replicate, row)."""

    ordered: np.ndarray
    unit: np.ndarray
    row: np.ndarray


def _sort(values: np.ndarray, unit_of_row: np.ndarray) -> Sorted:
    values = np.atleast_2d(values)
    rows = np.argsort(values).astype(np.uint32)
    return Sorted(np.take_along_axis(values, rows, axis=1), unit_of_row[rows], rows)


def midranks(values: np.ndarray) -> np.ndarray:
    """Tied values share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[which]


def weight_below(values: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the others that lies below each value, with ties counted as half."""
    order = np.argsort(others)
    running = np.append(0, np.cumsum(weights[order]))
    left, right = (np.searchsorted(others[order], values, side) for side in ("left", "right"))
    return (running[left] + running[right]) / 2


def _has_plain_rows(pool: Pool) -> bool:
    return pool.offsets is None and pool.counts is None and pool.weights is None


def _total_weight(pool: Pool, weights: np.ndarray) -> np.ndarray:
    if "sizes" not in pool.prepared:
        pool.prepared["sizes"] = pool.unit_totals(np.ones((1, 1, pool.n_rows)))
    totals = np.zeros((1, len(weights)))
    add_weighted_sums(pool.prepared["sizes"], weights, totals)
    return totals[0]


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WindowMean(Statistic):
    """Quantiles and trimmed means: both average the step quantile function over a window of weight."""

    # From the total weight and the weight of one observation to the two ends of the window.
    window: Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> Sorted:
        return _sort(pool.columns[columns[0]], pool.unit_of_row)

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> np.ndarray:
        draw = draw.for_ranks()
        column = self.prepared(draw.pool, columns)
        weights = draw.weights
        out = np.empty(len(draw))
        total = _total_weight(draw.pool, weights)
        rank_kernels.window_means(
            column.ordered, column.unit, weights, *self.window(total, draw.observation), out
        )
        return np.where(total > 0, out, np.nan)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> np.ndarray | None:
        """Linear in the value left out inside the window, and flat outside: only the ends are computed."""
        if not _has_plain_rows(pool):
            return None
        column = self.prepared(pool, columns)
        ends = np.concatenate(self.window(np.array([pool.n_rows - 1.0]), 1.0)).astype(int)
        ranks = np.unique(np.clip(np.add.outer(ends, [-1, 0, 1]), 0, pool.n_rows - 1))
        weights = np.ones((len(ranks), pool.n_rows), dtype=np.uint8)
        weights[np.arange(len(ranks)), column.row[0, ranks]] = 0
        return np.interp(
            pool.columns[columns[0]], column.ordered[0, ranks], self.reduce(Draw(pool, weights), columns)
        )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Spearman(Statistic):
    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> list[Sorted]:
        return [_sort(pool.columns[column], pool.unit_of_row) for column in columns]

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> np.ndarray:
        draw = draw.for_ranks()
        pool, out = draw.pool, np.empty(len(draw))
        x, y = map(tuple, self.prepared(pool, columns))
        rank_kernels.rank_correlations(x, y, pool.unit_of_row, draw.weights, np.empty((2, pool.n_rows)), out)
        return out


def _shares_won(merged: Sorted, weights: np.ndarray, marked: np.ndarray) -> np.ndarray:
    out = np.empty(max(len(weights), len(merged.ordered), len(marked)))
    rank_kernels.shares_won(merged.ordered, merged.unit, weights, marked, out)
    return out


def _won_without_each(values: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The share of pairs won, without each row in turn: it takes its own pairs with it."""
    high, low = values[marked], values[~marked]
    wins = np.empty(len(values))
    wins[marked] = weight_below(high, low, np.ones(len(low)))
    wins[~marked] = len(high) - weight_below(low, high, np.ones(len(high)))
    with np.errstate(invalid="ignore"):
        return (wins[marked].sum() - wins) / (len(high) * len(low) - np.where(marked, len(low), len(high)))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AreaUnderCurve(Statistic):
    """Of 0/1 outcomes and scores: the chance that a one scores higher than a zero."""

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> tuple[Sorted, np.ndarray]:
        observed, scores = (np.atleast_2d(pool.columns[column]) for column in columns)
        merged = _sort(scores, pool.unit_of_row)
        return merged, np.take_along_axis(observed == 1, merged.row, axis=1)

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> np.ndarray:
        draw = draw.for_ranks()
        merged, is_one = self.prepared(draw.pool, columns)
        return _shares_won(merged, draw.weights, is_one)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> np.ndarray | None:
        observed, scores = (pool.columns[column] for column in columns)
        return _won_without_each(scores, observed == 1) if _has_plain_rows(pool) else None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _OfMergedGroups(Statistic):
    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> tuple[Pool, int, np.ndarray]:
        draw = draw.for_ranks()
        return draw.pool, columns[0], draw.weights

    def merge(
        self, reductions: Sequence[tuple[Pool, int, np.ndarray]]
    ) -> tuple[Sorted, np.ndarray, np.ndarray]:
        """Both groups in one order, their units' weights, and which rows are the second's."""
        (first, column, first_weights), (second, _, second_weights) = reductions
        # Kept with the second pool, which meets only this one: the reference.
        if (kept := second.prepared.get((self, column))) is None or kept[0] is not first:
            values = _side_by_side(first.columns[column], second.columns[column])
            merged = _sort(
                values, np.append(first.unit_of_row, second.unit_of_row + np.uint32(first.n_units))
            )
            kept = second.prepared[self, column] = first, merged, merged.row >= first.n_rows
        return kept[1], _side_by_side(first_weights, second_weights), kept[2]


class Superiority(_OfMergedGroups):
    def finish(self, reductions: Sequence[tuple[Pool, int, np.ndarray]]) -> np.ndarray:
        return _shares_won(*self.merge(reductions))


class KolmogorovSmirnov(_OfMergedGroups):
    def finish(self, reductions: Sequence[tuple[Pool, int, np.ndarray]]) -> np.ndarray:
        merged, weights, in_second = self.merge(reductions)
        out = np.empty(max(len(weights), len(merged.ordered)))
        totals = np.empty((2, len(out)))
        for total, (pool, _, own) in zip(totals, reductions, strict=True):
            total[:] = _total_weight(pool, own)
        rank_kernels.largest_gaps(merged.ordered, merged.unit, weights, in_second, totals, out)
        return out


def _side_by_side(*arrays: np.ndarray) -> np.ndarray:
    count = max(len(np.atleast_2d(array)) for array in arrays)
    return np.hstack([np.broadcast_to(array, (count, array.shape[-1])) for array in arrays])
