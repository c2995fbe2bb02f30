"""What takes the place of plain resampling on large data, where rows times resamples would take too long."""

from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd

from bayesresample.core.design import MOST_ROWS, Design
from bayesresample.core.parallel import spans
from bayesresample.resampling import large_quantiles
from bayesresample.resampling.buckets import Buckets, bucketed, make_buckets
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.large_association import FewPartners
from bayesresample.resampling.schemes import permutations
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.resampling.schemes.counts import Hypergeometric, bayesian_plan, usual_plan
from bayesresample.resampling.schemes.permutations import Permutation
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.smooth import Smooth

# Up to this many units, plain resampling takes a fraction of a second.
LARGE = 50_000
_FEW_DISTINCT = 300
_FEWEST_BUCKETS = 1000  # of each group, in a permutation test
_Plan = TypeVar("_Plan", bound=Plan)


def bucket_count(total: int) -> int:
    """At least as many as resamples, so that they add no more error to an SE than the resamples do."""
    return max(total, 2000)


def is_large(design: Design) -> bool:
    return sum(pool.n_units for pool in design.layouts) > LARGE


def with_many_counts_expanded(design: Design) -> Design:
    """Many rows of small frequencies are quicker as plain rows, which can go into buckets."""
    is_long = (
        design.frequency is not None
        and design.n_rows > 3000
        and design.frequency.sum() <= min(10 * design.n_rows, MOST_ROWS)
        and not design.clustered
    )
    return design.expanded() if is_long else design


def _has_plain_rows(design: Design) -> bool:
    return design.unit is None and design.weights is None and design.frequency is None


def _counted(design: Design, most: int) -> Design | None:
    """The distinct rows with their frequencies, unless there are over ``most``."""
    keys = [key for key in (design.stratum, design.group, *design.columns) if key is not None]
    if not _has_plain_rows(design):
        return None
    code, count = np.zeros(design.n_rows, np.int32), 1
    for key in keys:
        if len(pd.unique(key[:: 1 + len(key) // (4 * most)])) > most:
            return None
        distinct = np.sort(pd.unique(key))
        if (count := count * len(distinct)) > 2**24:
            return None
        for rows in spans(len(key), 2**18):
            code[rows] = code[rows] * len(distinct) + np.searchsorted(distinct, key[rows])
    frequency, example = np.zeros(count), np.zeros(count, np.intp)
    for rows in spans(len(code), 2**20):
        frequency += np.bincount(code[rows], minlength=count)
        example[code[rows]] = np.arange(rows.start, rows.stop)
    if len(present := np.flatnonzero(frequency)) > most:
        return None
    return design.taking(example[present], frequency=frequency[present], arrival=None, unit_labels=None)


def _of_counts(estimator: Estimator, least: int = 0) -> Estimator | None:
    design, statistic = estimator.design, estimator.statistic
    most = _FEW_DISTINCT if isinstance(statistic, Smooth) else design.n_rows // 100
    counted = _counted(design, max(most, least)) if statistic.compiled else None
    return None if counted is None else Estimator(counted, statistic, estimator.contrast)


def worthwhile_buckets(design: Design, total: int, seed: int, by_row: bool = False) -> list[Buckets] | None:
    """None where the data are small, or the strata so small that most units would be left over.

    ``by_row`` says that a plain resample costs a pass over the rows, however few the clusters.
    """
    work = design.n_rows if by_row and design.clustered else design.stratum_sizes.sum()
    if work <= LARGE or design.pools[0].counts is not None:
        return None
    sizes = [max(pool.n_units // bucket_count(total), 1) for pool in design.layouts]
    count = sum(np.sum(np.divmod(pool.sizes, size)) for pool, size in zip(design.layouts, sizes, strict=True))
    return make_buckets(design, sizes, seed) if 2 * count < work else None


def shortcut_told(shortcut: str | None, otherwise: str = "resamples plainly") -> list[str]:
    return [] if shortcut is None else [f"As the data are large, {shortcut}. shortcut=False {otherwise}."]


def named(plan: _Plan, what: str) -> _Plan:
    plan.shortcut = what
    return plan


def in_buckets(design: Design, small: Design) -> str:
    count = sum(pool.n_units for pool in small.layouts)
    if count == design.stratum_sizes.sum():
        return f"each {design.unit_name} was summed up once"
    return f"the {design.unit_name}s were pooled at random into {count:,} buckets"


def _is_one_quantile(estimator: Estimator) -> bool:
    return estimator.statistic.quantile is not None and len(estimator.design.columns) == 1


def _is_plain_quantile(estimator: Estimator) -> bool:
    design = estimator.design
    return _is_one_quantile(estimator) and _has_plain_rows(design) and design.stratum is None


def _proxy(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, str] | None:
    """A small estimator that the usual plans can resample in this one's place, and what was done."""
    design = estimator.design
    if is_large(design) and (counted := _of_counts(estimator)):
        return counted, f"counts were drawn for the {counted.design.n_rows:,} distinct rows"
    if isinstance(estimator.statistic, Smooth) and (buckets := worthwhile_buckets(design, total, seed)):
        small = bucketed(estimator, buckets)
        return small, in_buckets(design, small.design)
    if _is_one_quantile(estimator) and (buckets := worthwhile_buckets(design, total, seed, by_row=True)):
        small = large_quantiles.in_weighted_buckets(estimator, buckets)
        return small, f"{in_buckets(design, small.design)}, and rows far from the quantile were merged"
    return None


def for_bootstrap(
    estimator: Estimator, total: int, seed: int, allowed: bool, bayesian: bool = False
) -> tuple[Estimator, Plan]:
    """The default plan and, where a shortcut is taken, the estimator with the proxy that it resamples."""
    design, make = estimator.design, bayesian_plan if bayesian else usual_plan
    if allowed and is_large(design) and _is_plain_quantile(estimator):
        plan = large_quantiles.OrderStatistics(estimator, total, seed, bayesian)
        proxy = replace(estimator, design=plan.design)
        return replace(estimator, proxy=proxy), named(plan, "the order statistics were drawn directly")
    if allowed and (found := _proxy(estimator, total, seed)):
        proxy, what = found
        return replace(estimator, proxy=proxy), named(make(proxy.design, total, seed), what)
    return estimator, make(design, total, seed)


def for_permutation(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, Permutation] | None:
    """For groups, pairs or signs: the estimator to evaluate, and its plan. None if no shortcut serves."""
    design = estimator.design
    if not is_large(design) or not estimator.statistic.compiled or (design.crossed and not design.paired):
        return None
    ways = (_dealing_counts, _drawing_the_few, _moving_buckets)
    return next(filter(None, (way(estimator, total, seed) for way in ways)), None)


def for_association(estimator: Estimator, total: int, seed: int) -> Permutation | None:
    """For a correlation or slope of independent rows, which are the only smooth statistics of that test."""
    design, statistic = estimator.design, estimator.statistic
    suits = isinstance(statistic, Smooth) and statistic.test == "association" and design.n_groups == 1
    if not (suits and is_large(design) and design.is_plain and all(map(np.ptp, design.columns))):
        return None
    plan = FewPartners(design, total, seed)
    what = (
        f"only the {plan.few:,} most extreme values of each column were moved, and the rest's sum was normal"
    )
    return named(plan, what) if plan.few else None


def _dealing_counts(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, Permutation] | None:
    design = estimator.design
    if len(design.blocks) == 1:
        return None
    if _is_plain_quantile(estimator):
        counted = _of_counts(large_quantiles.binned(estimator), 4 * large_quantiles.BINS * design.n_groups)
        kinds = "narrow bins of values"
    else:
        counted, kinds = _of_counts(estimator), "distinct rows"
    if counted is None:
        return None
    what = f"counts were dealt for {counted.design.n_rows:,} {kinds}"
    return counted, named(Hypergeometric(counted.design, total, seed), what)


def _drawing_the_few(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, Permutation] | None:
    """Where the other groups are together too small for buckets, and dwarfed by the largest."""
    *others, largest = sorted(pool.n_units for pool in estimator.design.layouts)
    is_lopsided = 0 < sum(others) < min(largest / 50, 5 * _FEWEST_BUCKETS)
    if not (is_lopsided and isinstance(estimator.statistic, Smooth) and estimator.design.stratum is None):
        return None
    plan = permutations.FewAmongMany(estimator.design, total, seed)
    return estimator, named(plan, "the largest group was taken as the rest, and only the others were drawn")


def _moving_buckets(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, Permutation] | None:
    design, arrange = estimator.design, partial(Arrangements, n_resamples=total, exact=False, seed=seed)
    is_quantile = _is_one_quantile(estimator) and len(design.blocks) > 1 and design.stratum is None
    if not (is_quantile or isinstance(estimator.statistic, Smooth)):
        return None
    whole = permutations.with_mirror_image(design) if design.n_groups == 1 else design
    units = [pool.n_units for pool in whole.layouts]
    size = min(sum(units) // bucket_count(total), min(units) // _FEWEST_BUCKETS)
    # What is left over in each group and stratum cannot trade places, and must be too little to matter.
    if size < 3 or any((pool.sizes % size).sum() > 0.005 * pool.n_units for pool in whole.layouts):
        return None
    buckets = make_buckets(whole, [size] * len(units), seed, False)
    small = (large_quantiles.in_movable_buckets if is_quantile else bucketed)(
        replace(estimator, design=whole), buckets
    )
    if design.n_groups == 1:
        plan = permutations.sign_flips(small.design, arrange)
    elif design.paired:
        plan = permutations.within_pairs(small.design, arrange)
    else:
        plan = permutations.between_groups(_with_leftovers_fixed(small.design), arrange)
    return replace(small, design=plan.design), named(plan, in_buckets(design, small.design))


def _with_leftovers_fixed(small: Design) -> Design:
    """Each becomes a stratum of its own, as the groups' leftovers differ in size."""
    if small.stratum is None:
        return small
    starts = (np.diff(small.stratum, prepend=-1) != 0) | (small.stratum % 2 == 1)
    return replace(small, stratum=np.cumsum(starts))
