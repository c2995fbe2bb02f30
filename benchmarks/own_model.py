"""sample_stan beside plain CmdStanPy, on one program and with the same settings.

    python -m benchmarks.own_model [word ...]

Both run the same sampler, so they differ only in what surrounds it. A job ends with a table of estimates and
diagnostics. CmdStanPy's comes from its own ``summary`` and ``diagnose``, or from ArviZ. Its executable is
compiled with CmdStan's defaults, by the same compiler.
"""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cmdstanpy
import numpy as np

import bayesresample as br
from bayesresample.cmdstan import steps
from bayesresample.cmdstan.toolchain import require_toolchain
from benchmarks.peers import Job, python, run, verdict, wanted

PROGRAM = """
data { int N; matrix[N, 3] x; array[N] int y; }
parameters { real a; vector[3] b; }
model { a ~ normal(0, 2.5); b ~ normal(0, 2.5); y ~ bernoulli_logit(a + x * b); }
generated quantities {
  array[N] int y_rep = bernoulli_logit_rng(a + x * b);
  vector[N] log_lik;
  for (n in 1:N) log_lik[n] = bernoulli_logit_lpmf(y[n] | a + x[n] * b);
}
"""


def rows(n: int) -> dict:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    return {"N": n, "x": x, "y": (rng.logistic(size=n) < x @ [1, -0.5, 0]).astype(int)}


def plain(model: cmdstanpy.CmdStanModel, data: dict) -> cmdstanpy.CmdStanMCMC:
    return model.sample(data, seed=1, adapt_delta=0.95, show_progress=False)


def first_call(folder: Path) -> cmdstanpy.CmdStanModel:
    (file := folder / "plain.stan").write_text(PROGRAM)
    began = time.perf_counter()
    br.sample_stan(PROGRAM, rows(100), rng=1).summary()
    ours, began = time.perf_counter() - began, time.perf_counter()
    plain(model := cmdstanpy.CmdStanModel(stan_file=file), rows(100)).summary()
    theirs = time.perf_counter() - began
    print(f"Stan, with its compile: {ours:.1f} s; {verdict(theirs / ours, 2)} [CmdStanPy {theirs:.1f} s]")
    return model


def jobs(model: cmdstanpy.CmdStanModel, n: int) -> Iterator[Job]:
    data = rows(n)

    def by_stan() -> None:
        fit = plain(model, data)
        fit.summary()
        fit.diagnose()

    def by_arviz() -> None:
        import arviz

        groups = {"log_likelihood": "log_lik", "posterior_predictive": "y_rep"}
        arviz.summary(arviz.from_cmdstanpy(plain(model, data), **groups))

    peers = {"CmdStanPy": python(by_stan), "CmdStanPy and ArviZ": python(by_arviz)}
    yield Job("Stan, compiled already", lambda: br.sample_stan(PROGRAM, data, rng=1).summary(), peers)


if __name__ == "__main__" and wanted("Stan, compiled already, with its compile"):
    toolchain = require_toolchain()
    with tempfile.TemporaryDirectory() as scratch, cmdstanpy.disable_logging():
        steps._activate(Path(scratch), toolchain.cmdstan, toolchain.conda_prefix)
        os.environ["BAYESRESAMPLE_CACHE"] = scratch
        compiled = first_call(Path(scratch))
        run(lambda n: jobs(compiled, n), (100, 1000))
