"""Bootstrap schemes that choose units."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from bayesresample.core import random_kernels
from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_key
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.sum_kernels import scale_within_strata


def _room(block: slice, pool: Pool, n_slots: int, gathered: bool) -> np.ndarray:
    """For a list of units in each replicate, or for a count of each unit."""
    count = block.stop - block.start
    return np.empty((count, n_slots), np.intp) if gathered else np.zeros((count, pool.n_units), np.uint8)


def draw_with_replacement(
    key: np.uint64, block: slice, pool: Pool, slots: np.ndarray, gathered: bool, spare: int = 0
) -> Draw:
    out = _room(block, pool, slots[-1], gathered)
    words = random_kernels.word_buffer()
    random_kernels.draw_units(key, block.start, pool.strata, slots, spare, words, out, not gathered)
    return Draw(pool, out, listed=gathered)


class Keyed(Plan):
    """A plan with a counter-based stream for each independent block of groups."""

    def __init__(self, design: Design, total: int, seed: int, purpose: Purpose = Purpose.RESAMPLES) -> None:
        super().__init__(design, total)
        self.seed = seed
        self.keys = [child_key(seed, purpose, k) for k in range(len(design.blocks))]

    @abstractmethod
    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        """The draw from the k-th layout."""

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        design, draws = self.design, []
        for k, (first, *others) in enumerate(design.blocks):
            draws.append(draw := self.choose(k, design.pools[first], block, gathered))
            draws += [replace(draw, pool=design.pools[group]) for group in others]
        return draws


class Ordinary(Keyed):
    """Units with replacement, within each group and stratum."""

    resamples_units = True

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        return draw_with_replacement(self.keys[k], block, pool, pool.strata, gathered)

    def blocks_within(self, block: slice) -> list[slice]:
        parts = spans(block.stop - block.start, 2**18 // self.design.n_rows)
        return [slice(block.start + part.start, block.start + part.stop) for part in parts]


class Rescaled(Ordinary):
    """Leaves a random unit out of each stratum, and fills the stratum from the rest (Hesterberg, 2004).

    Plain resampling gives a stratum of n units only (n - 1) / n of its variance. This gives all of it, as
    Rao and Wu's (1988) rescaling does, and for two units it is their scheme. Its weights are whole numbers,
    so a user's function can be given rows.
    """

    rescaled = True

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        draw = draw_with_replacement(self.keys[k], block, pool, pool.strata, gathered, spare=1)
        random_kernels.leave_out_one(~self.keys[k], block.start, pool.strata, draw.chosen, not gathered)
        return draw

    @property
    def for_pivots(self) -> Plan:
        """Plain resampling shrinks an error and its standard error alike, so their ratio is right."""
        return Ordinary(self.design, self.total, self.seed)


class Balanced(Keyed):
    """Every unit appears equally often over all the replicates (Davison, Hinkley and Schechtman, 1986)."""

    resamples_units = True

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        units = _room(block, pool, pool.n_units, gathered=True)
        random_kernels.draw_balanced(self.keys[k], block.start, self.total, pool.strata, units)
        return Draw(pool, units, listed=True)


class Blocks(Keyed):
    """Runs of consecutive rows: ``"moving"``, ``"circular"``, or of random length, ``"stationary"``."""

    def __init__(self, design: Design, total: int, seed: int, kind: str, lengths: list[int]) -> None:
        super().__init__(design, total, seed)
        self.kind, self.lengths = kind, lengths

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        out = _room(block, pool, pool.n_units, gathered)
        length = self.lengths[k]
        n_starts = pool.n_units - (length - 1 if self.kind == "moving" else 0)
        words = (random_kernels.word_buffer(), random_kernels.word_buffer())
        random_kernels.draw_blocks(
            self.keys[k], block.start, length, n_starts, self.kind == "stationary", words, out, not gathered
        )
        return Draw(pool, out, listed=gathered)


class Dirichlet(Keyed):
    """Flat Dirichlet weights within each group and stratum, which keeps its total (Rubin, 1981).

    They give a stratum of n units (n - 1) / (n + 1) of its variance. So where strata are declared, a random
    unit of each gets no weight, which makes that variance exact.
    """

    bytes_per_row = 8

    def __init__(self, design: Design, total: int, seed: int) -> None:
        super().__init__(design, total, seed, Purpose.WEIGHTS_OR_VALUES)

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        weights = np.empty((block.stop - block.start, pool.n_units))
        random_kernels.draw_exponentials(self.keys[k], block.start * pool.n_units, weights.reshape(-1))
        if self.design.stratum is not None:
            random_kernels.leave_out_one(~self.keys[k], block.start, pool.strata, weights, True)
        scale_within_strata(weights, pool.strata)
        return Draw(pool, weights, observation=0.0)
