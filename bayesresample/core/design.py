"""A study's data and design, as plain arrays.

A *unit* is what is independent and gets resampled: a row, a pair or a cluster. A *pool* holds the rows
that one group's resamples are drawn from.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows in order of unit, and units in order of stratum."""

    columns: tuple[np.ndarray, ...]  # each (row,), or (replicate, row) where a scheme made the values
    offsets: np.ndarray | None  # the first row of each unit, then the end; None if rows are units
    strata: np.ndarray  # the first unit of each stratum, then the end
    prepared: dict[Any, Any] = field(default_factory=dict)  # what statistics work out once, such as an order

    @property
    def n_rows(self) -> int:
        return self.columns[0].shape[-1]

    @property
    def n_units(self) -> int:
        return int(self.strata[-1])

    @property
    def is_made(self) -> bool:
        return any(column.ndim == 2 for column in self.columns)

    @cached_property
    def unit_of_row(self) -> np.ndarray:
        units = np.arange(self.n_units, dtype=np.uint32)
        return units if self.offsets is None else np.repeat(units, np.diff(self.offsets))

    def unit_totals(self, values: np.ndarray) -> np.ndarray:
        """Sums over each unit's rows, along the last axis."""
        if self.offsets is None:
            return values
        filled = np.diff(self.offsets) > 0
        totals = np.zeros((*values.shape[:-1], self.n_units))
        totals[..., filled] = np.add.reduceat(values, self.offsets[:-1][filled], axis=-1)
        return totals

    def with_columns(self, *columns: np.ndarray) -> "Pool":
        return Pool(columns, self.offsets, self.strata)


def is_binary(column: np.ndarray) -> bool:
    return column.dtype.kind in "fb" and bool(((column == 0) | (column == 1)).all())


def run_bounds(codes: np.ndarray) -> np.ndarray:
    """Where each run of equal codes begins, then the end."""
    return np.concatenate([[0], np.flatnonzero(codes[1:] != codes[:-1]) + 1, [len(codes)]])


@dataclass(frozen=True, eq=False)
class Design:
    """Complete rows, sorted by stratum and unit but otherwise in the order they came."""

    columns: tuple[np.ndarray, ...]
    names: tuple[str, ...]  # of the columns; "" where there is none
    group: np.ndarray | None = None  # a code for each row; 0 is the reference
    labels: tuple[str, ...] = ("",)  # of the groups
    unit: np.ndarray | None = None  # ascending codes from 0; None if rows are units
    stratum: np.ndarray | None = None  # ascending codes
    paired: bool = False  # the k-th rows of the groups belong together
    clustered: bool = False
    frame: Any = None  # a DataFrame for callables. The one column then holds its row numbers
    arrival: np.ndarray | None = None  # each unit's place in the user's order
    unit_labels: Any = None  # in the user's order
    source: "Design | None" = None  # the matched groups that these columns were made from
    notes: tuple[str, ...] = ()
    ids: tuple[int, ...] = ()  # which columns, or columns of the frame, hold the IDs of clusters or pairs

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])

    @property
    def n_groups(self) -> int:
        return len(self.labels)

    @property
    def is_numeric(self) -> bool:
        return self.frame is None and all(column.dtype.kind in "fb" for column in self.columns)

    @property
    def is_plain(self) -> bool:
        """Whether there are neither clusters nor strata."""
        return not self.clustered and self.stratum is None

    @property
    def unit_name(self) -> str:
        return "cluster" if self.clustered else "pair" if self.paired or self.source else "row"

    @cached_property
    def group_rows(self) -> list[np.ndarray]:
        if self.group is None:
            return [np.arange(self.n_rows)]
        return np.split(np.argsort(self.group, kind="stable"), np.cumsum(np.bincount(self.group))[:-1])

    @cached_property
    def crossed(self) -> bool:
        """Whether some unit has rows in several groups, so that the groups are resampled together."""
        if self.unit is None or self.group is None:
            return False
        return bool(((np.diff(self.unit) == 0) & (np.diff(self.group) != 0)).any())

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The groups, gathered into sets that are resampled independently of each other."""
        groups = list(range(self.n_groups))
        return [groups] if self.crossed else [[group] for group in groups]

    def units_of(self, rows: np.ndarray) -> np.ndarray:
        """The codes of the units of the pool that holds these rows."""
        return rows if self.unit is None else np.unique(self.unit if self.crossed else self.unit[rows])

    def pool(self, rows: np.ndarray) -> Pool:
        units, offsets, first_rows = self.units_of(rows), None, rows
        if self.unit is not None:
            offsets = np.append(np.searchsorted(self.unit[rows], units), len(rows))
            offsets = None if (np.diff(offsets) == 1).all() else offsets
            first_rows = np.searchsorted(self.unit, units)
        strata = np.array([0, len(units)]) if self.stratum is None else run_bounds(self.stratum[first_rows])
        return Pool(tuple(column[rows] for column in self.columns), offsets, strata)

    @cached_property
    def pools(self) -> list[Pool]:
        return [self.pool(rows) for rows in self.group_rows]

    @cached_property
    def layouts(self) -> list[Pool]:
        """One pool of each block. The others in it have the same units and strata."""
        return [self.pools[block[0]] for block in self.blocks]

    @cached_property
    def stratum_sizes(self) -> np.ndarray:
        """In units, over all the layouts."""
        return np.concatenate([pool.strata[1:] - pool.strata[:-1] for pool in self.layouts])

    def _one_row_per_pair(self, columns: list[np.ndarray], names: list[str]) -> "Design":
        rows = self.group_rows[0]
        return replace(
            self,
            columns=tuple(columns),
            names=tuple(names),
            group=None,
            labels=("",),
            unit=self.unit[rows] if self.clustered and self.unit is not None else None,
            stratum=None if self.stratum is None else self.stratum[rows],
            paired=False,
            source=self,
            ids=(),
        )

    def differences(self) -> "Design":
        """Matched groups as one sample: each group less the reference."""
        (first, *others), (reference, *labels) = self.group_rows, self.labels
        columns = [column.astype(float) for column in self.columns]
        return self._one_row_per_pair(
            [column[rows] - column[first] for column in columns for rows in others],
            [f"{name}: " * bool(name) + f"{label} - {reference}" for name in self.names for label in labels],
        )

    def side_by_side(self) -> "Design":
        """Matched groups as the columns of one sample."""
        return self._one_row_per_pair([self.columns[0][rows] for rows in self.group_rows], list(self.labels))

    def of_groups(self, first: int, second: int) -> "Design":
        """Two of the groups on their own."""
        assert self.group is not None
        rows = np.flatnonzero((self.group == first) | (self.group == second))
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            group=(self.group[rows] == second).astype(np.intp),
            labels=(self.labels[first], self.labels[second]),
            unit=None if self.unit is None else np.unique(self.unit[rows], return_inverse=True)[1],
            stratum=None if self.stratum is None else self.stratum[rows],
            arrival=None,
            unit_labels=None,
        )

    def describe(self) -> str:
        """The sizes, for a result's heading."""
        *others, last = (f"{layout.n_units:,}" for layout in self.layouts)
        sizes = f"{', '.join(others)} and {last}" if 0 < len(others) < 6 else last
        if len(others) >= 6:
            sizes = f"{len(self.layouts)} groups of {sum(layout.n_units for layout in self.layouts):,}"
        strata = "" if self.stratum is None else f" in {len(self.stratum_sizes):,} strata"
        return f"{sizes} {self.unit_name}s{strata}"
