"""Tables with a column per time or per group, made long."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import Reading, lines_named, listed
from bayesresample.tables.header import is_datum
from bayesresample.tables.rows import names_a_summary
from bayesresample.tables.times import from_text, kind_of_label

UNNAMED = re.compile(r"column \d+|Unnamed: \d+")
_ID = re.compile(
    r"(.*[ _])?(id|no|nr|number)\.?|#|index|row(names)?|subject|patient|participant|pair|animal|mouse|rat"
    r"|sample|rep(licate)?",
    re.I,
)
_UNNUMBERED_TIME = re.compile(
    r"(.*[ _])?(base(line)?|bl|pre|post|screening|follow.?up|final|end)([ _].*)?", re.I
)


def could_hold_values(name: str) -> bool:
    """Whether a column is headed as anything but an ID."""
    return name != "column 1" and not _ID.fullmatch(name)


def _time_columns(names: list[str]) -> list[str]:
    """The columns named for times, such as 1, 2, 3 or day_0, day_7, day_14 or 6h, 12h, 1d."""
    families: dict[str | None, list[str]] = {}
    for name in names:
        kind = "" if is_datum(name) or re.fullmatch(r"\d+(:\d\d)+", name) else kind_of_label(name)
        families.setdefault(None if UNNAMED.fullmatch(name) else kind, []).append(name)
    series = [own for kind, own in families.items() if kind is not None and len(own) >= 3]
    if len(series) != 1:
        return []
    # Such a column is one of the series, and is asked about when its name is read as a time.
    between = names[names.index(series[0][0]) : names.index(series[0][-1])]
    return [
        name
        for name in names
        if name in series[0] or name == "0" or _UNNUMBERED_TIME.fullmatch(name) or name in between
    ]


def _group_columns(table: pd.DataFrame, names: list[str]) -> list[str]:
    groups = [name for name in names if not UNNAMED.fullmatch(name) and could_hold_values(name)]
    doubts = [f"{name!r} could summarise the others" for name in groups if names_a_summary(name)]
    if len(groups) > 2 and len(table) > 3 and (table[groups[0]].diff().iloc[1:] == 1).all():
        doubts.append(f"{groups[0]!r} counts up by one, so it could number the rows")
    if len(groups) > 2 and doubts:
        raise InputError(
            f"{doubts[0]} or be a group. List the groups' columns in wide= (--wide), from {listed(groups)}."
        )
    return groups


def _replicates(table: pd.DataFrame, chosen: Sequence[str], repeated: dict[str, str]) -> dict[str, list[str]]:
    """Each heading's columns: those that repeat it, and unnamed ones after it if others have such too."""
    names = list(table.columns)

    def is_replicate(name: str) -> bool:
        return bool(UNNAMED.fullmatch(name)) and name not in chosen and table[name].dtype.kind in "fi"

    after = {name: list(itertools.takewhile(is_replicate, names[names.index(name) + 1 :])) for name in chosen}
    are_used = sum(map(bool, after.values())) > 1
    return {
        name: [name, *(own for own in repeated if repeated[own] == name), *(after[name] if are_used else ())]
        for name in chosen
    }


def lengthen(
    table: pd.DataFrame,
    wide: str | Sequence[str],
    names: tuple[str | None, str],
    kept: Sequence[str],
    repeated: dict[str, str],
    reading: Reading,
) -> pd.DataFrame:
    """One row per cell of the wide columns. A new column, ``row``, says which row each came from.

    ``repeated`` gives the heading of each column that was renamed for having an earlier one's.
    """
    free = [name for name in table if name not in kept and name not in repeated]
    numeric = [name for name in free if table[name].dtype.kind in "fi"]
    if isinstance(wide, str):
        chosen = _time_columns(numeric or free) if wide == "time" else _group_columns(table, numeric)
    else:
        chosen = list(wide)
    if len(chosen) < 2 or not set(chosen) <= set(table.columns):
        raise InputError(
            f"wide={wide!r} does not pick out the columns that hold the values, among "
            f"{listed(table.columns)}. List two or more of them. Columns of times need names such as 1, 2, 3 "
            "or day1, day2, day3."
        )
    key, value = names[0] or ("time" if wide == "time" else "group"), names[1]
    columns = _replicates(table, chosen, repeated)
    stacked = [name for own in columns.values() for name in own]
    others = table.drop(columns=stacked)
    if taken := {key, value} & set(others.columns):
        raise InputError(
            f"The table already has a column {taken.pop()!r}. Choose other names for the new columns."
        )
    if isinstance(wide, str) and (aside := [name for name in others if name not in kept]):
        reading.notes.append(f"The {wide}s are the columns {listed(chosen)}, and not {listed(aside)}.")
    headings = pd.Series(chosen, [table.columns.get_loc(name) + 1 for name in chosen], "str", "The header")
    keys = _times(headings, reading) if wide == "time" else headings.astype(pd.CategoricalDtype(chosen))
    rows = np.tile(np.arange(len(table)), len(stacked))
    heading, replicate = np.repeat(
        [(k, j) for k, own in enumerate(columns.values()) for j in range(len(own))], len(table), axis=0
    ).T
    new = {} if "row" in others else {"row": rows + 1 + replicate * len(table)}
    long = others.iloc[rows].assign(
        **new, **{key: keys.array.take(heading), value: pd.concat([table[name] for name in stacked]).array}
    )
    if wide == "time":
        return long
    # A column that ends early is a smaller group. An empty cell of a series is a missing value.
    absent = table[stacked].isna()
    if (gaps := (absent & ~absent[::-1].cummin()).any(axis=1)).any():
        reading.warn(
            f"Missing values within the groups' columns were left out: {lines_named(gaps.index[gaps])}."
        )
    return long[long[value].notna().to_numpy()]


def _times(headings: pd.Series, reading: Reading) -> pd.Series:
    times = from_text(headings.rename_axis("column"), reading)
    return times.astype("int64") if times.dtype.kind == "f" and (times % 1 == 0).all() else times
