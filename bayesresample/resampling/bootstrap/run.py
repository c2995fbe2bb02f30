"""The bootstrap."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import DesignOptions
from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import probes, reliability, shortcuts
from bayesresample.resampling.binding import bind, declare_for
from bayesresample.resampling.bootstrap.block_length import automatic_lengths, leading_influences
from bayesresample.resampling.bootstrap.default_interval import BINOMIAL
from bayesresample.resampling.bootstrap.replicates import BootstrapRun
from bayesresample.resampling.bootstrap.result import BootstrapResult
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import Balanced, Blocks, Ordinary
from bayesresample.resampling.schemes.values import Parametric, Smoothed, Wild, fitted_to

BLOCK_SCHEMES = ("moving", "circular", "stationary")
SCHEMES = ("ordinary", "stratified", "cluster", "balanced", "smoothed", "parametric", "wild", *BLOCK_SCHEMES)
_SCHEME_OPTIONS = {
    "block_length": BLOCK_SCHEMES,
    "bandwidth": ("smoothed",),
    "distribution": ("parametric",),
    "multipliers": ("wild",),
}


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    scheme: str = "ordinary",
    n_resamples: int = 9999,
    contrast: str | None = "auto",
    block_length: int | None = None,
    bandwidth: float | None = None,
    distribution: Any = None,
    multipliers: str | None = None,
    variance: Any = None,
    n_inner: int = 50,
    shortcut: bool = True,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> BootstrapResult:
    """Resample the data to learn how a statistic varies.

    The units (rows, pairs or clusters) are assumed independent, except under a block scheme.

    Parameters
    ----------
    data
        One sample, a tuple or dict of samples, or a DataFrame.
    statistic
        A name such as ``"mean"``, or a function of one array per column or per group. A function with
        an ``axis`` parameter is called on batches.
    n_resamples
        How many resamples to draw. More make the limits of an interval depend less on the seed.
    scheme
        ``"ordinary"`` honours ``strata`` and ``cluster``, and gives small strata their full variance, which
        the textbook's ``"stratified"`` does not. The others are ``"balanced"``, ``"smoothed"``,
        ``"parametric"``, ``"wild"`` and, for rows in time order, ``"moving"``, ``"circular"`` and
        ``"stationary"``.
    contrast
        For a one-sample statistic of groups: ``"difference"`` is each group's statistic less the reference's,
        ``"ratio"`` their ratio, and ``None`` each group's own. The default is the difference or, with pairs,
        the statistic of the differences within pairs.
    block_length, bandwidth, distribution, multipliers
        Of the block, smoothed, parametric and wild schemes. Only ``distribution`` has no default.
    variance, n_inner
        For studentized intervals: a function, called like the statistic, that gives its variance; or the
        number of nested resamples that estimate it where there is no formula.
    shortcut
        Whether, past 50,000 units, counts, order statistics or buckets may be drawn in place of the units.
    rng, workers, progress
        A seed or ``Generator``; cores to use, which never changes the result; and whether to show a bar.
    **design
        ``value``, ``group``, ``reference``, ``pair``, ``paired``, ``cluster``, ``strata``, ``weights``,
        ``frequency`` and ``missing``.

    Returns
    -------
    BootstrapResult
        The estimate, its standard error and bias, and the replicates, from which ``interval()`` is read.

    References
    ----------
    Davison and Hinkley (1997), Bootstrap Methods and their Application.

    Examples
    --------
    >>> import bayesresample as br
    >>> result = br.bootstrap(br.datasets.energy(), "mean", value="energy", group="group", rng=1)
    >>> result.contrast, round(result.estimate, 2), result.interval().method
    ('obese - normal', 1.39, 'studentized')
    """
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    seed = resolve_seed(rng)
    n_inner = check_count("n_inner", n_inner, 2, 100_000)
    runner = Runner(workers, progress)
    declared = declare_for(data, statistic, scheme in BLOCK_SCHEMES, **design)
    is_usual = scheme in ("ordinary", "cluster")
    if is_usual and variance is None:
        declared = shortcuts.with_many_counts_expanded(declared)
    elif scheme not in BLOCK_SCHEMES:
        declared = declared.expanded()
    estimator = probes.with_distinct_copies(bind(declared, statistic, contrast))
    given = {
        "block_length": block_length,
        "bandwidth": bandwidth,
        "distribution": distribution,
        "multipliers": multipliers,
    }
    _check_scheme(estimator.design, scheme, given)
    if is_usual and not estimator.statistic.order_dependent:
        estimator, plan = shortcuts.for_bootstrap(estimator, total, seed, shortcut and variance is None)
    else:
        plan = _plan(estimator, scheme, total, seed, runner, given)
    reliability.check_estimate(estimator)
    own_variance = None if variance is None else _bind_variance(estimator, variance)
    return summarise(BootstrapRun(estimator, plan, seed, runner, own_variance, n_inner), scheme)


def _check_scheme(design: Design, scheme: str, given: dict[str, Any]) -> None:
    check_choice("scheme", scheme, SCHEMES)
    for option, schemes in _SCHEME_OPTIONS.items():
        if given[option] is not None and scheme not in schemes:
            raise InputError(f"{option}= has no meaning for scheme={scheme!r}. Pass scheme={schemes[-1]!r}.")
    if scheme == "stratified" and design.stratum is None and design.n_groups == 1:
        raise InputError('scheme="stratified" needs strata=, the column that names them.')
    if scheme == "cluster" and not design.clustered:
        raise InputError('scheme="cluster" needs cluster=, the column that names them.')


def _plan(
    estimator: Estimator, scheme: str, total: int, seed: int, runner: Runner, given: dict[str, Any]
) -> Plan:
    design = estimator.design
    if scheme in BLOCK_SCHEMES:
        influences = partial(leading_influences, estimator, runner)
        return block_plan(design, scheme, given["block_length"], total, seed, influences)
    if estimator.statistic.scores and scheme in ("smoothed", "wild", "parametric"):
        raise InputError(f"scheme={scheme!r} makes new values, which are no predictions. Use the default.")
    if estimator.statistic.order_dependent and scheme != "parametric":
        raise InputError(f'{estimator.statistic.name} depends on the order of rows. Use scheme="stationary".')
    if scheme == "smoothed":
        return Smoothed(design, total, seed, given["bandwidth"])
    if scheme == "parametric":
        return Parametric(design, total, seed, given["distribution"])
    if scheme == "wild":
        return Wild(design, total, seed, given["multipliers"], fitted_to(design, _wild_fits_line(estimator)))
    return (Balanced if scheme == "balanced" else Ordinary)(design, total, seed)


def block_plan(
    design: Design,
    scheme: str,
    length: int | None,
    total: int,
    seed: int,
    influences: Callable[[], Iterable[np.ndarray]],
) -> Blocks:
    """``influences`` gives those of each series' leading rows, (row, component), for the automatic length."""
    if design.clustered or design.stratum is not None or design.domains:
        raise InputError(
            "A block scheme takes whole series in time order. Leave out cluster= and strata=, and any "
            "weights= of groups."
        )
    if design.frequency is not None:
        raise InputError("Rows with a frequency= have no order in time. Leave out the block scheme.")
    if length is None:
        lengths = automatic_lengths(design, influences(), scheme == "stationary")
    else:
        most = min(pool.n_units for pool in design.layouts) // 2
        lengths = [check_count("block_length", length, most=most)] * len(design.layouts)
    return Blocks(design, total, seed, scheme, lengths)


def _wild_fits_line(estimator: Estimator) -> bool:
    statistic = estimator.statistic
    if statistic.compiled and not estimator.is_mean and not statistic.linear:
        raise InputError(
            f"The wild bootstrap keeps the size of each residual, so it suits means and slopes but not "
            f'{statistic.name!r}. Use scheme="ordinary".'
        )
    return statistic.n_columns == 2


def _bind_variance(estimator: Estimator, function: Any) -> Estimator:
    if not callable(function):
        raise InputError(f"variance={function!r} must be a function that is called like the statistic.")
    variance = probes.with_distinct_copies(bind(estimator.design, function, None))
    added_up = variance.statistic.n_groups == 1 and estimator.design.n_groups > 1 and estimator.contrast
    if added_up and (estimator.contrast == "ratio" or estimator.design.crossed):
        raise InputError("Here the groups' variances do not add up. Give variance= one parameter per group.")
    n_groups = estimator.design.n_groups
    if len(variance.labels) * (n_groups - bool(added_up)) != len(estimator.labels) * n_groups:
        raise InputError(
            f"variance= must give one number for each of the statistic's {len(estimator.labels)}."
        )
    return variance


def summarise(run: BootstrapRun, scheme: str, told: Sequence[str] | None = None) -> BootstrapResult:
    """Run the bootstrap, and note what is wrong with its replicates, unless the user was ``told`` already."""
    estimator = run.estimator
    if told is not None and run.all_replicates.size == run.replicates.size:
        return BootstrapResult(run, scheme, list(told))
    notes = [*estimator.design.notes, *reliability.design_doubts(estimator.design)]
    notes += reliability.failure_doubts(run.all_replicates, "resamples")
    found = reliability.narrowing_doubts(run.plan)
    if infinite := int(np.isinf(run.replicates).any(axis=1).sum()):
        found.append(
            f"{infinite:,} replicates ({infinite / run.plan.total:.1%}) are infinite, as after "
            "separation or a division by zero. Intervals count them, so a limit may be infinite. The SE and "
            "bias leave them out."
        )
    for k, (label, below, above) in enumerate(zip(estimator.labels, *run.shares, strict=True)):
        if min(below, above) > 0.01 or run.default_methods[k] in BINOMIAL:
            continue
        if below == above == 0:
            found.append(reliability.no_variation(label))
        elif min(below, above) == 0 or below + above > 0.9:
            side = "above" if below > above else "below"
            found.append(
                f"{1 - below - above:.1%} of the replicates equal the {label}, and {min(below, above):.1%} "
                f"lie {side} it, so a percentile or BCa interval cannot cover a true value {side} it. This "
                "happens with a maximum, a minimum, heavy ties, or a model that does not fit."
            )
    return BootstrapResult(run, scheme, notes + [warn(doubt, DegenerateWarning) for doubt in found[:5]])
