"""What an engine is asked for, and what it returns."""

from dataclasses import dataclass, field

import numpy as np

DEFAULT_DRAWS, DEFAULT_WARMUP = 1000, 400


@dataclass(frozen=True, kw_only=True)
class Run:
    """If ``persist``, an engine offers further attempts, each with more iterations to a draw."""

    seed: int
    chains: int = 4
    draws: int = DEFAULT_DRAWS
    warmup: int = DEFAULT_WARMUP
    persist: bool = False
    workers: int = 1
    progress: bool | None = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Attempt:
    """Standardised draws, whose arrays are (chain, draw, ...).

    Attributes
    ----------
    curves
        Along (group, time): the reference group's mean, and then each other group's difference from it.
    parameters
        By name.
    parts
        Each group's ``jumps`` and ``drift``, if the model has both. They stay standardised.
    divergences
        How many there were since the draw before.
    effort, is_last
        How many times the usual iterations were run, and whether the engine has no more to offer.
    """

    curves: np.ndarray
    parameters: dict[str, np.ndarray]
    effort: int
    is_last: bool
    divergences: np.ndarray | None = None
    parts: dict[str, np.ndarray] = field(default_factory=dict)
