"""Functions of a result's components, applied to each draw or replicate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.errors import InputError


@dataclass(frozen=True)
class Derived:
    """Values that follow from rows of components: by a matrix, or by a function from rows to rows."""

    name: str
    components: tuple[str, ...] | None  # None for one number
    rule: np.ndarray | Callable[[np.ndarray], np.ndarray]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if callable(self.rule):
            return self.rule(rows)
        # A component that is not used may be NaN or infinite.
        used = self.rule.any(axis=0)
        return rows[:, used] @ self.rule[:, used].T


def as_derived(
    function: Callable[[Any], Any] | Mapping[str, float],
    name: str,
    labels: Sequence[str],
    trial: np.ndarray,
    present: Callable[[np.ndarray], Any] | None = None,
) -> Derived:
    """From a user's function or dict of weights.

    The function is tried on the row ``trial``. It gets what ``present`` makes of a row, or a Series by label.
    """
    import pandas as pd

    if isinstance(function, Mapping):
        weights = {check_choice("A term", term, labels): weight for term, weight in function.items()}
        return Derived(name, None, np.array([[weights.get(label, 0) for label in labels]], dtype=float))
    if not callable(function):
        raise InputError(f"derive takes a function, or a dict of weights by name, not {function!r}.")
    index = pd.Index(labels)
    shown = present or (lambda row: pd.Series(row, index))
    try:
        first = function(shown(trial))
    except KeyError as error:
        check_choice("A term", error.args[0], labels)
        raise
    keys = list(first.keys() if hasattr(first, "keys") else range(np.size(first)))

    def on_rows(rows: np.ndarray) -> np.ndarray:
        values = np.full((len(rows), len(keys)), np.nan)
        with np.errstate(all="ignore"):
            for r in np.flatnonzero(~np.isnan(rows).all(axis=1)):
                value = function(shown(rows[r].copy()))
                values[r] = [value[key] for key in keys] if hasattr(value, "keys") else np.ravel(value)
        return values

    is_number = np.ndim(first) == 0 and not hasattr(first, "keys")
    return Derived(name, None if is_number else tuple(map(str, keys)), on_rows)
