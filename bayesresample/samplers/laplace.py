"""Sampling a posterior whose peak and rough shape are known."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesresample.core.blas import one_blas_thread
from bayesresample.core.diagnostics import Sampling
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.samplers.driver import Settings
from bayesresample.samplers.independence import Offer, sample_independently
from bayesresample.samplers.markov import metropolis

_PILOT, _ROUNDS = 1500, 4


def _student_offer(
    log_densities: Callable[[np.ndarray], np.ndarray], centre: np.ndarray, root: np.ndarray
) -> Offer:
    d = len(centre)
    df = 4 + d / 2

    def offer(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        standard = rng.standard_normal((count, d)) / np.sqrt(rng.chisquare(df, (count, 1)) / df)
        points = centre + standard @ root.T
        with np.errstate(all="ignore"):
            return points, log_densities(points) + (df + d) / 2 * np.log1p((standard**2).sum(axis=1) / df)

    return offer


@one_blas_thread()
def sample_near_peak(
    log_densities: Callable[[np.ndarray], np.ndarray],
    peak: np.ndarray,
    covariance: np.ndarray,
    settings: Settings,
    cost: int = 1,
) -> tuple[np.ndarray, Sampling]:
    """Independent proposals from a Student distribution that is fitted to the target, if one fits well.

    Otherwise a random walk. ``log_densities`` takes points shaped (point, parameter), and must be safe on
    threads.
    """
    rng = child_generator(settings.seed, Purpose.PILOT)
    centre = peak
    d = len(peak)
    for _ in range(_ROUNDS):
        root = np.linalg.cholesky(covariance)
        points, log_weights = (offer := _student_offer(log_densities, centre, root))(_PILOT, rng)
        weights = np.exp(log_weights - log_weights.max())
        share = weights.sum() ** 2 / (weights @ weights) / _PILOT
        if share > 0.6:
            break
        # The pilot's moments are trusted as far as its effective size goes.
        trust = 1 / (1 + 3 * d / (share * _PILOT))
        centre = centre + trust * (np.average(points, axis=0, weights=weights) - centre)
        covariance = covariance + trust * (np.cov(points.T, aweights=weights, ddof=0) - covariance)
    if share > 0.15:
        steps = replace(
            settings, thin=math.ceil(0.6 / share), warmup=100 if settings.warmup is None else settings.warmup
        )
        proposal = "a Student distribution fitted to the posterior"
        return sample_independently(offer, steps, proposal, None, thread_safe=True, cost=cost)

    def in_standard_units(z: np.ndarray) -> float:
        with np.errstate(all="ignore"):
            return log_densities((centre + root @ z)[None])[0]

    options: dict[str, Any] = {
        "draws": settings.draws,
        "warmup": settings.warmup,
        "chains": settings.chains,
        "thin": 2 * d,
    }
    walked = metropolis(
        in_standard_units, initial=np.zeros(d), **options, rng=settings.seed, progress=settings.progress
    )
    assert walked.sampling is not None
    return centre + walked.draws @ root.T, walked.sampling
