"""The time-series engines beside the model as it is usually written in Stan.

    python -m benchmarks.series [efficiency] [whole] [long]

Efficiency is the smallest bulk ESS over the curves and scales, per CPU second of sampling with its
warm-up. All use 4 chains of 1,000 draws, and flat priors unless they have subjects.
Each figure is the median over the seeds.
"""

import os
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd

import bayesresample as br
from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import executable
from bayesresample.core.diagnostics import diagnose
from bayesresample.timeseries import stan_engine
from bayesresample.timeseries.data import prepare
from bayesresample.timeseries.model import Run
from bayesresample.timeseries.priors import SCALES, resolve_priors
from bayesresample.timeseries.sampling import DEFAULT_DRAWS, DEFAULT_WARMUP, Problem
from benchmarks.peers import verdict, wanted
from benchmarks.timing import best_seconds, cpu_seconds, in_new_process

BASELINE = Path(__file__).with_name("explicit_states.stan")
ARTICLE_FILE = str(Path(br.datasets.__file__).with_name("two_group_article.csv"))
SERIES = ["series", ARTICLE_FILE, "--time", "time", "--value", "value", "--group", "group", "--independent"]
COLUMNS = {"time": "time", "value": "value", "group": "group"}
TARGETS = {
    24: {"stan": 3, "gibbs": 100, "stan, subjects": 0.25, "gibbs, subjects": 10},
    240: {"stan": 10, "gibbs": 3000},
}


def baseline(table: pd.DataFrame, seed: int) -> tuple[list[np.ndarray], int]:
    data = {"T": table["time"].max()}
    for k, (_, rows) in enumerate(table.groupby("group")):
        data |= {f"N{k}": len(rows), f"t{k}": rows["time"].to_numpy(), f"y{k}": rows["value"].to_numpy()}
    names = [*SCALES, "trend", "difference", "divergent__"]
    *draws, divergent = cmdstan.sample(BASELINE, data, names, progress=False, seed=seed).values()
    return draws, int(divergent.sum())


def ours(
    engine: str, table: pd.DataFrame, seed: int, subject: str | None = None
) -> tuple[list[np.ndarray], int]:
    data = prepare(table, **COLUMNS, subject=subject)
    run = Run(4, DEFAULT_DRAWS, DEFAULT_WARMUP, 1, seed, os.cpu_count(), False)
    sample = Problem(data, resolve_priors("default" if subject else "flat", data)).sample(engine, run)
    return [sample.scales, sample.curves[:, :, :2]], int(sample.divergences.sum())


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
    for program in (BASELINE, stan_engine.PROGRAM, stan_engine.SUBJECTS_PROGRAM):
        cmdstanpy.CmdStanModel(exe_file=executable(program))
    ours("gibbs", article, 0), ours("gibbs", article, 0, "id")
    for table, seeds in ((article, range(1, 4)), (br.datasets.simulate_two_group(n_times=240, rng=240), [1])):
        samplers = {
            "baseline": lambda seed, table=table: baseline(table, seed),
            "stan": lambda seed, table=table: ours("stan", table, seed),
            "gibbs": lambda seed, table=table: ours("gibbs", table, seed),
        }
        if table is article:
            samplers |= {
                f"{name}, subjects": lambda seed, name=name: ours(name, article, seed, "id")
                for name in ("stan", "gibbs")
            }
        rows = [
            {"sampler": name} | measure(lambda seed=seed, sampler=sampler: sampler(seed))
            for seed in seeds
            for name, sampler in samplers.items()
        ]
        how = dict.fromkeys(("cpu", "ess", "ess_per_cpu"), "median") | {"r_hat": "max", "divergences": "sum"}
        result = pd.DataFrame(rows).groupby("sampler", sort=False).agg(how)
        result["ratio"] = result["ess_per_cpu"] / result.loc["baseline", "ess_per_cpu"]
        print(f"T = {table['time'].max()}, {len(seeds)} seeds\n{result.round(3)}")
        for name, target in TARGETS[table["time"].max()].items():
            print(f"{name}, T = {table['time'].max()}: {verdict(result.loc[name, 'ratio'], target)}")


def whole() -> None:
    article = br.datasets.two_group_article()
    for name in ("gibbs", "stan"):

        def call(name: str = name) -> None:
            fit = br.two_group_series(article, **COLUMNS, subject=None, engine=name, priors="flat", rng=1)
            fit.summary(), fit.windows(), repr(fit)

        total, sampling = (
            best_seconds(call, 3),
            best_seconds(lambda name=name: ours(name, article, 1), 3),
        )
        command = f"from bayesresample.cli import main; main({[*SERIES, '--engine', name]})"
        process = min(in_new_process(command)[0] for _ in range(3))
        print(f"{name}: call {total:.2f} s, of which sampling {sampling:.2f} s; command {process:.2f} s")


def long() -> None:
    """Each fit is a new process, with its summary, figure and ArviZ data. Half of the rows are missing."""
    sizes = [(240, 17, None), (1000, 17, None), (10_000, 17, None)]
    for size, n, subject in [*sizes, (20, 100, "id"), (20, 1000, "id"), (1000, 20, "id")]:
        seconds, megabytes, output = in_new_process(
            "import bayesresample as br, numpy as np\n"
            f"table = br.datasets.simulate_two_group(n_times={size}, n_series=({n // 2}, {n - n // 2}), "
            f"rng=1)\nown = np.random.default_rng(1).normal(size=({2 * n + 1}, {size} + 1))\n"
            f"own = 0.5 * own[:, :1] + own.cumsum(axis=1) * 0.3 / {size}**0.5\n"
            f"own = own[table['id'] + {n} * (table['group'] - 1), table['time']]\n"
            f"table['value'] += {subject is not None} * own\n"
            f"fit = br.two_group_series(table, **{COLUMNS}, subject={subject!r}, engine='gibbs', rng=1)\n"
            "fit.summary(), fit.plot(), fit.to_arviz()\n"
            "print('converged' if fit.converged else 'not converged', 'at effort', fit.settings['effort'])"
        )
        rows = f"{n} subjects" if subject else "no subjects"
        print(f"T = {size}, {rows}: {seconds:.1f} s, {megabytes:.0f} MB, {output}")


if __name__ == "__main__":
    for part in (efficiency, whole, long):
        if wanted(f"series {part.__name__}"):
            part()
