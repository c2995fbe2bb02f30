"""The models and the data, in the forms that users give them."""

import contextlib
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesresample.core.columns import columns_named, role_column
from bayesresample.core.frames import as_pandas
from bayesresample.errors import InputError

CONSTANT, OUTCOME = "constant", "outcome"
Kind = Literal["formula", "functions", "classifier", "regressor", "undeclared"]


def _is_model(given: Any) -> bool:
    if isinstance(given, tuple):
        return len(given) == 2 and all(map(callable, given))
    # Some estimators, such as stacks, have predict only once they are fitted.
    predicts = hasattr(given, "predict") or hasattr(type(given), "predict")
    return isinstance(given, str) or (hasattr(given, "fit") and predicts and not isinstance(given, type))


def _label(model: Any) -> str:
    if isinstance(model, tuple):
        return getattr(model[0], "__name__", "model")
    return model if isinstance(model, str) else type(model).__name__


def labelled_models(given: Any) -> dict[str, Any]:
    """Each model under a label of its own, which is never the constant model's."""
    if _is_model(given) or not isinstance(given, Mapping | list | tuple):
        given = [given]
    models = list(given.values() if isinstance(given, Mapping) else given)
    if not models or not all(map(_is_model, models)):
        raise InputError(
            "model must be a formula, an estimator with fit and predict, a tuple of two such functions, or "
            "a list or dict of these."
        )
    names = list(map(str, given) if isinstance(given, Mapping) else map(_label, models))
    return {
        f"{name} ({k + 1})" if [*names, CONSTANT].count(name) > 1 else name: model
        for k, (name, model) in enumerate(zip(names, models, strict=True))
    }


def tags_of(model: Any) -> Any:
    """What an estimator declares about itself to scikit-learn, or None."""
    with contextlib.suppress(AttributeError):
        return model.__sklearn_tags__()
    return None


def kind_of(model: Any) -> Kind:
    if isinstance(model, str | tuple):
        return "formula" if isinstance(model, str) else "functions"
    declared = getattr(tags_of(model), "estimator_type", None)
    if declared in ("classifier", "regressor"):
        return declared
    classifies = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    return "classifier" if classifies and declared is None else "undeclared"


def take(x: Any, rows: np.ndarray) -> Any:
    """Some rows of the predictors, in the container that they came in."""
    if isinstance(x, pd.DataFrame | pd.Series):
        return x.iloc[rows]
    return [x[row] for row in rows] if isinstance(x, list) else x[rows]


class Data(NamedTuple):
    """A table for formulas and designs, and the user's own X for estimators."""

    table: pd.DataFrame
    value: Any
    x: Any = None

    def predictors(self, outcome: Sequence[Any], roles: Sequence[Any]) -> Any:
        """What estimators see: everything but the outcome and the columns that the design names."""
        if self.x is not None and not isinstance(self.x, pd.DataFrame):
            return self.x
        given = [role for role in roles if isinstance(role, Hashable) and role is not None]
        named = [name for role in given for name in columns_named(role, self.table.columns)]
        x, hidden = (self.table, [*outcome, *named]) if self.x is None else (self.x, named)
        return x.drop(columns=[name for name in x.columns if name in hidden])


def read_data(data: Any, value: Any, needs_table: bool) -> Data:
    """``needs_table`` says that some model reads the predictors as named columns."""
    if isinstance(data := as_pandas(data), pd.DataFrame):
        return Data(data, value)
    if not (isinstance(data, tuple) and len(data) == 2):
        raise InputError(f"data must be a DataFrame or a tuple (X, y), not a {type(data).__name__}.")
    x, y = _indexable(as_pandas(data[0])), as_pandas(data[1])
    if isinstance(x, pd.DataFrame | pd.Series) or (isinstance(x, np.ndarray) and x.ndim == 2):
        table = pd.DataFrame(x, copy=False).rename(columns=lambda c: c if isinstance(c, str) else f"x{c}")
    elif needs_table:
        raise InputError("A formula or a pair of functions needs X as a DataFrame or a dense matrix.")
    else:
        table = pd.DataFrame(index=range(len(x) if isinstance(x, list) else x.shape[0]))
    if OUTCOME in table and needs_table:
        raise InputError(
            'X has a column named "outcome", which is the name that y gets. Pass one DataFrame, with value=.'
        )
    return Data(table.assign(**{OUTCOME: _outcome(y, table, x).array}), OUTCOME, x)


def _indexable(x: Any) -> Any:
    """X in a form that gives its rows by number. A single run of numbers is one predictor."""
    if sparse.issparse(x):
        return x.tocsr()
    if isinstance(x, Mapping):
        return pd.DataFrame(x)
    if isinstance(x, list | tuple) and len(x):
        first = x[0][0] if isinstance(x[0], list | tuple | np.ndarray) and len(x[0]) else x[0]
        if not isinstance(first, numbers.Number):
            return list(x)  # Documents or records, for a vectoriser.
        try:
            x = pd.DataFrame(x).to_numpy() if np.ndim(x[0]) < 2 else np.asarray(x)
        except ValueError:
            return list(x)
    if not getattr(x, "shape", ()):
        raise InputError(f"X must be a table, a matrix or a list of rows, not this {type(x).__name__}.")
    if isinstance(x, pd.Series | np.ndarray) and x.ndim == 1 and x.dtype.kind in "fiub":
        return x.to_frame() if isinstance(x, pd.Series) else x[:, None]
    return x


def _outcome(y: Any, table: pd.DataFrame, x: Any) -> pd.Series:
    if getattr(y, "ndim", 1) == 2:
        if y.shape[1] != 1:
            raise InputError(f"y has {y.shape[1]:,} columns. Cross-validate one outcome at a time.")
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.asarray(y)[:, 0]
    has_labels = isinstance(x, pd.DataFrame | pd.Series) and isinstance(y, pd.Series)
    if has_labels and len(x) == len(y) and not y.index.equals(x.index):
        raise InputError(
            "X and y have different indexes. Pass y.to_numpy() to match their rows by position, or "
            "y.loc[X.index] to match them by label."
        )
    return role_column(table, y, "y", False)
