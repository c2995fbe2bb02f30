"""Tables of predictions, and the figure of their band."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.frames import as_pandas
from bayesresample.errors import InputError
from bayesresample.models.model import Model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 6


def new_table(data: Any) -> pd.DataFrame:
    """From a table, a dict of columns, or a dict of one row's values."""
    is_row = isinstance(data, Mapping) and all(map(np.isscalar, data.values()))
    table = pd.DataFrame([data] if is_row else as_pandas(data))
    if table.empty:
        raise InputError("There are no new rows to predict. Pass a DataFrame with the formula's predictors.")
    return table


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
    is_number = {
        name: model.matrices.encoding.categories(name, model.rows.table) is None for name in counts.index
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
    curves = {
        ", ".join(f"{name} = {value}" for name, value in zip(others, values, strict=True)): own
        for values, own in grouped
    }
    outcome = model.outcome_name + model.family.link_words * on_link_scale
    # With other predictors or an offset, the data are not expected to lie about the curves.
    shows_data = (
        is_number[x] and set(counts.index) == {x, *others} and not (on_link_scale or model.glm.offset.any())
    )
    points = (model.rows.table[x].to_numpy(float), model.glm.y) if shows_data else None
    return predictions_figure(curves, predictions.iloc[0], (str(x), outcome), is_number[x], points)
