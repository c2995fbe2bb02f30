"""What every model is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.models.rebalancing import Balancer
from bayesresample.models.validation.folds import Folds, check_size
from bayesresample.models.validation.outcome import Outcome


class Predicted(NamedTuple):
    """Of one split's test rows."""

    values: np.ndarray
    doubt: str = ""  # what went wrong in training, as the end of a sentence about the model
    margins: np.ndarray | None = None  # a classifier's own ranking of the rows
    scores: np.ndarray | None = None  # what a scorer made of the fitted estimator


@dataclass(frozen=True, eq=False)
class Predictions:
    """Of every split. Arrays are (repeat, row) or (repeat, row, class), with NaN for untested rows."""

    values: np.ndarray
    doubts: Counter[str] = field(default_factory=Counter)
    margins: np.ndarray | None = None
    scores: Sequence[np.ndarray] = ()


@dataclass(frozen=True, eq=False)
class Task:
    """Rows are numbered in the design's order, except in ``x``."""

    outcome: Outcome
    x: Any  # the predictors, as the user gave them
    positions: np.ndarray  # each row's place in x
    pool: Pool
    folds: Folds
    balancer: Balancer | None
    runner: Runner
    seed: int

    @cached_property
    def order(self) -> np.ndarray:
        """The rows in the user's order."""
        return np.argsort(self.positions)

    @cached_property
    def _places(self) -> np.ndarray:
        return child_generator(self.seed, Purpose.JACKKNIFE_PARTS).permutation(self.pool.n_units)[
            self.pool.unit_of_row
        ]

    def parts(self, rows: np.ndarray, most: int) -> np.ndarray:
        """A part for each of these rows. Whole units are dealt to the parts at random."""
        return np.unique(self._places[rows], return_inverse=True)[1] % most

    def gather(self, predict: Callable[[slice], list[Predicted]], size: int, compiled: bool) -> Predictions:
        """Run a function that predicts for each split in a block."""

        def boxed(block: slice) -> np.ndarray:
            return np.fromiter(predict(block), dtype=object)

        check_size(len(self.folds.fold), self.pool.n_rows, len(self.folds))
        splits = self.runner.run(
            boxed, spans(len(self.folds), size), compiled=compiled, task="Cross-validating"
        )
        values = np.full(self.folds.fold.shape + self.outcome.shape, np.nan)
        margins = None if splits[0].margins is None else values.copy()
        for (repeat, rows), split in zip(self.folds.tested(), splits, strict=True):
            values[repeat, rows] = split.values
            if margins is not None:
                margins[repeat, rows] = split.margins
        doubts = Counter(split.doubt for split in splits if split.doubt)
        return Predictions(values, doubts, margins, [s.scores for s in splits if s.scores is not None])
