"""A test of independence in a table of counts, with both margins fixed."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import declare
from bayesresample.core.frames import as_pandas
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.seeds import Rng, child_generator, resolve_seed
from bayesresample.errors import InputError
from bayesresample.resampling.estimator import MOST_STORED
from bayesresample.resampling.significance.fixed_margins import CellScores, Margins
from bayesresample.resampling.significance.pvalues import Tails
from bayesresample.resampling.significance.result import TestResult

MOST_CELLS, MOST_TOTAL, MOST_LISTED = 1_000_000, 999_999_999, 2_000_000


_CELL_SCORES: dict[str, CellScores] = {
    "chi2": lambda counts, expected: (counts - expected) ** 2 / expected,
    "g": lambda counts, expected: 2 * special.kl_div(counts, expected),
    "fisher": lambda counts, expected: special.gammaln(counts + 1) - special.gammaln(expected + 1),
}


def contingency_test(
    data: Any,
    statistic: str = "chi2",
    *,
    value: Hashable | None = None,
    group: Hashable | None = None,
    frequency: Any = None,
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
        A table of counts without totals, or a DataFrame of rows whose ``value`` and ``group`` are counted,
        each as often as ``frequency`` says.
    statistic
        Pearson's ``"chi2"``, the likelihood ratio ``"g"``, or ``"fisher"``, which ranks tables by their
        probability as Fisher's exact test does.
    exact
        Whether to list every table with these margins. By default that is done if they are few.
    value, group
        For a DataFrame of rows, the columns of the two classifications.
    frequency, missing, n_resamples, rng, workers, progress
        As for `bootstrap`.

    Returns
    -------
    TestResult
        The statistic, its p-value and its null distribution.

    Examples
    --------
    >>> import bayesresample as br
    >>> round(br.contingency_test([[3, 1], [1, 3]], "fisher").pvalue, 4)
    0.4857
    """
    check_choice("statistic", statistic, _CELL_SCORES)
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    seed = resolve_seed(rng)
    notes: tuple[str, ...] = ()
    if value is not None or group is not None or frequency is not None:
        data, notes = _counted(data, value, group, frequency, missing)
    table = _checked(as_pandas(data))
    margins = Margins.of(table, _CELL_SCORES[statistic])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) / table.sum())
    observed = np.array([margins.cell_scores(table, expected).sum()])
    listed = None if exact is False else margins.every_table(MOST_LISTED if exact else total)
    if exact and listed is None:
        raise InputError(f"Over {MOST_LISTED:,} tables have these margins. Leave out exact=True.")
    null, chances = listed or (_sampled(margins, total, seed, Runner(workers, progress)), None)
    size = np.abs(special.gammaln(table + 1)).sum() if statistic == "fisher" else table.sum()
    extreme = null >= observed - 1e-14 * (size + 100 * np.abs(observed))
    count, out_of = (extreme.sum(), total) if chances is None else (chances[extreme].sum(), 1)
    tails = Tails(np.array([count]), out_of, np.ones(1))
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


def _sampled(margins: Margins, total: int, seed: int, runner: Runner) -> np.ndarray:
    def work(block: slice) -> np.ndarray:
        return margins.random_tables(block.stop - block.start, child_generator(seed, block.start))

    # A block of a huge table would keep a thread from hearing Ctrl-C.
    return runner.run(
        work, spans(total, 5000), compiled=margins.expected.size <= 10_000, task="Drawing tables"
    )


def _counted(
    data: Any, value: Any, group: Any, frequency: Any, missing: Literal["raise", "drop"]
) -> tuple[np.ndarray, tuple[str, ...]]:
    if value is None or group is None or isinstance(value, list):
        raise InputError("To count rows, name one column as value= and another as group=.")
    design = declare(data, value=[value, group], frequency=frequency, missing=missing)
    rows, columns = (pd.factorize(column, sort=True)[0] for column in design.columns)
    width = columns.max() + 1
    _check_cells(cells := (rows.max() + 1) * width)
    return np.bincount(rows * width + columns, design.frequency, cells).reshape(-1, width), design.notes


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
