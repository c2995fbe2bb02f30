"""The report on a posterior alone: one of ours, or any in ArviZ's layout."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.diagnostics import ESS_LIMIT, R_HAT_LIMIT, worst_figures
from bayesresample.core.from_arviz import GIVEN, posterior_from
from bayesresample.core.posterior import Posterior
from bayesresample.display.text import percent
from bayesresample.report import finding
from bayesresample.report.average_effects import average_effects
from bayesresample.report.document import Report
from bayesresample.report.exhibits import Picture
from bayesresample.report.of_result import report_of
from bayesresample.report.quantity import Quantity, as_rope
from bayesresample.report.request import Request
from bayesresample.report.rounding import Rounding
from bayesresample.report.rows import UNCONVERGED, Answer, as_table, credible_row, roundings_of
from bayesresample.report.study import Study, Topic, assemble
from bayesresample.report.terms import ModelWords
from bayesresample.report.wording import with_units
from bayesresample.samplers.finite import FinitePosterior

_POSTERIOR = "posterior"
_MOST_SENTENCES, _MOST_DENSITIES, _MOST_TRACES, _SIMULATIONS = 8, 40, 6, 200


def report_on_posterior(given: Any, value: Any, request: Request) -> Report:
    """``value`` names the variables or components to report. By default that is all."""
    posterior = given if isinstance(given, Posterior) else posterior_from(given)
    settings = {**posterior.settings, "level": request.level, "rope": request.rope}
    settings["seed"] = None if posterior.method == GIVEN else posterior.seed
    if isinstance(posterior, FinitePosterior) and posterior.draws.dtype.kind not in "fiub":
        return report_of(posterior, posterior.summary().rename_axis("state").reset_index(), settings)
    model, chosen = getattr(posterior, "model", None), _chosen(posterior, value)
    words = ModelWords(model, request) if model else None
    known = words.with_scales(posterior.labels) if words else _quantities(posterior, request)
    labels = list(dict.fromkeys(label for own in chosen.values() for label in own))
    places = pd.Index(posterior.labels).get_indexer(labels)
    draws = np.atleast_3d(posterior.draws)[:, :, places]
    answers = _answers(posterior, draws, [known[k] for k in places], request.level)
    study = Study(
        title=posterior.heading,
        level=request.level,
        main=Topic("estimates" if answers[1:] else answers[0].quantity.estimates, "Parameter", answers),
        finding=[posterior.failure] if posterior.failure else _finding(answers, chosen, request.level),
        checks=_diagnostics(posterior),
        check_pictures=_figures(posterior, draws, answers, request.level) + _predictive_figures(posterior),
        notes=list(posterior.notes),
        methods=_methods(posterior, request.level, known[0]),
        settings=settings | {"null_value": known[0].neutral},
    )
    return assemble(_of_regression(study, posterior, words) if words else study)


def _of_regression(study: Study, fit: Any, words: ModelWords) -> Study:
    """With the data and the average effects."""
    effects, notes = average_effects(words, [(_POSTERIOR, "", fit)], fixed_rows=False)
    remark, is_ratio = words.remark, not words.model.family.is_linear
    if is_ratio and words.model.formula.right.groups:
        remark += f" The {words.kind}s compare rows that have the same group effects."
    name = words.subject + " and other parameters" * (len(fit.labels) > len(words.model.terms))
    main = replace(study.main, name=name, remark=remark)
    return replace(
        study,
        main=main,
        further_findings=words.cautions * fit.converged,
        effects=effects,
        descriptions=words.descriptions(),
        notes=study.notes + notes,
    )


def _quantities(posterior: Posterior, request: Request) -> list[Quantity]:
    """The components of one variable share its axis."""
    variables = _chosen(posterior, None)
    units, is_ratio = request.units_by_name(variables), posterior.is_ratio
    neutral = float(is_ratio) if request.null_value is None else request.null_value
    about: dict[str, Any] = {"neutral": neutral, "is_ratio": is_ratio}
    about["rope"] = as_rope(request.rope, neutral, is_ratio)
    return [
        Quantity(
            name=label,
            label=label,
            estimates=f"estimate of {label}",
            axis=with_units(name, units.get(name)),
            units=units.get(name, ""),
            **about,
        )
        for name, labels in variables.items()
        for label in labels
    ]


def _chosen(posterior: Posterior, value: Any) -> dict[str, list[str]]:
    """The labels of the components, under each name that was asked for."""
    variables = {name: own.labels(name) for name, own in posterior.variables.items() if own.listed}
    if value is None:
        return variables
    known = variables | {label: [label] for label in posterior.labels}
    names = list(value) if isinstance(value, list | tuple) and value else [value]
    return {name: known[check_choice("value", name, known)] for name in names}


def _answers(
    posterior: Posterior, draws: np.ndarray, quantities: Sequence[Quantity], level: float
) -> list[Answer]:
    """Each has one row, with the posterior SD and the diagnostics."""
    checks = {} if posterior.sampling is None else posterior.diagnostics.to_dict("index")
    answers = []
    for own, values in zip(quantities, np.moveaxis(draws, -1, 0), strict=True):
        row = credible_row(own, _POSTERIOR, _POSTERIOR, values, level, posterior.converged)
        with np.errstate(invalid="ignore", over="ignore"):
            more = {"se": float(own.reported(values).std(ddof=1)), **checks.get(own.name, {})}
        own = replace(own, is_minor=own.is_minor or not more["se"])
        answers.append(Answer(own, [replace(row, more=more)]))
    return answers


def _finding(answers: Sequence[Answer], chosen: dict[str, list[str]], level: float) -> list[str]:
    """A sentence for each of the first variables that vary."""
    told = {own.quantity.name: own for own in finding.major(answers) if not np.isnan(own.leading.estimate)}
    parts = {name: [told[label] for label in labels if label in told] for name, labels in chosen.items()}
    parts = {name: own for name, own in parts.items() if own}
    roundings, sentences = roundings_of(answers), []
    for name, (first, *others) in list(parts.items())[:_MOST_SENTENCES]:
        rounded = roundings[first.quantity.name]
        # Where every draw is on one side, that is often by construction, as for an SD.
        chances = finding.chances_told(first.quantity, first.leading, 0 < first.leading.p_positive < 1)
        of_number = finding.estimate_told(first, rounded, level) + f" The {chances}" * bool(chances)
        sentences.append(_of_array(name, parts[name], rounded, level) if others else of_number)
    return sentences + ["The table has the other variables."] * (len(parts) > _MOST_SENTENCES)


def _of_array(name: str, answers: Sequence[Answer], rounded: Rounding, level: float) -> str:
    estimates, quantity = [own.leading.estimate for own in answers], answers[0].quantity
    span = f"{rounded(min(estimates))} to {rounded(max(estimates))} {quantity.units}".rstrip()
    sentence = f"The {len(answers):,} estimates of {name} run from {span}."
    if not all(own.sides for own in answers):
        return sentence
    excluding, null = sum(any(own.sides) for own in answers), f"{quantity.null:g}"
    verdict = f"excludes {null} for {excluding:,} of them" if excluding else f"of each includes {null}"
    return f"{sentence} The {percent(level)} credible interval {verdict}."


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


def _methods(posterior: Posterior, level: float, first: Quantity) -> list[str]:
    chains, draws = posterior.draws.shape[:2]
    settings = ", ".join(f"{name} {value}" for name, value in posterior.settings.items())
    sentences = [
        f"{posterior.heading}: {f'{chains} chains of ' * (chains > 1)}{draws:,} draws"
        f"{f' ({settings})' * bool(settings)}.",
        *(f"{remark}." for remark in getattr(posterior, "remarks", ())),
        f"Estimates are posterior medians, with equal-tailed {percent(level)} credible intervals, which are "
        "not adjusted for their number.",
    ]
    if rope := first.rope:
        sentences.append(f"Values from {rope[0]:g} to {rope[1]:g} count as negligible.")
    if posterior.sampling is not None:
        sentences.append(
            f"The chains were required to have R-hat below {R_HAT_LIMIT}, bulk and tail ESS above "
            f"{ESS_LIMIT}, and no divergences."
        )
    return sentences


def _figures(
    posterior: Posterior, draws: np.ndarray, answers: Sequence[Answer], level: float
) -> list[Picture]:
    from bayesresample.display import chains, distributions

    table = as_table(answers, level).set_index("quantity").assign(method="eti")
    shown = np.flatnonzero(table["se"] > 0)[:_MOST_DENSITIES] if (table["se"] > 0).any() else np.arange(1)
    heading, warning = posterior.heading, None if posterior.converged else UNCONVERGED

    def reported(places: np.ndarray) -> np.ndarray:
        return np.dstack([answers[k].quantity.reported(draws[:, :, k].astype(float)) for k in places])

    ordered = np.sort(np.concatenate(reported(shown)).T)
    densities = partial(distributions.replicates_figure, ordered, table.iloc[shown], heading, warning=warning)
    figures = [Picture("The distribution of the draws.", densities)]
    if posterior.sampling is not None:
        worst = np.argsort(table["ess_bulk"].where(table["se"] > 0).to_numpy(), kind="stable")
        worst = worst[: min(_MOST_TRACES, len(shown))]
        traces = partial(chains.trace_figure, reported(worst), table.index[worst].tolist(), heading, warning)
        figures.append(Picture("The chains, starting with the component of smallest ESS.", traces))
    return figures


def _predictive_figures(posterior: Posterior) -> list[Picture]:
    from bayesresample.display.models import predictive_check_figure

    figures = []
    observed = posterior.groups.get("observed_data", {})
    for name, replicated in posterior.groups.get("posterior_predictive", {}).items():
        if name not in observed or observed[name].values.shape != replicated.values.shape[2:]:
            continue
        data, simulated = observed[name].values.ravel(), np.concatenate(replicated.flat)
        simulated = simulated[:: 1 + (len(simulated) - 1) // _SIMULATIONS].astype(float)
        if data.size > 1 and data.dtype.kind in "biuf" and np.isfinite(data + simulated).all():
            heading = f"Posterior predictive check of {name}"
            draw = partial(predictive_check_figure, data.astype(float), simulated, name, heading)
            figures.append(Picture(f"The data {name} beside data sets that the model simulated.", draw))
    return figures
