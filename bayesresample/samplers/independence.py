"""Samplers whose proposal ignores the current state."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Unpack

import numpy as np

from bayesresample.core.diagnostics import Sampling
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import child_generator
from bayesresample.errors import InputError
from bayesresample.samplers import batches
from bayesresample.samplers.driver import (
    DEFAULT_WARMUP,
    FINITE_DRAWS,
    Chain,
    ChainOptions,
    Settings,
    run_chains,
    settle,
)
from bayesresample.samplers.kernels import step_among_candidates
from bayesresample.samplers.markov import is_function
from bayesresample.samplers.space import as_bounds

# From a count and a generator to candidates and the logs of their weights, target over proposal.
Offer = Callable[[int, np.random.Generator], tuple[np.ndarray, np.ndarray]]

# From here up the weights have no finite variance.
PARETO_LIMIT = 0.5
_TAIL_SAMPLE = 20_000


class _Independent(Chain):
    def __init__(self, settings: Settings, index: int, offer: Offer, compiled: bool, cost: int) -> None:
        super().__init__(settings, index)
        self.offer, self.compiled = offer, compiled
        self.fixed_block = min(max(2**25 // cost, 16), 2**15)
        for count in (8, _TAIL_SAMPLE):
            candidates, log_weights = offer(count, self.rng)
            if len(possible := np.flatnonzero(log_weights > -np.inf)):
                self.state = candidates[possible[0]]
                self.log_weight = log_weights[possible[0]]
                return
        raise InputError(
            f"The target has zero density at {count:,} draws of the proposal. Choose one that overlaps it."
        )

    def advance(self, steps: int) -> tuple[np.ndarray, int]:
        candidates, log_weights = self.offer(steps + 1, self.rng)
        candidates[0], log_weights[0] = self.state, self.log_weight
        chosen = np.empty(steps, dtype=np.intp)
        accepted = step_among_candidates(log_weights, self.thresholds(steps), chosen)
        self.state = candidates[chosen[-1]]
        self.log_weight = log_weights[chosen[-1]]
        return candidates.take(chosen, axis=0), accepted


def sample_independently(
    offer: Offer,
    settings: Settings,
    proposal: str,
    pareto_k: float | None,
    *,
    thread_safe: bool,
    cost: int = 1,
) -> tuple[np.ndarray, Sampling]:
    """Run the chains, in blocks that are shorter the more a candidate costs."""
    chains = [_Independent(settings, k, offer, thread_safe, cost) for k in range(settings.chains)]
    warmup = DEFAULT_WARMUP if settings.warmup is None else settings.warmup
    draws, rate = run_chains(chains, settings, warmup)
    fault = None
    if pareto_k is not None and pareto_k >= PARETO_LIMIT:
        fault = (
            f"the proposal's tails are too light for the target (Pareto k = {pareto_k:.2f}). Use a wider "
            "proposal"
        )
    return draws, settings.sampling(
        warmup, acceptance_rate=rate, proposal=proposal, pareto_k=pareto_k, fault=fault
    )


def tail_shape(log_weights: np.ndarray) -> float:
    """The Pareto k of the largest weights, by ArviZ. Weights whose largest are tied are bounded."""
    from arviz_stats.base import array_stats

    ordered = np.sort(log_weights[log_weights > -np.inf])
    if len(ordered) < 100:
        return math.inf
    if ordered[-1] - ordered[-int(math.sqrt(len(ordered)) / 2)] < 1e-8:
        return -math.inf
    # Ties below the top, as on a discrete target, are parted by a trifle: the fit cannot take them.
    weights = np.exp(ordered - ordered[-1]) * (1 + 1e-9 * np.arange(len(ordered)) / len(ordered))
    with np.errstate(all="ignore"):
        shape = float(array_stats.pareto_khat(weights[None], r_eff=1.0, tail="right"))
    return shape if math.isfinite(shape) else math.inf


def independence_sampler(
    target: Any,
    proposal: Any,
    *,
    names: Sequence[str] | None = None,
    bounds: Any = None,
    **options: Unpack[ChainOptions],
) -> Posterior:
    """Sample a target by offering it independent draws from a SciPy distribution.

    The proposal must cover the target, with tails at least as heavy. One that does not is refused, or
    is found out by the Pareto k of its weights.

    Parameters
    ----------
    target
        A log density up to a constant, a SciPy distribution, or weights on whole-number states.
    proposal
        A SciPy distribution with its parameters, in one or many dimensions.
    names, bounds, **options
        As for `metropolis`. Outside its bounds the target is zero.

    Returns
    -------
    Posterior
        With a variable for each parameter, and the checks of its chains.

    References
    ----------
    Tierney (1994), Markov chains for exploring posterior distributions.

    Examples
    --------
    >>> import bayesresample as br
    >>> from scipy import stats
    >>> round(br.independence_sampler(lambda x: -(x**2) / 2, stats.t(4), rng=1).se, 1)
    1.0
    """
    if not is_function(target):
        return _on_finite_states(target, proposal, settle(usual_draws=FINITE_DRAWS, **options))
    if not batches.is_distribution(proposal):
        raise InputError(
            "proposal must be a SciPy distribution with its parameters, such as scipy.stats.t(4, 0, 2)."
        )
    trial = batches.draw_from(proposal, 7, np.random.default_rng(0))
    d = trial[0].size
    labels = list(names or (["x"] if trial.ndim == 1 else [f"x[{k}]" for k in range(d)]))
    if trial.ndim > 2 or len(set(labels)) != d:
        raise InputError(
            f"The proposal must give numbers or vectors, with a name for each of their {d} entries."
        )
    settings = settle(d, **options | {"thin": options.get("thin") or 1})
    if batches.is_distribution(target) and batches.is_discrete(target) != batches.is_discrete(proposal):
        raise InputError(
            "One of the target and the proposal is discrete and the other is not. Use two of a kind."
        )
    limits = as_bounds(bounds, labels)
    log_target = _bounded(
        batches.log_density_of(target) if batches.is_distribution(target) else target, trial, limits
    )
    _check_covers(target, log_target, proposal)
    log_proposal = batches.log_density_of(proposal)

    def offer(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        candidates = batches.draw_from(proposal, count, rng)
        log_densities = log_target(candidates)
        with np.errstate(invalid="ignore"):
            log_weights = log_densities - log_proposal(candidates)
        if (bad := ~(log_weights < np.inf)).any():
            raise InputError(
                f"The target's log density is {str(log_densities[bad][0]).replace('nan', 'NaN')} at "
                f"{candidates[bad][0]}. Return -inf where it is impossible, or pass bounds=."
            )
        return candidates, log_weights

    pareto_k = tail_shape(offer(_TAIL_SAMPLE, child_generator(settings.seed, settings.chains))[1])
    draws, sampling = sample_independently(
        offer, settings, _name(proposal), pareto_k, thread_safe=batches.is_distribution(target)
    )
    return Posterior.of(
        draws,
        labels,
        sampling=sampling,
        seed=settings.seed,
        method="independence_sampler",
        heading="Independence sampler",
        log_target=log_target if trial.ndim == 1 else None,
    ).screened()


def _name(distribution: Any) -> str:
    if not hasattr(distribution, "args"):
        return type(distribution).__name__.removesuffix("_frozen")
    given = [*map(str, distribution.args), *(f"{key}={value}" for key, value in distribution.kwds.items())]
    return f"{distribution.dist.name}({', '.join(given)})"


def _bounded(
    log_density: Callable[[Any], Any], trial: np.ndarray, limits: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    def inside(points: np.ndarray) -> np.ndarray:
        rows = points.reshape(len(points), -1)
        return ((limits[0] <= rows) & (rows <= limits[1])).all(axis=1)

    chosen: list[Callable[[np.ndarray], np.ndarray]] = []

    def log_target(points: np.ndarray) -> np.ndarray:
        values = np.full(len(points), -np.inf)
        allowed = inside(points)
        with np.errstate(all="ignore"):
            if allowed.any():
                if not chosen:
                    # Trial rows must differ in number from the columns, or a mix-up of the two could pass.
                    chosen.append(
                        batches.on_rows(
                            log_density, np.resize(points[allowed], (len(limits[0]) + 4, *trial.shape[1:]))
                        )
                    )
                values[allowed] = chosen[0](points[allowed])
        return values

    log_target(trial)
    return log_target


def _check_covers(target: Any, log_target: Callable[[np.ndarray], np.ndarray], proposal: Any) -> None:
    """Try the target past each end of a bounded proposal."""
    if not hasattr(proposal, "support"):
        return
    ends = np.array(proposal.support(), dtype=float)
    discrete = batches.is_discrete(proposal)
    width = np.ptp(ends) if np.isfinite(ends).all() else max(np.abs(ends[np.isfinite(ends)]).sum(), 1)
    distances = np.arange(1, 30) if discrete else width * np.logspace(-6, 1, 29)
    probes = np.concatenate([ends[0] - distances, ends[1] + distances])
    if hasattr(target, "median"):
        probes = np.append(probes, target.median())
    for probe in probes[np.isfinite(probes) & ((probes < ends[0]) | (probes > ends[1]))]:
        try:
            log_density = log_target(np.array([probe], dtype=int if discrete else float))[0]
        except (ArithmeticError, ValueError, LookupError):
            continue
        if math.isfinite(log_density):
            raise InputError(
                f"The proposal lies between {ends[0]:g} and {ends[1]:g}, so it cannot reach {probe:g}, where "
                "the target is positive. Use a wider proposal, or pass bounds= if the target ends there."
            )


def _on_finite_states(target: Any, proposal: Any, settings: Settings) -> Posterior:
    from bayesresample.samplers import finite_chain
    from bayesresample.samplers.finite import sample_finite

    weights = finite_chain.as_weights(target)
    if not batches.is_distribution(proposal):
        matrix = finite_chain.as_proposal(proposal, weights.index, symmetric=False)
        name = "the given chances"
    elif batches.is_discrete(proposal) and weights.index.dtype.kind in "iu":
        matrix = finite_chain.independent_proposal(proposal.pmf(weights.index.to_numpy()))
        name = _name(proposal)
    else:
        raise InputError(
            "For weights, pass a chance for each state, or a discrete distribution on whole-number states."
        )
    return sample_finite(
        finite_chain.FiniteChain(weights, matrix), "independence_sampler", name, None, settings
    )
