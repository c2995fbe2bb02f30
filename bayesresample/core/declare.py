"""From what a user passes to a `Design`."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_keywords, listing
from bayesresample.core.columns import as_groups, as_numbers, first_offender, role_column
from bayesresample.core.design import MOST_ROWS, Design, run_bounds
from bayesresample.core.frames import notes_of
from bayesresample.core.identifiers import check_identifiers
from bayesresample.core.long_table import (
    LongTable,
    complete_pairs,
    complete_rows,
    in_time_order,
    long_table,
    with_emptied_units,
)
from bayesresample.errors import InputError, ReliabilityWarning, warn

_MOST_FREQUENCY = 10**12


class DesignOptions(TypedDict, total=False):
    """The keywords that declare a design. Each is a column name, or an array with an entry per row.

    value
        One or more columns of a DataFrame. Without it a callable gets the resampled DataFrame.
    group, reference
        The samples to compare, and which of them is subtracted.
    pair, paired
        The ID that matches rows across groups; or, for a tuple of samples, ``paired=True``.
    cluster, strata
        Rows that are resampled together, and sets of units that are resampled apart.
    weights, frequency
        Sampling weights, which travel with their rows; and how many identical rows each one stands for.
    missing
        ``"raise"``, or ``"drop"`` to leave incomplete rows out and report them.
    """

    value: Hashable | Sequence[Hashable]
    group: Any
    reference: Any
    pair: Any
    paired: bool
    cluster: Any
    strata: Any
    weights: Any
    frequency: Any
    missing: Literal["raise", "drop"]


def declare(data: Any, in_time: bool = False, /, **options: Unpack[DesignOptions]) -> Design:
    """``in_time`` says that the method depends on the order of the rows."""
    check_keywords(options, DesignOptions.__annotations__)
    if isinstance(data, Design):
        return data
    drop = _may_drop(options.get("missing", "raise"))
    for sample in data if isinstance(data, tuple) else [data]:
        if (size := max(getattr(sample, "shape", ()), default=0)) > MOST_ROWS:
            raise InputError(f"The data have {size:,} rows, and the limit is {MOST_ROWS:,}. Pass a sample.")
    declared = {name: given for name, given in options.items() if given is not None}
    if not declared.get("paired"):
        declared.pop("paired", None)
    table, labels = long_table(data, declared), [""]
    if "group" in table.roles:
        given = table.roles["group"]
        codes, labels = as_groups(given, declared.get("reference"))
        known = pd.Categorical.from_codes(codes, pd.Index(labels, dtype=object, tupleize_cols=False))
        roles = table.roles | {"group": pd.Series(known, given.index, name=given.name)}
        table = replace(table, roles=roles, notes=(*table.notes, *_check_groups(labels, given.name)))
        del codes
    used = table.values if table.frame is None else [column for _, column in table.frame.items()]
    given_table, table = table, complete_rows(table, used, drop)
    if "pair" in table.roles:
        table = complete_pairs(table, len(labels), drop)
    # A function of whole rows, or of the IDs, might count a row that has no weight.
    elif "weights" in table.roles and table.frame is None and not (in_time or _id_columns(table)):
        table = with_emptied_units(table, given_table, used)
    del given_table
    return _encode(in_time_order(table, data) if in_time else table, labels)


def declare_rows(
    data: pd.DataFrame,
    used: list[pd.Series],
    *,
    missing: str,
    in_time: bool = False,
    is_survey: bool = False,
    **given: Any,
) -> Design:
    """The design of the rows that are complete in some columns. Its first column is their positions.

    If a survey lost units, a second marks the copies that hold their places, which must get no weight.
    """
    if data.empty:
        raise InputError("The table is empty. It needs one row per observation.")
    roles = {role: role_column(data, given[role], role) for role in given if given[role] is not None}
    table = LongTable([pd.Series(np.arange(len(data)), data.index)], roles, notes=tuple(notes_of(data)))
    given_table, table = table, complete_rows(table, used, _may_drop(missing))
    if is_survey and (filled := with_emptied_units(table, given_table, used)) is not table:
        is_copy = np.arange(len(filled.values[0])) >= len(table.values[0])
        table = replace(filled, values=[*filled.values, pd.Series(is_copy)])
    design = _encode(in_time_order(table, data) if in_time else table, [""])
    return replace(design, columns=(design.columns[0].astype(np.intp), *design.columns[1:]))


def _may_drop(missing: str) -> bool:
    return check_choice("missing", missing, ("raise", "drop")) == "drop"


def _check_groups(labels: list[Any], name: Any) -> list[str]:
    if len(labels) < 2:
        raise InputError(
            f"{name!r} has fewer than two groups ({listing(labels)}). Leave out group=, or add one."
        )
    folded = ["".join(str(label).split()).casefold() for label in labels]
    uses = Counter(folded)
    if not (alike := [label for label, key in zip(labels, folded, strict=True) if uses[key] > 1]):
        return []
    doubt = f"The groups {listing(alike)} differ only by case or spaces. If they are one, spell it one way."
    return [warn(doubt, ReliabilityWarning)]


def _id_columns(table: LongTable) -> tuple[int, ...]:
    """Which of the columns that a function gets are the IDs of the clusters or pairs."""
    ids = [table.roles[role] for role in ("cluster", "pair") if role in table.roles]
    columns = table.values if table.frame is None else [column for _, column in table.frame.items()]

    def is_id(column: pd.Series) -> bool:
        return any(own.iloc[0] == column.iloc[0] and np.array_equal(own, column) for own in ids)

    return tuple(k for k, column in enumerate(columns) if len(columns) > 1 and is_id(column))


def _nested(inner: np.ndarray, outer: np.ndarray) -> bool:
    """Whether each inner code occurs with one outer code only."""
    last = np.empty(inner.max() + 1, dtype=outer.dtype)
    last[inner] = outer
    return bool((last[inner] == outer).all())


def _as_array(column: pd.Series) -> np.ndarray:
    """Numbers as floats, so that they cannot wrap around. Truth values and categories stay as they are."""
    if column.dtype == "category" and column.cat.categories.dtype.kind in "fiub":
        column = column.astype(column.cat.categories.dtype)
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


def _amounts(table: LongTable, role: str) -> np.ndarray | None:
    """The weights or the frequencies."""
    if (column := table.roles.get(role)) is None:
        return None
    values = as_numbers(column)
    if (negative := values < 0).any():
        raise InputError(
            f"{role}= cannot be negative, but has {first_offender(column, negative)}. Correct it."
        )
    if not values.any():
        raise InputError(f"{role}= is zero in every row. Check the column.")
    if role == "frequency" and (broken := values % 1 != 0).any():
        raise InputError(
            f"frequency= must be whole numbers, but has {first_offender(column, broken)}. For sampling "
            "weights use weights=."
        )
    if role == "frequency" and values.sum() > _MOST_FREQUENCY:
        raise InputError(f"frequency= adds up to over {_MOST_FREQUENCY:,}, which is the limit.")
    return values


def _group_codes(table: LongTable) -> np.ndarray | None:
    if "group" not in table.roles:
        return None
    if absent := [label for label, size in table.roles["group"].value_counts().items() if not size]:
        raise InputError(f"Group {absent[0]!r} has no complete row. Leave it out of the data.")
    return table.roles["group"].cat.codes.to_numpy()


def _check_nesting(roles: Mapping[str, pd.Series], codes: Mapping[str, np.ndarray]) -> None:
    for inner, outer in (("pair", "cluster"), ("pair", "strata"), ("cluster", "strata")):
        if inner in codes and outer in codes and not _nested(codes[inner], codes[outer]):
            raise InputError(
                f"A {inner} of {roles[inner].name!r} has rows under several labels of "
                f"{outer}={roles[outer].name!r}. Each must lie within one. If the IDs restart in each, "
                f'pass {inner}="{roles[outer].name}:{roles[inner].name}".'
            )
    for role in ("weights", "frequency"):
        if "pair" in codes and role in roles and not _nested(codes["pair"], as_numbers(roles[role])):
            raise InputError(f"The members of a pair differ in {role}=. Give each pair one value.")


def _sorting(keys: list[np.ndarray]) -> np.ndarray | None:
    """The order of the rows by these codes, the last first. None if they have it already."""
    if all((key[1:] >= key[:-1]).all() for key in keys):
        return None
    # One stable sort of narrow integers is several times quicker than lexsort.
    order = np.argsort(keys[0].astype(np.min_scalar_type(keys[0].max())), kind="stable")
    for key in keys[1:]:
        order = order[np.argsort(key[order].astype(np.min_scalar_type(key.max())), kind="stable")]
    return order


def _encode(table: LongTable, labels: list[Any]) -> Design:
    if (frequency := _amounts(table, "frequency")) is not None and not frequency.all():
        return _encode(table.keep(np.flatnonzero(frequency)), labels)
    roles, n_rows = table.roles, len(table.values[0])
    found = {
        role: pd.factorize(roles[role], sort=True) for role in ("pair", "cluster", "strata") if role in roles
    }
    codes: dict[str, np.ndarray] = {role: own[0] for role, own in found.items()}
    doubts = [doubt for role, own in found.items() for doubt in check_identifiers(own[1], roles[role].name)]
    _check_nesting(roles, codes)
    order = _sorting(list(codes.values()))

    def ordered(values: np.ndarray | None) -> Any:
        """Always a copy, which later changes to the user's data cannot reach."""
        return values if values is None else values.copy() if order is None else values[order]

    unit, arrival, unit_labels = None, order, table.values[0].index
    # In a survey the groups' sizes are as much a matter of chance as anything else.
    domains = "weights" in roles and "group" in roles and "pair" not in roles
    if role := next((role for role in ("cluster", "pair") if role in codes), None):
        bounds = run_bounds(ids := ordered(codes[role]))
        unit, arrival = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), ids[bounds[:-1]]
        unit_labels = pd.Index(found[role][1], name=roles[role].name)
    elif domains:
        unit = np.arange(n_rows)
    kinds = [column.dtype if column.dtype == "category" else None for column in table.values]
    design = Design(
        columns=tuple(
            ordered(_as_array(own) if table.frame is None else own.to_numpy()) for own in table.values
        ),
        names=tuple("" if column.name is None else str(column.name) for column in table.values),
        group=ordered(_group_codes(table)),
        labels=tuple(map(str, labels)),
        unit=unit,
        stratum=ordered(codes.get("strata")),
        paired="pair" in codes,
        clustered="cluster" in codes,
        frame=None if table.frame is None else _widened(table.frame),
        arrival=arrival,
        unit_labels=unit_labels,
        notes=(*table.notes, *doubts),
        weights=ordered(_amounts(table, "weights")),
        frequency=ordered(frequency),
        levels=tuple(None if kind is None else tuple(kind.categories) for kind in kinds),
        ordered=tuple(kind is not None and bool(kind.ordered) for kind in kinds),
        domains=domains,
        ids=_id_columns(table),
        group_name=str(roles["group"].name) if "group" in roles else "group",
    )
    _check_sizes(design)
    return design


def _check_sizes(design: Design) -> None:
    for label, pool in zip(design.labels, design.pools, strict=True):
        where = f"Group {label!r} has" if design.n_groups > 1 else "The data have"
        size = pool.size
        if pool.offsets is not None:
            size = ((np.diff(pool.offsets) > 0) * (1 if pool.counts is None else pool.counts)).sum()
        if size < 2:
            raise InputError(
                f"{where} only one {design.unit_name}, which cannot show variation. Give at least 2."
            )
        if pool.weights is not None and not pool.weights.any():
            raise InputError(f"{where} no positive weight. Leave it out of the data.")
