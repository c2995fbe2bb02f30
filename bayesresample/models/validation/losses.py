"""The losses. Each declares its label, its direction, what it needs of a model and how it scores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayesresample.core.checks import listing, suggestion
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.validation import functions
from bayesresample.models.validation.auc import auc
from bayesresample.models.validation.inputs import kind_of
from bayesresample.models.validation.outcome import Outcome, Suits
from bayesresample.models.validation.scorers import Scorer, mean_over_splits
from bayesresample.models.validation.scores import Scored, mean_of_statistic, mean_over_rows
from bayesresample.models.validation.task import Predictions, Task
from bayesresample.resampling.statistics import scores
from bayesresample.resampling.statistics.smooth import Smooth

# One confident mistake would otherwise make a score infinite. scikit-learn has the same floor.
_LEAST_CHANCE = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Loss:
    label: str
    greater_is_better: bool | None  # None if that is not known
    needs: functions.Needs
    score: Callable[[str, Task, Predictions], Scored]  # of a model, by its label
    suits: Suits = None
    scorer: Scorer | None = None  # if fitted estimators are to be scored themselves
    two_classes: bool = False


def _squared_error(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return (y - predicted) ** 2


def _absolute_error(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(y - predicted)


def _chance_of_truth(y: np.ndarray, chances: np.ndarray) -> np.ndarray:
    return chances[np.arange(len(y)), y.astype(np.intp)]


def _log_loss(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if outcome.shape:
        return -np.log(_chance_of_truth(y, predicted).clip(_LEAST_CHANCE))
    predicted = predicted.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    return -y * np.log(predicted) - (1 - y) * np.log1p(-predicted)


def _deviance(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if outcome.family is None:
        return 2 * _log_loss(outcome, y, predicted)
    if not outcome.family.is_linear:
        predicted = predicted.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE if outcome.family.has_trials else None)
    return outcome.family.unit_deviance(y, predicted)


def _brier(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if outcome.shape:
        return np.einsum("ij,ij->i", predicted, predicted) - 2 * _chance_of_truth(y, predicted) + 1
    return y * (1 - predicted) ** 2 + (1 - y) * predicted**2


def _error_rate(outcome: Outcome, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    # A binomial outcome may be a share of trials, each of which is right or wrong.
    return np.abs(y - outcome.likeliest(predicted)).clip(max=1)


def _by_row(label: str, formula: Callable[..., np.ndarray], needs: functions.Needs, suits: Suits) -> Loss:
    def score(_: str, task: Task, predictions: Predictions) -> Scored:
        outcome = task.outcome
        return mean_over_rows(
            task, predictions.values, lambda rows, own: formula(outcome, outcome.y[rows], own)
        )

    return Loss(label, False, needs, score, suits)


def _of_classes(statistic: Smooth) -> Loss:
    def score(_: str, task: Task, predictions: Predictions) -> Scored:
        return mean_of_statistic(task, statistic, task.outcome.likeliest(predictions.values))

    return Loss(statistic.name, True, "class", score, "classes", two_classes=statistic is scores.F1)


RMSE = Loss(
    "rmse", False, "number", lambda _, task, own: mean_of_statistic(task, scores.RMSE, own.values), "numbers"
)
ACCURACY, F1 = _of_classes(scores.ACCURACY), _of_classes(scores.F1)
SQUARED_ERROR = _by_row("squared_error", _squared_error, "number", "numbers")
ABSOLUTE_ERROR = _by_row("absolute_error", _absolute_error, "number", "numbers")
DEVIANCE = _by_row("deviance", _deviance, "probability", "counts")
LOG_LOSS = _by_row("log_loss", _log_loss, "probability", "classes")
BRIER = _by_row("brier", _brier, "probability", "classes")
ERROR_RATE = _by_row("error_rate", _error_rate, "class", "classes")
AUC = Loss(
    "auc", True, "rank", lambda _, task, predictions: auc(task, predictions), "classes", two_classes=True
)

_LOSSES = {
    own.label: own
    for own in (SQUARED_ERROR, ABSOLUTE_ERROR, DEVIANCE, LOG_LOSS, BRIER, ERROR_RATE, AUC, RMSE, ACCURACY, F1)
}
_OTHER_NAMES = {
    "squared": SQUARED_ERROR,
    "mse": SQUARED_ERROR,
    "absolute": ABSOLUTE_ERROR,
    "mae": ABSOLUTE_ERROR,
    "log": LOG_LOSS,
}


def declared_loss(loss: Any, greater_is_better: bool | None) -> Loss | None:
    """A loss that is named, or a scorer. The default and a user's function depend on the outcome."""
    is_function = callable(loss) and (functions.accepts(loss, 2) or not functions.accepts(loss, 3))
    if greater_is_better not in (None, True, False):
        raise InputError(f"greater_is_better={greater_is_better!r} must be True or False.")
    if is_function or (loss is None and greater_is_better is None):
        return None
    if callable(loss):
        found = _of_scorer(getattr(loss, "__name__", "score").strip("<>"), loss)
    else:
        found = (_LOSSES | _OTHER_NAMES).get(str(loss)) or (loss and _of_scorer(loss, _named_scorer(loss)))
    if not found or greater_is_better not in (None, found.greater_is_better):
        raise InputError("Only a function of observed and predicted values takes greater_is_better=.")
    return found


def _of_scorer(label: str, scorer: Scorer) -> Loss:
    return Loss(label, True, "number", partial(mean_over_splits, scorer), scorer=scorer)


def _named_scorer(name: Any) -> Scorer:
    try:
        from sklearn import metrics
    except ImportError:
        theirs, other = [], "or install scikit-learn for its scorers"
    else:
        theirs, other = metrics.get_scorer_names(), "or one of scikit-learn's scorers"
    if not isinstance(name, str) or name not in theirs:
        raise InputError(
            f"loss={name!r} is not known.{suggestion(name, [*_LOSSES, *theirs])} Choose one of "
            f"{listing(_LOSSES)}, {other}."
        )
    return metrics.get_scorer(name)


def function_loss(function: functions.Function, greater_is_better: bool | None, outcome: Outcome) -> Loss:
    needs = functions.needs_of(function, outcome)
    if greater_is_better is None:
        greater_is_better = functions.direction_of(function, outcome, needs)
    label = getattr(function, "__name__", "loss").strip("<>")
    return Loss(label, greater_is_better, needs, partial(functions.score_by, function, needs))


def default_loss(outcome: Outcome, models: Mapping[str, Any]) -> Loss:
    """The family's own, if every model can give what it needs."""
    kinds = [kind_of(model) for model in models.values()]
    classifiers = [model for model in models.values() if outcome.is_classified_by(kind_of(model))]
    if outcome.family and not outcome.family.has_trials:
        if "classifier" in kinds:
            raise InputError(
                "A classifier takes the outcome for classes, while another model or family= takes it for a "
                'number. To score its labels as numbers, pass loss="squared_error".'
            )
        return SQUARED_ERROR if outcome.family.is_linear else DEVIANCE
    if not all(hasattr(model, "predict_proba") for model in classifiers) or (
        outcome.shape and "functions" in kinds
    ):
        return ERROR_RATE
    return SQUARED_ERROR if "regressor" in kinds else LOG_LOSS


def check_suits(loss: Loss, outcome: Outcome) -> None:
    if loss.suits == "numbers" and outcome.shape:
        raise InputError(f'loss={loss.label!r} scores numbers, but the outcome is classes. Use "error_rate".')
    if loss.two_classes and outcome.shape:
        raise InputError(
            f'loss={loss.label!r} is for two classes. For more, use "roc_auc_ovr" or "f1_macro".'
        )
    is_shares = outcome.family is families.BINOMIAL and not (loss.two_classes or loss is ACCURACY)
    if loss.suits == "classes" and outcome.labels is None and not is_shares:
        raise InputError(
            f'loss={loss.label!r} scores classes, such as a 0/1 outcome. Pass family="binomial", or use a '
            "loss for numbers."
        )
