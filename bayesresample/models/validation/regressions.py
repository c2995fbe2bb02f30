"""Out-of-sample predictions of formulas and of the constant model."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.errors import InputError
from bayesresample.models.coefficients import rebalanced
from bayesresample.models.glm import Glm, orthogonal_basis
from bayesresample.models.model import Model
from bayesresample.models.priors import WIDTH
from bayesresample.models.validation.task import Predicted, Predictions, Task

_STEADIED = "was collinear or separated, and a weak prior steadied it. A category may be rare."


def _coefficients(glm: Glm, task: Task, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each training set; and which were collinear or separated, so that a weak prior steadied them."""
    # Least squares takes one step from anywhere, so it need not wait for the fit to all rows.
    start = glm.from_constant if glm.family.is_linear else None
    fits = glm.fit(train, problem=start, **rebalanced(glm, task.balancer, train))
    unsteady = np.isnan(fits.coefficients[:, 0]) | fits.directions.any(axis=1)
    for r in np.flatnonzero(unsteady):
        ridge = 1e-8 * glm.weights.sum() if glm.family.is_linear else WIDTH**-2
        steadied = glm.problem(glm.constant(glm.weights * train[r]), ridge)
        again = glm.fit(train[[r]], problem=steadied, **rebalanced(glm, task.balancer, train[[r]]))
        fits.coefficients[r] = again.coefficients[0]
    return fits.coefficients, unsteady


def _predict_splits(glm: Glm, task: Task, block: slice) -> list[Predicted]:
    train, test = task.folds.masks(block)
    coefficients, steadied = _coefficients(glm, task, train)
    eta = coefficients @ glm.basis.T
    return [
        Predicted(
            glm.family.inverse_link(eta[k, rows] + glm.offset[rows]),
            _STEADIED if steadied[k] else "",
        )
        for k, rows in enumerate(map(np.flatnonzero, test))
    ]


def _by_row(glm: Glm) -> Glm:
    """The folds have already kept the clusters whole, and a training set counts rows."""
    return replace(glm, pool=Pool((glm.y,), None, np.array([0, len(glm.y)])))


def _glm_predictions(glm: Glm, task: Task) -> Predictions:
    """One matrix serves every split, which is only a choice of weights."""
    n, p = glm.basis.shape
    one_row_out = task.folds.leaves_one_out and task.balancer is None
    if one_row_out and glm.family.is_linear and not np.isnan(errors := glm.left_out_residuals).any():
        return Predictions(np.tile(glm.y - errors, (len(task.folds.fold), 1)))
    size = min(2**21 // n, max(-(-len(task.folds) // 4), 2**22 // (n * p)))
    return task.gather(partial(_predict_splits, glm, task), size, compiled=True)


def formula_predictions(model: Model, task: Task) -> Predictions:
    formula, glm, table = model.formula, _by_row(model.glm), model.rows.table
    if not np.array_equal(glm.y, task.outcome.y):
        raise InputError(
            f"{formula.text!r} has another outcome than the first model, so their scores cannot be compared."
        )
    if not model.matrices.encoding.is_row_by_row:
        raise InputError(
            f"In {formula.text!r} a row's value depends on the other rows, so test rows would leak into "
            "training. Use center(), scale(), poly() or bs(), which are learnt on the training rows alone."
        )
    if not model.matrices.encoding.has_learnt:
        return _glm_predictions(glm, task)

    def predict(block: slice) -> list[Predicted]:
        x, offset = model.matrices.encoding.relearnt(table, task.folds.masks(block)[0][0] > 0)
        offset += glm.offset - model.matrices.offset
        relearnt = replace(glm, basis=orthogonal_basis(x, model.terms)[0], offset=offset)
        return _predict_splits(relearnt, task, block)

    return task.gather(predict, 1, compiled=False)


def constant_predictions(glm: Glm | None, task: Task) -> Predictions:
    """Of the model with an intercept and the offset of ``glm``: without one, the training rows' mean."""
    outcome = task.outcome
    y, ones = outcome.y, np.ones(len(outcome.y))
    if outcome.shape:
        shares = [_training_ratios(task, y == code, ones) for code in range(outcome.shape[0])]
        return Predictions(np.stack(shares, axis=-1))
    if glm is None or not glm.offset.any():
        return Predictions(_training_ratios(task, y, ones))
    if glm.family.is_linear:
        return Predictions(glm.offset + _training_ratios(task, y - glm.offset, ones))
    if glm.family.is_count:
        exposure = np.exp(glm.offset)
        return Predictions(exposure * _training_ratios(task, y, exposure))
    level = replace(_by_row(glm), basis=ones[:, None], to_terms=np.eye(1))
    return Predictions(_glm_predictions(level, replace(task, balancer=None)).values)


def _training_ratios(task: Task, above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """For each tested row, one weighted sum over its training rows divided by another."""
    folds, weights = task.folds, task.outcome.weights
    ratios = np.empty(folds.fold.shape)
    for repeat, fold in enumerate(folds.fold):
        totals, sizes = (folds.training_totals(repeat, weights * values) for values in (above, below))
        ratios[repeat] = np.append(totals / np.where(sizes > 0, sizes, np.nan), np.nan)[fold]
    return ratios
