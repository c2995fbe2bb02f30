"""Model checks, and what they are made from: likelihoods, the prior's density and simulated data."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.inference_data import check_pointwise
from bayesresample.errors import ModelWarning, warn
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.model import build_subjects
from bayesresample.timeseries.priors import SUBJECT_SCALES, scale_names

GROUPS = ("log_likelihood", "log_prior", "posterior_predictive")
# Each is (draw, ...), with the chains strung together.
Draws = Mapping[str, np.ndarray]


def _row_means(data: SeriesData, draws: Draws) -> np.ndarray:
    return draws["trend"][:, data.position] + data.group * draws["difference"][:, data.position]


def _elapsed(data: SeriesData) -> np.ndarray:
    return np.append(0, np.cumsum(data.grid.gap)) / data.grid.gap.sum()


def log_likelihoods(data: SeriesData, draws: Draws) -> np.ndarray:
    """Of each row or, with subjects, of each subject's rows together, its own curve integrated out."""
    # On the log scale this keeps the density that of the values as given, so that LOO can compare scales.
    jacobian = -data.value * data.log
    if data.subject is None or (subjects := build_subjects(data)) is None:
        sigma = draws["sigma_obs"][:, None]
        standard = (data.value - _row_means(data, draws)) / sigma
        return jacobian - (standard**2 + np.log(2 * np.pi)) / 2 - np.log(sigma)
    from bayesresample.timeseries.gibbs_engine import pooled_room
    from bayesresample.timeseries.gibbs_kernels import filter_subjects

    centre, spread = data.standardisation()
    room = pooled_room(subjects)
    n = len(subjects.group)
    scales = np.column_stack([draws[name] for name in scale_names(data)]) / spread
    values = np.empty((len(scales), n))
    for k, (trend, difference) in enumerate(zip(draws["trend"], draws["difference"], strict=True)):
        filter_subjects(subjects, scales[k], np.array([trend - centre, difference]) / spread, room, False)
        values[k] = room.log_likelihoods[:n]
    return values - subjects.about[:n, 0] * np.log(spread) + np.bincount(data.subject, jacobian)


def log_priors(data: SeriesData, draws: Draws, priors: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Of the priors that the user can set, up to constants.

    The steps' own laws are the model, not a prior.
    """
    trend = draws["trend"]
    values = {name: draws[name] for name in scale_names(data)} | {
        "level": trend[:, 0] - priors["level_mean"],
        "slope": (trend[:, 1] - trend[:, 0]) / data.grid.gap[0],
        "difference": draws["difference"][:, 0],
    }
    return {f"{name}_prior": -((value / priors[name]) ** 2) / 2 for name, value in values.items()}


def row_spread(data: SeriesData, draws: Draws) -> np.ndarray:
    """The SD of a new subject's row about its group's curve, (draw, time)."""
    x, unit = _elapsed(data), data.standardisation()[1]
    variance = np.outer((draws["sigma_obs"] / unit) ** 2, np.ones(len(x)))
    if data.subject is not None:
        for name, shape in zip(SUBJECT_SCALES, (x**0, x**2, x, x**3), strict=True):
            variance += np.outer((draws[name] / unit) ** 2, shape)
    return unit * np.sqrt(variance)


def new_data(data: SeriesData, draws: Draws, rng: np.random.Generator) -> np.ndarray:
    """The rows as they might be with new subjects, (draw, row)."""
    values = rng.normal(_row_means(data, draws), draws["sigma_obs"][:, None])
    if data.subject is None:
        return values
    level, slope, walk, bend = (draws[name][:, None] for name in SUBJECT_SCALES)
    shape = (len(values), int(data.n_subjects.sum()))
    x = _elapsed(data)
    position = level * rng.standard_normal(shape)
    velocity = slope * rng.standard_normal(shape)
    reached = np.zeros(shape[1])
    for t, rows in zip(*_by_time(data), strict=True):
        seen = np.unique(data.subject[rows])
        gap = x[t] - reached[seen]
        noise = rng.standard_normal((3, len(values), len(seen)))
        kick = bend * np.sqrt(3 * gap) * noise[0]
        position[:, seen] += gap * (velocity[:, seen] + kick / 2) + np.sqrt(gap) * (
            walk * noise[1] + bend * gap / 2 * noise[2]
        )
        velocity[:, seen] += kick
        reached[seen] = x[t]
        values[:, rows] += position[:, data.subject[rows]]
    return values


def _by_time(data: SeriesData) -> tuple[np.ndarray, list[np.ndarray]]:
    times, firsts = np.unique(data.position, return_index=True)
    return times, np.split(np.arange(len(data.position)), firsts[1:])


def arviz_groups(
    names: Sequence[str],
    data: SeriesData,
    draws: Draws,
    priors: Mapping[str, float],
    chains: int,
    rng: np.random.Generator,
) -> dict[str, dict[str, np.ndarray]]:
    """Some of `GROUPS`, with the chains apart again."""
    by_row = "posterior_predictive" in names or data.subject is None
    if names:
        check_pointwise(len(draws["trend"]) * (len(data.value) if by_row else data.n_subjects.sum()))
    makers = {
        "log_likelihood": lambda: {
            "value" if data.subject is None else "rows_of_subject": log_likelihoods(data, draws)
        },
        "log_prior": lambda: log_priors(data, draws, priors),
        "posterior_predictive": lambda: {"value": new_data(data, draws, rng)},
    }
    return {
        name: {key: v.reshape(chains, -1, *v.shape[1:]) for key, v in makers[name]().items()}
        for name in names
    }


def leave_one_out(tree: Any, data: SeriesData, notes: list[str]) -> pd.Series:
    import arviz_stats

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Our own warning names the unit.
        found = arviz_stats.loo(tree, pointwise=True, reff=1.0)
    unit = data.unit_name
    shapes = np.asarray(found.pareto_k)
    if unreliable := int(np.sum(shapes > found.good_k)):
        doubt = (
            f"LOO is unreliable for {unreliable:,} of {shapes.size:,} {unit}s, each of which sways the "
            "fit too much."
        )
        notes.append(warn(doubt, ModelWarning))
    figures = {"elpd": float(found.elpd), "se": float(found.se), "p_loo": float(found.p)}
    return pd.Series(
        {
            "unit": unit,
            "n_units": shapes.size,
            **figures,
            "n_unreliable": unreliable,
            "largest_k": shapes.max(),
        },
        name="loo",
    )


def prior_sensitivity(tree: Any, data: SeriesData) -> pd.DataFrame:
    import arviz_stats

    # A long series is checked at up to 50 times.
    tree["posterior"] = (
        tree["posterior"].to_dataset().isel(time=slice(None, None, -(-len(data.grid.times) // 50)))
    )
    with warnings.catch_warnings(), contextlib.redirect_stdout(None):
        warnings.simplefilter("ignore")
        return arviz_stats.psense_summary(tree, var_names=[*scale_names(data), "difference"])
