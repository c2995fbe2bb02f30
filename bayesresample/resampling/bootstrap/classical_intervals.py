"""Intervals from formulas: to compare with, and for 0/1 data, where resampling has nothing to vary."""

import math
from collections.abc import Callable

import numpy as np

from bayesresample.core.design import is_binary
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


def _samples(estimator: Estimator, component: int) -> list[np.ndarray]:
    """The one sample that a component describes, or the reference and the other."""
    column, place = divmod(component, len(estimator.group_labels))
    design = estimator.design
    groups = [place] if design.n_groups == 1 or estimator.contrast is None else [0, place + 1]
    return [design.pools[group].columns[column] for group in groups]


def _counted(estimator: Estimator, component: int) -> tuple[list[np.ndarray], bool]:
    """The samples behind a component, going back from differences to their pairs, and if they are matched."""
    if (source := estimator.design.source) is None:
        samples = _samples(estimator, component)
        return samples, estimator.design.paired and len(samples) == 2
    column, other = divmod(component, source.n_groups - 1)
    return [source.pools[group].columns[column] for group in (0, other + 1)], True


def available(estimator: Estimator, component: int) -> list[str]:
    """The methods that suit a component, the most fitting first."""
    design = estimator.design
    if design.clustered:
        return []
    if estimator.is_mean:
        counted, matched = _counted(estimator, component)
        methods = ["wilson" if len(counted) == 1 else "newcombe"] if all(map(is_binary, counted)) else []
        if design.stratum is None and estimator.contrast != "ratio":
            methods += ["student"] if len(counted) == 1 or matched else ["welch", "student"]
        return methods
    formula = estimator.statistic.classical
    fewest = min(pool.n_rows for pool in design.pools)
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
        return _of_slope(estimate, *estimator.design.pools[component].columns)
    if method in ("student", "welch"):
        return _student(estimate, _samples(estimator, component), pooled=method == "student")
    if method == "fisher":
        formula = _fisher(estimate, estimator.design.pools[component].n_rows)
    elif method in ("chi-squared", "f"):
        formula = _of_variances(estimate, _samples(estimator, component), estimator.statistic.scale / 2)
    elif method == "order":
        formula = _of_order_statistics(np.sort(_samples(estimator, component)[0]))
    else:
        formula = _binomial(*_counted(estimator, component), ratio=estimator.contrast == "ratio")
    return lambda probability: (formula(probability), 0.0)


def _of_variances(estimate: float, samples: list[np.ndarray], power: float) -> Callable[[float], float]:
    from scipy import special

    df = [len(sample) - 1 for sample in samples]
    if len(df) == 1:
        return lambda probability: estimate * (df[0] / special.chdtri(df[0], probability)) ** power
    return lambda probability: estimate * special.fdtri(*df, probability) ** power


def _of_order_statistics(ordered: np.ndarray) -> Callable[[float], float]:
    """The sign test's limits for a median, which cover at least as often as they say."""
    from scipy import special

    chances = special.bdtr(np.arange(len(ordered)), len(ordered), 0.5)

    def limit(probability: float) -> float:
        rank = int(np.sum(chances <= min(probability, 1 - probability)))
        return (
            math.copysign(math.inf, probability - 0.5)
            if rank == 0
            else ordered[rank - 1 if probability < 0.5 else -rank]
        )

    return limit


def _of_slope(slope: float, x: np.ndarray, y: np.ndarray) -> Limit:
    error = math.sqrt(np.var(y - slope * (x - x.mean())) / x.var() / (len(x) - 2))
    return around(slope, error, len(x) - 2)


def _fisher(correlation: float, n: int) -> Callable[[float], float]:
    if abs(correlation) == 1:
        return lambda probability: correlation
    return lambda probability: math.tanh(
        math.atanh(correlation) + normal_score(probability) / math.sqrt(n - 3)
    )


def _student(estimate: float, samples: list[np.ndarray], pooled: bool) -> Limit:
    sizes, variances = np.array([(len(sample), sample.var(ddof=1)) for sample in samples]).T
    df = (sizes - 1).sum()
    shares = (np.average(variances, weights=sizes - 1) if pooled else variances) / sizes
    if not pooled and shares.any():
        df = 1 / ((shares / shares.sum()) ** 2 / (sizes - 1)).sum()
    return around(estimate, math.sqrt(shares.sum()), df)


def _binomial(samples: list[np.ndarray], matched: bool, ratio: bool) -> Callable[[float], float]:
    """Wilson's limits, combined into a difference (Newcombe, 1998) or ratio (Donner and Zou, 2012)."""
    first, second = samples[0], samples[-1]
    p, q = first.mean(), second.mean()
    if len(samples) == 1:
        return lambda probability: wilson(p, len(first), probability)
    r = _matched_correlation(first, second) if matched else 0.0

    def limit(probability: float) -> float:
        side = math.copysign(1, probability - 0.5)
        a = abs(wilson(p, len(first), 1 - probability) - p)
        b = abs(wilson(q, len(second), probability) - q)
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


def _matched_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """The phi coefficient, with Newcombe's continuity correction where it is positive."""
    n, ones, others = len(first), first.sum(), second.sum()
    excess = n * (first * second).sum() - ones * others
    margins = ones * (n - ones) * others * (n - others)
    return (max(excess - n / 2, 0) if excess > 0 else excess) / math.sqrt(margins) if margins else 0.0
