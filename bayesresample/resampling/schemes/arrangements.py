"""Rearrangements of labels within strata: all of them, or a random sample."""

import math

import numpy as np

from bayesresample.core import random_kernels
from bayesresample.core.design import run_bounds
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_key
from bayesresample.errors import InputError

MOST_EXACT = 50_000_000
_CHECKPOINT = 256


def count_arrangements(strata: np.ndarray, runs: np.ndarray) -> float:
    """From the bounds of the strata and of the runs of equal labels. Infinity if far too many to list."""
    starts = strata[np.searchsorted(strata, runs[:-1], side="right") - 1]
    later = runs[:-1] > starts  # A stratum's first run can be placed in one way only.
    count = 1
    for size, placed in zip(
        np.diff(runs)[later][:64].tolist(), (runs[1:] - starts)[later][:64].tolist(), strict=True
    ):
        if min(size, placed - size) > 64 or (count := count * math.comb(placed, size)) > 10**15:
            return math.inf
    return count


class Arrangements:
    """Lists every arrangement if ``exact``, or if that is None and they are no more than ``n_resamples``."""

    def __init__(
        self, labels: np.ndarray, strata: np.ndarray, n_resamples: int, exact: bool | None, seed: int
    ) -> None:
        stratum = np.repeat(np.arange(len(strata) - 1), np.diff(strata))
        order = np.lexsort((labels, -np.bincount(labels)[labels], stratum))
        self.labels, self.strata = labels[order], strata
        runs = run_bounds(stratum * (int(labels.max()) + 1) + self.labels)
        self.count = count_arrangements(strata, runs)
        self.exact = self.count <= n_resamples if exact is None else bool(exact)
        if self.exact and self.count > MOST_EXACT:
            many = f"{self.count:,}" if math.isfinite(self.count) else "over 10**15"
            raise InputError(
                f"There are {many} arrangements, and an exact test lists at most {MOST_EXACT:,}. Leave out "
                "exact=True."
            )
        self.total = int(self.count) if self.exact else n_resamples
        # The commonest label of a stratum comes first, as a run of equal labels needs no shuffling.
        self.places = np.flatnonzero(self.labels != self.labels[strata[stratum]]).astype(np.uint32)
        self.reaches = (self.places + 1 - strata[stratum[self.places]]).astype(np.uint32)
        self.key = child_key(seed, Purpose.PERMUTATIONS)
        if self.exact:
            # Listing is sequential. Starting points along the way let any block be made on its own.
            self.checkpoints = np.empty((len(spans(self.total, _CHECKPOINT)), len(labels)), labels.dtype)
            random_kernels.list_arrangements(strata, self.labels.copy(), _CHECKPOINT, self.checkpoints)

    def block(self, block: slice) -> np.ndarray:
        """The labels, shaped (replicate, unit)."""
        if not self.exact:
            out = np.empty((block.stop - block.start, len(self.labels)), self.labels.dtype)
            words = random_kernels.word_buffer()
            random_kernels.shuffle_labels(
                self.key, block.start, self.labels, self.places, self.reaches, words, out
            )
            return out
        checkpoint, skipped = divmod(block.start, _CHECKPOINT)
        out = np.empty((skipped + block.stop - block.start, len(self.labels)), self.labels.dtype)
        random_kernels.list_arrangements(self.strata, self.checkpoints[checkpoint].copy(), 1, out)
        return out[skipped:]
