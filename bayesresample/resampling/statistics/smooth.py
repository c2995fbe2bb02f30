"""Statistics that are smooth functions of weighted sums: means, variances and all that is built on them.

Each is a formula over `Moments`, and that one formula serves every purpose. Sums less one unit give
the jackknife in linear time. Sums with a small imaginary part give the gradient, and so the standard
error under any design (Squire and Trapp, 1998). A formula must therefore hold for complex numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.core.parallel import spans
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics.base import Statistic
from bayesresample.resampling.statistics.sum_kernels import add_listed_sums, add_weighted_sums, sum_products

# A term is the columns that are multiplied together: () counts rows, and (0, 1) is x times y.
Term = tuple[int, ...]
MEAN: tuple[Term, ...] = ((), (0,))
SPREAD = (*MEAN, (0, 0))
TWO_MEANS = (*MEAN, (1,))
LINE = (*SPREAD, (1,), (0, 1))
BOTH_SPREADS = (*LINE, (1, 1))
_CHUNK = 2**17


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted sums of products of the columns, each column less its centre."""

    terms: tuple[Term, ...]
    sums: Sequence[np.ndarray]  # for each term, over the replicates
    centres: Sequence[float]
    observation: float  # the weight of one observation
    expansion: Any = 1.0  # the population that a weight of 1 stands for

    def _sum(self, *term: int) -> np.ndarray:
        return self.sums[self.terms.index(term)]

    @property
    def weight(self) -> np.ndarray:
        return self._sum()

    @property
    def df(self) -> np.ndarray:
        return self.weight - self.observation

    def mean(self, column: int = 0) -> np.ndarray:
        return self.centres[column] + self._sum(column) / self.weight

    def total(self) -> np.ndarray:
        return self.expansion * (self.centres[0] * self.weight + self._sum(0))

    def scatter(self, first: int = 0, second: int = 0) -> np.ndarray:
        """The sum of products of deviations from the means. What is only rounding error is zero."""
        raw = self._sum(first, second)
        scatter = raw - self._sum(first) * (self._sum(second) / self.weight)
        if (rounding := np.abs(scatter.real) <= 1e-14 * np.abs(raw.real)).any():
            scatter[rounding] = 0
        return scatter

    @cached_property
    def variance(self) -> np.ndarray:
        return self.scatter() / self.df

    def nudged(self, term: int, step: float) -> "Moments":
        return replace(self, sums=[s + 1j * step if k == term else s for k, s in enumerate(self.sums)])


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Smooth(Statistic):
    terms: tuple[Term, ...]
    formula: Callable[..., np.ndarray]

    of_rows: ClassVar[bool] = True  # whether a pool's columns hold the values themselves

    @property
    def has_error_formula(self) -> bool:
        return True

    def features(
        self, pool: Pool, columns: tuple[int, ...], centres: Sequence[float], rows: slice
    ) -> np.ndarray:
        """Each row's weighted value of each term, shaped (replicate, term, row)."""
        values = self.values([np.atleast_2d(pool.columns[column][..., rows]) for column in columns])
        deviations = [column - centre for column, centre in zip(values, centres, strict=True)]
        features = np.empty((max(map(len, deviations)), len(self.terms), values[0].shape[1]))
        for k, term in enumerate(self.terms):
            features[:, k] = deviations[term[0]] if term else 1
            for column in term[1:]:
                features[:, k] *= deviations[column]
        if pool.weights is not None:
            features *= pool.weights[rows]
        return features

    def centres(self, pool: Pool, columns: tuple[int, ...]) -> list[float]:
        """For each column a value from its bulk, about which sums do not cancel."""
        some = [np.atleast_2d(pool.columns[column])[0, :: 1 + pool.n_rows // 256] for column in columns]
        return [float(np.sort(sample)[len(sample) // 2]) for sample in self.values(some)]

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> tuple[np.ndarray, list[float], float]:
        """Each unit's total of each term, shaped (replicate, term, unit), the centres and the expansion."""
        centres = self.centres(pool, columns)
        features = pool.unit_totals(self.features(pool, columns, centres, slice(None)))
        return features, centres, pool.expansion or 1.0

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> Moments:
        if draw.pool.is_made:
            return self._of_made_values(draw, columns)
        if (
            self.of_rows
            and len(draw) == 1
            and draw.pool.n_units > _CHUNK
            and not (draw.listed or self.extensive)
        ):
            return self._in_chunks(draw, columns)
        features, centres, expansion = self.prepared(draw.pool, columns)
        sums = np.zeros((len(self.terms), len(draw)))
        if draw.is_sparse:
            add_listed_sums(features[0], draw.chosen, sums)
            if draw.rest:
                sums = self._totals(draw.pool, columns) - sums
        else:
            add_weighted_sums(features, draw.weights, sums)
            if self.extensive:
                expansion = expansion * draw.pool.size / draw.weights.sum(axis=1)
        return Moments(self.terms, list(sums), centres, draw.observation, expansion)

    def _in_chunks(self, draw: Draw, columns: tuple[int, ...]) -> Moments:
        """For the estimate of large data, whose products would take several times their own memory."""
        pool, centres = draw.pool, self.centres(draw.pool, columns)
        sums = np.zeros((len(self.terms), 1))
        for rows in spans(pool.n_rows, _CHUNK):
            weights = draw.weights[0, rows if pool.offsets is None else pool.unit_of_row[rows]]
            sums[:, 0] += (self.features(pool, columns, centres, rows)[0] * weights).sum(axis=1)
        return Moments(self.terms, list(sums), centres, draw.observation)

    def _totals(self, pool: Pool, columns: tuple[int, ...]) -> np.ndarray:
        if (key := (self, columns, "totals")) not in pool.prepared:
            pool.prepared[key] = self.prepared(pool, columns)[0][0].sum(axis=1, keepdims=True)
        return pool.prepared[key]

    def _of_made_values(self, draw: Draw, columns: tuple[int, ...]) -> Moments:
        """New values all have weight one and are used once, so their products need not be stored."""
        values = self.values([np.atleast_2d(draw.pool.columns[column]) for column in columns])
        centres = self.centres(draw.pool, columns)
        sums = np.full((len(BOTH_SPREADS), len(draw)), float(draw.pool.n_rows))
        sum_products(values[0], values[-1], (centres[0], centres[-1]), sums[1:])
        return Moments(BOTH_SPREADS, list(sums), centres, draw.observation)

    def finish(self, reductions: Sequence[Moments]) -> np.ndarray:
        return self.formula(*reductions)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> Moments:
        (own,), centres, expansion = self.prepared(pool, columns)
        features = own if pool.counts is None else own * pool.counts
        # The units before plus the units after: taking an outlier from the total would cancel the rest.
        sums = np.zeros(own.shape) if pool.counts is None else own * (pool.counts - 1)
        sums[:, 1:] += np.cumsum(features[:, :-1], axis=1)
        sums[:, :-1] += np.cumsum(features[:, :0:-1], axis=1)[:, ::-1]
        return Moments(self.terms, list(sums), centres, 1.0, expansion * pool.size / (pool.size - 1))


def _quotient(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """No signal is no evidence, even where there is no noise."""
    return np.where((signal == 0) & (noise == 0), 0, signal / noise)


def pooled_variance(*groups: Moments) -> np.ndarray:
    return np.divide(sum(group.scatter() for group in groups), sum(group.df for group in groups))


def correlation(both: Moments) -> np.ndarray:
    scale = np.sqrt(both.scatter(0, 0)) * np.sqrt(both.scatter(1, 1))
    r = both.scatter(0, 1) / np.where(scale == 0, np.nan, scale)
    return np.where(np.abs(r.real) > 1, np.sign(r.real), r)


def slope(both: Moments) -> np.ndarray:
    return both.scatter(0, 1) / np.where(both.scatter() == 0, np.nan, both.scatter())


def cohens_d(first: Moments, second: Moments) -> np.ndarray:
    return (second.mean() - first.mean()) / np.sqrt(pooled_variance(first, second))


def hedges_g(first: Moments, second: Moments) -> np.ndarray:
    from scipy.special import loggamma

    df = first.df + second.df
    unbiasing = np.exp(loggamma(df / 2) - loggamma((df - 1) / 2)) / np.sqrt(df / 2)
    return cohens_d(first, second) * (unbiasing if first.observation else 1)


def one_sample_t(sample: Moments) -> np.ndarray:
    return _quotient(sample.mean(), np.sqrt(sample.variance / sample.weight))


def pooled_t(first: Moments, second: Moments) -> np.ndarray:
    variance = pooled_variance(first, second) * (1 / first.weight + 1 / second.weight)
    return _quotient(second.mean() - first.mean(), np.sqrt(variance))


def welch_t(first: Moments, second: Moments) -> np.ndarray:
    variance = first.variance / first.weight + second.variance / second.weight
    return _quotient(second.mean() - first.mean(), np.sqrt(variance))


def _between(groups: Sequence[Moments], weights: Sequence[np.ndarray]) -> np.ndarray:
    """The weighted mean square of the groups' means."""
    means = [group.mean() - groups[0].mean() for group in groups]
    grand = sum(map(np.multiply, weights, means)) / sum(weights)
    return np.divide(sum(w * (m - grand) ** 2 for w, m in zip(weights, means, strict=True)), len(groups) - 1)


def one_way_f(*groups: Moments) -> np.ndarray:
    return _quotient(_between(groups, [group.weight for group in groups]), pooled_variance(*groups))


def welch_f(*groups: Moments) -> np.ndarray:
    """Welch's (1951) analysis of variance, which lets the groups' variances differ."""
    # A group with no spread gets a weight that is overwhelming but finite.
    floor = 1e-12 * pooled_variance(*groups).real + 1e-250
    precisions = [group.weight / (group.variance + floor) for group in groups]
    k, total = len(groups), sum(precisions)
    imbalance = sum((1 - p / total) ** 2 / group.df for p, group in zip(precisions, groups, strict=True))
    return _between(groups, precisions) / (1 + 2 * (k - 2) / (k**2 - 1) * imbalance)
