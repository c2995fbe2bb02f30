"""Pólya-Gamma draws, given which a logistic likelihood is Gaussian in the log odds.

References
----------
Polson, Scott and Windle (2013), Bayesian inference for logistic models using Pólya-Gamma latent variables.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

_MOST_TERMS = 20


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
def _inverse_gaussian(mean: float, variance: float, rng: Generator) -> float:
    square = variance / mean**2 * rng.standard_normal() ** 2
    factor = 1 + square / 2 + np.sqrt(square + square**2 / 4)
    return mean / factor if rng.random() * (1 + factor) < factor else mean * factor


@register_jitable
def draw(shape: float, tilt: float, rng: Generator) -> float:
    """The variable is an endless sum of gammas. The first are drawn, and one draw stands for the rest.

    It is inverse Gaussian, to have their mean, their variance and their thin lower tail. The whole's third
    cumulant is off by at most 3%.
    """
    if not np.isfinite(shape):  # A gamma draw would never end.
        return np.nan
    mean, variance = unit_moments(tilt)
    total = 0.0
    # With a small shape most terms are nearly zero, so the rest matters more.
    for k in range(2 + int(min(0.5 / shape, _MOST_TERMS))):
        weight = 2 / ((np.pi * (2 * k + 1)) ** 2 + tilt**2)
        total += weight * rng.standard_gamma(shape)
        mean, variance = mean - weight, variance - weight**2
    return total + _inverse_gaussian(shape * mean, shape * variance, rng)
