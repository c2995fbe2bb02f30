import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

import bayesresample as br

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
ENGINES = ["gibbs", pytest.param("stan", marks=pytest.mark.stan)]
_SERIES = {"time": "time", "value": "value", "group": "group", "engine": "gibbs", "rng": 1}


def fit_series(table=None, **options):
    """Two groups: by the article's model unless there are subjects."""
    table = br.datasets.two_group_article() if table is None else table
    model = {"subject": None, "model": None if options.get("subject") else "article"}
    return br.two_group_series(table, **_SERIES | model | options)


def fit_general(table=None, **options):
    table = br.datasets.two_group_article() if table is None else table
    return br.series(table, **_SERIES | {"subject": "id"} | options)


def mean_and_error(draws):
    """The mean of (chain, draw, ...) and its Monte Carlo standard error."""
    draws = np.asarray(draws, dtype=float)
    return draws.mean(axis=(0, 1)), array_stats.mcse(draws, chain_axis=0, draw_axis=1)


def figure_text(figure):
    from matplotlib.text import Text

    figure.canvas.draw()
    return [text.get_text() for text in figure.findobj(Text)]


def check_reference(case, found, sampled=False):
    """Compare a dict of values with a case of reference.json, such as "iq_residual/verbal"."""
    known = json.loads((DATA / "reference.json").read_text())
    for part in case.split("/"):
        known = known[part]
    for name, value in found.items():
        expected = np.array(known[name]["reference"])
        tolerance = np.array(known[name]["tol_if_sampled" if sampled else "tol"])
        tolerance = (
            tolerance if tolerance.any() else np.maximum(1e-6 * np.abs(expected), 1e-9 * (expected == 0))
        )
        value = np.array(list(value) if np.iterable(value) else value)
        assert np.all(np.abs(value - expected) <= tolerance), f"{case}: {name} is {value}, not {expected}"
    return known


def outside_data(name):
    """A table whose licence keeps it out of the project."""
    folder = os.environ.get("BAYESRESAMPLE_REFERENCE_DATA")
    if not folder:
        pytest.skip(f"Set BAYESRESAMPLE_REFERENCE_DATA to a folder that holds {name}.")
    return pd.read_csv(Path(folder, name))
