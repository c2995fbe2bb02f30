"""Intervals from formulas: to compare with, and for 0/1 data, where resampling has nothing to vary."""

import bisect
import math
from collections.abc import Callable, Sequence

import numpy as np

from bayesresample.core.design import Counted, Pool, is_binary
from bayesresample.core.intervals import Limit, around
from bayesresample.core.scores import normal_score, wilson
from bayesresample.errors import InputError
from bayesresample.resampling.estimator import Estimator

TITLES = {
    "student": "Student t",
    "welch": "Welch t",
    "fisher": "Fisher z",
    "wilson": "Wilson",
    "newcombe": "Newcombe",
}
TITLES |= {"chi-squared": "chi-squared", "f": "F", "order": "order statistics"}
METHODS = tuple(TITLES)
_PRIOR_ROWS = 4  # as many as Wilson's 95% interval adds to the share itself


def _pools(estimator: Estimator, component: int) -> list[Pool]:
    """That of the one sample that a component describes, or those of the reference and the other."""
    design, place = estimator.design, component % len(estimator.group_labels)
    groups = [place] if design.n_groups == 1 or estimator.contrast is None else [0, place + 1]
    return [design.pools[group] for group in groups]


def _samples(estimator: Estimator, component: int) -> list[Counted]:
    used = estimator.column_sets[component // len(estimator.group_labels)]
    return [
        Counted(estimator.statistic.values([own.columns[k] for k in used])[0], own.counts)
        for own in _pools(estimator, component)
    ]


def _counted(estimator: Estimator, component: int) -> tuple[list[Counted], bool]:
    """The samples behind a component, going back from differences to their pairs, and if they are matched."""
    source = estimator.design.source
    if source is None or not estimator.is_of_differences:
        samples = _samples(estimator, component)
        return samples, estimator.design.paired and len(samples) == 2
    column, other = divmod(component, source.n_groups - 1)
    return [
        Counted(pool.columns[column], pool.counts) for pool in (source.pools[0], source.pools[other + 1])
    ], True


def available(estimator: Estimator, component: int) -> list[str]:
    """The methods that suit a component, the most fitting first."""
    design = estimator.design
    if design.clustered or design.weights is not None:
        return []
    if estimator.is_mean:
        counted, matched = _counted(estimator, component)
        methods = (
            ["wilson" if len(counted) == 1 else "newcombe"]
            if all(is_binary(own.values) for own in counted)
            else []
        )
        if design.stratum is None and estimator.contrast != "ratio" and not design.paired:
            methods += ["student"] if len(counted) == 1 or matched else ["welch", "student"]
        return methods
    formula = estimator.statistic.classical
    fewest = min(pool.size for pool in design.pools)
    if formula is None or design.stratum is not None or design.paired or fewest < 4:
        return []
    if design.n_groups == 1 or estimator.contrast is None or estimator.statistic.n_groups == 2:
        return [formula]
    return ["f"] if formula == "chi-squared" and estimator.contrast == "ratio" else []


def classical_limit(estimator: Estimator, component: int, method: str) -> Limit:
    if method not in available(estimator, component):
        raise InputError(
            f"method={method!r} does not suit the {estimator.labels[component]} under this design. "
            f"Use {' or '.join(map(repr, ['auto', *available(estimator, component)]))}."
        )
    estimate = float(estimator.estimate[component])
    if estimator.statistic.linear:
        pool = estimator.design.pools[component]
        return _of_slope(estimate, Counted(pool.columns[0], pool.counts), pool.columns[1])
    if method in ("student", "welch"):
        return _student(estimate, _samples(estimator, component), pooled=method == "student")
    if method == "fisher":
        formula = _fisher(estimate, estimator.design.pools[component].size)
    elif method in ("chi-squared", "f"):
        formula = _of_variances(estimate, _samples(estimator, component), estimator.statistic.scale / 2)
    elif method == "order":
        formula = _of_order_statistics(_samples(estimator, component)[0])
    else:
        samples, matched = _counted(estimator, component)
        sizes = (
            [samples[0].size]
            if matched
            else list(map(_effective_size, samples, _pools(estimator, component)))
        )
        formula = _binomial(samples, sizes, matched, ratio=estimator.contrast == "ratio")
    return lambda probability: (formula(probability), 0.0)


def _of_variances(estimate: float, samples: list[Counted], power: float) -> Callable[[float], float]:
    from scipy import special

    df = [sample.size - 1 for sample in samples]
    if len(df) == 1:
        return lambda probability: estimate * (df[0] / special.chdtri(df[0], probability)) ** power
    return lambda probability: estimate * special.fdtri(*df, probability) ** power


def _of_order_statistics(sample: Counted) -> Callable[[float], float]:
    """The sign test's limits for a median, which cover at least as often as they say."""
    from scipy import special

    order, n = np.argsort(sample.values), sample.size
    ranks = np.arange(1, n + 1) if sample.counts is None else np.cumsum(sample.counts[order])

    def limit(probability: float) -> float:
        tail = min(probability, 1 - probability)
        rank = bisect.bisect_right(range(n), tail, key=lambda k: special.betainc(n - k, k + 1, 0.5))
        if rank == 0:
            return math.copysign(math.inf, probability - 0.5)
        return sample.values[order[np.searchsorted(ranks, rank if probability < 0.5 else n + 1 - rank)]]

    return limit


def _of_slope(slope: float, x: Counted, y: np.ndarray) -> Limit:
    residuals = Counted(y - slope * (x.values - x.mean()), x.counts)
    return around(slope, math.sqrt(residuals.variance / x.variance / (x.size - 2)), x.size - 2)


def _fisher(correlation: float, n: int) -> Callable[[float], float]:
    if abs(correlation) == 1:
        return lambda probability: correlation
    return lambda probability: math.tanh(
        math.atanh(correlation) + normal_score(probability) / math.sqrt(n - 3)
    )


def _student(estimate: float, samples: list[Counted], pooled: bool) -> Limit:
    sizes, variances = np.array([(sample.size, sample.variance) for sample in samples]).T
    df = (sizes - 1).sum()
    shares = (np.average(variances, weights=sizes - 1) if pooled else variances) / sizes
    if not pooled and shares.any():
        df = 1 / ((shares / shares.sum()) ** 2 / (sizes - 1)).sum()
    return around(estimate, math.sqrt(shares.sum()), df)


def _effective_size(sample: Counted, pool: Pool) -> float:
    """How many rows without strata would give the share of ones as precisely (Kish, 1965).

    The variance within strata is drawn a little towards the overall one, as pure strata would give none.
    """
    overall = sample.mean() * (1 - sample.mean())
    if len(pool.strata) == 2 or not overall:
        return sample.size
    counts = np.ones(len(sample.values)) if sample.counts is None else sample.counts
    sizes, ones = (np.add.reduceat(own, pool.strata[:-1]) for own in (counts, counts * sample.values))
    scatter = np.where(sizes > 1, ones * (sizes - ones) / np.maximum(sizes - 1, 1), overall).sum()
    return sample.size * overall * (sample.size + _PRIOR_ROWS) / (scatter + _PRIOR_ROWS * overall)


def _binomial(
    samples: list[Counted], sizes: Sequence[float], matched: bool, ratio: bool
) -> Callable[[float], float]:
    """Wilson's limits, combined into a difference (Newcombe, 1998) or ratio (Donner and Zou, 2012)."""
    first, second = samples[0], samples[-1]
    p, q = first.mean(), second.mean()
    m, n = sizes[0], sizes[-1]
    if len(samples) == 1:
        return lambda probability: wilson(p, m, probability)
    r = _matched_correlation(first, second) if matched else 0.0

    def limit(probability: float) -> float:
        side = math.copysign(1, probability - 0.5)
        a = abs(wilson(p, m, 1 - probability) - p)
        b = abs(wilson(q, n, probability) - q)
        if not ratio:
            return q - p + side * math.sqrt(max(a * a + b * b - 2 * r * a * b, 0))
        # The ratios x at which the same limit for q - x p is zero solve a quadratic.
        square = p * p - a * a
        linear = p * q - r * a * b
        constant = q * q - b * b
        root = math.sqrt(max(linear**2 - square * constant, 0))
        if side < 0:
            return max(constant / (linear + root), 0) if linear + root else 0.0
        return (linear + root) / square if square > 0 else math.inf

    return limit


def _matched_correlation(first: Counted, second: Counted) -> float:
    """The phi coefficient, with Newcombe's continuity correction where it is positive."""
    n = first.size
    ones, others, both = (
        round(n * first.mean(own)) for own in (first.values, second.values, first.values * second.values)
    )
    excess = n * both - ones * others
    margins = ones * (n - ones) * others * (n - others)
    return (max(excess - n / 2, 0) if excess > 0 else excess) / math.sqrt(margins) if margins else 0.0
