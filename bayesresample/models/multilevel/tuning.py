"""What the built-in engine learns from its warm-up: how to move the scales, and how much to thin."""

import math
from collections.abc import Sequence

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.models.multilevel.blocks import Block
from bayesresample.models.multilevel.kernels import Moves
from bayesresample.models.multilevel.target import Sampled, Target

# Mean squared distances that the scales go, in their own variances. An independent draw goes 2.
_WANTED_JUMP, _GOOD_JUMP, _FAIR_JUMP = 1.2, 0.8, 0.3
_COSTLY = 2e5  # multiplications in one move
_WANTED_EFFICIENCY = 0.4  # effective draws to a kept one
_MOST_THIN = 30


def first_moves(block: Block, point: np.ndarray) -> Moves:
    """One scale at a time, as each has yet to find the length of its step."""
    size = len(block.moved)
    steps, jumps = np.ones(1 + size + len(block.parts)), np.zeros(1 + size)
    return Moves(
        block.moved, point[block.moved], 0.3 * np.eye(size), np.arange(1, 1 + size), 0.0, steps, jumps
    )


def refitted(block: Block, used: Sequence[Moves], points: np.ndarray, sweeps: int, is_early: bool) -> Moves:
    """From each chain's moves after so many sweeps, and points (chain, draw, scale) that they visited."""
    old, size = used[0], len(used[0].moved)
    seen = points[..., old.moved].reshape(-1, size)
    covariance = np.atleast_2d(np.cov(seen.T, ddof=0))
    trust = len(seen) / (len(seen) + 3 * size)
    # A trace of the old covariance keeps a scale moving that has not yet moved.
    covariance = (
        trust * covariance + (1 - trust) * np.diag(np.diag(covariance)) + 1e-4 * old.root @ old.root.T
    )
    steps = np.exp(np.mean([np.log(own.steps) for own in used], axis=0))
    steps[1 : 1 + size] = 1.5
    tries = sweeps * max(old.schedule.tolist().count(0), 1)
    jump = np.mean([own.jumps[0] for own in used]) / (tries * size)
    if jump > (_FAIR_JUMP if block.move_cost > _COSTLY else _GOOD_JUMP) and not is_early:
        schedule = np.zeros(math.ceil(_WANTED_JUMP / jump), np.intp)
    else:  # Where the proposal fits poorly, single moves get the chain out of the corners that it misses.
        schedule = np.append(
            np.zeros(1 if is_early else math.ceil(size / 2), np.intp), np.arange(1, 1 + size)
        )
    return old._replace(
        centre=seen.mean(axis=0), root=np.linalg.cholesky(covariance), schedule=schedule, steps=steps
    )


def autocorrelation(draws: np.ndarray) -> np.ndarray:
    """At lag one, of each component of draws (chain, draw, component). It is 1 for one that never moves."""
    found = []
    for part in spans(draws.shape[2], 2**19 // draws[..., 0].size):
        own = np.ascontiguousarray(draws[..., part])
        jumps = np.square(np.diff(own, axis=1)).mean(axis=(0, 1))
        found.append(1 - jumps / np.maximum(2 * own.var(axis=(0, 1)), 1e-30))
    return np.concatenate(found)


def thinning(target: Target, sampled: Sampled, thin: int) -> int:
    """The sweeps to a kept draw that would make these draws, which had ``thin``, nearly independent."""
    singly = autocorrelation(np.dstack([sampled.scales[..., target.is_free], sampled.coefficients]))
    # Among thousands of effects some would look slow by chance, so each grouping counts by its mean.
    effects = autocorrelation(sampled.effects)
    worst = min(max(*singly, *(effects[part].mean() for part in target.parts[:-1])), 0.999)
    return min(math.ceil(thin * _WANTED_EFFICIENCY * (1 + worst) / (1 - worst)), _MOST_THIN) or 1
