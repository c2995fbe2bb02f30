"""What every statistic offers the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.resampling.draws import Draw

ALL_GROUPS = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Statistic(ABC):
    """Computed in two steps: each group is reduced on its own, and the reductions give the value.

    What a statistic means is declared here, so that no caller need look at its name or its class.
    """

    name: str
    label: str = ""  # in a sentence, where the name will not do
    joiner: str = "{0} and {1}"  # for the names of two columns
    n_columns: int = 1
    n_groups: int = 1  # 1, 2 or ALL_GROUPS
    components: tuple[str, ...] | None = None  # the names of a vector's elements

    neutral: float | None = None  # its value under no effect; for one column, on the differences of pairs
    is_ratio: bool = False  # so that sizes multiply about the neutral value
    limits: tuple[float, float] = (-np.inf, np.inf)  # or (0, inf) or (0, 1), which a jackknife keeps within
    is_mean: bool = False
    about_means: bool = False  # equal means are its null
    location: bool = False  # moves with the data when they are shifted
    scale: int = 0  # the power of the data's spread that it is proportional to, if it measures spread
    distance: bool = False  # only large values speak against a null
    linear: bool = False  # a slope or coefficient
    smooth: bool = True  # leaving out one unit moves it a little, as the jackknife needs
    order_dependent: bool = False
    takes_weights: bool = True
    extensive: bool = False  # grows with the sample, so that the rest must make up for units left out
    ordinal: bool = False  # needs only the order of the values
    scores: bool = False  # of observed and predicted values; further predictions are compared as groups
    quantile: float | None = None  # its probability, if it is one

    studentized: bool = False  # whether its default interval is, where that can be done
    interval: str = "bca"  # its default interval otherwise
    classical: str | None = None  # the interval that a formula gives for independent rows
    test: str = "signs"  # what a permutation test of one sample rearranges
    population: Callable[..., np.ndarray] | None = None  # of a SciPy distribution, or of two with sizes

    of_groups: "Statistic | None" = None  # the statistic whose ratio it is, if given groups for columns
    of_ranks: "Statistic | None" = None  # the statistic that it is of the columns' ranks

    vectorized: bool = False  # takes the gathered rows of many replicates in one call
    scratch: int = 0  # the bytes that it works in for one replicate, where they are many
    cost: int = 1  # the work per row, against that of a mean

    compiled: ClassVar[bool] = True  # safe on threads, and takes weights rather than gathered rows

    @property
    def has_error_formula(self) -> bool:
        return False

    def default_interval(self, component: int) -> tuple[bool, str]:
        """``studentized`` and ``interval``, for a statistic whose components may differ in them."""
        return self.studentized, self.interval

    def encoded(self, design: Design) -> Design:
        """With the columns as the statistic counts them."""
        return design

    def values(self, columns: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        """What it is a statistic of, row by row, if that is not the columns themselves."""
        return columns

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
