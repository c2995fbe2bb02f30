"""What a scheme hands to a statistic."""

from dataclasses import dataclass

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.core.random_kernels import tally_units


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
