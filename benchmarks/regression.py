"""Regression and cross-validation beside statsmodels, R's boot and scikit-learn.

    python -m benchmarks.regression [bootstraps] [validation]

Our time is the whole call for 2,000 resamples, with the default interval and BCa. The
peers only refit, on arrays that are ready; they run fewer resamples, and their time is scaled up.
"""

import sys
import warnings

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import special
from sklearn import linear_model, model_selection

import bayesresample as br
from benchmarks.peers import r_seconds, report
from benchmarks.timing import best_seconds

B = 2000
rng = np.random.default_rng(0)


def simulated(family: str, n: int, p: int) -> tuple[str, pd.DataFrame]:
    """Correlated predictors. The counts are overdispersed, as the Galapagos ones are."""
    table = pd.DataFrame(rng.normal(size=(n, p - 1)) + rng.normal(size=(n, 1))).add_prefix("x")
    eta = table.to_numpy() @ rng.normal(0, 0.5 / p**0.5, p - 1)
    draw = {
        "gaussian": lambda: rng.normal(eta),
        "binomial": lambda: rng.binomial(1, special.expit(eta - 1)),
        "poisson": lambda: rng.poisson(np.exp(4 + eta) * rng.gamma(6, 1 / 6, n)),
    }
    return "y ~ " + " + ".join(table), table.assign(y=draw[family]())


def bootstrap_job(family: str, n: int, p: int, count: int, goal: int) -> None:
    formula, table = simulated(family, n, p)
    x, y = sm.add_constant(table.drop(columns="y").to_numpy()), table["y"].to_numpy()
    model = {"gaussian": sm.OLS, "binomial": sm.Logit, "poisson": sm.Poisson}[family]

    def loop() -> None:
        for rows in rng.integers(n, size=(count, n)):
            model(y[rows], x[rows]).fit(**({} if family == "gaussian" else {"disp": 0}))

    refit = ".lm.fit(x[i, ], y[i])" if family == "gaussian" else f"glm.fit(x[i, ], y[i], family = {family}())"
    setup = 'library(boot); y <- data$y; x <- cbind(1, as.matrix(data[names(data) != "y"]))'
    in_r = r_seconds(setup, f"boot(y, function(y, i) {refit}$coefficients, {count})", **table)

    def ours(workers: int | None) -> None:
        fit = br.regression(formula, table, family=family, n_resamples=B, workers=workers)
        fit.interval(), fit.interval("bca")

    peers = {"statsmodels": best_seconds(loop) * B / count, "boot": in_r * B / count}
    report(f"{family}, {n:,} by {p}", ours, peers, goal)


def bootstraps() -> None:
    bootstrap_job("poisson", 30, 7, 2000, 50)
    bootstrap_job("binomial", 10_000, 3, 100, 15)
    bootstrap_job("gaussian", 100_000, 20, 30, 10)


def validation_job(family: str, n: int, p: int) -> None:
    formula, table = simulated(family, n, p)
    model = (
        linear_model.LinearRegression() if family == "gaussian" else linear_model.LogisticRegression(C=np.inf)
    )
    x, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
    peer = best_seconds(lambda: model_selection.cross_val_score(model, x, y, cv=10))
    report(
        f"10-fold {family}, {n:,} by {p}",
        lambda w: br.cross_validate(formula, table, workers=w).score,
        {"scikit-learn": peer},
        5,
    )


def validation() -> None:
    for family in ("gaussian", "binomial"):
        for n, p in ((200, 4), (10_000, 10), (100_000, 20)):
            validation_job(family, n, p)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["bootstraps", "validation"]:
        globals()[part]()
