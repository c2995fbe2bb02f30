"""What a scheme hands to a statistic."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.random_kernels import tally_units

if TYPE_CHECKING:
    from bayesresample.resampling.statistics.base import Statistic

_BLOCK_BYTES = 2**21


@dataclass(frozen=True, eq=False)
class Draw:
    """One group's share of a block of replicates: a weight on each unit of a pool, or a list of units.

    A count takes one byte. For a unit to come up 256 times is less likely than 1 in 10**500.
    """

    pool: Pool
    chosen: np.ndarray  # weights (replicate, unit), or units (replicate, slot); one row serves all replicates
    listed: bool = False  # whether they are units
    observation: float = 1.0  # the weight of one observation: 0 under Dirichlet weights

    @classmethod
    def whole(cls, pool: Pool) -> "Draw":
        """Every unit once."""
        return cls(pool, np.ones((1, pool.n_units), dtype=np.uint8))

    def __len__(self) -> int:
        return max([len(self.chosen), *(len(column) for column in self.pool.columns if column.ndim == 2)])

    @property
    def weights(self) -> np.ndarray:
        if not self.listed:
            return self.chosen
        counts = np.zeros((len(self.chosen), self.pool.n_units), dtype=np.uint8)
        tally_units(self.chosen, counts)
        return counts

    def gather(self, columns: tuple[int, ...]) -> list[np.ndarray | list[np.ndarray]]:
        """Fresh copies of each column's rows: (replicate, row), or a list where the lengths differ."""
        values = [self.pool.columns[column] for column in columns]
        if self.pool.is_made:
            return [np.array(np.broadcast_to(column, (len(self), self.pool.n_rows))) for column in values]
        units = self.chosen
        if not self.listed:
            units = (np.flatnonzero(self.weights) % self.pool.n_units).reshape(len(self), -1)
        if self.pool.offsets is None:
            return [column.take(units) for column in values]
        starts = self.pool.offsets[units].ravel()
        sizes = np.diff(self.pool.offsets)[units].ravel()
        ends = np.cumsum(sizes)
        rows = np.repeat(starts - ends + sizes, sizes) + np.arange(ends[-1])
        cuts = ends[units.shape[1] - 1 :: units.shape[1]]
        if (np.diff(cuts) == cuts[0]).all():
            return [column.take(rows).reshape(len(units), -1) for column in values]
        return [np.split(column.take(rows), cuts[:-1]) for column in values]


class Plan(ABC):
    """A fixed sequence of replicates, any block of which can be made on its own. It knows no statistic."""

    # Set where blocks take their numbers from a NumPy generator each, so that their size must not vary.
    fixed_blocks = False
    # Cleared where making a block calls the user's own code.
    thread_safe = True
    # Set where units are resampled as the jackknife treats them.
    resamples_units = False
    # Of one replicate.
    bytes_per_row: float = 1

    def __init__(self, design: Design, total: int) -> None:
        self.design, self.total = design, total

    @abstractmethod
    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        """One draw for each group. ``gathered`` says that the statistic wants rows rather than weights."""

    def blocks(self, gathered: bool, statistic: "Statistic") -> list[slice]:
        """Blocks that fit the processor's cache, yet are long enough to hide Python's share of the work.

        A function that is not vectorized may be slow, so it gets short blocks, which workers can share.
        """
        rows, cost = self.design.n_rows, statistic.cost
        if self.fixed_blocks:
            return spans(self.total, min(2**17 // rows, 2500 if self.thread_safe else 250))
        if gathered:
            return spans(self.total, min(2**17 // rows, 2500 if statistic.vectorized else 250))
        quarter = -(-self.total // 4)
        length = min(
            max(int(_BLOCK_BYTES / (rows * self.bytes_per_row + statistic.scratch)), 4),
            max(quarter, 2**19 // (rows * cost)),
            20_000,
        )
        return spans(self.total, min(length, 2**28 // (rows * cost)))
