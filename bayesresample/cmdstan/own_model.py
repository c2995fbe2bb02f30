"""Sampling a user's own Stan program."""

import numbers
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from stanio import dump_stan_json

from bayesresample.cmdstan import outputs, steps
from bayesresample.cmdstan.data import checked_data, checked_starts, refusal
from bayesresample.cmdstan.declarations import read_declarations
from bayesresample.cmdstan.result import StanPosterior
from bayesresample.cmdstan.run import sample_by
from bayesresample.cmdstan.sources import place_of
from bayesresample.cmdstan.toolchain import require_toolchain
from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.diagnostics import Sampling, frozen_chain, trajectory_doubts, undefined_doubts
from bayesresample.core.inference_data import MOST_POINTWISE
from bayesresample.core.parallel import resolve_workers
from bayesresample.core.progress import wanted
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.core.variables import Variable
from bayesresample.errors import ConvergenceWarning, InputError, ModelWarning, StanError, warn
from bayesresample.files import PathLike

_NO_START = (
    "Stan found no start with a finite log density. Check that the model allows the data, and declare each "
    "parameter's bounds or pass initial=."
)


class _Run(NamedTuple):
    draws: int
    chains: int
    seed: int
    workers: int
    progress: bool | None


def sample_stan(
    program: PathLike,
    data: Any = None,
    *,
    draws: int = 1000,
    warmup: int = 1000,
    chains: int = 4,
    outcome: str | None = None,
    initial: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    adapt_delta: float = 0.95,
    max_treedepth: int = 10,
    metric: str = "diag_e",
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> StanPosterior:
    """Sample your own Stan program, and check its data and its chains.

    The program is compiled on first use, and again only when it changes. It is code, so take none from
    strangers. `install_stan` fetches CmdStan and its compiler.

    Parameters
    ----------
    program
        A Stan file, or the text of a program.
    data
        A dict with each variable of the data block: numbers, lists, or NumPy, pandas or Polars values. Or a
        JSON file of them.
    draws, warmup, chains
        The draws kept from each chain, the steps of tuning before them, and the number of chains.
    outcome
        The data variable that the program's ``log_lik`` and ``y_rep`` are about, if it is not ``y``.
    initial
        Starting values of some or all parameters: a dict, or a list with one for each chain.
    adapt_delta, max_treedepth, metric
        Of Stan's sampler: the acceptance rate that its steps aim at, the limit on doubling a trajectory, and
        ``"diag_e"`` or, for strongly correlated parameters, ``"dense_e"``.
    rng, workers, progress
        A seed or ``Generator``; cores to use, which never changes the result; and whether to show bars.

    Returns
    -------
    Posterior
        Labelled as Stan labels: ``mu``, ``theta[1]``. ``log_lik`` and ``y_rep`` are not in its summary, but
        serve its ``loo()`` and ``plot("predictive")``, and are in the groups of ``to_arviz()``.

    Examples
    --------
    >>> import bayesresample as br
    >>> posterior = br.sample_stan("schools.stan", {"J": 8, "y": y, "sigma": sigma})  # doctest: +SKIP
    """
    seed, source = resolve_seed(rng), _file_or_text(program)
    draws, chains = check_count("draws", draws, least=4), check_count("chains", chains, most=1024)
    run = _Run(draws, chains, seed % 2**32, resolve_workers(workers), progress)
    tuning = _tuning(check_count("warmup", warmup, least=0), adapt_delta, max_treedepth, metric)
    declared = read_declarations(source)
    values = checked_data(data, declared)
    if outcome is not None:
        check_choice("outcome", outcome, declared.data)
    starts = checked_starts(initial, declared, chains)
    try:
        variables = _sample(source, values, starts, tuning if declared.parameters else None, run)
    except StanError as error:
        remedy = f"\n{_NO_START}" * ("Initialization" in str(error))
        raise refusal(str(error), declared) or StanError(f"{error}{remedy}") from None
    own = {name: variable for name, variable in variables.items() if not name.endswith("__")}
    if not own:
        raise InputError("The program has no parameters or generated quantities to draw. Declare some.")
    groups = outputs.sorted_into_groups(own, values, declared, outcome or ("y" if "y" in values else None))
    notes, sampling = [warn(doubt, ModelWarning) for doubt in undefined_doubts(own)], None
    if parameters := [own[name] for name in own if name.split("[")[0].split(".")[0] in declared.parameters]:
        statistics = groups["sample_stats"] = outputs.sampler_statistics(variables, tuning["max_treedepth"])
        notes += [warn(doubt, ConvergenceWarning) for doubt in trajectory_doubts(statistics)]
        sampling = _sampling(tuning, statistics["diverging"].values, frozen_chain(parameters))
    return StanPosterior(
        variables=groups.pop("posterior"),
        method="stan",
        seed=seed,
        heading=f"Posterior of the Stan program {place_of(source).name}",
        notes=notes,
        sampling=sampling,
        groups=groups,
    ).screened()


def _file_or_text(program: Any) -> Path | str:
    """Every program has a brace, and hardly any file's name."""
    if not isinstance(program, str | os.PathLike):
        raise InputError(f"The program must be a Stan file or its text, not a {type(program).__name__}.")
    is_text = isinstance(program, str) and (
        "\n" in program or ("{" in program and not os.path.isfile(program))
    )
    return str(program) if is_text else Path(program).expanduser()


def _tuning(warmup: int, adapt_delta: float, max_treedepth: int, metric: str) -> dict[str, Any]:
    if not (isinstance(adapt_delta, numbers.Real) and 0 < adapt_delta < 1):
        raise InputError(f"adapt_delta={adapt_delta!r} must lie between 0 and 1, such as 0.99.")
    return {
        "warmup": warmup,
        "thin": 1,
        "adapt_delta": float(adapt_delta),
        "max_treedepth": check_count("max_treedepth", max_treedepth, most=30),
        "metric": check_choice("metric", metric, ("diag_e", "dense_e", "unit_e")),
    }


def _method(draws: int, tuning: Mapping[str, Any] | None) -> list[str]:
    """CmdStan's arguments. A program with no parameters has no ``tuning``."""
    if tuning is None:
        return ["method=sample", f"num_samples={draws}", "num_warmup=0", "algorithm=fixed_param"]
    return (
        f"method=sample num_samples={draws} num_warmup={tuning['warmup']} "
        f"algorithm=hmc engine=nuts max_depth={tuning['max_treedepth']} metric={tuning['metric']} "
        f"adapt engaged={int(tuning['warmup'] > 0)} delta={tuning['adapt_delta']}"
    ).split()


def _sample(
    source: Path | str,
    data: dict[str, Any],
    starts: list[dict[str, Any]],
    tuning: dict[str, Any] | None,
    run: _Run,
) -> dict[str, Variable]:
    files = {f"start_{k + 1}.json": dump_stan_json(start) for k, start in enumerate(starts)}
    inputs = [
        [f"id={k + 1}", "random", f"seed={run.seed}", "data", "file=data.json", f"init={name}"]
        for k, name in enumerate(files)
    ]
    columns, draws = sample_by(
        steps.run_chains,
        source,
        run.progress,
        files=files | {"data.json": dump_stan_json(data)},
        # Only a run tells how large the variables are, so one quick draw comes first.
        trial=inputs[0] + _method(1, tuning and tuning | {"warmup": 0, "max_treedepth": 1}),
        chains=[own + _method(run.draws, tuning) for own in inputs],
        most_columns=MOST_POINTWISE // (run.chains * run.draws),
        workers=run.workers,
        show_progress=wanted(run.progress),
    )
    if draws is None:
        raise InputError(
            f"{run.chains * run.draws:,} draws of {len(columns):,} values each are past the limit of "
            f"{MOST_POINTWISE:,}. Ask for fewer draws, or leave long vectors out of the generated quantities."
        )
    return outputs.named_variables(columns, np.concatenate(draws))


def _sampling(tuning: dict[str, Any], diverging: np.ndarray, fault: str | None) -> Sampling:
    settings = tuning | {"cmdstan": ".".join(map(str, require_toolchain().version))}
    remedy = "Ask for more draws and warm-up, and check that the data or the priors pin down every parameter."
    if diverging.any():
        remedy = (
            "Raise adapt_delta= towards 1, write group effects in non-centred form, or give firmer priors."
        )
    return Sampling(settings=settings, divergences=diverging.astype(np.int64), fault=fault, remedy=remedy)
