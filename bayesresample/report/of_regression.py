"""The report on a regression's coefficients."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.core.intervals import Interval, around, interval_from
from bayesresample.display.text import percent
from bayesresample.models.families import suggest_family
from bayesresample.models.formulas import Formula, parse
from bayesresample.models.model import Model, build_model, complete_rows
from bayesresample.models.multilevel.fit import is_slow
from bayesresample.models.posterior import ExactFit
from bayesresample.models.regression import regression
from bayesresample.report import of_clusters, wording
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
    posteriors: dict[str, Any],
) -> list[Row]:
    rows = [] if quasi is None else [_classical(fit, quantity, quasi)]
    for approach, intervals in resampled.items():
        rows.append(quantity.resampled(approach, fit.estimate[quantity.name], intervals.of(quantity.name)))
    rows += [quantity.credible(BAYESIAN, BAYESIAN, own.draws[..., k]) for own in weighted]
    return rows + [
        quantity.credible(MODEL, f"{MODEL} ({name})", p.draws[..., k], p.converged)
        for name, p in posteriors.items()
    ]


def _is_multilevel(fit: Any) -> bool:
    return bool(fit.model.formula.right.groups)


def _label(fit: Any) -> str:
    return "multilevel " * _is_multilevel(fit) + str(fit.model.family.label)


def _reasons(model: Model, posteriors: list[Any], request: Request) -> list[str]:
    glm = model.glm
    residuals = [glm.y - glm.mean] if model.family.is_linear else []
    reasons = wording.likely_reasons(
        residuals, glm.pool.size, model.design.unit_name, own_priors=request.has_priors, ties_matter=False
    )
    if posteriors and of_clusters.is_uneven(model.design):
        reasons.append(of_clusters.UNEVEN)
    if any(map(_is_multilevel, posteriors)):
        reasons.append("The model takes its group terms for all that links a cluster's rows.")
    if model.is_overdispersed and not model.design.clustered:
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
        f" The {_label(p)} posterior ({p.remarks[-1].lower()}) has {wording.chains_told(p)}."
        + f" It is of {p.model.formula.text}, averaged over the group effects, and the other methods leave "
        "out the group terms." * _is_multilevel(p)
        for p in posteriors
    )
    return (
        f"We fitted the {model.title} to {model.design.describe()}. {percent(request.level)} confidence "
        f"intervals come from {request.n_resamples:,} resamples of {model.design.unit_name}s, by the "
        f"{wording.joined(resampled)}.{weighted}{modelled} "
        "Credible intervals are equal-tailed. The intervals are not adjusted for the number of terms."
    )


def _usual_family(parsed: Formula, data: pd.DataFrame, design: dict[str, Any]) -> str:
    """Whole numbers may be scores as well as counts, so only an outcome of two values changes the family."""
    extras = {"weights": design.get("weights")}
    rows = complete_rows(data, parsed.columns, extras, missing=design.get("missing", "raise"))
    return "binomial" if build_model(parsed, rows, None).family.has_trials else "gaussian"


def _why_no_model(fit: Any, request: Request) -> str | None:
    """Why there is neither a classical interval nor a model posterior, if there is none."""
    glm, design = fit.model.glm, fit.model.design
    reason = "There is no classical interval or model posterior, because they would"
    is_weighted = "weights" in fit.model.rows.extras and not (glm.family.has_trials and (glm.y % 1).any())
    if request.blocks:
        return wording.blocks_told(fit)
    if design.stratum is not None or (design.clustered and is_weighted):
        return f"{reason} ignore the strata or sampling weights."
    if is_weighted and not glm.family.is_linear:
        return f"{reason} take the weights for numbers of rows. If they are, pass them as frequency=."
    if design.clustered and is_slow(glm.family, len(glm.y), glm.pool.size):
        return "A model posterior would take minutes. For one, add (1 | cluster) to the formula."
    return None


def _posteriors(run: Any, model: Model, named: str | None, request: Request) -> list[Any]:
    """A family that was named is honoured. The one that the data call for is always shown."""
    called_for = ((model.is_overdispersed and model.family.overdispersed) or model.family).name
    families = dict.fromkeys([named or called_for, called_for])
    return [run(family=own, method="posterior", priors=request.priors) for own in families]


def report_on_regression(
    formula: str,
    data: pd.DataFrame,
    family: str | None,
    design: dict[str, Any],
    with_model: bool,
    request: Request,
) -> Report:
    whole = parsed = parse(formula, data)
    run_model = run = partial(regression, whole, data, **design, **request.resampling)
    if whole.right.groups:
        parsed = of_clusters.WithoutGroups.of(whole)
        implied = (
            {} if design.get("cluster") is not None else {"cluster": of_clusters.implied_cluster(whole, data)}
        )
        run = partial(regression, parsed, data, **design | implied, **request.resampling)
    named = family not in (None, "auto")
    family = family or _usual_family(parsed, data, design)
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
    left_out = None if whole.right.groups else _why_no_model(fit, request)
    if with_model and not left_out:
        try:
            posteriors = _posteriors(run_model, model, family if named else None, request)
        except ExactFit as reason:
            if whole.right.groups or not model.design.clustered:
                raise
            left_out = f"There is no model posterior. {reason}"
    averaged = {_label(p): p.population_coefficients() if _is_multilevel(p) else p for p in posteriors}
    checks = [f"Bootstrap: {fit.n_failed:,} resamples lost rank, and {fit.n_separated:,} were separated."]
    checks += [f"{line.removesuffix('.')}." for line in fit.headline[2:]]
    checks += [f"Posterior ({_label(p)}): {worst_figures(p.diagnostics)}." for p in posteriors]
    rows, quasi = {}, not (named and family == fit.family) and model.is_overdispersed
    has_classical = not (left_out or model.design.clustered)
    resampled = {
        name: fit.interval(method, request.level) for name, method in bootstrap_rows(request.blocks).items()
    }
    for k, term in enumerate(model.terms):
        estimates = f"coefficient of {term}{model.family.link_words}"
        quantity = Quantity(term, estimates, request.level, 0.0, as_rope(request.rope, 0))
        given, their_checks = outside_rows(quantity, request.outside_for(term, len(model.terms) == 1))
        rows[term] = (
            _rows_of_term(k, quantity, fit, resampled, quasi if has_classical else None, weighted, averaged)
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
    for own in filter(_is_multilevel, posteriors):
        notes += of_clusters.model_told(own, model.design, model.rows.positions)
        notes += [of_clusters.DROPPED] * bool(data[whole.columns].isna().any(axis=None))
    table = as_table([row for own in rows.values() for row in own], request.level, request.rope is not None)
    disagreements = {term: wording.disagreement(trusted(own), 0.0) for term, own in rows.items()}
    caption = "The outcome against its fitted value, and each method's estimate and interval."
    return Report(
        title=wording.capitalised(model.title),
        finding=_finding({term: trusted(own) for term, own in rows.items()}, disagreements, request.level),
        table=table,
        agreement=wording.agreement(disagreements, _reasons(model, posteriors, request)),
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
