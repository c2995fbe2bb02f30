"""The limits of bootstrap intervals, from the sorted replicates of one component.

Each function returns a `Limit`: given the probability that should lie below a limit, it gives that limit
and its Monte Carlo error. The formulas are those of Davison and Hinkley (1997), chapter 5.
"""

import math
from statistics import NormalDist

import numpy as np

from bayesresample.core.intervals import Limit, quantile_and_error

_NORMAL = NormalDist()


def normal(replicates: np.ndarray, estimate: float) -> Limit:
    """The estimate less its bias, plus a normal quantile of standard errors."""
    if np.isinf(replicates).any():
        return lambda probability: (math.copysign(math.inf, probability - 0.5), 0.0)
    mean, se = replicates.mean(), replicates.std(ddof=1)
    standard = (replicates - mean) / (se or 1)

    def limit(probability: float) -> tuple[float, float]:
        z = _NORMAL.inv_cdf(probability)
        influence = z * standard**2 / 2 - standard
        return 2 * estimate - mean + z * se, se * influence.std() / math.sqrt(len(replicates))

    return limit


def pivotal(ordered_pivots: np.ndarray, estimate: float, scale: float) -> Limit:
    """Basic and studentized intervals: the estimate less the opposite quantile of its error."""

    def limit(probability: float) -> tuple[float, float]:
        pivot, error = quantile_and_error(ordered_pivots, 1 - probability)
        return estimate - scale * pivot, scale * error

    return limit


def exponentiated(on_log_scale: Limit) -> Limit:
    def limit(probability: float) -> tuple[float, float]:
        logarithm, error = on_log_scale(probability)
        value = math.exp(logarithm) if logarithm < 709 else math.inf
        return value, value * error if value and error else 0.0

    return limit


def adjusted_tail(
    z: float, share_below: float | None, acceleration: float, count: int
) -> tuple[float, float]:
    """The probability at which a percentile, BC or BCa limit is read, and the variance in reaching it.

    ``share_below`` is the share of replicates under the estimate, or None for no bias correction. It is
    itself estimated, from the same replicates, which adds to the Monte Carlo error.
    """
    if share_below is None:
        probability = _NORMAL.cdf(z)
        return probability, probability * (1 - probability) / count
    share = min(max(share_below, 0.5 / count), 1 - 0.5 / count)
    bias = _NORMAL.inv_cdf(share)
    shrink = 1 - acceleration * (bias + z)
    if shrink <= 0:
        return float(bias + z > 0), 0.0
    score = bias + (bias + z) / shrink
    probability = _NORMAL.cdf(score)
    slope = _NORMAL.pdf(score) * (1 + shrink**-2) / _NORMAL.pdf(bias)
    covariance = min(probability, share) - probability * share
    variance = probability * (1 - probability) + slope**2 * share * (1 - share) - 2 * slope * covariance
    return probability, variance / count
