"""A series of events beside bambi with nutpie, which fits the simpler y ~ C(time) * group + (1 | subject).

    python -m benchmarks.series_peers [peers] [linear]

Efficiency is the smallest bulk ESS per CPU second of the whole call. See multilevel_peers for BAMBI_PYTHON.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import bayesresample as br
from benchmarks.multilevel_peers import Case, bambi
from benchmarks.peers import verdict, wanted
from benchmarks.timing import cpu_seconds

# The package; the value, time, group and subject columns; the family.
TRIALS = {
    "epil": ("MASS", "y", "period", "trt", "subject", "negative_binomial"),
    "respiratory": ("HSAUR", "status", "month", "treatment", "subject", "binomial"),
    "ohio": ("geepack", "resp", "age", "smoke", "id", "binomial"),
}


def peers() -> None:
    for name, (package, value, time, group, subject, family) in TRIALS.items():
        case = Case(package, name, f"{value} ~ C({time}) * {group} + (1 | {subject})", family)
        call = partial(
            br.series, case.table(), time=time, value=value, group=group, subject=subject, family=family
        )
        call(draws=10, warmup=0)
        seconds, fit = cpu_seconds(partial(call, rng=1))
        ess, theirs = fit.diagnostics["ess_bulk"].min(), bambi(case)
        print(
            f"{name}: ESS {ess:.0f} in {seconds:.1f} s; bambi {theirs['ess']:.0f} in "
            f"{theirs['seconds']:.1f} s; {verdict(ess / seconds / (theirs['ess'] / theirs['seconds']), 5)}",
            flush=True,
        )


def linear() -> None:
    """The same number of sweeps at each size."""
    rng = np.random.default_rng(0)
    for n in (10, 100, 1000, 10_000):
        table = pd.DataFrame({"id": np.repeat(np.arange(n), 10), "time": np.tile(np.arange(10), n)})
        value = rng.binomial(1, special.expit(rng.normal(size=n)[table["id"]]))
        table = table.assign(group=table["id"] % 2, value=value)
        columns = {"time": "time", "value": "value", "group": "group", "subject": "id", "family": "binomial"}
        seconds, _ = cpu_seconds(partial(br.series, table, **columns, chains=1, draws=100, warmup=50))
        if n > 10:
            print(f"{len(table):,} rows: {seconds:.2f} s, {1e6 * seconds / len(table):.0f} µs a row")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (peers, linear):
        if wanted(f"series {part.__name__}"):
            part()
