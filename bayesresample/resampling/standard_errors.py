"""The standard error of each replicate, which studentizing needs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesresample.core.design import mean_weight
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.units import Ordinary
from bayesresample.resampling.statistics.smooth import Moments
from bayesresample.resampling.statistics.sum_kernels import (
    TILE,
    add_linearised_variance,
)


def with_formula_errors(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    """A smooth statistic's values, and beside them its sandwich standard errors.

    For a mean this is s / sqrt(n), and for a difference of means Welch's formula.
    """
    draws = [Draw(draw.pool, draw.weights) for draw in draws]
    reductions = estimator.reduce(draws)
    values = estimator.combine(reductions)
    variances = [
        _variances(estimator, *pair, draws) for pair in zip(estimator.column_sets, reductions, strict=True)
    ]
    return np.hstack([values, np.sqrt(np.maximum(np.vstack(variances).T, 0))])


def _gradient(estimator: Estimator, groups: list[Moments], group: int, term: int, size: float) -> np.ndarray:
    """The derivative, (replicate, component), by one group's sum of a term of about this size."""
    step = 1e-30 * (size or 1)
    nudged = [own.nudged(term, step) if k == group else own for k, own in enumerate(groups)]
    return estimator.combine([nudged]).imag / step


def _variances(
    estimator: Estimator, columns: tuple[int, ...], groups: list[Moments], draws: Sequence[Draw]
) -> np.ndarray:
    """Shaped (component, replicate). Independent blocks of groups add their variances."""
    design = estimator.design
    variances = np.zeros((len(estimator.labels) // len(estimator.column_sets), len(draws[0])))
    # Where units are rows of equal weight, their counts add no variance.
    first = int(design.unit is None and design.weights is None)
    for block in design.blocks:
        draw, own = draws[block[0]], groups[block[0]]
        if draw.pool.is_made and estimator.is_mean and first and design.stratum is None:
            # New values come with their sum of squares, so they need no second pass.
            gradient = _gradient(estimator, groups, block[0], 1, abs(own.centres[0]))
            variances += gradient.T**2 * own.weight * own.variance
            continue
        features = [estimator.statistic.prepared(draws[k].pool, columns)[0][:, first:] for k in block]
        gradients = [
            _gradient(estimator, groups, k, term, size)
            for k, each in zip(block, features, strict=True)
            for term, size in enumerate(np.abs(each[0]).max(axis=1), first)
        ]
        sizes = draw.pool.sizes.astype(float)
        together = np.hstack(features) if block[1:] else np.ascontiguousarray(features[0])
        for variance, gradient in zip(variances, np.transpose(gradients, (2, 0, 1)).copy(), strict=True):
            if gradient.any():
                add_linearised_variance(
                    together, draw.weights, gradient, draw.pool.strata, sizes, np.empty(TILE), variance
                )
    return variances


def nested_errors(
    estimator: Estimator, draws: Sequence[Draw], first: int, inner: Ordinary, n_inner: int
) -> np.ndarray:
    """The SD of ``n_inner`` resamples of each replicate, where the first is replicate number ``first``."""
    errors = []
    for r in range(len(draws[0])):
        values = []
        for part in inner.blocks_within(slice((first + r) * n_inner, (first + r + 1) * n_inner)):
            slots = inner.draws(part, gathered=True)
            values.append(estimator.evaluate([_within(*pair, r) for pair in zip(draws, slots, strict=True)]))
        finite = np.isfinite(stacked := np.concatenate(values))
        with np.errstate(all="ignore"):
            count = finite.sum(axis=0)
            deviations = np.where(finite, stacked - stacked.sum(axis=0, where=finite) / count, 0)
            errors.append(np.sqrt((deviations**2).sum(axis=0) / (count - 1)))
    return np.array(errors)


def _within(outer: Draw, slots: Draw, r: int) -> Draw:
    return replace(outer, chosen=outer.chosen[r].take(slots.chosen)) if outer.listed else slots


def design_effects(estimator: Estimator, variances: np.ndarray) -> np.ndarray:
    """The variances over those that as many independent rows of the same population would give."""
    design = estimator.design
    if not estimator.statistic.has_error_formula or design.paired or not estimator.statistic.compiled:
        return np.full(len(variances), np.nan)
    frequency = np.ones(design.n_rows) if design.frequency is None else design.frequency
    weights = frequency * (1 if design.weights is None else design.weights)
    expansion = 1.0 if design.weights is None else mean_weight(design.weights, design.frequency)
    unit = np.arange(design.n_rows) if design.domains else None
    plain: dict[str, Any] = {"stratum": None, "clustered": False, "weights": None, "unit": unit}
    simple = Estimator(
        replace(design, frequency=weights / expansion, **plain), estimator.statistic, estimator.contrast
    )
    errors = with_formula_errors(simple, simple.whole)[0, len(variances) :]
    with np.errstate(all="ignore"):
        return variances / (errors * (expansion if estimator.statistic.extensive else 1)) ** 2
