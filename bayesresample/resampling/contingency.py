"""A test of independence in a table of counts, with both margins fixed."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import declare
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.seeds import Rng, child_generator, resolve_seed
from bayesresample.errors import InputError
from bayesresample.resampling.estimator import MOST_STORED
from bayesresample.resampling.random_kernels import invert_hypergeometric
from bayesresample.resampling.testing import Tails, TestResult

MOST_CELLS, MOST_TOTAL, MOST_LISTED = 1_000_000, 999_999_999, 2_000_000


def _cell_scores(statistic: str, counts: np.ndarray, expected: Any) -> np.ndarray:
    """Each statistic is a sum over cells, so no table need be held whole."""
    if statistic == "chi2":
        return (counts - expected) ** 2 / expected
    if statistic == "g":
        return 2 * special.kl_div(counts, expected)
    return special.gammaln(counts + 1) - special.gammaln(expected + 1)


def contingency_test(
    data: Any,
    statistic: str = "chi2",
    *,
    value: Hashable | None = None,
    group: Hashable | None = None,
    missing: Literal["raise", "drop"] = "raise",
    n_resamples: int = 9999,
    exact: bool | None = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> TestResult:
    """Test whether two classifications of independent rows are related. Small counts are no obstacle.

    Parameters
    ----------
    data
        A table of counts without totals, or a DataFrame of rows whose ``value`` and ``group`` are counted.
    statistic
        Pearson's ``"chi2"``, the likelihood ratio ``"g"``, or ``"fisher"``, which ranks tables by their
        probability as Fisher's exact test does.
    exact
        Whether to list every table with these margins. By default that is done if they are few.

    Examples
    --------
    >>> import bayesresample as br
    >>> round(br.contingency_test([[3, 1], [1, 3]], "fisher").pvalue, 4)
    0.4857
    """
    check_choice("statistic", statistic, ("chi2", "g", "fisher"))
    total, seed = check_count("n_resamples", n_resamples, 2, MOST_STORED), resolve_seed(rng)
    notes: tuple[str, ...] = ()
    if value is not None or group is not None:
        data, notes = _counted(data, value, group, missing)
    table = _checked(data)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) / table.sum())
    observed = np.array([_cell_scores(statistic, table, expected).sum()])
    listed = (
        None if exact is False else _fill(table, statistic, expected, _Every(MOST_LISTED if exact else total))
    )
    if exact and listed is None:
        raise InputError(f"Over {MOST_LISTED:,} tables have these margins. Leave out exact=True.")

    def sampled(block: slice) -> np.ndarray:
        return _fill(
            table, statistic, expected, _Random(child_generator(seed, block.start), block, table.sum())
        )[0]  # type: ignore[index]

    null, chances = listed or (
        Runner(workers, progress).run(sampled, spans(total, 5000), compiled=True, task="Drawing tables"),
        None,
    )
    size = np.abs(special.gammaln(table + 1)).sum() if statistic == "fisher" else table.sum()
    extreme = null >= observed - 1e-14 * (size + 100 * np.abs(observed))
    tails = Tails(
        np.array([extreme.sum() if chances is None else chances[extreme].sum()]),
        total if chances is None else 1,
        np.ones(1),
    )
    return TestResult(
        _observed=observed,
        _null_values=null[:, None],
        _tails=tails,
        _unadjusted=tails,
        _labels=[statistic],
        _is_vector=False,
        heading=f"Test of a {table.shape[0]} by {table.shape[1]} table of {table.sum():,} rows",
        null="the two classifications are independent",
        alternative="greater",
        method="fixed margins",
        exact=chances is not None,
        seed=seed,
        null_probabilities=chances,
        notes=list(notes),
    )


def _counted(
    data: Any, value: Any, group: Any, missing: Literal["raise", "drop"]
) -> tuple[np.ndarray, tuple[str, ...]]:
    if value is None or group is None or isinstance(value, list):
        raise InputError("To count rows, name one column as value= and another as group=.")
    design = declare(data, value=[value, group], missing=missing)
    (rows, row_labels), (columns, column_labels) = (
        pd.factorize(column, sort=True) for column in design.columns
    )
    _check_cells(cells := len(row_labels) * len(column_labels))
    return np.bincount(rows * len(column_labels) + columns, minlength=cells).reshape(
        len(row_labels), -1
    ), design.notes


def _check_cells(cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"The table has {cells:,} cells, and the limit is {MOST_CELLS:,}. Merge categories.")


def _checked(data: Any) -> np.ndarray:
    try:
        table = np.asarray(data, dtype=float)
    except (TypeError, ValueError):
        table = np.empty(0)
    if table.ndim != 2 or not (np.isfinite(table) & (table >= 0) & (table == np.round(table))).all():
        raise InputError(
            "data must be a two-way table of whole counts. To count rows, pass value= and group=."
        )
    _check_cells(table.size)
    if min(table.shape) > 2 and all((side[-1] == side[:-1].sum(axis=0)).all() for side in (table, table.T)):
        raise InputError("The last row and column are the totals of the others. Leave them out.")
    if table.sum() > MOST_TOTAL:
        raise InputError(
            f"The counts add up to over {MOST_TOTAL:,}, which is the limit. Use a chi-squared test."
        )
    table = table[table.any(axis=1)][:, table.any(axis=0)].astype(np.int64)
    if min(table.shape) < 2:
        raise InputError("The table needs at least two rows and two columns that are not empty.")
    return table


class _Random:
    """Gives each table one random count for the next cell."""

    def __init__(self, rng: np.random.Generator, block: slice, total: int) -> None:
        self.rng, self.count = rng, block.stop - block.start
        # Searching from the mode is the quicker way only while the cells' SDs are small.
        self.log_factorial = special.gammaln(np.arange(1.0, total + 2)) if total <= 10_000 else None

    def __call__(self, own: np.ndarray, later: np.ndarray, needed: np.ndarray) -> tuple[Any, np.ndarray, Any]:
        if self.log_factorial is None:
            return slice(None), self.rng.hypergeometric(own, later, needed), None
        cell = np.empty_like(own)
        invert_hypergeometric(own, later, needed, self.rng.random(len(own)), self.log_factorial, cell)
        return slice(None), cell, None


class _Every:
    """Branches each table into every count that the next cell can hold, unless that makes too many."""

    count = 1

    def __init__(self, most: int) -> None:
        self.most = most

    def __call__(
        self, own: np.ndarray, later: np.ndarray, needed: np.ndarray
    ) -> tuple[Any, np.ndarray, Any] | None:
        least = np.maximum(needed - later, 0)
        ways = np.minimum(own, needed) - least + 1
        if ways.sum() > self.most:
            return None
        parent = np.repeat(np.arange(len(ways)), ways)
        cell = np.arange(len(parent)) - (np.cumsum(ways) - ways - least)[parent]
        own, later, needed = own[parent], later[parent], needed[parent]
        return (
            parent,
            cell,
            _log_ways(own, cell) + _log_ways(later, needed - cell) - _log_ways(own + later, needed),
        )


def _log_ways(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def _fill(
    table: np.ndarray, statistic: str, expected: np.ndarray, choose: _Random | _Every
) -> tuple[np.ndarray, np.ndarray] | None:
    """The statistics and probabilities of tables filled cell by cell, each from its hypergeometric law."""
    if table.shape[1] > table.shape[0]:
        table, expected = table.T, expected.T
    left = np.tile(table.sum(axis=0)[:, None], choose.count)
    scores, log_chances = np.zeros((2, choose.count))
    for i, row_total in enumerate(table.sum(axis=1)):
        needed, later = np.full(len(scores), row_total), left.sum(axis=0)
        for j in range(table.shape[1]):
            later = later - left[j]
            cell = left[j] if i == len(table) - 1 else needed
            if i < len(table) - 1 and j < table.shape[1] - 1:
                if (chosen := choose(left[j], later, needed)) is None:
                    return None
                parent, cell, log_chance = chosen
                left, needed, later, scores = left[:, parent], needed[parent], later[parent], scores[parent]
                log_chances = log_chances if log_chance is None else log_chances[parent] + log_chance
            scores = scores + _cell_scores(statistic, cell, expected[i, j])
            needed, left[j] = needed - cell, left[j] - cell
    return scores, np.exp(log_chances - special.logsumexp(log_chances))
