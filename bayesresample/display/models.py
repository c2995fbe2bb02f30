"""Figures of models: a rebalancing, simulated data beside the real ones, and predictions."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesresample.display import style
from bayesresample.display.distributions import legend_below, panels
from bayesresample.display.text import percent

_MOST_POINTS = 2000


def counts_figure(counts: pd.DataFrame, heading: str) -> Figure:
    """The rows of each class, before and after."""
    with panels(1, heading) as (figure, (axes,)):
        x, entries = np.arange(len(counts)), {}
        for (name, column), side, colour in zip(
            counts.items(), (-0.2, 0.2), (style.PALE, style.BLUE), strict=True
        ):
            entries[str(name).capitalize()] = bars = axes.bar(x + side, column, 0.38, color=colour)
            axes.bar_label(bars, fmt="{:,.0f}")
        axes.set_xticks(x, counts.index.astype(str))
        axes.set(xlabel=counts.index.name, ylabel="Rows")
        axes.margins(y=0.1)
        legend_below(figure, entries)
    return figure


def _bins(observed: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """Edges that span the data and most of the simulations. Whole numbers get whole bins."""
    low, high = observed.min(), observed.max()
    reach = 3 * (high - low or 1)
    inner = np.quantile(simulated, [0.01, 0.99], method="nearest").clip(low - reach, high + reach)
    low, high = min(low, inner[0]), max(high, inner[1])
    count = int(np.clip(2 * np.sqrt(len(observed)), 10, 40))
    if (observed % 1).any() or (simulated[0] % 1).any():
        return np.linspace(low, high, count + 1)
    width = np.ceil((high - low + 1) / count)
    return np.arange(low, high + width + 0.5, width) - 0.5


def _draw_histograms(axes: Axes, observed: np.ndarray, simulated: np.ndarray) -> dict[str, Any]:
    edges = _bins(observed, simulated)
    counts = np.array([np.histogram(own, edges)[0] for own in simulated])
    low, median, high = np.quantile(counts, [0.025, 0.5, 0.975], axis=0)
    middles = (edges[1:] + edges[:-1]) / 2
    bars = axes.bar(
        middles, np.histogram(observed, edges)[0], 0.92 * np.diff(edges), color=style.AMBER, alpha=0.6
    )
    ranges = axes.errorbar(
        middles, median, [median - low, high - median], fmt="o", color=style.BLUE, markersize=3, linewidth=1
    )
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=not ((edges + 0.5) % 1).any()))
    return {"Data": bars, f"{len(simulated)} simulated data sets, with 95% ranges": ranges}


def _draw_moments(axes: Axes, observed: np.ndarray, simulated: np.ndarray) -> None:
    means, sds = simulated.mean(axis=1), simulated.std(axis=1)
    axes.plot(means, sds, "o", color=style.BLUE, alpha=0.4, markersize=3, markeredgewidth=0)
    axes.plot(observed.mean(), observed.std(), "D", color=style.AMBER, markeredgecolor=style.INK)
    for values, axis, set_scale in ((means, axes.xaxis, axes.set_xscale), (sds, axes.yaxis, axes.set_yscale)):
        if values.min() >= 0 and values.max() > 30 * np.median(values) > 0:
            set_scale("log")
            axis.set_major_formatter("{x:g}")
    axes.set(xlabel="Mean of a data set", ylabel="SD of a data set")


def predictive_check_figure(
    observed: np.ndarray, simulated: np.ndarray, name: str, heading: str, warning: str | None = None
) -> Figure:
    """The data's histogram, mean and SD among those of ``simulated``, shaped (data set, row)."""
    with panels(2, heading, warning=warning) as (figure, (left, right)):
        entries = _draw_histograms(left, observed, simulated)
        left.set(xlabel=name, ylabel="Rows")
        _draw_moments(right, observed, simulated)
        legend_below(figure, entries)
    return figure


def _draw_points(axes: Axes, x: np.ndarray, y: np.ndarray, colour: str) -> None:
    some = slice(None, None, 1 + (len(x) - 1) // _MOST_POINTS)
    fade = min(0.7, 7 / len(x[some]) ** 0.5)
    axes.plot(x[some], y[some], "o", color=colour, alpha=fade, markersize=4, markeredgewidth=0)


def predictions_figure(
    curves: Mapping[str, pd.DataFrame],
    about: pd.Series,
    names: tuple[str, str],
    is_number: bool,
    points: Mapping[str, tuple[np.ndarray, np.ndarray]],
) -> Figure:
    """Each curve has ``x``, ``estimate``, ``low`` and ``high``. ``about`` is a row of the predictions.

    Where there are several curves, the ``points`` under a curve's label take its colour.
    """
    together = " simultaneous" * bool(about.get("simultaneous"))
    heading = f"Predictions with {percent(about['level'])}{together} {about['kind']} intervals"
    warning = None if about.get("converged", True) else "NOT CONVERGED"
    places = pd.Index(pd.concat(own["x"] for own in curves.values()).unique())
    with panels(1, heading, warning=warning) as (figure, (axes,)):
        for label, (along, outcomes) in points.items():
            if len(along):
                colour = style.CYCLE[list(curves).index(label)] if len(points) > 1 else style.INK
                _draw_points(axes, along, outcomes, colour)
        entries = {}
        for k, (label, own) in enumerate(curves.items()):
            colour = style.CYCLE[k]
            if is_number and own["x"].nunique() > 1:
                x, estimate, low, high = (
                    own.sort_values("x")[["x", "estimate", "low", "high"]].to_numpy(float).T
                )
                axes.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
                (entries[label],) = axes.plot(x, estimate, color=colour)
            else:
                x = (
                    own["x"]
                    if is_number
                    else places.get_indexer(own["x"]) + 0.1 * (k - (len(curves) - 1) / 2)
                )
                axes.vlines(x, own["low"], own["high"], color=colour)
                (entries[label],) = axes.plot(x, own["estimate"], "o", color=colour)
        if not is_number:
            axes.set_xticks(range(len(places)), places.astype(str), rotation=90 * (len(places) > 8))
            axes.set_xlim(-0.5, len(places) - 0.5)
        axes.set(xlabel=names[0], ylabel=names[1])
        figure.set_figheight(3.8)
        if len(curves) > 1:
            legend_below(figure, entries)
    return figure
