"""One call from data to a report."""

from collections.abc import Mapping
from typing import Any

from bayesresample.core.checks import check_choice, check_count, check_keywords, check_level
from bayesresample.core.frames import as_pandas
from bayesresample.core.from_arviz import is_arviz
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import InputError
from bayesresample.models.results import Regression
from bayesresample.report.document import Report
from bayesresample.report.outside import outside_draws
from bayesresample.report.request import Request
from bayesresample.resampling.binding import declare_for
from bayesresample.resampling.bootstrap.run import BLOCK_SCHEMES
from bayesresample.timeseries.result import SeriesFit


def _is_formula(given: Any) -> bool:
    return isinstance(given, str) and "~" in given


def compare(
    data: Any,
    statistic: Any = "mean",
    *,
    level: float = 0.95,
    rope: Any = None,
    unit: str | None = None,
    measured_in: str | Mapping[Any, str] | None = None,
    model: str | None = "auto",
    priors: Any = "default",
    posteriors: Any = None,
    contrast: str = "auto",
    null_value: float | None = None,
    family: str | None = None,
    n_resamples: int | None = None,
    scheme: str | None = None,
    block_length: int | None = None,
    shortcut: bool = True,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Any,
) -> Report:
    """Set classical, bootstrap and credible intervals side by side, with the tests, in one report.

    With more than two groups each is compared with the reference, and all is adjusted for their number.

    Parameters
    ----------
    data, statistic
        As for `bootstrap`; or a DataFrame and a regression formula, in either order; or a time-series fit.
        Or a result to report on its own: a fitted regression, or a posterior, ours or ArviZ's, with any
        ``value=`` naming its variables.
    rope
        What is negligible: a size in either direction, ``(low, high)``, or for a ratio one such as 1.1.
        Odds ratios and rate ratios are ratios.
    unit
        What the independent rows, pairs or clusters are called, in the plural, such as ``"patients"``.
    measured_in
        The outcome's units, such as ``"kg"``, or a dict of units by column. They label tables and axes.
    model
        ``"normal"``, ``"lognormal"``, ``"binomial"``, ``"counts"`` (``"poisson"`` or
        ``"negative_binomial"``), ``"auto"`` for the one that suits the data, or ``None``.
    priors
        ``"default"``, ``"flat"``, or a dict for each group's ``mean`` as ``(mean, SD)`` and its ``sigma`` or
        ``overdispersion``; the mean is on the log scale for lognormal values and counts. For 0/1 data,
        two Beta shapes. For a formula, as in `regression`.
    posteriors
        Draws from elsewhere, each of which becomes a row: an ArviZ variable or a dict of them by name.
        Where there are several comparisons or terms, the name says which. A term's draws are of its
        coefficient, on the scale of the link.
    null_value
        The value of no effect: one to test a sample against, a shift between two groups, or what your own
        function gives when nothing is going on.
    family
        Of a regression. As in `regression` it is Gaussian, unless the outcome has two values.
    level
        Of every interval.
    contrast, n_resamples, rng, workers, progress
        As for `bootstrap`.
    scheme, block_length, shortcut
        As for `bootstrap`. The scheme is one of blocks, for rows in time order.
    **design
        As for `bootstrap`, or for a formula as for `regression`.

    Returns
    -------
    Report

    Examples
    --------
    >>> import bayesresample as br
    >>> report = br.compare(br.datasets.energy(), "mean", value="energy", group="group", rng=1)
    >>> report.table["approach"].tolist()
    ['classical', 'default bootstrap', 'BCa bootstrap', 'Bayesian bootstrap', 'model posterior']
    """
    is_posterior = isinstance(data, Posterior) or is_arviz(data)
    data, statistic = (as_pandas(given) for given in (data, statistic))
    seed = data.seed if isinstance(data, SeriesFit) and rng is None else resolve_seed(rng)
    total = check_count("n_resamples", 9999 if n_resamples is None else n_resamples, 19)
    blocks = {"scheme": scheme, "block_length": block_length} if scheme or block_length else {}
    if blocks:
        check_choice("scheme", scheme, BLOCK_SCHEMES)
    request = Request(
        level=check_level(level),
        rope=rope,
        null_value=null_value,
        priors=priors,
        outside=outside_draws(posteriors),
        n_resamples=total,
        seed=seed,
        workers=workers,
        progress=progress,
        shortcut=shortcut,
        blocks=blocks,
        unit=unit,
        measured_in=measured_in,
    )
    if is_posterior or isinstance(data, Regression):
        from bayesresample.report.of_fit import report_on_fit
        from bayesresample.report.of_posterior import report_on_posterior

        check_keywords(design | blocks, ("value",) * is_posterior)
        if not (isinstance(statistic, str) and statistic == "mean"):
            raise InputError("A result takes no statistic. Name its variables in value=, or use derive.")
        if request.outside or request.has_priors:
            raise InputError("A result is reported on its own, so leave out priors= and posteriors=.")
        return (
            report_on_posterior(data, design.get("value"), request)
            if is_posterior
            else report_on_fit(data, request)
        )
    if isinstance(data, SeriesFit):
        from bayesresample.report.of_series import report_on_series

        check_keywords(design | blocks, ())
        if posteriors is not None or request.has_priors:
            raise InputError("A time-series fit has its posterior already. Give priors= to two_group_series.")
        if null_value is not None:
            raise InputError("A series is held against no difference. For a size that matters, give rope=.")
        return report_on_series(data, request, n_resamples)
    if _is_formula(data) or _is_formula(statistic):
        from bayesresample.report.of_regression import report_on_regression

        check_keywords(design, ("cluster", "strata", "weights", "frequency", "offset", "missing"))
        if model not in ("auto", None):
            raise InputError("For a formula, choose the model with family=.")
        formula, table = (data, statistic) if _is_formula(data) else (statistic, data)
        return report_on_regression(formula, table, family, design, model is not None, request)
    from bayesresample.report.of_statistic import report_on_statistic

    if family not in (None, "auto"):
        raise InputError("family= is for a formula. For a statistic, choose the model with model=.")
    check_choice("contrast", contrast, ("auto", "difference", "ratio"))
    return report_on_statistic(
        declare_for(data, statistic, bool(blocks), **design), statistic, contrast, model, request
    )
