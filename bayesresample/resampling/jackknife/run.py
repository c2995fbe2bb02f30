"""The jackknife."""

import math
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from bayesresample.core.checks import check_count
from bayesresample.core.declare import DesignOptions
from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import reliability
from bayesresample.resampling.binding import bind, declare_for
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.jackknife.leaving_out import InOneBlock
from bayesresample.resampling.jackknife.result import Deletions, JackknifeResult
from bayesresample.resampling.jackknife.stratified import made_up_for, reweighted_values
from bayesresample.resampling.schemes.arrangements import Arrangements


def jackknife(
    data: Any,
    statistic: Any,
    *,
    delete: int = 1,
    n_resamples: int = 9999,
    contrast: str | None = "auto",
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> JackknifeResult:
    """Leave out each row, pair or cluster in turn.

    The statistic should be smooth, unless many units are left out at a time.

    Parameters
    ----------
    delete
        How many units to leave out at a time. For a quantile, take between sqrt(n) and n / 2.
    n_resamples
        If there are more ways than this to leave out ``delete`` units, so many are drawn at random.
    data, statistic, contrast, rng, workers, progress, **design
        As for `bootstrap`.

    Returns
    -------
    JackknifeResult
        The estimate, its standard error and bias, and each unit's influence.

    References
    ----------
    Shao and Wu (1989), A general theory for jackknife variance estimation.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.jackknife([1, 2, 3, 4, 10], "mean").influence.round(6).tolist()
    [-3.0, -2.0, -1.0, 0.0, 6.0]
    """
    declared = declare_for(data, statistic, False, **design)
    estimator = bind(
        declared if delete == 1 or declared.clustered else declared.expanded(), statistic, contrast
    )
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    return jackknife_of(estimator, delete, total, resolve_seed(rng), Runner(workers, progress))


def jackknife_of(
    estimator: Estimator,
    delete: int,
    n_resamples: int,
    seed: int,
    runner: Runner,
    told: list[str] | None = None,
) -> JackknifeResult:
    reliability.check_estimate(estimator)
    design, estimate = estimator.design, estimator.estimate
    notes = [*design.notes, *reliability.design_doubts(design)] if told is None else list(told)
    sizes, lengths = design.stratum_sizes, np.concatenate([np.diff(pool.strata) for pool in design.layouts])
    delete = check_count("delete", delete, most=max(int(sizes.min()) - 1, 1))
    values = np.concatenate([reweighted_values(estimator, groups, runner) for groups in design.blocks])
    if sizes.min() == 1:
        values[np.repeat(sizes, lengths) == 1] = estimate
    singles = Deletions(_checked(values, design), np.append(0, lengths.cumsum()), design, 1)
    subsets, sampled = singles, False
    if delete > 1:
        subsets, sampled = _without_subsets(estimator, delete, n_resamples, seed, runner)
    notes += _statistic_doubts(estimator, subsets.variances.sum(axis=0), delete)
    return JackknifeResult(estimator, singles, subsets, seed if sampled else None, notes)


def _checked(values: np.ndarray, design: Design) -> np.ndarray:
    reliability.check_units(values[:: 1 + len(values) // 256])
    if not np.isfinite(values).all():
        failed = (~np.isfinite(values)).any(axis=1).sum()
        raise InputError(
            f"The statistic is undefined or infinite on {failed:,} of the {len(values):,} samples with "
            f"{design.unit_name}s left out. Use bootstrap, which counts such samples."
        )
    return values


def _statistic_doubts(estimator: Estimator, variance: np.ndarray, delete: int) -> list[str]:
    statistic, found = estimator.statistic, []
    if not statistic.smooth and delete == 1 and not estimator.design.clustered:
        enough = math.ceil(math.sqrt(min(pool.size for pool in estimator.design.layouts)))
        found.append(
            f"Leaving out one unit gives an unreliable SE for the {statistic.name}, however large the "
            f"sample. Pass delete={enough} or more, or use bootstrap."
        )
    elif (still := np.sqrt(variance) <= 1e-15 * np.abs(estimator.estimate)).any():
        found.append(reliability.no_variation(estimator.labels[still.argmax()]))
    return [warn(doubt, DegenerateWarning) for doubt in found]


class _DeleteSome(InOneBlock):
    """Leaves ``delete`` units out of one stratum."""

    def __init__(self, design: Design, groups: list[int], stratum: slice, kept: Arrangements) -> None:
        super().__init__(design, kept.total, groups)
        self.stratum, self.kept = stratum, kept

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        weights = np.ones((block.stop - block.start, self.design.pools[self.groups[0]].n_units), np.uint8)
        weights[:, self.stratum] = self.kept.block(block)
        return self.weighted(weights)


def _without_subsets(
    estimator: Estimator, delete: int, n_resamples: int, seed: int, runner: Runner
) -> tuple[Deletions, bool]:
    """The values, and whether any subsets were sampled."""
    design = estimator.design
    strata = [
        (g, slice(*ends))
        for g, pool in zip(design.blocks, design.layouts, strict=True)
        for ends in pairwise(pool.strata)
    ]
    values, sampled = [], False
    for k, (groups, stratum) in enumerate(strata):
        size = stratum.stop - stratum.start
        labels = (np.arange(size) >= delete).astype(np.uint8)
        kept = Arrangements(labels, np.array([0, size]), max(n_resamples // len(strata), 100), None, seed + k)
        own = estimator.replicate(_DeleteSome(design, groups, stratum, kept), runner, "Jackknife")
        if size < (n_units := design.pools[groups[0]].n_units):
            own = estimator.estimate + made_up_for(own - own.mean(axis=0), size, n_units, delete)
        values.append(own)
        sampled |= not kept.exact
    bounds = np.cumsum([0, *map(len, values)])
    return Deletions(_checked(np.concatenate(values), design), bounds, design, delete), sampled
