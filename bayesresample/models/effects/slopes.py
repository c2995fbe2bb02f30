"""A slope as the difference between two predictions a tiny step apart."""

import math
from typing import Any

import numpy as np

from bayesresample.core.columns import as_numbers
from bayesresample.errors import InputError
from bayesresample.models.formulas.terms import columns_of
from bayesresample.models.model import Model

_MOST_PROBED = 2000


def steps_around(model: Model, term: Any) -> tuple[list[np.ndarray], float]:
    """Each row's value a little lower and a little higher, and the step between those."""
    x = as_numbers(model.rows.table[term])
    # The step must be small beside a positive number whose logarithm is taken, yet not be lost to rounding.
    step = min(1e-6 * x.std(), 1e-3 * x.min() if x.min() > 0 else math.inf)
    step = max(step, 1e-9 * x.std(), 8 * np.spacing(np.abs(x).max()))
    step = 2.0 ** math.floor(math.log2(step))  # which adds exactly
    _check_smooth(model, term, x, step)
    return _window(x, x, step), step


def _window(values: np.ndarray, x: np.ndarray, step: float) -> list[np.ndarray]:
    """It stays within the range of ``x``, outside which a spline or a root may be undefined."""
    low = np.clip(values - step / 2, x.min(), x.max() - step)
    return [low, np.minimum(low + step, x.max())]


def _check_smooth(model: Model, term: Any, x: np.ndarray, step: float) -> None:
    """A jump, or an infinite slope, gives another answer for a longer step."""
    distinct, rows = np.unique(x, return_index=True)
    some = np.unique(np.linspace(0, len(distinct) - 1, _MOST_PROBED).astype(int))
    table = model.rows.table.iloc[np.tile(rows[some], 4)]
    table[term] = np.concatenate([*_window(distinct[some], x, step), *_window(distinct[some], x, 4 * step)])
    for variable, learnt in model.matrices.encoding.learnt.items():
        if term not in columns_of([variable]):
            continue
        if not learnt.levels and np.ptp(x):
            low, high, lower, higher = learnt.new_values(table).reshape(4, len(some), -1)
            short, long = high - low, (higher - lower) / 4
            moves = short.any() or not np.ptp(low, axis=0).any()
            if moves and (np.abs(short - long) <= 0.2 * np.abs(long).max(axis=0)).all():
                continue
        raise InputError(
            f"{variable.name} jumps or is infinitely steep at some values of {term}, so there is no average "
            f"slope. Compare two values instead, as in at={{{term!r}: [{x.min():g}, {x.max():g}]}}."
        )
