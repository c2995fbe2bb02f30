"""How often 95% intervals of means and effects hold the population's value.

    python -m benchmarks.coverage_effects [repetitions]

Each study has two arms and a normal covariate whose slope differs between them, and fits the true model. The
case bootstrap has 999 resamples. "fixed" keeps the rows that are averaged over as they are. "together" is how
often the simultaneous intervals of both arms' means, at three values of the covariate, all hold.
"""

import sys
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd

import bayesresample as br
from bayesresample.models.families import FAMILIES

AT = [-1, 0, 1]
QUESTIONS = {
    "mean": lambda fit, **more: fit.means("arm", **more),
    "difference": lambda fit, **more: fit.effects("arm", **more),
    "ratio": lambda fit, **more: fit.effects("arm", scale="ratio", **more),
    "slope": lambda fit, **more: fit.effects("x", **more),
}
# The intercept, the arm, the slope and its change in the second arm.
TRUTHS = {"gaussian": (10, 1, 1, 1), "binomial": (-0.5, 0.7, 1, 0.5), "poisson": (0.7, 0.3, 0.4, 0.2)}


def expected(family: str, arm, x) -> np.ndarray:
    a, b, c, d = TRUTHS[family]
    return FAMILIES[family].inverse_link(a + b * arm + (c + d * arm) * np.asarray(x, float))


def true_values(family: str) -> dict[str, np.ndarray]:
    x, weights = np.polynomial.hermite_e.hermegauss(60)
    first, second = (np.average(expected(family, arm, x), weights=weights) for arm in (0, 1))
    rises = sum(expected(family, arm, x + 1e-5) - expected(family, arm, x - 1e-5) for arm in (0, 1))
    return {
        "mean": second,
        "difference": second - first,
        "ratio": second / first,
        "slope": np.average(rises, weights=weights) / 4e-5,
        "together": np.array([expected(family, arm, value) for value in AT for arm in (0, 1)]),
    }


def study(family: str, n: int, seed: int) -> dict[tuple[str, str], bool]:
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"arm": rng.permutation(n) % 2, "x": rng.normal(size=n)})
    rows["y"] = FAMILIES[family].simulate(expected(family, rows["arm"], rows["x"]), np.ones(n), 1, rng)
    truths, held = true_values(family), {}
    for method in ("case", "jackknife", "bayesian_bootstrap"):
        try:
            fit = br.regression(
                "y ~ arm * x", rows, family=family, method=method, n_resamples=999, draws=1000, rng=seed
            )
        except br.InputError:  # The data, or the data less one row, are separated.
            continue
        for name, question in QUESTIONS.items():
            result = question(fit)
            intervals = {method: result.interval()}
            if method == "case":
                intervals |= {own: result.interval(own, expand=True) for own in ("percentile", "bc", "bca")}
                intervals["case, fixed"] = question(fit, fixed_rows=True).interval()
            for how, (low, high) in intervals.items():
                held[name, how] = low.iloc[-1] <= truths[name] <= high.iloc[-1]
        low, high = fit.means("arm", at={"x": AT}).interval(simultaneous=True)
        held["together", method] = ((low <= truths["together"]) & (truths["together"] <= high)).all()
    return held


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repetitions = int(sys.argv[1]) if sys.argv[1:] else 1000
    for family, n in (
        ("gaussian", 30),
        ("gaussian", 200),
        ("binomial", 60),
        ("poisson", 60),
    ):
        outcomes = defaultdict(list)
        for seed in range(repetitions):
            for key, is_held in study(family, n, seed).items():
                outcomes[key].append(is_held)
        shares = pd.Series({key: 100 * np.mean(own) for key, own in outcomes.items()}).unstack(sort=False)
        counts = sorted({len(own) for own in outcomes.values()})
        print(f"\n{family}, {n} rows, {counts} studies\n{shares.round(1).to_string(na_rep='')}", flush=True)
