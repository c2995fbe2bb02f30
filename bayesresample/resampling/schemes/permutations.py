"""What a permutation test rearranges: group labels, signs, one column against another, or the order."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from bayesresample.core.design import Design, Pool, run_bounds
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.base import Statistic

# Past this many groups, each gets a list of its units, as a mask for each would take groups times units.
_MOST_MASKS = 24
# From the labels of the units and the bounds of the strata.
Arrange = Callable[[np.ndarray, np.ndarray], Arrangements]


class Permutation(Plan):
    """``count`` is how many arrangements there are, and ``exact`` says whether the plan lists them all."""

    def __init__(self, design: Design, total: int, count: float, exact: bool) -> None:
        super().__init__(design, total)
        self.count, self.exact = count, exact

    @property
    @abstractmethod
    def as_seen(self) -> list[Draw]:
        """The data themselves, as one more arrangement. A statistic rounds on it as it does on the others."""


class OfLabels(Permutation):
    def __init__(self, design: Design, labels: np.ndarray, strata: np.ndarray, arrange: Arrange) -> None:
        self.labels = labels
        self.arrangements = found = arrange(labels, strata)
        super().__init__(design, found.total, found.count, found.exact)

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        return self.arranged(self.arrangements.block(block))

    @property
    def as_seen(self) -> list[Draw]:
        return self.arranged(self.labels[None])

    @abstractmethod
    def arranged(self, labels: np.ndarray) -> list[Draw]:
        """The draws for labels shaped (replicate, unit)."""


def pooled(design: Design) -> tuple[Pool, np.ndarray]:
    """All the groups in one pool, and the group of each unit."""
    assert design.group is not None
    if design.crossed:
        raise InputError(
            "A cluster has rows in several groups, so it cannot be moved between them. If the groups were "
            "assigned within each cluster, pass it as strata=. If the IDs restart in each group, make them "
            "different."
        )
    pool = design.pool()
    groups = design.group if pool.offsets is None else design.group[pool.offsets[:-1]]
    return pool, groups.astype(np.min_scalar_type(design.n_groups))


class Regroup(OfLabels):
    """Deals the units of a pool out to the groups. Only the first ``n_groups`` labels are used."""

    def __init__(self, design: Design, pool: Pool, labels: np.ndarray, arrange: Arrange) -> None:
        super().__init__(design, labels, pool.strata, arrange)
        self.pool = pool
        self.bytes_per_row = (1 + design.n_groups) * pool.n_units / design.n_rows
        if design.n_groups > _MOST_MASKS:
            self.shortest_block = min(2**22 // pool.n_units, 1000)

    def arranged(self, labels: np.ndarray) -> list[Draw]:
        if self.design.n_groups > _MOST_MASKS:
            lists = np.split(
                np.argsort(labels, kind="stable"), np.cumsum(np.bincount(self.labels))[:-1], axis=1
            )
            return [Draw(self.pool, np.ascontiguousarray(units), listed=True) for units in lists]
        return [Draw(self.pool, (labels == group).view(np.uint8)) for group in range(self.design.n_groups)]


class FewAmongMany(Permutation):
    """Draws the units of the small groups only. The one large group is the rest, whose sums follow."""

    fixed_blocks = True

    def __init__(self, design: Design, total: int, seed: int) -> None:
        super().__init__(design, total, math.inf, exact=False)
        self.pool, labels = pooled(design)
        sizes = np.bincount(labels)
        self.seed, self.large, self.cuts = (
            seed,
            int(sizes.argmax()),
            np.delete(sizes, sizes.argmax()).cumsum()[:-1],
        )
        few = np.flatnonzero(labels != self.large)
        self.seen = few[np.argsort(labels[few], kind="stable")]

    def blocks(self, gathered: bool, statistic: Statistic) -> list[slice]:
        return spans(self.total, 2**26 // self.pool.n_units)

    def _dealt(self, units: np.ndarray) -> list[Draw]:
        draws = [Draw(self.pool, own.copy(), listed=True) for own in np.split(units, self.cuts, axis=1)]
        draws.insert(self.large, Draw(self.pool, units, listed=True, rest=True))
        return draws

    @property
    def as_seen(self) -> list[Draw]:
        return self._dealt(self.seen[None])

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng, n_units = child_generator(self.seed, Purpose.PERMUTATIONS, block.start), self.pool.n_units
        replicates = range(block.start, block.stop)
        return self._dealt(np.array([rng.choice(n_units, len(self.seen), replace=False) for _ in replicates]))


def between_groups(design: Design, arrange: Arrange) -> Regroup:
    return Regroup(design, *pooled(design), arrange)


def within_pairs(design: Design, arrange: Arrange) -> Regroup:
    """Exchanges the members of each pair, for a whole cluster at once. They stay matched by position."""
    assert design.unit is not None and design.group is not None
    member = design.unit * design.n_groups + design.group
    order = np.argsort(member, kind="stable")
    apart = design.taking(order, unit=member[order], stratum=design.unit[order])
    return Regroup(design, *pooled(apart), arrange)


def with_mirror_image(design: Design) -> Design:
    """Each unit, paired with one of the opposite signs."""
    if not design.is_numeric:
        raise InputError("Flipping signs needs numbers. Name a numeric column with value=.")
    rows, group = np.divmod(np.arange(2 * design.n_rows), 2)
    columns = tuple(np.stack([column, 0.0 - column], axis=1).ravel() for column in design.columns)
    unit = rows if design.unit is None else design.unit[rows]
    return design.taking(rows, columns=columns, group=group, labels=("seen", "mirrored"), unit=unit)


def sign_flips(mirrored: Design, arrange: Arrange) -> Regroup:
    """Keeps either each unit or its mirror image."""
    plan = within_pairs(mirrored, arrange)
    plan.design = mirrored.taking(mirrored.group_rows[0], group=None, labels=("",))
    return plan


class Reorder(OfLabels):
    """Moves the rows of some columns, within strata, while the others stay in place."""

    bytes_per_row = 8

    def __init__(self, design: Design, moved: range, arrange: Arrange) -> None:
        if design.n_groups > 1:
            raise InputError("This test takes one sample. To shuffle within groups, pass them as strata=.")
        self.pool, self.moved = design.pools[0], moved
        self.size = self._rows_per_unit()
        super().__init__(design, np.arange(self.pool.n_units, dtype=np.int32), self.pool.strata, arrange)

    def _rows_per_unit(self) -> int:
        """Whole clusters trade places if they are equally large, or if what moves is constant within each."""
        pool = self.pool
        if pool.offsets is None:
            return 1
        if len(run_bounds(sizes := np.diff(pool.offsets))) == 2:
            return int(sizes[0])
        for moved in (self.moved, range(1)) if len(self.moved) < len(pool.columns) else ():
            if all((pool.columns[k] == pool.columns[k][pool.offsets[pool.unit_of_row]]).all() for k in moved):
                self.moved = moved
                return 0
        raise InputError(
            "Clusters of different sizes cannot trade places unless a column is constant within each. "
            "Test the clusters' means, or shuffle within clusters by passing them as strata=."
        )

    def arranged(self, labels: np.ndarray) -> list[Draw]:
        pool, rows = self.pool, labels
        if pool.offsets is not None:
            within = np.arange(pool.n_rows) % self.size if self.size else 0
            rows = pool.offsets[labels][:, pool.unit_of_row] + within
        columns = (own.take(rows) if k in self.moved else own for k, own in enumerate(pool.columns))
        return [Draw.whole(pool.with_columns(*columns))]
