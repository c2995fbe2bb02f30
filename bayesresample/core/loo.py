"""Leave-one-out cross-validation by importance sampling, computed by ArviZ."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesresample.errors import ModelWarning, warn

if TYPE_CHECKING:
    from xarray import DataTree


def leave_one_out(tree: "DataTree", unit: str, notes: list[str]) -> pd.Series:
    """Of a tree with a log likelihood for each ``unit``. A doubt is added to the notes."""
    import arviz_stats

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Our own warning names the unit.
        found = arviz_stats.loo(tree, pointwise=True, reff=1.0)
    shapes = np.asarray(found.pareto_k)
    if unreliable := int(np.sum(shapes > found.good_k)):
        doubt = (
            f"LOO is unreliable for {unreliable:,} of {shapes.size:,} {unit}s, each of which sways the "
            "fit too much."
        )
        notes.append(warn(doubt, ModelWarning))
    figures = {"elpd": float(found.elpd), "se": float(found.se), "p_loo": float(found.p)}
    checks = {"n_unreliable": unreliable, "largest_k": shapes.max()}
    return pd.Series({"unit": unit, "n_units": shapes.size, **figures, **checks}, name="loo")
