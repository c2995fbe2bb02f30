"""Whatever a user passes as data, as one long table of complete rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_numbers, as_series, beside, find_column, role_column
from bayesresample.core.frames import as_pandas, notes_of
from bayesresample.errors import InputError

ROLES = ("group", "pair", "cluster", "strata", "weights", "frequency")
_TIME_INDEXES = pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex


@dataclass(frozen=True)
class LongTable:
    """Columns of equal length, matched by position."""

    values: list[pd.Series]
    roles: dict[str, pd.Series]
    frame: pd.DataFrame | None = None  # for a function of whole rows; ``values`` then only numbers them
    notes: tuple[str, ...] = ()

    def keep(self, rows: np.ndarray, *notes: str) -> "LongTable":
        return LongTable(
            [column.iloc[rows] for column in self.values],
            {role: column.iloc[rows] for role, column in self.roles.items()},
            None if self.frame is None else self.frame.iloc[rows],
            (*self.notes, *notes),
        )


def long_table(data: Any, options: Mapping[str, Any]) -> LongTable:
    """From one sample, several, or a table. ``options`` are the design keywords that were given."""
    if isinstance(data, tuple) and all(map(np.isscalar, data)):
        data = list(data)
    if isinstance(data, Mapping) and "value" in options:
        data = pd.DataFrame(data)
    data = as_pandas(data[0] if isinstance(data, tuple) and len(data) == 1 else data)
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
    return table


def _from_rows(data: Any, options: Mapping[str, Any]) -> LongTable:
    if "paired" in options:
        raise InputError(
            "paired=True is for a tuple of samples. In a table, name the matching ID with pair=."
        )
    is_table = isinstance(data, pd.DataFrame)
    rows = data if is_table else as_series(data, "data")
    labelled = isinstance(data, pd.Series | pd.DataFrame)
    roles = {role: role_column(rows, options[role], role, labelled) for role in ROLES if role in options}
    notes = tuple(notes_of(rows))
    if not is_table:
        return LongTable([rows], roles, notes=notes)
    if "value" not in options:
        return LongTable([pd.Series(np.arange(len(data)), data.index)], roles, data, notes)
    value = options["value"]
    names = list(value) if pd.api.types.is_list_like(value) and not _is_column(value, data) else [value]
    if not names or len(set(names)) < len(names):
        raise InputError(f"value={value!r} must name one or more different columns.")
    return LongTable([find_column(data, name, "value") for name in names], roles, notes=notes)


def _is_column(name: Any, data: pd.DataFrame) -> bool:
    return isinstance(name, tuple) and name in data.columns


def _labelled_samples(data: tuple[Any, ...] | Mapping[Any, Any]) -> tuple[list[pd.Series], list[Any], bool]:
    """The samples, their names, and whether they all came with an index of their own."""
    given = list(data.values() if isinstance(data, Mapping) else data)
    samples = [as_series(sample, "Each sample") for sample in given]
    labels: Any = list(data) if isinstance(data, Mapping) else [sample.name for sample in samples]
    if None in labels or len(set(labels)) < len(labels):
        labels = ["first", "second"] if len(given) == 2 else [f"sample {k + 1}" for k in range(len(given))]
    return samples, labels, all(isinstance(sample, pd.Series) for sample in given)


def as_columns(data: tuple[Any, ...] | Mapping[Any, Any]) -> pd.DataFrame:
    """Paired samples side by side: matched by label if all are Series, and otherwise by position."""
    samples, labels, labelled = _labelled_samples(data)
    if not labelled:
        _check_lengths(samples)
        samples = [sample.reset_index(drop=True) for sample in samples]
    return pd.concat(samples, axis=1, keys=labels)


def _from_samples(data: tuple[Any, ...] | Mapping[Any, Any], options: Mapping[str, Any]) -> LongTable:
    if "group" in options or "pair" in options:
        raise InputError(
            "Separate samples are already groups. Leave out group= and pair=; use paired=True to match."
        )
    samples, labels, labelled = _labelled_samples(data)
    if len({own.dtype for own in samples}) > 1 and all(
        own.dtype == "category" and own.cat.ordered for own in samples
    ):
        raise InputError("The samples have different ordered categories. Give them all the same ones.")
    for label, sample in zip(labels, samples, strict=True):
        if sample.empty:
            raise InputError(f"The sample {label!r} is empty. Give at least 2 values.")
    codes = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    roles = {"group": pd.Series(pd.Categorical.from_codes(codes, labels), name="group")}
    if "paired" in options:
        roles["pair"] = _pair_ids(samples, labelled)
    for role in ROLES[2:]:
        if (design := options.get(role)) is None:
            continue
        if isinstance(design, tuple) and len(design) == len(samples):
            parts = [beside(part, role, s.index, labelled) for part, s in zip(design, samples, strict=True)]
        elif "paired" in options:
            parts = [beside(design, role, sample.index, labelled) for sample in samples]
        else:
            parts = [beside(design, role, pd.RangeIndex(len(codes)), False)]
        roles[role] = pd.concat(parts)
    return LongTable([pd.concat(samples).rename(None)], roles, notes=tuple(notes_of(*samples)))


def _pair_ids(samples: list[pd.Series], labelled: bool) -> pd.Series:
    if labelled and not all(sample.index.equals(samples[0].index) for sample in samples):
        return pd.concat([sample.index.to_flat_index().to_series(name="the index") for sample in samples])
    _check_lengths(samples)
    return pd.Series(np.tile(np.arange(len(samples[0])), len(samples)), name="position")


def _check_lengths(samples: list[pd.Series]) -> None:
    if len({len(sample) for sample in samples}) > 1:
        raise InputError(
            f"Paired samples must be equally long, but have {listing(map(len, samples))} values."
        )


def complete_rows(table: LongTable, used: list[pd.Series], drop: bool) -> LongTable:
    """Without the rows that lack a role or one of the ``used`` columns, or an error if they may not go."""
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
    note = f"Dropped {incomplete.sum():,} of {len(incomplete):,} rows for missing values."
    return table.keep(np.flatnonzero(~incomplete), note)


def _emptied_units(complete: LongTable, given: LongTable, used: list[pd.Series]) -> np.ndarray:
    """One of the given rows for each unit that has no complete row, in the strata that have some."""
    roles = given.roles
    emptied = np.logical_or.reduce([own.isna().to_numpy() for own in (*used, *roles.values())])
    for role in roles.keys() & {"cluster", "strata", "frequency"}:
        emptied &= roles[role].notna().to_numpy()
    if "frequency" in roles:
        emptied &= as_numbers(roles["frequency"].fillna(0)) > 0
    if "strata" in roles:
        emptied &= roles["strata"].isin(complete.roles["strata"]).to_numpy()
    if "cluster" not in roles:
        return np.flatnonzero(emptied)
    rows = np.flatnonzero(emptied & ~roles["cluster"].isin(complete.roles["cluster"]).to_numpy())
    return rows[~roles["cluster"].iloc[rows].duplicated().to_numpy()]


def with_emptied_units(complete: LongTable, given: LongTable, used: list[pd.Series]) -> LongTable:
    """With a last row of no weight for each cluster, or row of a stratum, that a survey lost as incomplete.

    Such a unit was sampled all the same. Without it, its stratum would seem to vary less than it does.
    """
    if complete is given or not given.roles.keys() & {"cluster", "strata"}:
        return complete
    if not len(rows := _emptied_units(complete, given, used)):
        return complete
    # Any row lends its values, unless a frequency of 0 means that they do not occur.
    lender = as_numbers(complete.roles["frequency"]).argmax() if "frequency" in complete.roles else 0
    table = complete.keep(np.append(np.arange(len(complete.values[0])), np.full(len(rows), lender)))
    index = complete.values[0].index.append(given.values[0].index[rows])
    roles = table.roles | {
        role: pd.concat([complete.roles[role], given.roles[role].iloc[rows]])
        for role in given.roles.keys() & {"cluster", "strata", "frequency"}
    }
    if (weights := complete.roles.get("weights")) is not None:
        roles["weights"] = pd.Series(np.pad(as_numbers(weights), (0, len(rows))), index, name=weights.name)
    return replace(table, values=[own.set_axis(index) for own in table.values], roles=roles)


def complete_pairs(table: LongTable, n_groups: int, drop: bool) -> LongTable:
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
    return table.keep(
        np.flatnonzero(whole), f"Dropped {len(broken):,} incomplete pair{'s' * (len(broken) > 1)}."
    )


def in_time_order(table: LongTable, data: Any) -> LongTable:
    """For methods that depend on the order of rows. A time index sets that order, and otherwise the rows do.

    Dates or a named index that run another way than the rows leave it unclear, and are refused.
    """
    index, groups = table.values[0].index, table.roles.get("group")
    codes = np.zeros(len(index), int) if groups is None else pd.factorize(groups)[0]

    def sorts(times: Any) -> bool:
        each = pd.Series(times).groupby(codes)
        return bool((each.is_monotonic_increasing | each.is_monotonic_decreasing).all())

    remedy = "Make the times the index, or sort the rows and drop what does not follow them."
    if isinstance(index, _TIME_INDEXES):
        if index.hasnans or (not sorts(index) and pd.MultiIndex.from_arrays([codes, index]).has_duplicates):
            raise InputError(
                "The time index has missing or repeated times, so the rows are not one series. Give each "
                "series its label with group=."
            )
        return _pairs_as_they_come(table.keep(np.argsort(index, kind="stable")))
    pairs = table.roles.get("pair")
    if pairs is not None and pairs.dtype.kind in "mM":
        return table
    clocks = {f"The index {index.name!r}": index} if index.name and index.dtype.kind in "iuf" else {}
    if isinstance(data := as_pandas(data), pd.DataFrame) and data.index.is_unique:
        dated = data.select_dtypes(["datetime", "datetimetz"]).loc[index]
        clocks = {f"The column {name!r}": times.array for name, times in dated.items()} or clocks
    if clocks and not any(map(sorts, clocks.values())):
        raise InputError(f"{next(iter(clocks))} is not sorted, and this method needs time order. {remedy}")
    return _pairs_as_they_come(table)


def _pairs_as_they_come(table: LongTable) -> LongTable:
    """A design sorts its pairs by ID, so the IDs become categories in the order of the rows."""
    if (pairs := table.roles.get("pair")) is None:
        return table
    ordered = pairs.astype(object).astype(pd.CategoricalDtype(pd.Index(pairs.unique(), dtype=object)))
    return replace(table, roles=table.roles | {"pair": ordered})
