"""What both engines are given, and what they return. Both work on standardised values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesresample.errors import InputError
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.priors import SCALES, STARTS

# The least sigma_obs, in SDs of the data. Below it the likelihood is lost to rounding.
NOISE_FLOOR = 1e-6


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
    scales: np.ndarray  # (chain, draw, 3)
    curves: np.ndarray  # (chain, draw, 2, T): trend and difference
    divergences: np.ndarray  # (chain, draw): how many since the draw before


def build_model(data: SeriesData, priors: Mapping[str, float]) -> Model:
    centre, spread = data.standardisation()
    # Rounding away the last bits lets one seed give one answer in any units.
    values = np.round(data.value / spread - centre / spread, 10)
    count, total = data.cell_sums(), data.cell_sums(values)
    return Model(
        gap=np.round(data.grid.gap, 12).clip(min=1e-12),
        count=np.stack([count.sum(axis=0), count[1]]),
        total=np.stack([total.sum(axis=0), total[1]]),
        sum_of_squares=float(np.sum(values**2) + _rounding_allowance(data, values, count)),
        scale_prior=_significant([priors[name] / spread for name in SCALES]),
        start_prior=_significant([priors[name] / spread for name in STARTS]),
        level_mean=round((priors["level_mean"] - centre) / spread, 10),
        noise_floor=NOISE_FLOOR,
    )


def _significant(numbers: list[float]) -> np.ndarray:
    return np.array([float(f"{number:.10g}") for number in numbers])


def _rounding_allowance(data: SeriesData, values: np.ndarray, count: np.ndarray) -> float:
    """What to add to the sum of squares when every repeat within a cell is a tie.

    Taken at their word such rows prove that there is no noise, and no posterior exists. A few are the
    work of rounding. More are copies.
    """
    repeats = len(values) - np.count_nonzero(count)
    same_cell = (np.diff(data.position) == 0) & (np.diff(data.group) == 0)
    if repeats == 0 or np.diff(values)[same_cell].any():
        return 0.0
    if repeats > max(3, len(values) // 10):
        raise InputError(
            f"At each time, all of a group's rows have the same {data.names['value']!r}, so the noise cannot "
            "be measured. If the rows are copies, drop them with DataFrame.drop_duplicates."
        )
    return float(repeats * np.diff(np.unique(values)).min() ** 2 / 12)
