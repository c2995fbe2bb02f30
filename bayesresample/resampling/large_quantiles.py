"""Quantiles of large data, where only the rows that lie near the quantile matter."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesresample.core.design import Design, Pool, run_bounds
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.buckets import Buckets, bucket_design, of_each_group
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.jackknife.leaving_out import within_strata
from bayesresample.resampling.schemes.plan import Plan

BINS = 400


class OrderStatistics(Plan):
    """Draws each group's quantile itself, and hands it over as a sample of one row."""

    fixed_blocks = resamples_units = True

    def __init__(self, estimator: Estimator, total: int, seed: int, bayesian: bool) -> None:
        self.ordered = [[np.sort(column) for column in pool.columns] for pool in estimator.design.pools]
        self.probability, self.seed, self.bayesian = estimator.statistic.quantile or 0.0, seed, bayesian
        super().__init__(self._neighbours(estimator.design), total)

    def _neighbours(self, design: Design) -> Design:
        """The four values about each quantile, with the rest at the outer two. It has the same jackknife."""
        columns, frequency = [], []
        for (ordered,) in self.ordered:
            below = int((len(ordered) - 1) * self.probability)
            ranks = np.unique(np.clip(np.arange(below - 1, below + 3), 0, len(ordered) - 1))
            columns.append(ordered[ranks])
            frequency.append(np.diff([0, *ranks[1:], len(ordered)]))
        group = None if design.group is None else np.arange(design.n_groups).repeat(list(map(len, columns)))
        values = (np.concatenate(columns),)
        return Design(values, design.names, group, design.labels, frequency=np.concatenate(frequency) * 1.0)

    def _quantiles(self, ordered: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        n = len(ordered)
        if self.bayesian:  # The sums of flat Dirichlet weights are n - 1 uniform points.
            return ordered[rng.binomial(n - 1, self.probability, size)]
        # A resample is n uniform points, of which the k-th is Beta, as is the gap to the next.
        below, share = divmod((n - 1) * self.probability, 1)
        first = rng.beta(below + 1, n - below, size)
        second = first + (1 - first) * rng.beta(1, max(n - below - 1, 1), size)
        low, high = (ordered.take((n * point).astype(np.intp), mode="clip") for point in (first, second))
        return low + share * (high - low)

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng, size = child_generator(self.seed, Purpose.RESAMPLES, block.start), block.stop - block.start
        made = (self._quantiles(ordered, size, rng)[:, None] for (ordered,) in self.ordered)
        return [Draw.whole(Pool((values,), None, np.array([0, 1]))) for values in made]


def binned(estimator: Estimator) -> Estimator:
    """Each value at the lower edge of its bin. The bins span what a quantile of any group can reach.

    They are about a thirtieth of a standard error wide. The values that the groups' own quantiles rest on
    are edges, so those stay as they are.
    """
    design, p = estimator.design, estimator.statistic.quantile or 0.0
    everything, fewest = np.sort(design.columns[0]), min(pool.n_rows for pool in design.pools)
    reach = 6 * np.sqrt(p * (1 - p) / fewest) + 20 / fewest
    ranks = np.linspace(max(p - reach, 0), min(p + reach, 1), BINS) * (len(everything) - 1)
    own = [
        np.quantile(pool.columns[0], p, method=side) for pool in design.pools for side in ("lower", "higher")
    ]
    edges = np.unique(np.append(everything[ranks.astype(np.intp)], own))
    rounded = edges[np.maximum(np.searchsorted(edges, design.columns[0], side="right") - 1, 0)]
    return replace(estimator, design=replace(design, columns=(rounded,)))


def _weights(pool: Pool) -> np.ndarray:
    return np.ones(pool.n_rows) if pool.weights is None else pool.weights


def _reach(
    values: np.ndarray, weights: np.ndarray, bucket: np.ndarray, strata: np.ndarray, p: float, part: float = 1
) -> np.ndarray:
    """The least and most that the quantile can be, in a resample of this ``part`` of the buckets.

    That follows from the standard error of the share that lies below the quantile (Woodruff, 1952).
    """
    shares = weights / weights.sum()
    below = values <= np.quantile(values, p, weights=shares, method="inverted_cdf")
    sizes, moves = (np.bincount(bucket, own, strata[-1]) for own in (shares, shares * (below - p)))
    error = np.linalg.norm(moves - within_strata(moves[:, None], strata)[0][:, 0])
    # Ties, and the few largest buckets, can move it by more than the standard error shows.
    reach = 8 * max(error, np.sqrt(p * (1 - p) / len(values))) / part**0.5 + 4 * sizes.max() / part
    return np.quantile(values, np.clip([p - reach, p + reach], 0, 1), weights=shares, method="inverted_cdf")


def in_weighted_buckets(estimator: Estimator, buckets: list[Buckets]) -> Estimator:
    """The same quantile with buckets for units. Each keeps its rows near the quantile, and two more."""
    design, p, clipped = estimator.design, estimator.statistic.quantile or 0.0, []
    for pool, own in zip(design.pools, of_each_group(design, buckets), strict=True):
        bucket = own.of_unit[pool.unit_of_row].astype(np.intp)
        ends = _reach(pool.columns[0], _weights(pool), bucket, run_bounds(own.stratum), p)
        clipped.append(pool.columns[0].clip(*ends))
    return _merged(estimator, buckets, clipped)


def in_movable_buckets(estimator: Estimator, buckets: list[Buckets]) -> Estimator:
    """The same for a permutation test, where every group's quantile lies near that of all the rows.

    Distant values are rounded down, but never past those that the groups' own quantiles rest on.
    """
    pools, p = estimator.design.pools, estimator.statistic.quantile or 0.0
    firsts = np.cumsum([0, *(len(own.stratum) for own in buckets)])
    bucket = [
        first + own.of_unit[pool.unit_of_row]
        for first, own, pool in zip(firsts, buckets, pools, strict=False)
    ]
    values, weights = (
        np.concatenate(own) for own in ([pool.columns[0] for pool in pools], list(map(_weights, pools)))
    )
    low, high = _reach(
        values, weights, np.concatenate(bucket), firsts[[0, -1]], p, np.diff(firsts).min() / firsts[-1]
    )
    edges = np.unique([values.min(), high, *np.concatenate([_resting_on(pool, p) for pool in pools])])
    rounded = [
        np.where((low <= own) & (own <= high), own, edges[np.searchsorted(edges, own, side="right") - 1])
        for own in (pool.columns[0] for pool in pools)
    ]
    return _merged(estimator, buckets, rounded)


def _resting_on(pool: Pool, p: float) -> np.ndarray:
    """The two values between which a quantile is interpolated."""
    weights = _weights(pool)
    below = np.floor((weights.sum() - 1) * p)
    middles = np.minimum((below + np.array([0.5, 1.5])) / weights.sum(), 1)
    return np.quantile(pool.columns[0], middles, weights=weights, method="inverted_cdf")


def _merged(estimator: Estimator, buckets: list[Buckets], of_pools: list[np.ndarray]) -> Estimator:
    """With these values in place of each pool's own, and one row for each distinct value in a bucket."""
    design, cells, first = estimator.design, [], 0
    for pool, own, coarse in zip(design.pools, of_each_group(design, buckets), of_pools, strict=True):
        bucket = own.of_unit[pool.unit_of_row].astype(np.intp)
        cells.append(pd.Series(_weights(pool)).groupby([first + bucket, coarse]).sum())
        first += len(own.stratum)
    merged, small = pd.concat(cells), bucket_design(design, buckets)[0]
    places, values = (merged.index.get_level_values(level).to_numpy() for level in (0, 1))
    rows = np.argsort(small.columns[0])[places]
    order = np.argsort(rows)
    near = small.taking(rows[order], columns=(values[order],), paired=False, domains=design.crossed)
    amounts = merged.to_numpy()[order]
    near = replace(near, frequency=amounts) if design.weights is None else replace(near, weights=amounts)
    # Where no units are left over, there is no need of strata that the user did not declare.
    if design.stratum is None and not any(own.stratum.any() for own in buckets):
        near = replace(near, stratum=None)
    return replace(estimator, design=near)
