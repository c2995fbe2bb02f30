"""The jackknife within strata, where the rest of a stratum must make up for the unit that is left out."""

import numpy as np

from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.jackknife.leaving_out import InOneBlock, leave_one_out, within_strata

# Units times rows times the cost of a row, up to which each unit's replicate is computed from its weights.
_MOST_WORK = 10**9
_MOST_SWAPS = 400


class _Reweighted(InOneBlock):
    """Replicate r leaves out unit r, and the rest of its stratum weigh n / (n - 1)."""

    bytes_per_row = 8

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        pool = self.design.pools[self.groups[0]]
        stratum = np.repeat(np.arange(len(pool.sizes)), np.diff(pool.strata))
        size = pool.sizes[stratum[block], None]
        left_out = (np.arange(pool.n_units) == np.arange(block.start, block.stop)[:, None]) & (size > 1)
        factors = np.where(stratum == stratum[block, None], size / np.maximum(size - 1, 1), 1.0)
        return self.weighted((Draw.whole(pool).chosen - left_out) * factors)


class _Swapped(InOneBlock):
    """Replicate r has a second copy of one unit in place of another."""

    bytes_per_row = 8

    def __init__(self, design: Design, groups: list[int], out: np.ndarray, twice: np.ndarray) -> None:
        super().__init__(design, len(out), groups)
        self.out, self.twice = out, twice

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        units = np.arange(self.design.pools[self.groups[0]].n_units)
        return self.weighted(np.where(units == self.out[block, None], self.twice[block, None], units), True)


def made_up_for(deviations: np.ndarray, sizes: np.ndarray, n_units: int, delete: int) -> np.ndarray:
    """Deviations within strata of these sizes, from plain deletion, as reweighting would have made them.

    That is exact for a mean, and right to first order for any smooth statistic.
    """
    return deviations * (n_units - delete) / n_units * sizes / np.maximum(sizes - delete, 1)


def _bias(estimator: Estimator, groups: list[int], runner: Runner) -> np.ndarray:
    """From swapping two units of a stratum both ways, which cancels all but the statistic's curvature."""
    strata = estimator.design.pools[groups[0]].strata
    sizes, rng = np.diff(strata), child_generator(0, Purpose.JACKKNIFE_PARTS)
    movable = np.flatnonzero(np.repeat(sizes > 1, sizes))
    first = rng.permutation(movable)[:_MOST_SWAPS]
    h = np.searchsorted(strata, first, side="right") - 1
    second = strata[h] + (first - strata[h] + rng.integers(1, sizes[h])) % sizes[h]
    plan = _Swapped(estimator.design, groups, np.append(first, second), np.append(second, first))
    return (
        len(movable) / 2 * (estimator.replicate(plan, runner, "Jackknife") - estimator.estimate).mean(axis=0)
    )


def reweighted_values(estimator: Estimator, groups: list[int], runner: Runner) -> np.ndarray:
    """The values, (unit, component), of the survey sampler's JKn jackknife of one block."""
    design, statistic = estimator.design, estimator.statistic
    pool = design.pools[groups[0]]
    if len(pool.strata) == 2:
        return leave_one_out(estimator, groups, runner)
    if pool.counts is not None or (
        statistic.compiled and pool.n_units * design.n_rows * statistic.cost <= _MOST_WORK
    ):
        return estimator.replicate(_Reweighted(design, pool.n_units, groups), runner, "Jackknife")
    # A function takes no weights, and on many rows the plain values have a shortcut.
    values = leave_one_out(estimator, groups, runner)
    means, sizes = within_strata(values, pool.strata)
    df = pool.n_units + 1 - len(pool.strata)
    shift = _bias(estimator, groups, runner) / df if df else 0
    return estimator.estimate + shift + made_up_for(values - means, sizes, pool.n_units, 1)
