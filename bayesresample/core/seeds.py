"""Seeds. Work is split by child seeds that are fixed before any of it runs."""

import numbers
import secrets

import numpy as np

from bayesresample.errors import InputError

Rng = int | np.integer | np.random.Generator | None

# Below 2**53, so that a seed survives JSON and spreadsheets.
_SEED_BITS = 48


def resolve_seed(rng: Rng) -> int:
    """The seed that a result records. Passing it as ``rng`` repeats the result."""
    if rng is None:
        return secrets.randbits(_SEED_BITS)
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**_SEED_BITS))
    if isinstance(rng, numbers.Integral) and not isinstance(rng, bool) and rng >= 0:
        return int(rng)
    raise InputError(f"rng={rng!r} must be a whole number from 0 up, or a numpy.random.Generator.")


def child_generator(seed: int, *key: int) -> np.random.Generator:
    """The independent stream of one chain or chunk."""
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=key)))


def child_key(seed: int, *key: int) -> np.uint64:
    """The key of an independent counter-based stream."""
    return np.random.SeedSequence(seed, spawn_key=key).generate_state(1, np.uint64)[0]
