"""A move that stretches all the curves and their scales at once, for single trials of subjects.

Where subjects seldom change their answer, the data say little about how large the log odds are, and
Pólya-Gamma precisions let that size change by only a hundredth in a sweep. This move integrates them out.

References
----------
Liu and Sabatti (2000), Generalised Gibbs sampler and multigrid Monte Carlo for Bayesian computation.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.components import PriorKind
from bayesresample.timeseries.gibbs.mixing import Mixing
from bayesresample.timeseries.gibbs.parameters import Proposal, Rules, Scales, log_prior
from bayesresample.timeseries.gibbs.subjects import Curves, copy

_STEPS = 2


@register_jitable
def _stretch_position(rules: Rules, position: np.ndarray, log_factor: float) -> float:
    """Multiply every scale and growth. Returns the log Jacobian, or NaN if a growth ends below one."""
    log_jacobian = 0.0
    for prior in rules.priors:
        old = position[prior.first]
        if prior.kind == PriorKind.HALF_NORMAL:
            position[prior.first] = old * np.exp(log_factor / 2)
            log_jacobian += log_factor / 2
        elif prior.kind == PriorKind.PARETO:
            position[prior.first] = np.sqrt(old * old + log_factor)
            log_jacobian += np.log(old / position[prior.first])
    return log_jacobian


@register_jitable
def _log_density(
    mixing: Mixing, scales: Scales, curves: Curves, coefficient_sd: float, factor: float
) -> float:
    """Of the rows, and of what has a fixed prior: the trend's first level and slope, and the coefficients."""
    start, level = scales.steps[0, 0], mixing.tallies[0].offset
    squares = ((factor * (curves.shocks[0, 0, 0] + level) - level) / start.own) ** 2
    squares += (factor * curves.shocks[0, 0, 1] / start.turn) ** 2
    for k in range(len(curves.coefficients) - 1):
        squares += (factor * curves.coefficients[k] / coefficient_sd) ** 2
    density = (len(curves.coefficients) + 1) * np.log(factor) - squares / 2
    likelihood = 1.0
    for row, tally in enumerate(mixing.tallies):
        odds = factor * (curves.fitted[row] + level) * (1.0 if tally.events else -1.0)
        density += min(odds, 0.0)
        likelihood *= 1 + np.exp(-abs(odds))
        if likelihood > 1e200:
            density, likelihood = density - np.log(likelihood), 1.0
    return density - np.log(likelihood)


@register_jitable
def stretch(
    rules: Rules,
    mixing: Mixing,
    scales: Scales,
    proposal: Proposal,
    curves: Curves,
    coefficient_sd: float,
    rng: Generator,
) -> None:
    """The shocks grow with their scales, so their density cancels against their Jacobian."""
    factor, level = 1.0, mixing.tallies[0].offset
    current = log_prior(rules, scales) + _log_density(mixing, scales, curves, coefficient_sd, factor)
    for _ in range(_STEPS):
        step = min(5 / np.sqrt(len(mixing.tallies)), 0.4) * rng.standard_normal()
        copy(scales.position, proposal.old)
        log_jacobian = _stretch_position(rules, scales.position, step)
        offered = -np.inf
        if np.isfinite(log_jacobian):
            offered = log_prior(rules, scales)
            offered += _log_density(mixing, scales, curves, coefficient_sd, factor * np.exp(step))
        if offered - current + log_jacobian > -rng.standard_exponential():
            current, factor = offered, factor * np.exp(step)
        else:
            copy(proposal.old, scales.position)
    log_prior(rules, scales)
    for k in range(curves.shocks.size):
        curves.shocks.flat[k] *= factor
    curves.shocks[0, 0, 0] += (factor - 1) * level
    for k in range(len(curves.coefficients) - 1):
        curves.coefficients[k] *= factor
    for row in range(len(curves.fitted)):
        curves.fitted[row] = factor * (curves.fitted[row] + level) - level
