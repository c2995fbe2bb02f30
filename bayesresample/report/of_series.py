"""The report on a time-series fit."""

from functools import partial

import pandas as pd

from bayesresample.display.text import percent
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.report.rows import MODEL
from bayesresample.timeseries import finding
from bayesresample.timeseries.comparison import SeriesComparison
from bayesresample.timeseries.result import SeriesFit

_LIMITS = ["estimate", "low", "high", "band_low", "band_high"]
_CURVES = {
    "article": "the reference group follows a second-order random walk and the difference has Cauchy steps",
    "general": "the groups share a second-order random walk, and each adds a walk with Cauchy steps and a "
    "smooth drift of fixed size",
    "format 1": "the reference group follows a second-order random walk, the difference has Cauchy steps and "
    "a smooth drift, and each subject adds a curve of its own",
}


def _table(fit: SeriesFit, check: SeriesComparison, request: Request) -> pd.DataFrame:
    """For each contrast and time, the posterior's row and then the bootstrap's."""
    summary, data = fit.summary(request.level, rope=request.rope).reset_index(), fit.data
    places = summary[["contrast", "time"] if len(fit.pairs) > 1 else ["time"]]
    method = MODEL + ", NOT CONVERGED" * (not fit.converged)
    posterior = places.assign(method=method, kind="credible").join(summary[[*_LIMITS, "p_positive"]])
    if "p_beyond" in summary:
        posterior["p_negligible"] = 1 - summary["p_beyond"]
    own = check.table.reset_index().filter(regex="^bootstrap_|pvalue").dropna()
    bootstrap = places.assign(method=f"bootstrap of {data.unit_name}s", kind="confidence").join(
        own.rename(columns=lambda name: name.removeprefix("bootstrap_")), how="inner"
    )
    if not fit.converged:
        posterior["converged"], bootstrap["converged"] = False, True
    which = fit.contrasts[0] if len(fit.pairs) == 1 else data.compared(fit.pairs)
    table = pd.concat([posterior, bootstrap]).sort_index(kind="stable").reset_index(drop=True)
    return table.assign(level=request.level, estimates=f"{_quantity(fit)} ({which}) at its time")


def _quantity(fit: SeriesFit) -> str:
    is_adjusted = bool(fit.data.n_equal or fit.data.covariates)
    return "adjusted " * is_adjusted + fit.data.quantity[0].lower() + fit.data.quantity[1:]


def _finding(fit: SeriesFit, check: SeriesComparison, level: float, rope: float | None) -> list[str]:
    if not fit.converged:
        return [check.verdict]
    band = f"{percent(level)} simultaneous credible band"
    beyond = "" if rope is None else f" by more than {rope:g}"
    windows = finding.windows_told(
        fit.data, fit.pairs, fit.summary(level), fit.windows(level=level, rope=rope)
    )
    sentences = [f"By the {band}{',' + beyond if beyond else ''}, {line}." for line in windows]
    if not windows:
        sentences.append(f"The {band} shows no time at which the groups differ{beyond}.")
    if rope is not None:
        sentences.append(
            f"The probability that they differ{beyond} at some time is {fit.probability(rope):.3f}."
        )
    over = "all times and groups" if len(fit.pairs) > 1 else "all times"
    tested = f"A permutation test of {fit.data.unit_name}s over {over} gives p = {check.pvalue:.3g}."
    disagreement = "The methods disagree on whether or how the groups differ, so read what follows with care."
    return [*[disagreement] * (not check.agree), *sentences, tested]


def _methods(fit: SeriesFit, check: SeriesComparison) -> str:
    data, (chains, draws) = fit.data, fit.draws["trend"].shape[:2]
    is_general, adjustments = fit.model == "general", finding.adjustments_told(data)
    sentences = [
        f"We estimated the {_quantity(fit)} ({data.compared(fit.pairs)}) with a state-space "
        f"model{' of the logarithms' * data.log}, in which {_CURVES[fit.model]}.",
        "Each subject adds a curve of its own." * (is_general and data.subject is not None),
        "Part of that curve is shared by all the groups in which the subject was seen." * bool(data.n_paired),
        "The spread may change over time and differ between the groups." * is_general,
        f"In the model {', and '.join(adjustments)}." * bool(adjustments),
        "Cells were assumed missing at random.",
        f"The {fit.engine} engine drew {chains} chains of {draws:,} draws with the seed {fit.seed}.",
        f"Simultaneous bands are rank envelopes over all times{' and contrasts' * (len(fit.pairs) > 1)}.",
        f"As a check, the means at each time{', adjusted by least squares,' * bool(adjustments)} were given "
        f"a studentized wild bootstrap band from {check.n_resamples:,} resamples of whole {data.unit_name}s, "
        f"and a max-T permutation test{' within subjects' * bool(data.n_paired)}.",
    ]
    return " ".join(filter(None, sentences))


def report_on_series(fit: SeriesFit, request: Request, n_resamples: int | None) -> Report:
    data, level = fit.data, request.level
    check = fit.compare(n_resamples=n_resamples, level=level, **request.running)
    test = {
        "method": f"permutation of {data.unit_name}s, max-T" + ", exact" * check.exact,
        "null": "the groups have the same distribution at every time",
        "pvalue": check.pvalue,
    }
    dropped = [f"Dropped {data.n_missing:,} incomplete rows."] if data.n_missing else []
    used = {
        "priors": fit.priors,
        "n_resamples": check.n_resamples,
        "engine": fit.engine,
        "model": fit.model,
        "contrast": ", ".join(fit.contrasts),
    }
    return Report(
        title=finding.title(data, fit.pairs),
        finding=_finding(fit, check, level, request.rope),
        table=_table(fit, check, request),
        tests=pd.DataFrame([test]),
        agreement=[check.verdict],
        diagnostics=[
            f"Posterior: {finding.checks_told(fit.diagnostics)}.",
            f"Data: {finding.data_told(data)}.",
        ],
        notes=list(dict.fromkeys([*dropped, *fit.notes, *check.notes])),
        methods=_methods(fit, check),
        settings={**request.settings, **fit.settings, **used},
        figures=[
            (
                "The data with the fitted curves, and each difference with its bands.",
                partial(fit.plot, level=level),
            ),
            ("The posterior beside the bootstrap, and the permutation test.", check.plot),
        ],
    )
