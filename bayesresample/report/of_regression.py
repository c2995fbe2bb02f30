"""The report on a regression: its coefficients or, for binomial outcomes and counts, their ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.core.intervals import around
from bayesresample.display.text import number
from bayesresample.models.families import suggest_family
from bayesresample.models.formulas import Formula, parse
from bayesresample.models.model import Model, build_model, complete_rows
from bayesresample.models.multilevel.fit import is_slow
from bayesresample.models.posterior import ExactFit
from bayesresample.models.regression import regression
from bayesresample.report import agreement, of_clusters, outside, rows, wording
from bayesresample.report.average_effects import average_effects
from bayesresample.report.classical_tests import t_test
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.report.rows import BAYESIAN, CLASSICAL, DEFAULT, MODEL, Answer, Row, Tested
from bayesresample.report.study import Study, Topic, assemble
from bayesresample.report.terms import ModelWords
from bayesresample.resampling.shortcuts import shortcut_told

_FIGURES = {"null_deviance": "null deviance", "r_squared": "R-squared", "aic": "AIC"}
_PRECISIONS = (
    "The classical interval and any model posterior take weights= for precisions, as weighted least squares "
    "does. The bootstraps hold for sampling weights too. If yours are those, read only the bootstraps."
)


@dataclass(frozen=True)
class _Fits:
    """Each method's fit of one formula."""

    resampled: Any
    weighted: Any  # the Bayesian bootstrap, or None
    posteriors: list[Any]
    left_out: str | None  # why there is no classical interval or model posterior
    is_quasi: bool  # whether the classical interval allows for overdispersion

    @property
    def has_classical(self) -> bool:
        return not (self.left_out or self.resampled.model.design.clustered)


def _is_multilevel(fit: Any) -> bool:
    return bool(fit.model.formula.right.groups)


def _label(fit: Any) -> str:
    return "multilevel " * _is_multilevel(fit) + str(fit.model.family.label)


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
        return wording.only_blocks(fit)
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


def _fit(
    whole: Formula,
    data: pd.DataFrame,
    family: str | None,
    design: dict[str, Any],
    with_model: bool,
    request: Request,
) -> _Fits:
    parsed, implied = whole, {}
    if whole.right.groups:
        parsed = of_clusters.WithoutGroups.of(whole)
        if design.get("cluster") is None:
            implied = {"cluster": of_clusters.implied_cluster(whole, data)}
    run = partial(regression, parsed, data, **design | implied, **request.resampling)
    named = None if family == "auto" else family
    family = "poisson" if family == "negative_binomial" else family or _usual_family(parsed, data, design)
    fit = run(family=family, n_resamples=request.n_resamples, **request.blocks)
    bayesian: dict[str, Any] = {"method": "bayesian_bootstrap", "draws": request.n_resamples + 1}
    weighted = None if request.blocks else run(family=fit.family, **bayesian)
    left_out, posteriors = None if whole.right.groups else _why_no_model(fit, request), []
    if with_model and not left_out:
        try:
            run = partial(regression, whole, data, **design, **request.resampling)
            posteriors = _posteriors(run, fit.model, named, request)
        except ExactFit as reason:
            if whole.right.groups or not fit.model.design.clustered:
                raise
            left_out = f"There is no model posterior. {reason}"
    return _Fits(fit, weighted, posteriors, left_out, named != fit.family and fit.model.is_overdispersed)


def _classical(fits: _Fits, words: ModelWords) -> tuple[list[Row], list[list[Tested]]]:
    """Wald's intervals and tests."""
    fit, family, level = fits.resampled, words.model.family, words.request.level
    errors = fit.model_se * (np.sqrt(fit.dispersion) if fits.is_quasi else 1)
    df = fit.model.glm.residual_df if fits.is_quasi or family.is_linear else np.inf
    name = (
        "Student t" if family.is_linear else f"quasi-{fit.family}" if fits.is_quasi else f"{fit.family} Wald"
    )
    found, tests = [], []
    for own, estimate, error in zip(words.quantities, fit.estimate, errors, strict=True):
        found.append(
            rows.formula_row(own, f"{CLASSICAL} ({name})", estimate, around(estimate, error, df), level)
        )
        assert own.neutral is not None
        with np.errstate(all="ignore"):
            t = np.divide(estimate - (np.log(own.neutral) if own.is_logged else own.neutral), error)
        null = f"the {own.estimates} is {own.neutral:g}"
        tests.append([t_test(name, null, t, df)] if np.isfinite(t) else [])
    return found, tests


def _answers(fits: _Fits, words: ModelWords) -> list[Answer]:
    quantities, level, given = words.quantities, words.request.level, words.request.outside
    outside.check_placed(given, quantities)
    by_method: list[Sequence[Row | None]] = [*rows.bootstrap_rows(quantities, fits.resampled, level)]
    tests: list[list[Tested]] = [[] for _ in quantities]
    if fits.has_classical:
        classical, tests = _classical(fits, words)
        by_method.insert(0, classical)
    if fits.weighted:
        by_method.append(rows.credible_rows(quantities, fits.weighted, BAYESIAN, level))
    for own in fits.posteriors:
        averaged = own.population_coefficients() if _is_multilevel(own) else own
        by_method.append(rows.credible_rows(quantities, averaged, MODEL, level, _label(own)))
    answers = rows.gathered(quantities, [*by_method, *outside.outside_rows(given, quantities, level)])
    return [replace(answer, tests=own) for answer, own in zip(answers, tests, strict=True)]


def _effects(fits: _Fits, words: ModelWords) -> tuple[Topic | None, list[str]]:
    """A model's posterior keeps the rows fixed, so a bootstrap that stands beside it does too."""
    beside = [(MODEL, _label(own), own) for own in fits.posteriors[-1:] if own.converged]
    fixed_rows = bool(beside)
    if fits.weighted and not beside:
        beside = [(BAYESIAN, "", fits.weighted)]
    return average_effects(words, [(DEFAULT, "", fits.resampled), *beside], fixed_rows)


def _parameters(fits: _Fits, request: Request) -> Topic | None:
    """A multilevel model's own. A linear one's coefficients are the population's, and are left out."""
    if not (fits.posteriors and _is_multilevel(fit := fits.posteriors[-1])):
        return None
    words = ModelWords(fit.model, replace(request, rope=None))
    quantities = words.with_scales(fit.labels)
    answers = rows.gathered(
        quantities, [rows.credible_rows(quantities, fit, MODEL, request.level, _label(fit))]
    )
    if fit.model.family.is_linear:
        return Topic("SDs and correlations", "Parameter", answers[len(fit.model.terms) :])
    remark = (
        f"These {words.kind}s compare rows that have the same group effects. Those of the results above are "
        "the population's, averaged over the group effects. The SDs are on the scale of the link."
    )
    return Topic("model's own parameters", "Parameter", answers, remark)


def _reasons(fits: _Fits, request: Request) -> list[str]:
    model = fits.resampled.model
    glm, unit = model.glm, request.unit_of(model.design)
    residuals = [glm.y - glm.mean] if model.family.is_linear else []
    reasons = agreement.likely_reasons(
        residuals, glm.pool.size, unit, own_priors=request.has_priors, ties_matter=False
    )
    if fits.posteriors and of_clusters.is_uneven(model.design):
        reasons.append(of_clusters.UNEVEN)
    if any(map(_is_multilevel, fits.posteriors)):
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


def _checks(fits: _Fits, request: Request) -> list[str]:
    fit = fits.resampled
    which = " without the group terms" * isinstance(fit.model.formula, of_clusters.WithoutGroups)
    figures = ", ".join(
        f"{_FIGURES.get(name, name)} {number(own)}" for name, own in fit.fit_statistics.items()
    )
    return [
        f"Bootstrap: {fit.n_failed:,} resamples lost rank, and {fit.n_separated:,} were separated.",
        *(f"{line.removesuffix('.')}." for line in (*shortcut_told(fit.shortcut), *fit.remarks)),
        *[f"Fit{which}: {figures}."] * bool(figures),
        *(f"Posterior ({_label(own)}): {worst_figures(own.diagnostics)}." for own in fits.posteriors),
        *outside.outside_checks(request.outside),
    ]


def _notes(fits: _Fits, is_family_named: bool, has_gaps: bool) -> list[str]:
    model = fits.resampled.model
    results = filter(None, (fits.resampled, fits.weighted, *fits.posteriors))
    notes = [*(note for result in results for note in result.notes), *filter(None, [fits.left_out])]
    if model.family.is_linear and not is_family_named and suggest_family(model.glm.y).is_count:
        notes.append(
            'The outcome is whole numbers that come near zero. If they are counts, pass family="poisson".'
        )
    if model.family.is_linear and "weights" in model.rows.extras and fits.has_classical:
        notes.append(_PRECISIONS)
    for own in filter(_is_multilevel, fits.posteriors):
        notes += of_clusters.crossing_told(own, model.design, model.rows.positions)
        notes += [of_clusters.DROPPED] * has_gaps
    return notes


def _methods(fits: _Fits, answers: Sequence[Answer], request: Request) -> list[str]:
    model = fits.resampled.model
    unit = request.unit_of(model.design)
    drawn = f"{unit} in {wording.blocks_told(fits.resampled)}" if request.blocks else unit
    drawn += " within each stratum" * (model.design.stratum is not None)
    models = [
        f"The {wording.in_prose(_label(own))} posterior ({own.remarks[-1].lower()}) has "
        f"{wording.chains_told(own)}."
        + f" It is of {own.model.formula.text}, averaged over the group effects, and the other methods leave "
        "out the group terms." * _is_multilevel(own)
        for own in fits.posteriors
    ]
    sizes = wording.sizes_told(model.design, unit) + ", with weights" * ("weights" in model.rows.extras)
    return [
        f"We fitted the {wording.in_prose(model.title)} to {sizes}.",
        *rows.intervals_told(answers, request.level, request.n_resamples, drawn, models),
        "Average effects keep the observed rows fixed, as the model's posterior does."
        * (not model.family.is_linear and any(own.converged for own in fits.posteriors[-1:])),
        "Tests are two-sided, by the classical formula." * fits.has_classical,
        "Nothing is adjusted for the number of terms." * (len(answers) > 2),
    ]


def report_on_regression(
    formula: str,
    data: pd.DataFrame,
    family: str | None,
    design: dict[str, Any],
    with_model: bool,
    request: Request,
) -> Report:
    parsed = parse(formula, data)
    fits = _fit(parsed, data, family, design, with_model, request)
    model = fits.resampled.model
    words = ModelWords(model, request)
    answers, (effects, of_effects) = _answers(fits, words), _effects(fits, words)
    has_gaps = any(map(_is_multilevel, fits.posteriors)) and bool(data[parsed.columns].isna().any(axis=None))
    settings = {"formula": formula, "family": model.family.name, "unit": model.design.unit_name}
    study = Study(
        title=model.title,
        level=request.level,
        main=Topic(words.subject, "Term", answers, words.remark),
        further_findings=words.cautions,
        effects=effects,
        parameters=_parameters(fits, request),
        descriptions=words.descriptions(),
        data_view=words.fit_view(),
        reasons=_reasons(fits, request),
        checks=_checks(fits, request),
        notes=_notes(fits, family not in (None, "auto"), has_gaps) + of_effects,
        methods=_methods(fits, answers, request),
        settings=request.settings | settings,
    )
    return assemble(study)
