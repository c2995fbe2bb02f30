"""Ways to split rows into training and test sets. A split is row numbers only."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.design import Pool
from bayesresample.core.seeds import child_generator
from bayesresample.core.times import as_times
from bayesresample.errors import InputError

NAMES = ("loo", "holdout", "simple", "double")
MOST_ASSIGNMENTS = 200_000_000


@dataclass(frozen=True, eq=False)
class Folds:
    """``fold`` is (repeat, row). Rows marked -1 are never tested."""

    fold: np.ndarray
    count: int
    forward: bool  # whether a fold trains on earlier folds only
    name: str

    def __len__(self) -> int:
        return len(self.fold) * self.count

    def masks(self, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """Which rows train and which are tested, for some splits: each (split, row)."""
        repeat, own = np.divmod(np.arange(block.start, block.stop), self.count)
        fold, own = self.fold[repeat], own[:, None]
        return (fold < own if self.forward else fold != own), fold == own

    def tested(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each split's repeat and test rows."""
        for repeat, fold in enumerate(self.fold):
            # Narrow integers are sorted by counting.
            order = np.argsort(fold.astype(np.int16) if self.count < 2**15 else fold, kind="stable")
            for rows in np.split(order, np.searchsorted(fold[order], np.arange(self.count)))[1:]:
                yield repeat, rows


def _dealt(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's place in a line where the classes stand together, in random order within each."""
    shuffled = rng.permutation(len(classes))
    places = np.empty(len(classes), dtype=np.intp)
    places[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes))
    return places


def make_folds(
    folds: Any,
    repeats: int,
    test_size: float | None,
    pool: Pool,
    classes: np.ndarray,
    time: pd.Series | None,
    seed: int,
) -> Folds:
    """Units stay whole, and each of their ``classes`` is spread evenly over the folds."""
    n = pool.n_units
    repeats = check_count("repeats", repeats, most=MOST_ASSIGNMENTS // pool.n_rows)
    name = check_choice("folds", folds, NAMES) if isinstance(folds, str) else None
    if test_size is not None and not (
        name in ("holdout", "simple") and isinstance(test_size, numbers.Real) and 0 < test_size < 1
    ):
        raise InputError(f'test_size={test_size!r} must be a share between 0 and 1, with folds="holdout".')
    share = test_size or {"holdout": 0.25, "simple": 0.5}.get(name or "")
    if time is not None:
        return _forward(folds, share, repeats, pool, time)
    if name == "loo":
        return Folds(pool.unit_of_row[None].astype(np.int32), n, False, "leave-one-out")
    count = 2 if name else check_count("folds", folds, 2, n)
    places = np.array([_dealt(classes, child_generator(seed, 10, repeat)) for repeat in range(repeats)])
    repeated = f", repeated {repeats} times" * (repeats > 1)
    if share is None:
        return Folds(
            (places % count).astype(np.int32)[:, pool.unit_of_row], count, False, f"{count}-fold{repeated}"
        )
    tested = min(max(round(share * n), 1), n - 1)
    held = (places + 1) * tested // n > places * tested // n
    return Folds(
        held.astype(np.int32)[:, pool.unit_of_row] - 1, 1, False, f"hold-out of {tested / n:.0%}{repeated}"
    )


def _forward(folds: Any, share: float | None, repeats: int, pool: Pool, time: pd.Series) -> Folds:
    """Rows of one time stay together, and each fold is predicted from all that came before it."""
    if repeats > 1 or pool.offsets is not None or len(pool.strata) > 2 or folds in ("loo", "double"):
        raise InputError(
            'With time=, pass a number of folds or "holdout", and no repeats, cluster or strata.'
        )
    step, times = pd.factorize(as_times(time), sort=True)
    if share:
        first = min(max(round((1 - share) * len(times)), 1), len(times) - 1)
        return Folds(
            (step >= first).astype(np.int32)[None] - 1, 1, True, f"hold-out of the last {share:.0%} of times"
        )
    count = check_count("folds", folds, 1, len(times) - 1)
    return Folds(
        (step * (count + 1) // len(times)).astype(np.int32)[None] - 1,
        count,
        True,
        f"{count}-fold, forward in time",
    )
