"""The bootstraps and the jackknife beside SciPy, arch, resample and R's boot.

    python -m benchmarks.resampling [word ...]

Each time is the whole call with its interval, for 9,999 resamples. We compute our default interval, and
the peers their cheapest one, the percentile. Where a peer would be slow it runs a share of the
resamples, and its time is scaled up. Where no package has the method, the peer is a few lines of NumPy.
"""

from collections.abc import Iterator

import numpy as np
import resample.bootstrap
import resample.jackknife
from arch import bootstrap as arch
from scipy import stats

import bayesresample as br
from benchmarks.peers import Job, Peer, python, r, run, wanted
from benchmarks.timing import in_new_process

B = 9999
SIZES = (25, 500, 5000)
rng = np.random.default_rng(0)


def scipy_bootstrap(samples, function, count=B, **options) -> Peer:
    """At its best batch size."""
    options = {"method": "percentile", "n_resamples": count} | options
    batches = {min(count, max(1, size // len(samples[0]))) for size in (2 * 10**4, 10**5, 10**6)}
    trials = [
        python(lambda b=b: stats.bootstrap(samples, function, batch=b, **options), B / count) for b in batches
    ]
    return lambda: min(trial() for trial in trials)


def looping(x: np.ndarray, function, in_r: str | None = None) -> dict[str, Peer]:
    count = B if len(x) <= 1000 else 199
    peers = {
        "SciPy": scipy_bootstrap((x,), function, count),
        "arch": python(
            lambda: arch.IIDBootstrap(x).conf_int(function, count, method="percentile"), B / count
        ),
        "resample": python(
            lambda: resample.bootstrap.confidence_interval(function, x, size=count, ci_method="percentile"),
            B / count,
        ),
    }
    code = f'boot.ci(boot(data$x, function(x, i) {in_r}(x[i]), {count}), type = "perc")'
    return peers | ({"boot": r("library(boot)", code, B / count, x=x)} if in_r else {})


def in_numpy(n: int, means) -> dict[str, Peer]:
    """``means(count)`` gives that many replicates. It is called on batches that fit the cache."""
    count = min(B, 10**5 // n)
    return {
        "NumPy": python(
            lambda: np.quantile([means(count) for _ in range(B // count)], [0.025, 0.975]),
            B / (B // count * count),
        )
    }


def ours(data, statistic, method="auto", **options):
    return lambda: br.bootstrap(data, statistic, **options).interval(method)


def headline(n: int) -> Iterator[Job]:
    x = rng.lognormal(size=n)
    yield Job("Mean", ours(x, "mean"), looping(x, np.mean, "mean"), 5 if n >= 1000 else 2)
    yield Job("Median", ours(x, "median"), looping(x, np.median, "median"), 15 if n >= 1000 else 2)


def bca(n: int) -> Iterator[Job]:
    x = rng.lognormal(size=n)
    peers = {
        "SciPy": scipy_bootstrap((x,), np.mean, method="BCa"),
        "arch": python(lambda: arch.IIDBootstrap(x).conf_int(np.mean, B, method="bca")),
    }
    yield Job("BCa of a mean", ours(x, "mean", "bca"), peers, 25 if n >= 20_000 else 2)


def statistics(n: int) -> Iterator[Job]:
    x, y = rng.lognormal(size=(2, n))
    count = B if n <= 1000 else 1000
    for title, name, samples, function in (
        ("SD", "sd", (x,), np.std),
        ("Quantile", br.quantile(0.9), (x,), lambda x, axis: np.quantile(x, 0.9, axis)),
        ("Trimmed mean", br.trimmed_mean(), (x,), lambda x, axis: stats.trim_mean(x, 0.2, axis)),
        ("Proportion", br.proportion(), (1.0 * (x > 1),), np.mean),
        ("Ratio", "ratio", (x, y), lambda x, y, axis: y.mean(axis) / x.mean(axis)),
        ("Correlation", "correlation", (x, y), lambda x, y, axis: stats.pearsonr(x, y, axis=axis).statistic),
        (
            "Spearman's correlation",
            "spearman",
            (x, y),
            lambda x, y, axis: stats.spearmanrho(x, y, axis=axis).statistic,
        ),
    ):
        peer = scipy_bootstrap(samples, function, count, paired=True)
        yield Job(title, ours(samples, name, paired=len(samples) > 1), {"SciPy": peer})
    peer = scipy_bootstrap((x, y), lambda x, y, axis: y.mean(axis) - x.mean(axis), count)
    yield Job("Difference of means", ours((x, y), "mean"), {"SciPy": peer})

    def batched(x, axis):
        return x.mean(axis) ** 2

    def plain(x):
        return np.exp(x.mean())

    def trivial(x):
        return x[0] + x[-1]

    yield Job("A function with `axis=`", ours(x, batched), {"SciPy": scipy_bootstrap((x,), batched, count)})
    yield Job("A plain function, against arch", ours(x, plain), {"arch": looping(x, plain)["arch"]})
    yield Job("A function that takes no time", ours(x, trivial), looping(x, trivial))


def schemes(n: int) -> Iterator[Job]:
    x, count = rng.lognormal(size=n), B if n <= 1000 else 1000
    strata, cluster = np.arange(n) % 4, np.arange(n) // 5

    def in_boot(option: str) -> dict[str, Peer]:
        code = f"boot(data$x, function(x, i) mean(x[i]), {count}, {option})"
        return {"boot": r("library(boot)", code, B / count, x=x, h=strata)}

    def mean_of_strata(*parts, axis):
        return sum(part.sum(axis) for part in parts) / n

    def mean_of_clusters(totals, sizes, axis):
        return totals.sum(axis) / sizes.sum(axis)

    peer = scipy_bootstrap([x[strata == h] for h in range(4)], mean_of_strata, count)
    yield Job("Strata", ours(x, "mean", strata=strata), {"SciPy": peer} | in_boot("strata = data$h"))
    peer = scipy_bootstrap((np.bincount(cluster, x), np.bincount(cluster)), mean_of_clusters, paired=True)
    yield Job("Clusters of 5", ours(x, "mean", cluster=cluster), {"SciPy, on their totals": peer})
    yield Job("Balanced", ours(x, "mean", scheme="balanced"), in_boot('sim = "balanced"'))
    for scheme, theirs in (
        ("stationary", arch.StationaryBootstrap),
        ("circular", arch.CircularBlockBootstrap),
        ("moving", arch.MovingBlockBootstrap),
    ):
        peer = python(
            lambda theirs=theirs: theirs(5, x).conf_int(np.mean, count, method="percentile"), B / count
        )
        yield Job(f"{scheme.capitalize()} blocks", ours(x, "mean", scheme=scheme), {"arch": peer})
    peers = in_numpy(n, lambda k: rng.normal(rng.choice(x, (k, n)), 0.3).mean(axis=1))
    yield Job("Smoothed", ours(x, "mean", scheme="smoothed"), peers)
    peers = in_numpy(n, lambda k: x.mean() + (rng.choice([-1.0, 1.0], (k, n)) * (x - x.mean())).mean(axis=1))
    yield Job("Wild", ours(x, "mean", scheme="wild"), peers)
    code = f'boot(data$x, mean, {count}, "parametric", ran.gen = function(x, m) rexp(length(x), m), mle = 1)'
    peers = {
        "boot": r("library(boot)", code, B / count, x=x),
        "resample": python(
            lambda: resample.bootstrap.bootstrap(np.mean, x, size=count, method="expon"), B / count
        ),
    }
    yield Job("Parametric", ours(x, "mean", scheme="parametric", distribution=stats.expon), peers)
    peers = in_numpy(n, lambda k: rng.dirichlet(np.ones(n), k) @ x)
    yield Job("Bayesian bootstrap", lambda: br.bayesian_bootstrap(x, "mean").interval(), peers)
    peer = python(lambda: resample.jackknife.variance(np.var, x))
    yield Job("Jackknife", lambda: br.jackknife(x, "var").se, {"resample": peer})


def memory() -> None:
    for name in ("mean", "median"):
        seconds, megabytes, _ = in_new_process(
            "import numpy as np, bayesresample as br\n"
            f"br.bootstrap(np.random.default_rng(0).lognormal(size=10**6), '{name}').interval('bca')"
        )
        print(f"BCa of the {name} of a million values: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    run(headline, (30, 1000, 100_000))
    run(bca, (30, 1000, 20_000))
    run(statistics, SIZES)
    run(schemes, SIZES)
    if wanted("memory"):
        memory()
