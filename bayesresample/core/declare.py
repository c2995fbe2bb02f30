"""From what a user passes to a `Design`."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_keywords, listing
from bayesresample.core.columns import as_groups, as_numbers, role_column
from bayesresample.core.design import Design
from bayesresample.core.frames import notes_of
from bayesresample.core.long_table import LongTable, complete_pairs, complete_rows, in_time_order, long_table
from bayesresample.errors import InputError, ReliabilityWarning, warn

MOST_ROWS = 50_000_000  # at up to 170 bytes each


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
    declared = {name: given for name, given in options.items() if given is not None and given is not False}
    table, labels = long_table(data, declared), [""]
    if "group" in table.roles:
        labels = as_groups(table.roles["group"], declared.get("reference"))[1]
        table = replace(table, notes=(*table.notes, *_check_groups(labels, table.roles["group"].name)))
    used = table.values if table.frame is None else [column for _, column in table.frame.items()]
    table = complete_rows(table, used, drop)
    if "pair" in table.roles:
        table = complete_pairs(table, len(labels), drop)
    return _encode(in_time_order(table, data) if in_time else table, labels)


def declare_rows(data: pd.DataFrame, used: list[pd.Series], *, missing: str, **given: Any) -> Design:
    """The design of the rows that are complete in some columns. Its one column is their positions."""
    if data.empty:
        raise InputError("The table is empty. It needs one row per observation.")
    roles = {role: role_column(data, given[role], role) for role in given if given[role] is not None}
    table = LongTable([pd.Series(np.arange(len(data)), data.index)], roles, notes=tuple(notes_of(data)))
    design = _encode(complete_rows(table, used, _may_drop(missing)), [""])
    return replace(design, columns=(design.columns[0].astype(np.intp),))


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


def _encode(table: LongTable, labels: list[Any]) -> Design:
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
    design = Design(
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
        notes=table.notes,
        ids=_id_columns(table),
    )
    for label, pool in zip(design.labels, design.pools, strict=True):
        if (pool.n_units if pool.offsets is None else np.count_nonzero(np.diff(pool.offsets))) < 2:
            where = f"Group {label!r} has" if design.n_groups > 1 else "The data have"
            raise InputError(
                f"{where} only one {design.unit_name}, which cannot show variation. Give at least 2."
            )
    return design
