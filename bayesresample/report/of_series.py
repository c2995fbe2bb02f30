"""The report on a time-series fit."""

from functools import partial

import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import percent
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.report.rows import MODEL
from bayesresample.timeseries import finding
from bayesresample.timeseries.result import SeriesFit

_SUBJECTS = " and a smooth drift, and each subject adds a level, a slope, a random walk and an integrated one"
_LIMITS = ["estimate", "low", "high", "band_low", "band_high"]


def _series_table(summary: pd.DataFrame, resampled: pd.DataFrame, unit: str) -> pd.DataFrame:
    """At each time, the posterior's row and then the bootstrap's."""
    posterior = summary[[*_LIMITS, "p_positive"]].assign(method=MODEL, kind="credible")
    if "p_beyond" in summary:
        posterior["p_negligible"] = 1 - summary["p_beyond"]
    own = resampled.dropna().filter(regex="^bootstrap_|pvalue")
    own = own.rename(columns=lambda name: name.removeprefix("bootstrap_"))
    table = pd.concat([posterior, own.assign(method=f"bootstrap of {unit}s", kind="confidence")])
    return (
        table[["method", "kind", *table.columns.drop(["method", "kind"])]]
        .sort_index(kind="stable")
        .reset_index()
    )


def _series_finding(fit: SeriesFit, level: float, rope: float | None) -> list[str]:
    band = f"{percent(level)} simultaneous credible band"
    beyond = "" if rope is None else f" by more than {rope:g}"
    windows = finding.windows_told(fit, level, rope)
    sentences = [f"By the {band}{',' + beyond if beyond else ''}, {line}." for line in windows]
    if not windows:
        sentences.append(f"The {band} shows no time at which the groups differ{beyond}.")
    if rope is not None:
        sentences.append(
            f"The probability that they differ{beyond} at some time is {fit.probability(rope):.3f}."
        )
    return [*filter(None, [fit.failure]), *sentences]


def _series_methods(fit: SeriesFit, what: str, n_resamples: int) -> str:
    data, (chains, draws) = fit.data, fit.divergent.shape
    curves = "" if data.subject is None else _SUBJECTS
    return (
        f"We estimated the {what} ({data.direction}) with a state-space "
        f"model{' of the logarithms' * data.log}, in which the reference group follows a second-order "
        f"random walk, the difference has Cauchy steps{curves}. Cells were assumed missing at random. "
        f"The {fit.engine} engine drew {chains} chains of {draws:,} draws with the seed {fit.seed}. "
        f"Simultaneous bands are rank envelopes. As a check, whole {data.unit_name}s were resampled "
        f"{n_resamples:,} times for a studentized bootstrap band, and permuted for a max-T test."
    )


def report_on_series(fit: SeriesFit, request: Request, n_resamples: int | None) -> Report:
    data, level, unit = fit.data, request.level, fit.data.unit_name
    check = fit.compare(n_resamples=n_resamples, level=level, **request.running)
    what = data.quantity[0].lower() + data.quantity[1:]
    table = _series_table(fit.summary(level, rope=request.rope), check.table, unit)
    test = {
        "method": f"permutation of {unit}s, max-T" + ", exact" * check.exact,
        "null": "the groups have the same distribution at every time",
        "pvalue": check.pvalue,
    }
    tested = f"A permutation test of {unit}s over all times gives p = {check.pvalue:.3g}."
    dropped = [f"Dropped {data.n_missing:,} incomplete rows."] if data.n_missing else []
    used = {
        "priors": fit.priors,
        "n_resamples": check.n_resamples,
        "engine": fit.engine,
        "contrast": fit.contrast,
    }
    return Report(
        title=f"{data.quantity} over {data.names['time']}: {data.direction}",
        finding=[*_series_finding(fit, level, request.rope), tested],
        table=table.assign(level=level, estimates=f"{what} ({data.contrast}) at its time"),
        tests=pd.DataFrame([test]),
        agreement=[check.verdict],
        diagnostics=[
            f"Posterior: {worst_figures(fit.diagnostics)}, {fit.divergences} divergences.",
            f"Data: {finding.data_told(fit)}.",
        ],
        notes=list(dict.fromkeys([*dropped, *fit.notes, *check.notes])),
        methods=_series_methods(fit, what, check.n_resamples),
        settings={**request.settings, **fit.settings, **used},
        figures=[
            (
                "The data with both fitted curves, and the difference with its bands.",
                partial(fit.plot, level=level),
            ),
            ("The posterior beside the bootstrap, and the permutation test.", check.plot),
        ],
    )
