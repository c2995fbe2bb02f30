"""Means of many rows under many draws, without a prediction for every row and draw.

A mean is a smooth function of the parameters, and the draws lie close together. So a few rows, spread evenly
over the predictions, give its curvature, and a few draws on all the rows give its level and slopes.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesresample.models.effects.rows import TRACE, ChangedRows
from bayesresample.resampling.statistics.sum_kernels import add_weighted_sums

# From parameters (draw, component) to means (draw, group, setting).
Means = Callable[[np.ndarray], np.ndarray]
# Up to this many predictions, all are made. That takes about a second.
MOST_EXACT = 10**8
# As a share of the SD. The Monte Carlo error of a 95% limit from 10,000 draws is five times as large.
_TOLERANCE = 0.005
_FEWEST_ROWS, _SPARE_DRAWS, _BENDING_DRAWS = 16, 24, 3


def means_near(rows: ChangedRows, centre: np.ndarray, draws: np.ndarray) -> Means:
    """For parameters like these draws. It is exact at the centre, and on small data."""
    if rows.model.family.is_linear:
        matrix = np.add(*rows.mean_rows)
        return lambda own: np.tensordot(own[:, : len(matrix) - 1], matrix[:-1], 1) + matrix[-1]
    draws = draws[np.isfinite(draws).all(axis=1)]
    n_checked = 2 * len(centre) + _SPARE_DRAWS
    if rows.size * len(draws) <= MOST_EXACT or len(draws) < 4 * n_checked:
        return rows.means
    checked = np.vstack([centre, draws[np.linspace(0, len(draws) - 1, n_checked).astype(int)]])
    exact, size = rows.means(checked), _FEWEST_ROWS
    predictions = rows.each(centre)
    order = np.lexsort((predictions.mean(axis=1), rows.group))
    chances = _chances(rows, predictions, checked[: 1 + _BENDING_DRAWS])
    answer = rows.question.answer
    allowed = _TOLERANCE * answer(exact).std(axis=0) + 1e-12 * np.abs(answer(exact[:1])[0])
    while 4 * size * rows.question.n_groups < len(rows.rows):
        means = _corrected(_spread_over(rows, order, chances, size), checked, exact)
        squares = ((answer(means(checked)) - answer(exact)) ** 2).sum(axis=0)
        if (np.sqrt(squares / (n_checked - len(centre))) <= allowed).all():
            return means
        size *= 4
    return rows.means


def _chances(rows: ChangedRows, predictions: np.ndarray, checked: np.ndarray) -> np.ndarray:
    """Each row's share of its group: half by weight, and half by how much its prediction bends.

    The few rows of a rare category may hold most of the curvature.
    """
    centre, *draws = checked
    bends = sum(np.abs(rows.each(own) + predictions - 2 * rows.each((centre + own) / 2)) for own in draws)
    sizes = rows.weights * (np.nan_to_num(bends, posinf=0).sum(axis=1) + TRACE)
    by_bend = sizes / np.bincount(rows.group, sizes)[rows.group]
    return (rows.weights / rows.group_weights[rows.group] + by_bend) / 2


def _spread_over(rows: ChangedRows, order: np.ndarray, chances: np.ndarray, size: int) -> ChangedRows:
    """So many rows of each group, at equal steps of chance in this order, weighted to stand for all."""
    steps = (np.arange(size * rows.question.n_groups) + 0.5) / size
    chosen, times = np.unique(order[np.searchsorted(np.cumsum(chances[order]), steps)], return_counts=True)
    return replace(
        rows, rows=rows.rows[chosen], weights=rows.weights[chosen] * times / (size * chances[chosen])
    )


def _corrected(few: ChangedRows, checked: np.ndarray, exact: np.ndarray) -> Means:
    """The means of a few rows, plus a plane through their errors. The first of ``checked`` is the centre."""
    errors, centre = exact - few.means(checked), checked[0]
    units = np.maximum(checked.std(axis=0), 1e-300)
    slopes = np.tensordot(np.linalg.pinv((checked - centre) / units), errors - errors[0], 1)
    return lambda own: few.means(own) + errors[0] + np.tensordot((own - centre) / units, slopes, 1)


@dataclass(frozen=True, eq=False)
class RowShifts:
    """How far resampling the rows themselves moves the means, at the estimate.

    With the means under each resample's coefficients, that leaves out only a product of two small errors.
    """

    totals: np.ndarray  # (group, weight and then each setting's weighted deviation, unit)

    @classmethod
    def of(
        cls, rows: ChangedRows, estimate: np.ndarray, unit_of_row: np.ndarray, n_units: int
    ) -> "RowShifts":
        deviations = rows.each(estimate) - rows.means(estimate[None])[0, rows.group]
        cell, counts = rows.group * n_units + unit_of_row[rows.rows], rows.model.glm.pool.counts
        weights = rows.weights if counts is None else rows.weights / counts[rows.rows]
        shape = (rows.question.n_groups, n_units)
        totals = [np.bincount(cell, weights * own, np.prod(shape)) for own in (1, *deviations.T)]
        return cls(np.stack([own.reshape(shape) for own in totals], axis=1))

    @staticmethod
    def _shifts(sums: np.ndarray) -> np.ndarray:
        return np.moveaxis(sums[:, 1:] / (sums[:, :1] + TRACE), 2, 0)

    def under(self, counts: np.ndarray) -> np.ndarray:
        """Shaped (replicate, group, setting), from counts (replicate, unit)."""
        features = self.totals.reshape(1, -1, self.totals.shape[2])
        add_weighted_sums(features, counts, sums := np.zeros((features.shape[1], len(counts))))
        return self._shifts(sums.reshape(*self.totals.shape[:2], -1))

    def without_each(self, counts: np.ndarray) -> np.ndarray:
        """The same for leaving out each unit in turn. ``counts`` says how often each occurs."""
        sums = (self.totals @ counts)[..., None] - self.totals
        return self._shifts(sums * (sums[:, :1] > 1e-9 * self.totals[:, :1]))
