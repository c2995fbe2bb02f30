"""The tests beside SciPy and R's coin.

    python -m benchmarks.tests [word ...]

Each time is the whole call with its p-value, for 9,999 resamples. The size is the rows in all.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.diagnostic import het_arch

import bayesresample as br
from benchmarks.peers import Job, Peer, python, r, run
from benchmarks.resampling import B, rng, scipy_bootstrap


def scipy_permutation(samples, function, **options) -> Peer:
    count = B if len(samples[0]) <= 500 else 1000
    return python(
        lambda: stats.permutation_test(samples, function, n_resamples=count, batch=500, **options), B / count
    )


def coin(test: str, formula: str, **columns) -> dict[str, Peer]:
    return {
        "coin": r(
            "library(coin)", f"pvalue({test}({formula}, data, distribution = approximate({B})))", **columns
        )
    }


def ours(*arguments, **options):
    return lambda: br.permutation_test(*arguments, **options).pvalue


def permutations(n: int) -> Iterator[Job]:
    x, y, z = rng.lognormal(size=(3, n))
    halves, group = (x[::2], x[1::2]), np.arange(n) % 2
    peers = coin("oneway_test", "x ~ factor(g)", x=x, g=group)
    peers["SciPy"] = scipy_permutation(halves, lambda a, b, axis: b.mean(axis) - a.mean(axis))
    yield Job("Two groups", ours(halves), peers, 4 if n == 1000 else 2)
    peers = coin("oneway_test", "x ~ factor(g)", x=x, g=np.arange(n) % 4)
    yield Job("Four groups", ours(tuple(x[k::4] for k in range(4))), peers)
    table = pd.DataFrame({"x": x, "y": y, "z": z, "g": group, "h": np.arange(n) // 10})
    peers = coin("oneway_test", "x ~ factor(g) | factor(h)", **table)
    yield Job("Within strata", ours(table, value="x", group="g", strata="h"), peers)
    peers = coin("independence_test", "x + y + z ~ factor(g)", **table)
    yield Job("Three outcomes, by max-T", ours(table, value=["x", "y", "z"], group="g"), peers)
    yield Job(
        "Medians",
        ours(halves, "median"),
        {"SciPy": scipy_permutation(halves, lambda a, b, axis: np.median(b, axis) - np.median(a, axis))},
    )
    peer = scipy_permutation(
        halves, lambda a, b, axis: stats.ks_2samp(a, b, axis=axis, method="asymp").statistic
    )
    yield Job("Kolmogorov-Smirnov", ours(halves, "ks"), {"SciPy": peer})
    peers = coin("symmetry_test", "x ~ factor(g) | factor(id)", x=x, g=group, id=np.arange(n) // 2)
    peers["SciPy"] = scipy_permutation((halves[1] - halves[0],), np.mean, permutation_type="samples")
    yield Job("Sign flips", ours(halves, paired=True), peers)
    yield Job(
        "Association", ours((x, y), "correlation", paired=True), coin("independence_test", "y ~ x", x=x, y=y)
    )
    yield Job(
        "Association of ranks",
        ours((x, y), "spearman", paired=True),
        coin("spearman_test", "y ~ x", x=x, y=y),
    )
    peer = python(lambda: [het_arch(rng.permutation(x), nlags=5) for _ in range(100)], B / 100)
    yield Job("ARCH", ours(x, br.arch(5)), {"statsmodels": peer})


def others(n: int) -> Iterator[Job]:
    x, y = rng.lognormal(size=(2, n // 2))

    def welch(x, y, axis):
        return (y.mean(axis) - x.mean(axis)) / np.sqrt(x.var(axis) + y.var(axis))

    peer = scipy_bootstrap((x - x.mean(), y - y.mean()), welch, B if n <= 1000 else 1000)
    yield Job("Bootstrap test of means", lambda: br.bootstrap_test((x, y)).pvalue, {"SciPy": peer})
    peer = scipy_bootstrap((np.r_[x, y][::2], np.r_[x, y][1::2]), welch, B if n <= 1000 else 1000)
    yield Job(
        "Bootstrap test of distributions",
        lambda: br.bootstrap_test((x, y), null="distributions").pvalue,
        {"SciPy": peer},
    )
    table = 1 + rng.poisson(n / 20, (4, 5))
    peers = {
        "R": r("", f"chisq.test(matrix(data$n, 5), simulate.p.value = TRUE, B = {B})", n=table.ravel()),
        "SciPy": python(
            lambda: stats.chi2_contingency(table, False, method=stats.MonteCarloMethod(n_resamples=B))
        ),
    }
    yield Job("A 4 by 5 table", lambda: br.contingency_test(table).pvalue, peers)


def exact(n: int) -> Iterator[Job]:
    x, y = rng.lognormal(size=(2, n // 2))
    peer = python(
        lambda: stats.permutation_test(
            (x, y), lambda a, b, axis: b.mean(axis) - a.mean(axis), n_resamples=np.inf
        )
    )
    yield Job("Exact, two groups", ours((x, y), "mean", exact=True), {"SciPy": peer})


if __name__ == "__main__":
    run(permutations, (40, 1000, 10_000))
    run(others, (40, 1000, 10_000))
    run(exact, (12, 18, 22))
