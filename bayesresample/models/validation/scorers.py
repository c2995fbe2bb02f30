"""Scorers in scikit-learn's style: ``scorer(estimator, X, y)`` for each test set, then the plain mean."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bayesresample.errors import InputError
from bayesresample.models.validation.inputs import CONSTANT, take
from bayesresample.models.validation.outcome import Outcome
from bayesresample.models.validation.scores import (
    JACKKNIFED_REPEATS,
    Scored,
    from_pseudo_values,
    pseudo_values,
)
from bayesresample.models.validation.task import Predictions, Task

Scorer = Callable[..., float]
# A scorer is slow, so the spread of the folds' own scores gives the error where there are enough of them.
# Otherwise the test sets of the first few repeats are jackknifed.
_ENOUGH_FOLDS, _PARTS = 5, 10


def score_split(
    name: str,
    scorer: Scorer,
    task: Task,
    split: int,
    test: np.ndarray,
    arguments: Callable[[np.ndarray], tuple[Any, Any, np.ndarray]],
) -> np.ndarray:
    """A test set's score, then its pseudo-values. ``arguments`` gives the scorer's for a mask of the set."""

    def score_of(own: np.ndarray, *, needed: bool = False) -> float:
        weights = {"sample_weight": task.outcome.weights[test[own]]} if task.outcome.is_weighted else {}
        try:
            score = float(scorer(*arguments(own), **weights))
            if np.isnan(score):
                raise ValueError("The score is undefined. Use fewer folds, or a loss for each row.")
        except (AttributeError, TypeError, ValueError) as error:
            if not needed:
                return np.nan
            raise InputError(
                f"The scorer cannot score {name} on split {split + 1}, of {len(test):,} test "
                f"row{'s' * (len(test) > 1)}. {error}"
            ) from error
        return score

    whole = score_of(np.ones(len(test), dtype=bool), needed=name != CONSTANT)
    repeat = task.folds.repeat_of(split)
    if task.folds.counts[repeat] >= _ENOUGH_FOLDS or repeat >= JACKKNIFED_REPEATS:
        return np.array([whole, whole])
    return np.append(whole, pseudo_values(whole, task.parts(test, _PARTS), score_of))


def mean_over_splits(scorer: Scorer, name: str, task: Task, predictions: Predictions) -> Scored:
    with warnings.catch_warnings():
        if name == CONSTANT:  # It always predicts one class, of which scikit-learn warns.
            warnings.simplefilter("ignore")
        splits = predictions.scores or [
            score_split(name, scorer, task, split, test, partial(_replay, task, predictions.values[at], test))
            for split, (at, test) in enumerate(task.folds.tested())
        ]
    by_split, starts = np.array([own[0] for own in splits]), task.folds.starts
    repeats = [np.concatenate([own[1:] for own in splits[part]]) for part in map(slice, starts, starts[1:])]
    return from_pseudo_values(task, float(by_split.mean()), by_split, repeats)


def _replay(task: Task, predicted: np.ndarray, test: np.ndarray, own: np.ndarray) -> tuple[Any, Any, Any]:
    rows, outcome = test[own], task.outcome
    x = take(task.x, task.positions[rows])
    kind = _KnownNumbers if outcome.labels is None else _KnownClasses
    return kind(x, predicted[rows], outcome), x, outcome.observed[rows]


def _tags(estimator_type: str) -> Any:
    from sklearn.utils import Tags, TargetTags

    return Tags(estimator_type=estimator_type, target_tags=TargetTags(required=True))


class Declared:
    """A fitted estimator that does not tell scikit-learn what it is, as scorers require."""

    def __init__(self, fitted: Any, classes: np.ndarray | None) -> None:
        self._fitted = fitted
        self.classes_ = getattr(fitted, "classes_", classes)

    def __sklearn_tags__(self) -> Any:
        return _tags("regressor" if self.classes_ is None else "classifier")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fitted, name)


class _KnownNumbers:
    """Stands in for a fitted estimator where the model is a formula, two functions or the constant."""

    def __init__(self, x: Any, predicted: np.ndarray, outcome: Outcome) -> None:
        self._x, self._predicted, self._outcome = x, predicted, outcome

    def __sklearn_tags__(self) -> Any:
        return _tags("regressor" if self._outcome.labels is None else "classifier")

    def _known(self, x: Any) -> np.ndarray:
        if x is not self._x:
            raise ValueError("Only an estimator can predict other rows than the X that the scorer was given.")
        return self._predicted

    def predict(self, x: Any) -> np.ndarray:
        return self._known(x)


class _KnownClasses(_KnownNumbers):
    @property
    def classes_(self) -> np.ndarray:
        return np.unique(np.asarray(self._outcome.labels))

    def predict_proba(self, x: Any) -> np.ndarray:
        known = self._known(x)
        chances = known if known.ndim == 2 else np.column_stack([1 - known, known])
        return chances[:, self._outcome.codes_of(self.classes_)]

    def predict(self, x: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(x).argmax(axis=1)]
