"""The textbook's test for each statistic. All take frequencies as they are."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from bayesresample.core.design import Counted, Design, Pool, is_binary
from bayesresample.report.rows import CLASSICAL, Tested
from bayesresample.resampling.estimator import Estimator

_SAME = "the groups have the same distribution"
_FEWEST_EXPECTED = 5  # in a cell, for a chi-squared test


def _tested(name: str, null: str, statistic: float, distribution: str | None, pvalue: float) -> Tested:
    numbers = {"statistic": float(statistic), "pvalue": min(float(pvalue), 1.0)}
    return Tested(
        approach=CLASSICAL, method=f"{CLASSICAL} ({name})", null=null, distribution=distribution, **numbers
    )


def _df(df: float) -> str:
    return f"{df:.1f}".removesuffix(".0") if df < 1000 else f"{df:.0f}"


def t_test(name: str, null: str, t: float, df: float) -> Tested:
    """Two-sided. With infinite ``df`` it is a z test."""
    return _tested(name, null, t, "z" if math.isinf(df) else f"t({_df(df)})", 2 * special.stdtr(df, -abs(t)))


def _chi_squared(name: str, null: str, statistic: float, df: int) -> Tested:
    return _tested(name, null, statistic, f"chi-squared({df})", special.chdtrc(df, statistic))


def _binomial(name: str, null: str, count: int, total: int, share: float) -> Tested:
    from scipy import stats

    return _tested(name, null, count, None, stats.binomtest(count, total, share).pvalue if total else 1)


def _total(sample: Counted, values: np.ndarray) -> int:
    return round(sample.size * sample.mean(values))


def _signs(name: str, null: str, deviations: Counted) -> Tested:
    above, below = (_total(deviations, side) for side in (deviations.values > 0, deviations.values < 0))
    return _binomial(name, null, above, above + below, 0.5)


def _moments(samples: Sequence[Counted]) -> np.ndarray:
    """The sizes, the means and the variances."""
    return np.array([(own.size, own.mean(), own.variance) for own in samples]).T


def _of_two_means(samples: Sequence[Counted], shift: float, pooled: bool = False) -> Tested:
    sizes, means, variances = _moments(samples)
    shares = (np.average(variances, weights=sizes - 1) if pooled else variances) / sizes
    df = (sizes - 1).sum() if pooled else shares.sum() ** 2 / (shares**2 / (sizes - 1)).sum()
    null = "the groups have the same mean" + f", apart from a shift of {shift:g}" * bool(shift)
    t = (means[1] - means[0] - shift) / np.sqrt(shares.sum())
    return t_test("Student t" if pooled else "Welch t", null, t, df)


def _of_many_means(samples: Sequence[Counted]) -> Tested:
    """Welch (1951), On the comparison of several mean values."""
    (sizes, means, variances), k = _moments(samples), len(samples)
    precisions = sizes / variances
    between = precisions @ (means - precisions @ means / precisions.sum()) ** 2 / (k - 1)
    df = (k**2 - 1) / 3 / ((1 - precisions / precisions.sum()) ** 2 / (sizes - 1)).sum()
    f = between / (1 + 2 * (k - 2) / 3 / df)
    null = "all the groups have the same mean"
    return _tested("Welch ANOVA", null, f, f"F({k - 1}, {_df(df)})", special.fdtrc(k - 1, df, f))


def _of_shares(samples: Sequence[Counted]) -> Tested:
    from scipy import stats

    ones = np.array([_total(own, own.values) for own in samples])
    table = np.column_stack([ones, [own.size for own in samples] - ones])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0) / table.sum())
    null = "all " * (len(samples) > 2) + "the groups have the same proportion"
    if len(samples) == 2 and expected.min() < _FEWEST_EXPECTED:
        return _tested("Fisher's exact", null, ones[1], None, stats.fisher_exact(table).pvalue)
    statistic = ((table - expected) ** 2 / expected).sum()
    return _chi_squared("Pearson's chi-squared", null, statistic, len(samples) - 1)


def _of_shares_in_strata(design: Design) -> Tested:
    assert design.stratum is not None and design.group is not None
    copies = np.ones(design.n_rows) if design.frequency is None else design.frequency
    y, second = design.columns[0], design.group == 1
    n, ones, seconds, both = (np.bincount(design.stratum, copies * own) for own in (1, y, second, y * second))
    n, ones, seconds, both = (own[n > 1] for own in (n, ones, seconds, both))
    variance = (ones * (n - ones) * seconds * (n - seconds) / (n**2 * (n - 1))).sum()
    statistic = (both - ones * seconds / n).sum() ** 2 / variance
    null = "the groups have the same proportion, within each stratum"
    return _chi_squared("Cochran-Mantel-Haenszel", null, statistic, 1)


def _tally(sample: Counted) -> Counted:
    """The distinct values in order, with their counts."""
    if sample.counts is None:
        return Counted(*np.unique(sample.values, return_counts=True))
    values, places = np.unique(sample.values, return_inverse=True)
    return Counted(values, np.bincount(places, sample.counts))


def _below(values: np.ndarray, tally: Counted) -> np.ndarray:
    """How many of a tally lie below each value, with ties as halves."""
    assert tally.counts is not None
    totals = np.append(0, np.cumsum(tally.counts))
    return np.mean(
        [totals[np.searchsorted(tally.values, values, side)] for side in ("left", "right")], axis=0
    )


def _rank_moments(samples: Sequence[Counted]) -> tuple[np.ndarray, float]:
    """How far each group's mean rank is from the middle, and the variance of all the ranks."""
    counts = None if samples[0].counts is None else np.concatenate([own.counts for own in samples])
    everything = _tally(Counted(np.concatenate([own.values for own in samples]), counts))
    assert everything.counts is not None
    n = everything.size
    ranks = np.cumsum(everything.counts) - everything.counts / 2 - n / 2
    means = [own.mean(ranks[np.searchsorted(everything.values, own.values)]) for own in map(_tally, samples)]
    return np.array(means), float(np.einsum("i,i,i", ranks, ranks, everything.counts)) / (n - 1)


def _of_ranks(samples: Sequence[Counted], null: str) -> Tested:
    """By the normal approximation with ties allowed for and, for two groups, the continuity correction."""
    sizes, (means, variance) = np.array([own.size for own in samples], float), _rank_moments(samples)
    if len(samples) > 2:
        return _chi_squared("Kruskal-Wallis", null, sizes @ means**2 / variance, len(samples) - 1)
    excess = sizes[1] * means[1]
    z = np.sign(excess) * max(abs(excess) - 0.5, 0) / np.sqrt(variance * sizes.prod() / sizes.sum())
    return t_test("Wilcoxon rank-sum", null, z, math.inf)


def _by_class(pool: Pool) -> list[Counted]:
    """The scores of the negative rows, and then of the positive ones."""
    observed, scores = pool.columns
    masks = (observed == 0, observed == 1)
    return [Counted(scores[rows], None if pool.counts is None else pool.counts[rows]) for rows in masks]


def _of_two_aucs(pools: Sequence[Pool], difference: float) -> Tested:
    """DeLong, DeLong and Clarke-Pearson (1988), Comparing the areas under correlated ROC curves."""
    variance, models = 0.0, list(map(_by_class, pools))
    for own, other in ((0, 1), (1, 0)):
        first, second = (_below(each[own].values, _tally(each[other])) / each[other].size for each in models)
        changes = Counted(second - first, models[0][own].counts)
        variance += changes.variance / changes.size if changes.size > 1 else math.nan
    return t_test("DeLong", "the two AUCs are equal", difference / np.sqrt(variance), math.inf)


def _of_variances(samples: Sequence[Counted]) -> Tested:
    sizes, _, variances = _moments(samples)
    f, df = variances[1] / variances[0], sizes[::-1] - 1
    pvalue = 2 * min(special.fdtr(*df, f), special.fdtrc(*df, f))
    return _tested("F", "the groups have the same variance", f, f"F({df[0]:.0f}, {df[1]:.0f})", pvalue)


def _of_association(pool: Pool, correlation: float | None, name: str) -> Tested:
    if correlation is None:
        x, y = (Counted(column, pool.counts) for column in pool.columns)
        products = (x.values - x.mean()) * (y.values - y.mean())
        correlation = x.mean(products) * x.size / (x.size - 1) / np.sqrt(x.variance * y.variance)
    t = correlation * np.sqrt(np.divide(pool.size - 2, max(1 - correlation**2, 0)))
    return t_test("Student t", f"the {name} is 0", t, pool.size - 2)


def _samples(estimator: Estimator) -> list[Counted]:
    return [
        Counted(estimator.statistic.values(pool.columns)[0], pool.counts) for pool in estimator.design.pools
    ]


def _of_mean(estimator: Estimator, null: float) -> Tested | None:
    design, samples = estimator.design, _samples(estimator)
    shift = 0.0 if estimator.is_ratio else null
    parts = design.source.columns if design.source else [own.values for own in samples]
    are_shares, is_matched = all(map(is_binary, parts)), design.paired or design.source is not None
    if design.stratum is not None:
        is_plain = are_shares and len(samples) == 2 and not (is_matched or shift)
        return _of_shares_in_strata(design) if is_plain else None
    if design.paired:
        samples = [Counted(samples[1].values - samples[0].values, samples[0].counts)]
    if len(samples) == 2:
        return _of_shares(samples) if are_shares and not shift else _of_two_means(samples, shift)
    (sample,) = samples
    if are_shares and is_matched and not shift:
        return _signs("McNemar's exact", "the two proportions are equal", sample)
    if are_shares and not is_matched and 0 <= null <= 1:
        ones = _total(sample, sample.values)
        return _binomial("exact binomial", f"the proportion is {null:g}", ones, sample.size, null)
    t = (sample.mean() - shift) / np.sqrt(sample.variance / sample.size)
    what = "mean of the differences" if is_matched else "mean"
    return t_test("paired t" if is_matched else "Student t", f"the {what} is {shift:g}", t, sample.size - 1)


def _of_score_ranks(estimator: Estimator) -> Tested:
    pools = estimator.design.pools
    if len(pools) == 1:
        return _of_ranks(_by_class(pools[0]), "the AUC is 0.5")
    return _of_two_aucs(pools, float(estimator.estimate[0]))


def _of_two_groups(estimator: Estimator, null: float) -> Tested | None:
    statistic, (first, second) = estimator.statistic, _samples(estimator)
    if statistic.quantile == 0.5 or (statistic.ordinal and statistic.n_groups == 2):
        shift = null if statistic.location and not estimator.is_ratio else 0
        shifted = [first, Counted(second.values - shift, second.counts) if shift else second]
        return _of_ranks(shifted, _SAME + f", apart from a shift of {shift:g}" * bool(shift))
    if statistic.about_means and statistic.n_groups == 2:
        return _of_two_means([first, second], 0, pooled=statistic.population is not None)
    return _of_variances([first, second]) if statistic.classical in ("chi-squared", "f") else None


def _chosen(estimator: Estimator, null: float) -> Tested | None:
    design, statistic = estimator.design, estimator.statistic
    if estimator.is_mean:
        return _of_mean(estimator, null)
    if design.stratum is not None:
        return None
    if statistic.scores:
        return (
            _of_score_ranks(estimator) if statistic.ordinal and design.wide == (design.n_groups > 1) else None
        )
    if design.n_groups > 1:
        return None if design.paired or statistic.n_columns > 1 else _of_two_groups(estimator, null)
    if statistic.quantile == 0.5:
        what = "median of the differences" if design.source else "median"
        return _signs(
            "sign", f"the {what} is {null:g}", Counted(design.columns[0] - null, design.pools[0].counts)
        )
    if statistic.linear or statistic.of_ranks or statistic.classical == "fisher":
        correlation = None if statistic.linear else float(estimator.estimate[0])
        return _of_association(design.pools[0], correlation, statistic.label or statistic.name)
    return None


def _is_possible(estimator: Estimator) -> bool:
    design = estimator.design
    return estimator.statistic.compiled and not design.clustered and design.weights is None


def _defined(test: Tested | None) -> Tested | None:
    return test if test and not math.isnan(test.pvalue + test.statistic) else None


def classical_test(estimator: Estimator, null: float) -> Tested | None:
    """Of one sample or two groups. None where no formula suits the statistic and the design."""
    with np.errstate(all="ignore"):
        return _defined(_chosen(estimator, null)) if _is_possible(estimator) else None


def overall_test(estimator: Estimator) -> Tested | None:
    """Of whether any of several independent groups differ in their means, proportions or medians."""
    design = estimator.design
    if not (_is_possible(estimator) and design.is_plain and len(design.blocks) > 2):
        return None
    samples = _samples(estimator)
    with np.errstate(all="ignore"):
        if estimator.is_mean:
            are_shares = all(is_binary(own.values) for own in samples)
            return _defined(_of_shares(samples) if are_shares else _of_many_means(samples))
        return _defined(_of_ranks(samples, f"all {_SAME}")) if estimator.statistic.quantile == 0.5 else None
