"""From a user's columns to plain arrays."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing, suggestion
from bayesresample.errors import InputError


def find_column(data: pd.DataFrame, name: Hashable, argument: str) -> pd.Series:
    """The column that an argument names."""
    if not isinstance(name, Hashable):
        raise InputError(f"{argument}= must be the name of a column, not a {type(name).__name__}.")
    if name not in data.columns:
        raise InputError(
            f"{argument}={name!r} is not a column.{suggestion(name, data.columns)} "
            f"The columns are {listing(data.columns)}."
        )
    column = data[name]
    if isinstance(column, pd.DataFrame):
        raise InputError(f"{column.shape[1]} columns are named {name!r}. Rename or drop all but one.")
    return column


def first_offender(column: pd.Series, bad: Any) -> str:
    """Where the first bad entry is and how many there are, for a message."""
    rows = np.flatnonzero(bad)
    others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
    return f"{listing([column.iloc[rows[0]]])} at row {column.index[rows[0]]}{others}"


def as_numbers(column: pd.Series) -> np.ndarray:
    """Finite floats, with NaN for missing entries. The result may share the caller's memory."""
    if column.dtype.kind in "mMc":
        raise InputError(f"{column.name!r} holds {column.dtype} values. Convert them to real numbers.")
    numbers = column
    if column.dtype.kind not in "fiub":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        if (text := numbers.isna() & column.notna()).any():
            raise InputError(
                f"{column.name!r} must hold numbers, but has the text {first_offender(column, text)}. "
                "Correct it, or leave it empty if it is missing."
            )
    values = numbers.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise InputError(
            f"{column.name!r} has an infinite value: {first_offender(column, infinite)}. "
            "Correct it, or leave it empty if it is missing."
        )
    return values


def as_groups(column: pd.Series, reference: Any = None) -> tuple[np.ndarray, list[Any]]:
    """A code for each row (-1 where it has no label) and the labels, with the reference first.

    Without ``reference`` the first is the first category, or the first in sort order.
    """
    codes, uniques = pd.factorize(column, sort=True)
    labels = uniques.tolist()
    if reference is None:
        return codes, labels
    # A command line gives text, whatever the column holds.
    matches = [k for k, label in enumerate(labels) if label == reference or str(label) == str(reference)]
    if not matches:
        raise InputError(
            f"reference={reference!r} is not a group of {column.name!r}.{suggestion(reference, labels)} "
            f"The groups are {listing(labels)}."
        )
    order = [matches[0], *(k for k in range(len(labels)) if k != matches[0])]
    return np.append(np.argsort(order), -1)[codes], [labels[k] for k in order]
