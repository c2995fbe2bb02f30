"""Priors on a regression's coefficients and scale."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.errors import InputError
from bayesresample.models.model import Model

WIDTH = 2.5


@dataclass(frozen=True)
class Prior:
    """``rows @ coefficients - targets`` is standard normal, in the orthogonal basis.

    The scale is half-normal.
    """

    rows: np.ndarray
    targets: np.ndarray
    scale_sd: float  # infinite for a prior that is flat on the log scale
    description: str

    def log_density(self, coefficients: np.ndarray) -> np.ndarray:
        return -0.5 * ((coefficients @ self.rows.T - self.targets) ** 2).sum(axis=-1)

    def of_log_scale(self, log_scale: np.ndarray) -> np.ndarray:
        if math.isinf(self.scale_sd):
            return np.zeros_like(log_scale)
        return log_scale - 0.5 * (np.exp(log_scale) / self.scale_sd) ** 2


def _normal(name: str, given: Any, with_mean: bool) -> tuple[float, float]:
    pair = given if with_mean and np.shape(given) == (2,) else (0, given)
    if not (all(isinstance(n, numbers.Real) and math.isfinite(n) for n in pair) and pair[1] > 0):
        raise InputError(f"priors[{name!r}] is {given!r}. Give {'(mean, SD), or ' * with_mean}a positive SD.")
    return float(pair[0]), float(pair[1])


def make_prior(model: Model, priors: Any) -> Prior:
    """By default each orthogonal direction of the predictors may move the outcome by 2.5 of its SDs.

    That is Zellner's form. It does not change with the predictors' units, and does not shrink correlated
    ones such as x and x squared, as independent priors would. A term that the user names gets its own.
    """
    glm = model.glm
    scale_name = model.family.scale_name
    p = len(model.terms)
    if not isinstance(priors, Mapping) and check_choice("priors", priors, ("default", "flat")) == "flat":
        if separation := model.separation():
            raise InputError(f"{separation} Flat priors then give no posterior. Use the default ones.")
        return Prior(np.zeros((0, p)), np.zeros(0), math.inf if model.family.is_linear else 1.0, "flat")
    given = dict(priors) if isinstance(priors, Mapping) else {}
    for name in given:
        check_choice("A key of priors", name, [*model.terms, *filter(None, [scale_name])])
    spread = scale_sd = 1.0
    if glm.family.is_linear:
        centred = glm.y - glm.offset - glm.level(glm.mass) * ("Intercept" in model.terms)
        spread = math.sqrt(np.average(centred**2, weights=glm.mass))
        scale_sd = WIDTH * spread * math.sqrt(glm.mass.sum() / glm.size)
    if scale_name and scale_name in given:
        scale_sd = _normal(scale_name, given[scale_name], with_mean=False)[1]
    own = [k for k, term in enumerate(model.terms) if term in given]
    means, sds = (
        np.array([_normal(model.terms[k], given[model.terms[k]], with_mean=True) for k in own])
        .reshape(-1, 2)
        .T
    )
    others = np.delete(glm.to_terms, own, axis=0)
    rest = np.linalg.qr((others / np.linalg.norm(others, axis=1, keepdims=True)).T)[0].T / (WIDTH * spread)
    named = "".join(f"; {name} as given" for name in given)
    return Prior(
        np.vstack([rest, glm.to_terms[own] / sds[:, None]]),
        np.concatenate([rest @ glm.constant(glm.mass), means / sds]),
        scale_sd,
        f"weakly informative normal{named}",
    )
