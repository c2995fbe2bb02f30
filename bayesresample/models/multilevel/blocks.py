"""Which effects are integrated out together, and where their equations have entries.

Nested groupings give no fill in Cholesky's factor, so they always share a block, as do small crossed ones.
Large crossed groupings take turns, each with the coefficients and whatever else is cheap beside it. That is
the collapsed Gibbs sampler of Papaspiliopoulos, Roberts and Zanella (2020), whose cost is linear in the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesresample.models.multilevel import kernels
from bayesresample.models.multilevel.target import Target


@dataclass(frozen=True, eq=False)
class Block:
    """Some parts of a target's effects, eliminated in this order. Any coefficients come last."""

    target: Target
    parts: tuple[int, ...]

    def _codes(self, part: int) -> tuple[np.ndarray, int]:
        """Each row's level, and the columns of one level."""
        if part == len(self.target.groupings):
            return np.zeros(len(self.target.y), np.intp), self.target.x.shape[1]
        return self.target.groupings[part].codes, self.target.groupings[part].width

    @cached_property
    def _units(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each tier, the unit of each level and of each row."""
        found: list[tuple[np.ndarray, np.ndarray]] = []
        for part in self.parts:
            codes = self._codes(part)[0]
            units = np.arange(codes.max() + 1)
            if found and len(units) > 1:
                below = len(units) + found[-1][1]
                links = sparse.coo_array((np.ones(len(codes)), (codes, below)), (below.max() + 1,) * 2)
                units = connected_components(links, directed=False)[1][: len(units)]
            found.append((units, units[codes]))
        return found

    @cached_property
    def effects(self) -> np.ndarray:
        """The place of each column among the target's effects."""
        places = []
        for part, (units, _) in zip(self.parts, self._units, strict=True):
            own = self.target.parts[part]
            places.append(
                np.arange(own.start, own.stop).reshape(len(units), -1)[np.argsort(units, kind="stable")]
            )
        return np.concatenate(places, axis=None)

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return self.target.matrix[:, self.effects]

    @cached_property
    def _unit_bounds(self) -> np.ndarray:
        sizes = [
            np.bincount(own[0]) * self._codes(part)[1]
            for part, own in zip(self.parts, self._units, strict=True)
        ]
        return np.concatenate([[0], *sizes]).cumsum()

    @cached_property
    def _tier_units(self) -> np.ndarray:
        return np.cumsum([0, *(units.max() + 1 for units, _ in self._units)])

    @cached_property
    def unit_of_row(self) -> np.ndarray:
        """(tier, row)"""
        return (np.stack([own[1] for own in self._units]) + self._tier_units[:-1, None]).astype(np.uint32)

    @cached_property
    def _pattern(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A column of L has an entry for each later column that shares a row of data with its unit.

        Returns each unit's list of those in turn, and where each column's share of them starts and ends.
        """
        (n_tiers, n_rows), w, bounds = self.unit_of_row.shape, self.matrix, self._unit_bounds
        stored = sparse.csr_array((np.ones(w.nnz, bool), w.indices, w.indptr), w.shape)
        starts = np.arange(0, n_rows * n_tiers + 1, n_tiers)
        members = sparse.csr_array((np.ones(n_rows * n_tiers, bool), self.unit_of_row.T.ravel(), starts))
        shared = members.T.tocsr() @ stored
        shared.sort_indices()
        unit = np.repeat(np.arange(shared.shape[0]), np.diff(shared.indptr))
        is_later = shared.indices >= bounds[unit]
        lengths, sizes = np.bincount(unit[is_later]), np.diff(bounds)
        ends = lengths.cumsum()
        firsts = np.repeat(ends - lengths - bounds[:-1], sizes) + np.arange(bounds[-1])
        return shared.indices[is_later], firsts, np.repeat(ends, sizes)

    @cached_property
    def cost(self) -> float:
        """Of one factorisation, in multiplications. A column costs some whatever its length."""
        _, firsts, ends = self._pattern
        return float(((ends - firsts) ** 2 / 2 + 20).sum())

    @property
    def move_cost(self) -> float:
        """With the pass over the rows that a move needs unless the outcome is Gaussian."""
        return self.cost + (0 if self.target.family.is_linear else 10 * len(self.target.y))

    @cached_property
    def transposed(self) -> sparse.csr_array:
        return self.matrix.T.tocsr()

    @cached_property
    def layout(self) -> kernels.Layout:
        lists, firsts, ends = self._pattern
        starts = np.append(0, np.cumsum(ends - firsts))
        rows = lists[np.repeat(firsts - starts[:-1], ends - firsts) + np.arange(starts[-1])]
        n_sparse = len(self.effects) - self.target.n_dense * (len(self.target.groupings) in self.parts)
        places, entries = _in_slots(self.matrix[:, :n_sparse])
        triangles = [*(own.start for own in self.target.triangles), -1]
        return kernels.Layout(
            starts=starts.astype(np.uint32),
            rows=rows.astype(np.uint32),
            tier_bounds=self._unit_bounds[self._tier_units],
            widths=np.array([self._codes(part)[1] for part in self.parts]),
            triangles=np.array([triangles[part] for part in self.parts]),
            tier_units=self._tier_units,
            unit_bounds=self._unit_bounds.astype(np.uint32),
            unit_of_row=self.unit_of_row,
            places=places,
            entries=entries,
            dense=np.ascontiguousarray(self.matrix[:, n_sparse:].toarray().T),
        )

    @cached_property
    def moved(self) -> np.ndarray:
        """The free scales of its groupings and of the family."""
        is_own = np.arange(len(self.target.is_free)) == len(self.target.is_free) - 1
        for part, triangle in enumerate(self.target.triangles):
            is_own[triangle] = part in self.parts
        return np.flatnonzero(is_own & self.target.is_free)

    def workspace(self) -> kernels.Workspace:
        target, n_columns = self.target, len(self.effects)
        n_rows = 0 if target.family.is_linear else len(target.y)
        return kernels.Workspace(
            x=np.zeros((2, len(self.moved))),
            point=np.zeros((2, len(target.is_free))),
            factor=np.zeros((2, len(self.layout.rows))),
            whitened=np.zeros((2, n_columns)),
            z=np.zeros((2, n_columns)),
            remainder=np.zeros((2, n_rows)),
            change=np.zeros(n_columns),
            eta=np.zeros(n_rows),
            log_ratios=np.zeros(self._tier_units[-1]),
            squares=np.zeros((3, *[max(own.width for own in target.groupings)] * 2)),
        )

    def gram(self, precision: np.ndarray) -> np.ndarray:
        """W' precision W, in the places of L."""
        w, layout = self.matrix, self.layout
        weighted = sparse.csr_array(
            (w.data * np.repeat(precision, np.diff(w.indptr)), w.indices, w.indptr), w.shape
        )
        products = self.transposed @ weighted
        products.sort_indices()
        return products[np.repeat(np.arange(w.shape[1]), np.diff(layout.starts)), layout.rows]


def _in_slots(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns and entries, (slot, row), padded with zeros."""
    sizes = np.diff(matrix.indptr)
    is_used = np.arange(sizes.max()) < sizes[:, None]
    places, entries = np.zeros(is_used.T.shape, np.uint32), np.zeros(is_used.T.shape)
    places.T[is_used], entries.T[is_used] = matrix.indices, matrix.data
    return places, entries


def by_size(target: Target, parts: Sequence[int]) -> tuple[int, ...]:
    """Groupings with more levels first, which puts nested ones before those that hold them."""
    return tuple(sorted(parts, key=lambda part: (-len(target.groupings[part].levels), part)))


def choose_blocks(target: Target, allowance: float) -> list[Block]:
    """Blocks that cover every grouping. Each may cost this much beyond a few times its first grouping."""

    def block_of(parts: Sequence[int]) -> Block:
        return Block(target, (*by_size(target, parts), len(target.groupings)))

    everything = by_size(target, range(len(target.groupings)))
    if (whole := block_of(everything)).cost <= allowance:
        return [whole]
    blocks: list[Block] = []
    for first in everything:
        if not any(first in block.parts for block in blocks):
            block = block_of([first])
            budget = allowance + 4 * block.cost
            for other in reversed(everything):
                if other != first and (wider := block_of([*block.parts[:-1], other])).cost <= budget:
                    block = wider
            blocks.append(block)
    return blocks
