"""From a long table to the rows that the model sees."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_groups, find_column
from bayesresample.core.frames import as_pandas, notes_of
from bayesresample.core.times import as_times
from bayesresample.errors import InputError, ReliabilityWarning, warn
from bayesresample.models.families import GAUSSIAN, Family
from bayesresample.tables.labels import from_first_rows
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import Grid, like_grid, make_grid, rounded, time_labels, usual_step
from bayesresample.timeseries.outcomes import other_family, read_outcomes

MOST_GROUPS = 50


@dataclass(frozen=True, eq=False)
class Prepared:
    """The data, with what only the table can tell."""

    data: SeriesData
    row_names: pd.Index
    notes: Sequence[str]


def prepare(
    table: Any,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None = None,
    reference: Any = None,
    paired: bool = True,
    baseline: Any = None,
    adjust: str | None = None,
    family: Family = GAUSSIAN,
    event: Any = None,
    trials: Any = None,
    exposure: Any = None,
    log: bool = False,
    time_step: Any = None,
) -> Prepared:
    table = _as_table(table)
    names = {"time": time, "value": value, "group": group} | ({} if subject is None else {"subject": subject})
    columns = {argument: find_column(table, name, argument) for argument, name in names.items()}
    if len(set(names.values())) < len(names):
        raise InputError(f"{', '.join(names)} must be different columns, not {listing(names.values())}.")
    filled_in = _fill_in_groups(columns)
    values, sizes, value_name = read_outcomes(
        table, columns["value"], family, log, event, trials=trials, exposure=exposure
    )
    times = as_times(columns["time"])
    codes, labels = as_groups(columns["group"], reference)
    ids = (
        np.zeros(len(table), dtype=int) if subject is None else pd.factorize(columns["subject"], sort=True)[0]
    )
    # A row without a value still shows that its time belongs to the series.
    placed = (codes >= 0) & times.notna()
    complete = placed & (ids >= 0) & ~np.isnan(values)
    if adjust is not None:
        from bayesresample.timeseries import covariates

        terms = covariates.read_terms(adjust, table, names)
        complete &= table[terms.columns].notna().all(axis=1).to_numpy()
    _check_rows(values[complete], codes[complete], labels, names)
    subjects = np.unique((ids if paired else codes * (ids.max() + 1) + ids)[complete], return_inverse=True)[1]

    if time_step is None and subject is not None:
        time_step = usual_step(times[complete], subjects)
    grid, positions, notes = _on_grid(times[placed], complete[placed], time_step, time)
    of_sizes = {
        role: str(own) if own in table.columns else {"trials": "trials", "exposure": "unit of exposure"}[role]
        for role, own in (("trials", trials), ("exposure", exposure))
        if own is not None
    }
    data = SeriesData(
        grid=grid,
        position=positions,
        group=codes[complete],
        subject=None if subject is None else subjects,
        value=values[complete],
        log=bool(log),
        labels=tuple(map(str, labels)),
        names={role: str(name) for role, name in names.items()} | {"value": value_name} | of_sizes,
        family=family,
        size=None if sizes is None else sizes[complete],
        n_missing=int(len(table) - complete.sum()),
        n_equal=0 if baseline is None else _count_equal(baseline, grid, times[complete], positions),
    )
    if adjust is not None:
        data, dropped = covariates.with_covariates(terms, table[complete], data, time)
        data = replace(data, names={**data.names, "adjust": adjust})
        notes += dropped
    if not (family.has_events or log):
        notes += other_family(data.value, value_name)
    order = np.lexsort((data.sizes, data.value, data.group, subjects, positions))
    return Prepared(
        data.take(order),
        table.index[complete][order],
        [*notes_of(table), *filled_in, *notes, *_pairing(data)],
    )


def _as_table(table: Any) -> pd.DataFrame:
    table = pd.DataFrame(table) if isinstance(table, Mapping) else as_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"data must be a DataFrame with one row per measurement, not a {type(table).__name__}."
        )
    if len(table) == 0:
        raise InputError("The table is empty. It needs one row per measurement.")
    return table


def _fill_in_groups(columns: dict[str, pd.Series]) -> list[str]:
    """People often note a subject's group only once."""
    group, subject = columns["group"], columns.get("subject")
    if subject is None or (filled := from_first_rows(group, subject)) is None:
        return []
    columns["group"] = filled
    note = f"{group.name!r} is given on the first row of each {subject.name!r}, and was copied to the rest."
    return [warn(note, ReliabilityWarning)]


def _check_rows(values: np.ndarray, codes: np.ndarray, labels: list[Any], names: Mapping[str, Any]) -> None:
    if len(codes) == 0:
        raise InputError(
            f"No row is complete: each lacks one of {listing(names.values())}, or a covariate. Check the "
            "columns."
        )
    if len(labels) == 1:
        raise InputError(
            f"{names['group']!r} has only one group ({listing(labels)}). Add the rows of another."
        )
    if len(labels) > MOST_GROUPS:
        raise InputError(
            f"{names['group']!r} has {len(labels):,} groups, and the limit is {MOST_GROUPS}. If they are "
            "IDs, pass the column as subject=."
        )
    if (empty := np.bincount(codes, minlength=len(labels)) == 0).any():
        raise InputError(
            f"Group {labels[empty.argmax()]!r} has no row with a time and a value. Leave it out, or "
            "fill it in."
        )
    if np.ptp(values) == 0:
        raise InputError(f"{names['value']!r} is constant. Choose a column that varies.")


def _on_grid(
    times: pd.Index, kept: np.ndarray, step: Any, name: Hashable
) -> tuple[Grid, np.ndarray, list[str]]:
    """The grid, the positions of the kept rows in it, and any notes."""
    notes = []
    if step is not None and step != 0:
        exact = times.nunique()
        times, told = rounded(times, step)
        notes.append(
            f"The {exact:,} different times were rounded to a grid with a step of {told}. time_step= sets it."
        )
    if (n_times := times[kept].nunique()) < 3:
        raise InputError(
            f"{name!r} has values at only {n_times} of its times. A series needs at least 3 times."
        )
    grid, positions = make_grid(times, name)
    return grid, positions[kept], [*notes, *filter(None, [grid.note])]


def _count_equal(baseline: Any, grid: Grid, times: pd.Index, positions: np.ndarray) -> int:
    if isinstance(baseline, bool) or np.ndim(baseline):
        raise InputError(
            f"baseline={baseline!r} must be one time, the last at which the groups are known to be equal, "
            f"such as {time_labels(grid.times[:1])[0]}."
        )
    last = like_grid(grid.times, baseline)[0]
    if not (is_before := times <= last).any():
        raise InputError(
            f"baseline={baseline!r} is before the first value, at {times.min()}. To adjust for a baseline "
            "that is in a column of its own, name that column in adjust=."
        )
    # Rounding may have moved a row that was at the baseline to just after it.
    n_equal = max(int(np.sum(grid.times <= last)), int(positions[is_before].max()) + 1)
    if n_equal > positions.max():
        raise InputError(f"baseline={baseline!r} leaves no later time at which the groups could differ.")
    return n_equal


def _pairing(data: SeriesData) -> list[str]:
    if not data.n_paired:
        return []
    return [
        f"{data.n_paired:,} of the {len(data.seen_in):,} IDs in {data.names['subject']!r} occur in more than "
        "one group. Each is taken for one subject, who is compared with itself. If the IDs merely restart in "
        "each group, pass paired=False."
    ]
