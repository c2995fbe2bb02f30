"""Sampling finite states."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from bayesresample.core import random_kernels
from bayesresample.core.checks import listing
from bayesresample.core.intervals import Interval, Numbers
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import ChainPart
from bayesresample.errors import InputError
from bayesresample.samplers.driver import DEFAULT_WARMUP, Chain, Settings, Stream, run_chains
from bayesresample.samplers.finite_chain import MOST_DENSE, FiniteChain, as_weights
from bayesresample.samplers.kernels import step_among_states

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree

# Chains with an ESS of 400 stray this far from the target's distribution function under once in 1,000.
_FURTHEST = 0.1


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FinitePosterior(Posterior):
    """Draws of finite states, beside the exact answers. ``draws`` holds labels, or positions from 0."""

    _chain: FiniteChain
    _positions: np.ndarray

    KIND: ClassVar[str] = "finite states"

    @property
    def _is_numeric(self) -> bool:
        return self._chain.weights.index.dtype.kind in "fiub"

    @property
    def draws(self) -> np.ndarray:
        """The state at each step, (chain, draw)."""
        return super().draws if self._is_numeric else np.asarray(self._chain.weights.index)[self._positions]

    def _check_numeric(self) -> None:
        if not self._is_numeric:
            raise InputError("The states are labels, not numbers, so this has no meaning. Use frequencies().")

    @cached_property
    def _frequencies(self) -> np.ndarray:
        return np.bincount(self._positions.ravel(), minlength=len(self._chain.weights)) / self._positions.size

    def frequencies(self) -> pd.Series:
        """The share of the draws in each state, over all the states in order."""
        return pd.Series(self._frequencies, self._chain.weights.index, name="frequency")

    @property
    def stationary(self) -> pd.Series:
        """The distribution that the chain converges to: the weights, normalised."""
        return pd.Series(self._chain.stationary, self._chain.weights.index, name="stationary")

    @property
    def transition_matrix(self) -> pd.DataFrame | sparse.csr_array:
        """The chance of each step, as a DataFrame. Past 4,000 states it is a SciPy sparse array."""
        states = self._chain.weights.index
        matrix = self._chain.transition
        return matrix if len(states) > MOST_DENSE else pd.DataFrame(matrix.toarray(), states, states)

    @property
    def spectral_gap(self) -> float:
        """One less the second largest eigenvalue. The chain forgets its past in about 1 / gap steps."""
        return self._chain.spectral_gap

    @property
    def mc_error(self) -> pd.Series:
        """The asymptotic standard error of each frequency, from the transition matrix."""
        variances = self._chain.frequency_variances(self.settings["thin"])
        return pd.Series(
            np.sqrt(variances / self._positions.size), self._chain.weights.index, name="mc_error"
        )

    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval:
        self._check_numeric()
        return super()._interval(component, method, level, alternative)

    def probability(self, above: float | None = None, below: float | None = None) -> Numbers:
        """The probability of a state strictly above one number, below another, or between both."""
        self._check_numeric()
        return super().probability(above, below)

    def _presenter(self) -> Callable[[np.ndarray], Any] | None:
        states = self._chain.weights.index
        return super()._presenter() if self._is_numeric else lambda row: states[int(row[0])]

    def record(self) -> dict[str, Any]:
        """With the target and the proposal, which give the exact answers."""
        weights, moves = self._chain.weights, self._chain.proposal.tocoo()
        states = [s if isinstance(s, str | int | float | tuple) else str(s) for s in weights.index.tolist()]
        chain = {"states": states, "weights": weights.to_numpy(), "moves": [moves.data, moves.row, moves.col]}
        return super().record() | chain

    @classmethod
    def from_tree(cls, tree: "DataTree", record: Mapping[str, Any], **more: Any) -> Self:
        """The posterior that gave this tree and `record`."""
        states = [tuple(state) if isinstance(state, list) else state for state in record["states"]]
        weights = as_weights(pd.Series(record["weights"], pd.Index(states, tupleize_cols=False)))
        chances, *ends = record["moves"]
        proposal = sparse.csr_array((chances, np.array(ends, dtype=int)), shape=(len(states),) * 2)
        positions = tree["posterior"]["state"].to_numpy()
        if weights.index.dtype.kind in "fiub":
            positions = weights.index.get_indexer(positions.ravel()).reshape(positions.shape)
        return super().from_tree(tree, record, _chain=FiniteChain(weights, proposal), _positions=positions)

    def summary(
        self,
        method: Any = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> pd.DataFrame:
        """Each state's sampled frequency, its exact probability, and the error to expect between them."""
        table = pd.concat([self.frequencies(), self.stationary], axis=1)
        errors = self.mc_error if len(self._chain.support) <= MOST_DENSE else np.nan
        return self.flagged(table.assign(mc_error=errors))

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """The frequencies against the target (``"density"``), ``"trace"`` or ``"rank"``."""
        from bayesresample.display.chains import states_figure

        if kind != "density":
            return super().plot(kind, method=method, level=level)
        return states_figure(self.summary(), self.heading, self.failure)

    def _headline(self) -> list[str]:
        gap = [f"Spectral gap: {self.spectral_gap:.3g}"] if len(self._chain.support) <= MOST_DENSE else []
        return super()._headline() + gap


class _Walker(Chain):
    def __init__(self, settings: Settings, index: int, table: tuple[np.ndarray, ...], state: int) -> None:
        super().__init__(settings, index)
        self.table, self.state = table, state
        self.uniforms = Stream(random_kernels.draw_uniforms, settings.seed, index, ChainPart.MOVES)

    def advance(self, steps: int) -> tuple[np.ndarray, int]:
        path = np.empty(steps + 1, dtype=np.uint32)
        path[0] = self.state
        accepted = step_among_states(self.table, self.uniforms(steps), self.thresholds(steps), path)
        self.state = int(path[-1])
        return path[1:].view(np.int32), accepted


def _starts(chain: FiniteChain, initial: Any, count: int) -> list[int]:
    """The states that are given, or states spread from the first to the last."""
    states = chain.weights.index
    if initial is None:
        return chain.support[np.linspace(0, len(chain.support) - 1, count).round().astype(int)].tolist()
    given = list(initial) if isinstance(initial, list | np.ndarray) else [initial] * count
    if len(given) != count or not all(state in states for state in given):
        raise InputError(
            f"initial={initial!r} must be a state, or a list of one per chain, from {listing(states)}."
        )
    positions = [int(states.get_loc(state)) for state in given]
    if not chain.weights.to_numpy()[positions].all():
        raise InputError(f"initial={initial!r} has zero weight. Start in a state that the target allows.")
    return positions


def sample_finite(
    chain: FiniteChain, method: str, proposal: str, initial: Any, settings: Settings
) -> FinitePosterior:
    walkers = [
        _Walker(settings, k, chain.table, start)
        for k, start in enumerate(_starts(chain, initial, settings.chains))
    ]
    warmup = DEFAULT_WARMUP if settings.warmup is None else settings.warmup
    states = chain.weights.index
    positions, rate = run_chains(walkers, settings, warmup)
    # The target is known, so chains that agree with each other but not with it can be caught.
    seen = positions[:, :: 1 + settings.draws // 20_000].ravel()
    gap = np.abs(np.cumsum(np.bincount(seen, minlength=len(states)) / len(seen) - chain.stationary)).max()
    fault = f"their frequencies miss the target by {gap:.0%}. Ask for more draws, or propose longer moves"
    by_position = states.dtype.kind not in "fiub" or states.equals(pd.RangeIndex(len(states)))
    return FinitePosterior.of(
        positions if by_position else np.asarray(states)[positions],
        ["state"],
        method=method,
        seed=settings.seed,
        heading=f"{method.replace('_', ' ').capitalize()} on {len(states):,} states",
        sampling=settings.sampling(
            warmup, acceptance_rate=rate, proposal=proposal, fault=fault if gap > _FURTHEST else None
        ),
        _chain=chain,
        _positions=positions,
    ).screened()
