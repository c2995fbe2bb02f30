"""What takes the place of plain resampling on large data, where rows times resamples would take too long."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.buckets import Buckets, bucketed, make_buckets
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes import permutations
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.resampling.schemes.counts import Hypergeometric, bayesian_plan, usual_plan
from bayesresample.resampling.schemes.permutations import Permutation
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.smooth import Smooth

# Up to this many units, plain resampling takes a fraction of a second.
LARGE = 50_000
_FEW_DISTINCT, _BINS = 300, 400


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
        and design.frequency.mean() <= 10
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


def _sizes_of_buckets(design: Design, total: int) -> list[int]:
    return [max(pool.n_units // bucket_count(total), 1) for pool in design.layouts]


def worthwhile_buckets(design: Design, total: int, seed: int) -> list[Buckets] | None:
    """None where the strata are so small that most units would be left over."""
    if not is_large(design) or design.pools[0].counts is not None:
        return None
    sizes = _sizes_of_buckets(design, total)
    count = sum(np.sum(np.divmod(pool.sizes, size)) for pool, size in zip(design.layouts, sizes, strict=True))
    return make_buckets(design, sizes, seed) if 2 * count < design.stratum_sizes.sum() else None


def shortcut_told(shortcut: str | None) -> list[str]:
    return (
        [] if shortcut is None else [f"As the data are large, {shortcut}. shortcut=False resamples plainly."]
    )


def named(plan: Plan, what: str) -> Plan:
    plan.shortcut = what
    return plan


def in_buckets(design: Design, small: Design) -> str:
    count = sum(pool.n_units for pool in small.layouts)
    return f"the {design.unit_name}s were pooled at random into {count:,} buckets"


class _OrderStatistics(Plan):
    """Draws each group's quantile itself, and hands it over as a sample of one row."""

    fixed_blocks = resamples_units = True

    def __init__(self, estimator: Estimator, total: int, seed: int, bayesian: bool) -> None:
        self.ordered = [[np.sort(column) for column in pool.columns] for pool in estimator.design.pools]
        self.probability, self.seed, self.bayesian = estimator.statistic.quantile or 0.0, seed, bayesian
        super().__init__(self._neighbours(estimator.design), total)

    def _neighbours(self, design: Design) -> Design:
        """The four values about each quantile, with the rest at the outer two. It has the same jackknife."""
        columns, frequency = [], []
        for (ordered,) in self.ordered:
            below = int((len(ordered) - 1) * self.probability)
            ranks = np.unique(np.clip(np.arange(below - 1, below + 3), 0, len(ordered) - 1))
            columns.append(ordered[ranks])
            frequency.append(np.diff([0, *ranks[1:], len(ordered)]))
        group = None if design.group is None else np.arange(design.n_groups).repeat(list(map(len, columns)))
        values = (np.concatenate(columns),)
        return Design(values, design.names, group, design.labels, frequency=np.concatenate(frequency) * 1.0)

    def _quantiles(self, ordered: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        n = len(ordered)
        if self.bayesian:  # The sums of flat Dirichlet weights are n - 1 uniform points.
            return ordered[rng.binomial(n - 1, self.probability, size)]
        # A resample is n uniform points, of which the k-th is Beta, as is the gap to the next.
        below, share = divmod((n - 1) * self.probability, 1)
        first = rng.beta(below + 1, n - below, size)
        second = first + (1 - first) * rng.beta(1, max(n - below - 1, 1), size)
        low, high = (ordered.take((n * point).astype(np.intp), mode="clip") for point in (first, second))
        return low + share * (high - low)

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        rng, size = child_generator(self.seed, Purpose.RESAMPLES, block.start), block.stop - block.start
        made = (self._quantiles(ordered, size, rng)[:, None] for (ordered,) in self.ordered)
        return [Draw.whole(Pool((values,), None, np.array([0, 1]))) for values in made]


def _is_plain_quantile(estimator: Estimator) -> bool:
    design = estimator.design
    is_plain = _has_plain_rows(design) and design.stratum is None and len(design.columns) == 1
    return is_plain and estimator.statistic.quantile is not None


def for_bootstrap(
    estimator: Estimator, total: int, seed: int, allowed: bool, bayesian: bool = False
) -> tuple[Estimator, Plan]:
    """The default plan and, where a shortcut is taken, the estimator with the proxy that it resamples."""
    design, make = estimator.design, bayesian_plan if bayesian else usual_plan
    if allowed and is_large(design):
        if _is_plain_quantile(estimator):
            plan = _OrderStatistics(estimator, total, seed, bayesian)
            proxy = replace(estimator, design=plan.design)
            return replace(estimator, proxy=proxy), named(plan, "the order statistics were drawn directly")
        if counted := _of_counts(estimator):
            what = f"counts were drawn for the {counted.design.n_rows:,} distinct rows"
            return replace(estimator, proxy=counted), named(make(counted.design, total, seed), what)
        if isinstance(estimator.statistic, Smooth) and (buckets := worthwhile_buckets(design, total, seed)):
            proxy = bucketed(estimator, buckets)
            return replace(estimator, proxy=proxy), named(
                make(proxy.design, total, seed), in_buckets(design, proxy.design)
            )
    return estimator, make(design, total, seed)


def _binned(estimator: Estimator) -> Estimator:
    """Each value at the lower edge of its bin. The bins span what a quantile of any group can reach.

    They are about a thirtieth of a standard error wide. The values that the groups' own quantiles rest on
    are edges, so those stay as they are.
    """
    design, p = estimator.design, estimator.statistic.quantile or 0.0
    everything, fewest = np.sort(design.columns[0]), min(pool.n_rows for pool in design.pools)
    reach = 6 * np.sqrt(p * (1 - p) / fewest) + 20 / fewest
    ranks = np.linspace(max(p - reach, 0), min(p + reach, 1), _BINS) * (len(everything) - 1)
    own = [
        np.quantile(pool.columns[0], p, method=side) for pool in design.pools for side in ("lower", "higher")
    ]
    edges = np.unique(np.append(everything[ranks.astype(np.intp)], own))
    rounded = edges[np.maximum(np.searchsorted(edges, design.columns[0], side="right") - 1, 0)]
    return replace(estimator, design=replace(design, columns=(rounded,)))


def for_permutation(estimator: Estimator, total: int, seed: int) -> tuple[Estimator, Permutation] | None:
    """For groups, pairs or signs: the estimator to evaluate, and its plan. None if no shortcut serves."""
    design, arrange = estimator.design, partial(Arrangements, n_resamples=total, exact=False, seed=seed)
    if not is_large(design) or not estimator.statistic.compiled or (design.crossed and not design.paired):
        return None
    plan: Permutation
    if len(design.blocks) > 1:
        is_quantile = _is_plain_quantile(estimator)
        if (
            counted := _of_counts(_binned(estimator), 4 * _BINS * design.n_groups)
            if is_quantile
            else _of_counts(estimator)
        ):
            plan = Hypergeometric(counted.design, total, seed)
            kinds = "narrow bins of values" if is_quantile else "distinct rows"
            plan.shortcut = f"counts were dealt for {counted.design.n_rows:,} {kinds}"
            return counted, plan
    if not isinstance(estimator.statistic, Smooth):
        return None
    whole = permutations.with_mirror_image(design) if design.n_groups == 1 else design
    units = [pool.n_units for pool in whole.layouts]
    size = min(sum(units) // bucket_count(total), min(units) // 1000)
    # What is left over in each group and stratum cannot trade places, and must be too little to matter.
    if size < 3 or any((pool.sizes % size).sum() > 0.005 * pool.n_units for pool in whole.layouts):
        return None
    is_apart = len(whole.blocks) > 1
    small = bucketed(replace(estimator, design=whole), make_buckets(whole, [size] * len(units), seed, False))
    if is_apart:
        plan = permutations.between_groups(_with_leftovers_fixed(small.design), arrange)
    else:
        plan = (permutations.sign_flips if design.n_groups == 1 else permutations.within_pairs)(
            small.design, arrange
        )
    plan.shortcut = in_buckets(design, small.design)
    return replace(small, design=plan.design), plan


def _with_leftovers_fixed(small: Design) -> Design:
    """Each becomes a stratum of its own, as the groups' leftovers differ in size."""
    assert small.stratum is not None
    starts = (np.diff(small.stratum, prepend=-1) != 0) | (small.stratum % 2 == 1)
    return replace(small, stratum=np.cumsum(starts))
