"""What can be cross-validated. Each learner predicts the test rows of every split from its training rows."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesresample.core.parallel import Runner, spans
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.coefficients import rebalanced
from bayesresample.models.glm import Glm, orthogonal_basis
from bayesresample.models.model import Model
from bayesresample.models.priors import WIDTH
from bayesresample.models.rebalancing import Balancer, log_odds_shift, success_class, without_offset
from bayesresample.models.validation.folds import Folds


class Predicted(NamedTuple):
    values: np.ndarray
    steadied: int = 0  # how many of the fits needed a weak prior


@dataclass(frozen=True, eq=False)
class Task:
    table: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    family: str
    folds: Folds
    balancer: Balancer | None
    runner: Runner

    def gather(self, predict: Callable[[slice], list[Predicted]], size: int, compiled: bool) -> Predicted:
        """The predictions, (repeat, row), from a function that gives those of each split in a block."""

        def boxed(block: slice) -> np.ndarray:
            return np.fromiter(predict(block), dtype=object)

        found = self.runner.run(
            boxed, spans(len(self.folds), size), compiled=compiled, task="Cross-validating"
        )
        predictions = np.full(self.folds.fold.shape, np.nan)
        for (repeat, rows), split in zip(self.folds.tested(), found, strict=True):
            predictions[repeat, rows] = split.values
        return Predicted(predictions, sum(split.steadied for split in found))


def _coefficients(glm: Glm, task: Task, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each training mask; and which were collinear or separated, so that a weak prior steadied them."""
    by_unit = train if glm.pool.offsets is None else train[:, glm.pool.offsets[:-1]]
    counts = np.ascontiguousarray(by_unit).view(np.uint8)
    # Least squares takes one step from anywhere, so it need not wait for the fit to all rows.
    start = glm.from_constant if glm.family == "gaussian" else None
    fits = glm.fit(counts, problem=start, **rebalanced(glm, task.balancer, counts))
    unsteady = np.isnan(fits.coefficients[:, 0]) | fits.directions.any(axis=1)
    for r in np.flatnonzero(unsteady):
        ridge = 1e-8 * glm.weights.sum() if glm.family == "gaussian" else WIDTH**-2
        steadied = glm.problem(glm.constant(glm.weights * train[r]), ridge)
        again = glm.fit(counts[[r]], problem=steadied, **rebalanced(glm, task.balancer, counts[[r]]))
        fits.coefficients[r] = again.coefficients[0]
    return fits.coefficients, unsteady


def _predict_splits(glm: Glm, task: Task, block: slice) -> list[Predicted]:
    train, test = task.folds.masks(block)
    coefficients, steadied = _coefficients(glm, task, train)
    eta = coefficients @ glm.basis.T
    return [
        Predicted(families.inverse_link(glm.family, eta[k, rows] + glm.offset[rows]), int(steadied[k]))
        for k, rows in enumerate(map(np.flatnonzero, test))
    ]


def glm_predictions(glm: Glm, task: Task) -> Predicted:
    """One matrix serves every split, which is only a choice of weights."""
    n, p = glm.basis.shape
    one_row_out = task.folds.count == n and not task.folds.forward and task.balancer is None
    if one_row_out and glm.family == "gaussian" and not np.isnan(errors := glm.left_out_residuals).any():
        return Predicted(np.tile(glm.y - errors, (len(task.folds.fold), 1)))
    size = min(2**21 // n, max(-(-len(task.folds) // 4), 2**22 // (n * p)))
    return task.gather(partial(_predict_splits, glm, task), size, compiled=True)


def constant_predictions(glm: Glm, task: Task) -> np.ndarray:
    """Of the model with an intercept and any offset. Without an offset that is the training rows' mean."""
    folds = task.folds
    if glm.offset.any() and glm.family == "binomial":
        level = replace(glm, basis=np.ones((len(glm.y), 1)), to_terms=np.eye(1))
        return glm_predictions(level, replace(task, balancer=None)).values
    exposure = np.exp(glm.offset) if glm.family == "poisson" else np.ones(len(glm.y))
    shift = glm.offset if glm.family == "gaussian" else 0
    predictions = []
    for fold in folds.fold + 1:
        sums = [
            np.bincount(fold, glm.weights * values, folds.count + 1) for values in (glm.y - shift, exposure)
        ]
        total, size = ((np.cumsum(own) if folds.forward else own.sum()) - own for own in sums)
        predictions.append(
            np.where(
                fold > 0, shift + exposure * total[fold] / np.where(size > 0, size, np.nan)[fold], np.nan
            )
        )
    return np.array(predictions)


def formula_predictions(model: Model, task: Task) -> Predicted:
    formula, glm = model.formula, model.glm
    if not formula.is_row_by_row(model.matrices, task.table):
        raise InputError(
            f"In {formula.text!r} a row's value depends on the other rows, so test rows would leak into "
            "training. Use center(), scale(), poly() or bs(), which are learnt on the training rows alone."
        )
    if model.matrices.spec is None or not model.matrices.spec.transform_state:
        return glm_predictions(glm, task)

    def predict(block: slice) -> list[Predicted]:
        x = formula.relearnt(model.matrices, task.table, task.folds.masks(block)[0][0])
        return _predict_splits(replace(glm, basis=orthogonal_basis(x, model.terms)[0]), task, block)

    return task.gather(predict, 1, compiled=False)


def as_functions(
    model: Any, outcome: Any, features: list[Any], family: str
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """``fit(rows)`` and ``predict(fitted, rows)``, from that pair or a scikit-learn-style estimator."""
    if isinstance(model, tuple):
        return model

    def fit(rows: pd.DataFrame) -> Any:
        fresh = model.__sklearn_clone__() if hasattr(model, "__sklearn_clone__") else copy.deepcopy(model)
        fresh.fit(rows[features], rows[outcome])
        return fresh

    def predict(fitted: Any, rows: pd.DataFrame) -> np.ndarray:
        if family == "binomial" and hasattr(fitted, "predict_proba"):
            chances = fitted.predict_proba(rows[features])
            return chances[:, -1] * (chances.shape[1] > 1 or fitted.classes_[0] == 1)
        return fitted.predict(rows[features])

    return fit, predict


def function_predictions(
    fit: Callable[..., Any], predict: Callable[..., Any], outcome: Any, task: Task
) -> Predicted:
    """The outcome reaches ``fit`` as numbers, and never reaches ``predict``."""
    table, balancer = task.table.copy(deep=False), task.balancer
    table[outcome] = task.y
    success = (
        success_class(balancer, task.y) if balancer and balancer.on_outcome and balancer.correct else False
    )
    if success is None or (success is not False and task.family != "binomial"):
        raise InputError(
            "Only a balance of a 0/1 outcome can be corrected for this model. Pass correct=False in "
            "rebalance=."
        )

    def one_split(block: slice) -> list[Predicted]:
        train, test = task.folds.masks(block)
        counts, rates = (train, None) if balancer is None else balancer.apply(train)
        fitted = fit(table.iloc[np.repeat(np.arange(len(table)), counts[0].astype(np.intp))])
        values = np.asarray(predict(fitted, table[test[0]].drop(columns=outcome)), dtype=float).ravel()
        lowest, highest = (0, 1) if task.family == "binomial" else (-np.inf, np.inf)
        if (
            len(values) != test.sum()
            or not (np.isfinite(values) & (lowest <= values) & (values <= highest)).all()
        ):
            raise InputError(
                "A model must predict one finite number for each row: a probability, if the outcome is 0/1."
            )
        if rates is not None and success is not False:
            values = without_offset(values, log_odds_shift(rates, success)[0])
        return [Predicted(values)]

    return task.gather(one_split, 1, compiled=False)
