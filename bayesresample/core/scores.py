"""Normal and Student quantiles, and the score limit for a proportion."""

import math
from statistics import NormalDist


def normal_score(probability: float, inflation: float = 1.0, df: float = math.inf) -> float:
    """A normal quantile or, for expanded tails, a Student one with the bootstrap's narrowness undone.

    References
    ----------
    Hesterberg (2015), What teachers should know about the bootstrap.
    """
    if math.isinf(df):
        return NormalDist().inv_cdf(probability)
    from scipy.special import stdtrit

    return math.sqrt(inflation) * float(stdtrit(df, probability))


def wilson(share: float, n: float, probability: float) -> float:
    """Wilson's (1927) score limit for a proportion."""
    z = normal_score(probability)
    if share == (z > 0):
        return float(share)
    return (share + z * z / (2 * n) + z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)) / (
        1 + z * z / n
    )
