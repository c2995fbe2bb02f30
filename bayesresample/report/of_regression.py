"""The report on a regression's coefficients."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.core.intervals import Interval, around, interval_from
from bayesresample.display.text import percent
from bayesresample.models.families import suggest_family
from bayesresample.models.formulas import parse
from bayesresample.models.model import Model, build_model, complete_rows
from bayesresample.models.regression import regression
from bayesresample.report import wording
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.report.rows import (
    BAYESIAN,
    BCA,
    DEFAULT,
    MODEL,
    Quantity,
    Row,
    as_rope,
    as_table,
    bootstrap_rows,
    outside_rows,
    trusted,
)


def _classical(fit: Any, quantity: Quantity, quasi: bool) -> Row:
    glm, estimate = fit.model.glm, fit.estimate[quantity.name]
    error = fit.model_se[quantity.name] * (np.sqrt(fit.dispersion) if quasi else 1)
    df = glm.residual_df if quasi or fit.model.family.is_linear else np.inf
    interval = interval_from(around(estimate, error, df), quantity.level, "two-sided", "")
    name = (
        "Student t"
        if fit.model.family.is_linear
        else f"quasi-{fit.family}"
        if quasi
        else f"{fit.family} Wald"
    )
    return quantity.row("classical", f"classical ({name})", estimate, interval)


def _rows_of_term(
    k: int,
    quantity: Quantity,
    fit: Any,
    resampled: dict[str, Interval],
    quasi: bool | None,
    weighted: list[Any],
    posteriors: list[Any],
) -> list[Row]:
    rows = [] if quasi is None else [_classical(fit, quantity, quasi)]
    for approach, intervals in resampled.items():
        rows.append(quantity.resampled(approach, fit.estimate[quantity.name], intervals.of(quantity.name)))
    rows += [quantity.credible(BAYESIAN, BAYESIAN, own.draws[..., k]) for own in weighted]
    return rows + [
        quantity.credible(MODEL, f"{MODEL} ({p.model.family.label})", p.draws[..., k], p.converged)
        for p in posteriors
    ]


def _reasons(model: Model, request: Request) -> list[str]:
    glm = model.glm
    residuals = [glm.y - glm.mean] if model.family.is_linear else []
    reasons = wording.likely_reasons(
        residuals, glm.pool.size, model.design.unit_name, own_priors=request.has_priors, ties_matter=False
    )
    if model.is_overdispersed:
        reasons.append(
            f"The dispersion is {glm.dispersion:.3g}, so intervals that take the {model.family.label} model "
            "at its word are too narrow."
        )
    if (leverage := glm.leverage.max()) > max(0.5, 2 * len(model.terms) / len(glm.y)):
        reasons.append(
            f"One row has a leverage of {leverage:.2f}, and resamples that lack it give a very different fit."
        )
    return reasons


def _methods(model: Model, table: pd.DataFrame, posteriors: list[Any], request: Request) -> str:
    resampled = list(table.loc[table["approach"].isin([DEFAULT, BCA]), "method"].unique())
    weighted = f" The {BAYESIAN} has {request.n_resamples + 1:,} draws." * (not request.blocks)
    modelled = "".join(
        f" The {p.model.family.label} posterior ({p.remarks[-1].lower()}) has {len(p.draws)} "
        f"Metropolis-Hastings chains of {p.draws.shape[1]:,} draws."
        for p in posteriors
    )
    return (
        f"We fitted the {model.title} to {model.design.describe()}. {percent(request.level)} confidence "
        f"intervals come from {request.n_resamples:,} resamples of {model.design.unit_name}s, by the "
        f"{wording.joined(resampled)}.{weighted}{modelled} "
        "Credible intervals are equal-tailed. The intervals are not adjusted for the number of terms."
    )


def _usual_family(formula: str, data: pd.DataFrame, design: dict[str, Any]) -> str:
    """Whole numbers may be scores as well as counts, so only an outcome of two values changes the family."""
    parsed, extras = parse(formula, data), {"weights": design.get("weights")}
    rows = complete_rows(data, parsed.columns, extras, missing=design.get("missing", "raise"))
    return "binomial" if build_model(parsed, rows, None).family.has_trials else "gaussian"


def _why_no_model(fit: Any, request: Request) -> str | None:
    """Why there is neither a classical interval nor a model posterior, if there is none."""
    glm, reason = fit.model.glm, "There is no classical interval or model posterior, because they would"
    if request.blocks:
        return wording.blocks_told(fit)
    if not fit.model.design.is_plain:
        return f"{reason} ignore the clusters or strata."
    if "weights" in fit.model.rows.extras and not (glm.family.is_linear or (glm.y % 1).any()):
        return f"{reason} take the weights for numbers of rows. If they are, pass them as frequency=."
    return None


def report_on_regression(
    formula: str,
    data: pd.DataFrame,
    family: str | None,
    design: dict[str, Any],
    with_model: bool,
    request: Request,
) -> Report:
    run = partial(regression, formula, data, **design, **request.resampling)
    named = family not in (None, "auto")
    family = family or _usual_family(formula, data, design)
    fit = run(
        family="poisson" if family == "negative_binomial" else family,
        n_resamples=request.n_resamples,
        **request.blocks,
    )
    bayesian: dict[str, Any] = {
        "family": fit.family,
        "method": "bayesian_bootstrap",
        "draws": request.n_resamples + 1,
    }
    weighted = [] if request.blocks else [run(**bayesian)]
    model, posteriors = fit.model, []
    left_out = _why_no_model(fit, request)
    if with_model and not left_out:
        # A family that was named is honoured. The one that the data call for is always shown.
        called_for = ((model.is_overdispersed and model.family.overdispersed) or model.family).name
        families = dict.fromkeys([family, called_for] if named else [called_for])
        posteriors = [run(family=own, method="posterior", priors=request.priors) for own in families]
    checks = [f"Bootstrap: {fit.n_failed:,} resamples lost rank, and {fit.n_separated:,} were separated."]
    checks += [f"{line.removesuffix('.')}." for line in fit.headline[2:]]
    checks += [f"Posterior ({p.model.family.label}): {worst_figures(p.diagnostics)}." for p in posteriors]
    rows, quasi = {}, not (named and family == fit.family) and model.is_overdispersed
    resampled = {
        name: fit.interval(method, request.level) for name, method in bootstrap_rows(request.blocks).items()
    }
    for k, term in enumerate(model.terms):
        estimates = f"coefficient of {term}{model.family.link_words}"
        quantity = Quantity(term, estimates, request.level, 0.0, as_rope(request.rope, 0))
        given, their_checks = outside_rows(quantity, request.outside_for(term, len(model.terms) == 1))
        rows[term] = (
            _rows_of_term(k, quantity, fit, resampled, None if left_out else quasi, weighted, posteriors)
            + given
        )
        checks += their_checks
    request.check_all_placed(model.terms)
    notes = [note for result in (fit, *weighted, *posteriors) for note in result.notes]
    if fit.model.family.is_linear and not named and suggest_family(model.glm.y).is_count:
        notes.append(
            'The outcome is whole numbers that come near zero. If they are counts, pass family="poisson".'
        )
    notes += [left_out] if left_out else []
    table = as_table([row for own in rows.values() for row in own], request.level, request.rope is not None)
    disagreements = {term: wording.disagreement(trusted(own), 0.0) for term, own in rows.items()}
    caption = "The outcome against its fitted value, and each method's estimate and interval."
    return Report(
        title=wording.capitalised(model.title),
        finding=_finding({term: trusted(own) for term, own in rows.items()}, disagreements, request.level),
        table=table,
        agreement=wording.agreement(disagreements, _reasons(model, request)),
        diagnostics=checks,
        notes=list(dict.fromkeys(notes)),
        methods=_methods(model, table, posteriors, request),
        settings=request.settings
        | {"formula": formula, "family": fit.family, "unit": model.design.unit_name},
        figures=[(caption, partial(_figure, fit, table))],
    )


def _finding(rows: dict[str, list[Row]], told: dict[str, str | None], level: float) -> list[str]:
    clear, mixed, open_ = (list[tuple[str, Row]]() for _ in range(3))
    for term, own in rows.items():
        excluding = [row["low"] > 0 or row["high"] < 0 for row in own]
        if term != "Intercept" or len(rows) == 1:
            default = next(row for row in own if row["approach"] == DEFAULT)
            (clear if all(excluding) else mixed if any(excluding) else open_).append((term, default))
    sentences = [
        f"The {row['estimates']} is {wording.interval_told(row, level)}. Every method's interval excludes 0."
        for _, row in clear
    ]
    for terms, text in (
        (mixed, "Whether the interval excludes 0 depends on the method for"),
        (open_, "Every method's interval includes 0 for"),
    ):
        sentences += [f"{text} {wording.joined([term for term, _ in terms])}."] if terms else []
    named = [term for term, _ in (*clear, *mixed, *open_)]
    sentences[0] = (
        wording.lead({term: told[term] for term in named}, [term for term, _ in mixed]) + sentences[0]
    )
    return sentences


def _figure(fit: Any, table: pd.DataFrame) -> Any:
    from bayesresample.display import reports

    glm = fit.model.glm
    outcome = fit.model.matrices.outcome_names[-1]
    raw = partial(reports.draw_scatter, x=glm.mean, y=glm.y, names=("Fitted", outcome), diagonal=True)
    return reports.report_figure(raw, table, 0.0, None, same_scale=False)
