"""Priors on a regression's coefficients and scale."""

import math
import numbers
from collections.abc import Mapping, Sequence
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
    spread: float  # of the outcome on the scale of the link, which the default priors are measured by
    known_scale: float = 0.0  # where its SD is 0

    def log_density(self, coefficients: np.ndarray) -> np.ndarray:
        return -0.5 * ((coefficients @ self.rows.T - self.targets) ** 2).sum(axis=-1)

    def of_log_scale(self, log_scale: np.ndarray) -> np.ndarray:
        if math.isinf(self.scale_sd):
            return np.zeros_like(log_scale)
        return log_scale - 0.5 * (np.exp(log_scale) / self.scale_sd) ** 2


def normal_prior(name: str, given: Any, with_mean: bool = True) -> tuple[float, float]:
    pair = given if with_mean and np.shape(given) == (2,) else (0, given)
    if not (all(isinstance(n, numbers.Real) and math.isfinite(n) for n in pair) and pair[1] > 0):
        raise InputError(f"priors[{name!r}] is {given!r}. Give {'(mean, SD), or ' * with_mean}a positive SD.")
    return float(pair[0]), float(pair[1])


def make_prior(model: Model, priors: Any, group_scales: Sequence[str] = ()) -> Prior:
    """By default each orthogonal direction of the predictors may move the outcome by 2.5 of its SDs.

    That is Zellner's form. It does not change with the predictors' units, and does not shrink correlated
    ones such as x and x squared, as independent priors would. A term that the user names gets its own.
    The names of any ``group_scales`` may be keys of ``priors`` too.
    """
    glm = model.glm
    scale_name = model.family.scale_name
    p = len(model.terms)
    given = dict(priors) if isinstance(priors, Mapping) else {}
    for name in given:
        check_choice("A key of priors", name, [*model.terms, *filter(None, [scale_name]), *group_scales])
    spread = scale_sd = 1.0
    if glm.family.is_linear:
        centred = glm.y - glm.offset - glm.level(glm.mass) * ("Intercept" in model.terms)
        spread = math.sqrt(np.average(centred**2, weights=glm.mass))
        scale_sd = WIDTH * spread * math.sqrt(glm.mass.sum() / glm.size)
    if not isinstance(priors, Mapping) and check_choice("priors", priors, ("default", "flat")) == "flat":
        if separation := model.separation():
            raise InputError(f"{separation} Flat priors then give no posterior. Use the default ones.")
        # With group terms, a prior that is flat on the log of a scale may leave no posterior.
        scale_sd = math.inf if glm.family.is_linear and not group_scales else scale_sd
        return Prior(
            np.zeros((0, p)), np.zeros(0), scale_sd, "flat" + " on the terms" * bool(group_scales), spread
        )
    known_scale = 0.0
    if scale_name and scale_name in given:
        if group_scales and np.shape(pair := given[scale_name]) == (2,) and pair[1] == 0:
            known_scale, scale_sd = normal_prior(scale_name, pair[0], with_mean=False)[1], 0.0
        else:
            scale_sd = normal_prior(scale_name, given[scale_name], with_mean=False)[1]
    own = [k for k, term in enumerate(model.terms) if term in given]
    means, sds = (
        np.array([normal_prior(model.terms[k], given[model.terms[k]], with_mean=True) for k in own])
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
        spread,
        known_scale,
    )
