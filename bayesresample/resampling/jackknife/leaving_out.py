"""The statistic with units left out: the jackknife's values, and what BCa takes from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.base import Statistic

# Without a shortcut, BCa leaves out random parts rather than single units once there are more than this.
_EXACT_UP_TO = {True: 3000, False: 1000}
_PARTS = 400


class InOneBlock(Plan):
    """Changes the weights of one independent block of groups, and leaves the others whole."""

    def __init__(self, design: Design, total: int, groups: list[int]) -> None:
        super().__init__(design, total)
        self.groups = groups

    def weighted(self, chosen: np.ndarray, listed: bool = False) -> list[Draw]:
        pools = enumerate(self.design.pools)
        return [Draw(pool, chosen, listed) if k in self.groups else Draw.whole(pool) for k, pool in pools]


class LeaveOut(InOneBlock):
    """Replicate r leaves out the units whose ``part`` is r, or one of each where they are repeated."""

    def __init__(self, design: Design, groups: list[int], part: np.ndarray) -> None:
        super().__init__(design, int(part.max()) + 1, groups)
        self.part = part

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        kept = (self.part != np.arange(block.start, block.stop)[:, None]).view(np.uint8)
        counts = self.design.pools[self.groups[0]].counts
        return self.weighted(kept if counts is None else counts - 1 + kept)


def _by_shortcut(estimator: Estimator, groups: list[int]) -> np.ndarray | None:
    reductions = estimator.reduce(estimator.whole)
    for columns, of_groups in zip(estimator.column_sets, reductions, strict=True):
        for group in groups:
            of_groups[group] = estimator.statistic.leave_one_out(estimator.design.pools[group], columns)
            if of_groups[group] is None:
                return None
    return estimator.combine(reductions)


def leave_one_out(estimator: Estimator, groups: list[int], runner: Runner) -> np.ndarray:
    """The values, (unit, component), without each unit of one block."""
    if (values := _by_shortcut(estimator, groups)) is not None:
        return values
    units = np.arange(estimator.design.pools[groups[0]].n_units)
    return estimator.replicate(LeaveOut(estimator.design, groups, units), runner, "Jackknife")


def within_strata(
    values: np.ndarray, bounds: np.ndarray, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each value's stratum mean and stratum size, shaped like the values and like a column.

    ``counts`` says how often each value occurs.
    """
    lengths, first = np.diff(bounds), values[bounds[:-1]]
    sizes = lengths if counts is None else np.add.reduceat(counts, bounds[:-1])
    # Means are taken about a member, so that equal values give exactly that value.
    offsets = values - first.repeat(lengths, axis=0)
    totals = np.add.reduceat(offsets if counts is None else offsets * counts[:, None], bounds[:-1])
    return (first + totals / sizes[:, None]).repeat(lengths, axis=0), sizes.repeat(lengths)[:, None]


@dataclass(frozen=True)
class Skew:
    """For each component: BCa's acceleration, and what small samples do to the bootstrap's variance."""

    acceleration: np.ndarray  # NaN where the jackknife values are all equal or undefined
    inflation: np.ndarray  # the unbiased variance over the bootstrap's
    df: np.ndarray


def small_sample_terms(sizes: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inflation and Satterthwaite's degrees of freedom, from the strata's shares of the variance."""
    shares = variances[sizes > 1] / variances[sizes > 1].sum(axis=0)
    sizes = sizes[sizes > 1, None]
    unbiased = shares * sizes / (sizes - 1)
    return unbiased.sum(axis=0), unbiased.sum(axis=0) ** 2 / (unbiased**2 / (sizes - 1)).sum(axis=0)


def _in_random_parts(
    estimator: Estimator, groups: list[int], seed: int, runner: Runner
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values without each random part of a stratum, the parts' bounds, and which strata they are in.

    Influences add up, so the parts have the same second and third cumulants in total as the units.
    Of very many strata, a random few stand for all.
    """
    strata = estimator.design.pools[groups[0]].strata
    rng = child_generator(seed, Purpose.JACKKNIFE_PARTS, groups[0])
    sizes = np.diff(strata)
    used = np.sort(rng.permutation(len(sizes))[:_PARTS])
    counts = np.minimum(sizes[used], np.maximum(sizes[used] * _PARTS // strata[-1], 3))
    bounds = np.append(0, np.cumsum(counts))
    part = np.full(strata[-1], -1, dtype=np.int32)
    for h, first, count in zip(used, bounds, counts, strict=False):
        part[strata[h] : strata[h + 1]] = first + rng.permutation(sizes[h]) % count
    plan = LeaveOutParts(estimator.design, groups, part)
    return estimator.replicate(plan, runner, "Jackknife"), bounds, used


class LeaveOutParts(LeaveOut):
    """Parts may differ in size, and gathered rows must not differ within a block."""

    def blocks(self, gathered: bool, statistic: Statistic) -> list[slice]:
        return (
            [slice(r, r + 1) for r in range(self.total)] if gathered else super().blocks(gathered, statistic)
        )


def skew(estimator: Estimator, seed: int, runner: Runner, tolerance: np.ndarray) -> Skew:
    """From the jackknife's influences, centred within each group and stratum (Efron and Tibshirani, 1993)."""
    influences, all_bounds, sizes, weights = [], [], [], []
    for groups, pool in zip(estimator.design.blocks, estimator.design.layouts, strict=True):
        bounds, used = pool.strata, np.arange(len(pool.strata) - 1)
        if pool.n_units <= _EXACT_UP_TO[estimator.statistic.compiled] or pool.counts is not None:
            values = leave_one_out(estimator, groups, runner)
        elif (shortcut := _by_shortcut(estimator, groups)) is not None:
            values = shortcut
        else:
            values, bounds, used = _in_random_parts(estimator, groups, seed, runner)
        each = 1 if pool.counts is None else pool.counts[:, None]
        share = len(used) / len(pool.sizes)
        n_parts = (len(values) if pool.counts is None else pool.size) / share
        with np.errstate(all="ignore"):
            means, counts = within_strata(values, bounds, pool.counts)
            influences.append(np.where(counts > 1, (means - values) * (1 - 1 / n_parts), 0))
        all_bounds.append(bounds)
        sizes.append(pool.sizes[used])
        weights.append(each / share)
    return _skew_from(influences, all_bounds, np.concatenate(sizes), weights, tolerance)


def _skew_from(
    influences: list[np.ndarray],
    bounds: list[np.ndarray],
    sizes: np.ndarray,
    weights: list[Any],
    tolerance: np.ndarray,
) -> Skew:
    largest = np.max([np.abs(influence).max(axis=0) for influence in influences], axis=0)
    usable = np.isfinite(largest) & (largest > tolerance)
    with np.errstate(all="ignore"):
        scaled = [np.where(usable, influence / largest, 0) for influence in influences]
        second, third = (
            np.concatenate(
                [
                    np.add.reduceat(w * s * s * (s if cube else 1), b[:-1])
                    for s, b, w in zip(scaled, bounds, weights, strict=True)
                ]
            )
            for cube in (False, True)
        )
        acceleration = third.sum(axis=0) / (6 * second.sum(axis=0) ** 1.5)
    return Skew(acceleration, *small_sample_terms(sizes, np.where(usable, second, 1 / sizes[:, None])))
