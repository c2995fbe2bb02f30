"""From the curves of a median subject to the averages over all subjects, which resampling estimates too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.timeseries import variables
from bayesresample.timeseries.by_code import means_by
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.gibbs.consequences import Consequences
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Attempt

_BINS = 8
_VALUES_PER_BLOCK = 4000


def _periods(data: SeriesData, coefficients: np.ndarray) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """The times up to the baseline and after it, with every subject's covariates and their coefficients."""
    n_terms, split = len(data.terms), list(data.split_terms)
    x, early = means_by(data.unit, data.x), coefficients[:, :n_terms].copy()
    x[:, split] += x[:, n_terms:]
    early[:, split] = coefficients[:, n_terms:]
    if data.n_equal:
        yield slice(0, data.n_equal), x[:, :n_terms], early
    yield slice(data.n_equal, None), x[:, :n_terms], coefficients[:, :n_terms]


def _bins(x: np.ndarray, coefficients: np.ndarray) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """The subjects in order of their covariates' effect: each bin's share, mean effect and variance."""
    effects = x @ coefficients.mean(axis=0)
    distinct, code = np.unique(effects.round(9), return_inverse=True)
    if len(distinct) > _BINS:
        # Even in width, so that a few extreme subjects, who may have most of the events, stand apart.
        code = np.minimum(_BINS * (effects - distinct[0]) // np.ptp(distinct), _BINS - 1).clip(min=0)
    for own in (x[code == k] for k in np.unique(code)):
        centred = own - own.mean(axis=0)
        variance = np.sum(coefficients @ (centred.T @ centred / len(own)) * coefficients, axis=1)
        yield len(own) / len(x), coefficients @ own.mean(axis=0), variance


def averaged(model: SeriesModel, attempt: Attempt) -> Attempt:
    """The attempt with the links of the populations' averages as its curves, and their ``lift`` as a part."""
    data, family = model.data, model.data.family
    draws = variables.strung(variables.named(model, attempt)[0])
    means, variances = variables.means(draws), Consequences(model, draws).row_sds() ** 2
    averages = np.zeros_like(means)
    # Draws of a like variance need a like number of nodes to average over it.
    order = np.argsort(variances.max(axis=(1, 2)))
    blocks = [order[own] for own in spans(len(means), _VALUES_PER_BLOCK // means[0].size)]
    per_unit = draws.get("coefficient", np.zeros((len(means), 0))) / data.x_units
    for times, x, coefficients in _periods(data, per_unit):
        for (share, shift, variance), block in product(_bins(x, coefficients), blocks):
            eta = means[block, :, times] + shift[block, None, None]
            total = variances[block, :, times] + variance[block, None, None]
            averages[block, :, times] += share * family.average(eta, total)
    linked = family.link(averages.clip(1e-300, 1 - 1e-15 if family.has_trials else 1e300))
    linked[:, :, : data.n_equal] = linked[:, :1, : data.n_equal]
    lift = (linked - means).astype(np.float32).reshape(attempt.curves.shape)
    linked[:, 1:] -= linked[:, :1]
    return replace(attempt, curves=linked.reshape(lift.shape), parts=attempt.parts | {"lift": lift})
