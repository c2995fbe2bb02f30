"""Tables of predictions, and the figure of their band."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.frames import as_pandas
from bayesresample.errors import InputError
from bayesresample.models.effects.question import MOST_MEANS
from bayesresample.models.families import Family
from bayesresample.models.formulas.terms import columns_of
from bayesresample.models.formulas.values import codes_among
from bayesresample.models.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 6


def new_table(model: Model, data: Any) -> pd.DataFrame:
    """From a table, a dict of columns, or a dict of one row's values. None gives the model's own rows."""
    if data is None:
        return model.rows.table.iloc[np.unique(model.rows.positions, return_index=True)[1]]
    is_row = isinstance(data, Mapping) and all(map(np.isscalar, data.values()))
    table = pd.DataFrame([data] if is_row else as_pandas(data))
    if table.empty:
        raise InputError("There are no new rows to predict. Pass a DataFrame with the formula's predictors.")
    return table


def check_request(family: Family, n_rows: int, scale: str, kind: str, simultaneous: bool) -> None:
    check_choice("scale", scale, ("response", "link"))
    is_observation = check_choice("kind", kind, ("mean", "observation")) == "observation"
    if simultaneous and (is_observation or n_rows > MOST_MEANS):
        raise InputError(f'simultaneous=True is for kind="mean", and up to {MOST_MEANS:,} new rows.')
    if is_observation and (scale == "link" or family.has_trials):
        raise InputError(
            "An interval for one observation needs numbers or counts, on their own scale, and not successes "
            'or a link. Use kind="mean".'
        )


def _predictors(model: Model, table: pd.DataFrame) -> list[Any]:
    used = [*model.formula.right.columns, *[model.offset_column] * isinstance(model.offset_column, str)]
    return [name for name in table if name in used]


def with_predictors(model: Model, table: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """The predictors come first. One with a name such as ``level`` gives way to the predictions' own."""
    names = {name: f"{name} (predictor)" for name in predictions}
    return pd.concat([table[_predictors(model, table)].rename(columns=names), predictions], axis=1)


def band_figure(
    model: Model, table: pd.DataFrame, predictions: pd.DataFrame, x: Any, on_link_scale: bool
) -> "Figure":
    """A curve along ``x`` for each combination of the other predictors that vary."""
    from bayesresample.display.models import predictions_figure

    counts = table[_predictors(model, table)].nunique()
    if counts.empty:
        raise InputError("The model has no predictor to draw its predictions along. Use predict.")
    ids = {name for term in model.formula.right.groups for name in term.by}
    encoding = model.matrices.encoding
    is_number = {
        name: (name not in ids or name in columns_of(encoding.learnt))
        and encoding.categories(name, model.rows.table) is None
        for name in counts.index
    }
    if x is None:
        x = max(counts.index, key=lambda name: (is_number[name] and counts[name] > 1, counts[name]))
    elif x not in list(counts.index):
        check_choice("x", x, counts.index)
    others = [name for name in counts.index if name != x and counts[name] > 1]
    limits = predictions[["estimate", "low", "high"]].assign(x=table[x].array)
    grouped = (
        limits.groupby([table[name].to_numpy() for name in others], observed=True)
        if others
        else [((), limits)]
    )
    if len(grouped) > _MOST_CURVES:
        raise InputError(
            f"The new rows differ in {listing(others)} as well as {x!r}, which makes {len(grouped):,} "
            f"curves. Hold them at up to {_MOST_CURVES} combinations of values."
        )
    settings = [dict(zip(others, values, strict=True)) for values, _ in grouped]
    labels = [", ".join(f"{name} = {value}" for name, value in own.items()) for own in settings]
    curves = {label: own for label, (_, own) in zip(labels, grouped, strict=True)}
    outcome = model.outcome_name + model.family.link_words * on_link_scale
    # With other predictors or an offset, the data are not expected to lie about the curves.
    held = {name: table[name].iloc[0] for name in counts.index if name != x and name not in others}
    points = {}
    if is_number[x] and not (any(map(is_number.get, held)) or on_link_scale or model.glm.offset.any()):
        if any(map(is_number.get, others)):  # No row need lie at a chosen number, so no curve owns any.
            points = {"": _points(model, x, held)}
        else:
            points = {
                label: _points(model, x, held | own) for label, own in zip(labels, settings, strict=True)
            }
    return predictions_figure(curves, predictions.iloc[0], (str(x), outcome), is_number[x], points)


def _points(model: Model, x: Any, labels: Mapping[Any, Any]) -> tuple[np.ndarray, np.ndarray]:
    """The data of the rows that have these labels."""
    rows, chosen = model.rows.table, np.ones(len(model.glm.y), bool)
    for name, label in labels.items():
        chosen &= codes_among(rows[name], [label]) == 0
    return rows[x].to_numpy(float)[chosen], model.glm.y[chosen]
