"""The accept step, and the loops that take it.

Random numbers are drawn beforehand, in bulk. A ``threshold`` is a standard exponential draw: minus the
logarithm of a uniform one.
"""

import functools
from collections.abc import Callable

import numpy as np
from numba import types

from bayesresample.core.compiled import kernel, kernel_of_type

_STRETCHES, _ONE = 7, np.uint64(1)


@kernel
def accepts(log_ratio: float, threshold: float) -> bool:
    """True with probability min(1, exp(log_ratio)), where the ratio is p(j) q(j, i) / (p(i) q(i, j))."""
    return log_ratio > -threshold


@kernel
def _step(moves: tuple, here: np.uint32, uniform: float, threshold: float) -> tuple[np.uint32, bool]:
    """A branch on a random number would be mispredicted, so the last few proposals are counted instead."""
    bounds, cumulative, ends, log_ratio = moves
    first, last = np.uint64(bounds[here]), np.uint64(bounds[np.uint64(here) + _ONE]) - _ONE
    move = first + np.uint64(cumulative[first] <= uniform)
    if last - first > 1:
        while last - first > 8:
            middle = (first + last) >> _ONE
            first, last = (middle + _ONE, last) if cumulative[middle] <= uniform else (first, middle)
        move = first
        for other in range(first, last):
            move += np.uint64(cumulative[other] <= uniform)
    taken = accepts(log_ratio[move], threshold)
    return ends[move + move + np.uint64(taken)], taken


@kernel
def step_among_states(moves: tuple, uniforms: np.ndarray, thresholds: np.ndarray, path: np.ndarray) -> int:
    """Walk on finite states from the first entry of ``path``, and count the moves accepted.

    Each state's proposals are a run of ``moves``: their bounds, cumulative probabilities, origins and
    destinations in turn, and log acceptance ratios.

    A step waits for the one before, which leaves a processor mostly idle. So stretches of the path are
    walked side by side from a guess. Each is then walked again from its true start, until the two walks
    meet: they share their random numbers, so from there on they are one. The path is that of a single walk.
    """
    accepted, length = 0, np.uint64(len(uniforms) // _STRETCHES)
    start = path[0]
    for k in range(length):
        for stretch in range(_STRETCHES):
            step = np.uint64(stretch) * length + np.uint64(k)
            path[step + _ONE], taken = _step(
                moves, path[step] if k else start, uniforms[step], thresholds[step]
            )
            accepted += taken
    for stretch in range(1, _STRETCHES + 1):
        step, guess = np.uint64(stretch) * length, start
        walked = stretch < _STRETCHES  # The last is what is left over.
        end = step + length if walked else np.uint64(len(uniforms))
        while step < end and not (walked and guess == path[step]):
            if walked:
                guess, taken = _step(moves, guess, uniforms[step], thresholds[step])
                accepted -= taken
            path[step + _ONE], taken = _step(moves, path[step], uniforms[step], thresholds[step])
            accepted += taken
            step += _ONE
    return accepted


@kernel
def step_among_candidates(log_weights: np.ndarray, thresholds: np.ndarray, out: np.ndarray) -> int:
    """Offer independent candidates in turn to a chain that is at the first, and count those accepted."""
    accepted, here, log_weight = 0, 0, log_weights[0]
    for step in range(len(out)):
        offered = log_weights[step + 1]
        taken = accepts(offered - log_weight, thresholds[step])
        here, log_weight = (step + 1, offered) if taken else (here, log_weight)
        out[step], accepted = here, accepted + taken
    return accepted


@kernel
def random_step(
    point: np.ndarray, noise: np.ndarray, scale: float, space: np.ndarray, candidate: np.ndarray
) -> float:
    """Propose a symmetric step, and return the log of the Hastings factor.

    A point is its d values, the same on the unbounded scale where steps are taken, and the log Jacobian
    between the two. ``space`` has a column for each value: its two bounds, and 1 if it is whole.
    """
    d, log_jacobian = len(noise), 0.0
    for k in range(d):
        low, high, whole = space[0, k], space[1, k], space[2, k]
        value = free = point[d + k] + (np.rint(scale * noise[k]) if whole else scale * noise[k])
        if whole:
            pass
        elif low > -np.inf and high < np.inf:
            near = (high - low) / (1 + np.exp(abs(free)))
            value = low + near if free < 0 else high - near
            log_jacobian += -abs(free) - 2 * np.log1p(np.exp(-abs(free)))
        elif low > -np.inf or high < np.inf:
            value = low + np.exp(free) if low > -np.inf else high - np.exp(free)
            log_jacobian += free
        if not low < value < high:
            return -np.inf
        candidate[k], candidate[d + k] = value, free
    candidate[2 * d] = log_jacobian
    return log_jacobian - point[2 * d]


def step_through_space(
    log_density: Callable[[np.ndarray], float],
    propose: Callable[..., float],
    space: np.ndarray,
    point: np.ndarray,
    noise: np.ndarray,
    thresholds: np.ndarray,
    scales: np.ndarray,
    gain: float,
    aim: float,
    out: np.ndarray,
) -> int:
    """Walk from ``point``, whose last entry is its log density, and count the moves accepted.

    The steps use ``scales`` in turn. A positive ``gain`` tunes them towards the acceptance rate ``aim``.
    A NaN or infinite density stops the walk at that candidate, and returns -1. This runs as Python for
    a Python target, and compiled for a Numba one.
    """
    d, accepted, candidate = noise.shape[1], 0, point.copy()
    for step in range(len(out)):
        turn, taken = step % len(scales), False
        log_factor = propose(point, noise[step], scales[turn], space, candidate)
        if log_factor != -np.inf:
            candidate[-1] = offered = log_density(candidate[:d])
            if not offered < np.inf:
                point[:] = candidate
                return -1
            taken = accepts(offered - point[-1] + log_factor, thresholds[step])
        if taken:
            accepted += 1
            point[:] = candidate
        if gain:
            scales[turn] *= np.exp(gain * (taken - aim))
        out[step] = point
    return accepted


_REAL = types.float64
_VECTOR = types.float64[::1]
_MATRIX = types.float64[:, ::1]
LOG_DENSITY_TYPE = _REAL(_VECTOR)
PROPOSAL_TYPE = _REAL(_VECTOR, _VECTOR, _REAL, _MATRIX, _VECTOR)


@functools.cache
def compiled_step_through_space() -> Callable[..., int]:
    functions = (types.FunctionType(LOG_DENSITY_TYPE), types.FunctionType(PROPOSAL_TYPE))
    arguments = (*functions, _MATRIX, _VECTOR, _MATRIX, _VECTOR, _VECTOR, _REAL, _REAL, _MATRIX)
    return kernel_of_type(types.int64(*arguments), step_through_space)
