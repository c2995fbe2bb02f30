"""Rearrangements of labels within strata: all of them, or a random sample."""

import math
from itertools import pairwise

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.core.seeds import child_key
from bayesresample.errors import InputError
from bayesresample.resampling import random_kernels

MOST_EXACT = 50_000_000
_CHECKPOINT = 256


def count_arrangements(labels: np.ndarray, strata: np.ndarray) -> float:
    """How many distinct ones there are, or infinity if that is far too many to list."""
    count = 1
    for start, stop in pairwise(strata):
        placed = 0
        for size in np.unique(labels[start:stop], return_counts=True)[1].tolist():
            placed += size
            if min(size, placed - size) > 64 or (count := count * math.comb(placed, size)) > 10**15:
                return math.inf
    return count


class Arrangements:
    """Lists every arrangement if ``exact``, or if that is None and they are no more than ``n_resamples``."""

    def __init__(
        self, labels: np.ndarray, strata: np.ndarray, n_resamples: int, exact: bool | None, seed: int
    ) -> None:
        self.count = count_arrangements(labels, strata)
        self.exact = self.count <= n_resamples if exact is None else bool(exact)
        if self.exact and self.count > MOST_EXACT:
            many = f"{self.count:,}" if math.isfinite(self.count) else "over 10**15"
            raise InputError(
                f"There are {many} arrangements, and an exact test lists at most {MOST_EXACT:,}. Leave out "
                "exact=True."
            )
        self.total, self.strata = int(self.count) if self.exact else n_resamples, strata
        stratum = np.repeat(np.arange(len(strata) - 1), np.diff(strata))
        self.labels = labels[np.lexsort((labels, -np.bincount(labels)[labels], stratum))]
        self.key = child_key(seed, 4)
        if self.exact:
            # Listing is sequential. Starting points along the way let any block be made on its own.
            self.checkpoints = np.empty((len(spans(self.total, _CHECKPOINT)), len(labels)), labels.dtype)
            random_kernels.list_arrangements(strata, self.labels.copy(), _CHECKPOINT, self.checkpoints)

    def block(self, block: slice) -> np.ndarray:
        """The labels, shaped (replicate, unit)."""
        skipped = block.start % _CHECKPOINT if self.exact else 0
        out = np.empty((skipped + block.stop - block.start, len(self.labels)), self.labels.dtype)
        if self.exact:
            random_kernels.list_arrangements(
                self.strata, self.checkpoints[block.start // _CHECKPOINT].copy(), 1, out
            )
        else:
            words = random_kernels.word_buffer()
            random_kernels.shuffle_labels(self.key, block.start, self.strata, self.labels, words, out)
        return out[skipped:]
