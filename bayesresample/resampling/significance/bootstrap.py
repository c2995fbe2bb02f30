"""Bootstrap tests: resampling from data that were made to satisfy the null."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import DesignOptions
from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import InputError
from bayesresample.resampling import probes, reliability, shortcuts
from bayesresample.resampling.binding import bind, declare_for
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.schemes.permutations import pooled
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import Keyed, draw_with_replacement
from bayesresample.resampling.significance.permutation import less_null_value, rearranged
from bayesresample.resampling.significance.pvalues import check_options
from bayesresample.resampling.significance.result import Null, TestResult, conclude
from bayesresample.resampling.standard_errors import with_formula_errors
from bayesresample.resampling.statistics.catalogue import NAMED


def bootstrap_test(
    data: Any,
    statistic: Any = None,
    *,
    null: str = "means",
    alternative: str = "two-sided",
    n_resamples: int = 9999,
    null_value: float = 0.0,
    adjust: str | None = "max-t",
    shortcut: bool = True,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> TestResult:
    """Test for equal means, which lets the groups' spreads and shapes differ, or for equal distributions.

    Parameters
    ----------
    statistic
        By default the mean or difference of means over its standard error, which honours clusters and
        strata and is otherwise Welch's t. For more than two groups, Welch's F. The shifted bootstrap alone
        rejects too often where a small group is skewed, so by default independent groups without strata
        are also permuted, and the larger p-value is reported. A statistic that is named is not.
    null
        ``"means"`` shifts the groups to a common mean, or one sample to ``null_value``, and resamples
        each. A median or another statistic of location is made equal in place of the mean.
        ``"distributions"`` draws every group from the pooled sample.
    data, alternative, n_resamples, null_value, adjust, shortcut, rng, workers, progress, **design
        As for `permutation_test`.

    Returns
    -------
    TestResult
        The statistic, its p-value and its null distribution.

    References
    ----------
    Efron and Tibshirani (1993), An Introduction to the Bootstrap, chapter 16.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.bootstrap_test(br.datasets.energy(), value="energy", group="group", rng=1).null
    'the groups have the same mean'
    """
    check_options(alternative, adjust)
    check_choice("null", null, ("means", "distributions"))
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    seed = resolve_seed(rng)
    declared = declare_for(data, statistic, False, **design)
    declared = shortcuts.with_many_counts_expanded(declared) if null == "means" else declared.expanded()
    runner = Runner(workers, progress)
    # Welch's t is the studentized difference where units are rows, and is quicker to compute.
    studentized = statistic is None and null == "means" and declared.n_groups <= 2 and not declared.is_plain
    usual = "mean" if studentized else _default_statistic(declared)
    estimator = probes.with_distinct_copies(bind(declared, usual if statistic is None else statistic))
    estimator = less_null_value(estimator, null_value, allowed=True)
    tested = estimator.design
    notes = reliability.design_doubts(tested)
    plan: Plan
    if null == "means":
        shifted, claim = _shifted(estimator, null_value)
        under_null, plan = shortcuts.for_bootstrap(replace(estimator, design=shifted), total, seed, shortcut)
    else:
        under_null, plan, claim = (
            estimator,
            _Pooled(tested, total, seed),
            "the groups have the same distribution",
        )
    notes += shortcuts.shortcut_told(plan.shortcut)
    if null_value and tested.n_groups > 1:
        claim += f", apart from a shift of {null_value:g}"
    reliability.check_defined(estimator)

    def evaluate(own: Estimator, draws: Sequence[Draw]) -> np.ndarray:
        return _studentized(own, draws) if studentized else own.evaluate(draws)

    def under(own: Estimator, plan: Plan) -> np.ndarray:
        return own.replicate(plan, runner, evaluate=partial(evaluate, own))

    observed = evaluate(estimator, estimator.whole)[0] if studentized else estimator.estimate
    values = under(under_null.resampled, plan.for_pivots if studentized else plan)
    nulls = [Null("shifted bootstrap" if null == "means" else "pooled bootstrap", observed, values)]
    if statistic is None and null == "means" and len(tested.blocks) > 1 and tested.stratum is None:
        own, permuted = rearranged(estimator, "groups", total, seed, False, shortcut)
        method = "shifted bootstrap, raised by permutation"
        nulls.append(Null(method, evaluate(own, permuted.as_seen)[0], under(own, permuted)))
    named = (
        replace(estimator, statistic=replace(estimator.statistic, name="studentized mean"))
        if studentized
        else estimator
    )
    heading = f"Bootstrap test of the {named.title} ({tested.describe()})"
    return conclude(
        named, nulls, alternative, adjust, notes, heading=heading, null=claim, exact=False, seed=seed
    )


def _default_statistic(design: Design) -> str:
    if design.n_groups > 2:
        return "welch_f"
    return "t" if design.n_groups == 1 or design.paired else "welch_t"


def _studentized(estimator: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    values, errors = np.hsplit(with_formula_errors(estimator, draws), 2)
    with np.errstate(all="ignore"):
        return np.where(values == 0, 0, values / errors)


def _shifted(estimator: Estimator, null_value: float) -> tuple[Design, str]:
    design, statistic = estimator.design, estimator.statistic
    if not design.is_numeric:
        raise InputError(
            'null="means" shifts the values, so it needs numeric columns. Name them with value=.'
        )
    is_location = statistic.n_columns == 1 and probes.is_location(estimator)
    if statistic.compiled and not is_location and not statistic.about_means:
        raise InputError(
            f'Equal means say nothing about the {statistic.name!r}. Use null="distributions", '
            "permutation_test, or an interval from bootstrap."
        )
    measure = Estimator(design, statistic if is_location else NAMED["mean"], None)
    centres = measure.estimate.reshape(len(design.columns), design.n_groups)
    group = np.zeros(design.n_rows, dtype=int) if design.group is None else design.group
    common = centres[:, group].mean(axis=1) if design.n_groups > 1 else np.zeros(len(centres))
    columns = tuple(
        c - own[group] + level for c, own, level in zip(design.columns, centres, common, strict=True)
    )
    what = measure.statistic.name
    within = "" if design.source is None else " of the differences within pairs"
    claim = (
        f"the groups have the same {what}" if design.n_groups > 1 else f"the {what}{within} is {null_value:g}"
    )
    return replace(design, columns=columns), claim


class _Pooled(Keyed):
    """Fills each group, stratum by stratum, from the units of all groups."""

    def __init__(self, design: Design, total: int, seed: int) -> None:
        if design.n_groups == 1 or design.paired:
            raise InputError('null="distributions" needs independent groups. For pairs use permutation_test.')
        if design.weights is not None:
            raise InputError('Groups with sampling weights= cannot be pooled. Use null="means".')
        super().__init__(design, total, seed)
        self.pool, groups = pooled(design)
        if design.stratum is not None and np.median(np.diff(self.pool.strata)) < 10:
            raise InputError(
                'null="distributions" rejects too often in strata of under 10 units. permutation_test tests '
                "the same null exactly."
            )
        self.slots = [
            np.append(0, np.cumsum(groups == group))[self.pool.strata] for group in range(design.n_groups)
        ]

    def choose(self, k: int, pool: Pool, block: slice, gathered: bool) -> Draw:
        return draw_with_replacement(self.keys[k], block, self.pool, self.slots[k], gathered)
