"""A study's data and design, as plain arrays.

A *unit* is what is independent and gets resampled: a row, a pair or a cluster. A *pool* holds the rows
that one group's resamples are drawn from. A row with a frequency stands for that many units or, inside a
cluster, for that many of the cluster's rows.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesresample.errors import InputError

MOST_ROWS = 50_000_000  # at up to 170 bytes each


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows in order of unit, and units in order of stratum."""

    columns: tuple[np.ndarray, ...]  # each (row,), or (replicate, row) where a scheme made the values
    offsets: np.ndarray | None  # the first row of each unit, then the end; None if rows are units
    strata: np.ndarray  # the first unit of each stratum, then the end
    counts: np.ndarray | None = None  # how many identical units each one stands for
    weights: np.ndarray | None = None  # of each row, where one observation weighs 1 on average
    expansion: float | None = None  # under sampling weights, the population that a weight of 1 stands for
    prepared: dict[Any, Any] = field(default_factory=dict)  # what statistics work out once, such as an order

    @property
    def n_rows(self) -> int:
        return self.columns[0].shape[-1]

    @property
    def n_units(self) -> int:
        return int(self.strata[-1])

    @cached_property
    def sizes(self) -> np.ndarray:
        """Of the strata, in units, with the identical ones counted."""
        return np.diff(self.strata) if self.counts is None else np.add.reduceat(self.counts, self.strata[:-1])

    @property
    def size(self) -> int:
        return round(self.sizes.sum())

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
        return replace(self, columns=columns, prepared={})


def is_binary(column: np.ndarray) -> bool:
    return column.dtype.kind in "fb" and bool(((column == 0) | (column == 1)).all())


def mean_weight(weights: np.ndarray, frequency: np.ndarray | None) -> float:
    """Of the rows that have any. The others lie outside what is estimated, and are no observations of it."""
    total, count = (np.average(own, weights=frequency) for own in (weights, weights > 0))
    return float(total / count) if count else 1.0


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
    weights: np.ndarray | None = None  # sampling weights
    frequency: np.ndarray | None = None  # whole numbers from 1 up, as floats
    levels: tuple[tuple[Any, ...] | None, ...] = ()  # of each column that is a Categorical
    ordered: tuple[bool, ...] = ()  # for each column, whether those levels have an order
    domains: bool = False  # the groups are parts of one sample, whose sizes vary between resamples
    wide: bool = False  # the groups were columns, so that each pair is one of the user's rows
    ids: tuple[int, ...] = ()  # which columns, or columns of the frame, hold the IDs of clusters or pairs
    group_name: str = "group"  # of the column that the groups came from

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
        """Whether there are no clusters, strata or sampling weights."""
        return not self.clustered and self.stratum is None and self.weights is None

    @property
    def unit_name(self) -> str:
        return (
            "cluster"
            if self.clustered
            else "pair"
            if (self.paired or self.source) and not self.wide
            else "row"
        )

    @cached_property
    def group_rows(self) -> list[np.ndarray]:
        if self.group is None:
            return [np.arange(self.n_rows)]
        order = np.argsort(self.group, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self.group))[:-1])

    @cached_property
    def crossed(self) -> bool:
        """Whether some unit has rows in several groups, so that the groups are resampled together."""
        if self.unit is None or self.group is None:
            return False
        return self.domains or bool(((np.diff(self.unit) == 0) & (np.diff(self.group) != 0)).any())

    @cached_property
    def blocks(self) -> list[list[int]]:
        """The groups, gathered into sets that are resampled independently of each other."""
        groups = list(range(self.n_groups))
        return [groups] if self.crossed else [[group] for group in groups]

    def units_of(self, rows: np.ndarray) -> np.ndarray:
        """The codes of the units of the pool that holds these rows."""
        if self.unit is None:
            return rows
        codes = self.unit if self.crossed else self.unit[rows]
        return codes[run_bounds(codes)[:-1]]

    def pool(self, rows: Any = slice(None)) -> Pool:
        """Of some rows, given as an index. The positive sampling weights are scaled to a mean of 1."""
        columns = tuple(column[rows] for column in self.columns)
        n_units, offsets, first_rows = len(columns[0]), None, rows
        if self.unit is not None:
            units = self.units_of(rows)
            offsets = np.append(np.searchsorted(self.unit[rows], units), n_units)
            offsets = None if (np.diff(offsets) == 1).all() else offsets
            n_units, first_rows = len(units), np.searchsorted(self.unit, units)
        strata = np.array([0, n_units]) if self.stratum is None else run_bounds(self.stratum[first_rows])
        frequency = None if self.frequency is None else self.frequency[rows]
        counts = None if self.frequency is None or self.clustered else self.frequency[first_rows]
        weights, expansion = frequency if self.clustered else None, None
        if self.weights is not None:
            expansion = mean_weight(self.weights[rows], frequency)
            weights = self.weights[rows] / expansion * (1 if weights is None else weights)
        return Pool(columns, offsets, strata, counts, weights, expansion)

    @cached_property
    def pools(self) -> list[Pool]:
        if self.group is None:
            return [self.pool()]
        if self.n_groups <= 4:  # A mask takes an eighth of the memory of row numbers.
            return [self.pool(self.group == group) for group in range(self.n_groups)]
        return [self.pool(rows) for rows in self.group_rows]

    @cached_property
    def layouts(self) -> list[Pool]:
        """One pool of each block. The others in it have the same units and strata."""
        return [self.pools[block[0]] for block in self.blocks]

    @cached_property
    def stratum_sizes(self) -> np.ndarray:
        """In units, over all the layouts."""
        return np.concatenate([pool.sizes for pool in self.layouts])

    def taking(self, rows: np.ndarray, **changes: Any) -> "Design":
        """These rows, in this order. The caller sees to it that the units stay in order, without gaps."""
        by_row = {name: getattr(self, name) for name in ("group", "unit", "stratum", "weights", "frequency")}
        taken = {name: values[rows] for name, values in by_row.items() if values is not None}
        taken["columns"] = tuple(column[rows] for column in self.columns)
        return replace(self, **taken | changes)

    def expanded(self) -> "Design":
        """With each row as often as its frequency says."""
        if self.frequency is None:
            return self
        if (total := self.frequency.sum()) > MOST_ROWS:
            raise InputError(
                f"This needs every row that frequency= stands for, and {total:,.0f} are past the limit of "
                f"{MOST_ROWS:,}. Use a built-in statistic, or give your function a weights parameter."
            )
        rows = np.repeat(np.arange(self.n_rows), self.frequency.astype(np.intp))
        if self.clustered:
            return self.taking(rows, frequency=None)
        unit = None
        if self.unit is not None:
            copy = np.arange(len(rows)) - np.searchsorted(rows, rows)
            order = np.lexsort((copy, self.unit[rows]))
            rows, unit = (
                rows[order],
                np.unique((self.unit[rows] * len(rows) + copy)[order], return_inverse=True)[1],
            )
        return self.taking(rows, unit=unit, frequency=None, arrival=None, unit_labels=None)

    def _one_row_per_pair(self, columns: list[np.ndarray], names: list[str]) -> "Design":
        plain = {"group": None, "labels": ("",), "paired": False, "ids": (), "levels": (), "ordered": ()}
        first = self.taking(self.group_rows[0], **plain, source=self, domains=False)
        return replace(
            first, columns=tuple(columns), names=tuple(names), unit=first.unit if self.clustered else None
        )

    def columns_as_groups(self) -> "Design":
        """The first column beside each of the others, which become matched groups."""
        first, *others = self.columns
        rows, group = np.divmod(np.arange(self.n_rows * len(others)), len(others))
        columns = (first[rows], np.stack(others, axis=1).ravel())
        unit = rows if self.unit is None else self.unit[rows]
        named = {"labels": self.names[1:], "names": (self.names[0], ""), "levels": (), "ordered": ()}
        return self.taking(rows, columns=columns, group=group, unit=unit, paired=True, wide=True, **named)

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
        return self.taking(
            rows,
            group=(self.group[rows] == second).astype(np.intp),
            labels=(self.labels[first], self.labels[second]),
            unit=None if self.unit is None else np.unique(self.unit[rows], return_inverse=True)[1],
            arrival=None,
            unit_labels=None,
        )

    def describe(self) -> str:
        """The sizes, for a result's heading."""
        *others, last = (f"{layout.size:,}" for layout in self.layouts)
        sizes = f"{', '.join(others)} and {last}" if 0 < len(others) < 6 else last
        if len(others) >= 6:
            sizes = f"{len(self.layouts)} groups of {sum(layout.size for layout in self.layouts):,}"
        strata = "" if self.stratum is None else f" in {len(run_bounds(self.stratum)) - 1:,} strata"
        return f"{sizes} {'weighted ' * (self.weights is not None)}{self.unit_name}s{strata}"


class Counted(NamedTuple):
    """A column, with how often each value occurs if that is not once."""

    values: np.ndarray
    counts: np.ndarray | None

    @property
    def size(self) -> int:
        return len(self.values) if self.counts is None else round(self.counts.sum())

    def mean(self, values: np.ndarray | None = None) -> float:
        """Of the values, or of others in their place."""
        return float(np.average(self.values if values is None else values, weights=self.counts))

    @property
    def variance(self) -> float:
        return self.mean((self.values - self.mean()) ** 2) * self.size / (self.size - 1)
