"""What every statistic offers the engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.resampling.draws import Draw

ALL_GROUPS = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistic(ABC):
    """Computed in two steps: each group is reduced on its own, and the reductions give the value."""

    name: str
    n_columns: int = 1
    n_groups: int = 1  # 1, 2 or ALL_GROUPS
    location: bool = False  # moves with the data when they are shifted
    positive: bool = False  # a scale, best studentized on the log scale
    distance: bool = False  # only large values speak against a null
    order_dependent: bool = False
    linear: bool = False  # a slope or coefficient
    slopes: tuple[int, ...] = ()  # the components that lean on a slope: least-squares ones, or correlations
    means: tuple[int, ...] = ()  # the least-squares components that are weighted means of the outcome
    vectorized: bool = False  # takes the gathered rows of many replicates in one call
    scratch: int = 0  # the bytes that it works in for one replicate, where they are many
    cost: int = 1  # the work per row, against that of a mean
    components: tuple[str, ...] | None = None  # the names of a vector's elements

    compiled: ClassVar[bool] = True  # safe on threads, and takes weights rather than gathered rows

    @property
    def has_error_formula(self) -> bool:
        return False

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> Any:
        """What can be worked out before any weights are known."""
        return None

    def prepared(self, pool: Pool, columns: tuple[int, ...]) -> Any:
        if (self, columns) not in pool.prepared:
            pool.prepared[self, columns] = self.prepare(pool, columns)
        return pool.prepared[self, columns]

    @abstractmethod
    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> Any: ...

    def finish(self, reductions: Sequence[Any]) -> np.ndarray:
        """The value for each replicate, from the reductions of as many groups as it takes."""
        return reductions[0]

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> Any:
        """The reductions without each unit in turn, if there is a shortcut to them. Otherwise None."""
        return None

    def __repr__(self) -> str:
        return f"<statistic {self.name}>"
