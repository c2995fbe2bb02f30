"""From a fit's draws and tables to what its figures show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesresample.core.scores import normal_score
from bayesresample.display import series as drawing
from bayesresample.timeseries import bands, variables
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.tables import Window
from bayesresample.timeseries.variables import Draws

_MOST_PREDICTED = 5_000_000


def _captions(
    data: SeriesData, level: float, failure: str | None, adjusted: bool = False
) -> drawing.Captions:
    return drawing.Captions(
        data.names["time"], data.names["value"] + ", adjusted" * adjusted, level, data.log, failure
    )


def _group(
    data: SeriesData, group: int, values: np.ndarray, limits: np.ndarray, label: str = ""
) -> drawing.GroupCurve:
    rows = data.group == group
    return drawing.GroupCurve(
        data.group_name(group) + label, group, data.position[rows], values[rows], *limits
    )


def _panels(
    data: SeriesData, contrasts: Sequence[Contrast], table: pd.DataFrame, windows: Sequence[Window] = ()
) -> list[drawing.Panel]:
    n_times = data.shape[1]
    return [
        drawing.Panel(
            data.direction(contrast),
            table.iloc[k * n_times : (k + 1) * n_times],
            [(window.first, window.last) for window in windows if window.block == k],
        )
        for k, contrast in enumerate(contrasts)
    ]


def fitted(
    data: SeriesData,
    contrasts: Sequence[Contrast],
    curves: pd.DataFrame,
    summary: pd.DataFrame,
    windows: Sequence[Window],
    failure: str | None,
) -> Figure:
    groups = [
        _group(
            data,
            data.labels.index(label),
            data.as_given(data.value),
            own[["estimate", "low", "high"]].to_numpy().T,
            " (reference)" * (k == 0),
        )
        for k, (label, own) in enumerate(curves.groupby("group", sort=False))
    ]
    captions = _captions(data, summary["level"].iloc[0], failure)
    return drawing.series_figure(groups, _panels(data, contrasts, summary, windows), captions)


def compared(
    data: SeriesData, contrasts: Sequence[Contrast], table: pd.DataFrame, level: float, failure: str | None
) -> Figure:
    return drawing.comparison_figure(_panels(data, contrasts, table), _captions(data, level, failure))


def predictive(
    model: SeriesModel,
    draws: Draws,
    groups: Sequence[int],
    level: float,
    failure: str | None,
    rng: np.random.Generator,
) -> Figure:
    from bayesresample.timeseries.gibbs.consequences import Consequences

    data = model.data
    stride = 1 + len(draws["trend"]) * np.prod(data.shape) // _MOST_PREDICTED
    draws = {name: own[::stride] for name, own in draws.items()}
    means, sds = variables.means(draws), model.unit * Consequences(model, draws).row_sds()
    values = data.value - data.x @ draws.get("coefficient", np.zeros((1, 0))).mean(axis=0)
    # One normal score for each draw, at every time, keeps the edges of the band smooth.
    predicted = means + sds * rng.standard_normal((len(sds), 1, 1))
    shown = [
        _group(data, g, data.as_given(values), data.as_given(bands.limits(level, predicted[:, g])))
        for g in groups
    ]
    at_rows = data.group, data.position
    residuals = (values - means.mean(axis=0)[at_rows]) / sds.mean(axis=0)[at_rows]
    counts = np.where(data.cell_sums() > 0, data.cell_sums(), np.nan)
    reach = normal_score((1 + level) / 2) / np.sqrt(counts)
    limits = np.stack([data.cell_sums(residuals) / counts, -reach, reach], axis=1)
    return drawing.predictive_figure(
        data.grid.times,
        shown,
        [_group(data, g, residuals, limits[g]) for g in groups],
        _captions(data, level, failure, bool(data.covariates)),
    )
