"""What a scheme hands to a statistic."""

from dataclasses import dataclass

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.core.random_kernels import tally_units


@dataclass(frozen=True, eq=False)
class Draw:
    """One group's share of a block of replicates: a weight on each unit of a pool, or a list of units.

    A count takes one byte, unless the pool has frequencies. For a unit to come up 256 times is less likely
    than 1 in 10**500.
    """

    pool: Pool
    chosen: np.ndarray  # weights (replicate, unit), or units (replicate, slot); one row serves all replicates
    listed: bool = False  # whether they are units
    observation: float = 1.0  # the weight of one observation: 0 under Dirichlet weights
    rest: bool = False  # whether it is all the units but those listed

    @classmethod
    def whole(cls, pool: Pool) -> "Draw":
        """Every unit once, or as often as it occurs."""
        return cls(pool, np.ones((1, pool.n_units), np.uint8) if pool.counts is None else pool.counts[None])

    def __len__(self) -> int:
        return max([len(self.chosen), *(len(column) for column in self.pool.columns if column.ndim == 2)])

    @property
    def weights(self) -> np.ndarray:
        if not self.listed:
            return self.chosen
        counts = np.zeros((len(self.chosen), self.pool.n_units), dtype=np.uint8)
        tally_units(self.chosen, counts)
        return 1 - counts if self.rest else counts

    @property
    def is_sparse(self) -> bool:
        """Whether it lists so few of the pool's units that a weight for each would be a waste."""
        return self.listed and 8 * self.chosen.shape[1] <= self.pool.n_units

    def for_ranks(self) -> "Draw":
        """With each row's own weight multiplied in, or with only the rows that a sparse list names."""
        pool = self.pool
        if pool.weights is not None:
            if "by row" not in pool.prepared:
                pool.prepared["by row"] = Pool(pool.columns, None, np.array([0, pool.n_rows]))
            by_row = self.weights if pool.offsets is None else self.weights.take(pool.unit_of_row, axis=1)
            # Sampling weights count no observations, so a quantile has none to interpolate between.
            observation = 0.0 if pool.expansion else self.observation
            return Draw(pool.prepared["by row"], by_row * pool.weights, observation=observation)
        if not self.is_sparse or pool.offsets is not None:
            return self
        columns = tuple(column.take(self.chosen) for column in pool.columns)
        return Draw.whole(Pool(columns, None, np.array([0, self.chosen.shape[1]])))

    def rows(self) -> np.ndarray | list[np.ndarray]:
        """The pool's rows in each replicate: (replicate, row), or a list where the lengths differ."""
        units = self.chosen
        if not self.listed:
            units = (np.flatnonzero(self.weights) % self.pool.n_units).reshape(len(self), -1)
        if self.pool.offsets is None:
            return units
        starts = self.pool.offsets[units].ravel()
        sizes = np.diff(self.pool.offsets)[units].ravel()
        ends = np.cumsum(sizes)
        rows = np.repeat(starts - ends + sizes, sizes) + np.arange(ends[-1])
        cuts = ends[units.shape[1] - 1 :: units.shape[1]]
        return rows.reshape(len(units), -1) if (np.diff(cuts) == cuts[0]).all() else np.split(rows, cuts[:-1])

    def gather(self, columns: tuple[int, ...]) -> list[np.ndarray | list[np.ndarray]]:
        """Fresh copies of each column's values, shaped as the `rows` are."""
        values = [self.pool.columns[column] for column in columns]
        if self.pool.is_made:
            return [np.array(np.broadcast_to(column, (len(self), self.pool.n_rows))) for column in values]
        rows = self.rows()
        return [list(map(own.take, rows)) if isinstance(rows, list) else own.take(rows) for own in values]
