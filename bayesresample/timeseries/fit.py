"""Fitting the model: choose an engine, and draw until the chains agree."""

import dataclasses
from collections.abc import Hashable
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.cmdstan.toolchain import find_toolchain
from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.diagnostics import diagnose, shortfalls
from bayesresample.core.parallel import resolve_workers
from bayesresample.core.progress import announce
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import ConvergenceWarning, DegenerateWarning, InputError, StanError, warn
from bayesresample.timeseries.data import SeriesData, prepare
from bayesresample.timeseries.grid import time_labels
from bayesresample.timeseries.model import NOISE_FLOOR, Model, Run, Sample, build_model
from bayesresample.timeseries.priors import SCALES, Priors, resolve_priors
from bayesresample.timeseries.result import CURVES, SeriesFit

DEFAULT_DRAWS, DEFAULT_WARMUP = 1000, 400
# Chains times draws times grid times: 4 GB of curves.
MOST_VALUES = 250_000_000
# Stan needs about 10 CPU seconds for 100 times at the default draws, and a second attempt 30 more.
_STAN_VALUES = 100 * 4 * DEFAULT_DRAWS


def two_group_series(
    data: pd.DataFrame,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None,
    reference: Any = None,
    engine: str = "auto",
    priors: Priors = "default",
    draws: int | None = None,
    warmup: int | None = None,
    chains: int = 4,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> SeriesFit:
    """Estimate when two groups differ over time, and by how much.

    The reference group follows a smooth trend. The other group adds a difference that may stay flat
    and then jump. Cells are assumed to be missing at random.

    Parameters
    ----------
    data
        A long table with one row per measurement, in any order. Incomplete rows are counted and left out.
    time, value, group
        Column names. Times are numbers, dates or durations, evenly spaced or not.
    subject
        ``None`` states that the rows are independent. It has no default, because treating repeated
        measures as independent finds differences that are not there.
    reference
        The group that is subtracted. By default the first category, or the first in sort order.
    engine
        ``"stan"``, the built-in ``"gibbs"``, or ``"auto"``: Stan where it is installed and the series
        is short. Both sample the same posterior.
    priors
        ``"default"``, ``"flat"``, or a dict of prior SDs in the data's units, with any of the keys
        ``sigma_obs``, ``sigma_trend``, ``sigma_difference``, ``level``, ``slope``, ``difference``,
        and the mean ``level_mean``.
    draws
        Draws per chain. By default 1,000 are kept, and the chains are run longer until R-hat is
        below 1.01 and ESS above 400, up to a cap. A number is used as it is.
    warmup, chains
        Warm-up iterations per chain, and the number of chains.
    rng
        A seed or a ``Generator``. One seed gives one answer on each engine.
    workers, progress
        How many chains run at once (by default one per core), and whether to show progress bars (by
        default on a terminal or in a notebook).

    Examples
    --------
    >>> import bayesresample as br
    >>> table = br.datasets.two_group_article()
    >>> fit = br.two_group_series(
    ...     table, time="time", value="value", group="group", subject=None, engine="gibbs", rng=1
    ... )
    >>> fit.windows(simultaneous=False)
       start  end  sign
    0      7   12     1
    """
    if subject is not None:
        raise InputError(
            f"subject={subject!r}: the model has no subject curves, and would overstate the evidence in "
            "repeated measures. If the rows are independent, pass subject=None."
        )
    check_choice("engine", engine, ("auto", "stan", "gibbs"))
    run = Run(
        chains=check_count("chains", chains, most=256),
        draws=DEFAULT_DRAWS if draws is None else check_count("draws", draws, least=10),
        warmup=DEFAULT_WARMUP if warmup is None else check_count("warmup", warmup, least=0),
        effort=1,
        seed=resolve_seed(rng),
        workers=resolve_workers(workers),
        progress=progress,
    )
    series = prepare(data, time=time, value=value, group=group, reference=reference)
    resolved = resolve_priors(priors, series)
    model = build_model(series, resolved)
    if (size := _values(run, series)) > MOST_VALUES:
        raise InputError(
            f"{run.chains} chains of {run.draws:,} draws at {len(series.grid.times):,} times make {size:,} "
            f"values, and the limit is {MOST_VALUES:,}. Ask for fewer draws, or round the times."
        )

    notes = [series.grid.note] if series.grid.note else []
    chosen = engine if engine != "auto" else "stan" if size <= _STAN_VALUES and find_toolchain() else "gibbs"
    try:
        run, sample, diagnostics = _draw(chosen, model, series, run, persist=draws is None)
    except StanError as error:
        if engine == "stan":
            raise
        notes.append(f"The built-in engine was used. {str(error).splitlines()[0]}")
        chosen = "gibbs"
        run, sample, diagnostics = _draw(chosen, model, series, run, persist=draws is None)
    notes += _doubts(series, sample)
    fit = SeriesFit(
        data=series,
        draws={name: sample.curves[:, :, k] for k, name in enumerate(CURVES)}
        | {name: sample.scales[:, :, k] for k, name in enumerate(SCALES)},
        divergent=sample.divergences,
        diagnostics=diagnostics.assign(divergences=sample.divergences.sum()),
        engine=chosen,
        seed=run.seed,
        priors=resolved,
        settings={"chains": run.chains, "draws": run.draws, "warmup": run.warmup, "effort": run.effort},
        notes=notes,
    )
    if fit.failure:
        notes.insert(0, warn(fit.failure, ConvergenceWarning))
    return fit


def _values(run: Run, series: SeriesData) -> int:
    return run.chains * run.draws * len(series.grid.times)


def _engine(name: str) -> ModuleType:
    return import_module(f"bayesresample.timeseries.{name}_engine")


def _draw(
    name: str, model: Model, series: SeriesData, run: Run, *, persist: bool
) -> tuple[Run, Sample, pd.DataFrame]:
    """Sample with growing effort, until the diagnostics pass or the engine's efforts are used up."""
    engine = _engine(name)
    efforts = [effort for effort in engine.EFFORTS if effort * _values(run, series) <= 2 * MOST_VALUES]
    *trials, last = (dataclasses.replace(run, effort=effort) for effort in (efforts if persist else [1]))
    for trial in trials:
        sample = _in_data_units(engine.sample(model, trial), series)
        divergences = int(sample.divergences.sum())
        # The scales are likeliest to fail, and the curves take longest to check.
        reasons = shortfalls(diagnose(sample.scales, SCALES), divergences)
        if not reasons and not (reasons := shortfalls(checks := _diagnose(sample, series, run))):
            return trial, sample, checks
        del sample
        announce(f"Running the chains longer: {reasons[0]}.", run.progress)
    sample = _in_data_units(engine.sample(model, last), series)
    return last, sample, _diagnose(sample, series, run)


def _diagnose(sample: Sample, series: SeriesData, run: Run) -> pd.DataFrame:
    labels = [f"{curve}[{time}]" for curve in CURVES for time in time_labels(series.grid.times)]
    curves = diagnose(sample.curves.reshape(run.chains, run.draws, -1), labels, progress=run.progress)
    return pd.concat([diagnose(sample.scales, SCALES), curves])


def _doubts(series: SeriesData, sample: Sample) -> list[str]:
    """Warn of data that converge to a posterior which means little."""
    doubts = []
    if np.median(sample.scales[..., 0]) < 3 * NOISE_FLOOR * series.standardisation()[1]:
        doubts.append(
            "The curves fit the values to a millionth of their SD, the least noise that the model allows, "
            "so the intervals may be too wide. If a known trend dwarfs the noise, subtract it first."
        )
    if not (series.cell_sums() > 0).all(axis=0).any():
        first, last = (
            [pick(series.position[series.group == k]) for k in (0, 1)] for pick in (np.min, np.max)
        )
        if max(first) > min(last):
            doubts.append(
                "One group's times all come before the other's, so the difference rests on extending the "
                "trend. Compare groups that were measured over the same period."
            )
    return [warn(doubt, DegenerateWarning) for doubt in doubts]


def _in_data_units(sample: Sample, series: SeriesData) -> Sample:
    """Rescales in place, as the curves may fill much of the memory."""
    centre, spread = series.standardisation()
    scales, curves = sample.scales, sample.curves
    scales *= spread
    curves *= spread
    curves[:, :, 0] += centre
    return sample
