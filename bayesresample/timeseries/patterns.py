"""The rows as ``stan/series.stan`` takes them: in cells, with subjects who have the same ones together."""

from typing import Any

import numpy as np
import pandas as pd

from bayesresample.timeseries.model import SeriesModel


def cell_data(model: SeriesModel) -> dict[str, Any]:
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
        "P": len(data.covariates),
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
