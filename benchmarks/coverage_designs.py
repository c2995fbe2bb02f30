"""Coverage of every method's default 95% interval, under every design that it accepts.

    python -m benchmarks.coverage_designs [samples]

Each cell has the same 1,000 normal samples, so a coverage near 95% has a standard error of 0.7 points. A dash
is a design that the method refuses. Strata and clusters have effects as large as the noise. With groups or
pairs the statistic is the difference of means. Regressions estimate a slope, on a predictor that also varies
between clusters.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import bayesresample as br

ROW = np.arange(60)
DESIGNS = {
    "rows": {},
    "groups": {"group": ROW % 3 == 0},
    "pairs": {"group": ROW % 2, "pair": ROW // 2},
    "clusters": {"cluster": ROW // 3},
    "clusters in groups": {"group": ROW // 30, "cluster": ROW // 3},
    "groups in clusters": {"group": ROW % 2, "cluster": ROW // 4},
    **{f"strata of {size}": {"strata": ROW // size} for size in (2, 3, 4, 5)},
    "strata of 2 per group": {"group": ROW % 2, "strata": ROW // 4},
    "strata of 2 clusters": {"strata": ROW // 6, "cluster": ROW // 3},
    "strata of 3 pairs": {"group": ROW % 2, "pair": ROW // 2, "strata": ROW // 6},
}
SCHEMES = ("ordinary", "stratified", "balanced", "smoothed", "wild", "stationary")
REGRESSIONS = ("case", "jackknife", "bayesian_bootstrap", "wild", "residual", "parametric", "posterior")


def of_mean(method, table, design, rng, statistic="mean", **options):
    return method(table, statistic, value="y", **design, **options, rng=rng, workers=1).interval()


def of_slope(method, table, design, rng):
    if "group" in design:
        raise br.InputError("Groups belong in the formula.")
    options = {"n_resamples": 999, "draws": 500 if method == "posterior" else 1000, "workers": 1}
    return br.regression("y ~ x", table, method=method, **design, **options, rng=rng).interval().of("x")


BOOTSTRAP = partial(of_mean, br.bootstrap, n_resamples=999)
METHODS = {
    **{scheme: partial(BOOTSTRAP, scheme=scheme) for scheme in SCHEMES},
    "parametric": partial(BOOTSTRAP, scheme="parametric", distribution=stats.norm),
    "median": partial(BOOTSTRAP, statistic="median"),
    "function": partial(BOOTSTRAP, statistic=lambda x, axis: x.mean(axis)),
    "Bayesian": partial(of_mean, br.bayesian_bootstrap, draws=1000),
    "jackknife": partial(of_mean, br.jackknife),
    **{f"slope, {method}": partial(of_slope, method) for method in REGRESSIONS},
}


def sample(design: dict, rng: np.random.Generator) -> pd.DataFrame:
    """The mean, the median, their differences and the slope are all zero."""
    x, y = rng.normal(size=(2, len(ROW)))
    for role in design.keys() & {"cluster", "pair"}:
        x, y = (own + rng.normal(size=len(ROW))[design[role]] for own in (x, y))
    if "strata" in design:
        y += np.linspace(-1.7, 1.7, design["strata"].max() + 1)[design["strata"]]
    return pd.DataFrame({"x": x, "y": y})


def coverage(method: str, name: str, samples: int) -> float:
    warnings.simplefilter("ignore")
    covered = 0
    for rng in np.random.default_rng(list(name.encode())).spawn(samples):
        try:
            low, high = METHODS[method](sample(DESIGNS[name], rng), DESIGNS[name], rng)
        except br.InputError:
            return np.nan
        covered += low <= 0 <= high
    return 100 * covered / samples


if __name__ == "__main__":
    samples = int(sys.argv[1]) if sys.argv[1:] else 1000
    cells = Parallel(-1)(delayed(coverage)(method, name, samples) for method in METHODS for name in DESIGNS)
    table = pd.DataFrame(np.reshape(cells, (len(METHODS), -1)), list(METHODS), list(DESIGNS))
    print(table.round(1).to_csv(sep="|", na_rep="-"))
