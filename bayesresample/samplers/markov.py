"""Metropolis and Hastings samplers."""

from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError
from bayesresample.samplers.batches import is_discrete, is_distribution, log_density_of
from bayesresample.samplers.driver import DEFAULT_WARMUP, FINITE_DRAWS, ChainOptions, run_chains, settle
from bayesresample.samplers.space import Space, as_log_density, make_space
from bayesresample.samplers.tuning import tune
from bayesresample.samplers.walking import UserWalker, Walker


def is_function(target: Any) -> bool:
    return callable(target) or is_distribution(target)


def metropolis(
    target: Any,
    proposal: Any = None,
    *,
    initial: Any = None,
    names: Sequence[str] | None = None,
    bounds: Any = None,
    discrete: bool = False,
    **options: Unpack[ChainOptions],
) -> Posterior:
    """Sample a target with a symmetric proposal.

    Parameters
    ----------
    target
        Unnormalised weights, as a list, dict or Series. Or a log density up to a constant: a SciPy
        distribution, or a function of a number, of a vector, or of one argument per parameter. A
        function compiled by ``numba.njit`` makes the whole loop run compiled.
    proposal
        For weights, a symmetric matrix, dense or sparse; by default either neighbour. For a log density,
        a symmetric ``proposal(current, rng)``; by default a normal step that is tuned during warm-up.
        Several parameters come and go as one vector, in the order of ``initial``.
    initial
        The start, which a log density needs: a number, a list, or a dict of numbers and arrays such as
        ``{"mu": 0, "theta": np.zeros(8)}``. Chains are scattered about it, unless it is a list with a row or
        a dict for each.
    names, bounds
        Of the parameters. Bounds are ``(low, high)`` with ``None`` for no bound: one pair, a pair each,
        or a dict by name, as ``"theta"`` or ``"theta[0]"``. Write the density for the parameters as they
        are, with no Jacobian.
    discrete
        Whether the function is a log mass function on the integers.
    **options
        ``draws`` per chain, ``warmup``, ``chains``, ``thin``, ``rng``, ``workers`` and ``progress``.

    Returns
    -------
    Posterior
        With a variable for each parameter, and the checks of its chains.

    References
    ----------
    Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953), Equation of state calculations.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.metropolis({"dry": 3, "wet": 1}, draws=100_000, rng=1).frequencies().round(2).to_dict()
    {'dry': 0.75, 'wet': 0.25}
    """
    if not is_function(target):
        return _on_states("metropolis", target, proposal, initial, names, bounds, options)
    space = make_space(initial, names, bounds, discrete or is_discrete(target))
    return _on_log_density(target, space, proposal, None, options)


def hastings(
    target: Any,
    proposal: Any,
    *,
    proposal_log_density: Callable[..., Any] | None = None,
    initial: Any = None,
    names: Sequence[str] | None = None,
    bounds: Any = None,
    discrete: bool = False,
    **options: Unpack[ChainOptions],
) -> Posterior:
    """Sample a target p with any proposal q.

    A move from i to j is accepted with probability min(1, p(j) q(j, i) / (p(i) q(i, j))).

    Parameters
    ----------
    proposal
        For weights, a matrix whose row i holds the chances of proposing each state from i, or one such
        row for all states. For a log density, a function ``proposal(current, rng)``.
    proposal_log_density
        For such a function: ``proposal_log_density(proposed, current)``, up to a constant.
    target, initial, names, bounds, discrete, **options
        As for `metropolis`.

    Returns
    -------
    Posterior
        With a variable for each parameter, and the checks of its chains.

    References
    ----------
    Hastings (1970), Monte Carlo sampling methods using Markov chains and their applications.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.hastings([1, 3], [0.9, 0.1], draws=100_000, rng=1).transition_matrix.round(3).values.tolist()
    [[0.9, 0.1], [0.033, 0.967]]
    """
    if proposal is None or is_function(target) != callable(proposal_log_density):
        raise InputError(
            "hastings takes weights with a proposal matrix, or a log density with proposal(current, rng) and "
            "proposal_log_density(proposed, current)."
        )
    if not is_function(target):
        return _on_states("hastings", target, proposal, initial, names, bounds, options)
    space = make_space(initial, names, bounds, discrete or is_discrete(target))
    return _on_log_density(target, space, proposal, proposal_log_density, options)


def _on_states(
    method: str, target: Any, proposal: Any, initial: Any, names: Any, bounds: Any, options: ChainOptions
) -> Posterior:
    from bayesresample.samplers.finite import sample_finite
    from bayesresample.samplers.finite_chain import FiniteChain, as_proposal, as_weights, neighbour_proposal

    if names is not None or bounds is not None:
        raise InputError(
            "names= and bounds= are for a log density. To label states, pass the weights as a dict."
        )
    settings = settle(usual_draws=FINITE_DRAWS, **options)
    weights = as_weights(target)
    if proposal is None:
        matrix = neighbour_proposal(weights.to_numpy())
        described = "either neighbour"
    else:
        matrix = as_proposal(proposal, weights.index, symmetric=method == "metropolis")
        described = "the given matrix"
    return sample_finite(FiniteChain(weights, matrix), method, described, initial, settings)


def _on_log_density(
    target: Any, space: Space, proposal: Any, log_chance: Any, options: ChainOptions
) -> Posterior:
    method = "metropolis" if log_chance is None else "hastings"
    settings = settle(len(space.labels), **options)
    d = len(space.labels)
    if len(space.starts) not in (1, settings.chains):
        raise InputError(
            f"initial= has {len(space.starts)} rows for {settings.chains} chains. Give one, or one each."
        )
    if proposal is not None and not callable(proposal):
        raise InputError(
            "For a log density the proposal is a function proposal(current, rng) that gives a new point."
        )
    log_density = as_log_density(log_density_of(target) if is_distribution(target) else target, space)
    walkers: list[Walker]
    if proposal is None:
        walkers = [Walker(settings, k, log_density, space) for k in range(settings.chains)]
        warmup, discarded = tune(walkers, settings), 0
    else:
        walkers = [
            UserWalker(settings, k, log_density, space, proposal, log_chance) for k in range(settings.chains)
        ]
        warmup = discarded = DEFAULT_WARMUP if settings.warmup is None else settings.warmup
    draws, rate = run_chains(walkers, settings, discarded)
    draws = draws.astype(np.int64) if space.whole else draws

    def log_target(values: np.ndarray) -> np.ndarray:
        return np.array([log_density(value) for value in values.astype(float)[:, None]])

    described = "a random walk, tuned in warm-up" if proposal is None else "the given function"
    return Posterior(
        variables=space.variables(draws),
        is_scalar=space.is_scalar,
        method=method,
        seed=settings.seed,
        heading=f"{method.capitalize()} on a log {'mass function' if space.whole else 'density'}",
        sampling=settings.sampling(warmup, acceptance_rate=rate, proposal=described),
        log_target=log_target if d == 1 else None,
    ).screened()
