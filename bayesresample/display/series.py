"""Figures of groups over time."""

import textwrap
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
from bayesresample.display.text import percent

_MOST_POINTS = 20_000
_MOST_PANELS = 12
_COLOURS = (style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.AMBER, style.SKY, style.INK, "#8C6D31")
_MARKERS, _LINES = "o^sDvP*", ("-", "--", "-.", ":", (0, (6, 1.5)))
_LEGEND_COLUMNS = 4


@dataclass(frozen=True)
class Captions:
    """The words of a figure."""

    time: str
    value: str
    quantity: str
    level: float
    is_log: bool  # whether the values are best seen as logarithms
    is_ratio: bool
    warning: str | None


@dataclass(frozen=True)
class GroupCurve:
    """One group's rows, as positions in the time grid, and its fitted curve. Its ``code`` picks its look."""

    label: str
    code: int
    positions: np.ndarray
    values: np.ndarray
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Panel:
    """One contrast: its rows of a table, and the first and last position of each window."""

    direction: str
    table: pd.DataFrame
    windows: Sequence[tuple[int, int]]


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
    are_few = rows <= len(x) * len(groups)
    fade = min(1.0, (400 * stride / rows) ** 0.35)
    dodges = min(0.08 * (len(groups) - 1), 0.25) * np.median(np.diff(x)) * np.linspace(-1, 1, len(groups))
    handles = []
    for group, dodge in zip(groups, dodges, strict=True):
        colour, marker = _COLOURS[group.code % len(_COLOURS)], _MARKERS[group.code % len(_MARKERS)]
        line = _LINES[group.code % len(_LINES)]
        shown = slice(None, None, stride if len(group.values) > 1000 else 1)
        points = axes.scatter(
            x[group.positions[shown]] + dodge,
            group.values[shown],
            s=(24 if are_few else 14) * fade,
            color=colour,
            marker=marker,
            alpha=(0.9 if are_few else 0.5) * fade,
            linewidths=0,
            rasterized=rows > 2000,
        )
        shade = 0.2 * (2 / len(groups)) ** 0.5
        band = axes.fill_between(x, group.low, group.high, color=colour, alpha=shade, linewidth=0)
        (curve,) = axes.plot(x, group.estimate, linestyle=line, color=colour, linewidth=1.6)
        handles.append((band, curve, points))
    columns = min(len(groups), _LEGEND_COLUMNS)
    style.legend_above(axes, handles, [group.label for group in groups], handlelength=2.6, ncols=columns)
    legend_rows = -(-len(groups) // columns)
    axes.set_title(title + (f" (1 row in {stride} shown)" if stride > 1 else ""), pad=7 + 13 * legend_rows)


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
    axes.set_ylabel(captions.quantity)
    return entries


def _log_axis(axes: Axes, wanted: bool) -> None:
    if wanted:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(
            MaxNLocator(8, steps=[1, 2, 2.5, 5, 10])
            if high < 8 * low
            else LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,))
        )
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_locator(NullLocator())


def _shown(panels: Sequence[Panel]) -> tuple[Sequence[Panel], str]:
    """As many as fit a page, those with windows first, and a remark if some are left out."""
    if len(panels) <= _MOST_PANELS:
        return panels, ""
    remark = f"{_MOST_PANELS} of {len(panels)} contrasts are shown. Plot any other by fit.contrast(a, b)."
    return sorted(panels, key=lambda panel: not panel.windows)[:_MOST_PANELS], remark


def _legend_below(figure: Figure, entries: dict[str, Any], remark: str, columns: int) -> None:
    look: Any = {"fontsize": 8, "columnspacing": 1.2, "title": remark or None, "title_fontsize": 8}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, **look)


def series_figure(groups: Sequence[GroupCurve], panels: Sequence[Panel], captions: Captions) -> Figure:
    """The data with the fitted curves above, and each difference with its bands below."""
    panels, remark = _shown(panels)
    columns = len(panels) if len(panels) <= 3 else 2 if len(panels) == 4 else 3
    rows = -(-len(panels) // columns)
    heights = [3.2 + 0.03 * len(groups), *[3 if columns == 1 else 2.1] * rows]
    with style.new_figure(figsize=(7, sum(heights) + 0.3), warning=captions.warning) as (figure, above):
        grid = figure.add_gridspec(1 + rows, columns, height_ratios=heights)
        above.set_subplotspec(grid[0, :])
        x = time_axis(above, panels[0].table.index, captions.time)
        title = f"Data and fitted curves, with {percent(captions.level)} credible intervals"
        _draw_groups(above, x, groups, title)
        above.set_ylabel(captions.value)
        _log_axis(above, captions.is_log)
        entries: dict[str, Any] = {}
        below: list[Axes] = []
        for k, panel in enumerate(panels):
            below.append(
                figure.add_subplot(grid[1 + k // columns, k % columns], sharey=below[0] if k else None)
            )
            time_axis(below[k], panel.table.index, captions.time)
            entries |= _draw_difference(below[k], x, panel.table, captions)
            pad = 0.3 * np.median(np.diff(x))
            for first, last in panel.windows:
                entries["Groups differ"] = below[k].axvspan(
                    x[first] - pad, x[last] + pad, ymax=0.03, color=style.ORANGE, zorder=6
                )
            below[k].set_xlim(above.get_xlim())
            below[k].set_title(textwrap.fill(panel.direction, 78 // columns))
        for axes in below:
            _log_axis(axes, captions.is_ratio)
        _legend_below(figure, entries, remark, len(entries))
    return figure


def predictive_figure(
    times: pd.Index,
    groups: Sequence[GroupCurve],
    residuals: Sequence[GroupCurve],
    captions: Captions,
    what: str,
) -> Figure:
    """The data inside the range that the model predicts, and their standardised residuals by time."""
    with style.new_figure(2, figsize=(7, 6.4), warning=captions.warning) as (figure, (above, below)):
        x = time_axis(below, times, captions.time)
        level = percent(captions.level)
        inside = np.concatenate(
            [(g.low[g.positions] <= g.values) & (g.values <= g.high[g.positions]) for g in groups]
        )
        time_axis(above, times, captions.time)
        _draw_groups(
            above,
            x,
            groups,
            f"{level} predictive intervals for {what} hold {inside.mean():.0%} of the data",
        )
        _draw_groups(below, x, residuals, "Residuals, with their mean and the range expected of that mean")
        above.set_ylabel(captions.value)
        _log_axis(above, captions.is_log)
        below.set_ylabel("Residual, in predicted SDs")
    return figure


def _draw_bootstrap(
    axes: Axes, x: np.ndarray, table: pd.DataFrame, level: str, fine: float
) -> dict[str, Any]:
    look: Any = {"color": style.ORANGE, "zorder": 6}
    (estimate,) = axes.plot(x, table["bootstrap_estimate"], "o", markersize=3.5 * fine, **look)
    pointwise = axes.vlines(
        x, table["bootstrap_low"], table["bootstrap_high"], linewidth=fine, alpha=0.8 * fine, **look
    )
    band, _ = axes.plot(
        x, table[["bootstrap_band_low", "bootstrap_band_high"]], ":", linewidth=1.2 * fine, **look
    )
    return {
        "Bootstrap: estimate": estimate,
        f"Bootstrap: {level} pointwise": pointwise,
        f"Bootstrap: {level} simultaneous": band,
    }


def _draw_pvalues(axes: Axes, x: np.ndarray, pvalues: pd.Series, level: float, fine: float) -> None:
    axes.plot(x, pvalues, "o", color=style.INK, markersize=3.5 * fine)
    axes.axhline(1 - level, color=style.GREY, linewidth=0.8, linestyle="--")
    least = min(0.008, pvalues.min() / 2)
    axes.set(yscale="log", ylabel="p, by max-T", ylim=(least, 1.5), title="Permutation test")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_locator(NullLocator())


def comparison_figure(panels: Sequence[Panel], captions: Captions) -> Figure:
    """The posterior's bands with the bootstrap's over them, and the permutation test's p-values."""
    panels, remark = _shown(panels)
    shape: Any = {"nrows": 2, "figsize": (7, 5.6), "height_ratios": (3, 1.2)}
    if len(panels) > 1:
        shape = {
            "nrows": len(panels),
            "ncols": 2,
            "figsize": (7, 0.7 + 2.1 * len(panels)),
            "width_ratios": (2, 1),
        }
    with style.new_figure(**shape, warning=captions.warning) as (figure, axes):
        for panel, (of_bands, of_test) in zip(panels, np.reshape(axes, (-1, 2)), strict=True):
            time_axis(of_test, panel.table.index, captions.time)
            x = time_axis(of_bands, panel.table.index, captions.time)
            drawn = _draw_difference(of_bands, x, panel.table, captions)
            entries = {f"Posterior: {name.lower()}": part for name, part in drawn.items()}
            seen = panel.table["pvalue"].notna().to_numpy()
            fine = min(1, 60 / max(seen.sum(), 1)) ** 0.5
            entries |= _draw_bootstrap(of_bands, x[seen], panel.table[seen], percent(captions.level), fine)
            _log_axis(of_bands, captions.is_ratio)
            of_bands.set_title(panel.direction)
            _draw_pvalues(of_test, x[seen], panel.table["pvalue"][seen], captions.level, fine)
            of_test.set_xlim(of_bands.get_xlim())
        _legend_below(figure, entries, remark, 2)
    return figure
