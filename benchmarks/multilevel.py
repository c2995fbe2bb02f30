"""The speed of multilevel regression beside bambi with nutpie, rstanarm and lme4.

    python -m benchmarks.multilevel [word ...]

Efficiency is the smallest bulk ESS, over the terms, the scales and every level's effects, per CPU second.
Each package uses its own default priors and 4 chains of 1,000 draws. Imports and the ESS itself are not
timed. Our figure is of the whole call once its kernels are cached, and is the median of five seeds. nutpie's
is the better of two runs. `multilevel_peers` says what the peers need.

InstEval and the nested rows run in a new process on one core, from the call to the verdict on convergence.
"""

import json
import warnings

import numpy as np
from arviz_stats.base import array_stats

import bayesresample as br
from benchmarks import multilevel_peers as peers
from benchmarks.peers import verdict, wanted
from benchmarks.timing import cpu_seconds, in_new_process

_TIMED = """
import json, time, numpy as np, pandas as pd, bayesresample as br
from benchmarks.multilevel_peers import CASES
{setup}
start = time.process_time()
fit = br.regression(formula, table, family=family, rng=1, workers=1)
print(json.dumps([fit.converged, fit.diagnostics["ess_bulk"].min(), time.process_time() - start]))
"""
_NESTED = """
rng, rows = np.random.default_rng(0), np.arange({n})
table = pd.DataFrame(dict(x=rng.normal(size={n}), room=rows // 25, school=rows // 500))
eta = table.x / 2 + sum(rng.normal(0, 0.5, {n})[table[name]] for name in ("room", "school"))
formula, family = "y ~ x + (1 | school) + (1 | room)", "{family}"
table["y"] = eta + rng.normal(size={n}) if family == "gaussian" else 1 * (eta > rng.logistic(size={n}))
"""


def smallest_ess(fit) -> float:
    draws = fit.to_tree()["posterior"].data_vars.values()
    return min(np.min(array_stats.ess(own.to_numpy(), chain_axis=0, draw_axis=1)) for own in draws)


def efficiency(name: str) -> None:
    case, rates = peers.CASES[name], []
    table = case.table()
    for seed in range(6):
        seconds, fit = cpu_seconds(
            lambda s=seed: br.regression(case.formula, table, family=case.family, rng=s)
        )
        rates.append(smallest_ess(fit) / seconds)
    ours, stan, runs = np.median(rates[1:]), peers.rstanarm(case), [peers.bambi(case, k) for k in (1, 2)]
    bambi, sampling = (max(run["ess"] / run[key] for run in runs) for key in ("seconds", "sampling_seconds"))
    rstanarm, target = stan["ess"] / stan["seconds"], 5 if case.family == "gaussian" else 2
    print(
        f"multilevel {name}: {ours:,.0f} ESS/s; whole call {verdict(ours / max(bambi, rstanarm), 20)} "
        f"[bambi {bambi:,.0f}, rstanarm {rstanarm:,.0f}]; sampling alone {verdict(ours / sampling, target)} "
        f"[nutpie {sampling:,.0f}]",
        flush=True,
    )


def stan_engine(name: str) -> None:
    """The second run, as the first may compile."""
    case = peers.CASES[name]
    table = case.table()
    for _ in range(2):
        seconds, fit = cpu_seconds(
            lambda: br.regression(case.formula, table, family=case.family, engine="stan", rng=1)
        )
    print(f"multilevel engines, {name} by Stan: {smallest_ess(fit) / seconds:,.0f} ESS/s", flush=True)


def timed(setup: str) -> tuple[bool, float, float, float]:
    """Whether it converged, its smallest ESS, its CPU seconds, and the process's peak megabytes."""
    _, megabytes, output = in_new_process(_TIMED.format(setup=setup))
    return *json.loads(output), megabytes


def crossed() -> None:
    case = 'case = CASES["InstEval"]; formula, family, table = case.formula, case.family, case.table()'
    converged, ess, seconds, megabytes = timed(case)
    lmer = peers.lme4(peers.CASES["InstEval"])["seconds"]
    is_met = converged and seconds <= 10 * lmer and megabytes <= 2048
    print(
        f"multilevel InstEval: {seconds:.1f} s, {seconds / lmer:.1f} times lmer's {lmer:.1f} s (at most 10); "
        f"{megabytes:,.0f} MB (at most 2,048); converged {converged}, ESS {ess:,.0f}"
        + " MISSED"
        * (not is_met),
        flush=True,
    )


def nested(family: str) -> None:
    """Ten times the rows may take up to 15 times as long, as they outgrow the processor's caches."""
    before = np.inf
    for n in (10**4, 10**5, 10**6):
        converged, ess, seconds, megabytes = timed(_NESTED.format(n=n, family=family))
        is_met = converged and seconds <= 15 * before
        print(
            f"multilevel nested {family}, {n:,}: {seconds:.1f} s, {1e6 * seconds / n:.0f} s a million; "
            f"{megabytes:,.0f} MB; converged {converged}, ESS {ess:,.0f}" + " MISSED" * (not is_met),
            flush=True,
        )
        before = seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.ModelWarning)
    for name in (
        "sleepstudy",
        "Penicillin",
        "Pastes",
        "Exam",
        "Contraception",
        "cbpp",
        "respiratory",
        "epil",
    ):
        if wanted(f"multilevel {name}"):
            efficiency(name)
    for name in ("sleepstudy", "cbpp") * wanted("multilevel engines"):
        stan_engine(name)
    if wanted("multilevel InstEval"):
        crossed()
    for family in ("gaussian", "binomial"):
        if wanted(f"multilevel nested {family}"):
            nested(family)
