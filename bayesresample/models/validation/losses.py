"""How predictions are scored. Each loss gives a number per row, whose mean is the score."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.errors import InputError
from bayesresample.models import families

LOSSES = ("squared_error", "absolute_error", "deviance", "log_loss", "brier", "auc")
_OTHER_NAMES = {
    "squared": "squared_error",
    "mse": "squared_error",
    "absolute": "absolute_error",
    "mae": "absolute_error",
    "log": "log_loss",
}
_USUAL = {"gaussian": "squared_error", "binomial": "log_loss", "poisson": "deviance"}


def choose_loss(loss: Any, family: str, y: np.ndarray) -> Any:
    if callable(loss):
        return loss
    name = check_choice("loss", _OTHER_NAMES.get(loss, loss) if loss else _USUAL[family], LOSSES)
    if name in ("log_loss", "brier", "auc") and (family != "binomial" or (name == "auc" and (y % 1).any())):
        raise InputError(f'loss={name!r} scores probabilities of a 0/1 outcome. Pass family="binomial".')
    return name


def row_losses(loss: Any, family: str, y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    if callable(loss):
        return _users_loss(loss, y, predicted)
    if loss in ("squared_error", "absolute_error"):
        return np.abs(y - predicted) ** (2 if loss == "squared_error" else 1)
    if loss == "brier":
        return y * (1 - predicted) ** 2 + (1 - y) * predicted**2
    if family != "gaussian":
        # One confident mistake would otherwise make the score infinite.
        predicted = predicted.clip(1e-15, 1 - 1e-15 if family == "binomial" else None)
    if loss == "log_loss":
        return -y * np.log(predicted) - (1 - y) * np.log1p(-predicted)
    return families.unit_deviance(family, y, predicted)


def _users_loss(loss: Callable[..., Any], y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """A function that gives one number for all rows, such as their mean, is shared out as pseudo-values."""
    values = np.asarray(loss(y.copy(), predicted.copy()), dtype=float)
    if values.shape == y.shape:
        return values
    if values.ndim:
        raise InputError("loss(observed, predicted) must give a number for each row, or one for all.")
    part = np.arange(len(y)) % min(len(y), 500)
    without = np.array([loss(y[part != k], predicted[part != k]) for k in range(part.max() + 1)])
    influence = (len(without) - 1) * (without.mean() - without) * np.sqrt(len(y) / len(without))
    return values + influence[part] - influence[part].mean()


def _share_below(values: np.ndarray, others: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the others that lies below each value, with ties counted as half."""
    order = np.argsort(others)
    running = np.append(0, np.cumsum(weights[order]))
    left, right = (np.searchsorted(others[order], values, side) for side in ("left", "right"))
    return (running[left] + running[right]) / 2


def _ranks(probabilities: np.ndarray) -> np.ndarray:
    """Values that differ only by rounding share a rank."""
    distinct, which = np.unique(probabilities, return_inverse=True)
    return np.cumsum(np.diff(distinct, prepend=0) > 1e-12 * distinct)[which]


def auc_values(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """The AUC plus each row's influence on it (DeLong, DeLong and Clarke-Pearson, 1988).

    Rows are compared within a fold. Different folds have different models, and pooling them drags the AUC
    down. Only where no fold holds both classes, as in leave-one-out, are they pooled.
    """
    ones, zeros = (np.bincount(fold, weights * (y == k), fold.max() + 1) for k in (1, 0))
    if not (ones @ zeros):
        if not (ones.any() and zeros.any()):
            raise InputError(
                "The rows that were tested hold one class only, so they have no AUC. Test more rows."
            )
        return auc_values(y, predicted, weights, np.zeros_like(fold))
    # Ranks that are offset by fold let one search serve all the folds.
    keys = fold * float(len(y) + 1) + _ranks(predicted)
    is_one = y == 1
    wins = np.empty(len(y))
    wins[is_one] = (
        _share_below(keys[is_one], keys[~is_one], weights[~is_one]) - (np.cumsum(zeros) - zeros)[fold[is_one]]
    )
    wins[~is_one] = np.cumsum(ones)[fold[~is_one]] - _share_below(
        keys[~is_one], keys[is_one], weights[is_one]
    )
    auc = weights[is_one] @ wins[is_one] / (ones @ zeros)
    return auc + (wins - auc * np.where(is_one, zeros[fold], ones[fold])) * weights.sum() / (ones @ zeros)
