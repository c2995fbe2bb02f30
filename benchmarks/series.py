"""The time-series engines beside the model as it is usually written in Stan.

    python -m benchmarks.series [efficiency] [whole] [long]

Efficiency is the smallest bulk ESS over the curves and scales, per CPU second of sampling with its
warm-up. All use flat priors and 4 chains of 1,000 draws. Each figure is the median over the seeds.
"""

import os
import sys
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd

import bayesresample as br
from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import executable
from bayesresample.core.diagnostics import diagnose
from bayesresample.timeseries import gibbs_engine, stan_engine
from bayesresample.timeseries.data import prepare
from bayesresample.timeseries.fit import DEFAULT_DRAWS, DEFAULT_WARMUP
from bayesresample.timeseries.model import Run, build_model
from bayesresample.timeseries.priors import SCALES, resolve_priors
from benchmarks.timing import best_seconds, cpu_seconds, in_new_process

BASELINE = Path(__file__).with_name("explicit_states.stan")
COLUMNS = {"time": "time", "value": "value", "group": "group"}


def baseline(table: pd.DataFrame, seed: int) -> tuple[list[np.ndarray], int]:
    data = {"T": table["time"].max()}
    for k, (_, rows) in enumerate(table.groupby("group")):
        data |= {f"N{k}": len(rows), f"t{k}": rows["time"].to_numpy(), f"y{k}": rows["value"].to_numpy()}
    names = [*SCALES, "trend", "difference", "divergent__"]
    *draws, divergent = cmdstan.sample(BASELINE, data, names, progress=False, seed=seed).values()
    return draws, int(divergent.sum())


def ours(engine, table: pd.DataFrame, seed: int) -> tuple[list[np.ndarray], int]:
    data = prepare(table, **COLUMNS, reference=None)
    run = Run(4, DEFAULT_DRAWS, DEFAULT_WARMUP, 1, seed, os.cpu_count(), False)
    sample = engine.sample(build_model(data, resolve_priors("flat", data)), run)
    return [sample.scales, sample.curves], int(sample.divergences.sum())


def measure(sampler) -> dict:
    seconds, (draws, divergences) = cpu_seconds(sampler)
    flat = np.concatenate([values.reshape(*values.shape[:2], -1) for values in draws], axis=2)
    checks = diagnose(flat, range(flat.shape[2]))
    ess, r_hat = checks["ess_bulk"].min(), checks["r_hat"].max()
    return {
        "cpu": seconds,
        "ess": ess,
        "ess_per_cpu": ess / seconds,
        "r_hat": r_hat,
        "divergences": divergences,
    }


def efficiency() -> None:
    article = br.datasets.two_group_article()
    for program in (BASELINE, stan_engine.PROGRAM):
        cmdstanpy.CmdStanModel(exe_file=executable(program))
    ours(gibbs_engine, article, 0)
    for table, seeds in ((article, range(1, 6)), (br.datasets.simulate_two_group(n_times=240, rng=240), [1])):
        samplers = {
            "baseline": lambda seed, table=table: baseline(table, seed),
            "stan": lambda seed, table=table: ours(stan_engine, table, seed),
            "gibbs": lambda seed, table=table: ours(gibbs_engine, table, seed),
        }
        rows = [
            {"sampler": name} | measure(lambda seed=seed, sampler=sampler: sampler(seed))
            for seed in seeds
            for name, sampler in samplers.items()
        ]
        how = dict.fromkeys(("cpu", "ess", "ess_per_cpu"), "median") | {"r_hat": "max", "divergences": "sum"}
        result = pd.DataFrame(rows).groupby("sampler", sort=False).agg(how)
        result["ratio"] = result["ess_per_cpu"] / result.loc["baseline", "ess_per_cpu"]
        print(f"T = {table['time'].max()}, {len(seeds)} seeds\n{result.round(3)}\n")


def whole() -> None:
    article = br.datasets.two_group_article()
    for name, engine in (("gibbs", gibbs_engine), ("stan", stan_engine)):

        def call(name: str = name) -> None:
            fit = br.two_group_series(article, **COLUMNS, subject=None, engine=name, priors="flat", rng=1)
            fit.summary(), fit.windows(), repr(fit)

        total, sampling = (
            best_seconds(call, 3),
            best_seconds(lambda engine=engine: ours(engine, article, 1), 3),
        )
        command = f"from bayesresample.cli import main; main(['demo', '--engine', '{name}'])"
        process = min(in_new_process(command)[0] for _ in range(3))
        print(f"{name}: call {total:.2f} s, of which sampling {sampling:.2f} s; command {process:.2f} s")


def long() -> None:
    for size in (240, 1000, 10_000):
        seconds, megabytes, output = in_new_process(
            "import bayesresample as br\n"
            f"table = br.datasets.simulate_two_group(n_times={size}, rng=1)\n"
            f"fit = br.two_group_series(table, **{COLUMNS}, subject=None, engine='gibbs', rng=1)\n"
            "fit.summary(), fit.plot(), fit.to_arviz()\n"
            "print('converged' if fit.converged else 'not converged', 'at effort', fit.settings['effort'])"
        )
        print(f"T = {size}: {seconds:.1f} s, {megabytes:.0f} MB, {output}")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["efficiency", "whole", "long"]:
        globals()[part]()
