"""The area under the ROC curve, and each row's influence on it (DeLong, DeLong and Clarke-Pearson, 1988)."""

import numpy as np

from bayesresample.errors import InputError
from bayesresample.models.validation.scores import Scored, between_sets, from_influences, ratio
from bayesresample.models.validation.task import Predictions, Task
from bayesresample.resampling.statistics.ranks import weight_below


def auc(task: Task, predictions: Predictions) -> Scored:
    """The mean over the test sets that hold both classes.

    Different folds have different models, and pooling them drags the AUC down. Only where no test set
    holds both classes, as in leave-one-out, are they pooled.
    """
    y, weights = task.outcome.y, task.outcome.weights
    repeats, by_split, influences = [], [], np.zeros(len(y))
    for repeat, fold in enumerate(task.folds.fold):
        rows = np.flatnonzero(fold >= 0)
        if predictions.margins is None:
            ranks = _ranks(predictions.values[repeat, rows], rounding=1e-12)
        else:
            ranks = _ranks(predictions.margins[repeat, rows], rounding=0)
        own, moves = _by_set(y[rows] == 1, ranks, weights[rows], sets := fold[rows])
        by_split.append(own)
        if np.isnan(own).all():
            own, moves = _by_set(y[rows] == 1, ranks, weights[rows], sets := np.zeros_like(rows))
        repeats.append((rows, sets, own))
        influences[rows] += np.nan_to_num(moves)
    if not (areas := [area for *_, own in repeats for area in own[~np.isnan(own)]]):
        raise InputError(
            "The rows that were tested hold one class only, so they have no AUC. Test more rows."
        )
    score = float(np.mean(areas))
    for rows, sets, own in repeats:
        influences[rows] += np.nan_to_num(between_sets(own - score, weights[rows], sets))
    return from_influences(task, score, np.concatenate(by_split), influences / len(areas))


def _ranks(values: np.ndarray, rounding: float) -> np.ndarray:
    """Values that differ only by this relative rounding share a rank."""
    distinct, which = np.unique(values, return_inverse=True)
    return np.cumsum(np.diff(distinct, prepend=distinct[0]) > rounding * np.abs(distinct))[which]


def _by_set(
    is_one: np.ndarray, ranks: np.ndarray, weights: np.ndarray, sets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each set's AUC, and each row's influence on that of its own set. A set of one class has NaN."""
    is_zero = ~is_one
    ones, zeros = (np.bincount(sets, weights * member) for member in (is_one, is_zero))
    # Ranks that are offset by set let one search serve all the sets.
    keys = sets * float(len(ranks) + 1) + ranks
    zeros_before, ones_so_far = np.cumsum(zeros) - zeros, np.cumsum(ones)
    wins = np.empty(len(ranks))
    wins[is_one] = weight_below(keys[is_one], keys[is_zero], weights[is_zero]) - zeros_before[sets[is_one]]
    wins[is_zero] = ones_so_far[sets[is_zero]] - weight_below(keys[is_zero], keys[is_one], weights[is_one])
    areas = ratio(np.bincount(sets, weights * wins * is_one), ones * zeros)
    rivals = np.where(is_one, zeros[sets], ones[sets])
    return areas, weights * ratio(wins - areas[sets] * rivals, (ones * zeros)[sets])
