"""A report's figures: forest plots, and the data above them."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bayesresample.display import style

_WIDTH, _LABEL_WIDTH = 6.5, 26
_SHADE = "#E6E6E6"
# Shape as well as colour, so that the methods differ in grey print.
_LOOKS = {
    "confidence": ((style.BLUE, "o"), (style.GREY, "s"), (style.SKY, "^")),
    "credible": ((style.ORANGE, "D"), (style.AMBER, "v"), (style.PURPLE, "P"), (style.GREEN, "X")),
}
_FILLS = (style.BLUE, style.PALE, style.AMBER, "#F3D9A4", style.GREEN, "#A6DDCB", style.PURPLE, "#CCCCCC")


class Bar(NamedTuple):
    """One interval. Bars of one ``key`` look alike, and share an entry in the legend."""

    key: str
    kind: str
    estimate: float
    low: float
    high: float


class ForestEntry(NamedTuple):
    label: str
    numbers: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class ForestPanel:
    """Entries on one axis."""

    axis: str
    entries: Sequence[ForestEntry]
    null: float | None
    rope: tuple[float, float] | None
    is_ratio: bool


class DataPanel(NamedTuple):
    draw: Callable[[Axes], None]
    inches: float


def _wrapped(label: str, width: int = _LABEL_WIDTH) -> str:
    return textwrap.fill(label, width, max_lines=3, placeholder="...", break_on_hyphens=False)


def _name_rows(axes: Axes, labels: Sequence[str], heading: str = "") -> None:
    axes.set_yticks(range(len(labels)), [*map(_wrapped, labels)])
    axes.set(ylim=(len(labels) - 0.5, -0.5), ylabel=heading)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, sizes: Any = 1.0, colour: str = style.INK) -> Any:
    fade = min(0.6, 6 / max(len(x), 1) ** 0.5)
    return axes.scatter(x, y, 15 * sizes, color=colour, alpha=fade, linewidths=0)


def draw_values(
    axes: Axes,
    samples: Sequence[np.ndarray],
    sizes: Sequence[Any],
    labels: Sequence[str],
    names: tuple[str, str],
    paired: bool,
) -> None:
    """Each group's values in a strip, joined where they are paired. ``names`` are those of the axes."""
    for k, (values, own) in enumerate(zip(samples, sizes, strict=True)):
        # Multiples of the golden ratio spread the points evenly, and alike on every run.
        spread = 0.55 * (np.argsort(np.argsort(values)) * 0.618 % 1 - 0.5)
        _dots(axes, values, k + spread * (not paired), own)
    if paired:
        fade = min(0.6, 4 / len(samples[0]) ** 0.5)
        axes.plot(np.array(samples), range(len(samples)), color=style.GREY, linewidth=0.5, alpha=fade)
    _name_rows(axes, labels, names[1])
    axes.set_xlabel(names[0])


def draw_shares(
    axes: Axes, shares: Mapping[str, Sequence[float]], labels: Sequence[str], names: tuple[str, str]
) -> None:
    """Each category's share of each group, stacked."""
    left, bars = np.zeros(len(labels)), []
    for own, colour in zip(shares.values(), _FILLS, strict=False):
        bars.append(axes.barh(range(len(labels)), own, 0.65, left, color=colour, edgecolor="white"))
        left = left + own
    if len(shares) > 1:
        style.legend_above(axes, bars, list(shares), ncols=min(len(shares), 4), fontsize=8)
    _name_rows(axes, labels, names[1])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel=names[0], xlim=(0, min(1.1 * left.max(), 1) or 1))


def draw_by_group(
    axes: Axes, points: Mapping[str, Sequence[np.ndarray]], names: Sequence[str], joined: bool, diagonal: bool
) -> None:
    """Each group's x and y in a colour of its own, as points or as a curve."""
    drawn = []
    for k, (x, y) in enumerate(points.values()):
        colour = style.CYCLE[k % len(style.CYCLE)] if len(points) > 1 else style.INK
        line: Any = {"color": colour, "linewidth": 1.1, "linestyle": ("-", "--", "-.", ":")[k % 4]}
        drawn.append(axes.plot(x, y, **line)[0] if joined else _dots(axes, x, y, colour=colour))
    if diagonal:
        ends = list(axes.dataLim.intervalx)
        axes.plot(ends, ends, color=style.GREY, linewidth=0.8, zorder=0)
    if len(points) > 1:
        style.legend_above(axes, drawn, list(points), ncols=min(len(points), 3), fontsize=8)
    axes.set(xlabel=names[0], ylabel=_wrapped(names[1], 30))


def _reach(panel: ForestPanel, is_log: bool) -> np.ndarray:
    """The axis's ends. A limit far beyond the others is left outside, so that it cannot squash them."""
    to_axis, back = (np.log, np.exp) if is_log else (np.asarray, np.asarray)
    marks = [] if panel.null is None else [panel.null]
    with np.errstate(all="ignore"):
        numbers = to_axis([bar[2:] for entry in panel.entries for bar in entry.bars])
        arms = np.abs(numbers[:, 1:] - numbers[:, :1])
        middles = np.append(numbers[:, 0], to_axis(marks))
    middles, arms = (own[np.isfinite(own)] for own in (middles, arms))
    if not len(middles):
        return back([-1.0, 1.0])
    slack = max(10 * np.median(arms), 3 * np.ptp(middles)) if len(arms) else 0
    seen = np.append(numbers[np.isfinite(numbers)], middles).clip(
        middles.min() - slack, middles.max() + slack
    )
    margin = (0.05 if np.isfinite(numbers).all() else 0.2) * np.ptp(seen) or 0.1 * abs(seen[0]) or 1
    return back([seen.min() - margin, seen.max() + margin])


def _draw_bar(axes: Axes, bar: Bar, y: float, look: tuple[str, str], size: float) -> None:
    """An arrow marks a limit that lies beyond the axis."""
    colour, marker = look
    ends = np.clip([bar.low, bar.high], *axes.get_xlim())
    axes.plot(ends, [y, y], color=colour, linewidth=0.3 * size, solid_capstyle="butt")
    for end, limit, arrow in zip(ends, (bar.low, bar.high), "<>", strict=True):
        if end != limit:
            axes.plot(end, y, arrow, color=colour, markersize=0.8 * size, clip_on=False)
    axes.plot(bar.estimate, y, marker, color=colour, markersize=size * (0.85 if marker == "D" else 1))


def _draw_forest(axes: Axes, panel: ForestPanel, looks: Mapping[str, tuple[str, str]], heading: str) -> None:
    is_log = panel.is_ratio and all(bar.low >= 0 for entry in panel.entries for bar in entry.bars)
    axes.set(xscale="log" if is_log else "linear", xlabel=textwrap.fill(panel.axis, 62))
    axes.set_xlim(*_reach(panel, is_log))
    if is_log:
        style.plain_log_ticks(axes.xaxis)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.ticklabel_format(axis="x", useOffset=False)
    for place, entry in enumerate(panel.entries):
        count = len(entry.bars)
        offsets = (np.arange(count) - (count - 1) / 2) * min(0.3, 0.75 / count)
        for bar, offset in zip(entry.bars, offsets, strict=True):
            _draw_bar(axes, bar, place + offset, looks[bar.key], 5.5 if count == 1 else 4)
    if panel.null is not None:
        axes.axvline(panel.null, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
    if panel.rope:
        axes.axvspan(*np.clip(panel.rope, *axes.get_xlim()), color=_SHADE, zorder=-1)
    _name_rows(axes, [entry.label for entry in panel.entries])
    beside: Any = {"transform": axes.get_yaxis_transform(), "fontsize": 8}
    for place, entry in enumerate(panel.entries):
        axes.text(1.03, place, entry.numbers, va="center", **beside)
    axes.text(1.03, -0.5, heading, va="bottom", fontweight="bold", **beside)


def _looks(panels: Sequence[ForestPanel], first: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The keys in ``first`` get the boldest look of their kind."""
    kinds = {bar.key: bar.kind for panel in panels for entry in panel.entries for bar in entry.bars}
    looks: dict[str, tuple[str, str]] = {}
    for kind, available in _LOOKS.items():
        keys = sorted((key for key in kinds if kinds[key] == kind), key=lambda key: key not in first)
        looks |= {key: available[k % len(available)] for k, key in enumerate(keys)}
    return {key: looks[key] for key in kinds}


def forest_inches(panel: ForestPanel) -> float:
    """Of its axes."""
    lines = max(_wrapped(entry.label).count("\n") + 1 for entry in panel.entries)
    bars = max(len(entry.bars) for entry in panel.entries)
    return len(panel.entries) * max(0.1 + 0.14 * lines, 0.12 + 0.075 * bars)


def forest_figure(
    panels: Sequence[ForestPanel],
    heading: str,
    data: DataPanel | None = None,
    bold: Sequence[str] = (),
    warning: str | None = None,
) -> Figure:
    """``heading`` is that of the numbers at the right."""
    heights = [*([data.inches] if data else []), *map(forest_inches, panels)]
    looks = _looks(panels, bold)
    entries: dict[str, Any] = {
        key: Line2D([], [], color=c, marker=m, markersize=5) for key, (c, m) in looks.items()
    }
    entries |= {"Negligible": Patch(color=_SHADE)} if any(panel.rope for panel in panels) else {}
    columns = min(len(entries), 3 if max(map(len, entries)) < 30 else 2)
    inches = (
        sum(heights) + 0.6 * len(heights) + 0.25 + 0.2 * -(-len(entries) // columns) + 0.25 * bool(warning)
    )
    shape: Any = {"figsize": (_WIDTH, inches), "height_ratios": heights, "squeeze": False}
    with style.new_figure(len(heights), warning=warning, **shape) as (figure, grid):
        if data:
            data.draw(grid[0, 0])
        for k, (panel, axes) in enumerate(zip(panels, grid[bool(data) :, 0], strict=True)):
            _draw_forest(axes, panel, looks, heading * (k == 0))
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, fontsize=8)
    return figure


def data_figure(data: DataPanel) -> Figure:
    with style.new_figure(figsize=(4.8, data.inches + 0.7)) as (figure, axes):
        data.draw(axes)
    return figure
