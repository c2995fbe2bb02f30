"""From the curves of a median subject to the averages over all subjects, which resampling estimates too."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.models.families import Family
from bayesresample.timeseries import variables
from bayesresample.timeseries.by_code import means_by
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.gibbs.mixed_consequences import MixedConsequences
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Attempt
from bayesresample.timeseries.variables import Draws

_BINS = 8
_ROWS_FOR_SHAPE, _NORMAL_SUBJECTS = 20, 1.0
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


def _linked(family: Family, averages: np.ndarray) -> np.ndarray:
    return family.link(averages.clip(1e-300, 1 - 1e-15 if family.has_trials else 1e300))


def _over_normal_subjects(data: SeriesData, draws: Draws, sds: np.ndarray) -> np.ndarray:
    """The averages (draw, group, time) over the covariates, and over normal effects with these SDs."""
    means, averages = variables.means(draws), np.zeros(sds.shape)
    # Draws of a like variance need a like number of nodes to average over it.
    order = np.argsort(sds.max(axis=(1, 2)))
    blocks = [order[own] for own in spans(len(means), _VALUES_PER_BLOCK // means[0].size)]
    for times, x, coefficients in _periods(data, draws.get("coefficient", np.zeros((len(means), 0)))):
        for (share, shift, variance), block in product(_bins(x, coefficients), blocks):
            eta = means[block, :, times] + shift[block, None, None]
            total = sds[block, :, times] ** 2 + variance[block, None, None]
            averages[block, :, times] += share * data.family.average(eta, total)
    return averages


def _stretches(data: SeriesData) -> list[tuple[slice, slice]]:
    """Runs of times, and their rows, which are enough to show a shape."""
    firsts, bounds = np.searchsorted(data.position, np.arange(data.shape[1] + 1)), [0]
    for time in range(1, data.shape[1]):
        if min(firsts[time] - firsts[bounds[-1]], firsts[-1] - firsts[time]) >= _ROWS_FOR_SHAPE:
            bounds.append(time)
    return [(slice(a, b), slice(firsts[a], firsts[b])) for a, b in pairwise([*bounds, data.shape[1]])]


def _for_shape(
    data: SeriesData, means: np.ndarray, sds: np.ndarray, departures: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """What the links gain if the subjects' effects keep their mean and SD, but have the shape that is seen.

    An average rate rests on the upper tail, where the normal law of a logarithm is often far off. So the
    shape is a Bayesian bootstrap of the rows' own effects, in which the normal law counts as one more.
    """
    family, gains, unit = data.family, np.empty(means.shape), data.unit
    scores = departures / sds[:, data.group, data.position]
    of_units = rng.standard_exponential((len(means), len(data.seen_in)))
    of_normal = rng.standard_gamma(_NORMAL_SUBJECTS, (len(means), 1))
    for times, rows in _stretches(data):
        total = of_units[:, unit[rows]].sum(axis=1, keepdims=True)
        weights = of_units[:, unit[rows]] / total
        own = scores[:, rows] - np.sum(weights * scores[:, rows], axis=1, keepdims=True)
        own /= np.sqrt(np.sum(weights * own**2, axis=1, keepdims=True)).clip(min=1e-9)
        for group, time in product(range(data.shape[0]), range(times.start, times.stop)):
            mean, sd = means[:, group, [time]], sds[:, group, [time]]
            normal = family.average(mean, sd**2)
            seen = np.sum(weights * family.inverse_link(mean + sd * own), axis=1, keepdims=True)
            both = (total * seen + of_normal * normal) / (total + of_normal)
            gains[:, group, [time]] = _linked(family, both) - _linked(family, normal)
    return gains


@np.errstate(over="ignore")
def averaged(model: SeriesModel, attempt: Attempt, rng: np.random.Generator) -> Attempt:
    """The attempt with the links of the populations' averages as its curves, and their ``lift`` as a part."""
    data, draws = model.data, variables.strung(variables.named(model, attempt)[0])
    if data.covariates:
        draws["coefficient"] = draws["coefficient"] / data.x_units
    implied, means = MixedConsequences(model, draws), variables.means(draws)
    sds = implied.row_sds()
    linked = _linked(data.family, _over_normal_subjects(data, draws, sds))
    for block, departures in implied.departures(rng) if model.has_spread else ():
        linked[block] += _for_shape(data, means[block], sds[block], departures, rng)
    linked[:, :, : data.n_equal] = linked[:, :1, : data.n_equal]
    lift = (linked - means).astype(np.float32).reshape(attempt.curves.shape)
    linked[:, 1:] -= linked[:, :1]
    return replace(attempt, curves=linked.reshape(lift.shape), parts=attempt.parts | {"lift": lift})
