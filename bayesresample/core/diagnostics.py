"""Convergence diagnostics, computed by ArviZ."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.checks import listing
from bayesresample.core.parallel import spans
from bayesresample.core.progress import Progress
from bayesresample.core.variables import Variable

if TYPE_CHECKING:
    import pandas as pd

R_HAT_LIMIT = 1.01
ESS_LIMIT = 400
COLUMNS = ["r_hat", "ess_bulk", "ess_tail"]
ALARM = "NOT CONVERGED: do not rely on these numbers. See the note below."
_SCREENED_DRAWS = 4000
_LEAST_BFMI = 0.3  # Betancourt (2016), Diagnosing suboptimal cotangent disintegrations


@dataclass(frozen=True, eq=False, kw_only=True)
class Sampling:
    """What a Markov chain sampler knows about its own run.

    Attributes
    ----------
    acceptance_rate, proposal, pareto_k, settings
        As `Posterior` shows them.
    divergences
        For each draw, (chain, draw), how many transitions diverged on the way to it.
    fault
        Something wrong that R-hat and ESS would not show, as a clause with its remedy. It voids the ESS.
    remedy
        What to do if R-hat or ESS fall short.
    """

    acceptance_rate: float | None = None
    proposal: str | None = None
    pareto_k: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    divergences: np.ndarray | None = None
    fault: str | None = None
    remedy: str = "Ask for more draws."


@dataclass(frozen=True, eq=False)
class Convergence:
    """The verdict on some chains.

    Attributes
    ----------
    table
        R-hat and bulk and tail ESS of each component.
    problems
        The reasons to distrust the draws, as clauses. There are none if the chains converged.
    """

    table: "pd.DataFrame"
    problems: Sequence[str]


def diagnose(
    draws: np.ndarray,
    labels: Sequence[object],
    *,
    progress: bool | None = False,
    ess: bool = True,
    may_be_constant: bool = False,
) -> "pd.DataFrame":
    """R-hat and effective sample sizes of draws shaped (chain, draw, variable).

    They are NaN for a variable on which some chain never moves. ArviZ would count such draws in full.
    Where that may happen by construction, as for a rare event, they are NaN only if no two draws differ.
    """
    import pandas as pd
    from arviz_stats.base import array_stats

    table = np.full((len(labels), 3), np.nan)
    with Progress("Checking convergence", len(labels), progress) as bar, np.errstate(all="ignore"):
        for block in spans(len(labels), 200_000 // draws[..., 0].size):
            values = np.ascontiguousarray(np.moveaxis(draws[..., block], -1, 0), dtype=float)
            spread = np.ptp(values, axis=(1, 2)) if may_be_constant else np.ptp(values, axis=2).min(axis=1)
            if (moving := spread > 0).any():
                values = values[moving]
                rows = block.start + np.flatnonzero(moving)
                if len(draws) > 1:
                    table[rows, 0] = array_stats.rhat(values)
                if ess:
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


def judge(
    variables: Mapping[str, Variable], sampling: Sampling | None, progress: bool | None = False
) -> Convergence:
    """Check every variable. Independent draws, which have no ``sampling``, cannot fail."""
    import pandas as pd

    tables, judged, ess = [], [], not (sampling and sampling.fault)
    for name, own in variables.items():
        table = diagnose(
            own.flat, own.labels(name), progress=progress, ess=ess, may_be_constant=own.may_be_constant
        )
        tables.append(table)
        judged.append(table.dropna(subset="ess_bulk") if own.may_be_constant else table)
    table = pd.concat(tables)
    if sampling is None:
        return Convergence(table, [])
    if sampling.fault:
        return Convergence(table, [sampling.fault])
    divergences = 0 if sampling.divergences is None else int(sampling.divergences.sum())
    return Convergence(table, shortfalls(pd.concat(judged), divergences))


def looks_sound(variables: Mapping[str, Variable], sampling: Sampling) -> bool:
    """A quick screen, which does not load ArviZ. Chains that fail it need `judge`."""
    if sampling.fault or np.any(sampling.divergences):
        return False
    for variable in variables.values():
        draws = variable.flat[:, :: 1 + variable.values.shape[1] // _SCREENED_DRAWS]
        is_sound = (draws != draws[:, :1]).any(axis=1).all(axis=0) & (batch_ess(draws) > 1.5 * ESS_LIMIT)
        is_excused = variable.may_be_constant & ~(draws.max(axis=(0, 1)) > draws.min(axis=(0, 1)))
        if not (is_sound | is_excused).all():
            return False
    return True


def frozen_chain(variables: Iterable[Variable]) -> str | None:
    """The fault of a chain that moved on none of these, which `judge` excuses if each may be constant."""
    moved = np.any([(own.flat.max(axis=1) > own.flat.min(axis=1)).any(axis=1) for own in variables], axis=0)
    if moved.all():
        return None
    return f"chain {moved.argmin() + 1} never moved, so check the model and its starting values"


def trajectory_doubts(statistics: Mapping[str, Variable]) -> list[str]:
    """What a Hamiltonian sampler's statistics, under ArviZ's names, show beside divergences."""
    doubts = []
    if (deepest := statistics.get("reached_max_treedepth")) is not None and deepest.values.any():
        doubts.append(
            f"{deepest.values.sum():,} of {deepest.values.size:,} transitions reached the largest tree depth "
            "and were cut short, so the chains explore slowly. Centre and scale the predictors, or raise "
            "max_treedepth=."
        )
    if (energy := statistics.get("energy")) is not None:
        with np.errstate(all="ignore"):
            bfmi = np.min(np.mean(np.diff(energy.values) ** 2, axis=1) / energy.values.var(axis=1))
        if bfmi < _LEAST_BFMI:
            doubts.append(
                f"A chain's E-BFMI is {bfmi:.2f} (it should be above {_LEAST_BFMI}), so the tails may be "
                "poorly explored. Write group effects in non-centred form, or give firmer priors."
            )
    return doubts


def undefined_doubts(variables: Mapping[str, Variable]) -> list[str]:
    """Of components that are NaN on some draws and not on others. One that always is was never set."""
    labels: list[str] = []
    for name, own in variables.items():
        is_nan = np.isnan(own.flat)
        labels += itertools.compress(own.labels(name), is_nan.any(axis=(0, 1)) & ~is_nan.all(axis=(0, 1)))
    remedy = "Check for the logarithm or root of a negative number, or an error in the generated quantities."
    return [f"Some draws are NaN, so there is no estimate of {listing(labels)}. {remedy}"] * bool(labels)
