"""How small each interval's tails must be for several intervals to hold together.

This is the max-T method. Its answer is a tail probability and not a multiple of standard errors, so any kind
of interval can use it. A function here takes ``risk``, the chance that some interval may miss, and the
``sides`` that have a limit: 1 for the lower and -1 for the upper.

References
----------
Westfall and Young (1993), Resampling-Based Multiple Testing.
"""

from collections.abc import Sequence

import numpy as np

from bayesresample.core.intervals import quantile
from bayesresample.core.parallel import spans

SIDES = {"two-sided": (1, -1), "greater": (1,), "less": (-1,)}
_SIMULATIONS = 200_000


def tail_of_draws(draws: np.ndarray, risk: float, sides: Sequence[int]) -> float:
    """From replicates or draws, (draw, component). Ranks stand in for T, so skewness does not matter."""
    n = len(draws)
    depth = np.full(n, n)  # each draw's most extreme rank in any component; ties get the less extreme one
    for values in draws.T:
        if not np.isnan(values).any():
            order = np.argsort(values)
            ordered = values[order]
            for side in sides:
                ranks = np.searchsorted(ordered, ordered, "right" if side > 0 else "left")
                depth[order] = np.minimum(depth[order], ranks if side > 0 else n - ranks)
    return quantile(np.sort(depth), risk) / (n + 1)


def tail_of_student(deviations: np.ndarray, df: float, risk: float, sides: Sequence[int]) -> float:
    """For a multivariate Student distribution whose covariance is ``deviations.T @ deviations``."""
    from scipy import special

    sizes = np.linalg.norm(deviations, axis=0)
    if not sizes.any():
        return risk
    standard = deviations[:, sizes > 0] / sizes[sizes > 0]
    variances, directions = np.linalg.eigh(standard.T @ standard)
    root = directions[:, variances > 1e-9] * np.sqrt(variances[variances > 1e-9])
    # This only works out an integral, so the seed is fixed and the result repeats.
    rng, largest = np.random.default_rng(0), np.empty(_SIMULATIONS)
    for block in spans(_SIMULATIONS, 2**20 // len(root)):
        normal = root @ rng.standard_normal((root.shape[1], block.stop - block.start))
        largest[block] = np.max([(side * normal).max(axis=0) for side in sides], axis=0)
    largest /= np.sqrt(rng.chisquare(df, _SIMULATIONS) / df)
    return float(special.stdtr(df, -np.quantile(largest, 1 - risk)))
