"""A fit's tables: a block of rows for each contrast, on the model's scale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesresample.timeseries import bands, variables
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.variables import Draws


class Window(NamedTuple):
    """A stretch where a band excludes zero. ``block`` counts the contrasts, and the rest are positions."""

    block: int
    first: int
    last: int
    sign: int
    peak: int


def pointwise(
    draws: Draws, contrasts: Sequence[Contrast], times: pd.Index, level: float
) -> list[pd.DataFrame]:
    return [
        bands.pointwise_table(
            variables.terms_of_curve(draws, contrast[1]), variables.difference_of(draws, contrast), level
        ).set_axis(times.rename("time"))
        for contrast in contrasts
    ]


def with_band(
    data: SeriesData, draws: Draws, contrasts: Sequence[Contrast], level: float
) -> list[pd.DataFrame]:
    """The pointwise columns, and a band that holds over all the times and contrasts."""
    blocks = pointwise(draws, contrasts, data.grid.times, level)
    free = [variables.difference_of(draws, contrast)[:, data.n_equal :] for contrast in contrasts]
    lows, highs = np.pad(bands.simultaneous_band(free, level), ((0, 0), (0, 0), (data.n_equal, 0)))
    for block, low, high in zip(blocks, lows, highs, strict=True):
        block.insert(6, "band_low", np.minimum(low, block["low"]))
        block.insert(7, "band_high", np.maximum(high, block["high"]))
    return blocks


def windows(blocks: Sequence[pd.DataFrame], simultaneous: bool, size: float) -> list[Window]:
    """Where the differences are beyond a size."""
    found = []
    for k, block in enumerate(blocks):
        low, high = block[["band_low", "band_high"] if simultaneous else ["low", "high"]].to_numpy().T
        for first, last, sign in bands.runs(low - size, high + size):
            peak = first + int(np.argmax(sign * block["estimate"].to_numpy()[first : last + 1]))
            found.append(Window(k, first, last, sign, peak))
    return found


def in_users_terms(
    data: SeriesData,
    contrasts: Sequence[Contrast],
    blocks: Sequence[pd.DataFrame],
    level: float,
    converged: bool,
) -> pd.DataFrame:
    """The blocks as one table, with ratios where the curves are logarithms or log odds."""
    table = pd.concat(blocks)
    trend = ["trend", "trend_low", "trend_high"]
    sizes = table.columns.difference(["se", "p_positive", "p_beyond", *trend])
    table[trend] = data.as_outcome(table[trend].to_numpy())
    table[sizes] = data.as_given(table[sizes].to_numpy())
    names = np.repeat([data.contrast_name(contrast) for contrast in contrasts], len(blocks[0]))
    return table.assign(level=level, kind="credible", contrast=names, converged=converged)


def curves(data: SeriesData, draws: Draws, groups: Sequence[int], level: float) -> pd.DataFrame:
    blocks = []
    for group in groups:
        estimate, low, high = data.as_outcome(bands.limits(level, *variables.terms_of_curve(draws, group)))
        columns = {"group": data.labels[group], "estimate": estimate, "low": low, "high": high}
        blocks.append(pd.DataFrame(columns, data.grid.times.rename("time")))
    return pd.concat(blocks)
