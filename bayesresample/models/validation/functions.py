"""A user's ``loss(observed, predicted)``: finding out what it is, and scoring with it."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from bayesresample.errors import InputError
from bayesresample.models.validation import scores
from bayesresample.models.validation.outcome import Outcome
from bayesresample.models.validation.task import Predictions, Task

# What a loss wants of a model. A "number" is the predicted mean, which for two classes is a probability.
Needs = Literal["number", "probability", "rank", "class"]
Function = Callable[..., Any]
_PARTS = 100


def accepts(function: Function, n_arguments: int, **keywords: Any) -> bool:
    try:
        inspect.signature(function).bind(*range(n_arguments), **keywords)
    except (TypeError, ValueError):
        return False
    return True


@contextmanager
def _quietly() -> Iterator[None]:
    """For calls that the user did not ask for."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def _mean_or_nan(function: Function, observed: np.ndarray, predicted: np.ndarray, **keywords: Any) -> float:
    try:
        return float(np.mean(function(observed.copy(), predicted.copy(), **keywords)))
    except (ArithmeticError, IndexError, TypeError, ValueError):
        return np.nan


def needs_of(function: Function, outcome: Outcome) -> Needs:
    """Classes if it refuses probabilities, as an F1 score does, and ranks if only their order matters."""
    if outcome.labels is None or outcome.shape:
        return "class" if outcome.shape else "number"
    chances = 0.1 + 0.3 * outcome.y + np.linspace(0, 0.5, len(outcome.y))
    with _quietly():
        plain, stretched, reverse = (
            _mean_or_nan(function, outcome.y, trial) for trial in (chances, 100 * chances**3 + 2, 1 - chances)
        )
    return "class" if np.isnan(plain) else "rank" if plain == stretched != reverse else "number"


def direction_of(function: Function, outcome: Outcome, needs: Needs) -> bool | None:
    """Whether greater is better, if perfect predictions score at one end of several kinds of bad ones."""
    y = np.asarray(outcome.observed if outcome.shape else outcome.y)
    order = np.argsort(outcome.y)
    if needs == "class":
        perfect, too_low, too_high = y, np.full_like(y, y[order[0]]), np.full_like(y, y[order[-1]])
    else:
        # Stopping just short keeps logarithms finite.
        perfect = y + 1e-6 * (y.mean() - y)
        too_low, too_high = (perfect + y.min()) / 2, (perfect + y.max()) / 2
    misplaced = np.empty_like(perfect)
    misplaced[order] = np.roll(perfect[order], len(y) // 2)
    with _quietly():
        ideal, *bad = (_mean_or_nan(function, y, trial) for trial in (perfect, misplaced, too_low, too_high))
    gaps = ideal - np.array(bad)
    is_clear = abs(gaps[0]) > 1e-9 * np.nanmax([0, abs(ideal), *np.abs(gaps)])
    return bool(gaps[0] > 0) if is_clear and not (gaps / gaps[0] < -1e-3).any() else None


def score_by(function: Function, needs: Needs, name: str, task: Task, found: Predictions) -> scores.Scored:
    """The mean of a number for each row, or of one number for all the tested rows of each repeat."""
    outcome, predicted = task.outcome, found.values if found.margins is None else found.margins
    observed = outcome.observed if outcome.shape else outcome.y
    if needs == "class":
        codes = outcome.likeliest(predicted)
        predicted = np.asarray(outcome.labels)[codes] if outcome.shape else codes.astype(float)

    def call(rows: np.ndarray, own: np.ndarray, **keywords: Any) -> np.ndarray:
        try:
            values = np.asarray(function(observed[rows], own, **keywords), dtype=float)
        except ValueError as error:
            raise InputError(f"loss(observed, predicted) failed on {name}. {error}") from error
        if values.shape not in ((), rows.shape):
            raise InputError("loss(observed, predicted) must give a number for each row, or one for all.")
        return values

    tested = [np.flatnonzero(fold >= 0) for fold in task.folds.fold]
    if call(tested[0], predicted[0, tested[0]]).ndim:
        return scores.mean_over_rows(task, predicted, call)
    if outcome.is_weighted and not accepts(function, 2, sample_weight=None):
        raise InputError("With weights, the loss must give a number for each row, or take sample_weight=.")

    def weights(rows: np.ndarray) -> dict[str, np.ndarray]:
        return {"sample_weight": outcome.weights[rows]} if outcome.is_weighted else {}

    def score_of(repeat: int, rows: np.ndarray) -> float:
        return _mean_or_nan(function, observed[rows], predicted[repeat, rows], **weights(rows))

    def jackknifed(repeat: int) -> np.ndarray:
        rows = tested[repeat]
        parts = task.parts(rows, _PARTS)
        return scores.pseudo_values(wholes[repeat], parts, lambda own: score_of(repeat, rows[own]))

    wholes = [float(call(rows, predicted[at, rows], **weights(rows))) for at, rows in enumerate(tested)]
    with _quietly():
        by_split = np.array([score_of(*split) for split in task.folds.tested()])
        repeats = [jackknifed(at) for at in range(min(len(tested), scores.JACKKNIFED_REPEATS))]
    return scores.from_pseudo_values(task, float(np.mean(wholes)), by_split, repeats)
