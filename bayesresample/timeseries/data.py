"""From a long table to the rows that the model sees."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_groups, as_numbers, find_column, first_offender
from bayesresample.core.frames import as_pandas, notes_of
from bayesresample.core.times import as_times
from bayesresample.errors import InputError, ReliabilityWarning, warn
from bayesresample.tables.labels import from_first_rows
from bayesresample.timeseries.grid import Grid, like_grid, make_grid, rounded, time_labels, usual_step

MOST_GROUPS = 50
# Two groups' codes. The second is subtracted from the first.
Contrast = tuple[int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesData:
    """The complete rows, in an order that does not depend on the table's.

    Attributes
    ----------
    grid
        The times at which the curves are estimated.
    position, group, subject
        Of each row: its place in the grid, and codes from 0. Group 0 is the reference.
    value
        Of each row, or its logarithm if ``log``.
    covariates
        A column for each term of ``adjust``, less that of the average subject at the row's time.
    split_terms
        The terms whose values up to the baseline are in columns of their own, which come last.
    labels, names
        Of the groups; and of the time, value, group and subject columns, with the text of ``adjust``.
    n_equal
        At how many of the first times the groups are known to be equal.
    n_missing
        The incomplete rows that were left out.
    """

    grid: Grid
    position: np.ndarray
    group: np.ndarray
    subject: np.ndarray | None
    value: np.ndarray
    log: bool
    labels: tuple[str, ...]
    names: Mapping[str, str]
    n_missing: int
    n_equal: int = 0
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    split_terms: Sequence[int] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of groups and of times."""
        return len(self.labels), len(self.grid.times)

    @property
    def unit(self) -> np.ndarray:
        """The subject of each row. Where rows are independent, each is its own."""
        return np.arange(len(self.value)) if self.subject is None else self.subject

    @property
    def unit_name(self) -> str:
        """What is independent."""
        return "row" if self.subject is None else "subject"

    @cached_property
    def seen_in(self) -> np.ndarray:
        """Whether each unit has rows in each group."""
        seen = np.zeros((self.unit.max() + 1, len(self.labels)), dtype=bool)
        seen[self.unit, self.group] = True
        return seen

    @cached_property
    def track(self) -> np.ndarray:
        """Of each row. A track is one unit's rows in one group. They are numbered by unit, then group."""
        return (np.cumsum(self.seen_in) - 1).reshape(self.seen_in.shape)[self.unit, self.group]

    @property
    def cell(self) -> np.ndarray:
        """A code for each row's group and time."""
        return self.group * self.shape[1] + self.position

    @property
    def n_subjects(self) -> np.ndarray:
        """The units of each group."""
        return self.seen_in.sum(axis=0)

    @property
    def n_paired(self) -> int:
        """How many subjects are seen in more than one group."""
        return int(np.sum(self.seen_in.sum(axis=1) > 1))

    @property
    def x(self) -> np.ndarray:
        """The covariates, shaped (row, term)."""
        return np.reshape(list(self.covariates.values()), (-1, len(self.value))).T

    @property
    def terms(self) -> list[str]:
        """The names of the covariates, each once."""
        return list(self.covariates)[: len(self.covariates) - len(self.split_terms)]

    @property
    def x_units(self) -> np.ndarray:
        """Their SDs, or one for a column that does not vary."""
        return np.where(np.ptp(self.x, axis=0) > 0, self.x.std(axis=0), 1)

    @property
    def quantity(self) -> str:
        """What is estimated, as the start of a sentence."""
        return f"{'Ratio of' if self.log else 'Difference in'} {self.names['value']}"

    @property
    def baseline(self) -> str | None:
        """The last time at which the groups are known to be equal, as text."""
        return time_labels(self.grid.times[: self.n_equal])[-1] if self.n_equal else None

    def group_name(self, group: int) -> str:
        """The label with the column's name, such as ``"diet 2"``."""
        return f"{self.names['group']} {self.labels[group]}"

    def contrast_name(self, contrast: Contrast) -> str:
        """Such as ``"2 - 1"``, or ``"2 / 1"`` for a ratio."""
        return (" / " if self.log else " - ").join(self.labels[group] for group in contrast)

    def direction(self, contrast: Contrast) -> str:
        """The same with the column's name, such as ``"diet 2 - diet 1"``."""
        return (" / " if self.log else " - ").join(map(self.group_name, contrast))

    def compared(self, contrasts: Sequence[Contrast]) -> str:
        """The direction of one contrast, or what several have in common."""
        if len(contrasts) == 1:
            return self.direction(contrasts[0])
        return f"each {self.names['group']} against {self.group_name(contrasts[0][1])}"

    def as_given(self, values: Any) -> Any:
        """Back from the model's scale: on the log scale a difference becomes a ratio."""
        return np.exp(values) if self.log else values

    def cell_sums(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Sums over the rows, shaped (group, time). Without weights, counts."""
        return np.bincount(self.cell, weights, np.prod(self.shape)).reshape(self.shape).astype(float)

    def steps_within_tracks(self, values: np.ndarray) -> np.ndarray:
        """The change in a value from each row to the next of its track."""
        order = np.argsort(self.track, kind="stable")
        return np.diff(values[order])[np.diff(self.track[order]) == 0]

    def standardisation(self) -> tuple[float, float]:
        """The mean and SD of the values, at any magnitude."""
        size = np.abs(self.value).max()
        return float(size * np.mean(self.value / size)), float(size * np.std(self.value / size, ddof=1))

    def take(self, rows: np.ndarray) -> "SeriesData":
        """Some of the rows, with their subjects numbered afresh."""
        return replace(
            self,
            position=self.position[rows],
            group=self.group[rows],
            subject=None if self.subject is None else np.unique(self.subject[rows], return_inverse=True)[1],
            value=self.value[rows],
            covariates={term: column[rows] for term, column in self.covariates.items()},
        )

    def of_groups(self, groups: Sequence[int]) -> "SeriesData":
        """The rows of some groups, whose codes are given in order."""
        own = self.take(np.isin(self.group, groups))
        return replace(
            own, group=np.searchsorted(groups, own.group), labels=tuple(self.labels[g] for g in groups)
        )

    def table(self) -> pd.DataFrame:
        """The rows under their columns' names, ready to be fitted again. Subjects have their codes."""
        columns = {
            "time": self.grid.times[self.position],
            "group": pd.Categorical.from_codes(self.group, self.labels),
            "subject": self.subject,
            "value": self.as_given(self.value),
        }
        return pd.DataFrame({self.names[role]: own for role, own in columns.items() if own is not None})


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
    log: bool = False,
    time_step: Any = None,
) -> Prepared:
    table = _as_table(table)
    names = {"time": time, "value": value, "group": group} | ({} if subject is None else {"subject": subject})
    columns = {argument: find_column(table, name, argument) for argument, name in names.items()}
    if len(set(names.values())) < len(names):
        raise InputError(f"{', '.join(names)} must be different columns, not {listing(names.values())}.")
    filled_in = _fill_in_groups(columns)
    values = _values(columns["value"], log)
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
    data = SeriesData(
        grid=grid,
        position=positions,
        group=codes[complete],
        subject=None if subject is None else subjects,
        value=values[complete],
        log=bool(log),
        labels=tuple(map(str, labels)),
        names={argument: str(name) for argument, name in names.items()},
        n_missing=int(len(table) - complete.sum()),
        n_equal=0 if baseline is None else _count_equal(baseline, grid, times[complete], positions),
    )
    if adjust is not None:
        data, dropped = covariates.with_covariates(terms, table[complete], data, time)
        data = replace(data, names={**data.names, "adjust": adjust})
        notes += dropped
    order = np.lexsort((data.value, data.group, subjects, positions))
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


def _values(column: pd.Series, log: bool) -> np.ndarray:
    values = as_numbers(column)
    if log and (values <= 0).any():
        raise InputError(
            f"log=True needs positive values, but {column.name!r} has {first_offender(column, values <= 0)}."
        )
    return np.log(values) if log else values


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
