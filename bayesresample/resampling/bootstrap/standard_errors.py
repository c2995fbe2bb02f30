"""The standard error of each replicate, which studentizing needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator, Reductions
from bayesresample.resampling.schemes.units import Ordinary
from bayesresample.resampling.statistics.smooth import Moments
from bayesresample.resampling.statistics.sum_kernels import (
    TILE,
    add_linearised_variance,
    add_sums_and_squares,
)


def with_formula_errors(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    """A smooth statistic's values, and beside them its sandwich standard errors.

    For a mean this is s / sqrt(n), and for a difference of means Welch's formula.
    """
    if _is_plain_mean(estimator):
        return _plain_means(estimator, draws)
    return _by_linearisation(estimator, draws)


def _is_plain_mean(estimator: Estimator) -> bool:
    design = estimator.design
    return (
        design.unit is None and design.stratum is None and estimator.is_mean and estimator.contrast != "ratio"
    )


def _mean_and_variance(
    estimator: Estimator, draw: Draw, columns: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    n = draw.pool.n_rows
    if draw.pool.is_made:
        moments = estimator.statistic.reduce(draw, columns)
        return moments.mean(), np.maximum(moments.variance, 0) / n
    features, centres = estimator.statistic.prepared(draw.pool, columns)
    sums = np.zeros((2, len(draw)))
    add_sums_and_squares(features[0, 1], draw.weights, sums)
    shift, square = sums / n
    return centres[0] + shift, np.maximum(square - shift * shift, 0) / (n - 1)


def _plain_means(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    """The commonest case, three times quicker: one pass over the counts gives both the mean and its error."""
    both = [
        _mean_and_variance(estimator, draw, columns) for columns in estimator.column_sets for draw in draws
    ]
    means, variances = zip(*both, strict=True)
    shape = (len(estimator.column_sets), len(draws), -1)
    mean, variance = np.reshape(means, shape), np.reshape(variances, shape)
    if len(draws) > 1 and estimator.contrast:
        mean = mean[:, 1:] - mean[:, :1]
        variance = variance[:, 1:] + variance[:, :1]
    return np.concatenate([mean, np.sqrt(variance)]).reshape(-1, mean.shape[2]).T


def _by_linearisation(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    draws = [Draw(draw.pool, draw.weights) for draw in draws]
    reductions = estimator.reduce(draws)
    values = estimator.combine(reductions)
    variances = [
        _variances(estimator, *pair, draws) for pair in zip(estimator.column_sets, reductions, strict=True)
    ]
    return np.hstack([values, np.sqrt(np.maximum(np.vstack(variances).T, 0))])


def _gradients(
    estimator: Estimator, groups: list[Moments], group: int, features: np.ndarray
) -> list[np.ndarray]:
    """The derivative, (replicate, component), with respect to each of one group's sums."""
    gradients, rows_are_units = [], estimator.design.unit is None
    for term, size in enumerate(np.abs(features[0]).max(axis=1)):
        if term == 0 and rows_are_units:  # Their counts are all one, so they add no variance.
            gradients.append(
                np.zeros((len(groups[0].weight), len(estimator.labels) // len(estimator.column_sets)))
            )
            continue
        step = 1e-30 * (size or 1)
        nudged: Reductions = [[m.nudged(term, step) if g == group else m for g, m in enumerate(groups)]]
        gradients.append(estimator.combine(nudged).imag / step)
    return gradients


def _variances(
    estimator: Estimator, columns: tuple[int, ...], groups: list[Moments], draws: Sequence[Draw]
) -> np.ndarray:
    """Shaped (component, replicate). Independent blocks of groups add their variances."""
    count = len(draws[0])
    variances = np.zeros((len(estimator.labels) // len(estimator.column_sets), count))
    for block in estimator.design.blocks:
        features = {group: estimator.statistic.prepared(draws[group].pool, columns)[0] for group in block}
        gradient = np.array(
            [part for item in features.items() for part in _gradients(estimator, groups, *item)]
        )
        together = np.hstack(list(features.values())) if block[1:] else features[block[0]]
        draw = draws[block[0]]
        room = (np.empty(max(TILE, count)), np.empty(count), np.empty(count))
        for variance, own in zip(variances, np.ascontiguousarray(gradient.transpose(2, 0, 1)), strict=True):
            if own.any():
                add_linearised_variance(together, draw.weights, own, draw.pool.strata, room, variance)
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
