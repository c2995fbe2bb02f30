"""New IDs for the copies of a cluster or pair that is drawn more than once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


def copy_numbers(rows: np.ndarray) -> np.ndarray:
    """How often each row has come before. Units come whole, so that numbers the copies of its unit."""
    order = np.argsort(rows, kind="stable")
    ordered = rows[order]
    copies = np.empty(len(rows), dtype=np.intp)
    copies[order] = np.arange(len(rows)) - np.searchsorted(ordered, ordered)
    return copies


@dataclass(frozen=True, eq=False)
class Renaming:
    """The first copy keeps its ID.

    Later ones get an unused ID of the same type or, if ``nudged``, a number that differs only in its last
    digits, for a function that also computes with the ID, as with a year.
    """

    known: pd.Index
    nudged: bool

    @classmethod
    def of(cls, ids: Any, nudged: bool) -> "Renaming":
        return cls(pd.Index(np.asarray(pd.unique(ids))), nudged)

    def __call__(self, ids: Any, copies: np.ndarray) -> Any:
        """Takes and gives an array, NumPy's or pandas'."""
        if isinstance(ids, pd.Categorical):
            return pd.Categorical(self(np.asarray(ids), copies))
        if ids.dtype.kind in "mM":
            return ids + pd.to_timedelta(copies, "us").to_numpy()
        values, again = np.asarray(ids), np.flatnonzero(copies)
        if values.dtype.kind not in "iuf":
            values = values.astype(object)
            values[again] = [f"{values[row]} (copy {copies[row]})" for row in again]
            return values
        if self.nudged:
            return values + copies * 4 * np.spacing(np.maximum(np.abs(values), 1.0))
        unused = self.known.max() + 1 + (copies - 1) * len(self.known) + self.known.get_indexer(values)
        return np.where(copies > 0, unused, values)
