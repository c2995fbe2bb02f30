"""Schemes for rows with frequencies, which draw how often each row comes and never the rows themselves."""

import math
from abc import abstractmethod
from itertools import pairwise

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.permutations import Permutation, pooled
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import Dirichlet, Keyed, Ordinary, Rescaled


def _less_one(counts: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The counts, (replicate, unit), without one random unit, as `Rescaled` leaves out."""
    return counts - rng.multinomial(int(counts.sum() > 1), counts / counts.sum(), size)


class _OfCounts(Keyed):
    fixed_blocks = True

    def __init__(self, design: Design, total: int, seed: int, rescaled: bool) -> None:
        super().__init__(design, total, seed)
        self.rescaled = rescaled

    @abstractmethod
    def in_stratum(self, available: np.ndarray, n: float, rng: np.random.Generator) -> np.ndarray:
        """Weights that add up to ``n``, from the counts (replicate, unit) that may be drawn."""

    def weights(self, k: int, pool: Pool, block: slice) -> np.ndarray:
        assert pool.counts is not None
        rng, size = child_generator(int(self.keys[k]), block.start), block.stop - block.start
        weights = np.empty((size, pool.n_units))
        for first, end in pairwise(pool.strata):
            counts = pool.counts[first:end]
            available = _less_one(counts, size, rng) if self.rescaled else np.tile(counts, (size, 1))
            weights[:, first:end] = self.in_stratum(available, counts.sum(), rng)
        return weights


class Multinomial(_OfCounts):
    """The ordinary bootstrap."""

    resamples_units = True

    def in_stratum(self, available: np.ndarray, n: float, rng: np.random.Generator) -> np.ndarray:
        return rng.multinomial(round(n), available / available.sum(axis=1, keepdims=True))

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        return Draw(pool, self.weights(k, pool, block))

    @property
    def for_pivots(self) -> Plan:
        return Multinomial(self.design, self.total, self.seed, rescaled=False)


class Gamma(_OfCounts):
    """The Bayesian bootstrap: the flat Dirichlet weights of identical units add up to a gamma variable."""

    def in_stratum(self, available: np.ndarray, n: float, rng: np.random.Generator) -> np.ndarray:
        weights = rng.standard_gamma(available)
        return weights * (n / weights.sum(axis=1, keepdims=True))

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        return Draw(pool, self.weights(k, pool, block), observation=0.0)


class Hypergeometric(Permutation):
    """A permutation test of groups: deals each stratum's counts out to them."""

    fixed_blocks = True

    def __init__(self, design: Design, total: int, seed: int) -> None:
        super().__init__(design, total, math.inf, exact=False)
        self.pool, self.labels = pooled(design)
        self.seed = seed

    @property
    def as_seen(self) -> list[Draw]:
        return [Draw(self.pool, self._of_group(group)[None]) for group in range(self.design.n_groups)]

    def _of_group(self, group: int) -> np.ndarray:
        return (self.labels == group) * Draw.whole(self.pool).chosen[0]

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng, pool = child_generator(self.seed, Purpose.PERMUTATIONS, block.start), self.pool
        left = np.tile(Draw.whole(pool).chosen.astype(np.int64), (block.stop - block.start, 1))
        draws = []
        for group in range(self.design.n_groups - 1):
            dealt, sizes = np.empty_like(left), np.add.reduceat(self._of_group(group), pool.strata[:-1])
            for (first, end), size in zip(pairwise(pool.strata), sizes.astype(int), strict=True):
                dealt[:, first:end] = [
                    rng.multivariate_hypergeometric(own, size) for own in left[:, first:end]
                ]
            left -= dealt
            draws.append(Draw(pool, dealt.astype(float)))
        return [*draws, Draw(pool, left.astype(float))]


def usual_plan(design: Design, total: int, seed: int) -> Plan:
    """The bootstrap's default."""
    rescaled = design.stratum is not None
    if design.pools[0].counts is not None:
        return Multinomial(design, total, seed, rescaled)
    return (Rescaled if rescaled else Ordinary)(design, total, seed)


def bayesian_plan(design: Design, total: int, seed: int) -> Plan:
    if design.pools[0].counts is not None:
        return Gamma(design, total, seed, rescaled=design.stratum is not None)
    return Dirichlet(design, total, seed)
