"""From a long table to the rows that the model sees."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_groups, as_numbers, find_column
from bayesresample.core.times import as_times
from bayesresample.errors import InputError
from bayesresample.timeseries.grid import Grid, make_grid


@dataclass(frozen=True)
class SeriesData:
    """The complete rows, in an order that does not depend on the table's."""

    grid: Grid
    position: np.ndarray  # in the grid
    group: np.ndarray  # 0 for the reference, 1 for the other
    value: np.ndarray
    labels: tuple[str, str]
    names: Mapping[str, str]  # of the time, value and group columns
    n_missing: int

    @property
    def contrast(self) -> str:
        return f"{self.labels[1]} - {self.labels[0]}"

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


def prepare(data: Any, *, time: Hashable, value: Hashable, group: Hashable, reference: Any) -> SeriesData:
    if isinstance(data, Mapping):
        data = pd.DataFrame(data)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a DataFrame with one row per measurement, not a {type(data).__name__}."
        )
    if len(data) == 0:
        raise InputError("The table is empty. It needs one row per measurement.")
    names = {"time": time, "value": value, "group": group}
    columns = {argument: find_column(data, name, argument) for argument, name in names.items()}
    if len(set(names.values())) < 3:
        raise InputError(
            f"time, value and group must be three different columns, not {listing(names.values())}."
        )
    values, times = as_numbers(columns["value"]), as_times(columns["time"])
    codes, labels = as_groups(columns["group"], reference)
    placed = (codes >= 0) & times.notna()
    complete = placed & ~np.isnan(values)
    _check_groups(codes[complete], labels, names)
    if (n_times := times[complete].nunique()) < 3:
        raise InputError(
            f"{time!r} has values at only {n_times} of its times. A series needs at least 3 times."
        )
    if np.ptp(values[complete]) == 0:
        raise InputError(f"{value!r} is constant at {values[complete][0]:g}. Choose a column that varies.")

    # A row without a value still shows that its time belongs to the series.
    grid, positions = make_grid(times[placed], time)
    rows = (positions[complete[placed]], codes[complete], values[complete])
    order = np.lexsort(rows[::-1])
    return SeriesData(
        grid=grid,
        position=rows[0][order],
        group=rows[1][order],
        value=rows[2][order],
        labels=(str(labels[0]), str(labels[1])),
        names={argument: str(name) for argument, name in names.items()},
        n_missing=int(len(data) - complete.sum()),
    )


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
