"""A multilevel model with its priors, in the standard units that both engines work in."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayesresample.core.diagnostics import Sampling
from bayesresample.errors import InputError
from bayesresample.models.families import Family
from bayesresample.models.model import Model
from bayesresample.models.multilevel import kernels, scales
from bayesresample.models.multilevel.groupings import Grouping, standardised
from bayesresample.models.posterior import check_inexact
from bayesresample.models.priors import WIDTH, Prior, make_prior, normal_prior

LKJ_SHAPE = 1.0


@dataclass(frozen=True, eq=False)
class Target:
    """The vector of effects holds each grouping's, level by level, and then the coefficients."""

    family: Family
    y: np.ndarray
    weights: np.ndarray
    n_observations: int
    offset: np.ndarray
    groupings: Sequence[Grouping]
    x: sparse.csr_array
    n_dense: int  # how many of the last columns of x have few zeros
    coefficient_mean: np.ndarray
    coefficient_precision: np.ndarray
    # Each scale has a half-normal prior with an SD, a symmetric beta prior with a shape, or a known value.
    known: np.ndarray
    prior_sd: np.ndarray
    prior_shape: np.ndarray

    @property
    def is_free(self) -> np.ndarray:
        return (self.prior_sd > 0) | (self.prior_shape > 0)

    @property
    def is_correlation(self) -> np.ndarray:
        return self.prior_shape > 0

    def eta(self, effects: np.ndarray) -> np.ndarray:
        """(..., row), from vectors of effects."""
        return (self.matrix @ effects.T).T + self.offset

    def draw_from_prior(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The scales and the groupings' effects, each (draw, ...)."""
        drawn = self.known + self.prior_sd * np.abs(rng.standard_normal((count, len(self.known))))
        shapes = self.prior_shape[self.is_correlation]
        drawn[:, self.is_correlation] = 2 * rng.beta(shapes, shapes, (count, len(shapes))) - 1
        effects = [
            rng.standard_normal((count, len(own.levels), own.width))
            @ scales.covariance_root(drawn[:, triangle], own.width).mT
            for own, triangle in zip(self.groupings, self.triangles, strict=True)
        ]
        return drawn, np.hstack([own.reshape(count, -1) for own in effects])

    @cached_property
    def triangles(self) -> list[slice]:
        """Of each grouping, among the scales."""
        return _consecutive([own.width * (own.width + 1) // 2 for own in self.groupings])

    @cached_property
    def parts(self) -> list[slice]:
        """Of each grouping and then of the coefficients, among the effects."""
        return _consecutive([*(own.size for own in self.groupings), self.x.shape[1]])

    @cached_property
    def effect_mean(self) -> np.ndarray:
        return np.concatenate([np.zeros(self.parts[-1].start), self.coefficient_mean])

    @cached_property
    def density(self) -> kernels.Density:
        counts, which = np.unique(self.y[: 0 if self.family.is_linear else None], return_inverse=True)
        return kernels.Density(
            family=self.family.code,
            y=self.y,
            weights=self.weights,
            counts=counts,
            count_weights=np.bincount(which, self.weights[: len(which)]).astype(float),
            n_gaussian=float(self.n_observations if self.family.is_linear else 0),
            prior_sd=self.prior_sd,
            prior_shape=self.prior_shape,
            coefficient_precision=self.coefficient_precision,
        )

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """(row, effect)"""
        return sparse.hstack([*(own.matrix() for own in self.groupings), self.x], format="csr")


@dataclass(frozen=True, eq=False)
class Sampled:
    """What an engine returns: draws (chain, draw, ...) in the target's units."""

    scales: np.ndarray
    coefficients: np.ndarray
    effects: np.ndarray  # of the groupings, in single precision, as they may fill the memory
    sampling: Sampling = field(default_factory=Sampling)

    def one(self, index: Any) -> tuple[np.ndarray, np.ndarray]:
        """The scales and the whole vector of effects at some draws, which are counted through the chains."""
        at = np.divmod(index, self.scales.shape[1])
        return self.scales[at], np.concatenate([self.effects[at], self.coefficients[at]], axis=-1)

    @property
    def count(self) -> int:
        return self.scales[..., 0].size

    def spread_out(self, most: int) -> np.ndarray:
        """The indices of evenly spaced draws."""
        return np.linspace(0, self.count - 1, min(most, self.count)).astype(np.intp)


@dataclass(frozen=True, eq=False)
class Units:
    """The way back from a target's units to the user's."""

    term_origin: np.ndarray
    to_terms: np.ndarray
    to_columns: Sequence[np.ndarray]  # for each grouping's effects
    of_eta: float
    eta_origin: np.ndarray  # of each row
    of_scale: float  # the family's


def _consecutive(sizes: Sequence[int]) -> list[slice]:
    return [slice(int(end - size), int(end)) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]


def make_target(model: Model, groupings: Sequence[Grouping], priors: Any) -> tuple[Target, Units, Prior]:
    """A Gaussian outcome is put in units of what the terms leave of it, with weights that average 1."""
    glm, is_linear = model.glm, model.family.is_linear
    names = [name for own in groupings for name in scales.scale_names(own)]
    given = _respelt(priors, names) if isinstance(priors, Mapping) else {}
    prior = make_prior(model, given or priors, names)
    origin, unit, weight = glm.constant(glm.mass), 1.0, 1.0
    if is_linear:
        check_inexact(glm)
        origin, weight = glm.estimate.coefficients[0], glm.mass.sum() / glm.size
        unit = math.sqrt(glm.dispersion / weight)
    fixed, scale_unit = glm.offset + glm.basis @ origin, unit * math.sqrt(weight)
    standard, to_columns, scale_priors = [], [], []
    for grouping in groupings:
        # A prior that the user gives is about the user's own columns.
        rotate = not given.keys() & set(scales.scale_names(grouping))
        own, back = standardised(grouping, glm.counted(glm.weights > 0), rotate)
        standard.append(own)
        to_columns.append(unit * back)
        scale_priors += _triangle_priors(grouping, given, np.diag(back) * unit, WIDTH * prior.spread / unit)
    own_scale = np.array([prior.known_scale, prior.scale_sd, 0]) / scale_unit
    scale_priors.append(own_scale if model.family.scale_name else np.array([1, 0, 0]))
    x, n_dense, to_basis = glm.sparse_columns()
    rows, eta_origin = prior.rows @ to_basis * unit, fixed * is_linear
    target = Target(
        model.family,
        (glm.y - eta_origin) / unit,
        glm.mass / weight,
        glm.size,
        fixed - eta_origin,
        standard,
        x,
        n_dense,
        np.linalg.lstsq(rows, prior.targets - prior.rows @ origin)[0],
        rows.T @ rows,
        *np.array(scale_priors).T.copy(),
    )
    to_terms = unit * glm.to_terms @ to_basis
    return target, Units(glm.to_terms @ origin, to_terms, to_columns, unit, eta_origin, scale_unit), prior


def _respelt(priors: Mapping[Any, Any], names: Sequence[str]) -> dict[Any, Any]:
    """As in a formula, the spaces in a name such as ``sd(x | g)`` do not matter."""
    known = {name.replace(" ", ""): name for name in names if name not in priors}
    return {known.pop(str(key).replace(" ", ""), key): prior for key, prior in priors.items()}


def _triangle_priors(
    grouping: Grouping, given: Mapping[str, Any], units: np.ndarray, default_sd: float
) -> list[np.ndarray]:
    """Each scale's known value, SD and shape. Beta priors of these shapes make up the LKJ distribution."""
    square = np.zeros((grouping.width, grouping.width, 3))
    for own in grouping.sets:
        pairs = [(a, b) for a, b in scales.correlated_pairs(grouping) if own.start <= a < own.stop]
        shape = _lkj_shape([scales.correlation_name(grouping, *pair) for pair in pairs], given)
        for a, b in pairs:
            square[b, a, 2] = shape + (own.stop - a - 2) / 2
    for a in range(grouping.width):
        square[a, a, 1] = default_sd
        if (name := scales.sd_name(grouping, a)) in given:
            square[a, a, 1] = normal_prior(name, given[name], with_mean=False)[1] / units[a]
            if square[a, a, 1] < 100 * kernels.SMALLEST_SD:
                raise InputError(f"priors[{name!r}] keeps the SD next to zero. Leave its term out instead.")
    return list(square[np.tril_indices(grouping.width)])


def _lkj_shape(names: list[str], given: Mapping[str, Any]) -> float:
    shapes = {name: given[name] for name in names if name in given}
    for name, shape in shapes.items():
        if not (isinstance(shape, numbers.Real) and 0.5 <= float(shape) < 1e6):
            raise InputError(
                f"priors[{name!r}] is {shape!r}. Give the shape of an LKJ prior, from 0.5 up: 1 is flat, and "
                "larger ones favour weak correlations."
            )
    if len(set(shapes.values())) > 1:
        raise InputError(f"{' and '.join(shapes)} share one LKJ prior. Give them one shape.")
    return float(next(iter(shapes.values()), LKJ_SHAPE))
