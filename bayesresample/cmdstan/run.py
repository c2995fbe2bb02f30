"""Sampling through CmdStanPy."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bayesresample.cmdstan.build import executable
from bayesresample.cmdstan.scratch import scratch
from bayesresample.core.progress import wanted
from bayesresample.errors import StanError


def sample(
    program: Path, data: Mapping[str, Any], names: Sequence[str], *, progress: bool | None, **options: Any
) -> dict[str, np.ndarray]:
    """Draws (chain, draw, ...) of the named variables, such as ``"mu"`` or ``"divergent__"``.

    ``options`` go to ``CmdStanModel.sample``.
    """
    compiled = executable(program, progress=progress)
    import cmdstanpy

    bars = wanted(progress)
    # CmdStanPy's bars print padding to standard output, which may be carrying results.
    quiet_stdout = contextlib.redirect_stdout(sys.stderr) if bars else contextlib.nullcontext()
    # The order matters: on Ctrl-C the chains are killed before their thread is awaited.
    with (
        cmdstanpy.disable_logging(),
        quiet_stdout,
        ThreadPoolExecutor(1) as thread,
        scratch(also=getattr(cmdstanpy, "_TMPDIR", None)) as folder,
    ):
        try:
            cmdstanpy.write_stan_json(str(folder / "data.json"), data)
            model = cmdstanpy.CmdStanModel(exe_file=compiled)
            options |= {"output_dir": folder, "show_progress": bars, "sig_figs": 12}
            fit = thread.submit(model.sample, str(folder / "data.json"), **options).result()
        except RuntimeError as error:
            lines = dict.fromkeys(str(error).split("Command and output files")[0].strip().splitlines())
            raise StanError(f"Stan failed to run {program.name}.\n" + "\n".join(list(lines)[:8])) from None
        return {name: _by_chain(fit, name) for name in names}


def _by_chain(fit: Any, name: str) -> np.ndarray:
    if name.endswith("__"):
        return fit.method_variables()[name].T
    draws = fit.stan_variable(name)
    return draws.reshape(fit.chains, -1, *draws.shape[1:])
