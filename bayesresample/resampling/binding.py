"""From a user's data and statistic to an `Estimator`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.columns import as_numbers, check_magnitude
from bayesresample.core.declare import DesignOptions, declare
from bayesresample.core.design import Design
from bayesresample.core.long_table import as_columns
from bayesresample.errors import InputError
from bayesresample.resampling import probes
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.statistics.base import Statistic
from bayesresample.resampling.statistics.catalogue import built_in
from bayesresample.resampling.statistics.gathered import Gathered, from_callable


def declare_for(data: Any, statistic: Any, in_time: bool, **options: Unpack[DesignOptions]) -> Design:
    """The design, in time order if the scheme or the statistic depends on that."""
    known = None if statistic is None else built_in(statistic)
    if known and known.scores and isinstance(data, tuple | Mapping) and "value" not in options:
        data = as_columns(data)  # Observed and predicted values are always matched, and never groups.
        options |= {"value": tuple(data.columns), "paired": False}
    return declare(data, in_time or (known is not None and known.order_dependent), **options)


def bind(design: Design, statistic: Any, contrast: str | None = "auto") -> Estimator:
    """Check that a statistic suits the data, and put the data in the form that it takes.

    The contrast ``"auto"`` is a difference: of the groups' statistics or, with pairs, within each pair.
    """
    if contrast is not None:
        check_choice("contrast", contrast, ("auto", "difference", "ratio"))
    has_steps = bool(_in_steps(design))
    known = built_in(statistic)
    chosen = known or from_callable(statistic, design)
    if known:
        design = _numeric(design, chosen)
    if not chosen.takes_weights:
        if design.weights is not None:
            raise InputError(
                f"{chosen.name} cannot honour weights=, as it has no parameter weights or sample_weight. "
                "Add one, or name a built-in statistic."
            )
        design = design.expanded()
    if chosen.scores and len(design.columns) > 2 and design.n_groups == 1:
        design = design.columns_as_groups()
    one_column = len(design.columns) == 1
    if chosen.of_groups and one_column and design.n_groups > 1 and not design.paired:
        chosen, contrast = chosen.of_groups, "ratio"
    # For a mean the two readings are one, and the differences have the classical interval.
    # Categories in order have no differences.
    within_pairs = (contrast == "auto" and not (has_steps and chosen.ordinal)) or (
        contrast == "difference" and chosen.is_mean
    )
    if design.paired and chosen.n_groups == 1:
        if chosen.n_columns == 2 and one_column:
            design = design.side_by_side()
        elif chosen.n_columns == 1 and within_pairs and design.frame is None:
            design = (design if known else _numeric(design, chosen)).differences()
    contrast = "difference" if contrast == "auto" else contrast
    _check_shape(design, chosen, contrast)
    estimator = Estimator(design, chosen, contrast)
    if not isinstance(chosen, Gathered):
        return estimator
    groups = estimator.reduce(estimator.whole)[0]
    with np.errstate(all="ignore"):
        fitted = chosen.fitted_to(groups[: chosen.n_groups or None])
    return probes.with_matching_checked(replace(estimator, statistic=fitted))


def _check_shape(design: Design, statistic: Statistic, contrast: str | None) -> None:
    if statistic.n_columns > 1 and len(design.columns) != statistic.n_columns:
        raise InputError(
            f"{statistic.name!r} takes {statistic.n_columns} matched columns, and there are "
            f"{len(design.columns)}. Pass value=[x, y] with a DataFrame, or a tuple (x, y) with paired=True."
        )
    if statistic.n_groups != 1 and design.n_groups == 1:
        raise InputError(f"{statistic.name!r} compares groups. Pass group=, or a tuple of samples.")
    if contrast == "ratio" and (design.n_groups == 1 or statistic.n_groups != 1):
        raise InputError('contrast="ratio" divides a one-sample statistic of one group by that of another.')


def _numeric(design: Design, statistic: Statistic) -> Design:
    """The design with columns of floats, which compiled statistics need."""
    if design.frame is not None:
        raise InputError(
            f"Name the column for {statistic.name!r} with value=, from {listing(design.frame.columns)}."
        )
    design = statistic.encoded(_numbered(design, int(statistic.scores)) if statistic.ordinal else design)
    columns = []
    for column, name in zip(design.columns, design.names, strict=True):
        if column.dtype.kind not in "fb":
            column = _read_as_numbers(column, name or "data", design)
        columns.append(check_magnitude(column.astype(float, copy=False), name or "data"))
    unchanged = all(new is old for new, old in zip(columns, design.columns, strict=True))
    return design if unchanged else replace(design, columns=tuple(columns))


def _in_steps(design: Design) -> list[int]:
    """The columns of ordered categories, but for those whose labels are numbers in that same order."""
    ordered = (k for k, is_ordered in enumerate(design.ordered) if is_ordered)
    return [
        k
        for k in ordered
        if design.columns[k].dtype.kind not in "fb" or not pd.Index(design.levels[k]).is_monotonic_increasing
    ]


def _numbered(design: Design, first: int) -> Design:
    """With ordered categories as their places from 1, in this column and those after it."""
    for k in (k for k in _in_steps(design) if k >= first):
        columns, ordered, levels = list(design.columns), list(design.ordered), design.levels[k] or ()
        columns[k], ordered[k] = pd.Index(levels).get_indexer(columns[k]) + 1.0, False
        places = ", ".join(f"{place} = {level}" for place, level in enumerate(levels, 1))
        note = f"The categories of {design.names[k] or 'the data'!r} are numbered in their order: {places}."
        design = replace(design, columns=tuple(columns), ordered=tuple(ordered), notes=(*design.notes, note))
    return design


def _read_as_numbers(column: np.ndarray, name: str, design: Design) -> np.ndarray:
    index = design.unit_labels if design.unit is None else None
    labelled = pd.Series(
        column, index if index is None or design.arrival is None else index[design.arrival], name=name
    )
    if column.dtype.kind == "O" and pd.to_numeric(labelled.iloc[:100], errors="coerce").isna().all():
        raise InputError(
            f"{name!r} must hold numbers, but has the categories {listing(labelled.unique(), 4)}. For the "
            f'share of one, the statistic is "proportion({column[0]})". An ordered Categorical has quantiles.'
        )
    return as_numbers(labelled)
