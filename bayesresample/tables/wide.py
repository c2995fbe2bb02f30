"""Tables with a column per time or per group, made long."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import Conventions, convert, is_date, is_number

_NUMBERED = re.compile(r"(\D*?)[ _.]?(\d+(?:[.,]\d+)?)(\D*)")
_IDS = ("id", "subject", "patient", "pair", "row", "no", "n", "#")


def time_columns(names: Sequence[str]) -> dict[str, str]:
    """The columns named for times, such as 1, 2, 3 or day_0, day_7, day_14, each with its time as text."""
    if len(plain := {name: name for name in names if is_number(name) or is_date(name)}) >= 3:
        return plain
    found: dict[tuple[str, str], dict[str, str]] = {}
    for parts in filter(None, map(_NUMBERED.fullmatch, names)):
        found.setdefault((parts[1].casefold(), parts[3].casefold()), {})[parts[0]] = parts[2]
    series = [columns for columns in found.values() if len(columns) >= 3]
    return series[0] if len(series) == 1 else {}


def lengthen(
    table: pd.DataFrame,
    wide: Any,
    names: tuple[str | None, str],
    kept: Sequence[str],
    conventions: Conventions,
) -> pd.DataFrame:
    """One row per filled cell of the wide columns. A new column, ``row``, says which row each came from."""
    free = [name for name in table.columns if name not in kept]
    if wide == "time":
        columns = time_columns(free)
    elif wide == "group":
        columns = {
            name: name for name in free if table[name].dtype.kind in "fi" and name.casefold() not in _IDS
        }
    else:
        columns = {name: name for name in wide}
    if len(columns) < 2 or not set(columns) <= set(table.columns):
        raise InputError(
            f"wide={wide!r} does not pick out the columns that hold the values, among "
            f"{', '.join(table.columns[:12])}. List two or more of them. Columns of times need names such as "
            "1, 2, 3 or day1, day2, day3."
        )
    key = names[0] or ("time" if wide == "time" else "group")
    value = names[1]
    others = table.drop(columns=list(columns))
    if taken := {key, value} & set(others.columns):
        raise InputError(
            f"The table already has a column {taken.pop()!r}. Choose other names for the new columns."
        )
    labels = pd.Series(list(columns.values()), dtype="str")
    keys = convert(key, labels, conventions) if wide == "time" else labels.astype(pd.CategoricalDtype(labels))
    rows = np.tile(np.arange(len(table)), len(columns))
    which = np.repeat(np.arange(len(columns)), len(table))
    new = {} if "row" in others else {"row": rows + 1}
    long = others.iloc[rows].assign(
        **new, **{key: keys.array.take(which), value: pd.concat([table[name] for name in columns]).array}
    )
    # A column that ends early is a smaller group. An empty cell of a series is a missing value.
    return long if wide == "time" else long[long[value].notna().to_numpy()]
