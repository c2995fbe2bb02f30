"""Answers from the draws of a difference, shaped (draw, time)."""

import math
import numbers
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import Grid, like_grid


def size_that_matters(data: SeriesData, rope: Any) -> float:
    """A user's ``rope``, on the model's scale."""
    if rope is None:
        return 0.0
    if not (isinstance(rope, numbers.Real) and data.is_ratio <= float(rope) < math.inf):
        what = "a ratio from 1 up, such as 1.1" if data.is_ratio else "a size from 0 up, in the data's units"
        raise InputError(f"rope={rope!r} must be {what}. It applies in both directions.")
    if data.family.has_trials and not data.is_ratio and float(rope) >= 1:
        raise InputError(f"rope={rope!r} is more than two shares can differ by. Write 10 points as 0.1.")
    return math.log(rope) if data.is_ratio else float(rope)


def period(times: pd.Index, start: Any, end: Any) -> slice:
    """The positions from one time to another, both inclusive. None is an end of the series."""
    first = 0 if start is None else int(np.sum(times < like_grid(times, start)[0]))
    stop = len(times) if end is None else int(np.sum(times <= like_grid(times, end)[0]))
    if first >= stop:
        raise InputError(
            f"No time of the series lies from {start} to {end}. It runs from {times[0]} to {times[-1]}."
        )
    return slice(first, stop)


def stretches(grid: Grid) -> np.ndarray:
    """How much time each point stands for, in median gaps: half of the gap on either side."""
    padded = np.pad(grid.gap, 1, mode="edge")
    return (padded[:-1] + padded[1:]) / 2


def run_around(above: np.ndarray, anchor: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last position of each draw's run of true values through ``anchor``, where it has one."""
    above = np.pad(above[above[:, anchor]], ((0, 0), (1, 1)))
    return anchor - above[:, anchor::-1].argmin(axis=1), anchor + above[:, anchor + 2 :].argmin(axis=1)


def average(difference: np.ndarray, grid: Grid, times: slice) -> np.ndarray:
    """Each time counts for the stretch that it stands for."""
    weights = stretches(grid)[times]
    return difference[:, times] @ (weights / weights.sum())


def peak(difference: np.ndarray) -> np.ndarray:
    """The largest in either direction, with its sign."""
    lowest, highest = difference.min(axis=1), difference.max(axis=1)
    return np.where(highest > -lowest, highest, lowest)


def timing(above: np.ndarray, anchor: int, times: pd.Index, level: float) -> dict[str, list[Any]]:
    """The median and interval of the onset, end and duration of the run through ``anchor``."""
    onsets, ends = (times[part] for part in run_around(above, anchor))
    shares = [0.5, (1 - level) / 2, (1 + level) / 2]
    return {
        name: list(pd.Series(values).quantile(shares, interpolation="nearest"))
        for name, values in (("onset", onsets), ("end", ends), ("duration", ends - onsets))
    }
