"""The samplers beside R's mcmc::metrop, a plain Python loop, and emcee.

    python -m benchmarks.samplers [word ...]

Steps: the whole call for so many steps. The plain loop takes one number at a time from NumPy's
generator. The tight one uses the standard library's, which is several times quicker at that.

Efficiency: the peer's time is scaled to the smallest bulk ESS that ours reaches, warm-up included, on a
correlated normal. emcee has 32 walkers that start at draws from the target, and each counts as a chain.
"""

import bisect
import math
import random
from collections.abc import Iterator

import emcee
import numba
import numpy as np
from scipy import stats

import bayesresample as br
from bayesresample.core.diagnostics import diagnose
from benchmarks.peers import Job, python, r, run
from benchmarks.timing import best_seconds

WEIGHTS = [0.2047, 0.1806, 0.04159, 0.04179, 0.12459, 0.40673]


def finite_loop(uniform, steps: int) -> list[int]:
    state, visited = 0, []
    for _ in range(steps):
        other = state + (1 if uniform() < 0.5 else -1)
        if 0 <= other < len(WEIGHTS) and uniform() < WEIGHTS[other] / WEIGHTS[state]:
            state = other
        visited.append(state)
    return visited


def beta_loop(uniform, steps: int) -> list[float]:
    def log_density(x: float) -> float:
        return 1.7 * math.log(x) + 5.3 * math.log(1 - x)

    state, current, visited = 0.5, log_density(0.5), []
    for _ in range(steps):
        offered = log_density(other := uniform())
        if math.log(uniform()) < offered - current:
            state, current = other, offered
        visited.append(state)
    return visited


def steps(count: int) -> Iterator[Job]:
    finite = "function(x) if (x < 0 || x >= 6) -Inf else w[floor(x) + 1]"
    beta = "function(x) if (x <= 0 || x >= 1) -Inf else 1.7 * log(x) + 5.3 * log(1 - x)"
    share, target = min(count, 500_000), 30 if count >= 10**6 else 2
    for name, ours, loop, in_r in (
        ("Finite states", lambda: br.metropolis(WEIGHTS, draws=count // 4), finite_loop, finite),
        ("Beta", lambda: br.beta_sampler(2.7, 6.3, draws=count // 4), beta_loop, beta),
    ):
        setup = f"library(mcmc); w <- log(data$w); f <- {in_r}"
        peers = {
            "metrop": r(setup, f"metrop(f, 0.5, {share}, scale = 0.5)", count / share, w=WEIGHTS),
            "plain loop": python(
                lambda loop=loop: loop(np.random.default_rng().random, share), count / share
            ),
        }
        yield Job(name, ours, peers, target)
        tight = python(lambda loop=loop: loop(random.random, share), count / share)
        yield Job(f"{name}, against a tight loop", ours, {"tight loop": tight}, target)
    matrix = np.random.default_rng(0).dirichlet(np.ones(6), 6)
    peer = python(lambda: hastings_loop(matrix.tolist(), share), count / share)
    yield Job(
        "Hastings, finite states",
        lambda: br.hastings(WEIGHTS, matrix, draws=count // 4),
        {"tight loop": peer},
    )
    wanted, proposal = stats.gamma(3), stats.expon(0, 3)
    peer = python(lambda: independence_loop(wanted, proposal, share), count / share)
    yield Job(
        "Independence sampler",
        lambda: br.independence_sampler(wanted, proposal, draws=count // 4),
        {"SciPy and a loop": peer},
    )
    normal = stats.norm()

    def positive(x):
        return x > 0

    def by_hand() -> tuple[float, float]:
        values = positive(normal.rvs(count))
        return values.mean(), stats.sem(values)

    yield Job(
        "Monte Carlo",
        lambda: br.monte_carlo(positive, normal, draws=count).interval(),
        {"SciPy": python(by_hand)},
    )


def hastings_loop(matrix: list[list[float]], steps: int) -> list[int]:
    state, visited, running = 0, [], np.cumsum(matrix, axis=1).tolist()
    for _ in range(steps):
        other = bisect.bisect(running[state], random.random(), hi=5)
        if random.random() * WEIGHTS[state] * matrix[state][other] < WEIGHTS[other] * matrix[other][state]:
            state = other
        visited.append(state)
    return visited


def independence_loop(target, proposal, steps: int) -> np.ndarray:
    candidates = proposal.rvs(steps)
    weights = np.exp(target.logpdf(candidates) - proposal.logpdf(candidates)).tolist()
    here, visited = 0, []
    for offered, weight in enumerate(weights):
        if random.random() * weights[here] < weight:
            here = offered
        visited.append(here)
    return candidates[visited]


def smallest_ess(draws: np.ndarray) -> float:
    return diagnose(draws, range(draws.shape[2]))["ess_bulk"].min()


def efficiency(d: int) -> Iterator[Job]:
    spread = np.linspace(1, 10, d)
    covariance = 0.8 ** np.abs(np.subtract.outer(range(d), range(d))) * np.outer(spread, spread)
    precision = np.linalg.inv(covariance)
    starts = np.random.default_rng(0).multivariate_normal(np.zeros(d), covariance, max(32, 2 * d + 2))

    def log_density(x):
        return -0.5 * x @ precision @ x

    for name, target, goal in (("Python", log_density, 2), ("Numba", numba.njit(log_density), 30)):

        def ours(target=target) -> np.ndarray:
            return br.metropolis(target, initial=np.zeros(d), rng=1).draws

        def peer(target=target, ours=ours) -> float:
            sampler = emcee.EnsembleSampler(len(starts), d, target)
            seconds = best_seconds(lambda: sampler.run_mcmc(starts, 1000 * d), 1e-9)
            return seconds * smallest_ess(ours()) / smallest_ess(sampler.get_chain().swapaxes(0, 1))

        yield Job(f"A {name} log density", ours, {"emcee": peer}, goal)


if __name__ == "__main__":
    run(steps, (10**5, 10**6, 10**7))
    run(efficiency, (2, 10, 20))
