"""Drawing from users' distributions, and calling their functions on many points."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bayesresample.errors import InputError


def is_distribution(candidate: Any) -> bool:
    return hasattr(candidate, "logpdf") or hasattr(candidate, "logpmf")


def draw_from(distribution: Any, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws (count,) or (count, dimension) from a SciPy distribution of either generation."""
    try:
        if hasattr(distribution, "rvs"):
            return np.asarray(distribution.rvs(size=count, random_state=rng))
        return np.asarray(distribution.sample(count, rng=rng))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Cannot draw from the distribution ({error}). Give it parameters, as in norm(0, 1)."
        ) from None


def log_density_of(distribution: Any) -> Callable[[np.ndarray], np.ndarray]:
    if is_discrete(distribution):
        return distribution.logpmf
    from scipy import stats

    # Alone among SciPy's, the Dirichlet takes points as columns.
    if isinstance(distribution, type(stats.dirichlet([1, 1]))):
        return lambda points: distribution.logpdf(points.T)
    return distribution.logpdf


def is_discrete(distribution: Any) -> bool:
    if not (hasattr(distribution, "logpmf") and hasattr(distribution, "logpdf")):
        return hasattr(distribution, "logpmf")
    # SciPy's newer distributions all have both, but only a discrete one has mass at its median.
    return hasattr(distribution, "median") and bool(
        np.any(distribution.logpmf(distribution.median()) > -np.inf)
    )


def on_rows(function: Callable[[Any], Any], trial: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """The function applied to each row: in one call, if that agrees with single calls on a trial."""

    def one_by_one(points: np.ndarray) -> np.ndarray:
        return np.array([np.squeeze(function(point)) for point in points.copy()], dtype=float)

    def at_once(points: np.ndarray) -> np.ndarray:
        return np.atleast_1d(np.asarray(function(points.copy()), dtype=float))

    try:
        together = at_once(trial)
    except Exception:
        return one_by_one
    try:
        singly = one_by_one(trial)
    except (IndexError, TypeError, ValueError):
        if together.shape[:1] != trial.shape[:1]:
            raise
        return at_once
    same = together.shape == singly.shape and np.allclose(together, singly, rtol=1e-9, atol=0, equal_nan=True)
    return at_once if same else one_by_one
