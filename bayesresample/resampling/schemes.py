"""Bootstrap schemes that choose units."""

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import child_generator, child_key
from bayesresample.resampling import random_kernels
from bayesresample.resampling.draws import Draw, Plan


def draw_with_replacement(
    key: np.uint64, block: slice, pool: Pool, slots: np.ndarray, gathered: bool
) -> dict:
    """Units, or their counts, for each replicate of a block."""
    count = block.stop - block.start
    out = np.empty((count, slots[-1]), np.intp) if gathered else np.zeros((count, pool.n_units), np.uint8)
    random_kernels.draw_units(
        key, block.start, pool.strata, slots, random_kernels.word_buffer(), out, not gathered
    )
    return {"units" if gathered else "given_weights": out}


class Keyed(Plan):
    """A plan with a counter-based stream for each group."""

    def __init__(self, design: Design, total: int, seed: int, purpose: int = 0) -> None:
        super().__init__(design, total)
        self.seed = seed
        self.keys = [child_key(seed, purpose, group) for group in range(design.n_groups)]


class Ordinary(Keyed):
    """Units with replacement, within each group and stratum."""

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        layouts = zip(self.keys, self.design.layouts, strict=False)
        return self.shared(
            [draw_with_replacement(key, block, pool, pool.strata, gathered) for key, pool in layouts]
        )

    def blocks_within(self, block: slice) -> list[slice]:
        parts = spans(block.stop - block.start, 2**18 // self.design.n_rows)
        return [slice(block.start + part.start, block.start + part.stop) for part in parts]


class Balanced(Keyed):
    """Every unit appears equally often over all the replicates (Davison, Hinkley and Schechtman, 1986)."""

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        chosen = []
        for key, pool in zip(self.keys, self.design.layouts, strict=False):
            units = np.empty((block.stop - block.start, pool.n_units), np.intp)
            random_kernels.draw_balanced(key, block.start, self.total, pool.strata, units)
            chosen.append({"units": units})
        return self.shared(chosen)


class Blocks(Keyed):
    """Runs of consecutive rows: ``"moving"``, ``"circular"``, or of random length, ``"stationary"``."""

    def __init__(self, design: Design, total: int, seed: int, kind: str, lengths: list[int]) -> None:
        super().__init__(design, total, seed)
        self.kind, self.lengths = kind, lengths

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        chosen = []
        for key, pool, length in zip(self.keys, self.design.layouts, self.lengths, strict=False):
            units = np.empty((block.stop - block.start, pool.n_units), np.intp)
            n_starts = pool.n_units - (length - 1 if self.kind == "moving" else 0)
            random_kernels.draw_blocks(key, block.start, length, n_starts, self.kind == "stationary", units)
            chosen.append({"units": units})
        return self.shared(chosen)


class Dirichlet(Keyed):
    """Flat Dirichlet weights within each group and stratum, which keeps its total (Rubin, 1981)."""

    fixed_blocks = True

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng, chosen = child_generator(self.seed, 1, block.start), []
        for pool in self.design.layouts:
            weights, sizes = (
                rng.standard_exponential((block.stop - block.start, pool.n_units)),
                np.diff(pool.strata),
            )
            scale = sizes / np.add.reduceat(weights, pool.strata[:-1], axis=1)
            weights *= scale if len(sizes) == 1 else np.repeat(scale, sizes, axis=1)
            chosen.append({"given_weights": weights})
        return self.shared(chosen, observation=0.0)
