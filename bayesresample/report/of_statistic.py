"""The report on a statistic of one sample, or of groups against a reference."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.design import Design
from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import number, percent
from bayesresample.errors import InputError
from bayesresample.models.samples import NoModel, model_draws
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
from bayesresample.resampling import probes
from bayesresample.resampling.binding import bind
from bayesresample.resampling.bootstrap import classical_intervals
from bayesresample.resampling.bootstrap.bayesian import bayesian_bootstrap
from bayesresample.resampling.bootstrap.run import bootstrap
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.values import fitted_to
from bayesresample.resampling.serial import serial_doubts
from bayesresample.resampling.shortcuts import shortcut_told
from bayesresample.resampling.significance.bootstrap import bootstrap_test
from bayesresample.resampling.significance.permutation import permutation_test
from bayesresample.resampling.statistics.base import ALL_GROUPS


@dataclass
class _Comparison:
    """Every method's answer for one sample, or one pair of groups."""

    estimator: Estimator
    quantity: Quantity
    null: float | None  # what the intervals are held against, if anything
    rows: list[Row] = field(default_factory=list)
    tests: list[Row] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    model: str = ""


def _quantity(estimator: Estimator, level: float, request: Request, null_value: float | None) -> Quantity:
    design = estimator.design
    name = estimator.statistic.label or estimator.statistic.name
    is_ratio = estimator.is_ratio
    columns = estimator.title.removeprefix(estimator.statistic.name).removesuffix(f": {estimator.direction}")
    if design.source is not None and estimator.is_of_differences:
        own = design.source.names[0]
        estimates = f"{name} of the differences" + f" in {own}" * (own not in ("", "value"))
    elif design.n_groups > 1 and estimator.statistic.n_groups == 1:
        estimates = f"{'ratio of' if is_ratio else 'difference in'} the {name}{columns}"
    else:
        estimates = f"{name}{columns}"
    neutral = estimator.neutral if null_value is None else null_value
    # One sample's location is held against nothing, but the chance that it is positive still has a meaning.
    neutral = 0.0 if neutral is None and estimator.statistic.location else neutral
    direction = f" ({estimator.direction})" if estimator.direction else ""
    return Quantity(
        estimator.direction or estimates,
        estimates + direction,
        level,
        neutral,
        as_rope(request.rope, neutral, is_ratio),
    )


def _add_intervals(
    found: _Comparison, design: Design, statistic: Any, contrast: str, request: Request
) -> None:
    estimator, quantity = found.estimator, found.quantity
    result = bootstrap(
        design,
        statistic,
        contrast=contrast,
        n_resamples=request.n_resamples,
        **request.resampling,
        **request.blocks,
    )
    for method in [] if request.blocks else classical_intervals.available(estimator, 0)[:1]:
        name = f"classical ({classical_intervals.TITLES[method]})"
        found.rows.append(
            quantity.row("classical", name, result.estimate, result.interval(method, quantity.level))
        )
    found.rows += [
        quantity.resampled(approach, result.estimate, result.interval(method, quantity.level))
        for approach, method in bootstrap_rows(request.blocks).items()
    ]
    error = max(row["mc_error"] for row in found.rows)
    found.checks.append(
        f"Bootstrap: SE {number(result.se, None, 3)}, bias {number(result.bias, None, 2)}, "
        f"{result.n_failed:,} failed resamples, limits good to about {number(error, None, 1)}."
    )
    found.notes += result.notes
    found.checks += shortcut_told(result.shortcut)
    if design.weights is not None and np.isfinite(result.design_effect):
        found.checks.append(f"The design effect is {result.design_effect:.3g}.")
    if request.blocks:
        found.notes.append(wording.blocks_told(result))
    elif estimator.statistic.takes_weights:
        posterior = bayesian_bootstrap(
            design, statistic, contrast=contrast, draws=request.n_resamples + 1, **request.resampling
        )
        found.rows.append(quantity.credible(BAYESIAN, BAYESIAN, posterior.draws))
        found.notes += posterior.notes
    else:
        found.notes.append("There is no Bayesian bootstrap, because the statistic has no weights parameter.")


def _add_model(found: _Comparison, model: str, request: Request) -> None:
    try:
        drawn = model_draws(found.estimator, model, request.priors, request.seed, request.progress)
    except NoModel as reason:
        if model != "auto" or request.has_priors:
            raise InputError(
                f"No model can be fitted here: {reason}. Leave out model= and priors=."
            ) from None
        found.notes.append(f"There is no model posterior, because {reason}.")
        return
    converged = all(part.converged for part in drawn.parts)
    found.rows.append(found.quantity.credible(MODEL, f"{MODEL} ({drawn.name})", drawn.values, converged))
    found.checks.append(
        f"Model posterior: {worst_figures(pd.concat([part.diagnostics for part in drawn.parts]))}."
    )
    found.notes += [note for part in drawn.parts for note in part.notes]
    if of_clusters.is_uneven(found.estimator.design):
        found.notes.append(of_clusters.PERHAPS_DROPPED)
    chains = wording.chains_told(drawn.parts[0])
    found.model = f"The model posterior ({drawn.name}; priors: {drawn.priors}) has {chains}."


def _add_tests(
    found: _Comparison,
    design: Design,
    statistic: Any,
    contrast: str,
    request: Request,
) -> None:
    """Means are tested by Welch's t, which holds its level best when the spreads differ."""
    estimator = found.estimator
    # The estimator's own design has a proportion's categories as 0/1 values.
    unmatched = estimator.contrast != "ratio" and design.source is None and not design.paired
    is_mean = estimator.is_mean and estimator.statistic.n_columns == 1
    data = estimator.design if is_mean and unmatched else design
    shifts = estimator.statistic.n_columns == 1 and not estimator.is_ratio and probes.is_location(estimator)
    rearranges = (
        estimator.design.n_groups > 1 or estimator.statistic.n_columns > 1 or estimator.neutral is not None
    )
    if not shifts and not (rearranges and estimator.neutral in (None, found.null)):
        found.notes.append(
            f"There is no test, because no rearrangement of the data has the null {found.null:g}."
        )
        return
    options = {
        "n_resamples": request.n_resamples,
        "null_value": found.null if shifts else 0.0,
        **request.resampling,
    }
    runs = {"permutation": partial(permutation_test, data, statistic, contrast=contrast)}
    if is_mean and data.is_numeric:
        runs = {
            "permutation": partial(permutation_test, data),
            "shifted bootstrap": partial(bootstrap_test, data),
        }
    for name, run in runs.items():
        try:
            result = run(**options)
        except InputError as reason:
            found.notes.append(f"There is no {name} test. {reason}")
            continue
        found.tests.append(
            {
                "quantity": found.quantity.name,
                "method": name + ", exact" * result.exact,
                "null": result.null,
                "statistic": result.statistic,
                "pvalue": result.pvalue,
            }
        )
        found.notes += result.notes
        if result.method != name:
            found.checks.append(
                f"The {name} gave a smaller p-value than permuting does, and takes the larger."
            )


def _holm(pvalues: pd.Series) -> pd.Series:
    ordered = pvalues.sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)


def _finding(found: _Comparison, level: float) -> str:
    quantity, rows = found.quantity, trusted(found.rows)
    default = next(row for row in rows if row["approach"] == DEFAULT)
    text = f"The {quantity.estimates} is {wording.interval_told(default, level)}."
    if found.null is not None:
        text += f" {wording.verdict(rows, found.null)}"
    for row in [row for row in rows if row["approach"] in (BAYESIAN, MODEL)][-1:]:
        chances = (
            [] if found.null is None else [f"above {found.null:g} is {wording.chance(row['p_positive'])}"]
        )
        if quantity.rope:
            low, high = quantity.rope
            chances.append(f"negligible ({low:.4g} to {high:.4g}) is {wording.chance(row['p_negligible'])}")
        if chances:
            text += (
                f" By the {row['approach']}, the probability that it is {', and that it is '.join(chances)}."
            )
    return text


def report_on_statistic(
    design: Design,
    statistic: Any,
    contrast: str,
    model: str | None,
    null_value: float | None,
    request: Request,
) -> Report:
    others = range(1, design.n_groups)
    designs = [design.of_groups(0, other) for other in others] if len(others) > 1 else [design]
    level = 1 - (1 - request.level) / len(designs)
    comparisons = []
    for own in designs:
        estimator = bind(own, statistic, contrast)
        if estimator.is_vector or estimator.statistic.n_groups == ALL_GROUPS or estimator.statistic.distance:
            raise InputError(
                "compare reports one number that can be higher or lower, such as a mean. Call it once for "
                "each."
            )
        null = estimator.neutral if null_value is None else null_value
        found = _Comparison(estimator, _quantity(estimator, level, request, null_value), null)
        _add_intervals(found, own, statistic, contrast, request)
        if model is not None and not request.blocks:
            _add_model(found, model, request)
        if null is not None and not request.blocks:
            _add_tests(found, own, statistic, contrast, request)
        elif null is None and (own.n_groups > 1 or len(own.columns) > 1):
            found.notes.append("It is not known which value means no effect. To test one, pass null_value=.")
        found.notes += [] if request.blocks else _serial_notes(estimator.design)
        rows, checks = outside_rows(
            found.quantity, request.outside_for(found.quantity.name, len(designs) == 1)
        )
        found.rows += rows
        found.checks += checks
        comparisons.append(found)
    return _assemble(design, comparisons, request)


def _serial_notes(design: Design) -> list[str]:
    if (
        not (design.is_plain and design.is_numeric)
        or design.paired
        or design.frequency is not None
        or len(design.columns) > 2
    ):
        return []
    residuals = [own[-1][1] for own in fitted_to(design, line=len(design.columns) == 2)]
    return serial_doubts(residuals, 'Pass scheme="stationary", or cluster=.')


def _adjustment(comparisons: list[_Comparison], level: float) -> list[str]:
    if len(comparisons) == 1:
        return []
    own = percent(round(comparisons[0].quantity.level, 4))
    return [
        f"To allow for {len(comparisons)} comparisons, each interval is at the level {own} (Bonferroni), so "
        f"that together they hold {percent(level)}. P-values are adjusted by Holm's method."
    ]


def _methods(design: Design, comparisons: list[_Comparison], request: Request) -> str:
    first, count = comparisons[0], request.n_resamples
    used = {row["approach"]: row["method"] for row in first.rows}
    parts = ["group"] * (len(design.blocks) > 1) + ["stratum"] * (design.stratum is not None)
    within = f" within each {' and '.join(parts)}" if parts else ""
    also = f" and the {BCA}" * (BCA in used)
    sentences = [
        f"We estimated the {wording.joined([found.quantity.estimates for found in comparisons])} from "
        f"{design.describe()}.",
        f"{percent(request.level)} confidence intervals come from the {used[DEFAULT]}{also}, with "
        f"{count:,} resamples of {design.unit_name}s{within}.",
        f"The {BAYESIAN} has {count + 1:,} draws." if BAYESIAN in used else "",
        first.model,
        "Credible intervals are equal-tailed, and their estimates are medians.",
        f"Tests are two-sided, with {count:,} resamples unless they are exact." if first.tests else "",
        *_adjustment(comparisons, request.level),
    ]
    return " ".join(filter(None, sentences))


def _agreement(
    design: Design, comparisons: list[_Comparison], told: dict[str, str | None], request: Request
) -> list[str]:
    pools = [pool for found in comparisons for pool in found.estimator.design.pools]
    is_raw = design.frame is None and design.frequency is None
    samples = (
        [column[:: 1 + len(column) // 20_000] for pool in pools for column in pool.columns] if is_raw else []
    )
    fewest = min(pool.size for pool in design.layouts)
    reasons = wording.likely_reasons(
        samples, fewest, design.unit_name, own_priors=request.has_priors, ties_matter=True
    )
    if comparisons[0].model and of_clusters.is_uneven(design):
        reasons.append(of_clusters.UNEVEN)
    return wording.agreement(told, reasons)


def _assemble(design: Design, comparisons: list[_Comparison], request: Request) -> Report:
    first, several = comparisons[0], len(comparisons) > 1
    request.check_all_placed([found.quantity.name for found in comparisons])
    rows = [row for found in comparisons for row in found.rows]
    table = as_table(rows, request.level, request.rope is not None)
    tests = pd.DataFrame([row for found in comparisons for row in found.tests])
    title, checks = first.quantity.estimates, first.checks
    if several:
        table["adjustment"] = f"Bonferroni, {len(comparisons)} comparisons"
        title = title.removesuffix(f" ({first.quantity.name})")
        checks = [f"{found.quantity.name}. {check}" for found in comparisons for check in found.checks]
    if several and len(tests):
        families = tests["method"].str.split(",").str[0]
        tests = tests.assign(
            unadjusted=tests["pvalue"], pvalue=tests.groupby(families)["pvalue"].transform(_holm)
        )
    findings = [_finding(found, request.level) for found in comparisons]
    judged = {found.quantity.name: (trusted(found.rows), found.null) for found in comparisons}
    told = {name: wording.disagreement(*own) for name, own in judged.items()}
    undecided = [name for name, own in judged.items() if wording.is_undecided(*own)]
    findings[0] = wording.lead(told, undecided) + findings[0]
    settings = {
        "statistic": first.estimator.statistic.name,
        "contrast": None if several else first.estimator.direction,
        "unit": design.unit_name,
    }
    figure = partial(_figure, design, first.estimator, table, first.quantity, first.null)
    return Report(
        title=wording.capitalised(title),
        finding=findings + _adjustment(comparisons, request.level),
        table=table,
        tests=tests,
        agreement=_agreement(design, comparisons, told, request),
        diagnostics=checks,
        notes=list(dict.fromkeys([*design.notes, *(note for found in comparisons for note in found.notes)])),
        methods=_methods(design, comparisons, request),
        settings=request.settings | settings,
        figures=[("The data, and each method's estimate and interval.", figure)],
    )


def _figure(
    design: Design, estimator: Estimator, table: pd.DataFrame, quantity: Quantity, null: float | None
) -> Any:
    from bayesresample.display import reports

    design = design.expanded()
    if estimator.statistic.n_columns == 2 and design.frame is None:
        own = estimator.design.expanded()
        raw = partial(reports.draw_scatter, x=own.columns[0], y=own.columns[1], names=own.names)
    else:
        shown = design if design.frame is None else replace(design, columns=(np.full(design.n_rows, "rows"),))
        samples = [shown.columns[0][rows] for rows in design.group_rows]
        raw = partial(
            reports.draw_groups,
            samples=samples,
            labels=design.labels,
            name=design.names[0],
            paired=design.paired,
        )
    return reports.report_figure(raw, table, null, quantity.rope, same_scale=True)
