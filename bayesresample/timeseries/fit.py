"""Fitting the two-group series."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count, listing
from bayesresample.core.parallel import resolve_workers
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import ConvergenceWarning, DegenerateWarning, ModelWarning, StanError, warn
from bayesresample.timeseries.contrast import strays
from bayesresample.timeseries.data import SeriesData, prepare
from bayesresample.timeseries.grid import time_labels
from bayesresample.timeseries.model import NOISE_FLOOR, Run, Sample
from bayesresample.timeseries.priors import Priors, resolve_priors
from bayesresample.timeseries.result import SeriesFit
from bayesresample.timeseries.sampling import DEFAULT_DRAWS, DEFAULT_WARMUP, Problem


def two_group_series(
    data: pd.DataFrame,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None,
    reference: Any = None,
    log: bool = False,
    time_step: Any = None,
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
    and then jump, and each subject adds a curve of its own. Cells are assumed to be missing at random.

    Parameters
    ----------
    data
        A long table with one row per measurement, in any order. Incomplete rows are counted and left out.
    time, value, group
        Column names. Times are numbers, dates or durations, evenly spaced or not.
    subject
        The column of IDs, which may restart in each group, or ``None`` for independent rows. It has no
        default, because treating repeated measures as independent finds differences that are not there.
    reference
        The group that is subtracted. By default the first category, or the first in sort order.
    log
        Whether to model the logarithm of the values, and report ratios.
    time_step
        A step to round the times to, such as ``0.5`` or ``"7D"``, or 0 for none. By default times are
        rounded only where each subject has its own.
    engine
        ``"stan"``, the built-in ``"gibbs"``, or ``"auto"``: Stan where it is installed and the series
        is short. Both sample the same posterior.
    priors
        ``"default"``, ``"flat"``, or a dict of prior SDs in the data's units, with any of the keys
        ``sigma_obs``, ``sigma_trend``, ``sigma_difference``, ``level``, ``slope``, ``difference``,
        ``sigma_drift``, the four ``sigma_subject_...``, and the mean ``level_mean``.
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
    series = prepare(
        data,
        time=time,
        value=value,
        group=group,
        subject=subject,
        reference=reference,
        log=log,
        time_step=time_step,
    )
    problem = Problem(series, resolve_priors(priors, series))
    notes = list(series.notes)
    chosen = problem.choose_engine(engine, run)
    try:
        run, sample, diagnostics = problem.draw(chosen, run, persist=draws is None)
    except StanError as error:
        if engine == "stan":
            raise
        notes.append(f"The built-in engine was used. {str(error).splitlines()[0]}")
        chosen = "gibbs"
        run, sample, diagnostics = problem.draw(chosen, run, persist=draws is None)
    notes += _doubts(series, sample)
    fit = SeriesFit(
        data=series,
        draws=problem.by_name(sample),
        divergent=sample.divergences,
        diagnostics=diagnostics.assign(divergences=sample.divergences.sum()),
        engine=chosen,
        seed=run.seed,
        priors=problem.priors,
        settings={"chains": run.chains, "draws": run.draws, "warmup": run.warmup, "effort": run.effort},
        notes=notes,
    )
    if fit.failure:
        notes.insert(0, warn(fit.failure, ConvergenceWarning))
    return fit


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
    if series.n_subjects.max() == 1:
        doubts.append(
            "Each group has one subject, so the prior alone decides how much of the gap is theirs and how "
            "much their groups'. To compare just these two series, pass subject=None."
        )
    notes = [warn(doubt, DegenerateWarning) for doubt in doubts]
    if not notes and len(far := strays(series, sample.curves[:, :, 1].mean(axis=(0, 1)))):
        misfit = (
            "The fitted difference strays from the groups' raw means at "
            f"{listing(time_labels(series.grid.times[far]), 4)}, so the model may not suit these data. "
            "Check it with fit.compare()."
        )
        notes.append(warn(misfit, ModelWarning))
    return notes
