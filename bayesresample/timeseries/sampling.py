"""Choosing an engine, and drawing until the chains agree."""

from collections.abc import Iterator
from importlib import import_module

import numpy as np

from bayesresample.cmdstan.build import known_failure
from bayesresample.cmdstan.toolchain import find_toolchain
from bayesresample.core.diagnostics import Convergence, Sampling, judge
from bayesresample.core.posterior import Posterior
from bayesresample.core.progress import announce
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.core.variables import Variable
from bayesresample.errors import InputError, StanError
from bayesresample.timeseries import stan_engine, variables
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Attempt, Run

# Chains times draws times groups times times.
MOST_VALUES = {"general": 160_000_000, "article": 400_000_000, "events": 60_000_000}
# Subjects times times times the groups of a subject times one more than the covariates.
MOST_CELLS = 20_000_000
_STAN_SECONDS = 3
_REMEDY = "Ask for more draws or chains, or try the other engine."


def check_size(model: SeriesModel, run: Run) -> None:
    data, (n_groups, n_times) = model.data, model.data.shape
    most = MOST_VALUES["events" if data.family.has_events else model.name]
    if (size := run.chains * run.draws * n_groups * n_times) > most:
        raise InputError(
            f"{run.chains} chains of {run.draws:,} draws of {n_groups} groups at {n_times:,} times make "
            f"{size:,} values, and the limit is {most:,}. Ask for fewer draws, or pass "
            "time_step=."
        )
    columns, tracks = 1 + len(data.covariates), model.most_tracks * len(data.seen_in)
    if data.subject is None:
        tracks = model.rows_apart * int(data.cell_sums().max(axis=1).sum())
    cells = n_times * columns * (tracks + n_groups * (8 + columns))
    if model.name == "general" and cells > MOST_CELLS:
        raise InputError(
            f"The subjects, times and covariates make {cells:,} cells, and the limit is {MOST_CELLS:,}. "
            "Pass a longer time_step=."
        )


def attempts(model: SeriesModel, engine: str, run: Run) -> Iterator[Attempt]:
    module = stan_engine if engine == "stan" else import_module("bayesresample.timeseries.gibbs.engine")
    if not model.data.family.has_events:
        return module.attempts(model, run)
    from bayesresample.timeseries.population import averaged

    rng = child_generator(run.seed, Purpose.SERIES_POPULATION)
    return (averaged(model, attempt, rng) for attempt in module.attempts(model, run))


def _judged(drawn: dict[str, Variable], sampling: Sampling, run: Run, *, is_last: bool) -> Convergence:
    if not is_last:  # The scales are likeliest to fail, and the curves take longest to check.
        scales = {name: own for name, own in drawn.items() if "time" not in own.coords}
        if (verdict := judge(scales, sampling)).problems:
            return verdict
    return judge(drawn, sampling, run.progress)


def _posterior(model: SeriesModel, engine: str, run: Run) -> Posterior:
    """Sample with growing effort, until the chains converge or the engine's efforts are used up."""
    for attempt in attempts(model, engine, run):
        drawn, parts = variables.named(model, attempt)
        settings = {"chains": run.chains, "draws": run.draws, "warmup": run.warmup, "effort": attempt.effort}
        divergences = (
            np.zeros((run.chains, run.draws), np.int64) if engine == "gibbs" else attempt.divergences
        )
        sampling = Sampling(settings=settings, divergences=divergences, remedy=_REMEDY)
        verdict = _judged(drawn, sampling, run, is_last=attempt.is_last)
        if attempt.is_last or not verdict.problems:
            break
        announce(f"Running the chains longer: {verdict.problems[0]}.", run.progress)
    variables.to_data_units(model, attempt)
    return Posterior(
        variables=drawn,
        groups={variables.PARTS: parts} if parts else {},
        method=engine,
        seed=run.seed,
        heading=f"{model.data.names['value']} over {model.data.names['time']}",
        sampling=sampling,
        verdict=verdict,
    )


def draw(model: SeriesModel, engine: str, run: Run) -> tuple[Posterior, list[str]]:
    """The posterior, and a note if Stan was wanted but failed."""
    check_size(model, run)
    model.check_noise_shows()
    if engine != "auto":
        return _posterior(model, engine, run), []
    failure = None
    if find_toolchain() and stan_engine.expected_seconds(model, run) < _STAN_SECONDS:
        try:
            if not (failure := known_failure(stan_engine.program(model))):
                return _posterior(model, "stan", run), []
        except StanError as error:
            failure = str(error)
    notes = [f"The built-in engine was used. {failure.splitlines()[0]}"] if failure else []
    return _posterior(model, "gibbs", run), notes
