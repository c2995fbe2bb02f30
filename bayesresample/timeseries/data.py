"""From a long table to the rows that the model sees."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_groups, as_numbers, find_column, first_offender
from bayesresample.core.times import as_times
from bayesresample.display.text import Captions
from bayesresample.errors import InputError
from bayesresample.timeseries.grid import Grid, make_grid, rounded, usual_step


@dataclass(frozen=True)
class SeriesData:
    """The complete rows, in an order that does not depend on the table's."""

    grid: Grid
    position: np.ndarray  # in the grid
    group: np.ndarray  # 0 for the reference, 1 for the other
    subject: np.ndarray | None  # codes from 0, the reference group's first
    value: np.ndarray  # its logarithm, if log
    log: bool
    labels: tuple[str, str]
    names: Mapping[str, str]  # of the time, value, group and subject columns
    n_missing: int
    notes: tuple[str, ...] = ()

    @property
    def contrast(self) -> str:
        return f"{self.labels[1]} {'/' if self.log else '-'} {self.labels[0]}"

    @property
    def direction(self) -> str:
        """The contrast with the column's name, such as ``"diet 2 - diet 1"``."""
        first, second = (f"{self.names['group']} {label}" for label in self.labels)
        return f"{second} {'/' if self.log else '-'} {first}"

    @property
    def unit_name(self) -> str:
        return "row" if self.subject is None else "subject"

    @property
    def quantity(self) -> str:
        """What is estimated, as the start of a sentence."""
        return f"{'Ratio of' if self.log else 'Difference in'} {self.names['value']}"

    def captions(self, level: float, warning: str | None) -> Captions:
        return Captions(self.names["time"], self.names["value"], self.direction, level, self.log, warning)

    def as_given(self, values: Any) -> Any:
        """Back from the model's scale: on the log scale a difference becomes a ratio."""
        return np.exp(values) if self.log else values

    @property
    def n_subjects(self) -> np.ndarray:
        """In each group. Where rows are independent, each is a subject."""
        if self.subject is None:
            return np.bincount(self.group)
        return np.diff([0, self.subject[self.group == 0].max() + 1, self.subject.max() + 1])

    def cell_sums(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Sums over the rows of each group and time, shaped (2, T). Without weights, counts."""
        size = len(self.grid.times)
        return (
            np.bincount(self.group * size + self.position, weights, 2 * size).reshape(2, size).astype(float)
        )

    def standardisation(self) -> tuple[float, float]:
        """The mean and SD of the values, at any magnitude."""
        size = np.abs(self.value).max()
        return float(size * np.mean(self.value / size)), float(size * np.std(self.value / size, ddof=1))


def prepare(
    data: Any,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None = None,
    reference: Any = None,
    log: bool = False,
    time_step: Any = None,
) -> SeriesData:
    if isinstance(data, Mapping):
        data = pd.DataFrame(data)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a DataFrame with one row per measurement, not a {type(data).__name__}."
        )
    if len(data) == 0:
        raise InputError("The table is empty. It needs one row per measurement.")
    names = {"time": time, "value": value, "group": group} | ({} if subject is None else {"subject": subject})
    columns = {argument: find_column(data, name, argument) for argument, name in names.items()}
    if len(set(names.values())) < len(names):
        raise InputError(f"{', '.join(names)} must be different columns, not {listing(names.values())}.")
    values = _values(columns["value"], log)
    times = as_times(columns["time"])
    codes, labels = as_groups(columns["group"], reference)
    ids = (
        np.zeros(len(data), dtype=int) if subject is None else pd.factorize(columns["subject"], sort=True)[0]
    )
    placed = (codes >= 0) & times.notna()
    complete = placed & (ids >= 0) & ~np.isnan(values)
    _check_groups(codes[complete], labels, names)
    if np.ptp(values[complete]) == 0:
        raise InputError(f"{value!r} is constant. Choose a column that varies.")
    # IDs often restart in each group, so a subject is a group and an ID.
    subjects = np.unique((codes * (ids.max() + 1) + ids)[complete], return_inverse=True)[1]

    # A row without a value still shows that its time belongs to the series.
    times, kept, notes = times[placed], complete[placed], []
    if time_step is None and subject is not None:
        time_step = usual_step(times[kept], subjects)
    if time_step is not None and time_step != 0:
        exact = times.nunique()
        times, step = rounded(times, time_step)
        notes.append(
            f"The {exact:,} different times were rounded to a grid with a step of {step}. time_step= sets it."
        )
    if (n_times := times[kept].nunique()) < 3:
        raise InputError(
            f"{time!r} has values at only {n_times} of its times. A series needs at least 3 times."
        )
    grid, positions = make_grid(times, time)
    order = np.lexsort((values[complete], subjects, positions[kept]))
    return SeriesData(
        grid=grid,
        position=positions[kept][order],
        group=codes[complete][order],
        subject=None if subject is None else subjects[order],
        value=values[complete][order],
        log=bool(log),
        labels=(str(labels[0]), str(labels[1])),
        names={argument: str(name) for argument, name in names.items()},
        n_missing=int(len(data) - complete.sum()),
        notes=(*notes, *filter(None, [grid.note])),
    )


def _values(column: pd.Series, log: bool) -> np.ndarray:
    values = as_numbers(column)
    if log and (values <= 0).any():
        raise InputError(
            f"log=True needs positive values, but {column.name!r} has {first_offender(column, values <= 0)}."
        )
    return np.log(values) if log else values


def _check_groups(codes: np.ndarray, labels: list[Any], names: Mapping[str, Hashable]) -> None:
    if len(codes) == 0:
        raise InputError(
            f"No row is complete: each lacks one of {listing(names.values())}. Check the columns."
        )
    if len(labels) != 2:
        found = "only one group" if len(labels) == 1 else f"{len(labels):,} groups"
        remedy = (
            "Add the rows of the other." if len(labels) == 1 else "Keep the rows of two, or mend the labels."
        )
        raise InputError(f"{names['group']!r} has {found} ({listing(labels)}), and two are needed. {remedy}")
    if (empty := np.bincount(codes, minlength=2) == 0).any():
        raise InputError(
            f"Group {labels[empty.argmax()]!r} has no row with a time and a value. Two groups are needed."
        )
