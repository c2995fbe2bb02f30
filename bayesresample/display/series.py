"""Figures of two groups over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from bayesresample.display import style
from bayesresample.display.text import Captions, percent

_MOST_POINTS = 20_000
_STACKED = {"sharex": True, "figsize": (7, 6)}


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


def _draw_difference(axes: Axes, x: np.ndarray, table: pd.DataFrame, captions: Captions) -> dict[str, Any]:
    """The posterior's median and bands. Returns the legend's entries."""
    level = percent(captions.level)
    entries: dict[str, Any] = {}
    (entries["Median"],) = axes.plot(x, table["estimate"], color=style.INK, linewidth=1.6, zorder=5)
    for label, low, high, colour, depth in (
        ("50% pointwise", "low_50", "high_50", style.MIDDLE, 3),
        (f"{level} pointwise", "low", "high", style.PALE, 2),
        (f"{level} simultaneous", "band_low", "band_high", style.PALEST, 1),
    ):
        if low in table:
            entries[label] = axes.fill_between(
                x, table[low], table[high], color=colour, linewidth=0, zorder=depth
            )
    axes.plot(x, table[["band_low", "band_high"]], color=style.BLUE, linewidth=0.5, zorder=4)
    axes.axhline(float(captions.is_ratio), color=style.GREY, linewidth=0.8, linestyle="--", zorder=4)
    axes.set_ylabel(f"{'Ratio of' if captions.is_ratio else 'Difference in'} {captions.value}")
    return entries


def _log_axis(axes: Axes, captions: Captions) -> None:
    if captions.is_ratio:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(
            MaxNLocator(6) if high < 8 * low else LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
        )
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())


def series_figure(
    table: pd.DataFrame, groups: Sequence[GroupCurve], windows: Sequence[tuple[int, int]], captions: Captions
) -> Figure:
    """The data with both fitted curves above, and the difference with its bands below."""
    with style.new_figure(2, **_STACKED, warning=captions.warning) as (figure, (above, below)):
        x = time_axis(below, table.index, captions.time)
        _draw_groups(
            above, x, groups, f"Data and fitted curves, with {percent(captions.level)} credible intervals"
        )
        above.set_ylabel(captions.value)
        _log_axis(above, captions)
        entries = _draw_difference(below, x, table, captions)
        pad = 0.3 * np.median(np.diff(x))
        for first, last in windows:
            entries["Groups differ"] = below.axvspan(
                x[first] - pad, x[last] + pad, ymax=0.03, color=style.ORANGE, zorder=6
            )
        _log_axis(below, captions)
        style.legend_above(below, list(entries.values()), list(entries), fontsize=8, columnspacing=1)
        below.set_title(f"{'Ratio' if captions.is_ratio else 'Difference'}: {captions.direction}", pad=20)
    return figure


def predictive_figure(
    times: pd.Index, groups: Sequence[GroupCurve], residuals: Sequence[GroupCurve], captions: Captions
) -> Figure:
    """The data inside the range that the model predicts, and their standardised residuals by time."""
    with style.new_figure(2, **_STACKED, warning=captions.warning) as (figure, (above, below)):
        x = time_axis(below, times, captions.time)
        level = percent(captions.level)
        inside = np.concatenate(
            [(g.low[g.positions] <= g.values) & (g.values <= g.high[g.positions]) for g in groups]
        )
        _draw_groups(
            above,
            x,
            groups,
            f"{level} predictive intervals for a new row hold {inside.mean():.0%} of the data",
        )
        _draw_groups(below, x, residuals, "Residuals, with their mean and the range expected of that mean")
        above.set_ylabel(captions.value)
        _log_axis(above, captions)
        below.set_ylabel("Residual, in predicted SDs")
    return figure


def comparison_figure(table: pd.DataFrame, captions: Captions) -> Figure:
    """The posterior's bands with the bootstrap's over them, and the permutation test's p-values below."""
    shape = _STACKED | {"figsize": (7, 5.6), "height_ratios": (3, 1.1)}
    with style.new_figure(2, **shape, warning=captions.warning) as (figure, (above, below)):
        x = time_axis(below, table.index, captions.time)
        level = percent(captions.level)
        entries = {
            f"Posterior: {name.lower()}": part
            for name, part in _draw_difference(above, x, table, captions).items()
        }
        seen = table["pvalue"].notna().to_numpy()
        x = x[seen]
        table = table[seen]
        fine = min(1, 60 / seen.sum()) ** 0.5
        look = {"color": style.ORANGE, "zorder": 6}
        (entries["Bootstrap: raw estimate"],) = above.plot(
            x, table["bootstrap_estimate"], "o", markersize=3.5 * fine, **look
        )
        entries[f"Bootstrap: {level} pointwise"] = above.vlines(
            x, table["bootstrap_low"], table["bootstrap_high"], linewidth=fine, alpha=0.8 * fine, **look
        )
        band = table[["bootstrap_band_low", "bootstrap_band_high"]]
        entries[f"Bootstrap: {level} simultaneous"], _ = above.plot(
            x, band, ":", linewidth=1.2 * fine, **look
        )
        style.legend_above(above, list(entries.values()), list(entries), ncols=2, fontsize=8)
        _log_axis(above, captions)
        above.set_title(captions.direction, pad=48)
        below.plot(x, table["pvalue"], "o", color=style.INK, markersize=3.5 * fine)
        below.axhline(1 - captions.level, color=style.GREY, linewidth=0.8, linestyle="--")
        below.set(
            yscale="log",
            ylabel="p, by max-T",
            ylim=(min(table["pvalue"].min() / 2, 0.008), 1.5),
            title="Permutation test",
        )
        below.yaxis.set_major_formatter("{x:g}")
        below.yaxis.set_minor_locator(NullLocator())
    return figure
