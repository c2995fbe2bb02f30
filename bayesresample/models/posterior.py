"""The posterior of a regression, drawn by the sampler module."""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize

from bayesresample.core.diagnostics import Sampling
from bayesresample.core.parallel import spans
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.core.variables import Variable
from bayesresample.errors import InputError
from bayesresample.models.glm import Glm
from bayesresample.models.large_posterior import LogDensities, corrected, telling_rows
from bayesresample.models.model import Model
from bayesresample.models.priors import Prior
from bayesresample.resampling import shortcuts
from bayesresample.samplers.driver import Settings
from bayesresample.samplers.laplace import sample_near_peak


def sample_regression(
    model: Model, prior: Prior, settings: Settings, notes: list[str], shortcut: bool
) -> Posterior:
    """Draws of the coefficients, and then of the scale if the family has one."""
    if model.family.is_linear:
        draws, sampling = _gaussian(model, prior, settings)
    else:
        draws, sampling, taken = _generalised(model, prior, settings, shortcut)
        notes = [*notes, *shortcuts.shortcut_told(taken, "uses every row")]
    p = len(model.terms)
    return Posterior.of(
        np.concatenate([draws[..., :p] @ model.glm.to_terms.T, np.exp(draws[..., p:])], axis=2),
        scale_last(model.terms, model.family.scale_name),
        method="posterior",
        seed=settings.seed,
        heading=f"Posterior of the {model.title}",
        notes=notes,
        sampling=replace(sampling, remedy="Ask for more draws, or give firmer priors."),
    ).screened()


def scale_last(terms: tuple[str, ...], scale: str | None) -> list[str]:
    """A predictor may have the scale's name."""
    return [*terms] if scale is None else [*terms, f"{scale} (of the model)" if scale in terms else scale]


class ExactFit(InputError):
    """Nothing of a Gaussian outcome is left over, so sigma has no posterior."""


def check_inexact(glm: Glm) -> None:
    if glm.dispersion * glm.residual_df <= 1e-26 * (glm.mass @ glm.y**2):
        raise ExactFit(
            "The model fits every row exactly, so sigma has no posterior. Is the outcome among the "
            "predictors?"
        )


def _gaussian(model: Model, prior: Prior, settings: Settings) -> tuple[np.ndarray, Sampling]:
    """The coefficients are normal given sigma, so only sigma needs a chain."""
    glm = model.glm
    estimate = glm.estimate.coefficients[0]
    squares = glm.dispersion * glm.residual_df
    check_inexact(glm)
    # In these directions the data's precision is 1 / sigma**2, and the prior's is diagonal too.
    whiten = np.linalg.inv(np.linalg.cholesky(glm.basis.T @ (glm.basis * glm.mass[:, None]))).T
    precisions, rotation = np.linalg.eigh((rows := prior.rows @ whiten).T @ rows)
    precisions = np.maximum(precisions, 0)
    pulls = (prior.targets - prior.rows @ estimate) @ rows @ rotation

    def log_densities(log_sigma: np.ndarray) -> np.ndarray:
        variance = np.exp(2 * log_sigma)
        inflation = 1 + variance * precisions
        integrated = (pulls**2 * variance / inflation - np.log(inflation)).sum(axis=1, keepdims=True) / 2
        return (
            integrated
            - glm.residual_df * log_sigma
            - squares / (2 * variance)
            + prior.of_log_scale(log_sigma)
        )[:, 0]

    guess = math.log(glm.dispersion) / 2
    peak = optimize.minimize_scalar(lambda s: -log_densities(np.array([[s]]))[0], (guess - 0.1, guess)).x
    spread = np.eye(1) / (2 * glm.residual_df)
    log_sigma, sampling = sample_near_peak(log_densities, np.array([peak]), spread, settings)
    variance = 1 / (np.exp(-2 * log_sigma) + precisions)
    noise = child_generator(settings.seed, Purpose.COEFFICIENTS).standard_normal(variance.shape)
    coefficients = estimate + (variance * pulls + np.sqrt(variance) * noise) @ (whiten @ rotation).T
    return np.concatenate([coefficients, log_sigma], axis=2), sampling


def _log_posterior(glm: Glm, prior: Prior) -> LogDensities:
    p, has_scale = glm.basis.shape[1], glm.family.scale_name is not None

    def log_densities(points: np.ndarray) -> np.ndarray:
        values = prior.log_density(points[:, :p]) + (prior.of_log_scale(points[:, p]) if has_scale else 0)
        for rows in spans(len(glm.y), 2**15):
            for block in spans(len(points), 2**15 // len(glm.y)):
                eta = points[block, :p] @ glm.basis[rows].T + glm.offset[rows]
                values[block] += (
                    glm.family.log_kernel(glm.y[rows], eta, np.exp(points[block, p:])) @ glm.mass[rows]
                )
        return np.where(np.isnan(values), -np.inf, values)

    return log_densities


def _generalised(
    model: Model, prior: Prior, settings: Settings, shortcut: bool
) -> tuple[np.ndarray, Sampling, str | None]:
    """The draws, how they were made, and any shortcut in words."""
    glm, taken = model.glm, None
    log_densities = _log_posterior(glm, prior)
    with np.errstate(all="ignore"):
        peak, covariance = _peak(model, prior, log_densities)
        if shortcut and len(glm.y) > shortcuts.LARGE:
            rng = child_generator(settings.seed, Purpose.TELLING_ROWS)
            few = telling_rows(glm, peak, covariance, rng)
            if quick := corrected(log_densities, _log_posterior(few, prior), peak, covariance, rng):
                glm, log_densities = few, quick
                taken = (
                    f"the likelihood was taken from {len(few.y):,} rows, and corrected to match that of all"
                )
    return *sample_near_peak(log_densities, peak, covariance, settings, cost=len(glm.y)), taken


def _peak(model: Model, prior: Prior, log_densities: LogDensities) -> tuple[np.ndarray, np.ndarray]:
    """The mode and the normal approximation there, by Fisher scoring that takes turns with the scale."""
    glm = model.glm
    p = len(model.terms)
    has_scale = model.family.scale_name is not None
    point = np.append(glm.constant(glm.mass), [-0.5] * has_scale)

    def height(point: np.ndarray) -> float:
        return float(log_densities(point[None])[0])

    for _ in range(200):
        before = height(point)
        mean = glm.family.inverse_link(glm.basis @ point[:p] + glm.offset)
        slopes = np.maximum(glm.family.slope(mean), 1e-300)
        weights = glm.mass * slopes / np.maximum(glm.family.variance(mean, np.exp(point[p:].sum())), 1e-300)
        information = glm.basis.T @ (glm.basis * (weights * slopes)[:, None])
        information += prior.rows.T @ prior.rows
        slope = (weights * (glm.y - mean)) @ glm.basis + (prior.targets - prior.rows @ point[:p]) @ prior.rows
        step = np.append(np.linalg.solve(information, slope), [0] * has_scale)
        point = next(
            (point + step * 0.5**k for k in range(40) if height(point + step * 0.5**k) >= before), point
        )
        if has_scale:
            point[p] = optimize.minimize_scalar(
                lambda s, x=point: -height(np.append(x[:p], s)), bounds=(-8, 4)
            ).x
        if height(point) - before < 1e-6:
            break
    covariance = np.eye(len(point))
    covariance[:p, :p] = np.linalg.inv(information)
    if has_scale:
        nudge = 0.05 * np.eye(p + 1)[p]
        covariance[p, p] = 0.05**2 / max(
            2 * height(point) - height(point + nudge) - height(point - nudge), 1e-4
        )
    return point, covariance


def pointwise_groups(model: Model, draws: np.ndarray, seed: int) -> dict[str, dict[str, Variable]]:
    """From draws of the coefficients and any scale."""
    p = len(model.terms)
    return groups_of_rows(model, draws[..., :p] @ model.matrices.x.T + model.glm.offset, draws[..., p:], seed)


def groups_of_rows(
    model: Model, eta: np.ndarray, scale: np.ndarray, seed: int
) -> dict[str, dict[str, Variable]]:
    """ArviZ's groups for LOO and predictive checks, with the rows in the user's order."""
    glm, order = model.glm, np.argsort(model.rows.positions)
    y, weights, rng = glm.y[order], glm.weights[order], child_generator(seed, Purpose.PREDICTIVE_DRAWS)
    if (np.diff(order) < 0).any():
        eta = eta[..., order]
    groups = {
        "observed_data": y,
        "log_likelihood": model.family.log_likelihood(y, weights, eta, scale),
        "posterior_predictive": model.family.simulate(glm.family.inverse_link(eta), weights, scale, rng),
    }
    rows = {} if {"y", "row"} & set(model.terms) else {"row": np.arange(len(y))}
    return {name: {"y": Variable(values, rows)} for name, values in groups.items()}
