"""The report on a posterior alone: one of ours, or any in ArviZ's layout."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.diagnostics import ESS_LIMIT, R_HAT_LIMIT, worst_figures
from bayesresample.core.from_arviz import GIVEN, posterior_from
from bayesresample.core.posterior import Posterior
from bayesresample.display.text import number, percent
from bayesresample.errors import InputError
from bayesresample.report import wording
from bayesresample.report.document import Report
from bayesresample.report.of_result import report_of
from bayesresample.report.request import Request
from bayesresample.report.rows import Quantity, as_rope, as_table
from bayesresample.samplers.finite import FinitePosterior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = list[tuple[str, Callable[[], "Figure"]]]
_MOST_SENTENCES, _MOST_INTERVALS, _MOST_TRACES, _SIMULATIONS = 8, 40, 6, 200


def report_on_posterior(given: Any, value: Any, null_value: float | None, request: Request) -> Report:
    """``value`` names the variables or components to report. By default that is all."""
    if request.outside or request.has_priors:
        raise InputError("A posterior is reported on its own, so leave out priors= and posteriors=.")
    posterior = given if isinstance(given, Posterior) else posterior_from(given)
    settings = {**posterior.settings, "level": request.level, "rope": request.rope}
    settings["seed"] = None if posterior.method == GIVEN else posterior.seed
    if isinstance(posterior, FinitePosterior) and posterior.draws.dtype.kind not in "fiub":
        return report_of(posterior, posterior.summary().rename_axis("state").reset_index(), settings)
    neutral = float(posterior.is_ratio) if null_value is None else null_value
    rope = as_rope(request.rope, neutral, posterior.is_ratio)
    chosen = _chosen(posterior, value)
    labels = list(dict.fromkeys(label for own in chosen.values() for label in own))
    draws = np.atleast_3d(posterior.draws)[:, :, pd.Index(posterior.labels).get_indexer(labels)]
    table = _table(
        posterior, draws, [Quantity(label, label, request.level, neutral, rope) for label in labels]
    )
    return Report(
        title=posterior.heading,
        finding=[*filter(None, [posterior.failure]), *_finding(table, chosen, neutral, rope)],
        table=table,
        diagnostics=_diagnostics(posterior),
        notes=list(posterior.notes),
        methods=_methods(posterior, request.level, neutral, rope),
        settings=settings | {"null_value": neutral},
        figures=_figures(posterior, draws, table) + _predictive_figures(posterior),
    )


def _chosen(posterior: Posterior, value: Any) -> dict[str, list[str]]:
    """The labels of the components, under each name that was asked for."""
    variables = {name: own.labels(name) for name, own in posterior.variables.items() if own.listed}
    if value is None:
        return variables
    known = variables | {label: [label] for label in posterior.labels}
    names = list(value) if isinstance(value, list | tuple) and value else [value]
    return {name: known[check_choice("value", name, known)] for name in names}


def _table(posterior: Posterior, draws: np.ndarray, quantities: Sequence[Quantity]) -> pd.DataFrame:
    rows = [
        quantity.credible("posterior", "posterior", draws[:, :, k], posterior.converged)
        for k, quantity in enumerate(quantities)
    ]
    table = as_table(rows, quantities[0].level, quantities[0].rope is not None).drop(columns="estimates")
    with np.errstate(invalid="ignore"):
        table.insert(table.columns.get_loc("low"), "se", draws.std(axis=(0, 1), ddof=1))
    table.loc[np.isnan(draws).any(axis=(0, 1)), table.select_dtypes(float).columns.drop("level")] = np.nan
    return table if posterior.sampling is None else table.join(posterior.diagnostics, on="quantity")


def _finding(
    table: pd.DataFrame, chosen: dict[str, list[str]], neutral: float, rope: tuple[float, float] | None
) -> list[str]:
    """A sentence for each of the first variables that vary."""
    varying = table[table["se"].ne(0) & table["estimate"].notna()].set_index("quantity")
    parts = {name: varying.loc[varying.index.intersection(labels)] for name, labels in chosen.items()}
    parts = {name: rows for name, rows in parts.items() if len(rows)}
    sentences = [
        _of_number(rows.index[0], rows.iloc[0].to_dict(), neutral, rope)
        if len(rows) == 1
        else _of_array(name, rows, neutral)
        for name, rows in list(parts.items())[:_MOST_SENTENCES]
    ]
    return sentences + ["The table has the other variables."] * (len(parts) > _MOST_SENTENCES)


def _of_number(label: str, row: dict[str, Any], neutral: float, rope: tuple[float, float] | None) -> str:
    sentence = f"The estimate of {label} is {wording.interval_told(row, row['level'])}."
    # Where every draw is on one side, that is often by construction, as for an SD.
    chances = [f"above {neutral:g} is {wording.chance(row['p_positive'])}"] * (0 < row["p_positive"] < 1)
    if rope:
        chances.append(f"negligible is {wording.chance(row['p_negligible'])}")
    return sentence + f" The probability that it is {', and that it is '.join(chances)}." * bool(chances)


def _of_array(name: str, rows: pd.DataFrame, neutral: float) -> str:
    least, most = rows["estimate"].min(), rows["estimate"].max()
    excluding = ((rows["low"] > neutral) | (rows["high"] < neutral)).sum()
    return (
        f"The {len(rows):,} estimates of {name} run from {number(least, most - least, 3)} to "
        f"{number(most, most - least, 3)}. The {percent(rows['level'].iloc[0])} credible interval "
        + (
            f"excludes {neutral:g} for {excluding:,} of them."
            if excluding
            else f"of each includes {neutral:g}."
        )
    )


def _diagnostics(posterior: Posterior) -> list[str]:
    sampling = posterior.sampling
    if sampling is None:
        return ["The draws are independent, so there are no chains to check."]
    table = posterior.diagnostics
    varying = table.dropna(how="all")
    lines = [f"The chains {'passed' if posterior.converged else 'FAILED'} their checks."]
    if len(posterior.draws) == 1:
        lines.append("There is one chain, so R-hat cannot compare chains.")
    if varying["ess_bulk"].notna().any():
        lines.append(f"Over all variables: {worst_figures(varying)}.")
    if len(varying) < len(table):
        lines.append(
            f"{len(table) - len(varying):,} components are constant or NaN, and have no diagnostics."
        )
    if sampling.divergences is not None:
        lines.append(f"Divergent transitions: {posterior.divergences:,}.")
    if sampling.proposal:
        lines.append(f"Proposal: {sampling.proposal}; {sampling.acceptance_rate:.1%} accepted.")
    return lines


def _methods(posterior: Posterior, level: float, neutral: float, rope: tuple[float, float] | None) -> str:
    chains, draws = posterior.draws.shape[:2]
    settings = ", ".join(f"{name} {value}" for name, value in posterior.settings.items())
    sentences = [
        f"{posterior.heading}: {f'{chains} chains of ' * (chains > 1)}{draws:,} draws"
        f"{f' ({settings})' * bool(settings)}.",
        *(f"{remark}." for remark in getattr(posterior, "remarks", ())),
        f"Estimates are posterior medians, with equal-tailed {percent(level)} credible intervals, which are "
        f"not adjusted for their number. P(higher) is the probability of lying above {neutral:g}.",
    ]
    if rope:
        sentences.append(f"Values from {rope[0]:g} to {rope[1]:g} count as negligible.")
    if posterior.sampling is not None:
        sentences.append(
            f"The chains were required to have R-hat below {R_HAT_LIMIT}, bulk and tail ESS above "
            f"{ESS_LIMIT}, and no divergences."
        )
    return " ".join(sentences)


def _figures(posterior: Posterior, draws: np.ndarray, table: pd.DataFrame) -> Figures:
    from bayesresample.display import chains, distributions

    shown = np.flatnonzero(table["se"] > 0)[:_MOST_INTERVALS] if (table["se"] > 0).any() else np.arange(1)
    rows = table.iloc[shown].set_index("quantity").assign(method="eti")
    heading, warning = posterior.heading, None if posterior.converged else "NOT CONVERGED"
    which = f", for {len(shown)} of {len(table):,} components" * (len(shown) < len(table))
    ordered = np.sort(draws[:, :, shown].reshape(-1, len(shown)).T.astype(float))
    forest = partial(
        distributions.intervals_figure, rows, heading, warning=warning, is_ratio=posterior.is_ratio
    )
    densities = partial(distributions.replicates_figure, ordered, rows, heading, warning=warning)
    figures: Figures = [(f"Posterior medians and credible intervals{which}.", forest)] * (len(shown) > 1)
    figures.append(("The distribution of the draws.", densities))
    if posterior.sampling is not None:
        worst = np.argsort(table["ess_bulk"].where(table["se"] > 0).to_numpy(), kind="stable")
        worst = worst[: min(_MOST_TRACES, len(shown))]
        labels = table["quantity"].iloc[worst].tolist()
        traces = partial(chains.trace_figure, draws[:, :, worst], labels, heading, warning)
        figures.append(("The chains, starting with the component of smallest ESS.", traces))
    return figures


def _predictive_figures(posterior: Posterior) -> Figures:
    from bayesresample.display.models import predictive_check_figure

    figures: Figures = []
    observed = posterior.groups.get("observed_data", {})
    for name, replicated in posterior.groups.get("posterior_predictive", {}).items():
        if name not in observed or observed[name].values.shape != replicated.values.shape[2:]:
            continue
        data, simulated = observed[name].values.ravel(), np.concatenate(replicated.flat)
        simulated = simulated[:: 1 + (len(simulated) - 1) // _SIMULATIONS].astype(float)
        if data.size > 1 and data.dtype.kind in "biuf" and np.isfinite(data + simulated).all():
            heading = f"Posterior predictive check of {name}"
            draw = partial(predictive_check_figure, data.astype(float), simulated, name, heading)
            figures.append((f"The data {name} beside data sets that the model simulated.", draw))
    return figures
