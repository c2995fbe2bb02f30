"""Tables and columns of other libraries, such as Polars and Arrow, as pandas holds them."""

from typing import Any

import numpy as np
import pandas as pd

_NATIVE = pd.DataFrame | pd.Series | pd.Index | np.ndarray | list | tuple | dict | range | str


def as_pandas(data: Any) -> Any:
    """A DataFrame or Series for another library's table or column. Anything else stays as it is."""
    if isinstance(data, _NATIVE):
        return data
    import narwhals.stable.v2 as narwhals

    found = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(found, narwhals.LazyFrame):
        found = found.collect()
    if isinstance(found, narwhals.DataFrame):
        return pd.DataFrame({column.name: _column(column) for column in found.iter_columns()})
    return _column(found) if isinstance(found, narwhals.Series) else data


def _column(column: Any) -> pd.Series:
    """By way of NumPy, as Polars' own conversion needs pyarrow and rounds long IDs that have gaps."""
    import narwhals.stable.v2 as narwhals

    kind, name = column.dtype, column.name or None
    if kind.is_integer() and column.null_count():
        gaps = column.is_null().to_numpy()
        return pd.Series(pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), gaps), name=name)
    # Polars' Categorical has no order of its own, but its Enum and Arrow's dictionaries do.
    if kind == narwhals.Enum or (kind == narwhals.Categorical and column.implementation.is_pyarrow()):
        levels, ordered = column.cat.get_categories().to_list(), narwhals.is_ordered_categorical(column)
        return pd.Series(pd.Categorical(column.to_list(), levels, ordered), name=name)
    values = pd.Series(column.to_numpy(), name=name)
    zone = getattr(kind, "time_zone", None)
    return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values


def notes_of(*tables: pd.DataFrame | pd.Series) -> list[str]:
    """What `read_table` dropped or changed in making these, which every result repeats."""
    notes = (table.attrs.get("notes") for table in tables)
    return list(dict.fromkeys(str(note) for own in notes if isinstance(own, list | tuple) for note in own))
