"""Out-of-sample predictions of estimators in scikit-learn's style, and of pairs of functions."""

import contextlib
import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models.families import BINOMIAL
from bayesresample.models.rebalancing import log_odds_shift, repeated_rows, success_class, without_offset
from bayesresample.models.validation.inputs import Kind, kind_of, tags_of, take
from bayesresample.models.validation.losses import Loss
from bayesresample.models.validation.outcome import Outcome
from bayesresample.models.validation.scorers import Declared, score_split
from bayesresample.models.validation.splitters import is_splitter, seed_if_unseeded
from bayesresample.models.validation.task import Predicted, Predictions, Task

_MISSED_CLASS = "saw no row of some class, and so could not predict it. A class may be rare."


def estimator_predictions(name: str, model: Any, loss: Loss, task: Task) -> Predictions:
    """Each split fits a fresh copy, as ``cross_val_score`` would."""
    outcome, kind = task.outcome, kind_of(model)
    classifies = outcome.is_classified_by(kind)
    y = outcome.observed if classifies else outcome.y
    # scikit-learn's settings belong to a thread, and would not reach a worker by themselves.
    settings = sys.modules["sklearn"].get_config() if sys.modules.get("sklearn") else {}
    extras = _fit_extras(name, model, task, settings.get("enable_metadata_routing", False))
    tags = tags_of(model)
    is_pairwise = tags is not None and tags.input_tags.pairwise

    def one_split(split: int, train: np.ndarray, test: np.ndarray, shift: float | None) -> Predicted:
        def x(rows: np.ndarray) -> Any:
            own = take(task.x, task.positions[rows])
            # A kernel or a distance matrix has a column for each training row.
            return take(own.T, task.positions[train]).T if is_pairwise else own

        seen = np.unique(y[train]) if classifies else None
        with _configured(settings):
            fitted = _fresh(model, child_generator(task.seed, Purpose.ESTIMATORS, split))
            with _explained(f"{name} failed on split {split + 1}."):
                fitted.fit(x(train), y[train], **{word: values[train] for word, values in extras.items()})
                if seen is None:
                    values = _numbers(fitted.predict(x(test)), len(test), outcome)
                    predicted = Predicted(_corrected(values, kind, loss, outcome, shift))
                else:
                    predicted = _classified(fitted, x(test), seen, loss, outcome, shift)
            # A corrected model is no longer the estimator itself, so it is scored from its predictions.
            if loss.scorer is None or shift is not None:
                return predicted
            scored = fitted if tags is not None else Declared(fitted, seen)
            scores = score_split(
                name, loss.scorer, task, split, test, lambda own: (scored, x(test[own]), y[test[own]])
            )
        return predicted._replace(scores=scores)

    return _gather(one_split, task, task.x)


def function_predictions(
    functions: tuple[Callable[..., Any], ...], table: pd.DataFrame, value: Any, loss: Loss, task: Task
) -> Predictions:
    """The outcome reaches ``fit`` as numbers, or as labels if it has over two classes; never ``predict``."""
    (fit, predict), outcome = functions, task.outcome
    table = table.copy(deep=False)
    table[value] = outcome.observed if outcome.shape else outcome.y

    def one_split(_: int, train: np.ndarray, test: np.ndarray, shift: float | None) -> Predicted:
        values = np.asarray(predict(fit(table.iloc[train]), table.iloc[test].drop(columns=value)))
        if outcome.shape and values.size == len(test) and loss.needs != "probability":
            values = _one_hot(values, outcome)
        return Predicted(_corrected(_numbers(values, len(test), outcome), "functions", loss, outcome, shift))

    return _gather(one_split, task, table)


def _gather(one_split: Callable[..., Predicted], task: Task, x: Any) -> Predictions:
    """Give ``one_split`` its number, its rows, and the log odds that rebalancing adds, to be undone."""
    balancer, success = task.balancer, None
    if balancer and balancer.on_outcome and balancer.correct:
        success = success_class(balancer, task.outcome.y)
        if success is None or task.outcome.family is not BINOMIAL:
            raise InputError(
                "Only a balance of a 0/1 outcome can be corrected for this model. Pass correct=False in "
                "rebalance=."
            )

    def predict(block: slice) -> list[Predicted]:
        counts, tested = task.folds.masks(block)
        train, shift = task.folds.trained_on.get(block.start), None
        if balancer is not None:
            counts, rates = balancer.apply(counts)
            train = task.order[repeated_rows(counts[0, task.order], x)]
            shift = None if success is None else log_odds_shift(rates, success)[0]
        elif train is None:
            train = task.order[counts[0, task.order] > 0]
        return [one_split(block.start, train, np.flatnonzero(tested[0]), shift)]

    return task.gather(predict, 1, compiled=False)


@contextlib.contextmanager
def _explained(context: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{context} {error}") from error


def _configured(settings: dict[str, Any]) -> contextlib.AbstractContextManager[Any]:
    if not settings:
        return contextlib.nullcontext()
    import sklearn

    return sklearn.config_context(**settings)


def _fresh(model: Any, rng: np.random.Generator) -> Any:
    """An unfitted copy, with a seed wherever the user left ``random_state`` at None."""
    fresh = model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else copy.deepcopy(model)
    if not hasattr(fresh, "set_params"):
        seed_if_unseeded(fresh, rng)
        return fresh
    for name, given in fresh.get_params().items():
        if given is None and name.split("__")[-1] == "random_state":
            fresh.set_params(**{name: int(rng.integers(2**31))})
        elif is_splitter(given):
            seed_if_unseeded(given, rng)
    return fresh


def _fit_extras(name: str, model: Any, task: Task, is_routed: bool) -> dict[str, np.ndarray]:
    """What ``fit`` takes beside X and y, by keyword, for every row."""
    extras = {}
    if task.outcome.is_weighted:
        keyword = "sample_weight" if is_routed else _weights_keyword(model)
        if keyword is None:
            raise InputError(
                f"{name} takes no sample_weight, so it cannot honour weights=. To weight its score alone, "
                "pass it as a pair of functions."
            )
        extras[keyword] = task.outcome.weights
    # A search whose own folds keep groups whole gets the clusters.
    routing = getattr(getattr(model, "cv", None), "get_metadata_routing", None)
    if task.pool.offsets is not None and routing and routing().consumes("split", ["groups"]):
        extras["groups"] = task.pool.unit_of_row
    return extras


def _weights_keyword(model: Any) -> str | None:
    """The keyword that takes weights to the estimator that predicts, through pipelines and searches."""
    if hasattr(model, "steps"):
        step, last = model.steps[-1]
        keyword = _weights_keyword(last)
        return keyword and f"{step}__{keyword}"
    parameters = inspect.signature(model.fit).parameters
    if "sample_weight" in parameters:
        return "sample_weight"
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    inner = getattr(model, "estimator", getattr(model, "regressor", None))
    return "sample_weight" if inner is None else _weights_keyword(inner)


def _classified(
    fitted: Any, x: Any, seen: np.ndarray, loss: Loss, outcome: Outcome, shift: float | None
) -> Predicted:
    """The one of a classifier's answers that the loss needs. Its columns follow its own order of classes."""
    codes = outcome.codes_of(getattr(fitted, "classes_", seen))
    answer = partial(Predicted, doubt=_MISSED_CLASS if len(seen) < outcome.n_classes else "")
    margins = None
    if loss.needs == "rank" and hasattr(fitted, "decision_function"):
        margins = np.ravel(fitted.decision_function(x)) * (1 if codes[-1] == 1 else -1)
    wants_classes = shift is None and (loss.needs == "class" or (outcome.shape and loss.needs == "number"))
    if hasattr(fitted, "predict_proba") and not wants_classes:
        given = np.asarray(fitted.predict_proba(x))
        chances = np.zeros((len(given), outcome.n_classes))
        chances[:, codes] = given
        values = _numbers(chances if outcome.shape else chances[:, 1], len(given), outcome)
        values = _corrected(values, "classifier", loss, outcome, shift)
        return answer(values, margins=values if margins is None and loss.needs == "rank" else margins)
    if margins is not None:
        return answer(margins, margins=margins)
    if shift is not None:
        raise InputError(
            "It gives no probabilities, so its rebalancing cannot be corrected. Pass "
            'rebalance={"correct": False}.'
        )
    if loss.needs == "probability":
        raise InputError(
            f'It gives no probabilities, which loss="{loss.label}" needs. Use "auc" or "error_rate", '
            "or wrap it in CalibratedClassifierCV."
        )
    classes = _one_hot(fitted.predict(x), outcome)
    values = classes if outcome.shape else classes[:, 1]
    return answer(values, margins=values if loss.needs == "rank" else None)


def _one_hot(labels: np.ndarray, outcome: Outcome) -> np.ndarray:
    return (outcome.codes_of(labels)[:, None] == np.arange(outcome.n_classes)).astype(float)


def _numbers(predicted: Any, n_rows: int, outcome: Outcome) -> np.ndarray:
    each = "a probability of each class" if outcome.shape else "one finite number"
    message = f"A model must predict {each} for each row."
    with _explained(message):
        values = np.asarray(predicted, dtype=float).reshape(n_rows, *outcome.shape)
    if not np.isfinite(values).all():
        raise InputError(message)
    return values


def _corrected(
    values: np.ndarray, kind: Kind, loss: Loss, outcome: Outcome, shift: float | None
) -> np.ndarray:
    """With any rebalancing undone. Predictions that are to be read as probabilities must be ones."""
    any_number_serves = loss.suits == "numbers" or loss.needs == "rank" or kind == "regressor"
    is_chance = loss.needs == "probability" or shift is not None or not any_number_serves
    # Probabilities in single precision can add up to just over one.
    if outcome.n_classes and is_chance and (outside := (values < 0) | (values > 1 + 1e-6)).any():
        raise InputError(
            f"The prediction {values[outside][0]:g} is no probability. Use a classifier, or "
            'loss="squared_error" without rebalancing.'
        )
    return values if shift is None else without_offset(values.clip(0, 1), shift)
