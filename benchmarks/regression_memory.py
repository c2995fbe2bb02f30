"""The peak memory of the largest regressions that are allowed, with their table. The target is 8 GB.

python -m benchmarks.regression_memory [share] [word ...]

A share below 1 runs that share of the rows, and scales up what they need. Words pick the jobs.
"""

import sys

from bayesresample.models.formulas.limits import most_rows
from benchmarks.timing import in_new_process

JOB = """
import warnings
import numpy as np, pandas as pd
import bayesresample as br

warnings.simplefilter("ignore")

def run(n):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=({numbers}, n)).T, copy=False).add_prefix("x")
    table["y"], table["id"] = rng.integers(2, size=n), rng.integers(8, size=n)
    br.regression({formula!r}, table, rng=1, **{options!r}).summary()

run(3000)
print([line.split()[1] for line in open("/proc/self/status") if line.startswith("VmRSS")][0])
run({rows})
"""
FEW = {"n_resamples": 4}
METHODS = {
    "case": FEW,
    "case binomial": FEW | {"family": "binomial"},
    "case clusters": FEW | {"cluster": "id"},
    "case strata": FEW | {"strata": "id"},
    "wild": FEW | {"method": "wild"},
    "residual": FEW | {"method": "residual"},
    "parametric": FEW | {"method": "parametric", "family": "poisson"},
    "jackknife": {"method": "jackknife"},
    "bayesian_bootstrap": {"method": "bayesian_bootstrap", "draws": 4},
    "posterior": {"method": "posterior", "draws": 100},
}
# Columns, the table's columns of numbers, and the terms.
SHAPES = [(4, 3, ". - id"), (20, 19, ". - id")]
CURVES = [(20, 1, f"{curve}(x0, df=19)") for curve in ("bs", "ns", "cr")] + [(20, 1, "poly(x0, 19)")]

if __name__ == "__main__":
    share, words = float(sys.argv[1]) if sys.argv[1:] else 1.0, sys.argv[2:]
    jobs = [(method, *shape) for shape in SHAPES for method in METHODS]
    jobs += [("case", *shape) for shape in [*CURVES, (500, 499, ". - id")]]
    for method, columns, numbers, terms in jobs:
        name = f"{method}, {most_rows(columns):,} rows, {columns} columns of y ~ {terms}"
        if all(word in name for word in words):
            rows = int(share * most_rows(columns))
            code = JOB.format(numbers=numbers, formula=f"y ~ {terms}", options=METHODS[method], rows=rows)
            seconds, peak, idle = in_new_process(code)
            gigabytes = (int(idle) / 1024 + (peak - int(idle) / 1024) / share) / 1024
            print(f"{name}: {gigabytes:.1f} GB, in {seconds:.0f} s{' MISSED' * (gigabytes > 8)}", flush=True)
