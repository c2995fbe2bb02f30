"""The built-in engine: chains of compiled sweeps, on threads."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from threading import Event, Lock

import numpy as np

from bayesresample.core.diagnostics import Sampling
from bayesresample.core.parallel import on_threads, resolve_workers, spans
from bayesresample.core.progress import Progress
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.models.multilevel import kernels, scales, tuning
from bayesresample.models.multilevel.approximation import Approximation
from bayesresample.models.multilevel.blocks import Block, choose_blocks
from bayesresample.models.multilevel.target import Sampled, Target
from bayesresample.models.posterior import ExactFit
from bayesresample.samplers.driver import Settings

_WARMUP, _FIRST_STAGE, _EARLY = 250, 10, 30  # in sweeps
_EFFORTS = (1, 3, 9)
# Multiplications in one compiled call: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 3e8


@dataclass(eq=False)
class _State:
    point: np.ndarray
    effects: np.ndarray
    eta: np.ndarray

    def shift(self, block: Block, change: np.ndarray) -> None:
        self.effects[block.effects] += change
        self.eta += block.matrix @ change


def _start(target: Target, blocks: list[Block]) -> tuple[_State, Approximation]:
    """Near the peak of the effects at middling scales, by Newton's method with short steps."""
    point = np.sqrt(np.minimum(target.prior_sd, 0.6) + target.known)
    state = _State(point, np.zeros(target.matrix.shape[1]), target.offset.copy())
    approximation = Approximation.near(target, state.eta, point[-1] ** 2)
    for _ in range(50):
        longest = 0.0
        for block in blocks:
            room = block.workspace()
            room.point[0] = point
            stand_in = approximation.around(block, state.effects, state.eta)
            kernels.integrate(block.layout, target.density, stand_in, room, 0)
            kernels.solve(block.layout, room, 0, room.z[0], room.change)
            length = 0.0 if target.family.is_linear else np.abs(block.matrix @ room.change).max()
            state.shift(block, room.change / max(1, length / 2))
            longest = max(longest, length)
        if longest < 0.3:
            break
        approximation = Approximation.near(target, state.eta, point[-1] ** 2)
    return state, approximation


class _Chains:
    """They share what they learn while warming up: the stand-in, and the moves of each block."""

    def __init__(self, target: Target, blocks: list[Block], settings: Settings) -> None:
        self.target, self.blocks, self.settings = target, blocks, settings
        start, self.approximation = _start(target, blocks)
        self.moves = [tuning.first_moves(block, start.point) for block in blocks]
        self.rngs = [
            child_generator(settings.seed, Purpose.MULTILEVEL_CHAINS, k) for k in range(settings.chains)
        ]
        self.states = [copy.deepcopy(start) for _ in self.rngs]
        for state, rng in zip(self.states, self.rngs, strict=True):
            nudge = rng.uniform(-0.5, 0.5, len(start.point)) * target.is_free
            state.point += nudge * np.where(target.is_correlation, 1, start.point)

    @property
    def work(self) -> float:
        """Of a sweep, roughly, in multiplications."""
        pairs = zip(self.blocks, self.moves, strict=True)
        return sum(block.move_cost * (len(moves.schedule) + len(block.parts)) for block, moves in pairs)

    def _sweep(
        self, chain: int, k: int, moves: kernels.Moves, room: kernels.Workspace, count: int, thin: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Move a chain through block k. Returns so many draws of the point and of the block's effects."""
        state, block = self.states[chain], self.blocks[k]
        room.point[:] = state.point
        room.x[0] = np.linalg.solve(moves.root, state.point[block.moved] - moves.centre)
        stand_in = self.approximation.around(block, state.effects, state.eta)
        points, changes = np.empty((count, len(state.point))), np.empty((count, len(block.effects)))
        kernels.sweeps(
            block.layout, self.target.density, stand_in, moves, room, thin, points, changes, self.rngs[chain]
        )
        effects = changes + state.effects[block.effects]
        state.point[:] = points[-1]
        state.shift(block, changes[-1])
        return points, effects

    def run(
        self, draws: int, thin: int, gain: float, bar: Progress
    ) -> tuple[Sampled, list[list[kernels.Moves]]]:
        """The draws, and each chain's moves as it left them."""
        target, blocks, stop, drawing = self.target, self.blocks, Event(), Lock()
        shape, n_effects = (len(self.states), draws), target.parts[-1].start
        out = Sampled(
            np.empty((*shape, len(target.is_free))),
            np.empty((*shape, target.x.shape[1])),
            np.empty((*shape, n_effects), np.float32),
        )
        # A lone block makes many sweeps in one call. Several take turns, a sweep at a time.
        rounds, inner, per_call = thin, 1, 1
        if len(blocks) == 1:
            rounds, inner, per_call = 1, thin, int(_WORK_PER_CALL / (thin * self.work))

        def run_chain(chain: int) -> list[kernels.Moves]:
            moves = [
                own._replace(gain=gain, steps=own.steps.copy(), jumps=0 * own.jumps) for own in self.moves
            ]
            rooms = [block.workspace() for block in blocks]
            for kept in spans(draws, per_call):
                effects = np.empty((kept.stop - kept.start, target.matrix.shape[1]))
                for k in [*range(len(blocks))] * rounds:
                    if stop.is_set():
                        return moves
                    points, effects[:, blocks[k].effects] = self._sweep(
                        chain, k, moves[k], rooms[k], len(effects), inner
                    )
                out.scales[chain, kept] = scales.at_point(points, target.is_correlation)
                out.effects[chain, kept], out.coefficients[chain, kept] = np.hsplit(effects, [n_effects])
                with drawing:
                    bar.advance(len(effects))
            return moves

        return out, list(on_threads(run_chain, range(shape[0]), resolve_workers(self.settings.workers), stop))

    def learn(
        self, sampled: Sampled, used: list[list[kernels.Moves]], thin: int, earlier: list[np.ndarray]
    ) -> None:
        """From some draws, and any ``earlier`` ones of the scales. The first third may not have settled."""
        if not self.target.family.is_linear:
            self.approximation = Approximation.fitted(self.target, sampled)
        points = scales.as_point(
            np.concatenate([*earlier, sampled.scales], axis=1), self.target.is_correlation
        )
        settled, is_early = points[:, points.shape[1] // 3 :], points.shape[1] <= _EARLY
        sweeps = thin * sampled.scales.shape[1]
        self.moves = [
            tuning.refitted(block, own, settled, sweeps, is_early)
            for block, *own in zip(self.blocks, *used, strict=True)
        ]

    def warm_up(self, sweeps: int) -> int:
        """In stages of growing length, and then a thinned one for slow chains. Returns the thinning."""
        history: list[np.ndarray] = []
        done, thin = 0, 1
        with Progress("Warming up", len(self.states) * sweeps, self.settings.progress) as bar:
            while done < sweeps:
                length = max(_FIRST_STAGE, done // 2)
                length = length if done + 2 * length <= sweeps else sweeps - done
                sampled, used = self.run(length, 1, min(1.5, 12 / length), bar)
                _check_noise(self.target, sampled)
                self.learn(sampled, used, 1, history)
                history.append(sampled.scales)
                done += length
        if sweeps > _EARLY and (thin := tuning.thinning(self.target, sampled, 1)) > 1:
            with Progress("Warming up", len(self.states) * length, self.settings.progress) as bar:
                sampled, used = self.run(length, thin, 0.1 / thin, bar)
            self.learn(sampled, used, thin, [])
            thin = tuning.thinning(self.target, sampled, thin)
        return thin


def _check_noise(target: Target, sampled: Sampled) -> None:
    is_sigma = target.family.is_linear and target.is_free[-1]
    if is_sigma and np.median(sampled.scales[..., -1]) < 10 * kernels.SMALLEST_SD:
        raise ExactFit(
            "The group effects fit every row exactly, so sigma has no posterior. If the outcome is the same "
            "throughout each level, keep one row of each and leave out its term."
        )


def attempts(target: Target, settings: Settings) -> Iterator[Sampled]:
    """Draws from chains that run longer each time."""
    warmup = _WARMUP if settings.warmup is None else settings.warmup
    allowance = 3e5 + 10 * len(target.y)  # about what it costs a sweep to take turns
    chains = _Chains(target, choose_blocks(target, allowance), settings)
    thin = chains.warm_up(warmup)
    # Groupings that are nearly nested mix slowly in turns, which makes a larger block worth its cost.
    if thin > 2 and len(wider := choose_blocks(target, 4 * thin * allowance)) < len(chains.blocks):
        chains = _Chains(target, wider, settings)
        thin = chains.warm_up(warmup)
    # A small model's sweeps cost less than setting them up, so it gets more.
    thin = max(thin, min(int(2e4 / chains.work), 4))
    for effort in _EFFORTS:
        with Progress("Sampling", settings.chains * settings.draws, settings.progress) as bar:
            sampled, used = chains.run(settings.draws, thin * effort, 0.0, bar)
        about = {"engine": "gibbs", "warmup": warmup, "thin": thin * effort}
        yield replace(sampled, sampling=Sampling(settings=about))
        chains.learn(sampled, used, thin * effort, [])
        del sampled
