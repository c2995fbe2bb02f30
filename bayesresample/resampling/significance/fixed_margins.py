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

from bayesresample.core.compiled import kernel

# From counts, and their expectation, to each one's share of a statistic.
CellScores = Callable[[np.ndarray, np.ndarray], np.ndarray]

_LANES = 32
# Searching from the mode is quicker than NumPy's method only while the cells' SDs are small.
_MOST_SEARCHED = 100_000


@kernel
def _search_from_modes(lanes: np.ndarray) -> None:
    """Invert `_LANES` hypergeometric distributions in step, which lets them share vector instructions.

    ``lanes`` holds in turn: the four cells of the likeliest two by two table, the chances of the counts
    reached above and below it, what is left of a uniform number, and the answer as a shift from the mode.
    """
    step, searching = 0.0, True
    while searching:
        searching = False
        for k in range(_LANES):
            a = lanes[k]
            b = lanes[k + _LANES]
            c = lanes[k + 2 * _LANES]
            d = lanes[k + 3 * _LANES]
            above = lanes[k + 4 * _LANES] * (b - step) * (c - step) / ((a + step + 1) * (d + step + 1))
            below = lanes[k + 5 * _LANES] * (a - step) * (d - step) / ((b + step + 1) * (c + step + 1))
            left = lanes[k + 6 * _LANES]
            found = (left > 0) & (left <= above + below)
            lanes[k + 4 * _LANES] = above
            lanes[k + 5 * _LANES] = below
            lanes[k + 6 * _LANES] = left - (above + below)
            lanes[k + 7 * _LANES] += found * (step + 1 if left <= above else -step - 1)
            searching |= (left > above + below) & (above + below > 1e-20)
        step += 1


@kernel
def draw_hypergeometric(
    own: np.ndarray,
    later: np.ndarray,
    needed: np.ndarray,
    uniforms: np.ndarray,
    log_factorial: np.ndarray,
    lanes: np.ndarray,
    out: np.ndarray,
) -> None:
    for start in range(0, len(out), _LANES):
        for k in range(_LANES):
            r = np.uint64(min(start + k, len(out) - 1))
            good, bad, taken = np.uint64(own[r]), np.uint64(later[r]), np.uint64(needed[r])
            mode = np.uint64(np.int64((own[r] + 1) * (needed[r] + 1) / (own[r] + later[r] + 2)))
            log_chance = log_factorial[good] + log_factorial[bad] - log_factorial[good + bad]
            log_chance += log_factorial[taken] + log_factorial[good + bad - taken]
            for place, cell in enumerate((mode, good - mode, taken - mode, bad + mode - taken)):
                lanes[k + place * _LANES] = np.int64(cell)
                log_chance -= log_factorial[cell]
            chance = np.exp(log_chance)
            lanes[k + 4 * _LANES] = lanes[k + 5 * _LANES] = chance
            lanes[k + 6 * _LANES] = uniforms[r] - chance
            lanes[k + 7 * _LANES] = 0.0
        _search_from_modes(lanes)
        for k in range(min(_LANES, len(out) - start)):
            out[start + k] = lanes[k] + lanes[k + 7 * _LANES]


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

    @cached_property
    def _log_factorial(self) -> np.ndarray | None:
        total = self.rows.sum()
        return gammaln(np.arange(1.0, total + 2)) if total <= _MOST_SEARCHED else None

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
        tables, lanes = _Filling(self, count), np.empty(8 * _LANES)
        for law in tables.free_cells():
            if self._log_factorial is None:
                tables.cell = rng.hypergeometric(*law)
            else:
                tables.cell = np.empty(count, dtype=np.int64)
                draw_hypergeometric(*law, rng.random(count), self._log_factorial, lanes, tables.cell)
        return tables.scores
