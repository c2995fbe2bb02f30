"""The checks that every fit gets: data that say too little, a model that strays from them, gross outliers."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.core.checks import listing
from bayesresample.errors import DegenerateWarning, ModelWarning, warn
from bayesresample.timeseries import variables
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import time_labels
from bayesresample.timeseries.model import NOISE_FLOOR, SeriesModel
from bayesresample.timeseries.raw_means import Adjustment, Tracks
from bayesresample.timeseries.replicates import Bootstrap
from bayesresample.timeseries.variables import Draws

# The chance that a sound fit is said to stray, over all times and groups.
_NEEDLESS_DOUBT = 0.01


def _too_little(model: SeriesModel, draws: Draws) -> list[str]:
    data, doubts = model.data, []
    if not data.family.has_events and np.median(draws["sigma_obs"]) < 3 * NOISE_FLOOR * model.unit:
        doubts.append(
            "The curves fit the values to a millionth of their SD, the least noise that the model allows, "
            "so the intervals may be too wide. If a known trend dwarfs the noise, subtract it first."
        )
    seen = pd.Series(data.position).groupby(data.group).agg(["min", "max"])
    if seen["min"].max() > seen["max"].min():
        doubts.append(
            "One group's times all come before another's, so their difference rests on extending the "
            "trend. Compare groups that were measured over the same period."
        )
    if data.n_subjects.max() == 1:
        doubts.append(
            "Each group has one subject, so the prior alone decides how much of the gap is theirs and how "
            "much their groups'. To compare just these series, pass subject=None."
        )
    return doubts


def _gaps_from_shares(data: SeriesData, point: Draws) -> np.ndarray:
    """Raw means are a fair check of events only at the times when nobody is missing."""
    tracks = Tracks.of(replace(data, n_equal=0))
    raw = Adjustment(tracks, tracks.group)
    fitted = data.family.inverse_link(variables.means(point)[0]) / tracks.scale
    is_fair = raw.counts > 0 if data.subject is None else raw.counts == data.n_subjects[:, None]
    return np.where(is_fair.all(axis=0), raw.means - fitted, 0)


def _mean_residuals(model: SeriesModel, draws: Draws) -> np.ndarray:
    """By group and time, in the units of `Tracks`."""
    data, point = model.data, {name: own.mean(axis=0, keepdims=True) for name, own in draws.items()}
    if data.family.has_events:
        return _gaps_from_shares(data, point)
    if data.subject is not None:
        from bayesresample.timeseries.gibbs.consequences import Consequences

        return Consequences(model, point).mean_residuals()
    fitted = variables.means(point)[0, data.group, data.position] + data.x @ point.get("coefficient", [[]])[0]
    return data.cell_sums((data.value - fitted) / model.unit) / np.maximum(data.cell_sums(), 1)


def _strays(data: SeriesData, mean_residuals: np.ndarray) -> list[str]:
    if data.cell_sums().max() < 2:
        return []
    raw = Bootstrap(Tracks.of(replace(data, n_equal=0)), [(group, 0) for group in range(1, len(data.labels))])
    reach = special.stdtrit(raw.df, 1 - _NEEDLESS_DOUBT / 2 / len(raw.df)) * raw.error
    is_far = (raw.error > 0) & (np.abs(mean_residuals[1:] - mean_residuals[0]).ravel() > reach)
    if not len(far := np.flatnonzero(is_far.reshape(-1, data.shape[1]).any(axis=0))):
        return []
    where = listing(time_labels(data.grid.times[far]), 4)
    if far[0] < data.n_equal:
        return [
            f"The groups differ at {where} by more than chance explains, although baseline= says that they "
            "are equal then. Unless they were randomised, leave it out."
        ]
    return [
        f"The fitted difference strays from the groups' own means at {where}, so the model may not suit "
        "these data. Check it with fit.compare()."
    ]


def _outliers(model: SeriesModel, row_names: pd.Index) -> list[str]:
    data, rows = model.data, model.spikes.rows[model.spikes.is_gross]
    if not len(rows):
        return []
    times = time_labels(data.grid.times[data.position[rows[:3]]])
    told = [
        f"{data.outcomes[row]:.6g} at row {row_names[row]} ({data.names['time']} {time})"
        for row, time in zip(rows, times, strict=False)
    ]
    more = f", and {len(rows) - len(told):,} more" * (len(rows) > len(told))
    effect = (
        "The article's model has one noise SD, so each can look like a brief difference."
        if model.name == "article"
        else 'The rows of their groups at those times count for less. With family="student", only they do.'
    )
    if np.isfinite(data.family.df):
        effect = "They count for little."
    return [f"{data.names['value']!r} has gross outliers: {', '.join(told)}{more}. Check them. {effect}"]


def doubts(model: SeriesModel, draws: Draws, row_names: pd.Index, converged: bool) -> list[str]:
    """Warn, and return the messages. Chains that have not converged say nothing of the model."""
    if too_little := _too_little(model, draws):
        return [warn(doubt, DegenerateWarning) for doubt in too_little]
    strays = _strays(model.data, _mean_residuals(model, draws)) if converged else []
    outliers = _outliers(model, row_names)
    if np.isinf(model.data.family.df):
        outliers = [warn(doubt, ModelWarning) for doubt in outliers]
    return [*(warn(doubt, ModelWarning) for doubt in strays), *outliers]
