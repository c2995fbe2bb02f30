"""The bias and the variance cost of each way to rebalance.

    python -m benchmarks.rebalancing

Each of 1,000 simulated studies has 2,000 rows whose log odds are -2 + x1 + x2. The variance is given as
a multiple of that of the fit to all rows.
"""

import warnings

import numpy as np
import pandas as pd

import bayesresample as br

TRUTH = np.array([-2, 1, 1])
CHOICES = {
    "all rows": None,
    "under, on y": {"correct": False},
    "under, on y, corrected": "under",
    "over, on y": {"method": "over", "correct": False},
    "over, on y, corrected": "over",
    "under, on x1 > 0.5": "x1 > 0.5",
    "over, on x1 > 0.5": {"by": "x1 > 0.5", "method": "over"},
}


def study(simulations: int = 1000) -> pd.DataFrame:
    tables = [br.datasets.simulate_imbalanced(2000, rng=seed) for seed in range(simulations)]
    options = {"family": "binomial", "n_resamples": 2}
    estimates = {
        name: np.array(
            [
                br.regression("y ~ x1 + x2", t, rebalance=how, **options, rng=k).estimate
                for k, t in enumerate(tables)
            ]
        )
        for name, how in CHOICES.items()
    }
    rows = {
        name: [*(e.mean(axis=0) - TRUTH), *(e.var(axis=0) / estimates["all rows"].var(axis=0))]
        for name, e in estimates.items()
    }
    return pd.DataFrame(rows, pd.MultiIndex.from_product([["bias", "variance"], ["Intercept", "x1", "x2"]])).T


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.DegenerateWarning)
    print(study().round(2))
