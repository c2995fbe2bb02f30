"""What a user's function does, found out by trying it. A built-in statistic declares the same things."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesresample.errors import ReliabilityWarning, warn
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.statistics.copies import Renaming
from bayesresample.resampling.statistics.gathered import Gathered


def _tried(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    """The function was not written for a probe, so whatever it raises only means "no"."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return estimator.evaluate(draws)[0]
    except Exception:
        return np.full(len(estimator.labels), np.nan)


def _unmoved(estimator: Estimator, values: np.ndarray) -> bool:
    return bool(np.allclose(values, estimator.estimate, rtol=1e-7, atol=0))


def _noting(estimator: Estimator, doubt: str) -> Estimator:
    design = estimator.design
    return replace(estimator, design=replace(design, notes=(*design.notes, warn(doubt, ReliabilityWarning))))


def is_location(estimator: Estimator) -> bool:
    """Whether a one-sample statistic moves with the data. A callable is tried."""
    statistic, design = estimator.statistic, estimator.design
    if statistic.compiled or statistic.n_groups != 1 or statistic.components or not design.is_numeric:
        return statistic.location
    own = replace(estimator, contrast=None)
    step = max(np.ptp(column.astype(float)) for column in design.columns) or 1.0
    moved = replace(own, design=replace(design, columns=tuple(column + step for column in design.columns)))
    return bool(np.allclose(moved.estimate - own.estimate, step, rtol=1e-5, atol=0))


def with_matching_checked(estimator: Estimator) -> Estimator:
    """Notes a function that matches its samples row by row, where they were declared independent."""
    design, pools = estimator.design, estimator.design.pools
    if estimator.statistic.n_groups == 1 or design.unit is not None or len({p.n_rows for p in pools}) > 1:
        return estimator
    order = np.random.default_rng(0).permutation(pools[0].n_rows)[None]
    shuffled = [Draw(pool, order, listed=True) for pool in pools]
    together, apart = (
        _tried(estimator, [first, *shuffled[1:]]) for first in (shuffled[0], estimator.whole[0])
    )
    if not _unmoved(estimator, together) or _unmoved(estimator, apart):
        return estimator
    return _noting(
        estimator,
        "The statistic matches the samples row by row, but they are resampled as independent groups, which "
        "breaks the matches. Pass paired=True, or pair= in a table.",
    )


def with_distinct_copies(estimator: Estimator) -> Estimator:
    """Gives each copy of a cluster or pair an ID of its own, in a way that the function does not mind."""
    design, statistic = estimator.design, estimator.statistic
    if not (design.ids and isinstance(statistic, Gathered)) or statistic.n_columns == 1 < len(design.columns):
        return estimator
    table = pd.DataFrame(dict(enumerate(design.columns))) if design.frame is None else design.frame
    is_random = not _unmoved(estimator, _tried(estimator, estimator.whole))
    for nudged in (False, True):
        renamings = tuple((k, Renaming.of(table.iloc[:, k], nudged)) for k in design.ids)
        renamed = table.copy()
        for k, rename in renamings:
            ids = table.iloc[:, k]
            renamed.isetitem(k, rename(ids.array, pd.factorize(ids, sort=True)[0] % 2))
        if design.frame is None:
            columns = tuple(column.to_numpy() for _, column in renamed.items())
            trial = replace(estimator, design=replace(design, columns=columns))
        else:
            trial = replace(estimator, statistic=replace(statistic, frame=renamed))
        if is_random or _unmoved(estimator, _tried(trial, trial.whole)):
            return replace(estimator, statistic=replace(statistic, renamings=renamings))
    return _noting(
        estimator,
        f"The statistic looks up particular IDs, so a {design.unit_name} that is drawn twice keeps one "
        "ID, and a groupby would merge the copies. Put what it looks up in a column of its own.",
    )


def distance_doubt(estimator: Estimator, null: np.ndarray) -> tuple[bool, str | None]:
    """Whether a function is a distance between groups, and what to tell the user who asked for two sides.

    A distance is least for identical groups, where it is zero or else it ignores which group is which.
    """
    null = null[np.isfinite(null).all(axis=1)]
    if estimator.statistic.compiled or estimator.is_vector or len(null) < 2 or not np.ptp(null):
        return False, None
    least, middle = null.min(), np.median(null)
    undirected = 0 <= least <= 0.02 * middle
    if estimator.statistic.n_groups != 1:
        whole, rounding = estimator.whole, 1e-9 * np.ptp(null)
        symmetric = abs(_tried(estimator, whole[::-1])[0] - estimator.estimate[0]) <= rounding
        symmetric &= abs(estimator.estimate[0] - middle) > rounding
        alike = _tried(estimator, [whole[0]] * len(whole))[0]
        if alike <= least + rounding and (symmetric or abs(alike) <= rounding):
            return True, "The statistic is least for identical groups, so only its upper tail counts."
        undirected = symmetric
    if not undirected:
        return False, None
    doubt = (
        "The statistic seems to have no direction, yet the test is two-sided. If only large values speak "
        'against the null, pass alternative="greater", and if only small ones, "less".'
    )
    return False, warn(doubt, ReliabilityWarning)
