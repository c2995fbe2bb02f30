"""Folds that the user brings: a splitter in scikit-learn's style, or pairs of training and test rows."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.core.times import as_times
from bayesresample.errors import InputError
from bayesresample.models.model import Rows
from bayesresample.models.validation.folds import Folds, check_size
from bayesresample.models.validation.inputs import take

Split = tuple[np.ndarray, np.ndarray]
# 2 GB of row numbers, in training sets that are not simply all the other rows.
_MOST_LISTED = 500_000_000


def is_splitter(candidate: object) -> bool:
    return hasattr(candidate, "split") and not isinstance(candidate, str | bytes | type)


def seed_if_unseeded(holder: Any, rng: np.random.Generator) -> None:
    """Keep a splitter or an estimator from drawing on NumPy's global state."""
    if getattr(holder, "random_state", 0) is None:
        holder.random_state = int(rng.integers(2**31))


def splitter_folds(splitter: Any, x: Any, classes: np.ndarray, rows: Rows, seed: int) -> Folds:
    """The splitter sees the complete rows in the user's order, or in that of ``time=``."""
    splitter = copy.deepcopy(splitter)
    seed_if_unseeded(splitter, child_generator(seed, Purpose.FOLDS))
    time = _steps(rows)
    order = np.argsort(rows.positions) if time is None else np.lexsort([rows.positions, time])
    y = rows.extras["strata"].to_numpy() if "strata" in rows.extras else classes
    groups = rows.extras["cluster"].to_numpy()[order] if "cluster" in rows.extras else None
    name = type(splitter).__name__

    def splits() -> Iterator[Split]:
        try:
            yield from splitter.split(take(x, rows.positions[order]), y[order], groups)
        except ValueError as error:
            hint = " Pass its groups as cluster=." if groups is None and "groups" in str(error) else ""
            raise InputError(f"{name} cannot split the rows: {str(error).rstrip('.')}.{hint}") from error

    return _collected(_renumbered(splits(), order), rows, name)


def listed_folds(splits: Iterable[Any], rows: Rows, n_given: int) -> Folds:
    """The splits count the rows of the user's own table, including any that were then dropped."""
    own_number = np.full(n_given, -1)
    own_number[rows.positions] = np.arange(len(rows.positions))
    return _collected(_renumbered(splits, own_number), rows, "the given folds")


def _steps(rows: Rows) -> np.ndarray | None:
    return pd.factorize(as_times(rows.extras["time"]), sort=True)[0] if "time" in rows.extras else None


def _renumbered(splits: Iterable[Any], own_number: np.ndarray) -> Iterator[Split]:
    for split in splits:
        try:
            train, test = (own_number[np.asarray(part)] for part in split)
        except (IndexError, TypeError, ValueError):
            raise InputError(
                "Each of folds= must be a pair: the positions of the training rows and of the test rows, "
                f"from 0 to {len(own_number) - 1:,}."
            ) from None
        yield train[train >= 0], test[test >= 0]


def _check_split(train: np.ndarray, test: np.ndarray, rows: Rows, time: np.ndarray | None) -> None:
    if not (len(train) and len(test)) or np.bincount(test).max() > 1 or np.bincount(train).max() > 255:
        raise InputError(
            "Each split needs rows to train on, none of them over 255 times, and different rows to test."
        )
    unit = rows.design.pools[0].unit_of_row
    if np.isin(unit[test], unit[train], kind="table").any():
        remedy = "Use one that keeps groups whole, such as GroupKFold." * rows.design.clustered
        raise InputError(
            f"A split both trains and tests on one {rows.design.unit_name}, which flatters a model. "
            + (remedy or "Keep its two sets apart.")
        )
    if time is not None and time[train].max() >= time[test].min():
        raise InputError(
            "A split trains on a time that is not before all its test rows. Pass a number of folds, which "
            "keeps the rows of one time together, or leave out time=."
        )


def _collected(splits: Iterator[Split], rows: Rows, name: str) -> Folds:
    """A split that tests a row again begins a new repeat."""
    order, time = np.argsort(rows.positions), _steps(rows)
    repeats: list[np.ndarray] = []
    trained_on, first, listed = {}, 0, 0
    for split, (train, test) in enumerate(splits):
        _check_split(train, test, rows, time)
        if not repeats or (repeats[-1][test] >= 0).any():
            first = split
            repeats.append(np.full(len(order), -1, dtype=np.int32))
        repeats[-1][test] = split - first
        # The order of the training rows is kept too, as a forest or a descent depends on it.
        if not np.array_equal(train, order[repeats[-1][order] != split - first]):
            trained_on[split] = train.astype(np.int32)
            listed += len(train)
        check_size(len(repeats), len(order), split + 1)
        if listed > _MOST_LISTED:
            raise InputError(
                f"The training sets list over {_MOST_LISTED:,} rows, the limit. Use fewer splits."
            )
    if not repeats:
        raise InputError("folds= holds no splits. A generator can be used once only: pass a list.")
    return Folds(np.array(repeats), f"{name}, {split + 1:,} split{'s' * (split > 0)}", trained_on=trained_on)
