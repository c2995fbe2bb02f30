"""A permutation test of a correlation or slope, without moving millions of rows.

Reordering one column changes only the sum of the two columns' products. That sum is normal (Hoeffding, 1951)
unless a few values stand out, so the most extreme values of each column are given their partners one by one.
"""

import math

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.permutations import Permutation
from bayesresample.resampling.statistics.base import Statistic

# Of the rest's sum, in skewness and in excess kurtosis. It moves a p-value of 0.05 by under 0.001.
_MOST_SHAPE = 0.02
# Three rows with mean 0 and length 1, and three more at right angles to them.
_ALONG, _ACROSS = np.array([-1, 0, 1]) / 2**0.5, np.array([1, -2, 1]) / 6**0.5


def _shape(values: np.ndarray) -> np.ndarray:
    """The sizes of the third and fourth standardised moments."""
    deviations = values - values.mean()
    squares = deviations * deviations
    if np.ptp(values) == 0:
        return np.zeros(2)
    variance = squares.mean()
    return np.abs([squares @ deviations / variance**1.5, squares @ squares / variance**2]) / len(values)


class FewPartners(Permutation):
    """Draws the correlation, and hands it over as three rows that have it, and the columns' spreads."""

    fixed_blocks = True

    def __init__(self, design: Design, total: int, seed: int) -> None:
        super().__init__(design, total, math.inf, exact=False)
        x, y = (column - column.mean() for column in design.columns)
        self.seed, self.lengths = seed, (np.linalg.norm(x), np.linalg.norm(y))
        x, y = x / self.lengths[0], y / self.lengths[1]
        self.observed = x @ y
        self.x, self.y = (own[np.argsort(-np.abs(own), kind="stable")] for own in (x, y))
        tried = (few for few in (100, 400, 1600, 6400, 25_600) if few <= len(x) / 20)
        self.few = few = next(filter(self._leaves_normal_sum, tried), 0)  # 0 if none will do
        self.rest = [(own[few:].sum(), own[few:] @ own[few:]) for own in (self.x, self.y)]

    def _leaves_normal_sum(self, few: int) -> bool:
        n = len(self.x) - few
        return bool((_shape(self.x[few:]) * _shape(self.y[few:]) / [n**0.5, n]).max() < _MOST_SHAPE)

    def _correlation(self, rng: np.random.Generator) -> float:
        x, y, few, n = self.x, self.y, self.few, len(self.x)
        partners = rng.choice(n, few, replace=False)
        is_free = np.ones(few, bool)
        is_free[partners[partners < few]] = False
        # As many plain values leave each column: those that the other's extremes took.
        taken_y = y[partners[partners >= few]]
        taken_x = x[few + rng.choice(n - few, len(taken_y), replace=False)]
        mean, variance = 1 / (left := n - few - len(taken_y)), 1 / (left - 1)
        for (total, squares), taken in zip(self.rest, (taken_x, taken_y), strict=True):
            mean *= total - taken.sum()
            variance *= max(squares - taken @ taken - (total - taken.sum()) ** 2 / left, 0)
        return x[:few] @ y[partners] + taken_x @ y[:few][is_free] + rng.normal(mean, math.sqrt(variance))

    def _as_rows(self, correlations: np.ndarray) -> list[Draw]:
        r = correlations.clip(-1, 1)[:, None]
        columns = self.lengths[0] * _ALONG, self.lengths[1] * (r * _ALONG + np.sqrt(1 - r**2) * _ACROSS)
        return [Draw.whole(Pool(columns, None, np.array([0, 3])))]

    @property
    def as_seen(self) -> list[Draw]:
        return self._as_rows(np.array([self.observed]))

    def blocks(self, gathered: bool, statistic: Statistic) -> list[slice]:
        return spans(self.total, 500)

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng = child_generator(self.seed, Purpose.PERMUTATIONS, block.start)
        drawn = np.array([self._correlation(rng) for _ in range(block.start, block.stop)])
        # Rare events tie with the data, whose sum was taken in another order and so rounds differently.
        is_tied = np.abs(drawn - self.observed) < 1e-5 / math.sqrt(len(self.x))
        return self._as_rows(np.where(is_tied, self.observed, drawn))
