from pathlib import Path

import numpy as np
import pytest
from arviz_stats.base import array_stats

import bayesresample as br

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
ENGINES = ["gibbs", pytest.param("stan", marks=pytest.mark.stan)]


def fit_series(table=None, **options):
    table = br.datasets.two_group_article() if table is None else table
    defaults = {
        "time": "time",
        "value": "value",
        "group": "group",
        "subject": None,
        "engine": "gibbs",
        "rng": 1,
    }
    return br.two_group_series(table, **defaults | options)


def mean_and_error(draws):
    """The mean of (chain, draw, ...) and its Monte Carlo standard error."""
    draws = np.asarray(draws, dtype=float)
    return draws.mean(axis=(0, 1)), array_stats.mcse(draws, chain_axis=0, draw_axis=1)


def figure_text(figure):
    from matplotlib.text import Text

    figure.canvas.draw()
    return [text.get_text() for text in figure.findobj(Text)]
