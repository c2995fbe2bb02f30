"""Means and effects beside marginaleffects and emmeans, from the data to a table of intervals.

    python -m benchmarks.effects [word ...]

Ours has 9,999 resamples. "The same bootstrap" refits with statsmodels and averages with marginaleffects, for
a few resamples, scaled up. The delta method, which both peers use by default, resamples nothing, so its ratio
has no target. emmeans averages over rows only for a linear model, where that is a prediction at their means.
marginaleffects 0.6 needs ``polars<2``, so run this in an environment of its own.
"""

from collections.abc import Iterator

import marginaleffects
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import bayesresample as br
from benchmarks.peers import Job, python, r, run

RIGHT = "arm * x + sex + z"
_FEW = 2


def trial(n: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"arm": rng.choice(list("abc"), n), "sex": rng.choice(list("fm"), n)}, dtype="category"
    )
    rows = rows.assign(x=rng.normal(size=n), z=rng.uniform(size=n))
    eta = 0.8 * rows["x"] + (rows["arm"] == "b") * (0.7 + 0.5 * rows["x"])
    return rows.assign(y=eta + rng.normal(size=n), sick=(rng.logistic(size=n) < eta).astype(int))


def jobs(n: int) -> Iterator[Job]:
    rows = trial(n)
    questions = {
        "Means": (
            lambda fit: fit.means("arm"),
            lambda fit, **more: marginaleffects.predictions(
                fit, variables={"arm": list("abc")}, by="arm", **more
            ),
        ),
        "Effects by group": (
            lambda fit: fit.effects("arm", by="sex"),
            lambda fit, **more: marginaleffects.avg_comparisons(fit, variables="arm", by="sex", **more),
        ),
        "Average slope": (
            lambda fit: fit.effects("x"),
            lambda fit, **more: marginaleffects.avg_slopes(fit, variables="x", **more),
        ),
    }
    for outcome, family in (("y", "gaussian"), ("sick", "binomial")):
        formula = f"{outcome} ~ {RIGHT}"

        def their_fit(table, formula=formula, family=family):
            model = (
                smf.ols(formula, table)
                if family == "gaussian"
                else smf.glm(formula, table, family=sm.families.Binomial())
            )
            return model.fit()

        for name, (ask, theirs) in questions.items():

            def ours(ask=ask, formula=formula, family=family):
                return ask(br.regression(formula, rows, family=family, rng=1)).summary()

            def resampled(theirs=theirs, fit=their_fit):
                return [
                    theirs(fit(rows.sample(frac=1, replace=True, ignore_index=True)), vcov=False)
                    for _ in range(_FEW)
                ]

            yield Job(
                f"{name}, {family}, the same bootstrap",
                ours,
                {"marginaleffects": python(resampled, 9999 / _FEW)},
            )
            peers = {"marginaleffects": python(lambda theirs=theirs, fit=their_fit: theirs(fit(rows)))}
            if (name, family) == ("Means", "gaussian"):
                grid = '"arm", weights = "proportional", data = data'
                code = f"suppressMessages(confint(emmeans(lm({formula}, data), {grid})))"
                peers["emmeans"] = r("library(emmeans)", code, **rows)
            yield Job(f"{name}, {family}, against the delta method", ours, peers, target=0)


if __name__ == "__main__":
    run(jobs, (1000, 100_000))
