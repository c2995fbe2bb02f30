"""Running chains: warm-up, thinning, workers and progress."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import Any, TypedDict, Unpack

import numpy as np

from bayesresample.core import random_kernels
from bayesresample.core.checks import check_count, check_keywords
from bayesresample.core.diagnostics import Sampling
from bayesresample.core.parallel import on_processes, on_threads, resolve_workers
from bayesresample.core.progress import Progress
from bayesresample.core.seeds import ChainPart, Rng, child_generator, child_key, resolve_seed
from bayesresample.errors import InputError

MOST_VALUES = 75_000_000  # at up to 106 bytes each, while one parameter's diagnostics are computed
DEFAULT_DRAWS, FINITE_DRAWS, DEFAULT_WARMUP = 5000, 25_000, 1000
_BLOCK = 2**15


class ChainOptions(TypedDict, total=False):
    """The keywords of every sampler.

    draws, warmup, chains, thin
        Draws kept per chain (5,000, or 25,000 of finite states); steps discarded first (1,000, or as
        many as tuning needs); chains (4); and steps to a kept draw (1, or half the parameters).
    rng, workers, progress
        A seed or ``Generator``; cores to use, which never changes the result; and whether to show a bar.
    """

    draws: int
    warmup: int | None
    chains: int
    thin: int | None
    rng: Rng
    workers: int | None
    progress: bool | None


@dataclass(frozen=True)
class Settings:
    draws: int
    warmup: int | None
    chains: int
    thin: int
    seed: int
    workers: int | None
    progress: bool | None

    def sampling(self, warmup: int, **about: Any) -> Sampling:
        """The record of a run under these settings."""
        remedy = "Ask for more draws, or check the target and the proposal."
        return Sampling(settings={"warmup": warmup, "thin": self.thin}, remedy=remedy, **about)


def settle(dimension: int = 1, usual_draws: int = DEFAULT_DRAWS, **options: Unpack[ChainOptions]) -> Settings:
    check_keywords(options, ChainOptions.__annotations__)
    warmup, thin = options.get("warmup"), options.get("thin")
    settings = Settings(
        draws=check_count("draws", options.get("draws", usual_draws), least=4),
        warmup=None if warmup is None else check_count("warmup", warmup, least=0),
        chains=check_count("chains", options.get("chains", 4), most=1024),
        thin=max(1, dimension // 2) if thin is None else check_count("thin", thin, most=10**6),
        seed=resolve_seed(options.get("rng")),
        workers=options.get("workers"),
        progress=options.get("progress"),
    )
    resolve_workers(settings.workers)
    if (size := settings.chains * settings.draws * dimension) > MOST_VALUES:
        raise InputError(
            f"That is {size:,} values to keep, and the limit is {MOST_VALUES:,}. Ask for fewer draws, with "
            "thin=."
        )
    return settings


class Stream:
    """Numbers from a counter-based kernel. They do not depend on how many are taken at a time."""

    def __init__(self, fill: Callable[..., None], seed: int, chain: int, part: ChainPart) -> None:
        self.fill, self.key, self.position = fill, child_key(seed, chain, part), 0

    def __call__(self, count: int) -> np.ndarray:
        self.fill(self.key, self.position, out := np.empty(count))
        self.position += count
        return out


class Chain(ABC):
    """A state and its random streams. Proposals and thresholds have a stream each."""

    compiled = True  # safe on threads
    fixed_block = 0  # steps; set where the draws depend on how the steps are cut into blocks

    def __init__(self, settings: Settings, index: int) -> None:
        self.rng = child_generator(settings.seed, index, ChainPart.PROPOSALS)
        self.thresholds = Stream(random_kernels.draw_exponentials, settings.seed, index, ChainPart.THRESHOLDS)

    @abstractmethod
    def advance(self, steps: int) -> tuple[np.ndarray, int]:
        """The state after each step, and how many proposals were accepted."""


def run_chains(chains: Sequence[Chain], settings: Settings, warmup: int) -> tuple[np.ndarray, float]:
    """The draws, shaped (chain, draw, ...), and the acceptance rate after warm-up."""
    steps = settings.draws * settings.thin
    workers = resolve_workers(settings.workers)
    with Progress("Sampling", len(chains) * (warmup + steps), settings.progress) as bar:
        if chains[0].compiled or settings.workers in (None, 1):
            stop = Event()
            threads = workers if chains[0].compiled else 1
            runs = list(
                on_threads(
                    lambda chain: _run(chain, settings, warmup, bar.advance, stop), chains, threads, stop
                )
            )
        else:
            runs = []
            for run in on_processes(lambda chain: _run(chain, settings, warmup), chains, workers):
                runs.append(run)
                bar.advance(warmup + steps)
    blocks, accepted = zip(*runs, strict=True)
    draws = np.concatenate([block for own in blocks for block in own])
    return draws.reshape(len(chains), -1, *draws.shape[1:]), sum(accepted) / (len(chains) * steps)


def _run(
    chain: Chain,
    settings: Settings,
    warmup: int,
    tell: Callable[[int], None] | None = None,
    stop: Event | None = None,
) -> tuple[list[np.ndarray], int]:
    kept, accepted, thin = [], 0, settings.thin
    done = -warmup
    end = settings.draws * thin
    size = chain.fixed_block or 1024
    while done < end and not (stop and stop.is_set()):
        steps = min(size, -done if done < 0 else end - done)
        began = time.perf_counter()
        states, moves = chain.advance(steps)
        if done >= 0:
            states = states[(-1 - done) % thin :: thin]
            kept.append(states if states.flags.c_contiguous else states.copy())
            accepted += moves
        done += steps
        # Blocks grow while they stay short enough for Ctrl-C to be heard.
        if not chain.fixed_block and time.perf_counter() - began < 0.03:
            size = min(8 * size, _BLOCK)
        if tell:
            tell(steps)
    return kept, accepted
