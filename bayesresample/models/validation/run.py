"""Cross-validation."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.columns import as_groups, as_numbers, find_column, role_column
from bayesresample.core.design import Pool
from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.models import families
from bayesresample.models.formulas import Formula, mentioned_columns, parse
from bayesresample.models.glm import Glm
from bayesresample.models.model import Model, Rows, build_model, complete_rows
from bayesresample.models.rebalancing import balancer_for, rebalancing_options
from bayesresample.models.validation import learners, losses
from bayesresample.models.validation.folds import make_folds
from bayesresample.models.validation.result import CrossValidation

CONSTANT = "constant"


def cross_validate(
    model: Any,
    data: Any,
    *,
    folds: int | str = 10,
    family: str = "auto",
    loss: Any = None,
    value: Any = None,
    repeats: int = 1,
    test_size: float | None = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    weights: Any = None,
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
        A DataFrame, with ``value`` naming the outcome unless a formula does. Or a tuple ``(X, y)``.
    folds, repeats, test_size
        A number of folds, ``"loo"``, or ``"holdout"`` of a share ``test_size``. For cross-validity
        coefficients ``"simple"`` tests one half, and ``"double"`` each half in turn.
    family
        ``"gaussian"``, ``"binomial"`` or ``"poisson"``. By default an outcome with two values is binomial,
        and any other Gaussian, or Poisson if the loss is the deviance.
    loss
        ``"squared_error"``, ``"absolute_error"``, ``"deviance"``, ``"log_loss"``, ``"brier"``, ``"auc"``,
        or a function of the observed and predicted values. The default follows the family.
    cluster, strata, time
        Rows that stay together; classes to spread evenly, by default those of a 0/1 outcome; and a
        column of times, by which each fold is predicted from earlier rows only.
    weights, missing, rebalance
        As for `regression`. Only training rows are rebalanced, and predictions are corrected.

    Examples
    --------
    >>> import bayesresample as br
    >>> round(br.cross_validate("math ~ verbal", br.datasets.iq(), folds="loo").score, 2)
    84.11
    """
    check_choice("family", family, (*families.FITTED, "auto"))
    seed, named = resolve_seed(rng), _named(model)
    if isinstance(data, tuple) and len(data) == 2:
        data, value = _joined(*data), "outcome"
    if not isinstance(data, pd.DataFrame):
        raise InputError(f"data must be a DataFrame or a tuple (X, y), not a {type(data).__name__}.")
    formulas = {name: parse(given, data) for name, given in named.items() if isinstance(given, str)}
    balancing = rebalancing_options(rebalance) if rebalance else None
    outcome = _outcome_columns(formulas, data, value, len(formulas) < len(named))
    columns = [*outcome, *(name for formula in formulas.values() for name in formula.columns)]
    columns += mentioned_columns(str(balancing["by"]), data.columns) if balancing else []
    extras = {"weights": weights, "time": time}
    rows = complete_rows(
        data, list(dict.fromkeys(columns)), extras, cluster=cluster, strata=strata, missing=missing
    )
    models = _built(formulas, rows, family, loss)
    shared = next(iter(models.values())).glm if models else _bare_outcome(rows, value, family, loss)
    pool = rows.design.pools[0]
    loss = losses.choose_loss(loss, shared.family, shared.y)
    task = learners.Task(
        rows.table,
        shared.y,
        shared.weights,
        shared.family,
        make_folds(folds, repeats, test_size, pool, _classes(pool, shared), rows.extras.get("time"), seed),
        balancer_for(balancing, rows.table, shared.y, outcome, seed) if balancing else None,
        Runner(workers, progress),
    )
    roles = [given for given in (cluster, time, weights) if isinstance(given, str)]
    features = [name for name in data.columns if name not in (*outcome, *roles)]
    predicted, notes = [], list(rows.design.notes)
    for name, given in named.items():
        if name in models:
            own, steadied = learners.formula_predictions(models[name], task)
        else:
            fit, predict = learners.as_functions(given, outcome[0], features, task.family)
            own, steadied = learners.function_predictions(fit, predict, outcome[0], task)
        predicted.append(own)
        if steadied:
            doubt = (
                f"{name} was collinear or separated on {steadied:,} of {len(task.folds):,} training "
                "sets, where a weak prior steadied it. A category may be rare."
            )
            notes.append(warn(doubt, ModelWarning))
    predicted.append(learners.constant_predictions(shared, task))
    scored = np.array([_row_scores(loss, task, own) for own in predicted])
    if loss == "auc" and not shared.offset.any():
        scored[-1] = 0.5
    loss_name = loss if isinstance(loss, str) else getattr(loss, "__name__", "loss").strip("<>")
    is_vector = isinstance(model, list | Mapping) or len(named) > 1
    return CrossValidation(
        [*named, CONSTANT], is_vector, np.array(predicted), scored, task, rows, loss_name, seed, notes
    )


def _is_model(given: Any) -> bool:
    if isinstance(given, tuple):
        return len(given) == 2 and all(map(callable, given))
    is_estimator = hasattr(given, "fit") and hasattr(given, "predict") and not isinstance(given, type)
    return is_estimator or isinstance(given, str)


def _own_name(model: Any) -> str:
    if isinstance(model, tuple):
        return getattr(model[0], "__name__", "model")
    return model if isinstance(model, str) else type(model).__name__


def _named(given: Any) -> dict[str, Any]:
    if _is_model(given) or not isinstance(given, Mapping | list | tuple):
        given = [given]
    models = list(given.values() if isinstance(given, Mapping) else given)
    if not models or not all(map(_is_model, models)):
        raise InputError(
            "model must be a formula, an estimator with fit and predict, a tuple of two such functions, or "
            "a list or dict of these."
        )
    names = list(map(str, given) if isinstance(given, Mapping) else map(_own_name, models))
    return {
        f"{name} ({k + 1})" if [*names, CONSTANT].count(name) > 1 else name: model
        for k, (name, model) in enumerate(zip(names, models, strict=True))
    }


def _built(formulas: Mapping[str, Formula], rows: Rows, family: str, loss: Any) -> dict[str, Model]:
    models = {name: build_model(formula, rows, family) for name, formula in formulas.items()}
    if family == "auto" and loss != "deviance":
        models = {name: m.as_gaussian() if m.family == "poisson" else m for name, m in models.items()}
    for (_, earlier), (name, later) in pairwise(models.items()):
        if not np.array_equal(earlier.glm.y, later.glm.y):
            raise InputError(
                f"{name!r} has another outcome than the first model, so their scores cannot be compared."
            )
    return models


def _joined(x: Any, y: Any) -> pd.DataFrame:
    table = pd.DataFrame(x).rename(columns=lambda name: name if isinstance(name, str) else f"x{name}")
    if "outcome" in table:
        raise InputError(
            'X has a column named "outcome", which is the name that y gets. Pass one DataFrame, with value=.'
        )
    return table.assign(outcome=role_column(table, y, "y", isinstance(x, pd.DataFrame)).array)


def _outcome_columns(
    formulas: Mapping[str, Formula], data: pd.DataFrame, value: Any, needs_column: bool
) -> list[Any]:
    of_formula = next((formula.outcome_columns for formula in formulas.values()), None)
    if of_formula is None and value is None:
        raise InputError("Name the outcome's column with value=, or pass the data as (X, y).")
    columns = of_formula or [find_column(data, value, "value").name]
    if (value is not None and [value] != columns) or (needs_column and len(columns) != 1):
        raise InputError("The models must share one outcome column. Make value= and the formulas agree.")
    return columns


def _bare_outcome(rows: Rows, value: Any, family: str, loss: Any) -> Glm:
    """The constant model of an outcome that no formula describes."""
    column = rows.table[value]
    codes, labels = as_groups(column)
    if column.dtype.kind == "O" and len(labels) != 2:
        raise InputError(
            f"{value!r} has {len(labels):,} categories. An outcome must be a number, or have two."
        )
    y = codes.astype(float) if len(labels) == 2 and family in ("auto", "binomial") else as_numbers(column)
    if family == "auto":
        family = families.suggest_family(y) if len(labels) == 2 or loss == "deviance" else "gaussian"
    families.check_outcome(family, y, str(value))
    return Glm(
        family, np.ones((len(y), 1)), np.eye(1), y, rows.weights, np.zeros(len(y)), rows.design.pools[0]
    )


def _classes(pool: Pool, glm: Glm) -> np.ndarray:
    """What to spread evenly over the folds: the strata, and within them the classes of a 0/1 outcome."""
    strata = np.repeat(np.arange(len(pool.strata) - 1), np.diff(pool.strata))
    return 2 * strata + (pool.unit_totals(glm.y) > 0) if glm.family == "binomial" else strata


def _row_scores(loss: Any, task: learners.Task, predicted: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(task.y))
    for fold, own in zip(task.folds.fold, predicted, strict=True):
        rows = np.flatnonzero(fold >= 0)
        if loss == "auc":
            totals[rows] += losses.auc_values(task.y[rows], own[rows], task.weights[rows], fold[rows])
        else:
            totals[rows] += losses.row_losses(loss, task.family, task.y[rows], own[rows])
    return totals / np.maximum((task.folds.fold >= 0).sum(axis=0), 1)
