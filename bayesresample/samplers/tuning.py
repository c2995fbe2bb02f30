"""Warm-up of a random walk: find each parameter's scale, spread the chains out, then learn the covariance."""

import contextlib
from collections.abc import Sequence

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.core.progress import Progress
from bayesresample.errors import InputError
from bayesresample.samplers.driver import Settings
from bayesresample.samplers.kernels import random_step
from bayesresample.samplers.walking import Walker

_SWEEPS, _MOST_ROUNDS, _MOST_WINDOWS = 30, 12, 60


def _find_scales(walker: Walker, scales: np.ndarray) -> int:
    """Step along one axis at a time, boldly rescaling, until the chain stops climbing. Returns the steps."""
    d = len(scales)
    for done in range(1, _MOST_ROUNDS + 1):
        before, height = scales.copy(), walker.point[-1]
        noise = np.tile(np.eye(d), (_SWEEPS, 1)) * walker.rng.standard_normal((_SWEEPS * d, 1))
        walker.walk(noise, scales, 1.2, 0.3)
        if walker.point[-1] - height < 5 + d and np.abs(np.log(scales / before)).max() < 3:
            return done * len(noise)
    if scales.max() > 1e30:
        raise InputError(
            f"The chain ran off to {walker.space.show(walker.point)}, so the target may not be a "
            "distribution. Check its sign and its priors, or pass bounds=."
        )
    return _MOST_ROUNDS * len(noise)


def _disperse(walkers: Sequence[Walker], start: np.ndarray, spread: np.ndarray) -> None:
    """Scatter all chains but the first about the start, nearer to it where the target demands."""
    for walker in walkers[1:]:
        for attempt in range(30):
            candidate = start.copy()
            noise = spread * walker.rng.standard_normal(len(spread))
            inside = random_step(start, noise, 0.7**attempt, walker.space.table, candidate) > -np.inf
            with contextlib.suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
                if inside and walker.move_to(candidate):
                    break


def _window(walkers: Sequence[Walker], steps: int, aim: float, gain: float) -> np.ndarray:
    """Run every chain while its scale adapts, and return the covariance within chains."""
    d, scatter = len(walkers[0].root), 0
    for walker in walkers:
        free = np.concatenate(
            [
                walker.walk(walker.noise(part.stop - part.start), walker.scales, gain, aim)[0][:, d : 2 * d]
                for part in spans(steps, 4096)
            ]
        )
        free -= free.mean(axis=0)
        scatter = scatter + free.T @ free
    return np.divide(scatter, len(walkers) * max(steps - 1, 1))


def tune(walkers: Sequence[Walker], settings: Settings) -> int:
    """Give the chains a shared proposal that stays fixed from then on. Returns each one's warm-up steps.

    Its scale aims at the acceptance rate that is best for a normal target (Gelman, Roberts and Gilks,
    1996). By default the windows go on until the covariance stops changing.
    """
    first, d = walkers[0], len(walkers[0].root)
    start, scales, used = first.point.copy(), np.ones(d), 0
    if settings.warmup != 0:
        used = _find_scales(first, scales)
    if len(first.space.starts) == 1:
        _disperse(walkers, start, scales)
    if settings.warmup == 0:
        return 0
    each = np.tile(scales, (len(walkers), 1))
    for walker, own in zip(walkers[1:], each[1:], strict=True):
        _find_scales(walker, own)
    covariance = np.diag((np.exp(np.log(each).mean(axis=0)) / 4) ** 2)
    aim, usual = 0.234 + 0.206 / d, 2.38 / d**0.5
    length = max(100, 10 * d * d * 4 // len(walkers))
    windows = [length] * _MOST_WINDOWS
    if settings.warmup is not None:
        windows = [
            part.stop - part.start for part in spans(settings.warmup, min(length, -(-settings.warmup // 8)))
        ]
    calm, scale = 0, usual
    with Progress("Warming up", sum(windows), settings.progress) as bar:
        for steps in windows:
            root = _share(walkers, covariance, scale)
            seen = _window(walkers, steps, aim, 0.05 if calm else 0.15)
            change = np.linalg.eigvalsh(np.linalg.solve(root, np.linalg.solve(root, seen).T))
            calm = calm + 1 if change[0] > 1 / 3 and change[-1] < 3 else 0
            scale = float(np.exp(np.mean([np.log(walker.scales) for walker in walkers])))
            if calm:  # Windows that agree are averaged.
                covariance += (seen - covariance) / (calm + 0.5)
            else:  # A little of the old proposal keeps the new one from being singular.
                covariance = seen + 0.05 * covariance * min(scale / usual, 1) ** 2
                scale = usual
            used += steps
            bar.advance(steps)
            if calm == 4 and settings.warmup is None:
                break
    # Last comes the scale alone, for targets whose covariance misleads, such as those with heavy tails.
    _share(walkers, covariance, scale)
    _window(walkers, last := min(200, windows[0] * 2), aim, 0.08)
    _share(walkers, covariance, float(np.exp(np.mean([np.log(walker.scales) for walker in walkers]))))
    return used + last


def _share(walkers: Sequence[Walker], covariance: np.ndarray, scale: float) -> np.ndarray:
    root = np.linalg.cholesky(covariance + 1e-13 * np.diag(np.diag(covariance)))
    for walker in walkers:
        walker.root, walker.scales = root, np.array([scale])
    return root
