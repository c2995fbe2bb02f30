"""What every scheme offers the engine."""

from abc import ABC, abstractmethod

from bayesresample.core.design import Design
from bayesresample.core.parallel import spans
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics.base import Statistic

_BLOCK_BYTES = 2**21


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
    # Raised where each block costs much Python, whatever its length.
    shortest_block = 4
    # What was done in place of plain resampling, in words.
    shortcut: str | None = None
    # Set where the variance within a stratum is unbiased, and not (n - 1) / n of that.
    rescaled = False

    def __init__(self, design: Design, total: int) -> None:
        self.design, self.total = design, total
        if design.frequency is not None or design.weights is not None:
            self.bytes_per_row = 8

    @abstractmethod
    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        """One draw for each group. ``gathered`` says that the statistic wants rows rather than weights."""

    @property
    def for_pivots(self) -> "Plan":
        """The plan that a studentized statistic is resampled by."""
        return self

    def blocks(self, gathered: bool, statistic: Statistic) -> list[slice]:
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
            max(int(_BLOCK_BYTES / (rows * self.bytes_per_row + statistic.scratch)), self.shortest_block),
            max(quarter, 2**19 // (rows * cost)),
            20_000,
        )
        return spans(self.total, min(length, 2**28 // (rows * cost)))
