"""Chains on a log density, and the proposals that move them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import is_jitted

from bayesresample.errors import InputError
from bayesresample.samplers import kernels
from bayesresample.samplers.driver import Chain, Settings
from bayesresample.samplers.space import Space

_SCATTERING_STEPS = 10


class Walker(Chain):
    """A random walk whose steps are ``scales`` times ``root`` times standard normal noise."""

    def __init__(
        self, settings: Settings, index: int, log_density: Callable[[np.ndarray], float], space: Space
    ) -> None:
        super().__init__(settings, index)
        self.log_density = log_density
        self.space = space
        self.compiled = is_jitted(log_density)
        self.root = np.eye(len(space.labels))
        self.scales = np.ones(1)
        self.propose: Callable[..., float] = kernels.random_step
        start = space.starts[index % len(space.starts)]
        if not self.move_to(space.point(start)):
            self._refuse(start, log_density(start), "Start where the target's density is positive.")

    def move_to(self, point: np.ndarray) -> bool:
        """Go there if the density there is positive."""
        point[-1] = self.log_density(point[: len(self.root)])
        if allowed := math.isfinite(point[-1]):
            self.point = point
        return allowed

    def _refuse(self, values: np.ndarray, log_density: float, remedy: str) -> None:
        found = (
            "zero density"
            if log_density == -math.inf
            else f"a log density of {log_density}".replace("nan", "NaN")
        )
        raise InputError(f"The target has {found} at {self.space.show(values)}. {remedy}")

    def walk(
        self, noise: np.ndarray, scales: np.ndarray, gain: float = 0, aim: float = 0
    ) -> tuple[np.ndarray, int]:
        """The points visited, and how many moves were accepted."""
        out = np.empty((len(noise), len(self.point)))
        thresholds = self.thresholds(len(noise))
        loop = kernels.compiled_step_through_space() if self.compiled else kernels.step_through_space
        accepted = loop(
            self.log_density,
            self.propose,
            self.space.table,
            self.point,
            noise,
            thresholds,
            scales,
            gain,
            aim,
            out,
        )
        if accepted < 0:
            self._refuse(self.point, self.point[-1], "Return -inf where it is impossible, or pass bounds=.")
        return out, accepted

    def noise(self, steps: int) -> np.ndarray:
        normal = self.rng.standard_normal((steps, len(self.root) + self.space.whole))
        if self.space.whole:
            # One step in twenty is long, so that gaps among the integers can be crossed.
            normal = normal[:, :-1] * np.where(normal[:, -1:] > 1.645, 8, 1)
        return np.einsum("ij,kj->ik", normal, self.root, order="C")

    def advance(self, steps: int) -> tuple[np.ndarray, int]:
        points, accepted = self.walk(self.noise(steps), self.scales)
        return points[:, : len(self.root)], accepted


class UserWalker(Walker):
    """Moves by the user's ``draw(current, rng)``, whose log density is ``log_chance(proposed, current)``."""

    def __init__(
        self,
        settings: Settings,
        index: int,
        log_density: Callable[[np.ndarray], float],
        space: Space,
        draw: Callable[..., Any],
        log_chance: Callable[..., Any] | None,
    ) -> None:
        super().__init__(settings, index, log_density, space)
        self.draw = draw
        self.log_chance = log_chance
        self.propose = self._propose
        self.compiled = False
        # Starts are scattered by the proposal itself, which may keep to a lattice or a constraint.
        for _ in range(_SCATTERING_STEPS if index and len(space.starts) == 1 else 0):
            candidate = self.point.copy()
            if self._propose(self.point, self.root[0], 1, space.table, candidate) > -math.inf:
                self.move_to(candidate)

    def noise(self, steps: int) -> np.ndarray:
        return np.empty((steps, len(self.root)))

    def _as_given(self, values: np.ndarray) -> Any:
        own = values.astype(int if self.space.whole else float)
        return own.item() if self.space.is_scalar else own

    def _propose(
        self, point: np.ndarray, noise: np.ndarray, scale: float, space: np.ndarray, candidate: np.ndarray
    ) -> float:
        here = point[: len(noise)]
        there = np.asarray(self.draw(self._as_given(here), self.rng), dtype=float).ravel()
        if len(there) != len(here) or np.isnan(there).any() or (self.space.whole and (there % 1).any()):
            kind = "whole numbers" if self.space.whole else "numbers"
            raise InputError(
                f"From {self.space.show(here)} the proposal gave {there}. It must give {len(here)} {kind}."
            )
        if not ((space[0] < there) & (there < space[1])).all():
            return -math.inf
        candidate[: len(there)] = there
        if self.log_chance is None:
            return 0.0
        forth, back = (
            float(np.sum(self.log_chance(*map(self._as_given, move))))
            for move in ((there, here), (here, there))
        )
        # A way back from where the target is zero does not matter, and may be undefined.
        if math.isnan(back) and self.log_density(there) == -math.inf:
            return -math.inf
        if not (math.isfinite(forth) and back < math.inf):
            raise InputError(
                f"proposal_log_density is {forth} for a move from {self.space.show(here)} to "
                f"{self.space.show(there)} that was just proposed, and {back} for the way back. Its "
                "arguments are (proposed, current)."
            )
        return back - forth
