"""Coverage of the default 95% interval for scores, for regressions in time order, and on large data.

    python -m benchmarks.coverage_more [scores] [time] [large]

Each row has 1,000 samples, so a coverage near 95% has a standard error of 0.7 points.
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import statsmodels.api as sm
from joblib import Parallel, delayed
from scipy import signal, special

import bayesresample as br

SAMPLES = 1000
Trial = Callable[..., dict[str, bool]]


def covers(interval, truth: float) -> bool:
    low, high = interval
    return bool(low <= truth <= high)


def options(rng: np.random.Generator) -> dict:
    return {"n_resamples": 1999, "rng": rng, "workers": 1}


def score(rng: np.random.Generator, name: str, n: int, gap: float) -> dict[str, bool]:
    """Scores are normal, and ``gap`` higher for the 40% who are positive. The cut is half way."""
    y = np.append([True, True, False, False], rng.random(n - 4) < 0.4)
    x = gap * y + rng.normal(size=n)
    area, right = special.ndtr(gap / 2**0.5), special.ndtr(gap / 2)
    data, truth = {
        "auc": ((y, x), area),
        "superiority": ((x[~y], x[y]), area),
        "accuracy": ((y, x > gap / 2), right),
        "f1": ((y, x > gap / 2), 0.8 * right / (0.8 * right + 1 - right)),
        "rmse": ((gap * y, x), 1),
    }[name]
    found = {
        "ours": covers(
            br.bootstrap(data, name, paired=name != "superiority", **options(rng)).interval(), truth
        )
    }
    if name in ("auc", "superiority"):
        wins = x[y, None] > x[~y]
        error = np.sqrt(sum(wins.mean(axis=k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1)))
        found["DeLong"] = abs(wins.mean() - area) <= 1.96 * error
    return found


def in_time(rng: np.random.Generator, scheme: str, n: int, rho: float, predictor: str) -> dict[str, bool]:
    """A slope under AR(1) errors. HAC is Newey and West's, with their usual number of lags."""
    x, y = signal.lfilter([1], [1, -rho], rng.normal(size=(2, n + 100)))[:, 100:]
    x = {"AR(1)": x, "trend": np.arange(n), "step": np.arange(n) >= n // 2}[predictor] * 1.0
    ours = (
        br.regression("y ~ x", pd.DataFrame({"x": x, "y": y}), scheme=scheme, **options(rng))
        .interval()
        .of("x")
    )
    lags = {"maxlags": int(4 * (n / 100) ** (2 / 9)), "use_correction": True}
    theirs = sm.OLS(y, sm.add_constant(x)).fit(cov_type="HAC", cov_kwds=lags, use_t=True).conf_int()[1]
    return {"ours": covers(ours, 0), "HAC": covers(theirs, 0)}


def large(rng: np.random.Generator, job: str) -> dict[str, bool]:
    """60,000 units, which is just past where shortcuts begin. Rare events number about 60."""
    n, run = 60_000, options(rng)
    noise, x, rare = rng.lognormal(0, 2, n), rng.normal(size=n), rng.random(n) < 0.001
    user = np.arange(n).repeat(1 + rng.poisson(0.5, n)) if "cluster" in job else None
    calls = {
        "heavy-tailed mean": lambda: (br.bootstrap(noise, "mean", **run), np.exp(2)),
        "heavy-tailed median": lambda: (br.bootstrap(noise, "median", **run), 1),
        "rare amounts": lambda: (br.bootstrap(rare * (5 + x), "mean", **run), 0.005),
        "rare events": lambda: (br.bootstrap(rare, "mean", **run), 0.001),
        "clustered mean": lambda: (
            br.bootstrap(np.sqrt(noise)[user], "mean", cluster=user, **run),
            np.exp(0.5),
        ),
        "slope, uneven noise": lambda: (
            br.regression("y ~ x", pd.DataFrame({"x": x, "y": x * rng.standard_t(5, n)}), **run).derive(
                {"x": 1}
            ),
            0,
        ),
        "logistic, rare events": lambda: (
            br.regression(
                "y ~ 1", pd.DataFrame({"y": rng.random(n) < 0.0015}), family="binomial", **run
            ).derive({"Intercept": 1}),
            special.logit(0.0015),
        ),
    }
    result, truth = calls[job]()
    return {"ours": covers(result.interval(), truth), "took a shortcut": result.shortcut is not None}


def rates(trial: Trial, row: tuple) -> dict:
    warnings.simplefilter("ignore")
    streams = np.random.default_rng(list(repr(row).encode())).spawn(SAMPLES)
    return dict(100 * pd.DataFrame([trial(rng, *row) for rng in streams]).mean())


STUDIES = {
    "scores": (
        score,
        [
            (name, n, gap)
            for name in ("auc", "superiority", "accuracy", "f1", "rmse")
            for n in (30, 200)
            for gap in (1, 2)
        ],
    ),
    "time": (
        in_time,
        [
            (scheme, n, rho, predictor)
            for scheme in ("stationary", "circular", "moving")
            for n in (60, 400)
            for rho in (0.3, 0.8)
            for predictor in ("AR(1)", "trend", "step")
        ],
    ),
    "large": (
        large,
        [
            (job,)
            for job in (
                *(
                    "heavy-tailed mean",
                    "heavy-tailed median",
                    "rare amounts",
                    "rare events",
                    "clustered mean",
                ),
                *("slope, uneven noise", "logistic, rare events"),
            )
        ],
    ),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        trial, rows = STUDIES[name]
        found = Parallel(-1)(delayed(rates)(trial, row) for row in rows)
        print(pd.DataFrame(found, pd.MultiIndex.from_tuples(rows)).round(1).to_string(), end="\n\n")
