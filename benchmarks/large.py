"""Millions of rows, and the AUC, beside what a user would otherwise run.

    python -m benchmarks.large

A time is the whole call with its interval, under default settings. The yardstick for two groups is one pandas
``groupby`` for the mean and variance. Memory is the most that the call allocates, over the columns' size.
"""

import subprocess
import sys
import tracemalloc
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

import bayesresample as br
from benchmarks import peers
from benchmarks.timing import best_seconds

_RAPIDSTATS = """
import sys, time, numpy as np, rapidstats
rng = np.random.default_rng(0)
y = rng.random(n := int(sys.argv[1])) < 0.3
score = y + rng.normal(size=n)
rapidstats.Bootstrap(iterations=9).roc_auc(y, score)
start = time.perf_counter()
rapidstats.Bootstrap(iterations=999).roc_auc(y, score)
print(time.perf_counter() - start)
"""


def experiment(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    user = rng.integers(n // 5, size=n)
    columns = {
        "arm": user % 2,
        "user": user,
        "hit": rng.binomial(1, 0.03, n),
        "views": 1.0 + rng.poisson(3, n),
    }
    return pd.DataFrame(columns | {"spend": rng.lognormal(size=n), "x": rng.normal(size=n)})


def jobs(table: pd.DataFrame) -> dict:
    """Each with the columns that it uses and its limit, in groupbys."""

    def bootstrap(statistic, value, **design):
        return lambda: br.bootstrap(table, statistic, value=value, group="arm", **design, rng=1).interval()

    spend = {"value": "spend", "group": "arm", "rng": 1}
    return {
        "A proportion": (bootstrap("mean", "hit"), 2, 25),
        "A mean": (bootstrap("mean", "spend"), 2, 25),
        "A median": (bootstrap("median", "spend"), 2, 25),
        "A clustered ratio": (bootstrap("ratio", ["views", "spend"], cluster="user"), 4, 25),
        "The default test": (lambda: br.permutation_test(table, **spend), 2, 100),
        "compare": (lambda: br.compare(table, **spend), 2, 100),
        "compare of medians": (lambda: br.compare(table, "median", **spend), 2, 100),
    }


def least_squares(table: pd.DataFrame):
    return lambda: br.regression("spend ~ arm + x + views", table, rng=1).summary()


def verdict(found: float, most: float) -> str:
    return f"{found:5.1f} (at most {most})" + " MISSED" * (found > most)


def two_million() -> dict[str, float]:
    table, seconds = experiment(2_000_000), {}
    yardstick = best_seconds(lambda: table.groupby("arm")["spend"].agg(["mean", "var"]))
    print(f"2 million rows, where the groupby takes {1000 * yardstick:.0f} ms")
    for name, (work, _, most) in jobs(table).items():
        seconds[name] = best_seconds(work)
        print(f"  {name:20}{seconds[name]:6.2f} s; groupbys: {verdict(seconds[name] / yardstick, most)}")
    theirs = best_seconds(
        lambda: (
            sm.OLS(table["spend"], sm.add_constant(table[["arm", "x", "views"]]))
            .fit(cov_type="HC1")
            .conf_int()
        )
    )
    ours = seconds["Least squares"] = best_seconds(least_squares(table))
    print(f"  {'Least squares':20}{ours:6.2f} s; statsmodels' fits with HC1: {verdict(ours / theirs, 2)}")
    return seconds


def other_reports() -> None:
    """These have no target of their own."""
    table = experiment(2_000_000)
    reports = {
        "a logistic formula": lambda: br.compare(table, "hit ~ arm + x + views", rng=1),
        "a correlation": lambda: br.compare(table, "correlation", value=["views", "spend"], rng=1),
        "clustered medians": lambda: br.compare(
            table, "median", value="spend", group="arm", cluster="user", rng=1
        ),
    }
    for name, work in reports.items():
        print(f"  compare of {name:20}{best_seconds(work):6.2f} s")


def twenty_million(before: dict[str, float]) -> None:
    table = experiment(20_000_000)
    print("20 million rows")
    for name, (work, columns, _) in (jobs(table) | {"Least squares": (least_squares(table), 4, 0)}).items():
        growth = (seconds := best_seconds(work, 0.1)) / before[name]
        tracemalloc.start()
        work()
        memory = tracemalloc.get_traced_memory()[1] / (8 * columns * len(table))
        tracemalloc.stop()
        print(f"  {name:20}{seconds:6.2f} s, {growth:4.1f} times as long; memory: {verdict(memory, 4)}")


def area_under_curve(n: int) -> None:
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.3
    score = y + rng.normal(size=n)
    ours = best_seconds(
        lambda: br.bootstrap((y, score), "auc", paired=True, n_resamples=999, rng=1).interval()
    )

    def loop() -> list[float]:
        return [roc_auc_score(y[rows], score[rows]) for rows in rng.integers(n, size=(20, n))]

    code = 'ci.auc(roc(data$y, data$s, quiet = TRUE), method = "bootstrap", boot.n = 20, progress = "none")'
    theirs = {
        "scikit-learn": (999 / 20 * best_seconds(loop), 50),
        "pROC": (peers.r("library(pROC)", code, 999 / 20, y=y * 1, s=score)(), 10),
    }
    # rapidstats can die without a message, so it runs in a process of its own.
    ran = find_spec("rapidstats") and subprocess.run(
        [sys.executable, "-c", _RAPIDSTATS, str(n)], capture_output=True
    )
    if ran and ran.stdout:
        theirs["rapidstats"] = (float(ran.stdout), 10)
    ratios = (
        f"{name} {own / ours:.0f}x" + " MISSED" * (own / ours < least)
        for name, (own, least) in theirs.items()
    )
    print(f"AUC of {n:,} rows, 999 resamples: {1000 * ours:.1f} ms; {', '.join(ratios)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    before = two_million()
    other_reports()
    twenty_million(before)
    area_under_curve(1000)
    area_under_curve(100_000)
