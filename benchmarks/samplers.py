"""The samplers beside R's mcmc::metrop, a plain Python loop, and emcee.

    python -m benchmarks.samplers [steps] [efficiency]

Steps: the whole call for a million steps. The Python loop is timed with NumPy's generator, and with
the standard library's, which is several times quicker for one number at a time.

Efficiency: the smallest bulk ESS per second of the whole call, warm-up included, on a correlated normal.
emcee has 32 walkers that start at draws from the target, and each of them counts as a chain.
"""

import math
import random
import sys

import emcee
import numba
import numpy as np

import bayesresample as br
from bayesresample.core.diagnostics import diagnose
from benchmarks.peers import r_seconds, report
from benchmarks.timing import best_seconds

WEIGHTS = [0.2047, 0.1806, 0.04159, 0.04179, 0.12459, 0.40673]
STEPS = 1_000_000


def finite_loop(uniform) -> list[int]:
    state, visited = 0, []
    for _ in range(STEPS):
        other = state + (1 if uniform() < 0.5 else -1)
        if 0 <= other < len(WEIGHTS) and uniform() < WEIGHTS[other] / WEIGHTS[state]:
            state = other
        visited.append(state)
    return visited


def beta_loop(uniform) -> list[float]:
    def log_density(x: float) -> float:
        return 1.7 * math.log(x) + 5.3 * math.log(1 - x)

    state, current, visited = 0.5, log_density(0.5), []
    for _ in range(STEPS):
        offered = log_density(other := uniform())
        if math.log(uniform()) < offered - current:
            state, current = other, offered
        visited.append(state)
    return visited


def steps() -> None:
    finite = "function(x) if (x < 0 || x >= 6) -Inf else w[floor(x) + 1]"
    beta = "function(x) if (x <= 0 || x >= 1) -Inf else 1.7 * log(x) + 5.3 * log(1 - x)"
    for name, ours, loop, in_r in (
        ("finite", lambda **options: br.metropolis(WEIGHTS, **options), finite_loop, finite),
        ("beta", lambda **options: br.beta_sampler(2.7, 6.3, **options), beta_loop, beta),
    ):
        setup = f"library(mcmc); w <- log(data$w); f <- {in_r}"
        peers = {
            "metrop": r_seconds(setup, f"metrop(f, 0.5, {STEPS}, scale = 0.5)", w=WEIGHTS),
            "loop with NumPy's generator": best_seconds(
                lambda loop=loop: loop(np.random.default_rng().random)
            ),
            "loop with random.random": best_seconds(lambda loop=loop: loop(random.random)),
        }
        for peer, seconds in peers.items():
            report(
                f"{name}, a million steps",
                lambda w, ours=ours: ours(draws=STEPS // 4, workers=w),
                {peer: seconds},
                30,
            )


def ess_per_second(sample) -> float:
    draws = sample()
    return diagnose(draws, range(draws.shape[2]))["ess_bulk"].min() / best_seconds(sample)


def compare(d: int) -> None:
    spread = np.linspace(1, 10, d)
    covariance = 0.8 ** np.abs(np.subtract.outer(range(d), range(d))) * np.outer(spread, spread)
    precision = np.linalg.inv(covariance)

    def log_density(x):
        return -0.5 * x @ precision @ x

    for name, target, goal in (("Python", log_density, 2), ("Numba", numba.njit(log_density), 30)):

        def theirs(target=target) -> np.ndarray:
            sampler = emcee.EnsembleSampler(32, d, target)
            sampler.run_mcmc(
                np.random.default_rng(0).multivariate_normal(np.zeros(d), covariance, 32), 1000 * d
            )
            return sampler.get_chain().swapaxes(0, 1)

        ours = ess_per_second(lambda target=target: br.metropolis(target, initial=np.zeros(d), rng=1).draws)
        peer = ess_per_second(theirs)
        print(
            f"{name} target, d = {d}: {ours:,.0f} ESS/s; {ours / peer:.1f}x emcee ({peer:,.0f}), target "
            f"{goal}x"
        )


def efficiency() -> None:
    compare(2)
    compare(10)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["steps", "efficiency"]:
        globals()[part]()
