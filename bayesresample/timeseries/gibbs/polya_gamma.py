"""Pólya-Gamma draws, given which a logistic likelihood is Gaussian in the log odds.

References
----------
Polson, Scott and Windle (2013), Bayesian inference for logistic models using Pólya-Gamma latent variables.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

_MOST_TERMS = 60
_NEVER_BELOW = 1e-6  # times the shape or its square. The whole sum is as good as never so small.


@register_jitable
def unit_moments(tilt: float) -> tuple[float, float]:
    """The mean and the variance for a shape of one."""
    half = abs(tilt) / 2
    if half < 0.01:  # Rounding would swamp the small variance that is left for the last gamma.
        return 1 / 4 - half**2 / 12 + half**4 / 30, 1 / 24 - half**2 / 30 + 17 * half**4 / 840
    fading = np.exp(-2 * half)
    slope = (1 - fading) / (1 + fading)
    return slope / (4 * half), (slope - half * (1 - slope**2)) / (16 * half**3)


@register_jitable
def draw(shape: float, tilt: float, rng: Generator) -> float:
    """The variable is an endless sum of gammas. The first are drawn, and one more stands for the rest.

    It has the mean and the variance of the rest, which hold under a thousandth of the third cumulant.
    """
    if not np.isfinite(shape + tilt):  # A gamma draw would never end.
        return np.nan
    mean, variance = unit_moments(tilt)
    total = 0.0
    # With a small shape most terms are nearly zero, and it takes more of them to keep the sum from that.
    for k in range(int(min(max(2, 2 / shape) + abs(tilt) / 2, _MOST_TERMS))):
        weight = 2 / ((np.pi * (2 * k + 1)) ** 2 + tilt**2)
        total += weight * rng.standard_gamma(shape)
        mean, variance = mean - weight, variance - weight**2
    total += variance / mean * rng.standard_gamma(shape * mean**2 / variance)
    return max(total, _NEVER_BELOW * min(shape, shape**2))
