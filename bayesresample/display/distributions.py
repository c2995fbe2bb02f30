"""Figures of replicates, null distributions, influence and intervals."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import ndimage, special

from bayesresample.display import style
from bayesresample.display.text import formatted, number, percent

MOST_PANELS = 12
_SPIKES_UP_TO = 40


@contextmanager
def panels(
    count: int, heading: str, *, per_row: int | None = None, paired: bool = False, warning: str | None = None
) -> Iterator[tuple[Figure, Any]]:
    """A figure with a panel, or a pair of them, for each of the first components."""
    shown = min(count, MOST_PANELS)
    across = 2 if paired else per_row or (1 if shown == 1 else 2 if shown < 5 else 3)
    down = shown if paired else -(-shown // across)
    size = (7 if across > 1 else 6, 0.7 + (2.7 if down == 1 else 2) * down)
    with style.new_figure(down, across, squeeze=False, figsize=size) as (figure, grid):
        title = heading + f" (the first {shown} of {count})" * (shown < count)
        width = 88 if across > 1 else 74
        lines = textwrap.wrap(title, width) + textwrap.wrap(warning or "", width)
        figure.suptitle(
            "\n".join(lines), x=0.01, ha="left", fontsize=10, color=style.ORANGE if warning else style.INK
        )
        for unused in [] if paired else grid.flat[shown:]:
            unused.remove()
        yield figure, grid if paired else grid.ravel()[:shown]


def legend_below(figure: Figure, entries: dict[str, Any]) -> None:
    figure.legend(
        list(entries.values()), list(entries), loc="outside lower center", ncols=min(len(entries), 4)
    )


def draw_distribution(
    axes: Axes,
    values: np.ndarray,
    include: Sequence[float] = (),
    weights: np.ndarray | None = None,
    smooth: bool = True,
) -> None:
    """Spikes for a few distinct values. Otherwise a histogram and its density, less any far tails."""
    finite = np.isfinite(values)
    weights = (np.full(len(values), 1 / len(values)) if weights is None else weights)[finite]
    values = values[finite]
    if len(values) == 0:
        return
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    starts = np.flatnonzero(np.append(True, np.diff(values) > 1e-9 * np.ptp(values)))
    if len(starts) <= _SPIKES_UP_TO:
        axes.vlines(values[starts], 0, np.add.reduceat(weights, starts), color=style.PALE, linewidth=4)
        axes.set(ylabel="Probability", ylim=(0, None))
        return
    share = np.cumsum(weights) / weights.sum()
    low, lower, upper, high = values[np.searchsorted(share, [0.0005, 0.02, 0.98, 0.9995])]
    reach = upper - lower or np.ptp(values)
    marks = [mark for mark in include if lower - reach < mark < upper + reach]
    low = min([max(low, lower - reach), *marks])
    high = max([min(high, upper + reach), *marks])
    fine, edges = np.histogram(values, 400, (low, high), weights=weights)
    fine /= edges[1] - edges[0]
    axes.stairs(fine.reshape(40, 10).mean(axis=1), edges[::10], fill=True, color=style.PALE)
    if smooth:
        width = reach / 4 * len(values) ** -0.2 / (edges[1] - edges[0])
        axes.plot(
            (edges[1:] + edges[:-1]) / 2,
            ndimage.gaussian_filter1d(fine, width),
            color=style.BLUE,
            linewidth=1.3,
        )
    axes.set(ylabel="Density", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.ticklabel_format(axis="x", scilimits=(-2, 5))


def _interval_name(table: pd.DataFrame) -> str:
    first = table.iloc[0]
    methods = ", ".join(table["method"].unique())
    return f"{percent(first['level'])} {first['kind']} interval ({methods})"


def _draw_normal_plot(axes: Axes, ordered: np.ndarray) -> None:
    ordered = ordered[np.isfinite(ordered)]
    scores = special.ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    shown = np.unique(
        np.searchsorted(scores, np.linspace(scores[0], scores[-1], 400)).clip(max=len(ordered) - 1)
    )
    axes.plot(scores[shown], ordered[shown], ".", color=style.BLUE, markersize=3)
    axes.plot(
        scores[[0, -1]], ordered.mean() + ordered.std() * scores[[0, -1]], color=style.GREY, linewidth=1
    )
    axes.set(xlabel="Normal quantile", ylabel="Replicate")


def replicates_figure(
    ordered: np.ndarray,
    table: pd.DataFrame,
    heading: str,
    *,
    normal_plot: bool = False,
    warning: str | None = None,
) -> Figure:
    """Each component's sorted replicates, with the estimate and interval of its row in ``table``."""
    with panels(len(table), heading, paired=normal_plot, warning=warning) as (figure, grid):
        for values, (label, row), cell in zip(ordered, table.iterrows(), grid, strict=False):
            axes = cell[0] if normal_plot else cell
            draw_distribution(axes, values, row[["estimate", "low", "high"]].tolist())
            entries = {"Estimate": axes.axvline(row["estimate"], color=style.INK, linewidth=1.4)}
            for limit in row[["low", "high"]]:
                entries[_interval_name(table)] = axes.axvline(
                    limit, color=style.ORANGE, linestyle="--", linewidth=1.2
                )
            axes.set_xlabel(textwrap.fill(str(label), 40))
            if normal_plot:
                _draw_normal_plot(cell[1], values)
        legend_below(figure, entries)
    return figure


def null_figure(null: np.ndarray, weights: np.ndarray | None, table: pd.DataFrame, heading: str) -> Figure:
    with panels(len(table), heading) as (figure, grid):
        for values, (label, row), axes in zip(null, table.iterrows(), grid, strict=False):
            draw_distribution(axes, values, [row["statistic"]], weights, smooth=False)
            axes.axvline(row["statistic"], color=style.ORANGE, linewidth=1.6)
            axes.set_title(
                f"Observed {number(row['statistic'])}, p = {row['pvalue']:.3g}",
                color=style.ORANGE,
                fontsize=9,
            )
            axes.set_xlabel(textwrap.fill(str(label), 40))
    return figure


def influence_figure(
    influence: np.ndarray, units: Any, labels: Sequence[str], unit: str, heading: str
) -> Figure:
    with panels(len(labels), heading) as (figure, grid):
        for values, label, axes in zip(influence, labels, grid, strict=False):
            largest = np.argsort(-np.abs(values))[:3000]
            axes.vlines(largest, 0, values[largest], color=style.PALE, linewidth=1)
            axes.plot(largest, values[largest], ".", color=style.BLUE)
            axes.axhline(0, color=style.GREY, linewidth=0.8)
            for k in largest[:3]:
                axes.annotate(str(units[k]), (k, values[k]), (4, 0), textcoords="offset points", va="center")
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
            axes.set(
                xlabel=f"{unit.capitalize()}s in order; the most influential are labelled", ylabel="Influence"
            )
            if len(labels) > 1:
                axes.set(title=label, xlabel=f"{unit.capitalize()}s in order")
    return figure


def draw_intervals(axes: Axes, table: pd.DataFrame, colours: Any = style.BLUE, markers: Any = "o") -> None:
    """An estimate and an error bar for each row, from the top down. An arrow marks a side with no limit."""
    numbers = table[["low", "estimate", "high"]].to_numpy(dtype=float)
    finite = numbers[np.isfinite(numbers)]
    drawn = numbers.clip(finite.min() - 0.15 * np.ptp(finite), finite.max() + 0.15 * np.ptp(finite))
    looks = zip(np.broadcast_to(colours, len(table)), np.broadcast_to(markers, len(table)), strict=True)
    for row, (colour, marker) in enumerate(looks):
        axes.plot(drawn[row, ::2], [row, row], color=colour, linewidth=1.8)
        for side, arrow in ((0, "<"), (2, ">")):
            axes.plot(
                drawn[row, side],
                row,
                arrow if np.isinf(numbers[row, side]) else "|",
                color=colour,
                markersize=7,
            )
        axes.plot(drawn[row, 1], row, str(marker), color=colour, markersize=6)
    axes.set_ylim(len(table) - 0.4, -0.6)


def intervals_figure(
    table: pd.DataFrame, heading: str, *, warning: str | None = None, is_ratio: bool = False
) -> Figure:
    """A forest plot. Rows whose intervals differ greatly in width, such as coefficients, get a scale each."""
    numbers = table[["low", "estimate", "high"]].replace([-np.inf, np.inf], np.nan)
    widths = numbers.max(axis=1) - numbers.min(axis=1)
    own_scales = widths.max() > 30 * widths[widths > 0].min()
    with panels(1, heading, warning=warning) as (figure, (axes,)):
        figure.set_figheight(min(1.4 + 0.32 * len(table), 30))
        sizes = numbers.abs().max(axis=1).replace(0, 1) if own_scales else 1
        draw_intervals(axes, table[["low", "estimate", "high"]].div(sizes, axis=0))
        neutral = float(is_ratio and not own_scales)
        if own_scales or is_ratio or np.prod(axes.get_xlim()) < 0:
            axes.axvline(neutral, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
        axes.set_yticks(range(len(table)), [textwrap.fill(str(label), 32) for label in table.index])
        axes.set_xlabel(
            f"Estimate and {_interval_name(table)}" + "\nEach row has its own scale" * bool(own_scales)
        )
        if own_scales:
            axes.set_xticks([0])
            text = formatted(table[["estimate", "low", "high"]])
            beside = axes.secondary_yaxis("right")
            beside.set_yticks(
                range(len(table)), text["estimate"] + " (" + text["low"] + " to " + text["high"] + ")"
            )
            beside.tick_params(length=0, labelsize=8)
            beside.spines["right"].set_visible(False)
            figure.set_figwidth(7)
    return figure
