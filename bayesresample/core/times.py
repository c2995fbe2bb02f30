"""A column of times, as numbers, dates or durations."""

import datetime

import numpy as np
import pandas as pd

from bayesresample.core.columns import as_numbers, first_offender
from bayesresample.errors import InputError


def as_times(column: pd.Series) -> pd.Index:
    """Numbers, dates or durations. Text is read as numbers or ISO dates, which cannot be mistaken."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = pd.Series(np.asarray(column), index=column.index, name=column.name)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    column = column.infer_objects()
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    if column.dtype.kind == "m":
        return pd.TimedeltaIndex(column)
    present = column.dropna()
    if column.dtype.kind not in "fiub" and len(present) and not _is_number(present.iloc[0]):
        return _as_dates(column)
    return pd.Index(as_numbers(column))


def _is_number(entry: object) -> bool:
    return not isinstance(entry, datetime.date) and pd.notna(pd.to_numeric(str(entry), errors="coerce"))


def _as_dates(column: pd.Series) -> pd.DatetimeIndex:
    text = column.astype("str").str.strip()
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (unread := dates.isna() & column.notna()).any():
        raise InputError(
            f"{column.name!r} must hold numbers or dates, but has {first_offender(column, unread)}. "
            "Write dates as 2024-01-31, or convert the column with pandas.to_datetime."
        )
    zoned = text.str.contains(r":.*(?:Z|[+-]\d\d(?::?\d\d)?)$").any()
    return pd.DatetimeIndex(dates if zoned else dates.dt.tz_localize(None))
