"""Designs from tables, labelled samples and anything else that needs pandas."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.columns import as_groups, as_numbers, find_column
from bayesresample.core.declare import check_sizes, sample_labels
from bayesresample.core.design import Design
from bayesresample.errors import InputError, ReliabilityWarning, warn

_ROLES = ("group", "pair", "cluster", "strata")


@dataclass
class _LongTable:
    """Columns of equal length, matched by position."""

    values: list[pd.Series]
    roles: dict[str, pd.Series]
    frame: pd.DataFrame | None = None

    def keep(self, rows: np.ndarray) -> "_LongTable":
        return _LongTable(
            [column.iloc[rows] for column in self.values],
            {role: column.iloc[rows] for role, column in self.roles.items()},
            None if self.frame is None else self.frame.iloc[rows],
        )


def design_from_labelled(data: Any, options: Mapping[str, Any]) -> Design:
    if isinstance(data, Mapping) and "value" in options:
        data = pd.DataFrame(data)
    if isinstance(data, tuple) and len(data) == 1:
        data = data[0]
    if "value" in options and not isinstance(data, pd.DataFrame):
        raise InputError(
            f"value= names a column, but the data are a {type(data).__name__}. Pass a DataFrame."
        )
    table = _from_samples(data, options) if isinstance(data, tuple | Mapping) else _from_rows(data, options)
    if len(table.values[0]) == 0:
        raise InputError("The data are empty. Give at least 2 values.")
    for name in ("pair", "reference"):
        if name in options and "group" not in table.roles:
            raise InputError(f"{name}= needs groups to compare. Pass group= as well.")
    notes: list[str] = []
    labels = as_groups(table.roles["group"], options.get("reference"))[1] if "group" in table.roles else [""]
    if "group" in table.roles and len(labels) < 2:
        name = table.roles["group"].name
        raise InputError(
            f"{name!r} has fewer than two groups ({listing(labels)}). Leave out group=, or add one."
        )
    if alike := _alike(labels):
        notes.append(
            warn(
                f"The groups {listing(alike)} differ only by case or spaces. If they are one, spell it one "
                "way.",
                ReliabilityWarning,
            )
        )
    drop = options.get("missing") == "drop"
    used = table.values if table.frame is None else [column for _, column in table.frame.items()]
    table = _complete_rows(table, used, drop, notes)
    if "pair" in table.roles:
        table = _complete_pairs(table, len(labels), drop, notes)
    return _encode(table, labels, tuple(notes))


def _alike(labels: list[Any]) -> list[Any]:
    folded = ["".join(str(label).split()).casefold() for label in labels]
    uses = Counter(folded)
    return [label for label, key in zip(labels, folded, strict=True) if uses[key] > 1]


def _as_series(sample: Any, what: str) -> pd.Series:
    if isinstance(sample, pd.Series):
        return sample
    if isinstance(sample, str | bytes | set) or not hasattr(sample, "__len__"):
        raise InputError(f"{what} must be an array, a list or a Series, not a {type(sample).__name__}.")
    if getattr(sample, "ndim", 1) != 1 or (len(sample) and np.ndim(next(iter(sample)))):
        raise InputError(
            f"{what} must have one dimension. Pass several samples as a tuple, and several columns as a "
            "DataFrame."
        )
    return pd.Series(sample)


def _beside(given: Any, role: str, index: pd.Index, labelled: bool) -> pd.Series:
    """A design array, lined up with the rows: by label if both have labels, else by position."""
    column = _as_series(given, f"{role}=")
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


def role_column(rows: pd.DataFrame | pd.Series, given: Any, role: str, labelled: bool = True) -> pd.Series:
    """The column that a design keyword names, or the array that it gives."""
    if (
        isinstance(rows, pd.DataFrame)
        and isinstance(given, Hashable)
        and not isinstance(given, tuple | range)
    ):
        return find_column(rows, given, role)
    if (
        isinstance(rows, pd.DataFrame)
        and isinstance(given, list | tuple)
        and len(given) < len(rows)
        and rows.columns.isin(given).any()
    ):
        raise InputError(
            f"{role}= takes one column, not {listing(given)}. Join their labels into a new column."
        )
    return _beside(given, role, rows.index, labelled)


def declare_rows(data: pd.DataFrame, used: list[pd.Series], *, missing: str, **given: Any) -> Design:
    """The design of the rows that are complete in some columns. Its one column is their positions."""
    if data.empty:
        raise InputError("The table is empty. It needs one row per observation.")
    roles = {role: role_column(data, given[role], role) for role in given if given[role] is not None}
    drop = check_choice("missing", missing, ("raise", "drop")) == "drop"
    notes = list[str]()
    table = _complete_rows(
        _LongTable([pd.Series(np.arange(len(data)), data.index)], roles), used, drop, notes
    )
    design = _encode(table, [""], tuple(notes))
    return check_sizes(replace(design, columns=(design.columns[0].astype(np.intp),)))


def _from_rows(data: Any, options: Mapping[str, Any]) -> _LongTable:
    if "paired" in options:
        raise InputError(
            "paired=True is for a tuple of samples. In a table, name the matching ID with pair=."
        )
    is_table = isinstance(data, pd.DataFrame)
    rows = data if is_table else _as_series(data, "data")
    labelled = isinstance(data, pd.Series | pd.DataFrame)
    roles = {role: role_column(rows, options[role], role, labelled) for role in _ROLES if role in options}
    if not is_table:
        return _LongTable([rows], roles)
    if "value" not in options:
        return _LongTable([pd.Series(np.arange(len(data)), data.index)], roles, data)
    value = options["value"]
    names = list(value) if pd.api.types.is_list_like(value) and not _is_column(value, data) else [value]
    if not names or len(set(names)) < len(names):
        raise InputError(f"value={value!r} must name one or more different columns.")
    return _LongTable([find_column(data, name, "value") for name in names], roles)


def _is_column(name: Any, data: pd.DataFrame) -> bool:
    return isinstance(name, tuple) and name in data.columns


def _from_samples(data: tuple[Any, ...] | Mapping[Any, Any], options: Mapping[str, Any]) -> _LongTable:
    if "group" in options or "pair" in options:
        raise InputError(
            "Separate samples are already groups. Leave out group= and pair=; use paired=True to match."
        )
    given = list(data.values() if isinstance(data, Mapping) else data)
    samples = [_as_series(sample, "Each sample") for sample in given]
    labels: Any = list(data) if isinstance(data, Mapping) else [sample.name for sample in samples]
    if None in labels or len(set(labels)) < len(labels):
        labels = sample_labels(len(samples))
    for label, sample in zip(labels, samples, strict=True):
        if sample.empty:
            raise InputError(f"The sample {label!r} is empty. Give at least 2 values.")
    labelled = all(isinstance(sample, pd.Series) for sample in given)
    codes = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    roles = {"group": pd.Series(pd.Categorical.from_codes(codes, labels), name="group")}
    if "paired" in options:
        roles["pair"] = _pair_ids(samples, labelled)
    for role in ("cluster", "strata"):
        if (design := options.get(role)) is None:
            continue
        if isinstance(design, tuple) and len(design) == len(samples):
            parts = [_beside(part, role, s.index, labelled) for part, s in zip(design, samples, strict=True)]
        elif "paired" in options:
            parts = [_beside(design, role, sample.index, labelled) for sample in samples]
        else:
            parts = [_beside(design, role, pd.RangeIndex(len(codes)), False)]
        roles[role] = pd.concat(parts)
    return _LongTable([pd.concat(samples).rename(None)], roles)


def _pair_ids(samples: list[pd.Series], labelled: bool) -> pd.Series:
    if labelled and not all(sample.index.equals(samples[0].index) for sample in samples):
        return pd.concat([sample.index.to_flat_index().to_series(name="the index") for sample in samples])
    if len({len(sample) for sample in samples}) > 1:
        raise InputError(
            f"Paired samples must be equally long, but have {listing(map(len, samples))} values."
        )
    return pd.Series(np.tile(np.arange(len(samples[0])), len(samples)), name="position")


def _complete_rows(table: _LongTable, used: list[pd.Series], drop: bool, notes: list[str]) -> _LongTable:
    incomplete = np.zeros(len(table.values[0]), dtype=bool)
    for column in (*used, *table.roles.values()):
        absent = np.asarray(pd.isna(column.array))
        if absent.any() and not drop:
            what = "The data have" if column.name is None else f"{column.name!r} has"
            if column.name is None and "group" in table.roles:
                what = f"The sample {table.roles['group'].iloc[absent.argmax()]!r} has"
            raise InputError(
                f"{what} {absent.sum():,} missing value{'s' * int(absent.sum() > 1)}, the first at row "
                f'{column.index[absent.argmax()]}. Pass missing="drop" to leave incomplete rows out.'
            )
        incomplete |= absent
    if not incomplete.any():
        return table
    if incomplete.all():
        raise InputError("Every row has a missing value. Check the columns.")
    notes.append(f"Dropped {incomplete.sum():,} of {len(incomplete):,} rows for missing values.")
    return table.keep(np.flatnonzero(~incomplete))


def _complete_pairs(table: _LongTable, n_groups: int, drop: bool, notes: list[str]) -> _LongTable:
    column = table.roles["pair"]
    pair = pd.factorize(column)[0]
    group = pd.factorize(table.roles["group"])[0]
    if (again := pd.Index(pair * n_groups + group).duplicated()).any():
        raise InputError(
            f"The pair {listing(column[again].iloc[:1])} of {column.name!r} has several rows in one group. "
            "Give each pair one row per group, or declare repeated rows with cluster= instead."
        )
    whole = np.bincount(pair)[pair] == n_groups
    if whole.all():
        return table
    broken = column[~whole].unique().tolist()
    if not drop or not whole.any():
        remedy = 'Pass missing="drop" to leave them out.' if whole.any() else "No ID is in every group."
        raise InputError(
            f"{column.name!r} has {len(broken):,} pairs with a missing member ({listing(broken)}). {remedy}"
        )
    notes.append(f"Dropped {len(broken):,} incomplete pair{'s' * (len(broken) > 1)}.")
    return table.keep(np.flatnonzero(whole))


def _nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each inner code occurs with one outer code only."""
    last = np.empty(inner.max() + 1, dtype=outer.dtype)
    last[inner] = outer
    return bool((last[inner] == outer).all())


def _as_array(column: pd.Series) -> np.ndarray:
    """Numbers as floats, so that they cannot wrap around. Truth values and categories stay as they are."""
    column = column.rename("data" if column.name is None else column.name).infer_objects()
    if column.dtype.kind == "b":
        return column.to_numpy(dtype=bool)
    numeric = column.dtype.kind in "fiuc" or pd.api.types.infer_dtype(column) == "decimal"
    return as_numbers(column) if numeric else np.asarray(column)


def _widened(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy whose integers cannot wrap around when subtracted, labelled by position."""
    narrow = [name for name, kind in frame.dtypes.items() if kind.kind in "iu" and kind != "int64"]
    wide = {name: "int64" if frame[name].max() < 2**63 else "float64" for name in narrow}
    return frame.astype(wide).reset_index(drop=True).copy()


def _encode(table: _LongTable, labels: list[Any], notes: tuple[str, ...]) -> Design:
    roles = table.roles
    codes = {role: pd.factorize(roles[role], sort=True)[0] for role in roles if role != "group"}
    for inner, outer in (("pair", "cluster"), ("pair", "strata"), ("cluster", "strata")):
        if inner in codes and outer in codes and not _nested(codes[inner], codes[outer]):
            raise InputError(
                f"A {inner} of {roles[inner].name!r} has rows under several labels of "
                f"{outer}={roles[outer].name!r}. Each must lie within one. If the IDs restart, give every "
                f"{inner} its own."
            )
    group = None
    if "group" in roles:
        found, present = as_groups(roles["group"])
        if absent := [label for label in labels if label not in present]:
            raise InputError(f"Group {absent[0]!r} has no complete row. Leave it out of the data.")
        group = np.array([labels.index(label) for label in present])[found]
    keys = [codes[role] for role in ("pair", "cluster", "strata") if role in codes]
    order = np.lexsort(keys) if keys else np.arange(len(table.values[0]))
    unit = None
    arrival = order
    unit_labels = table.values[0].index
    if role := next((role for role in ("cluster", "pair") if role in codes), None):
        unit, arrival = pd.factorize(codes[role][order])
        unit_labels = pd.Index(pd.factorize(roles[role], sort=True)[1], name=roles[role].name)
    return Design(
        columns=(order,) if table.frame is not None else tuple(_as_array(c)[order] for c in table.values),
        names=tuple("" if column.name is None else str(column.name) for column in table.values),
        group=None if group is None else group[order],
        labels=tuple(map(str, labels)),
        unit=unit,
        stratum=codes["strata"][order] if "strata" in codes else None,
        paired="pair" in codes,
        clustered="cluster" in codes,
        frame=None if table.frame is None else _widened(table.frame),
        arrival=arrival,
        unit_labels=unit_labels,
        notes=notes,
    )
