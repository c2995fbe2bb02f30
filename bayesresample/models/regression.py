"""Regression by bootstrap and by posterior."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.columns import check_magnitude
from bayesresample.core.frames import as_pandas
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.models import families, results
from bayesresample.models.coefficients import (
    Coefficients,
    NewOutcomes,
    NewResiduals,
    RegressionRun,
    new_signs,
    rebalanced,
)
from bayesresample.models.families import Family
from bayesresample.models.formulas import Formula, encode, mentioned_columns, parse
from bayesresample.models.influence import for_regression
from bayesresample.models.model import Model, build_model, complete_rows
from bayesresample.models.multilevel.fit import ENGINES, fit_multilevel, has_lone_rows, with_cluster
from bayesresample.models.posterior import sample_regression
from bayesresample.models.priors import make_prior
from bayesresample.models.rebalancing import Balancer, balancer_for, rebalancing_options
from bayesresample.resampling.bootstrap.bayesian import dirichlet_posterior
from bayesresample.resampling.bootstrap.block_length import STRETCH
from bayesresample.resampling.bootstrap.run import BLOCK_SCHEMES, block_plan, summarise
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.jackknife.run import jackknife_of
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.serial import is_sorted, serial_doubts
from bayesresample.samplers.driver import settle

METHODS = ("case", "residual", "wild", "parametric", "jackknife", "bayesian_bootstrap", "posterior")
_RESAMPLE_ROWS = ("case", "jackknife", "bayesian_bootstrap")
_MAKE_OUTCOMES = ("residual", "wild", "parametric")


def regression(
    formula: str | Formula,
    data: pd.DataFrame,
    *,
    family: str = "gaussian",
    method: str | None = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    frequency: Any = None,
    offset: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    rebalance: Any = None,
    n_resamples: int = 9999,
    multipliers: str | None = None,
    scheme: str | None = None,
    block_length: int | None = None,
    shortcut: bool = True,
    priors: Any = "default",
    engine: str = "auto",
    draws: int | None = None,
    warmup: int | None = None,
    chains: int = 4,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> results.Regression:
    """Fit a regression and say how sure its coefficients are.

    Parameters
    ----------
    formula
        Such as ``"y ~ log(x) * group + offset(log(days))"`` or, with lme4's group terms,
        ``"y ~ x + (x | subject)"``. It is run as Python code, so take none from strangers.
    data
        A table with a row for each observation.
    family
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, ``"auto"`` or, for the posterior,
        ``"negative_binomial"``.
    method
        ``"case"`` resamples rows or clusters, and assumes only that they are independent, as do
        ``"jackknife"`` and ``"bayesian_bootstrap"``. ``"wild"`` keeps the predictors fixed. ``"residual"``
        also assumes equal variances, and ``"parametric"`` and ``"posterior"`` the whole model. The default is
        ``"case"`` or, with group terms, ``"posterior"``, which is then the only one.
    cluster, strata, frequency, missing, n_resamples, shortcut, rng, workers, progress
        As for `bootstrap`. A posterior gives each cluster an intercept of its own, as ``(1 | cluster)`` does.
    weights, offset
        Column names or arrays. Weights travel with their rows, so the methods that resample rows take them as
        sampling weights. Those that trust the model take them as precisions, or a binomial share's trials.
    multipliers
        Of the ``"wild"`` method, as for `bootstrap`.
    scheme, block_length
        For rows in time order: ``"stationary"``, ``"circular"`` or ``"moving"`` resamples blocks of them.
    rebalance
        ``"under"`` or ``"over"`` for the outcome, a condition such as ``"x > 0.5"``, or a dict of ``by``,
        ``method``, ``ratio`` and ``correct``. It is done inside each resample, and corrected for.
    priors
        ``"default"``, ``"flat"``, or a dict: ``(mean, SD)`` by term, and the half-normal SD of ``sigma``
        or ``overdispersion``. With group terms, also the half-normal SD of a name such as ``"sd(x | g)"``,
        the LKJ shape of one such as ``"cor(Intercept, x | g)"``, and ``(value, 0)`` for a known ``sigma``.
    engine
        For group terms: ``"stan"``, or the built-in ``"gibbs"``, which is faster and is what ``"auto"``
        takes. Both sample the same posterior.
    draws, warmup, chains
        Of the posterior: 2,000 draws per chain by default. With group terms 1,000 are kept, and unless
        ``draws`` is given the chains run longer until they converge. The Bayesian bootstrap makes 10,000
        in all.

    Returns
    -------
    Regression
        The bootstrap, jackknife or posterior of the coefficients, with `predict`, `means` and `effects`.

    References
    ----------
    Davison and Hinkley (1997), Bootstrap Methods and their Application, chapters 6 and 7.

    Examples
    --------
    >>> import bayesresample as br
    >>> fit = br.regression("math ~ verbal", br.datasets.iq(), rng=1)
    >>> fit.estimate.round(2).to_dict(), bool(fit.summary().loc["verbal", "excludes_zero"])
    ({'Intercept': -9.3, 'verbal': 1.08}, True)
    """
    data = as_pandas(data)
    parsed = formula if isinstance(formula, Formula) else parse(formula, data)
    if method is None:
        method = "posterior" if parsed.right.groups else "case"
    elif method in BLOCK_SCHEMES:
        method, scheme = "case", method
    check_choice("method", method, METHODS)
    _check_blocks(method, scheme, block_length)
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    seed = resolve_seed(rng)
    runner = Runner(workers, progress)
    named = families.asked_for(family)
    _check_options(method, named, cluster is not None, strata is not None, rebalance, multipliers, priors)
    as_written, is_posterior = parsed, method == "posterior"
    if is_posterior and cluster is not None:
        (parsed, data), cluster = with_cluster(parsed, data, cluster), None
    if check_choice("engine", engine, ENGINES) != "auto" and not (is_posterior and parsed.right.groups):
        raise InputError(
            "engine= is for the posterior of a model with group terms or clusters. Leave it out."
        )
    balancing = rebalancing_options(rebalance) if rebalance else None
    columns = parsed.columns + (mentioned_columns(str(balancing["by"]), data.columns) if balancing else [])
    extras = {"weights": weights, "offset": offset}
    design = {"cluster": cluster, "strata": strata, "frequency": frequency, "missing": missing}
    is_survey = weights is not None and method in _RESAMPLE_ROWS and not (rebalance or scheme)
    rows_for = partial(
        complete_rows, data, columns, extras, in_time=scheme is not None, is_survey=is_survey, **design
    )
    # These work row by row, as does a transform such as scale() or a spline's knots.
    build = partial(build_model, parsed, family=named, offset_column=offset, multilevel=is_posterior)
    model = build(rows_for(expand=bool(rebalance) or method in _MAKE_OUTCOMES))
    if model.design.frequency is not None and _has_learnt(model):
        model = build(rows_for(expand=True))
    weight_notes = _weight_notes(model, method)
    check_magnitude(model.glm.y, "the outcome")
    if weights is not None and method in _RESAMPLE_ROWS:
        model = model.with_sampling_weights()
    if not named and is_posterior and (wider := model.family.overdispersed) and model.is_overdispersed:
        model = model.with_family(wider)
    if parsed is not as_written and has_lone_rows(model):
        model = replace(model, formula=as_written)
    sampling = {"warmup": warmup, "chains": chains, "rng": seed, "workers": workers, "progress": progress}
    if model.formula.right.groups:
        if rebalance:
            raise InputError(
                "Rebalancing would change the groups' sizes, and their model needs none. Leave it out."
            )
        return fit_multilevel(model, priors, engine, _posterior_notes(model), draws=draws, **sampling)
    balancer, remarks = None, []
    if balancing:
        balancer = balancer_for(balancing, model.rows.table, model.glm.y, parsed.outcome_columns, seed)
        correction = ", and corrected" if balancer.correct else ", not corrected"
        remarks.append(f"Rows {balancer.describe()}{correction if balancer.on_outcome else ''}")
    result: results.Regression
    if is_posterior:
        result = _posterior(
            model, balancer, priors, remarks, shortcut, draws=2000 if draws is None else draws, **sampling
        )
    elif method == "jackknife":
        left_out = jackknife_of(_estimator(model, balancer), 1, 0, seed, runner)
        result = results.RegressionJackknife(left_out, model, remarks)
    elif method == "bayesian_bootstrap":
        count = check_count("draws", 10_000 if draws is None else draws, 2, MOST_STORED)
        estimator, plan = for_regression(_estimator(model, balancer), count, seed, shortcut, bayesian=True)
        weighted = dirichlet_posterior(estimator, plan, seed, runner)
        result = results.RegressionWeighted(
            weighted, model, remarks, _run=RegressionRun(estimator, plan, seed, runner)
        )
    else:
        estimator = _estimator(model, balancer)
        if scheme:
            plan = block_plan(model.design, scheme, block_length, total, seed, partial(_influences, model))
        elif method == "case":
            estimator, plan = for_regression(estimator, total, seed, shortcut)
        else:
            plan = _new_outcomes(model, method, total, seed, multipliers)
        run = RegressionRun(estimator, plan, seed, runner)
        _check_estimable(run)
        result = results.RegressionBootstrap(summarise(run, scheme or method), model, remarks)
    result.result.notes.extend(
        weight_notes + _dispersion_notes(model, method) + ([] if scheme else _serial_notes(model))
    )
    return result


def _check_options(
    method: str,
    family: Family | None,
    clustered: bool,
    stratified: bool,
    rebalance: Any,
    multipliers: Any,
    priors: Any,
) -> None:
    if family is families.NEGATIVE_BINOMIAL and method != "posterior":
        raise InputError(
            'family="negative_binomial" is for method="posterior". To resample counts use family="poisson": '
            "the case bootstrap allows for their extra variation by itself."
        )
    if clustered and method in ("residual", "parametric"):
        raise InputError(
            f"method={method!r} treats rows as independent, and would overstate the evidence in clusters. "
            'Use "case", "wild", "bayesian_bootstrap" or "posterior".'
        )
    if stratified and method in ("wild", "parametric", "posterior"):
        raise InputError(
            f"method={method!r} keeps every row in place, so strata= has no meaning. Put them in the formula."
        )
    if rebalance and method in _MAKE_OUTCOMES:
        raise InputError(
            f'method={method!r} keeps every row in place, so it cannot rebalance. Use method="case".'
        )
    if multipliers is not None and method != "wild":
        raise InputError('multipliers= is for method="wild".')
    if not (isinstance(priors, str) and priors == "default") and method != "posterior":
        raise InputError('priors= is for method="posterior".')


def _check_blocks(method: str, scheme: str | None, block_length: int | None) -> None:
    if scheme is not None and check_choice("scheme", scheme, BLOCK_SCHEMES) and method != "case":
        raise InputError(f"scheme={scheme!r} resamples blocks of rows, which method={method!r} does not.")
    if block_length is not None and scheme is None:
        raise InputError('block_length= is for rows in time order. Pass scheme="stationary" as well.')


def _weight_notes(model: Model, method: str) -> list[str]:
    """Weights that are really frequencies, or sampling weights that a model would take for evidence."""
    glm, trusts_model = model.glm, method in ("parametric", "posterior")
    if not (trusts_model or glm.residual_df):
        raise InputError(
            f"Resampling {len(glm.y)} rows shows nothing about {len(model.terms)} coefficients. If they "
            "are counts of independent cases, give a row for each outcome with frequency=, or use "
            'method="posterior".'
        )
    if "weights" not in model.rows.extras:
        return []
    given, events = model.rows.weights, glm.y * glm.weights
    # A share or a rate may have been rounded. Any large weight is within that margin of a whole number.
    margin = 0.02 if (glm.y % 1).any() else 1e-12
    if trusts_model and not glm.family.is_linear and not np.allclose(events, events.round(), rtol=margin):
        raise InputError(
            f"method={method!r} takes weights= for trials or exposures, but the outcome times the weight "
            'is not whole. For sampling weights use method="case" or "bayesian_bootstrap".'
        )
    is_shares = glm.family.has_trials and (glm.y % 1).any()
    if trusts_model or is_shares or (given % 1).any() or given.mean() < 2 or len(given) > 64:
        return []
    doubt = (
        f"The weights are whole numbers, and only the {len(given)} rows are resampled. If each weight counts "
        "identical rows, pass it as frequency= instead, which gives much narrower intervals."
    )
    return [warn(doubt, ModelWarning)]


def _estimator(model: Model, balancer: Balancer | None) -> Estimator:
    if separation := model.separation():
        raise InputError(f'{separation} Merge or leave out what is responsible, or use method="posterior".')
    return Estimator(model.design, Coefficients.of(model, balancer), None)


def _check_estimable(run: RegressionRun) -> None:
    if len(run.replicates) < 0.1 * run.plan.total:
        raise InputError(
            f"Nine in ten resamples of {run.plan.design.unit_name}s cannot be fitted, as they lack a level "
            'that the formula has a term for, such as a subject. Use method="wild", which keeps every row, '
            "or merge rare levels."
        )


def _influences(model: Model) -> list[np.ndarray]:
    glm = model.glm
    return [(glm.to_terms @ glm.inverse_information @ glm.scores(slice(STRETCH))).T]


def _new_outcomes(model: Model, method: str, total: int, seed: int, multipliers: str | None) -> Plan:
    if method == "parametric":
        return NewOutcomes(model, total, seed)
    if not model.family.is_linear:
        raise InputError(
            f"method={method!r} adds residuals to fitted values, which gives impossible {model.family.label} "
            'outcomes, as their variance depends on their mean. Use "case" or "parametric".'
        )
    return (
        NewResiduals(model, total, seed)
        if method == "residual"
        else new_signs(model, total, seed, multipliers)
    )


def _has_learnt(model: Model) -> bool:
    varying = (encode(term.varying, model.rows.table) for term in model.formula.right.groups)
    return any(own.encoding.has_learnt for own in (model.matrices, *varying))


def _posterior_notes(model: Model) -> list[str]:
    notes = list(model.design.notes)
    if separation := model.separation():
        notes.append(warn(f"{separation} Their size comes from the prior.", ModelWarning))
    return notes


def _posterior(
    model: Model, balancer: Balancer | None, priors: Any, remarks: list[str], shortcut: bool, **options: Any
) -> results.RegressionPosterior:
    if balancer is not None:
        fitting = rebalanced(model.glm, balancer, model.glm.everyone)
        if balancer.method == "over" or (
            balancer.on_outcome and "shifts" not in fitting and balancer.correct
        ):
            raise InputError(
                'A posterior would take copied or reweighted rows for new evidence. Use method="case".'
            )
        glm = replace(
            model.glm, weights=fitting["weights"][0], offset=model.glm.offset + fitting.get("shifts", 0)
        )
        model = replace(model, glm=glm)
    notes = _posterior_notes(model)
    prior = make_prior(model, priors)
    drawn = sample_regression(model, prior, settle(len(model.terms), **options), notes, shortcut)
    return results.RegressionPosterior(drawn, model, [*remarks, f"Priors: {prior.description}"], _prior=prior)


def _serial_notes(model: Model) -> list[str]:
    glm = model.glm
    if not (model.design.is_plain and glm.has_estimate) or glm.frequency is not None or is_sorted(glm.y):
        return []
    rows = slice(2**20)  # More would only take memory.
    residuals = (glm.y[rows] - glm.mean[rows]) * np.sqrt(glm.weights[rows])
    return serial_doubts([residuals], 'Pass scheme="stationary", or cluster=.')


def _dispersion_notes(model: Model, method: str) -> list[str]:
    if not model.is_overdispersed:
        return []
    label = model.family.label
    found = f"The dispersion is {model.glm.dispersion:.3g}, where the {label} model expects 1, so"
    narrow = f"about {np.sqrt(model.glm.dispersion):.2g} times too narrow"
    if method not in ("parametric", "posterior"):
        return [f"{found} intervals from model_se would be {narrow}. Resampling allows for that."]
    wider = model.family.overdispersed
    better = f'family="{wider.name}"' if method == "posterior" and wider else 'method="case"'
    which = f"the {label} {'posterior' if method == 'posterior' else 'parametric bootstrap'}"
    return [warn(f"{found} the intervals of {which} are {narrow}. Use {better}.", ModelWarning)]
