"""Regression, cross-validation and rebalancing beside statsmodels, scikit-learn and R.

    python -m benchmarks.regression [word ...]

A size is rows by terms. Our time is the whole call for 2,000 resamples with the default interval, and in
the first table BCa too. The peers only refit, on arrays that are ready; they run fewer resamples, and their
time is scaled up. For a posterior, MCMCpack's time is scaled to the smallest ESS that ours reaches.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import statsmodels.api as sm
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import special
from sklearn import linear_model, model_selection

import bayesresample as br
from benchmarks.peers import Job, Peer, python, r, run

B = 2000
MATRICES = 'library(boot); y <- data$y; x <- cbind(1, as.matrix(data[names(data) != "y"]))'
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


def case_job(family: str, n: int, p: int, target: float = 2) -> Job:
    formula, table = simulated(family, n, p)
    x, y = sm.add_constant(table.drop(columns="y").to_numpy()), table["y"].to_numpy()
    model = {"gaussian": sm.OLS, "binomial": sm.Logit, "poisson": sm.Poisson}[family]
    count = int(np.clip(10**6 // n, 30, 500))

    def loop() -> None:
        for rows in rng.integers(n, size=(count, n)):
            model(y[rows], x[rows]).fit(**({} if family == "gaussian" else {"disp": 0}))

    def ours() -> None:
        fit = br.regression(formula, table, family=family, n_resamples=B)
        fit.interval(), fit.interval("bca")

    refit = ".lm.fit(x[i, ], y[i])" if family == "gaussian" else f"glm.fit(x[i, ], y[i], family = {family}())"
    in_r = r(MATRICES, f"boot(y, function(y, i) {refit}$coefficients, {count})", B / count, **table)
    return Job(f"Cases, {family}", ours, {"statsmodels": python(loop, B / count), "boot": in_r}, target)


def cases(size: str) -> Iterator[Job]:
    k = ("small", "usual", "large").index(size)
    yield case_job("gaussian", *[(50, 3), (10_000, 10), (100_000, 20, 10)][k])
    yield case_job("binomial", *[(100, 3), (1000, 3), (10_000, 3, 15)][k])
    yield case_job("poisson", *[(30, 7, 50), (1000, 7), (10_000, 7)][k])


def methods(size: tuple[int, int]) -> Iterator[Job]:
    formula, table = simulated("gaussian", *size)
    count = 2000 if size[0] <= 1000 else 200

    def ours(method: str, data: pd.DataFrame = table, **options):
        return lambda: br.regression(formula, data, method=method, **options).interval()

    def sandwich(
        kind: str, more: str = "", scale: float = B / count, data: pd.DataFrame = table
    ) -> dict[str, Peer]:
        code = f'vcovBS(fit, R = {count}, type = "{kind}"{more})'
        return {"sandwich": r(f"library(sandwich); fit <- lm({formula}, data)", code, scale, **data)}

    yield Job("Residuals", ours("residual", n_resamples=B), sandwich("residual", ", qrjoint = TRUE"))
    yield Job("Wild", ours("wild", n_resamples=B), sandwich("wild", ", qrjoint = TRUE"))
    grouped = table.assign(id=np.arange(size[0]) // 5)
    yield Job(
        "Clusters of 5",
        ours("case", grouped, cluster="id", n_resamples=B),
        sandwich("xy", ", cluster = data$id", data=grouped),
    )
    code = f"for (k in 1:{count}) lm.wfit(x, y, rexp(length(y)))"
    yield Job(
        "Bayesian bootstrap",
        ours("bayesian_bootstrap", draws=B),
        {"lm.wfit": r(MATRICES, code, B / count, **table)},
    )
    peer = python(lambda: sm.formula.ols(formula, table).fit(cov_type="HC3").conf_int())
    yield Job("Jackknife", ours("jackknife"), {"statsmodels' HC3": peer})
    counts = simulated("poisson", *size)[1]
    code = (
        "m <- glm.fit(x, y, family = poisson())$fitted; for (k in 1:100) glm.fit(x, rpois(length(y), "
        "m), family = poisson())"
    )
    yield Job(
        "Parametric, poisson",
        ours("parametric", counts, family="poisson", n_resamples=B),
        {"glm.fit": r(MATRICES, code, B / 100, **counts)},
    )


def posteriors(size: tuple[int, int]) -> Iterator[Job]:
    for family, function in (
        ("gaussian", "MCMCregress"),
        ("binomial", "MCMClogit"),
        ("poisson", "MCMCpoisson"),
    ):
        formula, table = simulated(family, *size)

        def ours(formula=formula, table=table, family=family):
            return br.regression(formula, table, family=family, method="posterior")

        def peer(
            ours=ours, call=f"{function}({formula}, data, burnin = 100, mcmc = 4000)", table=table
        ) -> float:
            ess = ours().diagnostics["ess_bulk"].min()
            return ess * r("library(MCMCpack)", call, per=f"min(effectiveSize({call}))", **table)()

        yield Job(f"Posterior, {family}", lambda ours=ours: ours().interval(), {"MCMCpack": peer})


def validation(size: tuple[int, int]) -> Iterator[Job]:
    for family, model in (
        ("gaussian", linear_model.LinearRegression()),
        ("binomial", linear_model.LogisticRegression(C=np.inf)),
    ):
        formula, table = simulated(family, *size)
        x, y = table.drop(columns="y").to_numpy(), table["y"].to_numpy()
        peer = python(lambda model=model, x=x, y=y: model_selection.cross_val_score(model, x, y, cv=10))
        yield Job(
            f"Ten folds, {family}",
            lambda f=formula, t=table: br.cross_validate(f, t).score,
            {"scikit-learn": peer},
            5,
        )
    for method, theirs in (("under", RandomUnderSampler), ("over", RandomOverSampler)):
        peer = python(lambda theirs=theirs: theirs().fit_resample(table, table["y"]))
        yield Job(
            f"Rebalance, {method}",
            lambda m=method: br.rebalance(table, by="y", method=m).data,
            {"imbalanced-learn": peer},
        )


if __name__ == "__main__":
    run(cases, ("small", "usual", "large"))
    run(methods, ((50, 3), (1000, 6), (10_000, 10)))
    run(posteriors, ((50, 3), (1000, 6), (10_000, 10)))
    run(validation, ((200, 4), (10_000, 10), (100_000, 20)))
