"""Coverage of the default 95% interval, and the level of the default test, beside SciPy's defaults.

    python -m benchmarks.coverage [grid] [outside] [tests]

Both get the same 1,000 samples for each row and 1,999 resamples of each, so a coverage near 95% has a
standard error of 0.7 points. An interval with a NaN limit counts as a miss. For clusters SciPy is given
their totals and sizes as pairs, which is the right way to use it. ``outside`` has other distributions
and sizes than the grid. No default was chosen on its last three.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import bayesresample as br

SAMPLES, RESAMPLES = 1000, 1999
SHAPES = {
    "normal": stats.norm(),
    "skewed": stats.lognorm(1),
    "heavy": stats.t(5),
    "tied": stats.poisson(2),
    "gamma": stats.gamma(0.7),
    "uniform": stats.uniform(),
    "laplace": stats.laplace(),
    "beta": stats.beta(2, 6),
    "gumbel": stats.gumbel_r(),
    "geometric": stats.geom(0.3),
}
FOUR = ("normal", "skewed", "heavy", "tied")
GRID = [
    *(("mean", shape, n) for shape in FOUR for n in (8, 20, 50, 200)),
    *((job, shape, n) for job in ("difference", "median", "sd") for shape in FOUR for n in (8, 30, 200)),
    *(
        (job, shape, n)
        for job in ("correlation", "ratio", "slope")
        for shape in FOUR[:3]
        for n in (8, 30, 200)
    ),
    *(("proportion", share, n) for share in (0.02, 0.1) for n in (20, 50, 200)),
    *(("clusters", shape, n) for shape in FOUR[:2] for n in (6, 12, 30)),
]
JOBS = ("mean", "difference", "median", "sd", "correlation", "ratio", "slope", "clusters")
OTHERS = (("gamma", 15), ("uniform", 12), ("laplace", 60), ("beta", 10), ("gumbel", 25), ("geometric", 40))
OUTSIDE = [(job, shape, n) for job in JOBS for shape, n in OTHERS]


def standard(shape: str, size: int, rng: np.random.Generator) -> np.ndarray:
    return (SHAPES[shape].rvs(size, random_state=rng) - MOMENTS[shape][0]) / MOMENTS[shape][1]


MOMENTS = {name: (shape.mean(), shape.std(), shape.median()) for name, shape in SHAPES.items()}


def slope(x, y, axis):
    x = x - x.mean(axis, keepdims=True)
    return (x * y).sum(axis) / (x * x).sum(axis)


def correlation(x, y, axis):
    return slope(x, y, axis) * x.std(axis) / y.std(axis)


def ratio(x, y, axis):
    return y.mean(axis) / x.mean(axis)


def problem(job: str, shape, n: int, rng: np.random.Generator) -> tuple[float, dict, tuple, object]:
    """The true value, our arguments, and SciPy's samples and statistic."""
    if job == "proportion":
        x = (rng.random(n) < shape) * 1.0
        return shape, {"data": x, "statistic": "mean"}, (x,), np.mean
    x, y = standard(shape, n, rng), standard(shape, 2 * n if job == "difference" else n, rng)
    mean, sd, median = MOMENTS[shape]
    if job in ("mean", "median", "sd"):
        truth = {"mean": 0, "median": (median - mean) / sd, "sd": 1}[job]
        theirs = {"mean": np.mean, "median": np.median, "sd": lambda x, axis: x.std(axis, ddof=1)}[job]
        return truth, {"data": x, "statistic": job}, (x,), theirs
    if job == "difference":
        return (
            0,
            {"data": (3 * x, y), "statistic": "mean"},
            (3 * x, y),
            lambda a, b, axis: b.mean(axis) - a.mean(axis),
        )
    if job == "clusters":
        cluster = np.repeat(np.arange(n), rng.integers(3, 15, n))
        values = x[cluster] + rng.normal(size=len(cluster))
        pairs = (np.bincount(cluster) * 1.0, np.bincount(cluster, values))
        return 0, {"data": values, "statistic": "mean", "cluster": cluster}, pairs, ratio
    truth, pair, theirs = {
        "correlation": (0.6, (x, 0.6 * x + 0.8 * y), correlation),
        "ratio": (1.5, (4 + x, 6 + 0.5 * x + 2 * y), ratio),
        "slope": (1, (x, x + (0.5 + np.abs(x)) * rng.normal(size=n)), slope),
    }[job]
    return truth, {"data": pair, "statistic": job, "paired": True}, pair, theirs


def our_interval(arguments: dict, seed: int) -> tuple[float, float]:
    return tuple(br.bootstrap(**arguments, n_resamples=RESAMPLES, rng=seed, workers=1).interval())


def one_row(job: str, shape, n: int) -> dict:
    warnings.simplefilter("ignore")
    found = []
    for seed, rng in enumerate(np.random.default_rng([n, *f"{job} {shape}".encode()]).spawn(SAMPLES)):
        truth, arguments, samples, theirs = problem(job, shape, n, rng)
        peer = stats.bootstrap(samples, theirs, paired=job != "difference", n_resamples=RESAMPLES, rng=rng)
        limits = np.array([our_interval(arguments, seed), peer.confidence_interval]).T
        found.append(
            [
                *((limits[0] <= truth + 1e-12) & (truth - 1e-12 <= limits[1])),
                np.divide(*(limits[1] - limits[0])),
            ]
        )
    found = np.array(found)
    ours, scipy = 100 * found[:, :2].mean(axis=0)
    return {
        "job": job,
        "data": shape,
        "n": n,
        "ours": ours,
        "scipy": scipy,
        "width": np.nanmedian(found[:, 2]),
    }


def study(rows: list) -> None:
    table = pd.DataFrame(Parallel(-1)(delayed(one_row)(*row) for row in rows))
    errors = (table[["ours", "scipy"]] - 95).abs()
    table["worse"] = errors["ours"] - errors["scipy"]
    print(table.round(2).to_string(index=False))
    print(
        errors.assign(width=table["width"])
        .groupby(table["job"], sort=False)
        .agg({"ours": "mean", "scipy": "mean", "width": "median"})
        .round(2)
    )
    print(
        f"{len(table)} rows. Mean absolute error: {errors['ours'].mean():.1f} points, SciPy "
        f"{errors['scipy'].mean():.1f}. Worst row: {table['worse'].max():.1f} points worse. Median width "
        f"ratio: {table['width'].median():.2f}\n"
    )


def grid() -> None:
    study(GRID)


def outside() -> None:
    study(OUTSIDE)


def rejections(shape: str, sizes: tuple[int, int], spread: float) -> dict:
    warnings.simplefilter("ignore")
    found = []
    for rng in np.random.default_rng([*sizes, *shape.encode()]).spawn(SAMPLES):
        samples = (spread * standard(shape, sizes[0], rng), standard(shape, sizes[1], rng))
        theirs = stats.permutation_test(
            samples, lambda a, b, axis: b.mean(axis) - a.mean(axis), n_resamples=999, rng=rng
        )
        ours = (
            test(samples, n_resamples=999, rng=rng, workers=1)
            for test in (br.permutation_test, br.bootstrap_test)
        )
        found.append([result.pvalue <= 0.05 for result in (*ours, theirs)])
    rates = dict(zip(["permutation", "bootstrap", "scipy"], 100 * np.mean(found, axis=0), strict=True))
    return {"data": shape, "sizes": sizes, "SD ratio": spread} | rates


def tests() -> None:
    cases = [
        (shape, *case)
        for shape in FOUR
        for case in (((8, 8), 1), ((10, 40), 1), ((10, 40), 3), ((40, 10), 3))
    ]
    table = pd.DataFrame(Parallel(-1)(delayed(rejections)(*case) for case in cases))
    print(f"Percent rejected at 5%, with equal means\n{table.round(1).to_string(index=False)}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["grid", "outside", "tests"]:
        globals()[part]()
