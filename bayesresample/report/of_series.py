"""The report on a time-series fit: the finding, the figure and the windows, with the long table last."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresample.report.description import Description, Measure, Sample, measure_of, records_of
from bayesresample.report.document import APPENDIX, Report
from bayesresample.report.exhibits import Part, Picture, PrintedTable, printed, without_repeats
from bayesresample.report.request import OBSERVATIONS, Request
from bayesresample.report.rows import MODEL, UNCONVERGED
from bayesresample.report.series_windows import Windows
from bayesresample.report.wording import capitalised, chance, p_told, with_units
from bayesresample.timeseries import finding
from bayesresample.timeseries.comparison import SeriesComparison, TooFewToResample
from bayesresample.timeseries.result import SeriesFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LIMITS = ["estimate", "low", "high", "band_low", "band_high"]
_CURVES = {
    "article": "the reference group follows a second-order random walk and the difference has Cauchy steps",
    "general": "the groups share a second-order random walk, and each adds a walk with Cauchy steps and a "
    "smooth drift of fixed size",
    "format 1": "the reference group follows a second-order random walk, the difference has Cauchy steps and "
    "a smooth drift, and each subject adds a curve of its own",
}


def _table(windows: Windows, check: SeriesComparison | None, unit: str) -> pd.DataFrame:
    """For each contrast and time, the posterior's row and then the bootstrap's."""
    fit, data, summary = windows.fit, windows.fit.data, windows.summary.reset_index()
    places = summary[["contrast", "time"] if len(fit.pairs) > 1 else ["time"]]
    method = MODEL + f", {UNCONVERGED}" * (not fit.converged)
    posterior = places.assign(method=method, kind="credible").join(summary[[*_LIMITS, "p_positive"]])
    if "p_beyond" in summary:
        posterior["p_negligible"] = 1 - summary["p_beyond"]
    own = check.table.reset_index().filter(regex="^bootstrap_|pvalue").dropna() if check else pd.DataFrame()
    bootstrap = places.assign(method=f"bootstrap of {unit}", kind="confidence").join(
        own.rename(columns=lambda name: name.removeprefix("bootstrap_")), how="inner"
    )
    if not fit.converged:
        posterior["converged"], bootstrap["converged"] = False, True
    which = fit.contrasts[0] if len(fit.pairs) == 1 else data.compared(fit.pairs)
    table = pd.concat([posterior, bootstrap]).sort_index(kind="stable").reset_index(drop=True)
    return table.assign(level=windows.level, estimates=f"{_quantity(fit)} ({which}) at its time")


def _quantity(fit: SeriesFit) -> str:
    is_adjusted = bool(fit.data.n_equal or fit.data.covariates)
    return "adjusted " * is_adjusted + fit.data.quantity[0].lower() + fit.data.quantity[1:]


def _finding(windows: Windows, check: SeriesComparison, unit: str) -> list[str]:
    fit, rope = windows.fit, windows.rope
    if not fit.converged:
        return [check.verdict]
    sentences = windows.told()
    if rope is not None:
        sentences.append(
            f"The probability that the groups differ{windows.beyond} at some time is "
            f"{chance(fit.probability(rope))}."
        )
    over = "all times and groups" if len(fit.pairs) > 1 else "all times"
    tested = f"A permutation test of {unit} over {over} gives {p_told(check.pvalue)}."
    disagreement = "The methods disagree on whether or how the groups differ, so read what follows with care."
    return [*[disagreement] * (not check.agree), *sentences, tested]


def _description(windows: Windows, unit: str, units: Mapping[str, str]) -> Description:
    """Each group as a whole, and at the first and last time that it was seen, which shows any dropout."""
    data, samples = windows.fit.data, []
    values, outcome = data.outcomes, data.names["value"] if (data.sizes == 1).all() else data.outcome_name
    everything = Sample("", [values], cluster=data.subject)
    for group in sorted({group for pair in windows.fit.pairs for group in pair}):
        name, rows = data.group_name(group), data.group == group
        samples.append(everything.taking(rows, name))
        for position in dict.fromkeys([data.position[rows].min(), data.position[rows].max()]):
            when = f"{name} at {windows.named(windows.time_labels.iloc[position])}"
            samples.append(everything.taking(rows & (data.position == position), when))
    measure = measure_of(outcome, values, None)
    if measure and measure.categories and " = " in outcome:  # The name says which category is the event.
        measure = Measure(outcome, categories={"": 1})
    records = [*records_of(samples, [measure])]
    geometric = " These means are arithmetic, and the curves are geometric ones." * data.log
    return Description(
        records, unit, units, remark=f"Each is shown over all times, and at its first and last.{geometric}"
    )


def _by_time(windows: Windows, table: pd.DataFrame) -> PrintedTable:
    times = windows.time_labels.loc[table["time"]].tolist()
    shown = table.assign(time=without_repeats(times)).drop(columns="kind")
    # At a baseline the groups are equal by assumption.
    shown.loc[shown["low"] == shown["high"], shown.filter(regex="^p_").columns] = float("nan")
    caption = (
        f"{capitalised(_quantity(windows.fit))}{f', in {windows.own_units},' * bool(windows.own_units)} at "
        "each time. The posterior's intervals are credible ones"
    )
    checked = ", and the bootstrap's confidence ones. The p-values are the permutation test's, by max-T"
    caption += checked * ("pvalue" in table) + "."
    headings = {"time": windows.fit.data.names["time"], "p_positive": f"P(> {windows.neutral:g})"}
    return printed(shown, caption, windows.rounding, headings=headings | {"contrast": "Comparison"})


def _relabelled(draw: Callable[[], "Figure"], labels: Mapping[str, str]) -> "Figure":
    """The fit's own figure, with units on its axes."""
    figure = draw()
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        axis.label.set_text(labels.get(axis.get_label_text(), axis.get_label_text()))
    return figure


def _figures(windows: Windows, check: SeriesComparison | None, units: Mapping[str, str]) -> list[Picture]:
    fit = windows.fit
    labels = {name: with_units(name, own) for name, own in units.items()}
    labels[fit.data.quantity] = with_units(fit.data.quantity, windows.own_units)
    caption = (
        "Above: the data and the fitted curves. Below: each comparison with its credible bands, marked where "
        f"the simultaneous one excludes {windows.neutral:g}."
    )
    compared = "The posterior beside the bootstrap, and the permutation test."
    return [
        Picture(caption, partial(_relabelled, partial(fit.plot, level=windows.level), labels)),
        *([Picture(compared, partial(_relabelled, check.plot, labels))] if check else []),
    ]


def _methods(fit: SeriesFit, check: SeriesComparison | None, unit: str) -> str:
    data, (chains, draws) = fit.data, fit.draws["trend"].shape[:2]
    is_general, adjustments = fit.model == "general", finding.adjustments_told(data)
    whole = "whole " * (data.subject is not None)
    sentences = [
        f"We estimated the {_quantity(fit)} ({data.compared(fit.pairs)}) with a state-space "
        f"model{' of the logarithms' * data.log}, in which {_CURVES[fit.model]}.",
        finding.family_told(data),
        "Each subject adds a curve of its own." * (is_general and data.subject is not None),
        "Part of that curve is shared by all the groups in which the subject was seen." * bool(data.n_paired),
        "The spread may change over time and differ between the groups." * is_general,
        f"In the model {', and '.join(adjustments)}." * bool(adjustments),
        "Cells were assumed missing at random.",
        f"The {fit.engine} engine drew {chains} chains of {draws:,} draws"
        + f" with the seed {fit.seed}" * (check is None or check.seed != fit.seed)
        + ".",
        f"Simultaneous bands are rank envelopes over all times{' and contrasts' * (len(fit.pairs) > 1)}.",
    ]
    if check:
        sentences.append(
            f"As a check, the means at each time{', adjusted by least squares,' * bool(adjustments)} were "
            f"given a studentized wild bootstrap band from {check.n_resamples:,} resamples of {whole}{unit}, "
            f"and a max-T permutation test{' within subjects' * bool(data.n_paired)}."
        )
    return " ".join(filter(None, sentences))


def _unchecked(windows: Windows, request: Request, unit: str, units: Mapping[str, str], why: str) -> Report:
    """The posterior alone."""
    fit, table = windows.fit, _table(windows, None, unit)
    fitted = _figures(windows, None, units)[0]
    return Report(
        title=finding.title(fit.data, fit.pairs),
        finding=windows.told() if fit.converged else [str(fit.failure)],
        table=table,
        diagnostics=_diagnostics(fit),
        notes=[f"The posterior stands alone. {why}", *fit.notes],
        methods=_methods(fit, None, unit),
        settings={**request.settings, **_settings(fit)},
        figures=[fitted],
        sections={
            "Results": [fitted, *(windows.printed() if fit.converged else ())],
            APPENDIX: [_by_time(windows, table)],
        },
    )


def _diagnostics(fit: SeriesFit) -> list[str]:
    return [f"Posterior: {finding.checks_told(fit.diagnostics)}.", f"Data: {finding.data_told(fit.data)}."]


def _settings(fit: SeriesFit) -> dict[str, Any]:
    used = {"priors": fit.priors, "engine": fit.engine, "model": fit.model}
    return {**fit.settings, **used, "contrast": ", ".join(fit.contrasts)}


def report_on_series(fit: SeriesFit, request: Request, n_resamples: int | None) -> Report:
    data = fit.data
    unit = request.unit or (OBSERVATIONS if data.subject is None else "subjects")
    units = request.units_by_name([data.names["value"]], [data.names["time"]])
    windows = Windows(fit, request.level, request.rope, units.get(data.names["value"], ""))
    try:
        check = fit.compare(n_resamples=n_resamples, level=request.level, **request.running)
    except TooFewToResample as why:
        return _unchecked(windows, request, unit, units, str(why))
    table, description = _table(windows, check, unit), _description(windows, unit, units)
    test = {
        "method": f"permutation of {unit}, max-T" + ", exact" * check.exact,
        "null": "the groups have the same distribution at every time",
        "pvalue": check.pvalue,
    }
    fitted, compared = _figures(windows, check, units)
    sections: dict[str, list[Part]] = {
        "Results": [fitted, *(windows.printed() if fit.converged else ())],
        "Data": [description.printed()],
        "Diagnostics": [compared],
        APPENDIX: [_by_time(windows, table)],
    }
    dropped = [f"Dropped {data.n_missing:,} incomplete rows."] if data.n_missing else []
    return Report(
        title=finding.title(data, fit.pairs),
        finding=_finding(windows, check, unit),
        table=table,
        description=pd.DataFrame(description.records),
        tests=pd.DataFrame([test]),
        agreement=[check.verdict],
        diagnostics=_diagnostics(fit),
        notes=list(dict.fromkeys([*dropped, *fit.notes, *check.notes])),
        methods=_methods(fit, check, unit),
        settings={**request.settings, **_settings(fit), "n_resamples": check.n_resamples},
        figures=[fitted, compared],
        sections=sections,
    )
