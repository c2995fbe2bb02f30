"""The result of a cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_level
from bayesresample.core.intervals import labelled
from bayesresample.core.result import Result
from bayesresample.core.scores import normal_score
from bayesresample.models.model import Rows
from bayesresample.models.validation import learners

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Result):
    """Out-of-sample scores. One model gives floats, and several give Series by name.

    The standard errors treat the rows, or clusters, as independent. They leave out the variation between
    training sets, so take them as the least that the error can be.
    """

    _names: Sequence[str]  # the constant model's is last
    _is_vector: bool
    _predicted: np.ndarray  # (model, repeat, row)
    _losses: np.ndarray  # (model, row), averaged over the repeats that tested each row
    _task: learners.Task
    _rows: Rows
    loss: str
    seed: int
    notes: Sequence[str]

    @property
    def family(self) -> str:
        return self._task.family

    def _labelled(self, values: np.ndarray) -> Any:
        return labelled(values[:-1], self._names[:-1] if self._is_vector else None)

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = self._task.weights * (self._task.folds.fold >= 0).sum(axis=0)
        return weights / weights.sum()

    def _mean_and_error(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        pool = self._rows.design.pools[0]
        means = values @ self._weights
        totals = pool.unit_totals((values - means[:, None]) * self._weights)
        units = np.count_nonzero(pool.unit_totals(self._weights))
        return means, np.sqrt((totals**2).sum(axis=1) * (units / (units - 1) if units > 1 else np.nan))

    @property
    def score(self) -> Any:
        return self._labelled(self._mean_and_error(self._losses)[0])

    @property
    def se(self) -> Any:
        return self._labelled(self._mean_and_error(self._losses)[1])

    @property
    def best(self) -> str:
        """The model with the best score, which may be ``"constant"``."""
        scores = self._losses @ self._weights
        return self._names[scores.argmax() if self.loss == "auc" else scores.argmin()]

    def _by_row(self, values: np.ndarray, columns: Sequence[Any]) -> pd.DataFrame:
        order = np.argsort(self._rows.positions)
        return pd.DataFrame(values.T[order], self._rows.table.index[order], list(columns))

    @property
    def predictions(self) -> Any:
        """Each row's out-of-sample prediction, averaged over repeats. A row that was never tested has NaN."""
        with np.errstate(invalid="ignore"):
            means = np.nansum(self._predicted[:-1], axis=1) / (self._task.folds.fold >= 0).sum(axis=0)
        table = self._by_row(means, self._names[:-1])
        return table if self._is_vector else table.iloc[:, 0]

    @property
    def folds(self) -> pd.DataFrame:
        """The fold of each row in each repeat, or -1 where it was not tested."""
        return self._by_row(self._task.folds.fold, range(len(self._task.folds.fold)))

    @cached_property
    def _correlations(self) -> np.ndarray:
        splits = [(repeat, rows) for repeat, rows in self._task.folds.tested() if len(rows) > 2]
        splits = splits or [
            (repeat, np.flatnonzero(fold >= 0)) for repeat, fold in enumerate(self._task.folds.fold)
        ]
        with np.errstate(all="ignore"):
            found = [
                np.corrcoef(self._task.y[rows], self._predicted[:, repeat, rows])[0, 1:]
                for repeat, rows in splits
            ]
        return np.append(np.mean(found, axis=0)[:-1], np.nan)

    @property
    def cross_validity(self) -> Any:
        """The correlation of predictions with outcomes, averaged over the test sets."""
        return self._labelled(self._correlations)

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each model's score, and its difference from the best one's with the SE of that difference."""
        score, se = self._mean_and_error(self._losses)
        difference, error = self._mean_and_error(self._losses - self._losses[self._names.index(self.best)])
        reach = se * normal_score((1 + check_level(level)) / 2, df=self._rows.design.pools[0].n_units - 1)
        columns = {"score": score, "se": se, "low": score - reach, "high": score + reach, "level": level}
        columns |= {"difference": difference, "difference_se": error}
        if self.family != "binomial":
            columns["cross_validity"] = self._correlations
        return pd.DataFrame(columns, index=pd.Index(self._names, name="model"))

    def plot(self, level: float = 0.95) -> "Figure":
        from bayesresample.display.distributions import intervals_figure

        table = (
            self.summary(level)
            .rename(columns={"score": "estimate"})
            .assign(method="student", kind="confidence")
        )
        return intervals_figure(table, self._headline()[0])

    def _headline(self) -> list[str]:
        balancer = self._task.balancer
        return [
            f"Cross-validated {self.loss} ({'higher' if self.loss == 'auc' else 'lower'} is better), "
            f"{self._task.folds.name}",
            f"{self._rows.design.describe()}, {self.family} outcome, seed {self.seed}",
            *([f"Training rows {balancer.describe()}"] if balancer else []),
        ]
