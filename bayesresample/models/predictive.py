"""Data sets that a regression's prior or posterior simulates, to set beside the real one."""

import math
from typing import TYPE_CHECKING

import numpy as np

from bayesresample.errors import InputError
from bayesresample.models.model import Model
from bayesresample.models.priors import Prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_COPIES, _MOST_VALUES = 100_000, 10_000_000


def checked_rows(model: Model) -> np.ndarray:
    """Each row as often as its frequency says or, if that makes very many, an even share of those."""
    frequency = model.glm.frequency
    if frequency is None:
        return np.arange(len(model.glm.y))
    ends = np.cumsum(frequency)
    count = int(min(ends[-1], _MOST_COPIES))
    return np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)


def simulation_count(model: Model) -> int:
    return int(np.clip(_MOST_VALUES // len(checked_rows(model)), 10, 200))


def draw_from_prior(model: Model, prior: Prior, count: int, rng: np.random.Generator) -> np.ndarray:
    """The coefficients, and then a scale."""
    p = len(model.terms)
    if len(prior.rows) < p or math.isinf(prior.scale_sd):
        raise InputError("Flat priors predict nothing. Fit with the default priors, or with your own.")
    in_basis = np.linalg.solve(prior.rows, (prior.targets + rng.standard_normal((count, p))).T)
    return np.column_stack([(model.glm.to_terms @ in_basis).T, np.abs(rng.normal(0, prior.scale_sd, count))])


def simulated_outcomes(model: Model, parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shaped (data set, row), from the coefficients and then any scale."""
    glm, rows = model.glm, checked_rows(model)
    eta = parameters[:, : len(model.terms)] @ model.matrices.x[rows].T + glm.offset[rows]
    return model.family.simulate(model.family.inverse_link(eta), glm.weights[rows], parameters[:, -1:], rng)


def check_figure(model: Model, simulated: np.ndarray, is_prior: bool, failure: str | None) -> "Figure":
    from bayesresample.display.models import predictive_check_figure

    rows = checked_rows(model)
    used = model.glm.weights[rows] > 0
    heading = f"{'Prior' if is_prior else 'Posterior'} predictive check of the {model.title}"
    observed, name = model.glm.y[rows[used]], model.outcome_name
    if model.family.has_trials and (observed % 1).any():
        name += ", as a share of the trials"
    return predictive_check_figure(observed, simulated[:, used], name, heading, None if is_prior else failure)
