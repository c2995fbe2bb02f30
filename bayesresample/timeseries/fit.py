"""Fitting a series."""

from collections.abc import Hashable
from typing import Any

from bayesresample.core.checks import check_choice, check_count, listing
from bayesresample.core.parallel import resolve_workers
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import ConvergenceWarning, InputError, warn
from bayesresample.models.families import SERIES_FAMILIES
from bayesresample.timeseries import sampling, variables
from bayesresample.timeseries.doubts import doubts
from bayesresample.timeseries.event_model import model_of
from bayesresample.timeseries.preparing import Prepared, prepare
from bayesresample.timeseries.priors import Priors, resolve_priors
from bayesresample.timeseries.result import SeriesFit
from bayesresample.timeseries.runs import DEFAULT_DRAWS, DEFAULT_WARMUP, Run


def series(
    data: Any,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None,
    reference: Any = None,
    paired: bool = True,
    baseline: Any = None,
    adjust: str | None = None,
    family: str = "gaussian",
    event: Any = None,
    trials: Hashable | None = None,
    exposure: Hashable | None = None,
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
    """Estimate when two or more groups differ over time, and by how much.

    The groups share a smooth trend. Each adds a curve of its own, which may drift or jump, and so does each
    subject. The subjects' spread may change over time and differ between the groups. Whether a cell is
    missing may depend on the values that were seen, but not on those that were not.

    Parameters
    ----------
    data
        A long table with one row per measurement, in any order. Incomplete rows are counted and left out.
    time, value, group
        Column names. Times are numbers, dates or durations, evenly spaced or not.
    subject
        The column of IDs, or ``None`` for independent rows. It has no default, because treating repeated
        measures as independent finds differences that are not there.
    reference
        The group that is subtracted. By default the first category, or the first in sort order. It does not
        change the model.
    paired
        An ID that occurs in several groups is one subject, as in a crossover. Pass ``False`` if the IDs
        merely restart in each group.
    baseline
        A time up to which the groups are known to be equal, as they are before randomising.
    adjust
        Covariates, as the right side of a formula such as ``"age + site"``.
    family
        ``"gaussian"``, or ``"student"`` for noise with outliers. ``"binomial"`` for 0 or 1, two categories or
        successes, whose groups are compared by odds ratios. ``"negative_binomial"`` or ``"poisson"`` for
        counts, whose groups are compared by rate ratios. The curves are averages over the subjects.
    event
        Which of a binomial outcome's two categories is counted. By default the second, or 1, or true.
    trials, exposure
        A column, or one number: the trials of a binomial's successes, or the time or size over which a
        count was taken.
    log
        Whether to model the logarithm of the values, and report ratios.
    time_step
        A step to round the times to, such as ``0.5`` or ``"7D"``, or 0 for none. By default times are
        rounded only where each subject has its own.
    engine
        ``"stan"``, the built-in ``"gibbs"``, or ``"auto"``: Stan where it is installed and should take under
        3 CPU seconds. Both sample the same posterior.
    priors
        ``"default"``, ``"flat"``, or a dict of prior SDs in the data's units. A fit's ``priors`` shows the
        keys, and ``sigma_drift`` is one more.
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

    Returns
    -------
    SeriesFit
        Each group against the reference, with its questions and checks.

    Examples
    --------
    >>> import bayesresample as br
    >>> table = br.datasets.simulate_two_group(shift=2, rng=1)
    >>> fit = br.series(table, time="time", value="value", group="group", subject="id", rng=1)
    >>> fit.windows()
       start  end  sign
    0      8   12     1
    """
    if family == "normal":
        raise InputError('The normal family is called "gaussian".')
    law = SERIES_FAMILIES[check_choice("family", family, SERIES_FAMILIES)]
    run = _run(engine, draws, warmup, chains, rng, workers, progress)
    columns = {"time": time, "value": value, "group": group, "subject": subject, "reference": reference}
    design: dict[str, Any] = {
        "paired": paired,
        "baseline": baseline,
        "adjust": adjust,
        "time_step": time_step,
    }
    outcome: dict[str, Any] = {
        "family": law,
        "event": event,
        "trials": trials,
        "exposure": exposure,
        "log": log,
    }
    prepared = prepare(data, **columns, **design, **outcome)
    return _fit(prepared, "general", engine, priors, run)


def two_group_series(
    data: Any,
    *,
    time: Hashable,
    value: Hashable,
    group: Hashable,
    subject: Hashable | None,
    reference: Any = None,
    model: str | None = None,
    paired: bool = True,
    baseline: Any = None,
    adjust: str | None = None,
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
    """Estimate when two groups differ over time: `series` for two groups, or the article's own model.

    Parameters
    ----------
    model
        ``None`` for the model of `series`. ``"article"`` has independent rows with one noise SD, a smooth
        reference group, and a difference with Cauchy steps. It needs ``subject=None``.
    data, time, value, group, subject, reference, paired, baseline, adjust, log, time_step
        As for `series`.
    engine, priors, draws, warmup, chains, rng, workers, progress
        As for `series`.

    Returns
    -------
    SeriesFit
        The other group against the reference, with its questions and checks.

    Examples
    --------
    >>> import bayesresample as br
    >>> table = br.datasets.two_group_article()
    >>> columns = {"time": "time", "value": "value", "group": "group", "subject": None}
    >>> fit = br.two_group_series(table, **columns, model="article", engine="gibbs", rng=1)
    >>> fit.windows(simultaneous=False)
       start  end  sign
    0      7   12     1
    """
    name = "general" if model is None else check_choice("model", model, ("general", "article"))
    for option, given in {"subject": subject, "baseline": baseline, "adjust": adjust}.items():
        if name == "article" and given is not None:
            raise InputError(
                f"The article's model is of independent rows alone, and cannot honour {option}={given!r}. "
                f"Leave out model=, or pass {option}=None."
            )
    run = _run(engine, draws, warmup, chains, rng, workers, progress)
    columns = {"time": time, "value": value, "group": group, "subject": subject, "reference": reference}
    prepared = prepare(
        data, **columns, paired=paired, baseline=baseline, adjust=adjust, log=log, time_step=time_step
    )
    if len(labels := prepared.data.labels) > 2:
        raise InputError(
            f"{group!r} has {len(labels)} groups ({listing(labels)}), and this takes two. Call series, which "
            "takes any number, or mend the labels."
        )
    return _fit(prepared, name, engine, priors, run)


def _run(
    engine: str,
    draws: int | None,
    warmup: int | None,
    chains: int,
    rng: Rng,
    workers: int | None,
    progress: bool | None,
) -> Run:
    check_choice("engine", engine, ("auto", "stan", "gibbs"))
    return Run(
        chains=check_count("chains", chains, most=256),
        draws=DEFAULT_DRAWS if draws is None else check_count("draws", draws, least=10),
        warmup=DEFAULT_WARMUP if warmup is None else check_count("warmup", warmup, least=0, most=100_000),
        persist=draws is None,
        seed=resolve_seed(rng),
        workers=resolve_workers(workers),
        progress=progress,
    )


def _fit(prepared: Prepared, name: str, engine: str, priors: Priors, run: Run) -> SeriesFit:
    data = prepared.data
    model = model_of(name, data, resolve_priors(priors, data, name))
    posterior, remarks = sampling.draw(model, engine, run)
    if posterior.failure:
        posterior.notes.append(warn(posterior.failure, ConvergenceWarning))
    found = doubts(model, variables.strung(posterior.variables), prepared.row_names, posterior.converged)
    posterior.notes.extend([*prepared.notes, *remarks, *found])
    pairs = tuple((group, 0) for group in range(1, len(data.labels)))
    return SeriesFit(data=data, posterior=posterior, model=name, priors=model.priors, pairs=pairs)
