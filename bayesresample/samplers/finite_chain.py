"""A Metropolis-Hastings chain on finite states, and what is known about it exactly."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from bayesresample.core.checks import listing
from bayesresample.errors import InputError

# A state takes about 280 bytes, and a move 100.
MOST_STATES, MOST_MOVES, MOST_DENSE = 10_000_000, 50_000_000, 4000


def as_weights(target: Any) -> pd.Series:
    """Unnormalised weights, indexed by state."""
    if np.ndim(target) != 1 and not isinstance(target, Mapping):
        raise InputError(
            "target must be a list, dict or Series of weights, or a function giving a log density."
        )
    if len(target) > MOST_STATES:
        raise InputError(
            f"There are {len(target):,} states, and the limit is {MOST_STATES:,}. Pass a log mass function."
        )
    try:
        weights = pd.Series(target).astype(float)
    except (TypeError, ValueError):
        raise InputError("The weights must be numbers. To name the states, pass a dict of weights.") from None
    if (bad := ~(np.isfinite(values := weights.to_numpy()) & (values >= 0))).any():
        raise InputError(
            f"State {listing(weights.index[bad][:1].tolist())} has weight {values[bad][0]}. Weights must be "
            "finite and not negative; exponentiate log weights first."
        )
    if not values.any():
        raise InputError("The weights are all zero, or there are none. Give some state a positive weight.")
    if not weights.index.is_unique:
        raise InputError("Some states share a label. Give each its own.")
    return weights.set_axis(weights.index.to_flat_index().rename("state"))


def neighbour_proposal(weights: np.ndarray) -> sparse.csr_array:
    """Either neighbour with probability 1/2, over states of no weight. A step off an end is left out."""
    states = np.flatnonzero(weights)
    moves = (np.r_[states[:-1], states[1:]], np.r_[states[1:], states[:-1]])
    return sparse.csr_array((np.full(len(moves[0]), 0.5), moves), shape=(len(weights),) * 2)


def independent_proposal(chances: np.ndarray) -> sparse.csr_array:
    if len(chances) > MOST_DENSE:
        raise InputError(f"Independent proposals serve up to {MOST_DENSE:,} states. Pass a sparse matrix.")
    return sparse.csr_array(np.tile(chances, (len(chances), 1)))


def as_proposal(proposal: Any, states: pd.Index, symmetric: bool) -> sparse.csr_array:
    """A checked matrix whose entry (i, j) is the chance of proposing j from i. One row serves every state."""
    if isinstance(proposal, Mapping):
        proposal = pd.Series(proposal)
    if isinstance(proposal, pd.Series | pd.DataFrame) and not all(
        isinstance(a, pd.RangeIndex) for a in proposal.axes
    ):
        if not all(axis.is_unique and set(axis) == set(states) for axis in proposal.axes):
            raise InputError(f"The proposal's labels must be the states: {listing(states)}.")
        proposal = (
            proposal.reindex(states) if proposal.ndim == 1 else proposal.reindex(index=states, columns=states)
        )
    try:
        given = proposal if sparse.issparse(proposal) else np.asarray(proposal, dtype=float)
    except (TypeError, ValueError):
        raise InputError("For a target of weights, the proposal must be a matrix of probabilities.") from None
    if given.shape not in ((len(states),), (len(states),) * 2) or given.size > MOST_MOVES:
        raise InputError(
            f"The proposal has shape {given.shape} for {len(states):,} states. It must be square with a row "
            f"for each, and store at most {MOST_MOVES:,} entries."
        )
    matrix = (
        independent_proposal(given) if given.ndim == 1 else sparse.csr_array(given, dtype=float, copy=True)
    )
    matrix.sum_duplicates()
    if not (matrix.data >= 0).all():
        raise InputError("The proposal has a negative or NaN entry. Its entries are probabilities.")
    if (off := np.abs((sums := matrix.sum(axis=1)) - 1) > 1e-6).any():
        raise InputError(
            f"The proposal's row for state {listing(states[off][:1].tolist())} sums to {sums[off][0]:.8g}, "
            "not 1. Divide each row by its sum, or put the rest on the diagonal."
        )
    if symmetric and (abs(matrix - matrix.T) > 1e-9 * matrix).nnz:
        raise InputError("metropolis needs a symmetric proposal. Use hastings, which corrects for this one.")
    return matrix


@dataclass(frozen=True, eq=False)
class FiniteChain:
    """A proposal's rows may sum to less than one. The rest proposes no state, and is rejected."""

    weights: pd.Series
    proposal: sparse.csr_array

    def __post_init__(self) -> None:
        origin, destination, _, log_ratio = self._moves
        possible = np.isfinite(log_ratio)
        graph = sparse.coo_array(
            (np.ones(possible.sum()), (origin[possible], destination[possible])), self.proposal.shape
        )
        part = connected_components(graph, directed=False)[1][self.support]
        if (apart := part != part[0]).any():
            first, other = self.weights.index[self.support[[0, apart.argmax()]]].tolist()
            raise InputError(
                f"The proposal cannot reach state {other!r} from state {first!r}, though both have weight. A "
                "move needs a proposal back, and cannot pass through a state of zero weight. Add such moves."
            )

    @cached_property
    def support(self) -> np.ndarray:
        return np.flatnonzero(self.weights.to_numpy())

    @cached_property
    def stationary(self) -> np.ndarray:
        scaled = self.weights.to_numpy() / self.weights.max()
        return scaled / scaled.sum()

    @cached_property
    def _moves(self) -> tuple[np.ndarray, ...]:
        """Each proposal's origin, destination, probability and log acceptance ratio."""
        moves = self.proposal.tocoo()
        origin, destination, chance = (
            values[moves.data > 0] for values in (moves.row, moves.col, moves.data)
        )
        back = self.proposal[destination, origin] if len(chance) else chance
        with np.errstate(divide="ignore", invalid="ignore"):
            log_weight = np.log(self.weights.to_numpy())
            log_ratio = log_weight[destination] - log_weight[origin] + np.log(back) - np.log(chance)
        return origin, destination, chance, np.where(np.isnan(log_ratio), -np.inf, log_ratio)

    @cached_property
    def table(self) -> tuple[np.ndarray, ...]:
        """The moves as `step_among_states` takes them."""
        origin, destination, chance, log_ratio = self._moves
        n = len(self.weights)
        short = np.flatnonzero(np.bincount(origin, chance, n) < 1 - 1e-6)
        at = np.searchsorted(origin, short, side="right")
        origin, destination = np.insert(origin, at, short), np.insert(destination, at, short)
        chance, log_ratio = np.insert(chance, at, 0), np.insert(log_ratio, at, -np.inf)
        bounds = np.searchsorted(origin, np.arange(n + 1))
        running = np.append(0, np.cumsum(chance))
        cumulative = running[1:] - running[bounds[origin]]
        cumulative[bounds[1:] - 1] = 1
        ends = np.column_stack([origin, destination]).ravel()
        return bounds.astype(np.uint32), cumulative, ends.astype(np.uint32), log_ratio

    @cached_property
    def _departures(self) -> sparse.csr_array:
        """The transition matrix without its diagonal."""
        origin, destination, chance, log_ratio = self._moves
        taken = chance * np.exp(np.minimum(log_ratio, 0)) * (origin != destination)
        return sparse.csr_array((taken, (origin, destination)), self.proposal.shape)

    @property
    def transition(self) -> sparse.csr_array:
        return self._departures + sparse.diags_array(np.maximum(1 - self._departures.sum(axis=1), 0))

    @cached_property
    def _modes(self) -> tuple[np.ndarray, np.ndarray]:
        """One less each eigenvalue but the first, and the eigenvectors, of the chain made symmetric."""
        if len(self.support) > MOST_DENSE:
            raise InputError(
                f"The spectrum is computed for up to {MOST_DENSE:,} states. Use the diagnostics instead."
            )
        departures = self._departures[self.support][:, self.support].toarray()
        leaving, between = departures.sum(axis=1), np.sqrt(departures * departures.T)
        if max(linalg.bandwidth(between)) == 1:  # As by default, and many times quicker.
            rates, vectors = linalg.eigh_tridiagonal(leaving, -np.diag(between, 1))
        else:
            # On a busy machine BLAS threads wait for each other far longer than they work.
            with threadpool_limits(1):
                rates, vectors = np.linalg.eigh(np.diag(leaving) - between)
        # The stationary mode is projected out: where the gap is lost to rounding, it need not come first.
        root = np.sqrt(self.stationary[self.support])
        return np.maximum(rates, 1e-16), vectors - np.outer(root, root @ vectors)

    @property
    def spectral_gap(self) -> float:
        return float(self._modes[0][1]) if len(self.support) > 1 else 1.0

    def frequency_variances(self, thin: int) -> np.ndarray:
        """For each state, the limit of the variance of its frequency times the number of draws."""
        rates, vectors = self._modes
        variances = np.zeros(len(self.weights))
        decay = (1 - rates) ** thin
        variances[self.support] = vectors**2 @ ((1 + decay) / np.maximum(1 - decay, 1e-16))
        return self.stationary * np.maximum(variances, 0)
