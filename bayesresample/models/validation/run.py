"""Cross-validation."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.columns import find_column
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.models.formulas import Formula, mentioned_columns, parse
from bayesresample.models.model import Rows, complete_rows
from bayesresample.models.rebalancing import balancer_for, rebalancing_options
from bayesresample.models.validation import estimators, losses, regressions, splitters
from bayesresample.models.validation.folds import (
    Folds,
    check_size,
    forward_folds,
    held_out_share,
    random_folds,
)
from bayesresample.models.validation.inputs import CONSTANT, Data, kind_of, labelled_models, read_data
from bayesresample.models.validation.outcome import (
    FAMILIES,
    Outcome,
    formula_model,
    outcome_of_column,
    outcome_of_formula,
)
from bayesresample.models.validation.result import UNKNOWN_DIRECTION, CrossValidation, TestedModel
from bayesresample.models.validation.scores import cross_validity, ratio
from bayesresample.models.validation.task import Predictions, Task

# Fitting and scoring take up to 350 bytes a row, and the result keeps 16 for each row of each model.
MOST_ROWS, MOST_KEPT = 10_000_000, 100_000_000


def cross_validate(
    model: Any,
    data: Any,
    *,
    folds: Any = 10,
    family: str = "auto",
    loss: Any = None,
    greater_is_better: bool | None = None,
    value: Any = None,
    repeats: int = 1,
    test_size: float | None = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    weights: Any = None,
    frequency: Any = None,
    missing: Literal["raise", "drop"] = "raise",
    rebalance: Any = None,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Score models on rows that they were not fitted to, on the same folds and beside a constant model.

    Parameters
    ----------
    model
        A formula, an estimator in scikit-learn's style, or a tuple ``(fit(rows), predict(fitted, rows))``.
        A list or dict holds several.
    data, value
        A DataFrame, with ``value`` naming the outcome unless a formula does. Or a tuple ``(X, y)``, where
        X is whatever the estimators take, such as a sparse matrix or a list of texts.
    folds, repeats, test_size
        A number of folds, ``"loo"``, or ``"holdout"`` of a share ``test_size``. For cross-validity
        coefficients ``"simple"`` tests one half, and ``"double"`` each half in turn. Or a splitter in
        scikit-learn's style, or a list of pairs of training and test positions.
    family
        ``"gaussian"``, ``"binomial"``, ``"poisson"``, or ``"categorical"`` for more than two classes. By
        default a classifier's outcome is classes and a regressor's a number. For other models an outcome
        with two values is binomial, and any other Gaussian, or Poisson if the loss is the deviance.
    loss
        ``"squared_error"``, ``"absolute_error"``, ``"deviance"``, ``"log_loss"``, ``"brier"``,
        ``"error_rate"`` or ``"auc"``; one of scikit-learn's scorers, or its name; or a function of the
        observed and predicted values. The default follows the family.
    greater_is_better
        The direction of a function in ``loss``. Without it the function is tried on perfect and on bad
        predictions, and if that does not settle it no model is called the best.
    cluster, strata, time
        Rows that stay together, which are a splitter's groups; labels to spread evenly, beside the
        outcome's classes; and a column of times, by which each fold is predicted from earlier rows only.
    weights, frequency, missing, rebalance
        As for `regression`. Weights count in both fitting and scoring. Only training rows are rebalanced,
        and predictions are corrected.
    rng
        Seeds the folds, and any estimator or splitter whose ``random_state`` is None.
    workers, progress
        How many cores to use, by default one for estimators and functions; and whether to show a bar.

    Returns
    -------
    CrossValidation
        With ``score``, ``se``, ``best``, ``fold_scores``, ``predictions`` and ``summary()``.

    Examples
    --------
    >>> import bayesresample as br
    >>> round(br.cross_validate("math ~ verbal", br.datasets.iq(), folds="loo").score, 2)
    84.11
    """
    check_choice("family", family, FAMILIES)
    seed, runner, given = resolve_seed(rng), Runner(workers, progress), labelled_models(model)
    chosen = losses.declared_loss(loss, greater_is_better)
    balancing = rebalancing_options(rebalance) if rebalance else None
    data = read_data(data, value, any(isinstance(own, str | tuple) for own in given.values()))
    _check_rows(len(data.table), len(given))

    formulas = {name: parse(own, data.table) for name, own in given.items() if isinstance(own, str)}
    target = _outcome_columns(formulas, data, len(formulas) < len(given))
    used = [*target, *(name for formula in formulas.values() for name in formula.columns)]
    used += mentioned_columns(str(balancing["by"]), data.table.columns) if balancing else []
    extras = {"weights": weights, "time": time, "cluster": cluster, "strata": strata}
    if frequency is not None and not isinstance(folds, int | str):
        raise InputError(
            "A splitter numbers the table's rows, and cannot part the copies that frequency= makes."
        )
    design = {"cluster": cluster, "strata": strata, "frequency": frequency, "missing": missing}
    rows = complete_rows(data.table, list(dict.fromkeys(used)), extras, expand=True, **design)

    suits = chosen.suits if chosen else None
    first = next((formula_model(formula, rows, family, suits) for formula in formulas.values()), None)
    if first:
        outcome = outcome_of_formula(first, rows.table[target[0]])
    else:
        kinds = set(map(kind_of, given.values()))
        outcome = outcome_of_column(rows.table[target[0]], rows.weights, family, suits, kinds)
    if chosen is None and loss is not None:
        chosen = losses.function_loss(loss, greater_is_better, outcome)
    chosen = chosen or losses.default_loss(outcome, given)
    losses.check_suits(chosen, outcome)

    x = data.predictors(target, (cluster, time, weights, frequency))
    splits = _folds(folds, repeats, test_size, x, outcome, rows, len(data.table), seed)
    balancer = balancer_for(balancing, rows.table, outcome.y, target, seed) if balancing else None
    task = Task(outcome, x, rows.positions, rows.design.pools[0], splits, balancer, runner, seed)

    def predictions(name: str) -> Predictions:
        if name == CONSTANT:
            baseline = regressions.constant_predictions(first.glm if first else None, task)
            # The training sets' means differ, but one constant ranks no row above another.
            is_flat = chosen.needs == "rank" and not (first and first.glm.offset.any())
            return replace(baseline, margins=np.zeros(splits.fold.shape)) if is_flat else baseline
        if name in formulas:
            own = (
                first
                if first and name == next(iter(formulas))
                else formula_model(formulas[name], rows, family, suits)
            )
            return regressions.formula_predictions(own, task)
        if isinstance(given[name], tuple):
            return estimators.function_predictions(given[name], rows.table, target[0], chosen, task)
        return estimators.estimator_predictions(name, given[name], chosen, task)

    notes = [*rows.design.notes, *[UNKNOWN_DIRECTION] * (chosen.greater_is_better is None)]
    # Formulas are quick, so a slip in one is found before any wait for an estimator.
    tested = {
        name: _tested(name, predictions(name), chosen, task, notes) for name in (*formulas | given, CONSTANT)
    }
    details = [f"{rows.design.describe()}, {outcome.name} outcome, seed {seed}"]
    return CrossValidation(
        {name: tested[name] for name in (*given, CONSTANT)},
        isinstance(model, list | Mapping) or len(given) > 1,
        splits.name,
        details + ([f"Training rows {balancer.describe()}"] if balancer else []),
        chosen.label,
        chosen.greater_is_better,
        outcome.name,
        pd.DataFrame(splits.fold.T[task.order], rows.table.index[task.order], copy=False),
        seed,
        notes,
    )


def _check_rows(n_rows: int, n_models: int) -> None:
    if n_rows > MOST_ROWS or n_rows * (n_models + 1) > MOST_KEPT:
        raise InputError(
            f"There are {n_rows:,} rows and {n_models + 1:,} models with the constant. The limits are "
            f"{MOST_ROWS:,} rows, and {MOST_KEPT:,} rows times models. Use a sample of the rows."
        )


def _outcome_columns(formulas: Mapping[str, Formula], data: Data, needs_column: bool) -> list[Any]:
    of_formula = next((formula.outcome_columns for formula in formulas.values()), None)
    if of_formula is None and data.value is None:
        raise InputError("Name the outcome's column with value=, or pass the data as (X, y).")
    columns = of_formula or [find_column(data.table, data.value, "value").name]
    if (data.value is not None and [data.value] != columns) or (needs_column and len(columns) != 1):
        raise InputError("The models must share one outcome column. Make value= and the formulas agree.")
    return columns


def _folds(
    folds: Any,
    repeats: int,
    test_size: float | None,
    x: Any,
    outcome: Outcome,
    rows: Rows,
    n_given: int,
    seed: int,
) -> Folds:
    pool, repeats = rows.design.pools[0], check_count("repeats", repeats)
    if splitters.is_splitter(folds) or (isinstance(folds, Iterable) and not isinstance(folds, str)):
        if repeats > 1 or test_size is not None:
            raise InputError("Your own folds already settle repeats= and test_size=. Leave those out.")
        if splitters.is_splitter(folds):
            made = splitters.splitter_folds(folds, x, outcome.observed, rows, seed)
        else:
            made = splitters.listed_folds(folds, rows, n_given)
    elif "time" in rows.extras:
        made = forward_folds(folds, repeats, held_out_share(folds, test_size), pool, rows.extras["time"])
    else:
        share = held_out_share(folds, test_size)
        made = random_folds(folds, repeats, share, pool, outcome.unit_classes(pool), seed)
    check_size(len(made.fold), pool.n_rows * math.prod(outcome.shape), len(made.fold))
    return made


def _tested(
    name: str, predictions: Predictions, loss: losses.Loss, task: Task, notes: list[str]
) -> TestedModel:
    """Score a model and keep a row's mean prediction only, so that one model's repeats are held at a time."""
    for doubt, count in predictions.doubts.items():
        notes.append(warn(f"On {count:,} of {len(task.folds):,} training sets, {name} {doubt}", ModelWarning))
    outcome, tests = task.outcome, task.folds.times_tested
    scored = loss.score(name, task, predictions)
    totals = np.add.reduce(predictions.values, where=~np.isnan(predictions.values))
    if outcome.shape:
        likeliest = pd.Series(np.asarray(outcome.labels)[outcome.likeliest(totals)]).where(tests > 0)
        return TestedModel(scored, likeliest.to_numpy()[task.order], np.nan)
    validity = np.nan if name == CONSTANT else cross_validity(task, predictions.values)
    return TestedModel(scored, ratio(totals, tests)[task.order], validity)
