"""The rows as ``stan/series.stan`` takes them.

Gaussian ones come in cells, with subjects who have the same ones together. Others come one by one.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayesresample.models.families import BINOMIAL, GAUSSIAN, NEGATIVE_BINOMIAL, POISSON, STUDENT
from bayesresample.timeseries.model import SeriesModel

_FAMILY_CODES = {GAUSSIAN: 0, STUDENT: 1, BINOMIAL: 2, POISSON: 3, NEGATIVE_BINOMIAL: 4}
_NO_CELLS: dict[str, Any] = dict.fromkeys("JVCR", 0) | {
    name: []
    for name in ("pattern", "place", "repeats", "cell_value", "cell_x", "repeated", "repeated_df", "scatter")
}
_NO_ROWS = (
    dict.fromkeys("FLN", 0)
    | {name: [] for name in ("free_place", "row_place", "row_cell", "row_x", "row_offset")}
    | {"n_curves": [0, 0], "row_curve": [[], []], "value": [], "events": [], "trials": []}
)


def _cells(model: SeriesModel) -> dict[str, Any]:
    data = model.data
    columns = np.column_stack([model.x, model.values - model.level_mean])
    place = data.cell + 1
    # A group's independent rows are one subject who has no curve.
    cells = pd.DataFrame(columns).groupby([data.group if data.subject is None else data.subject, place])
    members: dict[tuple[tuple[int, int], ...], list[int]] = {}
    for subject, repeats in cells.size().groupby(level=0):
        members.setdefault(tuple(repeats.droplevel(0).items()), []).append(subject)
    places, repeats = np.concatenate(list(members)).T
    means = cells.mean().loc[np.concatenate(list(members.values()))].to_numpy()

    within = columns - cells.transform("mean").to_numpy()
    df = np.bincount(place, cells.cumcount() > 0)
    repeated = np.flatnonzero(df)
    return {
        "J": len(members),
        "V": len(places),
        "C": len(means),
        "pattern": np.array([[len(subjects), len(own)] for own, subjects in members.items()]),
        "place": places,
        "repeats": repeats,
        "cell_value": means[:, -1],
        "cell_x": means[:, :-1] if data.covariates else [],
        "R": len(repeated),
        "repeated": repeated,
        "repeated_df": df[repeated],
        "scatter": [within[place == own].T @ within[place == own] for own in repeated],
    }


def _rows(model: SeriesModel) -> dict[str, Any]:
    data, (n_groups, n_times) = model.data, model.data.shape
    places = np.arange(n_groups * n_times).reshape(data.shape)
    places[:, : data.n_equal] = places[0, : data.n_equal]
    free, free_place = np.unique(places.ravel(), return_inverse=True)
    has_events, curves = data.family.has_events, np.array([data.track, data.unit])
    return {
        "F": len(free),
        "free_place": free_place + 1,
        "n_curves": (curves.max(axis=1) + 1) * (np.arange(2) < len(model.owners)),
        "L": int(data.own_cell.max() + 1) * (has_events and model.has_noise),
        "N": len(data.value),
        "row_place": data.cell + 1,
        "row_cell": data.own_cell + 1,
        "row_curve": curves * n_times + data.position + 1,
        "row_x": model.x,
        "value": model.values,
        "row_offset": model.level_mean + np.log(data.sizes) * data.family.is_count,
        "events": (data.events * has_events).astype(np.int64),
        "trials": (data.sizes * data.family.has_trials).astype(np.int64),
    }


def row_data(model: SeriesModel) -> dict[str, Any]:
    family = model.data.family
    own = _cells(model) | _NO_ROWS if family is GAUSSIAN else _rows(model) | _NO_CELLS
    return own | {"family": _FAMILY_CODES[family], "df": min(family.df, 1e9), "P": len(model.data.covariates)}
