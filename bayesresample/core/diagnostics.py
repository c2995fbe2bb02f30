"""Convergence diagnostics, computed by ArviZ."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.core.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

R_HAT_LIMIT = 1.01
ESS_LIMIT = 400
COLUMNS = ["r_hat", "ess_bulk", "ess_tail"]
ALARM = "NOT CONVERGED: do not rely on these numbers. See the note below."


def diagnose(draws: np.ndarray, labels: Sequence[object], *, progress: bool | None = False) -> "pd.DataFrame":
    """R-hat and effective sample sizes of draws shaped (chain, draw, variable).

    They are NaN for a variable on which some chain never moves. ArviZ would count such draws in full.
    """
    import pandas as pd
    from arviz_stats.base import array_stats

    table = np.full((len(labels), 3), np.nan)
    with Progress("Checking convergence", len(labels), progress) as bar, np.errstate(all="ignore"):
        for block in spans(len(labels), 200_000 // draws[..., 0].size):
            values = np.ascontiguousarray(np.moveaxis(draws[..., block], -1, 0), dtype=float)
            if (moving := (np.ptp(values, axis=-1) > 0).all(axis=-1)).any():
                values = values[moving]
                rows = block.start + np.flatnonzero(moving)
                if len(draws) > 1:
                    table[rows, 0] = array_stats.rhat(values)
                table[rows, 1] = array_stats.ess(values, method="bulk")
                table[rows, 2] = array_stats.ess(values, method="tail", prob=(0.05, 0.95))
            bar.advance(block.stop - block.start)
    return pd.DataFrame(table, index=pd.Index(labels, name="variable"), columns=COLUMNS)


def batch_ess(draws: np.ndarray) -> np.ndarray:
    """A quick ESS of draws (chain, draw, ...) from the means of batches, which does not load ArviZ."""
    n_batches = min(max(80 // len(draws), 2), draws.shape[1])
    length = draws.shape[1] // n_batches
    batches = draws[:, : n_batches * length].reshape(-1, length, *draws.shape[2:])
    with np.errstate(all="ignore"):
        return len(batches) * batches.var(axis=(0, 1)) / batches.mean(axis=1).var(axis=0, ddof=1)


def shortfalls(table: "pd.DataFrame", divergences: int = 0) -> list[str]:
    """The reasons to distrust the draws, as clauses. There are none if the chains converged."""
    reasons = []
    if (stuck := table["ess_bulk"].isna()).any():
        reasons.append(f"a chain never moved on {table.index[stuck][0]}")
    r_hat = table["r_hat"].dropna()
    if len(r_hat) and r_hat.max() >= R_HAT_LIMIT:
        reasons.append(f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()} (it should be below {R_HAT_LIMIT})")
    ess = table[["ess_bulk", "ess_tail"]].min(axis=1).dropna()
    if len(ess) and ess.min() <= ESS_LIMIT:
        reasons.append(f"ESS is {ess.min():.0f} for {ess.idxmin()} (it should be above {ESS_LIMIT})")
    if divergences:
        reasons.append(f"{divergences:,} transitions diverged")
    return reasons


def worst_figures(table: "pd.DataFrame") -> str:
    """The diagnostics in one phrase."""
    return (
        f"largest R-hat {table['r_hat'].max(skipna=False):.3f}, "
        f"smallest ESS {table['ess_bulk'].min(skipna=False):,.0f} (bulk) "
        f"and {table['ess_tail'].min(skipna=False):,.0f} (tail)"
    )
