"""From a user's columns to plain arrays."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing, suggestion
from bayesresample.core.frames import as_pandas
from bayesresample.errors import InputError

# The roles whose IDs often restart within another column, as a survey's clusters do in each stratum.
COMBINABLE = ("pair", "cluster", "strata")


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


def check_magnitude(values: np.ndarray, name: str) -> np.ndarray:
    """Standard errors take fourth powers, which must neither overflow nor vanish."""
    largest = max(values.max(), -values.min())
    if largest and not 1e-60 <= largest <= 1e60:
        raise InputError(
            f"The values of {name!r} reach {largest:.3g}, and their powers cannot be computed outside 1e-60 "
            "to 1e60. Change their units, or take logarithms."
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


def as_series(sample: Any, what: str) -> pd.Series:
    if isinstance(sample := as_pandas(sample), pd.Series):
        return sample
    if isinstance(sample, str | bytes | set) or not hasattr(sample, "__len__"):
        raise InputError(f"{what} must be an array, a list or a Series, not a {type(sample).__name__}.")
    if getattr(sample, "ndim", 1) != 1 or (len(sample) and np.ndim(next(iter(sample)))):
        raise InputError(
            f"{what} must have one dimension. Pass several samples as a tuple, and several columns as a "
            "DataFrame."
        )
    return pd.Series(sample)


def beside(given: Any, role: str, index: pd.Index, labelled: bool) -> pd.Series:
    """A design array, lined up with the rows: by label if both have labels, else by position."""
    column = as_series(given, f"{role}=")
    if labelled and isinstance(given, pd.Series) and not given.index.equals(index):
        if not (given.index.is_unique and index.isin(given.index).all()):
            raise InputError(
                f"The index of {role}= does not match the data's. To match by position, pass an array."
            )
        column = given.reindex(index)
    if len(column) != len(index):
        raise InputError(
            f"{role}= has {len(column):,} entries for {len(index):,} rows. Give one for each row."
        )
    return column.rename(role if column.name is None else column.name)


def columns_named(name: Any, columns: pd.Index) -> list[Any]:
    """The columns that ``"a:b"`` combines. Any other name, or a column's own, stands for itself."""
    parts = name.split(":") if isinstance(name, str) and name not in columns else [name]
    return parts if all(part in columns for part in parts) else [name]


def combinations(data: pd.DataFrame, names: Sequence[Any], role: str) -> pd.Series:
    """A label such as ``75:2`` for each row, which is missing if any of its parts is."""
    grouped = data.groupby([find_column(data, name, role) for name in names], observed=True)
    labels = [":".join(map(str, key)) for key in grouped.size().index]
    if len(set(labels)) < len(labels):
        raise InputError(f"The labels of {listing(names)} run together when joined. Take out their colons.")
    codes = grouped.ngroup().fillna(-1).to_numpy(dtype=int)
    return pd.Series(pd.Categorical.from_codes(codes, labels), data.index, name=":".join(names))


def role_column(rows: pd.DataFrame | pd.Series, given: Any, role: str, labelled: bool = True) -> pd.Series:
    """The column that a design keyword names, or the array that it gives."""
    if (
        isinstance(rows, pd.DataFrame)
        and isinstance(given := as_pandas(given), Hashable)
        and not isinstance(given, tuple | range)
    ):
        names = columns_named(given, rows.columns) if role in COMBINABLE else [given]
        return combinations(rows, names, role) if names[1:] else find_column(rows, given, role)
    if (
        isinstance(rows, pd.DataFrame)
        and isinstance(given, list | tuple)
        and len(given) < len(rows)
        and rows.columns.isin(given).any()
    ):
        joined = f'Write {role}="{":".join(map(str, given))}" for their combinations.'
        remedy = joined if role in COMBINABLE else "Combine them in a new one."
        raise InputError(f"{role}= takes one column, not {listing(given)}. {remedy}")
    return beside(given, role, rows.index, labelled)
