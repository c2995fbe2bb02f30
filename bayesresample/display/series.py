"""The figure of two groups over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayesresample.display import style

_MOST_POINTS = 20_000


@dataclass(frozen=True)
class GroupCurve:
    """One group's rows, as positions in the time grid, and its fitted curve."""

    label: str
    positions: np.ndarray
    values: np.ndarray
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


def time_axis(axes: Axes, times: pd.Index, name: str) -> np.ndarray:
    """Label a time axis, and return the times as positions on it."""
    if isinstance(times, pd.DatetimeIndex):
        locator = mdates.AutoDateLocator(tz=times.tz)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(mdates.ConciseDateFormatter(locator, tz=times.tz))
        axes.set_xlabel(name)
        return np.asarray(mdates.date2num(times.to_pydatetime()))
    if isinstance(times, pd.TimedeltaIndex):
        unit = next(
            (u for u in ("days", "hours", "minutes") if np.ptp(times) >= pd.Timedelta(3, u)), "seconds"
        )
        axes.set_xlabel(f"{name} ({unit})")
        return np.asarray(times / pd.Timedelta(1, unit))
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=times.dtype.kind == "i", steps=[1, 2, 4, 5, 10]))
    axes.set_xlabel(name)
    return times.to_numpy(dtype=float)


def _draw_groups(axes: Axes, x: np.ndarray, groups: Sequence[GroupCurve], title: str) -> None:
    rows = sum(len(group.values) for group in groups)
    stride = -(-rows // _MOST_POINTS)
    fade = min(1.0, (400 * stride / rows) ** 0.35)
    dodge = 0.08 * np.median(np.diff(x))
    handles = []
    for group, colour, marker, line, side in zip(
        groups, (style.BLUE, style.ORANGE), "o^", ("-", "--"), (-1, 1), strict=True
    ):
        shown = slice(None, None, stride if len(group.values) > 1000 else 1)
        points = axes.scatter(
            x[group.positions[shown]] + side * dodge,
            group.values[shown],
            s=14 * fade,
            color=colour,
            marker=marker,
            alpha=0.5 * fade,
            linewidths=0,
            rasterized=rows > 2000,
        )
        band = axes.fill_between(x, group.low, group.high, color=colour, alpha=0.2, linewidth=0)
        (curve,) = axes.plot(x, group.estimate, line, color=colour, linewidth=1.6)
        handles.append((band, curve, points))
    style.legend_above(axes, handles, [group.label for group in groups], handlelength=2.6)
    axes.set_title(title + (f" (1 row in {stride} shown)" if stride > 1 else ""), pad=20)


def _draw_difference(
    axes: Axes, x: np.ndarray, table: pd.DataFrame, windows: Sequence[tuple[int, int]], level: str
) -> None:
    entries: dict[str, Any] = {}
    (entries["Median"],) = axes.plot(x, table["estimate"], color=style.INK, linewidth=1.6, zorder=5)
    for label, low, high, colour, depth in (
        ("50% pointwise", "low_50", "high_50", "#6FA8CF", 3),
        (f"{level} pointwise", "low", "high", "#AECFE5", 2),
        (f"{level} simultaneous", "band_low", "band_high", "#E1EDF5", 1),
    ):
        entries[label] = axes.fill_between(
            x, table[low], table[high], color=colour, linewidth=0, zorder=depth
        )
    axes.plot(x, table[["band_low", "band_high"]], color=style.BLUE, linewidth=0.5, zorder=4)
    axes.axhline(0, color=style.GREY, linewidth=0.8, linestyle="--", zorder=4)
    pad = 0.3 * np.median(np.diff(x))
    for first, last in windows:
        entries["Groups differ"] = axes.axvspan(
            x[first] - pad, x[last] + pad, ymax=0.03, color=style.ORANGE, zorder=6
        )
    style.legend_above(axes, list(entries.values()), list(entries), fontsize=8, columnspacing=1)


def series_figure(
    table: pd.DataFrame,
    groups: Sequence[GroupCurve],
    windows: Sequence[tuple[int, int]],
    *,
    time_name: str,
    value_name: str,
    contrast: str,
    level: str,
    warning: str | None,
) -> Figure:
    """The data with both fitted curves above, and the difference with its bands below."""
    with style.new_figure(2, sharex=True, figsize=(7, 6), warning=warning) as (figure, (above, below)):
        x = time_axis(below, table.index, time_name)
        _draw_groups(above, x, groups, f"Data and fitted curves, with {level} credible intervals")
        above.set_ylabel(value_name)
        _draw_difference(below, x, table, windows, level)
        below.set_title(f"Difference: {contrast}", pad=20)
        below.set_ylabel(f"Difference in {value_name}")
    return figure
