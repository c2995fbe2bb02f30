"""From a fit's draws and tables to what its figures show."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special

from bayesresample.core.scores import normal_score
from bayesresample.display import series as drawing
from bayesresample.models.families import GAUSSIAN
from bayesresample.timeseries import bands, variables
from bayesresample.timeseries.by_code import means_by
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.gibbs.mixed_consequences import consequences
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.tables import Window
from bayesresample.timeseries.variables import Draws

_MOST_PREDICTED, _FEWEST_SIMULATED = 5_000_000, 40


def _captions(
    data: SeriesData, level: float, failure: str | None, adjusted: bool = False
) -> drawing.Captions:
    return drawing.Captions(
        time=data.names["time"],
        value=data.outcome_name + ", adjusted" * adjusted,
        quantity=data.quantity,
        level=level,
        is_log=data.log,
        is_ratio=data.is_ratio,
        warning=failure,
    )


def _shown(data: SeriesData, values: np.ndarray, *, as_means: bool = False) -> tuple[SeriesData, np.ndarray]:
    """The rows, or each group's mean at each time. Single trials would only make two lines of dots."""
    if not (as_means or (data.family.has_trials and data.sizes.max() == 1)):
        return data, values
    _, first_rows, cell = np.unique(data.cell, return_index=True, return_inverse=True)
    return data.take(first_rows), means_by(cell, values.T).T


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
    # A few large counts would flatten the curves.
    shown, values = _shown(data, data.outcomes, as_means=data.family.has_events)
    groups = [
        _group(
            shown,
            data.labels.index(label),
            values,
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
    # A ratio's limits at a sparse time may be vast, or zero and infinity. They run off the edge.
    least, most = table["band_low"].min() / 4, table["band_high"].max() * 4
    if data.is_ratio:
        table = table.assign(**table.filter(like="bootstrap_").clip(least / 10, most * 10))
    figure = drawing.comparison_figure(_panels(data, contrasts, table), _captions(data, level, failure))
    for axes in figure.axes[::2] if data.is_ratio else ():
        axes.set_ylim(max(axes.get_ylim()[0], least), min(axes.get_ylim()[1], most))
    return figure


def _of_measurements(
    model: SeriesModel, draws: Draws, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows less their covariates, the limits (3, group, time) of new ones, and the rows' residuals."""
    data = model.data
    draws = _thinned(draws, _MOST_PREDICTED // int(np.prod(data.shape)))
    means, sds = variables.means(draws), model.unit * consequences(model, draws).row_sds()
    values = data.value - data.x @ draws.get("coefficient", np.zeros((1, 0))).mean(axis=0)
    # One normal score for each draw, at every time, keeps the edges of the band smooth.
    predicted = means + sds * rng.standard_normal((len(sds), 1, 1))
    limits = bands.limits(level, predicted.reshape(len(sds), -1)).reshape(3, *data.shape)
    at_rows = data.group, data.position
    residuals = (values - means.mean(axis=0)[at_rows]) / sds.mean(axis=0)[at_rows]
    return data.as_outcome(values), data.as_outcome(limits), residuals


def _by_simulation(
    model: SeriesModel, draws: Draws, level: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same from simulated rows. A residual is the normal score of its row's rank among those."""
    data = model.data
    draws = _thinned(draws, max(_MOST_PREDICTED // len(data.value), _FEWEST_SIMULATED))
    new = model.origin + model.unit * consequences(model, draws).new_rows(rng)
    below, tied = (np.sum(compare(new, data.value), axis=0) for compare in (np.less, np.equal))
    residuals = special.ndtri((below + (tied + 1) * rng.uniform(0.001, 0.999, len(tied))) / (len(new) + 1))
    shown, new = _shown(data, np.exp(new) if data.log else new)
    limits = np.full((3, np.prod(data.shape)), np.nan)
    for cell, rows in pd.Series(shown.cell).groupby(shown.cell).indices.items():
        limits[:, cell] = np.quantile(new[:, rows], [0.5, (1 - level) / 2, (1 + level) / 2], method="nearest")
    filled = pd.DataFrame(limits.reshape(-1, data.shape[1])).interpolate(axis=1, limit_area="inside")
    return data.outcomes, filled.to_numpy().reshape(3, *data.shape), residuals


def _thinned(draws: Draws, most: int) -> Draws:
    return {name: own[:: 1 + len(own) // max(most, 1)] for name, own in draws.items()}


def predictive(
    model: SeriesModel,
    draws: Draws,
    groups: Sequence[int],
    level: float,
    failure: str | None,
    rng: np.random.Generator,
) -> Figure:
    data, is_gaussian = model.data, model.data.family is GAUSSIAN
    values, limits, residuals = (_of_measurements if is_gaussian else _by_simulation)(
        model, draws, level, rng
    )
    shown, values = _shown(data, values)
    counts = np.where(data.cell_sums() > 0, data.cell_sums(), np.nan)
    reach = normal_score((1 + level) / 2) / np.sqrt(counts)
    of_residuals = np.stack([data.cell_sums(residuals) / counts, -reach, reach], axis=1)
    return drawing.predictive_figure(
        data.grid.times,
        [_group(shown, g, values, limits[:, g]) for g in groups],
        [_group(data, g, residuals, of_residuals[g]) for g in groups],
        _captions(data, level, failure, is_gaussian and bool(data.covariates)),
        "a new row" if shown is data else "a new group's share",
    )
