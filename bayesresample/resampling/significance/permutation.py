"""Permutation tests."""

import math
import numbers
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import DesignOptions
from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import reliability, shortcuts
from bayesresample.resampling.binding import bind, declare_for
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.schemes import permutations
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.resampling.schemes.counts import Hypergeometric
from bayesresample.resampling.significance.pvalues import check_options
from bayesresample.resampling.significance.result import Null, TestResult, conclude
from bayesresample.resampling.statistics.ranks import midranks

SCHEMES = ("groups", "signs", "association", "order")


def permutation_test(
    data: Any,
    statistic: Any = None,
    *,
    alternative: str = "two-sided",
    scheme: str | None = None,
    n_resamples: int = 9999,
    exact: bool | None = None,
    null_value: float = 0.0,
    contrast: str | None = "auto",
    adjust: str | None = "max-t",
    shortcut: bool = True,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> TestResult:
    """Test whether the data could as well have been arranged another way.

    Units are assumed exchangeable under the null, within ``strata`` if those are given.

    Parameters
    ----------
    statistic
        By default Welch's t for two groups, F for more, and the mean for one sample or pairs. One that
        is named is used as it is.
    alternative
        ``"two-sided"`` is twice the smaller tail. Distances such as F have only the upper tail.
    scheme
        What is rearranged. By default ``"groups"`` where there are groups, ``"association"`` for a
        two-column statistic, and otherwise ``"signs"``. ``"order"`` shuffles a series.
    exact
        Whether to count every arrangement. By default that is done if there are at most ``n_resamples``.
    null_value
        The centre of one sample or of paired differences, or the shift between two groups.
    adjust
        ``"max-t"`` adjusts the p-values of a vector statistic for their number. ``None`` does not.
    data, n_resamples, contrast, shortcut, rng, workers, progress, **design
        As for `bootstrap`.

    Returns
    -------
    TestResult
        The statistic, its p-value and its null distribution.

    References
    ----------
    Phipson and Smyth (2010), Permutation p-values should never be zero.

    Examples
    --------
    >>> import bayesresample as br
    >>> result = br.permutation_test(([1, 2, 3, 4], [5, 6, 7, 9]), alternative="greater")
    >>> result.exact, result.pvalue == 1 / 70
    (True, True)
    """
    check_options(alternative, adjust)
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    seed = resolve_seed(rng)
    declared = declare_for(data, statistic, scheme == "order", **design)
    if declared.weights is not None:
        raise InputError(
            "Rows with sampling weights= are not exchangeable, so cannot be permuted. Use bootstrap_test."
        )
    if scheme == "association" and declared.paired and len(declared.columns) == 1:
        declared = declared.side_by_side()
    estimator = bind(
        declared, _default_statistic(declared, scheme) if statistic is None else statistic, contrast
    )
    scheme = _default_scheme(estimator) if scheme is None else check_choice("scheme", scheme, SCHEMES)
    estimator = less_null_value(estimator, null_value, allowed=scheme in ("groups", "signs"))
    null = _null(estimator, scheme, null_value)
    tested, plan = rearranged(estimator, scheme, total, seed, exact, shortcut)
    observed = tested.evaluate(plan.as_seen)[0]
    reliability.check_defined(replace(estimator, proxy=tested) if plan.shortcut else estimator)
    if plan.count == 1:
        raise InputError("Nothing can be rearranged: each stratum holds one group only. Leave out strata=.")
    notes = shortcuts.shortcut_told(plan.shortcut)
    two_tailed = alternative == "two-sided" and not estimator.statistic.distance
    if (least := (1 + two_tailed) / plan.count) > 0.05:
        doubt = f"With {plan.count} arrangements the p-value cannot fall below {least:.3g}."
        notes.append(warn(doubt, DegenerateWarning))
    if declared.stratum is not None and scheme != "signs":
        null += ", within each stratum"
    values = tested.replicate(plan, Runner(workers, progress), "Permuting")
    return conclude(
        estimator,
        [Null("permutation", observed, values)],
        alternative,
        adjust,
        notes,
        heading=f"Permutation test of the {estimator.title} ({estimator.design.describe()})",
        null=null,
        exact=plan.exact,
        seed=seed,
    )


def _ranked_once(estimator: Estimator) -> Estimator:
    """Rows keep their ranks however they are paired, so Spearman's correlation is Pearson's of the ranks."""
    design = estimator.design
    if (of_ranks := estimator.statistic.of_ranks) is None or design.clustered:
        return estimator
    ranked = replace(design, columns=tuple(map(midranks, design.columns)))
    return replace(estimator, design=ranked, statistic=replace(of_ranks, name=estimator.statistic.name))


def _on_one_scale(estimator: Estimator) -> Estimator:
    """Each model's scores as ranks. That keeps its AUC, and lets scores in different units trade places.

    References
    ----------
    Braun and Alonzo (2008), A modified sign test for comparing paired ROC curves.
    """
    design = estimator.design
    observed, scores = design.columns
    ranks = np.empty(design.n_rows)
    for rows in design.group_rows:
        ranks[rows] = midranks(scores[rows])
    return replace(estimator, design=replace(design, columns=(observed, ranks)))


def _default_statistic(design: Design, scheme: str | None) -> str:
    if scheme == "association":
        return "correlation"
    if scheme == "order" or (design.n_groups == 1 and len(design.columns) == 2 and scheme is None):
        raise InputError(
            'Name the statistic, such as "correlation" for two columns, "mean" for each, or "arch".'
        )
    if any(column.dtype.kind == "O" and not _is_numeric_text(column) for column in design.columns):
        raise InputError(
            "The values are not all numbers. For categories use contingency_test, or pass a statistic, such "
            'as "superiority" for an ordered Categorical.'
        )
    if design.n_groups > 2:
        return "f"
    return "welch_t" if design.n_groups == 2 and not design.paired else "mean"


def _is_numeric_text(column: np.ndarray) -> bool:
    """Whether the first entry reads as a number. A later one that does not gets its own message."""
    try:
        return math.isfinite(float(column[0]))
    except (TypeError, ValueError):
        return False


def _default_scheme(estimator: Estimator) -> str:
    return "groups" if estimator.design.n_groups > 1 else estimator.statistic.test


def less_null_value(estimator: Estimator, null_value: float, allowed: bool) -> Estimator:
    """The estimator on data from which the null's shift is taken, so that the null says "no shift"."""
    if not (isinstance(null_value, numbers.Real) and math.isfinite(null_value)):
        raise InputError(f"null_value={null_value!r} must be a finite number.")
    design = estimator.design
    if null_value == 0:
        return estimator
    if not (allowed and design.is_numeric and design.n_groups <= 2 and estimator.contrast == "difference"):
        raise InputError(
            "null_value= is a shift of one numeric sample, or of the second of two groups. Leave it out."
        )
    shift = null_value * (1 if design.group is None else design.group)
    return replace(
        estimator, design=replace(design, columns=tuple(column - shift for column in design.columns))
    )


def _null(estimator: Estimator, scheme: str, null_value: float) -> str:
    """What the rearrangements stand for, if the scheme suits the data."""
    design = estimator.design
    if scheme == "order":
        return "the order of the rows does not matter"
    if scheme == "association":
        if estimator.statistic.n_columns < 2:
            raise InputError('A test of association needs a statistic of two columns, such as "correlation".')
        return f"{design.names[-1]} is independent of {' and '.join(design.names[:-1])}"
    shifted = f", apart from a shift of {null_value:g}" * (null_value != 0)
    if design.wide:
        return "the predictions of each row are exchangeable"
    if design.paired:
        return f"the members of each pair are exchangeable{shifted}"
    if scheme == "groups" and design.n_groups > 1:
        return f"the groups have the same distribution{shifted}"
    if design.n_groups > 1 or (scheme == "groups" and design.source is None):
        raise InputError(
            'scheme="groups" needs groups, and scheme="signs" one sample or pairs. Leave out scheme=.'
        )
    if estimator.statistic.n_columns > 1:
        raise InputError(
            'To test a ratio, pass the samples as paired groups, with "mean" and contrast="ratio".'
        )
    what = "values" if design.source is None else "differences within pairs"
    return f"the {what} are symmetric about {null_value:g}"


def rearranged(
    estimator: Estimator, scheme: str, total: int, seed: int, exact: bool | None, shortcut: bool
) -> tuple[Estimator, permutations.Permutation]:
    """The estimator to evaluate, and the rearrangements to evaluate it on."""
    design, moves_rows = estimator.design, scheme in ("order", "association")
    if design.frequency is not None:
        if scheme == "order":
            raise InputError("Rows with a frequency= have no order to test. Give the rows themselves.")
        size = design.frequency.sum()
        if (
            len(design.blocks) > 1
            and not design.clustered
            and max(shortcuts.LARGE, 10 * design.n_rows) < size
        ):
            if size >= 10**9:
                raise InputError(
                    "A permutation test takes under a billion rows. Use bootstrap_test with a statistic."
                )
            return estimator, Hypergeometric(design, total, seed)
        estimator = replace(estimator, design=(design := design.expanded()))
    if (
        shortcut
        and not (moves_rows or exact)
        and (found := shortcuts.for_permutation(estimator, total, seed))
    ):
        return found
    arrange = partial(Arrangements, n_resamples=total, exact=exact, seed=seed)
    if moves_rows:
        estimator = _ranked_once(estimator) if scheme == "association" else estimator
        may_draw = shortcut and scheme == "association" and not exact
        if may_draw and (plan := shortcuts.for_association(estimator, total, seed)):
            return estimator, plan
        moved = range(0 if scheme == "order" else len(design.columns) - 1, len(design.columns))
        return estimator, permutations.Reorder(estimator.design, moved, arrange)
    if design.paired and estimator.statistic.scores and estimator.statistic.ordinal:
        design = (estimator := _on_one_scale(estimator)).design
    if design.n_groups == 1:
        return estimator, permutations.sign_flips(permutations.with_mirror_image(design), arrange)
    return estimator, (permutations.within_pairs if design.paired else permutations.between_groups)(
        design, arrange
    )
