"""Coverage of a regression's default 95% interval, beside the studentized, BCa and model-based ones.

    python -m benchmarks.coverage_regression

Each row has 500 samples with 999 resamples of cases or clusters, so a coverage near 95% has a standard
error of 1 point. It is of the slope of x, the intercept, and the linear predictor 2 SDs above the mean of
x. The model-based interval is Wald's. Samples that show separation are skipped.
"""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import bayesresample as br
from benchmarks.coverage import standard

SAMPLES, INTERCEPT, SLOPE = 500, 0.5, 0.4


class Setting(NamedTuple):
    family: str
    n: int
    x: str
    noise: str = "normal"
    uneven: bool = False
    clusters: int = 0


SETTINGS = [
    Setting("gaussian", 20, "normal"),
    Setting("gaussian", 20, "normal", "skewed"),
    Setting("gaussian", 30, "normal", uneven=True),
    Setting("gaussian", 30, "skewed", uneven=True),
    Setting("gaussian", 200, "skewed", uneven=True),
    Setting("gaussian", 60, "normal", clusters=12),
    Setting("poisson", 30, "normal"),
    Setting("poisson", 60, "gamma"),
    Setting("binomial", 60, "normal"),
    Setting("binomial", 150, "gamma"),
]


def simulate(setting: Setting, rng: np.random.Generator) -> pd.DataFrame:
    """With two predictors that do nothing. Counts are overdispersed."""
    n, units = setting.n, setting.clusters or setting.n
    unit = np.arange(n) % units
    x = standard(setting.x, units, rng)[unit]
    eta = INTERCEPT + SLOPE * x
    outcomes = {
        "gaussian": eta + (0.5 + setting.uneven * np.abs(x)) * standard(setting.noise, units, rng)[unit],
        "poisson": rng.poisson(np.exp(np.minimum(eta, 20)) * rng.gamma(2, 0.5, n)),
        "binomial": rng.binomial(1, special.expit(eta)),
    }
    return pd.DataFrame(
        {"y": outcomes[setting.family], "x": x, "u": rng.normal(size=n), "v": rng.normal(size=n), "id": unit}
    )


def coverage(setting: Setting) -> pd.Series:
    warnings.simplefilter("ignore")
    found, truth = [], {"slope": SLOPE, "intercept": INTERCEPT, "edge": INTERCEPT + 2 * SLOPE}
    for rng in np.random.default_rng(list(repr(setting).encode())).spawn(SAMPLES):
        options = {
            "cluster": "id" if setting.clusters else None,
            "n_resamples": 999,
            "rng": rng,
            "workers": 1,
        }
        try:
            fit = br.regression("y ~ x + u + v", simulate(setting, rng), family=setting.family, **options)
        except br.InputError:
            continue
        covered = {("slope", "model"): abs(fit.estimate["x"] - SLOPE) <= 1.96 * fit.model_se["x"]}
        for name, weights in (
            ("slope", {"x": 1}),
            ("intercept", {"Intercept": 1}),
            ("edge", {"Intercept": 1, "x": 2}),
        ):
            result = fit.derive(weights)
            for method in ("auto", "studentized", "bca"):
                low, high = result.interval(method)
                covered[name, method] = low <= truth[name] <= high
        found.append(pd.Series(covered))
    return 100 * pd.DataFrame(found).mean()


if __name__ == "__main__":
    table = pd.DataFrame(Parallel(-1)(map(delayed(coverage), SETTINGS)))
    print(pd.concat([pd.DataFrame(SETTINGS), table], axis=1).round(1).to_string(index=False))
    print(f"Mean distance from 95%\n{(table - 95).abs().mean().round(1).to_string()}")
