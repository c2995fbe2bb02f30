"""Seeds. Work is split by child seeds that are fixed before any of it runs."""

import numbers
import secrets
from enum import Enum, unique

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


@unique
class Purpose(Enum):
    """The independent streams of one seed. A value is the start of its streams' keys, and fixes their draws.

    A sampler's chains have the keys (chain, `ChainPart`), so streams that run beside them have three entries.
    """

    RESAMPLES = (0,)
    WEIGHTS_OR_VALUES = (1,)
    JACKKNIFE_PARTS = (2,)
    INNER_RESAMPLES = (3,)
    PERMUTATIONS = (4,)
    REBALANCING = (5,)
    COEFFICIENTS = (6, 6, 6)
    PREDICTIVE_DRAWS = (7, 7, 7)
    PILOT = (8, 8, 8)
    NEW_OUTCOMES = (9,)
    FOLDS = (10,)
    SERIES_SPLITS = (11,)
    SERIES_BETWEEN_TIMES = (12,)
    SERIES_PREDICTIONS = (13,)
    SERIES_CHECKS = (14,)
    MODEL_POSTERIOR = (15,)
    SERIES_CHAINS = (16,)
    ESTIMATORS = (17,)
    SERIES_POPULATION = (18,)
    BUCKETS = (40,)
    TELLING_ROWS = (41, 41, 41)
    MULTILEVEL_CHAINS = (50,)
    NEW_LEVELS = (51,)
    CLUSTER_INTEGRALS = (52,)
    MULTILEVEL_STAN = (53,)


class ChainPart(Enum):
    """The streams of one chain."""

    PROPOSALS = (0,)
    THRESHOLDS = (1,)
    MOVES = (2,)


def _sequence(seed: int, key: tuple[Enum | int, ...]) -> np.random.SeedSequence:
    entries = [entry for part in key for entry in (part.value if isinstance(part, Enum) else [part])]
    return np.random.SeedSequence(seed, spawn_key=entries)


def child_generator(seed: int, *key: Enum | int) -> np.random.Generator:
    """The independent stream of one purpose, chain or block."""
    return np.random.Generator(np.random.SFC64(_sequence(seed, key)))


def child_key(seed: int, *key: Enum | int) -> np.uint64:
    """The key of an independent counter-based stream."""
    return _sequence(seed, key).generate_state(1, np.uint64)[0]
