"""Ways to split rows into training and test sets. A split is row numbers only."""

import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.design import Pool
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.core.times import as_times
from bayesresample.errors import InputError

NAMES = ("loo", "holdout", "simple", "double")
# A prediction takes up to 40 bytes, and a split 1,000.
MOST_PREDICTIONS, MOST_SPLITS = 100_000_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits, numbered in order. A repeat is a run of splits that tests no row twice."""

    fold: np.ndarray  # (repeat, row): which split of the repeat tests the row, or -1
    name: str
    forward: bool = False  # whether a split trains on earlier folds only, and not on all the others
    trained_on: Mapping[int, np.ndarray] = field(default_factory=dict)  # where neither holds, by split

    @cached_property
    def counts(self) -> np.ndarray:
        """How many splits each repeat has."""
        return self.fold.max(axis=1).astype(np.intp) + 1

    @cached_property
    def starts(self) -> np.ndarray:
        """The first split of each repeat, then the number of splits."""
        return np.append(0, np.cumsum(self.counts))

    @cached_property
    def times_tested(self) -> np.ndarray:
        return (self.fold >= 0).sum(axis=0)

    def __len__(self) -> int:
        return int(self.starts[-1])

    @property
    def leaves_one_out(self) -> bool:
        return bool((self.counts == self.fold.shape[1]).all()) and not self.trained_on

    def repeat_of(self, splits: int | np.ndarray) -> np.ndarray:
        return np.searchsorted(self.starts, splits, side="right") - 1

    def masks(self, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """How often each row trains, and whether it is tested, for some splits: each (split, row)."""
        splits = np.arange(block.start, block.stop)
        repeat = self.repeat_of(splits)
        fold, own = self.fold[repeat], (splits - self.starts[repeat])[:, None]
        train = (fold < own if self.forward else fold != own).view(np.uint8)
        for split in self.trained_on.keys() & splits.tolist():
            train[split - block.start] = np.bincount(self.trained_on[split], minlength=fold.shape[1])
        return train, fold == own

    def tested(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each split's repeat and test rows."""
        for repeat, (fold, count) in enumerate(zip(self.fold, self.counts, strict=True)):
            # Narrow integers are sorted by counting.
            order = np.argsort(fold.astype(np.int16) if count < 2**15 else fold, kind="stable")
            for rows in np.split(order, np.searchsorted(fold[order], np.arange(count)))[1:]:
                yield repeat, rows

    def test_totals(self, repeat: int, values: np.ndarray) -> np.ndarray:
        """The sum of the rows' values over each test set of a repeat."""
        return np.bincount(self.fold[repeat] + 1, values)[1:]

    def training_totals(self, repeat: int, values: np.ndarray) -> np.ndarray:
        """The sum of the rows' values over each training set of a repeat."""
        by_fold = np.bincount(self.fold[repeat] + 1, values)
        totals = np.cumsum(by_fold)[:-1] if self.forward else by_fold.sum() - by_fold[1:]
        first = self.starts[repeat]
        for split in self.trained_on.keys() & range(first, first + len(totals)):
            totals[split - first] = values[self.trained_on[split]].sum()
        return totals


def check_size(repeats: int, per_repeat: int, splits: int) -> None:
    """``per_repeat`` is the rows, times the classes if there are more than two."""
    if repeats * per_repeat > MOST_PREDICTIONS or splits > MOST_SPLITS:
        raise InputError(
            f"That makes {splits:,} splits and {repeats * per_repeat:,} predictions (repeats times rows "
            f"times classes). The limits are {MOST_SPLITS:,} and {MOST_PREDICTIONS:,}. Use fewer folds, "
            "repeats or rows."
        )


def _dealt(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each unit's place in a line where the classes stand together, in random order within each."""
    shuffled = rng.permutation(len(classes))
    places = np.empty(len(classes), dtype=np.intp)
    places[shuffled[np.argsort(classes[shuffled], kind="stable")]] = np.arange(len(classes))
    return places


def held_out_share(folds: int | str, test_size: float | None) -> float | None:
    """The share of the rows that a single test set holds, or None if every row is tested in turn."""
    name = check_choice("folds", folds, NAMES) if isinstance(folds, str) else ""
    usual = {"holdout": 0.25, "simple": 0.5}.get(name)
    if test_size is not None and not (usual and isinstance(test_size, numbers.Real) and 0 < test_size < 1):
        raise InputError(f'test_size={test_size!r} must be a share between 0 and 1, with folds="holdout".')
    return test_size or usual


def random_folds(
    folds: int | str, repeats: int, share: float | None, pool: Pool, classes: np.ndarray, seed: int
) -> Folds:
    """Units stay whole, and each of their ``classes`` is spread evenly over the folds."""
    n = pool.n_units
    if folds == "loo":
        return Folds(pool.unit_of_row[None].astype(np.int32), "leave-one-out")
    count = 1 if share else 2 if folds == "double" else check_count("folds", folds, 2, n)
    check_size(repeats, pool.n_rows, repeats * count)
    held = min(max(round((share or 0) * n), 1), n - 1)
    fold = np.empty((repeats, pool.n_rows), dtype=np.int32)
    for repeat in range(repeats):
        places = _dealt(classes, child_generator(seed, Purpose.FOLDS, repeat))
        of_unit = (places + 1) * held // n - places * held // n - 1 if share else places % count
        fold[repeat] = of_unit[pool.unit_of_row]
    name = f"hold-out of {held / n:.0%}" if share else f"{count}-fold"
    return Folds(fold, name + f", repeated {repeats} times" * (repeats > 1))


def forward_folds(folds: int | str, repeats: int, share: float | None, pool: Pool, time: pd.Series) -> Folds:
    """Rows of one time stay together, and each fold is predicted from all that came before it."""
    if repeats > 1 or pool.offsets is not None or len(pool.strata) > 2 or folds in ("loo", "double"):
        raise InputError(
            'With time=, pass a number of folds or "holdout", and no repeats, cluster or strata.'
        )
    step, times = pd.factorize(as_times(time), sort=True)
    if len(times) < 2:
        raise InputError(f"Every row has the same {time.name!r}, so none comes later. Leave out time=.")
    if share:
        first = min(max(round((1 - share) * len(times)), 1), len(times) - 1)
        stage, name = step >= first, f"hold-out of the last {share:.0%} of times"
    else:
        count = check_count("folds", folds, 1, len(times) - 1)
        stage, name = step * (count + 1) // len(times), f"{count}-fold, forward in time"
    return Folds(stage.astype(np.int32)[None] - 1, name, forward=True)
