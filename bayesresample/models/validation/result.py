"""The result of a cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_level
from bayesresample.core.intervals import labelled
from bayesresample.core.result import Result
from bayesresample.core.scores import normal_score
from bayesresample.errors import InputError
from bayesresample.models.validation.inputs import CONSTANT
from bayesresample.models.validation.scores import Scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNKNOWN_DIRECTION = (
    "It is not known whether a higher or a lower value of this loss is better, so no model is called the "
    "best. Pass greater_is_better=True or False."
)


class TestedModel(NamedTuple):
    """What is kept of one model."""

    scored: Scored
    predictions: np.ndarray  # in the user's order of rows
    cross_validity: float


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Result):
    """Out-of-sample scores. One model gives floats, and several give Series by name.

    The standard errors treat the rows, or clusters, as independent. They leave out the variation between
    training sets, so take them as the least that the error can be.

    Attributes
    ----------
    loss
        What was scored.
    greater_is_better
        The loss's direction, or None if it is not known.
    family
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, or ``"categorical"`` for more than two classes.
    folds
        The fold of each row (rows) in each repeat (columns), or -1 where it was not tested.
    seed
        Repeats the result when passed as ``rng``.
    notes
        What qualifies the result.
    """

    _models: Mapping[str, TestedModel]  # the constant model is last
    _is_vector: bool
    _folds_name: str
    _details: Sequence[str]
    loss: str
    greater_is_better: bool | None
    family: str
    folds: pd.DataFrame
    seed: int
    notes: Sequence[str]

    @property
    def _names(self) -> list[str]:
        """Of the user's own models."""
        return [name for name in self._models if name != CONSTANT]

    def _labelled(self, values: Sequence[float] | np.ndarray) -> float | pd.Series:
        return labelled(values[:-1], self._names if self._is_vector else None)

    def _side_by_side(self, columns: Mapping[str, np.ndarray], index: pd.Index) -> pd.Series | pd.DataFrame:
        table = pd.DataFrame({name: columns[name] for name in self._names}, index)
        return table if self._is_vector else table.iloc[:, 0]

    @property
    def _scores(self) -> np.ndarray:
        return np.array([model.scored.score for model in self._models.values()])

    def _errors(self, beside: np.ndarray | float = 0.0) -> np.ndarray:
        return np.array([np.linalg.norm(model.scored.deviations - beside) for model in self._models.values()])

    @property
    def score(self) -> float | pd.Series:
        """Each model's loss or score, on the rows that it was not fitted to."""
        return self._labelled(self._scores)

    @property
    def se(self) -> float | pd.Series:
        """The standard error of `score`."""
        return self._labelled(self._errors())

    @property
    def fold_scores(self) -> pd.Series | pd.DataFrame:
        """The score of each test set in turn, as scikit-learn's ``cross_val_score`` lists them."""
        columns = {name: model.scored.by_split for name, model in self._models.items()}
        return self._side_by_side(columns, pd.RangeIndex(len(columns[CONSTANT]), name="split"))

    @property
    def best(self) -> str:
        """The model with the best score, which may be ``"constant"``. The loss's direction must be known."""
        if self.greater_is_better is None:
            raise InputError(UNKNOWN_DIRECTION)
        return list(self._models)[(np.nanargmax if self.greater_is_better else np.nanargmin)(self._scores)]

    @property
    def predictions(self) -> pd.Series | pd.DataFrame:
        """Each row's out-of-sample prediction, averaged over repeats. A row that was never tested has NaN.

        With two classes it is the probability of the second or, from a classifier that has none, the
        margin or 0/1 class that was scored. With more it is the likeliest class.
        """
        columns = {name: model.predictions for name, model in self._models.items()}
        return self._side_by_side(columns, self.folds.index)

    @property
    def cross_validity(self) -> float | pd.Series:
        """The correlation of predictions with outcomes, averaged over the test sets."""
        return self._labelled([model.cross_validity for model in self._models.values()])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each model's score, and its difference from the best one's with the SE of that difference.

        Parameters
        ----------
        level
            Of each score's confidence interval.

        Returns
        -------
        DataFrame
            A row for each model, and one for the constant. If the loss's direction is not known, the
            differences are from the first model.
        """
        score, se = self._scores, self._errors()
        base = self._models[self._names[0] if self.greater_is_better is None else self.best].scored
        reach = se * normal_score((1 + check_level(level)) / 2, df=base.df)
        columns = {"score": score, "se": se, "low": score - reach, "high": score + reach, "level": level}
        columns |= {"difference": score - base.score, "difference_se": self._errors(base.deviations)}
        if self.family in ("gaussian", "poisson"):
            columns["cross_validity"] = np.array([model.cross_validity for model in self._models.values()])
        return pd.DataFrame(columns, index=pd.Index(list(self._models), name="model"))

    def plot(self, level: float = 0.95) -> "Figure":
        """Each model's score with its interval.

        Parameters
        ----------
        level
            Of the intervals.

        Returns
        -------
        Figure
        """
        from bayesresample.display.distributions import intervals_figure

        table = (
            self.summary(level)
            .rename(columns={"score": "estimate"})
            .assign(method="student", kind="confidence")
        )
        return intervals_figure(table, self._headline()[0])

    def _headline(self) -> list[str]:
        direction = {True: " (higher is better)", False: " (lower is better)", None: ""}
        return [
            f"Cross-validated {self.loss}{direction[self.greater_is_better]}, {self._folds_name}",
            *self._details,
        ]
