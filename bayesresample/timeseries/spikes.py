"""Rows that stand far out from their neighbours, found with no model."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from bayesresample.timeseries.by_code import less_means
from bayesresample.timeseries.data import SeriesData

# In robust SDs. A spike is this far from its subject's rows on either side, and a gross one is also this far
# from its group's.
_FROM_NEIGHBOURS, _FROM_GROUP = 6, 4
_LEAST_IN_CELL = 3
_ROWS_FOR_SD = 51
_UPPER_QUARTILE_OF_SIZE = 1.1503  # of a standard normal


class Spikes(NamedTuple):
    rows: np.ndarray  # the tallest first
    heights: np.ndarray
    is_gross: np.ndarray


def _less_medians(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return values - pd.Series(values).groupby(codes).transform("median").to_numpy()


def _robust_sd(departures: np.ndarray, data: SeriesData) -> np.ndarray:
    """For each row, that of its own time, or of the rows around if that is more. They are in time order."""
    sizes = np.abs(departures)
    around = ndimage.percentile_filter(sizes, 75, _ROWS_FOR_SD, mode="mirror")
    # Where most values are tied, the others are not outliers for that.
    least = np.median(sizes[sizes > 1e-9]) / 2 if (sizes > 1e-9).any() else np.inf
    sd = np.maximum(_sd_by(data.position, sizes), around / _UPPER_QUARTILE_OF_SIZE)
    sd = np.maximum(sd, least * (around <= 1e-9))
    # Nor are the rows of a group that varies more than the others.
    return sd * np.maximum(_sd_by(data.group, sizes / sd), 1)


def _sd_by(codes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    quartiles = pd.Series(sizes).groupby(codes).transform("quantile", 0.75, interpolation="lower")
    return quartiles.to_numpy() / _UPPER_QUARTILE_OF_SIZE


def _from_neighbours(departures: np.ndarray, track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far each row is beyond both of the nearest two of its track, and how far from the nearest one."""
    rows = pd.Series(departures).groupby(track)
    before, after = rows.shift(1).fillna(rows.shift(-2)), rows.shift(-1).fillna(rows.shift(2))
    three = np.nan_to_num([before, departures, after])
    return departures - np.median(three, axis=0), departures - np.nan_to_num(rows.shift(1).fillna(after))


def find_spikes(data: SeriesData, values: np.ndarray) -> Spikes:
    """Among cells that have rows enough to tell which one is odd."""
    rows = np.flatnonzero(data.cell_sums()[data.group, data.position] >= _LEAST_IN_CELL)
    if not len(rows):
        return Spikes(rows, np.zeros(0), np.zeros(0, dtype=bool))
    own = data.take(rows)
    cell, from_group = own.cell, values[rows]
    if own.covariates:
        x = own.x / own.x_units
        from_group = from_group - x @ np.linalg.lstsq(less_means(x, cell), from_group)[0]
    heights = steps = from_group = _less_medians(from_group, cell)
    if own.subject is not None:
        heights, steps = _from_neighbours(
            _less_medians(_less_medians(from_group, own.track), cell), own.track
        )
    found = np.flatnonzero(np.abs(heights) > _FROM_NEIGHBOURS * _robust_sd(steps, own))
    found = found[np.argsort(-np.abs(heights[found]))]
    is_gross = np.abs(from_group) > _FROM_GROUP * _robust_sd(from_group, own)
    return Spikes(rows[found], heights[found], is_gross[found])
