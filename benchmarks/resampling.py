"""The resampling methods beside SciPy, arch, resample, and R's boot and coin.

    python -m benchmarks.resampling [targets] [others] [memory]

Each time is the whole call with its interval or p-value, for 9,999 resamples. We compute our default
interval, and the peers their cheapest one, the percentile. Where a peer would take minutes it runs a
share of the resamples, and that part of its time is scaled up.
"""

import sys
import warnings

import numpy as np
import resample.bootstrap
import resample.jackknife
from arch.bootstrap import IIDBootstrap, StationaryBootstrap
from scipy import stats

import bayesresample as br
from benchmarks.peers import r_seconds, report
from benchmarks.timing import best_seconds, in_new_process

B = 9999
rng = np.random.default_rng(0)


def scipy_bootstrap(samples, function, count=B, **options) -> float:
    """SciPy's time at its best batch size."""
    options = {"method": "percentile"} | options
    batches = {min(count, max(1, size // len(samples[0]))) for size in (10**5, 10**6, 10**7)}
    return min(
        best_seconds(
            lambda batch=batch: stats.bootstrap(samples, function, n_resamples=count, batch=batch, **options),
            0.3,
        )
        for batch in batches
    )


def bootstrap_peers(x: np.ndarray, function, in_r: str | None) -> dict[str, float]:
    count = B if len(x) <= 1000 else 199
    seconds = {
        "scipy": scipy_bootstrap((x,), function, count),
        "arch": best_seconds(lambda: IIDBootstrap(x).conf_int(function, count, method="percentile")),
        "resample": best_seconds(
            lambda: resample.bootstrap.confidence_interval(function, x, size=count, ci_method="percentile")
        ),
    }
    if in_r:
        code = f'boot.ci(boot(data$x, function(x, i) {in_r}(x[i]), {count}), type = "perc")'
        seconds["boot"] = r_seconds("library(boot)", code, x=x)
    return {name: time * B / count for name, time in seconds.items()}


def ours(data, statistic, method="auto", **options):
    return lambda workers: br.bootstrap(data, statistic, workers=workers, **options).interval(method)


def scipy_permutation(samples, function, **options) -> float:
    return best_seconds(
        lambda: stats.permutation_test(samples, function, n_resamples=B, batch=500, **options)
    )


def targets() -> None:
    for name, function, goals in (("mean", np.mean, (2, 5, 5)), ("median", np.median, (2, 15, 15))):
        for n, goal in zip((30, 1000, 100_000), goals, strict=True):
            x = rng.lognormal(size=n)
            report(f"{name}, n = {n:,}", ours(x, name), bootstrap_peers(x, function, name), goal)

    x = rng.lognormal(size=20_000)
    peers = {
        "scipy": scipy_bootstrap((x,), np.mean, method="BCa"),
        "arch": best_seconds(lambda: IIDBootstrap(x).conf_int(np.mean, B, method="bca")),
        "resample": best_seconds(
            lambda: resample.bootstrap.confidence_interval(np.mean, x, size=B, ci_method="bca")
        ),
    }
    report("BCa of a mean, n = 20,000", ours(x, "mean", "bca"), peers, 25)

    a, b = rng.normal(size=(2, 500))
    test = f"pvalue(oneway_test(x ~ factor(g), data, distribution = approximate({B})))"
    peers = {
        "coin": r_seconds("suppressMessages(library(coin))", test, x=np.r_[a, b], g=np.repeat([0, 1], 500)),
        "scipy": scipy_permutation((a, b), lambda a, b, axis: b.mean(axis) - a.mean(axis)),
    }
    report(
        "permutation, n = 1,000",
        lambda workers: br.permutation_test((a, b), workers=workers).pvalue,
        peers,
        4,
    )

    def plain(x):
        return np.exp(x.mean())

    for n in (30, 1000):
        x = rng.normal(size=n)
        report(f"plain callable, n = {n:,}", ours(x, plain), bootstrap_peers(x, plain, None))


def others_at(n: int) -> None:
    x, y = rng.normal(size=(2, n))
    for name, samples, function in (
        ("sd", (x,), np.std),
        ("trimmed_mean", (x,), lambda x, axis: stats.trim_mean(x, 0.2, axis)),
        ("correlation", (x, y), lambda x, y, axis: stats.pearsonr(x, y, axis=axis).statistic),
        ("spearman", (x, y), lambda x, y, axis: stats.spearmanrho(x, y, axis=axis).statistic),
    ):
        job = ours(samples, name, paired=len(samples) > 1)
        report(f"{name}, n = {n:,}", job, {"scipy": scipy_bootstrap(samples, function, paired=True)})

    def batched(x, axis):
        return x.mean(axis) ** 2

    report(
        f"batched callable, n = {n:,}", ours(x + 1, batched), {"scipy": scipy_bootstrap((x + 1,), batched)}
    )
    peer = best_seconds(lambda: StationaryBootstrap(10, x).conf_int(np.mean, B, method="percentile"))
    report(f"stationary blocks, n = {n:,}", ours(x, "mean", scheme="stationary"), {"arch": peer})
    peer = r_seconds("library(boot)", f'boot(data$x, function(x, i) mean(x[i]), {B}, sim = "balanced")', x=x)
    report(f"balanced, n = {n:,}", ours(x, "mean", scheme="balanced"), {"boot": peer})
    peer = best_seconds(lambda: np.quantile(rng.dirichlet(np.ones(n), 10_000) @ x, [0.025, 0.975]))
    report(
        f"Bayesian bootstrap, n = {n:,}",
        lambda w: br.bayesian_bootstrap(x, "mean", workers=w).interval(),
        {"numpy": peer},
    )
    peer = best_seconds(lambda: resample.jackknife.variance(np.var, x))
    report(f"jackknife, n = {n:,}", lambda w: br.jackknife(x, "var", workers=w).se, {"resample": peer})
    test = f"pvalue(symmetry_test(x ~ factor(g) | factor(id), data, distribution = approximate({B})))"
    pairs = {"x": np.r_[x, y], "g": np.repeat([0, 1], n), "id": np.tile(np.arange(n), 2)}
    peers = {"coin": r_seconds("suppressMessages(library(coin))", test, **pairs)}
    peers["scipy"] = scipy_permutation((y - x,), np.mean, permutation_type="samples")
    report(
        f"sign flips, n = {n:,}", lambda w: br.permutation_test((x, y), paired=True, workers=w).pvalue, peers
    )
    test = f"pvalue(independence_test(y ~ x, data, distribution = approximate({B})))"
    peers = {"coin": r_seconds("suppressMessages(library(coin))", test, x=x, y=y)}
    report(
        f"association, n = {n:,}",
        lambda w: br.permutation_test((x, y), "correlation", paired=True, workers=w).pvalue,
        peers,
    )
    table = 1 + rng.poisson(n / 20, (4, 5))
    peers = {
        "R": r_seconds(
            "", f"chisq.test(matrix(data$n, 5), simulate.p.value = TRUE, B = {B})", n=table.ravel()
        ),
        "scipy": best_seconds(
            lambda: stats.chi2_contingency(table, False, method=stats.MonteCarloMethod(n_resamples=B))
        ),
    }
    report(
        f"4 by 5 table, n = {table.sum():,}", lambda w: br.contingency_test(table, workers=w).pvalue, peers
    )

    def welch(x, y, axis):
        return (y.mean(axis) - x.mean(axis)) / np.sqrt(x.var(axis) + y.var(axis))

    peers = {"scipy": scipy_bootstrap((x - x.mean(), y - y.mean()), welch)}
    report(f"bootstrap test, n = {n:,}", lambda w: br.bootstrap_test((x, y), workers=w).pvalue, peers)


def others() -> None:
    for n in (40, 400, 4000):
        others_at(n)


def memory() -> None:
    for name in ("mean", "median"):
        seconds, megabytes, _ = in_new_process(
            "import numpy as np, bayesresample as br\n"
            f"br.bootstrap(np.random.default_rng(0).lognormal(size=10**6), '{name}').interval('bca')"
        )
        print(f"BCa of the {name} of a million values: {seconds:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["targets", "others", "memory"]:
        globals()[part]()
