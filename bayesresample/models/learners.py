"""What can be cross-validated. Each learner predicts the test rows of every split from its training rows."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.parallel import Runner, spans
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.coefficients import rebalanced
from bayesresample.models.folds import Folds
from bayesresample.models.glm import Glm, orthogonal_basis
from bayesresample.models.model import Model
from bayesresample.models.priors import WIDTH
from bayesresample.models.rebalancing import Balancer, success_class, without_offset


@dataclass(frozen=True, eq=False)
class Task:
    table: pd.DataFrame
    y: np.ndarray
    weights: np.ndarray
    family: str
    folds: Folds
    balancer: Balancer | None
    runner: Runner

    def gather(self, predict: Callable[[slice], list[np.ndarray]], size: int, compiled: bool) -> np.ndarray:
        """The predictions, (repeat, row), from a function that gives those of each split in a block."""

        def boxed(block: slice) -> np.ndarray:
            box = np.empty(block.stop - block.start, dtype=object)
            for k, values in enumerate(predict(block)):
                box[k] = values
            return box

        found = self.runner.run(
            boxed, spans(len(self.folds), size), compiled=compiled, task="Cross-validating"
        )
        predictions = np.full(self.folds.fold.shape, np.nan)
        for (repeat, rows), values in zip(self.folds.tested(), found, strict=True):
            predictions[repeat, rows] = values
        return predictions


def _coefficients(glm: Glm, task: Task, train: np.ndarray, trouble: list[int]) -> np.ndarray:
    """For each training mask. A fold that is collinear or separated is steadied by a weak prior."""
    counts = np.ascontiguousarray(
        train[:, np.searchsorted(glm.pool.unit_of_row, np.arange(glm.pool.n_units))]
        if glm.pool.offsets is not None
        else train
    ).view(np.uint8)
    # Least squares takes one step from anywhere, so it need not wait for the fit to all rows.
    start = glm.from_constant if glm.family == "gaussian" else None
    fits = glm.fit(counts, problem=start, **rebalanced(glm, task.balancer, counts))
    for r in np.flatnonzero(np.isnan(fits.coefficients[:, 0]) | fits.directions.any(axis=1)):
        ridge = 1e-8 * glm.weights.sum() if glm.family == "gaussian" else WIDTH**-2
        steadied = glm.problem(glm.constant(glm.weights * train[r]), ridge)
        fits.coefficients[r] = glm.fit(
            counts[[r]], problem=steadied, **rebalanced(glm, task.balancer, counts[[r]])
        ).coefficients[0]
        trouble.append(int(r))
    return fits.coefficients


def glm_predictions(glm: Glm, task: Task, trouble: list[int]) -> np.ndarray:
    """One matrix serves every split, which is only a choice of weights."""
    n, p = glm.basis.shape
    one_row_out = task.folds.count == n and not task.folds.forward and task.balancer is None
    if one_row_out and glm.family == "gaussian" and not np.isnan(errors := glm.left_out_residuals).any():
        return np.tile(glm.y - errors, (len(task.folds.fold), 1))

    def predict(block: slice) -> list[np.ndarray]:
        train, test = task.folds.masks(block)
        eta = _coefficients(glm, task, train, trouble) @ glm.basis.T
        tested = enumerate(map(np.flatnonzero, test))
        return [families.inverse_link(glm.family, eta[k, rows] + glm.offset[rows]) for k, rows in tested]

    return task.gather(
        predict, min(2**21 // n, max(-(-len(task.folds) // 4), 2**22 // (n * p))), compiled=True
    )


def constant_predictions(glm: Glm, task: Task) -> np.ndarray:
    """Of the model with an intercept and any offset. Without an offset that is the training rows' mean."""
    folds = task.folds
    if glm.offset.any() and glm.family == "binomial":
        return glm_predictions(
            replace(glm, basis=np.ones((len(glm.y), 1)), to_terms=np.eye(1)), replace(task, balancer=None), []
        )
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


def formula_predictions(model: Model, task: Task, trouble: list[int]) -> np.ndarray:
    formula, glm = model.formula, model.glm
    if not formula.is_row_by_row(model.matrices, task.table):
        raise InputError(
            f"In {formula.text!r} a row's value depends on the other rows, so test rows would leak into "
            "training. Use center(), scale(), poly() or bs(), which are learnt on the training rows alone."
        )
    if model.matrices.spec is None or not model.matrices.spec.transform_state:
        return glm_predictions(glm, task, trouble)

    def predict(block: slice) -> list[np.ndarray]:
        train, test = task.folds.masks(block)
        x = formula.relearnt(model.matrices, task.table, train[0])
        own = replace(glm, basis=orthogonal_basis(x, model.terms)[0])
        eta = own.basis[test[0]] @ _coefficients(own, task, train, trouble)[0] + glm.offset[test[0]]
        return [families.inverse_link(glm.family, eta)]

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
) -> np.ndarray:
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

    def one_split(block: slice) -> list[np.ndarray]:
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
            values = without_offset(values, np.log(rates[0, success] / rates[0, 1 - success]))
        return [values]

    return task.gather(one_split, 1, compiled=False)
