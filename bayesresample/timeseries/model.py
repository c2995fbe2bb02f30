"""What both engines are given, and what they return. Both work on standardised values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesresample.errors import InputError
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.priors import STARTS, scale_names

# The least sigma_obs, in SDs of the data. Below it the likelihood is lost to rounding.
NOISE_FLOOR = 1e-6
LANES = 32
MOST_CELLS = 5_000_000


class Model(NamedTuple):
    """The data block of ``stan/two_group_series.stan``, which describes each field."""

    gap: np.ndarray
    count: np.ndarray  # type: ignore[assignment]
    total: np.ndarray
    sum_of_squares: float
    scale_prior: np.ndarray
    start_prior: np.ndarray
    level_mean: float
    noise_floor: float


class Subjects(NamedTuple):
    """The rows by subject and time. Subjects come in tiles of `LANES`, and the last tile is padded."""

    cells: np.ndarray  # (tile, T, 3 * LANES): each subject's rows, their mean, and its group
    about: np.ndarray  # (padded subject, 2): its rows in all, and their scatter about those means
    group: np.ndarray
    last: np.ndarray  # the last time at which each subject is seen
    rows: np.ndarray  # (2, T): of each group
    shares: np.ndarray  # (2, T): one over the subjects who are seen then or later, or 0
    gap: np.ndarray  # as shares of the whole series
    span: float  # the whole series, in median gaps

    def by_subject(self, part: int) -> np.ndarray:
        """The rows (0) or means (1), shaped (subject, T)."""
        values = self.cells[:, :, part * LANES : (part + 1) * LANES]
        return values.transpose(0, 2, 1).reshape(-1, values.shape[1])[: len(self.group)]


@dataclass(frozen=True)
class Run:
    """One attempt at sampling. ``effort`` multiplies the warm-up and the iterations to a draw."""

    chains: int
    draws: int
    warmup: int
    effort: int
    seed: int
    workers: int
    progress: bool | None


class Sample(NamedTuple):
    scales: np.ndarray  # (chain, draw, scale)
    curves: np.ndarray  # (chain, draw, curve, T): trend, difference and, with subjects, its drift
    divergences: np.ndarray  # (chain, draw): how many since the draw before


def _standardised(data: SeriesData) -> np.ndarray:
    centre, spread = data.standardisation()
    # Rounding away the last bits lets one seed give one answer in any units.
    return np.round(data.value / spread - centre / spread, 10)


def _gaps(data: SeriesData) -> np.ndarray:
    return np.round(data.grid.gap, 12).clip(min=1e-12)


def build_subjects(data: SeriesData) -> Subjects | None:
    if data.subject is None:
        return None
    n = int(data.n_subjects.sum())
    size = len(data.grid.times)
    values = _standardised(data)
    if n * size > MOST_CELLS:
        raise InputError(
            f"{n:,} subjects at {size:,} times make {n * size:,} cells, and the limit is {MOST_CELLS:,}. "
            "Pass a longer time_step=."
        )
    padded = -(-n // LANES) * LANES
    cell = data.subject * size + data.position
    count = np.bincount(cell, minlength=padded * size).astype(float)
    mean = np.bincount(cell, values, padded * size) / np.maximum(count, 1)
    squares = np.bincount(data.subject, (values - mean[cell]) ** 2, padded)
    squares[0] += _rounding_allowance(data, values, cell)
    group = np.repeat([0, 1], data.n_subjects)
    last = np.zeros(n, dtype=np.int64)
    np.maximum.at(last, data.subject, data.position)
    leaving = np.array([np.bincount(last[group == g], minlength=size) for g in (0, 1)])
    remaining = np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1]
    in_group = np.repeat(np.append(group, np.zeros(padded - n)), size)
    cells = np.stack([count, mean, in_group]).reshape(3, -1, LANES, size).transpose(1, 3, 0, 2)
    gap = _gaps(data)
    return Subjects(
        cells=np.ascontiguousarray(cells.reshape(-1, size, 3 * LANES)),
        about=np.column_stack([np.bincount(data.subject, minlength=padded), squares]),
        group=group,
        last=last,
        rows=data.cell_sums(),
        shares=np.where(remaining > 0, 1 / np.maximum(remaining, 1), 0),
        gap=gap / gap.sum(),
        span=float(gap.sum()),
    )


def build_model(data: SeriesData, priors: Mapping[str, float]) -> Model:
    centre, spread = data.standardisation()
    values = _standardised(data)
    count, total = data.cell_sums(), data.cell_sums(values)
    squares = np.sum(values**2)
    if data.subject is None:
        squares += _rounding_allowance(data, values, 2 * data.position + data.group)
    return Model(
        gap=_gaps(data),
        count=np.stack([count.sum(axis=0), count[1]]),
        total=np.stack([total.sum(axis=0), total[1]]),
        sum_of_squares=float(squares),
        scale_prior=_significant([priors[name] / spread for name in scale_names(data)]),
        start_prior=_significant([priors[name] / spread for name in STARTS]),
        level_mean=round((priors["level_mean"] - centre) / spread, 10),
        noise_floor=NOISE_FLOOR,
    )


def _significant(numbers: list[float]) -> np.ndarray:
    return np.array([float(f"{number:.10g}") for number in numbers])


def _rounding_allowance(data: SeriesData, values: np.ndarray, cell: np.ndarray) -> float:
    """What to add to the sum of squares when every repeat within a cell is a tie.

    Taken at their word such rows prove that there is no noise, and no posterior exists. A few are the
    work of rounding. More are copies.
    """
    same_cell = np.diff(cell) == 0
    repeats = same_cell.sum()
    if repeats == 0 or np.diff(values)[same_cell].any():
        return 0.0
    if repeats > max(3, len(values) // 10):
        raise InputError(
            f"At each time, all of a {'group' if data.subject is None else 'subject'}'s rows have the same "
            f"{data.names['value']!r}, so the noise cannot be measured. If the rows are copies, drop them "
            "with DataFrame.drop_duplicates."
        )
    return float(repeats * np.diff(np.unique(values)).min() ** 2 / 12)
