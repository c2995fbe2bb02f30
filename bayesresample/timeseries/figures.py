"""From a fit's draws to the arrays that its figures show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesresample.core.scores import normal_score
from bayesresample.display.series import GroupCurve, predictive_figure, series_figure
from bayesresample.display.text import Captions
from bayesresample.timeseries import bands, checks
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.sampling import CURVES


def _group(
    data: SeriesData, k: int, values: np.ndarray, curve: Sequence[np.ndarray] | np.ndarray
) -> GroupCurve:
    name = f"{data.names['group']} {data.labels[k]}" + (" (reference)" if k == 0 else "")
    return GroupCurve(name, data.position[data.group == k], values[data.group == k], *curve)


def _limits(draws: checks.Draws, k: int, level: float, *noise: np.ndarray) -> np.ndarray:
    return bands.quantiles(
        [0.5, (1 - level) / 2, (1 + level) / 2], *(draws[name] for name in CURVES[: k + 1]), *noise
    )


def fitted(
    data: SeriesData,
    draws: checks.Draws,
    table: pd.DataFrame,
    windows: Sequence[tuple[int, int]],
    captions: Captions,
) -> Figure:
    groups = [
        _group(data, k, data.as_given(data.value), data.as_given(_limits(draws, k, captions.level)))
        for k in (0, 1)
    ]
    return series_figure(table, groups, windows, captions)


def predictive(data: SeriesData, draws: checks.Draws, captions: Captions, rng: np.random.Generator) -> Figure:
    draws = {name: values[:: 1 + draws["trend"].size // 10_000_000] for name, values in draws.items()}
    spread = checks.row_spread(data, draws)
    # One normal score for each draw, at every time, keeps the edges of the band smooth.
    noise = spread * rng.standard_normal((len(spread), 1))
    groups = [
        _group(data, k, data.as_given(data.value), data.as_given(_limits(draws, k, captions.level, noise)))
        for k in (0, 1)
    ]
    curves = np.cumsum([draws[name].mean(axis=0) for name in CURVES], axis=0)
    residuals = (data.value - curves[data.group, data.position]) / spread.mean(axis=0)[data.position]
    counts = data.cell_sums()
    counts[counts == 0] = np.nan
    means = data.cell_sums(residuals) / counts
    reach = normal_score((1 + captions.level) / 2) / np.sqrt(counts)
    return predictive_figure(
        data.grid.times,
        groups,
        [_group(data, k, residuals, [means[k], -reach[k], reach[k]]) for k in (0, 1)],
        captions,
    )
