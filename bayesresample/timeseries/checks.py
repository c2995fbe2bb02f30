"""ArviZ's checks of a fit, and what they are made from: likelihoods, the priors' density and new data."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.inference_data import check_pointwise
from bayesresample.core.variables import Variable
from bayesresample.timeseries.gibbs.mixed_consequences import consequences
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.variables import Draws

_MOST_TIMES_CHECKED = 50


def _log_likelihoods(model: SeriesModel, draws: Draws) -> np.ndarray:
    """The density is that of the values as given, so that LOO can compare a fit of them with one of logs."""
    data = model.data
    jacobian = np.bincount(data.unit, -np.log(model.unit) - data.value * data.log)
    return consequences(model, draws).log_likelihoods() + jacobian


def _log_priors(model: SeriesModel, draws: Draws, parts: Draws) -> dict[str, np.ndarray]:
    """Of the priors that say how wide, up to constants. The laws of the steps and the drift are the model."""
    values = {name: draws[name] for name in model.priors if name in draws and name != "difference"}
    trend = draws["trend"][:, :2]
    if parts:
        trend = trend - model.unit * (parts["jumps"][:, 0, :2] + parts["drift"][:, 0, :2]).astype(float)
    else:
        values["difference"] = draws["difference"][:, 0]
    values |= {
        "level": trend[:, 0] - model.priors["level_mean"],
        "slope": np.diff(trend)[:, 0] / model.gap[0],
    }
    if "coefficient" in values:
        values["coefficient"] = np.linalg.norm(values["coefficient"] * model.data.x_units, axis=1)
    return {f"{name}_prior": -((value / model.priors[name]) ** 2) / 2 for name, value in values.items()}


def arviz_groups(
    names: Sequence[str],
    model: SeriesModel,
    draws: Draws,
    parts: Draws,
    chains: int,
    rng: np.random.Generator,
) -> dict[str, dict[str, Variable]]:
    """The named groups, with the chains apart again."""
    data = model.data
    check_pointwise(
        len(draws["trend"]) * len(data.value if "posterior_predictive" in names else data.seen_in)
    )

    def by_chain(values: np.ndarray, *dimension: str) -> Variable:
        coords = {name: np.arange(values.shape[1]) for name in dimension}
        return Variable(values.reshape(chains, -1, *values.shape[1:]), coords)

    makers = {
        "log_likelihood": lambda: {
            "value" if data.subject is None else "rows_of_subject": by_chain(
                _log_likelihoods(model, draws), data.unit_name
            )
        },
        "log_prior": lambda: {name: by_chain(own) for name, own in _log_priors(model, draws, parts).items()},
        "posterior_predictive": lambda: {
            "value": by_chain(model.origin + model.unit * consequences(model, draws).new_rows(rng), "row")
        },
    }
    return {name: makers[name]() for name in names}


@contextlib.contextmanager
def _silenced(logger: logging.Logger) -> Iterator[None]:
    was, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was


def prior_sensitivity(tree: Any, model: SeriesModel) -> pd.DataFrame:
    import arviz_stats

    data, posterior = model.data, tree["posterior"].to_dataset()
    stride = -(-data.shape[1] * (data.shape[0] - 1) // _MOST_TIMES_CHECKED)
    tree["posterior"] = posterior.isel(time=slice(data.n_equal, None, stride))
    names = [name for name in posterior if name in model.priors and name != "difference"]
    with warnings.catch_warnings(), _silenced(logging.getLogger("arviz_stats.psense")):
        warnings.simplefilter("ignore")
        return arviz_stats.psense_summary(tree, var_names=[*names, "difference"])
