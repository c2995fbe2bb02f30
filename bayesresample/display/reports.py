"""A report's figure: the raw data beside the intervals."""

import textwrap
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bayesresample.display import style
from bayesresample.display.distributions import MOST_PANELS, draw_intervals, legend_below
from bayesresample.display.text import percent

_MOST_POINTS = 2000
# Shape as well as colour, so that the two kinds differ in print.
_KINDS = {"confidence": (style.BLUE, "o"), "credible": (style.ORANGE, "D")}


def _some(count: int) -> slice:
    return slice(None, None, 1 + count // _MOST_POINTS)


def _short(method: str) -> str:
    return "default bootstrap" if method.startswith("default") else method.replace(", unequal variances", "")


def draw_groups(
    axes: Axes, samples: Sequence[np.ndarray], labels: Sequence[str], name: str, paired: bool
) -> None:
    """Each group's values, joined where they are paired. Categories and 0/1 values are counted instead."""
    distinct = pd.unique(np.concatenate(samples))
    axes.set_xticks(
        range(len(labels)), [textwrap.fill(label, 12) for label in labels], rotation=90 * (len(labels) > 4)
    )
    axes.set(xlim=(-0.6, len(labels) - 0.4), ylabel=name)
    if distinct.dtype.kind != "f" or set(distinct) <= {0, 1}:
        below = np.zeros(len(samples))
        for kind, colour in zip(
            sorted(distinct, key=str)[:4], (style.PALE, style.MIDDLE, "#F3D9A4", "#CCCCCC"), strict=False
        ):
            counts = np.array([np.sum(sample == kind) for sample in samples])
            shown = f"{kind:g}" if isinstance(kind, float) else str(kind)
            bars = axes.bar(range(len(samples)), counts, 0.7, bottom=below, color=colour, edgecolor="white")
            axes.bar_label(
                bars,
                [f"{shown}: {count:,}" * bool(count) for count in counts],
                label_type="center",
                fontsize=8,
            )
            below += counts
        axes.set_ylabel(f"Rows, by {name or 'value'}")
        return
    for k, sample in enumerate(samples):
        shown_values = sample[_some(len(sample))]
        # Multiples of the golden ratio spread the points evenly, and alike on every run.
        spread = 0 if paired else 0.4 * (np.argsort(np.argsort(shown_values)) * 0.618 % 1 - 0.5)
        fade = min(0.7, 5 / len(shown_values) ** 0.5)
        axes.plot(
            k + spread + 0 * shown_values,
            shown_values,
            "o",
            color=style.INK,
            alpha=fade,
            markersize=4,
            markeredgewidth=0,
        )
    if paired:
        axes.plot(
            np.array([sample[:: 1 + len(sample) // 200] for sample in samples]),
            color=style.GREY,
            linewidth=0.5,
            alpha=0.6,
        )


def draw_scatter(
    axes: Axes, x: np.ndarray, y: np.ndarray, names: Sequence[str], diagonal: bool = False
) -> None:
    some = _some(len(x))
    axes.plot(
        x[some],
        y[some],
        "o",
        color=style.INK,
        alpha=min(0.7, 7 / len(x[some]) ** 0.5),
        markersize=4,
        markeredgewidth=0,
    )
    if diagonal:
        axes.plot([x.min(), x.max()], [x.min(), x.max()], color=style.GREY, linewidth=0.8)
    axes.set(xlabel=names[0], ylabel=names[1])


def report_figure(
    draw_raw: Callable[[Axes], None],
    table: pd.DataFrame,
    neutral: float | None,
    rope: tuple[float, float] | None,
    *,
    same_scale: bool,
) -> Figure:
    """The raw data at the left, and at the right a panel of intervals for each of the first quantities."""
    quantities = list(table.groupby("quantity", sort=False))[:MOST_PANELS]
    rows = sum(len(own) for _, own in quantities)
    height = max(3.1, 0.6 + 0.2 * rows + 0.55 * len(quantities))
    with style.new_figure(figsize=(7.6, height)) as (figure, unused):
        unused.remove()
        grid = figure.add_gridspec(len(quantities), 2, width_ratios=(1, 1.15))
        draw_raw(raw := figure.add_subplot(grid[: max(1, min(len(quantities), 2)), 0]))
        raw.set_title("Data")
        first = None
        for k, (name, own) in enumerate(quantities):
            axes = figure.add_subplot(grid[k, 1], sharex=first if same_scale else None)
            first = first or axes
            draw_intervals(axes, own, *zip(*(_KINDS[kind] for kind in own["kind"]), strict=True))
            axes.set_yticks(range(len(own)), own["method"].map(_short), fontsize=8)
            axes.set_title(textwrap.fill(str(name), 32), fontsize=9)
            axes.xaxis.set_major_locator(MaxNLocator(4))
            if neutral is not None:
                axes.axvline(neutral, color=style.GREY, linewidth=0.8, linestyle="--", zorder=0)
            if rope:
                axes.axvspan(*rope, color="#E6E6E6", zorder=-1)
        level = percent(table["level"].iloc[0])
        entries = {
            f"{level} {kind} interval": Line2D([], [], color=c, marker=m) for kind, (c, m) in _KINDS.items()
        }
        legend_below(figure, entries | ({"Negligible": Patch(color="#E6E6E6")} if rope else {}))
    return figure
