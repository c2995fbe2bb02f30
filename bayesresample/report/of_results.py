"""Reports on results that are already made: a time-series fit, or any other on its own."""

from functools import partial
from typing import Any

import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import percent
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.timeseries import finding
from bayesresample.timeseries.result import SeriesFit

_SUBJECTS = " and a smooth drift, and each subject adds a level, a slope, a random walk and an integrated one"
_LIMITS = ["estimate", "low", "high", "band_low", "band_high"]


def report_on_series(fit: SeriesFit, request: Request, n_resamples: int | None) -> Report:
    data, level, (chains, draws) = fit.data, request.level, fit.divergent.shape
    check, summary = (
        fit.compare(n_resamples=n_resamples, level=level, **request.running),
        fit.summary(level, rope=request.rope),
    )
    what, unit = (
        f"{'ratio of' if data.log else 'difference in'} {data.names['value']}",
        "rows" if data.subject is None else "subjects",
    )
    posterior = summary[[*_LIMITS, "p_positive"]].assign(method="model posterior", kind="credible")
    if request.rope is not None:
        posterior["p_negligible"] = 1 - summary["p_beyond"]
    resampled = (
        check.table.dropna()
        .filter(regex="^bootstrap_|pvalue")
        .rename(columns=lambda name: name.removeprefix("bootstrap_"))
    )
    table = pd.concat(
        [posterior, resampled.assign(method=f"bootstrap of {unit}", kind="confidence")]
    ).sort_index(kind="stable")
    table = table[["method", "kind", *table.columns.drop(["method", "kind"])]].reset_index()
    windows = finding.windows_told(fit, level, request.rope)
    beyond = "" if request.rope is None else f" by more than {request.rope:g}"
    sentences = [
        f"By the {percent(level)} simultaneous credible band{',' + beyond if beyond else ''}, {line}."
        for line in windows
    ]
    sentences = sentences or [
        f"The {percent(level)} simultaneous credible band shows no time at which the groups differ{beyond}."
    ]
    if request.rope is not None:
        sentences.append(
            f"The probability that they differ{beyond} at some time is {fit.probability(request.rope):.3f}."
        )
    curves = "" if data.subject is None else _SUBJECTS
    return Report(
        title=f"{what[0].upper()}{what[1:]} over {data.names['time']}: {data.direction}",
        finding=[
            *filter(None, [fit.failure]),
            *sentences,
            f"A permutation test of {unit} over all times gives p = {check.pvalue:.3g}.",
        ],
        table=table.assign(level=level, estimates=f"{what} ({data.contrast}) at its time"),
        tests=pd.DataFrame(
            [
                {
                    "method": f"permutation of {unit}, max-T" + ", exact" * check.exact,
                    "null": "the groups have the same distribution at every time",
                    "pvalue": check.pvalue,
                }
            ]
        ),
        agreement=[check.verdict],
        diagnostics=[
            f"Posterior: {worst_figures(fit.diagnostics)}, {fit.divergences} divergences.",
            f"Data: {finding.data_told(fit)}.",
        ],
        notes=list(
            dict.fromkeys(
                [f"Dropped {data.n_missing:,} incomplete rows."] * bool(data.n_missing)
                + [*fit.notes, *check.notes]
            )
        ),
        methods=(
            f"We estimated the {what} ({data.direction}) with a state-space "
            f"model{' of the logarithms' * data.log}, in which the reference group follows a second-order "
            f"random walk, the difference has Cauchy steps{curves}. Cells were assumed missing at random. "
            f"The {fit.engine} engine drew {chains} chains of {draws:,} draws with the seed {fit.seed}. "
            f"Simultaneous bands are rank envelopes. As a check, whole {unit} were resampled "
            f"{check.n_resamples:,} times for a studentized bootstrap band, and permuted for a "
            "max-T test."
        ),
        settings={
            **request.settings,
            **fit.settings,
            "priors": fit.priors,
            "n_resamples": check.n_resamples,
            "engine": fit.engine,
            "contrast": fit.contrast,
        },
        figures=[
            (
                "The data with both fitted curves, and the difference with its bands.",
                partial(fit.plot, level=level),
            ),
            ("The posterior beside the bootstrap, and the permutation test.", check.plot),
        ],
    )


def report_of(result: Any, table: pd.DataFrame, settings: dict[str, Any]) -> Report:
    """One bootstrap or test, with no other method beside it."""
    title, *lines = result.lines
    return Report(
        title=title,
        finding=[f"{line}." for line in lines],
        table=table,
        notes=list(result.notes),
        methods=f"{title}. {'. '.join(lines)}.",
        settings=settings,
        figures=[(f"{title}.", result.plot)],
    )
