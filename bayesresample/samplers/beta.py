"""The independence sampler of a Beta distribution."""

import math
import numbers
from typing import Any, Unpack

import numpy as np

from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError
from bayesresample.samplers import batches
from bayesresample.samplers.driver import ChainOptions, settle
from bayesresample.samplers.independence import independence_sampler, sample_independently

# The uniform proposal serves a target whose density is nowhere higher than this.
_UNIFORM_PEAK = 4


def _shapes(name: str, shapes: Any) -> tuple[float, float]:
    if not (
        np.shape(shapes) == (2,)
        and all(isinstance(s, numbers.Real) and 1e-6 <= float(s) <= 1e12 for s in shapes)
    ):
        raise InputError(f"{name} must be two positive Beta shapes from 1e-6 to 1e12, not {shapes!r}.")
    return float(shapes[0]), float(shapes[1])


def _default_beta_proposal(a: float, b: float) -> tuple[float, float]:
    """Uniform where that mixes well. Otherwise half the shapes: the same mean, and bounded weights."""
    if min(a, b) >= 1 and a + b < 100:
        powers = sum((s - 1) * math.log((s - 1) / (a + b - 2)) for s in (a, b) if s > 1)
        if powers + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) <= math.log(_UNIFORM_PEAK):
            return 1.0, 1.0
    return a / 2, b / 2


def _beta_logs(shapes: tuple[float, float], count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Beta draws x, with log x and log(1 - x). The logs stay exact where x itself rounds to 0 or 1."""
    if shapes == (1, 1):
        x = np.maximum(rng.random(count), 1e-17)
        return x, np.log(x), np.log(1 - x)
    first, second = (
        np.log(rng.standard_gamma(s + (s < 1), count)) - (rng.standard_exponential(count) / s if s < 1 else 0)
        for s in shapes
    )
    total = np.maximum(first, second) + np.log1p(np.exp(-np.abs(first - second)))
    return np.exp(first - total), first - total, second - total


def beta_sampler(a: float, b: float, *, proposal: Any = None, **options: Unpack[ChainOptions]) -> Posterior:
    """Sample Beta(a, b) by the independence sampler.

    Parameters
    ----------
    a, b
        The shapes, both above 0.
    proposal
        ``"uniform"``, the two shapes of another Beta, or a SciPy distribution. By default it is uniform
        where that mixes well, and otherwise a wider Beta, which the result's ``proposal`` names.
    **options
        As for `metropolis`.

    Returns
    -------
    Posterior
        The draws, and the checks of their chains.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.beta_sampler(2.7, 6.3, rng=1).proposal, br.beta_sampler(3000, 0.5, rng=1).proposal
    ('uniform', 'Beta(1500, 0.25)')
    """
    a, b = _shapes("a and b", (a, b))
    if batches.is_distribution(proposal):
        from scipy import stats

        return independence_sampler(stats.beta(a, b), proposal, **options)
    given = (1, 1) if isinstance(proposal, str) and proposal == "uniform" else proposal
    shapes = (
        _default_beta_proposal(a, b) if proposal is None else _shapes('proposal, unless "uniform",', given)
    )

    def offer(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        x, log_x, log_rest = _beta_logs(shapes, count, rng)
        log_x *= a - shapes[0]
        log_x += (b - shapes[1]) * log_rest
        return x, log_x

    settings = settle(**options)
    name = "uniform" if shapes == (1, 1) else f"Beta({shapes[0]:g}, {shapes[1]:g})"
    pareto_k = max(1 - a / shapes[0], 1 - b / shapes[1])  # For two Betas the tail's shape is known exactly.
    draws, sampling = sample_independently(offer, settings, name, pareto_k, thread_safe=True)
    return Posterior.of(
        draws,
        ["x"],
        sampling=sampling,
        seed=settings.seed,
        method="beta_sampler",
        heading=f"Independence sampler of Beta({a:g}, {b:g})",
        log_target=lambda x: (a - 1) * np.log(x) + (b - 1) * np.log1p(-x),
    ).screened()
