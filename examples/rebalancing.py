"""Balancing on the outcome moves the intercept, whose true value is -2. Balancing on a predictor does not."""

import bayesresample as br

rows = br.datasets.simulate_imbalanced(rng=1)
options = {"family": "binomial", "n_resamples": 999, "rng": 1}

for by in ("y", "x1 > 0.5"):
    balanced = br.rebalance(rows, by=by, rng=1)
    intercept = br.regression("y ~ x1 + x2", balanced.data, **options).estimate["Intercept"]
    print(f"By {by}: intercept {intercept:.2f}, and {intercept - balanced.offset:.2f} less the offset")

corrected = br.regression("y ~ x1 + x2", rows, rebalance="under", **options)
print(corrected)
corrected.plot("intervals").savefig("rebalancing.png")
