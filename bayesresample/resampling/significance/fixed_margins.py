"""Tables of counts with given margins: all of them, or a random sample.

A table is filled cell by cell. Of the rows that are still ``needed`` in its row, a cell takes some from
its ``own`` column and leaves the rest to ``later`` ones, so its count is hypergeometric. No table is held
whole: only its score, which is a sum over cells.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

# From counts, and their expectation, to each one's share of a statistic.
CellScores = Callable[[np.ndarray, np.ndarray], np.ndarray]


class _Filling:
    """Tables that are partly filled."""

    def __init__(self, margins: "Margins", count: int) -> None:
        self.margins = margins
        self.left = np.repeat(margins.columns[:, None], count, axis=1)
        self.scores = np.zeros(count)

    def free_cells(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The law of each cell that the margins leave open. The caller sets ``cell``, and may `branch`."""
        last_row, last_column = np.subtract(self.margins.expected.shape, 1)
        for i, total in enumerate(self.margins.rows):
            self.needed = np.full(len(self.scores), total)
            self.later = np.full(len(self.scores), self.margins.rows[i:].sum())
            for j in range(last_column + 1):
                self.cell = self.left[j] if i == last_row else self.needed
                if i < last_row and j < last_column:
                    self.later -= self.left[j]
                    yield self.left[j], self.later, self.needed
                self.scores += self.margins.score(i, j, self.cell)
                if i < last_row:
                    self.left[j] -= self.cell
                    self.needed -= self.cell

    def branch(self, parents: np.ndarray) -> None:
        self.left = self.left[:, parents]
        self.needed = self.needed[parents]
        self.later = self.later[parents]
        self.scores = self.scores[parents]


def _log_ways(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


@dataclass(frozen=True, eq=False)
class Margins:
    rows: np.ndarray
    columns: np.ndarray
    cell_scores: CellScores

    @classmethod
    def of(cls, table: np.ndarray, cell_scores: CellScores) -> "Margins":
        """Its shorter side is taken for the columns, whose totals each partial table must carry."""
        tall = table.T if table.shape[1] > table.shape[0] else table
        return cls(tall.sum(axis=1), tall.sum(axis=0), cell_scores)

    @cached_property
    def expected(self) -> np.ndarray:
        return np.outer(self.rows, self.columns / self.rows.sum())

    def score(self, i: int, j: int, counts: np.ndarray) -> np.ndarray:
        possible = min(self.rows[i], self.columns[j]) + 1
        if possible < len(counts):
            return self.cell_scores(np.arange(possible), self.expected[i, j]).take(counts, mode="clip")
        return self.cell_scores(counts, self.expected[i, j])

    def _log_fewest(self) -> float:
        """There are at least one over the largest probability, which is bounded cell by cell."""
        modes = np.floor(self.expected)
        cells = gammaln(modes + 1) + (self.expected - modes) * np.log(self.expected)
        margins = gammaln(np.concatenate([self.rows, self.columns]) + 1)
        return cells.sum() + gammaln(self.rows.sum() + 1) - margins.sum()

    def every_table(self, most: int) -> tuple[np.ndarray, np.ndarray] | None:
        """The scores and probabilities of all tables, or None if there are more than ``most``."""
        if self._log_fewest() > np.log(most + 1):
            return None
        tables, log_chances = _Filling(self, 1), np.zeros(1)
        for own, later, needed in tables.free_cells():
            least = np.maximum(needed - later, 0)
            ways = np.minimum(own, needed) - least + 1
            if ways.sum() > most:
                return None
            parents = np.repeat(np.arange(len(ways)), ways)
            tables.branch(parents)
            tables.cell = np.arange(len(parents)) - (np.cumsum(ways) - ways - least)[parents]
            log_chances = (log_chances - _log_ways(own + later, needed))[parents]
            log_chances += _log_ways(own[parents], tables.cell) + _log_ways(
                tables.later, tables.needed - tables.cell
            )
        chances = np.exp(log_chances - log_chances.max())
        return tables.scores, chances / chances.sum()

    def random_tables(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The scores of tables that are drawn as independence would give them."""
        tables = _Filling(self, count)
        for law in tables.free_cells():
            tables.cell = rng.hypergeometric(*law)
        return tables.scores
