"""Numbers, truth values and categories: how a column is read as each, and how labels are matched."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_numbers, first_offender
from bayesresample.errors import InputError

_STORED_AS_OBJECTS = {"decimal": "float64", "date": "datetime64[s]"}


def is_categorical(values: Any) -> bool:
    return isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)


def is_labels(values: Any) -> bool:
    """Whether these are text or categories."""
    return isinstance(values, str) or (hasattr(values, "dtype") and values.dtype.kind in "OUT")


def typed(column: pd.Series) -> pd.Series:
    """With numbers and truth values in NumPy's widest types, however they were stored."""
    if is_labels(column):
        holds = pd.api.types.infer_dtype(column)
        column = (
            column.astype(_STORED_AS_OBJECTS[holds])
            if holds in _STORED_AS_OBJECTS
            else column.infer_objects()
        )
    kind = column.dtype.kind
    if kind not in "biuf" or column.dtype == np.uint64:
        return column
    if kind == "f" or column.hasnans:
        return column.astype(float)
    return column.astype(bool if kind == "b" else np.int64)


def typed_like(column: pd.Series, dtype: Any) -> pd.Series:
    """A column of new rows, read as the model's own was."""
    if (absent := column.isna()).any():
        raise InputError(
            f"{column.name!r} is missing at row {column.index[absent][0]} of the new rows. Fill it in."
        )
    if isinstance(dtype, pd.CategoricalDtype):
        codes = known_codes(column, dtype.categories, str(column.name))
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype), column.index, name=column.name)
    column = typed(column.astype(object) if is_categorical(column) else column)
    if column.dtype == dtype or dtype.kind not in "biuf":
        return column.astype(dtype) if dtype.kind in "mM" else column
    values = pd.Series(as_numbers(column), column.index, name=column.name)
    if dtype.kind == "b" and (other := ~values.isin([0, 1])).any():
        raise InputError(f"{column.name!r} must be True or False, but is {first_offender(column, other)}.")
    return values if dtype.kind == "f" or (values % 1).any() else values.astype(dtype)


def numbers(values: Any) -> Any:
    """An operand of arithmetic. Truth values count as 0 and 1."""
    if is_categorical(values):
        raise InputError(
            f"{values.name or 'it'!r} holds categories, not numbers. If its labels are numbers, write "
            f"as.numeric(as.character({values.name or '...'}))."
        )
    if isinstance(values, pd.Series) and is_labels(values):
        return pd.Series(as_numbers(values), values.index)
    return values.astype(float) if hasattr(values, "dtype") and values.dtype.kind == "b" else values


def floats(values: Any) -> np.ndarray:
    """One column of numbers."""
    column = numbers(values)
    if np.ndim(column) != 1 or np.asarray(column).dtype.kind not in "iuf":
        raise InputError("it needs one column of numbers.")
    return np.asarray(column, dtype=float)


def truths(values: Any) -> Any:
    """An operand of ``&``, ``|`` or ``!``. As in R, every number but 0 is true."""
    if hasattr(values, "dtype") and values.dtype.kind == "b":
        return values
    return defined(numbers(values)) != 0


def defined(values: Any) -> Any:
    """A condition would pass over a NaN as if it were false."""
    if np.any(absent := pd.isna(values)):
        row = f" at row {values.index[absent][0]}" if isinstance(values, pd.Series) else ""
        raise InputError(f"a condition meets an undefined value{row}. Leave out such rows.")
    return values


def as_text(label: Any) -> str:
    """As R prints a label, which is how it compares labels of different types."""
    if isinstance(label, bool | np.bool_):
        return str(label).upper()
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def categories(values: Any) -> pd.Series:
    return pd.Series(values).astype("category")


def codes_among(values: Any, levels: Iterable[Any]) -> np.ndarray:
    """The position of each value among the levels, or -1. The text "2" matches the number 2."""
    own = categories(values).cat
    by_value = {level: k for k, level in enumerate(levels)}
    by_text = {as_text(level): k for level, k in by_value.items()}
    found = [by_value.get(label, by_text.get(as_text(label), -1)) for label in own.categories]
    return np.array([*found, -1], dtype=np.int32)[own.codes.to_numpy()]


def known_codes(values: pd.Series, levels: Iterable[Any], name: str) -> np.ndarray:
    codes = codes_among(values, levels)
    if (codes < 0).any():
        raise InputError(
            f"{name!r} has {listing(values[codes < 0].unique().tolist())}, which the model never saw. Its "
            f"categories are {listing(levels)}. Leave the other rows out."
        )
    return codes
