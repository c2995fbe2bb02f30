"""A column of times, as numbers, dates or durations."""

import numpy as np
import pandas as pd

from bayesresample.core.columns import as_numbers
from bayesresample.tables.cells import Reading
from bayesresample.tables.times import from_digits, from_text


def as_times(column: pd.Series) -> pd.Index:
    """Numbers, dates or durations, from any spelling that a file may have."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column), index=column.index, name=column.name)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    column = column.infer_objects()
    if column.dtype.kind not in "fiubcmM":
        column = from_text(column.astype("str"), Reading(shown_decimal="."))
    if column.dtype.kind not in "mM":
        column = from_digits(pd.Series(as_numbers(column), column.index, name=column.name))
    return pd.Index(column.array) if column.dtype.kind in "mM" else pd.Index(column.to_numpy())
