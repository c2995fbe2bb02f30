"""From a model's predictions to its score, and to what the standard error is made of."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.models.validation.task import Task
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics.smooth import Smooth

# Further repeats would say little more about the error.
JACKKNIFED_REPEATS = 3


class Scored(NamedTuple):
    """The squares of ``deviations`` sum to the score's variance, and so for a difference of two models."""

    score: float
    by_split: np.ndarray
    deviations: np.ndarray
    df: int


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to divide by."""
    return above / np.where(below > 0, below, np.nan)


def from_influences(task: Task, score: float, by_split: np.ndarray, influences: np.ndarray) -> Scored:
    """``influences`` are how far each row moves the score. Those of a cluster move it together."""
    units = int(np.count_nonzero(task.pool.unit_totals(task.outcome.weights * task.folds.times_tested)))
    inflation = np.sqrt(units / (units - 1)) if units > 1 else np.nan
    return Scored(score, by_split, inflation * task.pool.unit_totals(influences), units - 1)


def between_sets(gaps: np.ndarray, weights: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Each row's share of the gap between its test set's score and the mean score.

    Influences within a set add up to zero, so without this a set of one cluster would add no variance.
    """
    return gaps[sets] * ratio(weights, np.bincount(sets, weights)[sets])


def mean_over_rows(
    task: Task, predicted: np.ndarray, row_losses: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Scored:
    """The weighted mean of ``row_losses(rows, their predictions)`` over every test of every row."""
    folds, weights = task.folds, task.outcome.weights
    totals, by_split = np.zeros(len(weights)), []
    for repeat, fold in enumerate(folds.fold):
        rows = np.flatnonzero(fold >= 0)
        weighted = np.zeros(len(weights))
        weighted[rows] = weights[rows] * row_losses(rows, predicted[repeat, rows])
        by_split.append(ratio(folds.test_totals(repeat, weighted), folds.test_totals(repeat, weights)))
        totals += weighted
    shares = weights * folds.times_tested
    score = totals.sum() / shares.sum()
    return from_influences(task, score, np.concatenate(by_split), (totals - score * shares) / shares.sum())


def mean_of_statistic(task: Task, statistic: Smooth, predicted: np.ndarray) -> Scored:
    """The mean over the test sets of a statistic of observed and predicted values. Single rows are pooled."""
    y, weights = task.outcome.y, task.outcome.weights
    tests = [(rows, predicted[at, rows]) for at, rows in task.folds.tested()]
    if pooled := all(len(rows) == 1 for rows, _ in tests):
        tests = [
            (np.flatnonzero(fold >= 0), own[fold >= 0])
            for fold, own in zip(task.folds.fold, predicted, strict=True)
        ]
    values, influences = [], np.zeros(len(y))
    for rows, own in tests:
        pool = Pool((y[rows], own * 1.0), None, np.array([0, len(rows)]), weights=weights[rows])
        with np.errstate(all="ignore"):
            values.append(statistic.finish([statistic.reduce(Draw.whole(pool), (0, 1))])[0])
            if len(rows) > 1:
                without = statistic.finish([statistic.leave_one_out(pool, (0, 1))])
                influences[rows] += np.nan_to_num(without.mean() - without) * (1 - 1 / len(rows))
    by_set = np.nan_to_num(values)
    rows = np.concatenate([rows for rows, _ in tests])
    sets = np.arange(len(tests)).repeat([len(own) for _, own in tests])
    np.add.at(influences, rows, np.nan_to_num(between_sets(by_set - by_set.mean(), weights[rows], sets)))
    by_split = np.full(len(task.folds), np.nan) if pooled else by_set
    return from_influences(task, float(by_set.mean()), by_split, influences / len(values))


def from_pseudo_values(task: Task, score: float, by_split: np.ndarray, repeats: list[np.ndarray]) -> Scored:
    """For a score that is no mean over rows. Within a repeat the pseudo-values are independent.

    Repeats that test the same rows again lessen the error only as far as they test new ones.
    """
    tests = task.folds.times_tested
    overlap = tests @ tests / (len(task.folds.fold) * tests.sum())
    usable = [values for values in repeats if len(values) > 1]
    if not usable:
        return Scored(score, by_split, np.array([np.nan]), 0)
    deviations = [(values - values.mean()) / np.sqrt(len(values) * (len(values) - 1)) for values in usable]
    scaled = np.concatenate(deviations) * np.sqrt(overlap / len(usable))
    return Scored(score, by_split, scaled, max(map(len, usable)) - 1)


def pseudo_values(whole: float, parts: np.ndarray, score_of: Callable[[np.ndarray], float]) -> np.ndarray:
    """The jackknife's, from the score of the rows that remain when each part is left out."""
    count = parts.max() + 1
    if count == 1:
        return np.array([whole])
    return count * whole - (count - 1) * np.array([score_of(parts != part) for part in range(count)])


def cross_validity(task: Task, predicted: np.ndarray) -> float:
    """The correlation of predictions with outcomes, averaged over the test sets of three rows or more."""
    y, weights, folds = task.outcome.y, task.outcome.weights, task.folds.fold
    # Test sets that are all smaller, as in leave-one-out, are pooled.
    pooled = all(np.bincount(fold + 1)[1:].max() < 3 for fold in folds)
    found = []
    for fold, own in zip(folds, predicted, strict=True):
        sets = np.minimum(fold + 1, 1) if pooled else fold + 1
        sizes = np.bincount(sets, weights)
        a, b = (v - ratio(np.bincount(sets, weights * v), sizes)[sets] for v in (y, own))
        ab, aa, bb = (np.bincount(sets, weights * product) for product in (a * b, a * a, b * b))
        found.append(ratio(ab, np.sqrt(aa * bb))[1:][pooled | (np.bincount(sets)[1:] > 2)])
    return float(np.concatenate(found).mean())
