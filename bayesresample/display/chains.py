"""Figures of samplers' draws."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy import stats

from bayesresample.display import style
from bayesresample.display.distributions import draw_distribution, legend_below, panels

_MOST_POINTS, _MOST_CHAINS, _RANK_BINS = 1000, 8, 20


def trace_figure(draws: np.ndarray, labels: Sequence[str], heading: str, warning: str | None) -> Figure:
    """Each chain against time. ``draws`` is (chain, draw, parameter)."""
    steps = np.arange(draws.shape[1])[:: 1 + draws.shape[1] // _MOST_POINTS]
    with panels(len(labels), heading, per_row=1 + (len(labels) > 3), warning=warning) as (figure, grid):
        for k, axes in enumerate(grid):
            entries = {
                f"Chain {c + 1}": axes.plot(
                    steps, chain[steps, k], color=style.CYCLE[c % 6], linewidth=0.5, alpha=0.8
                )[0]
                for c, chain in enumerate(draws[:_MOST_CHAINS])
            }
            axes.set(xlabel="Draw", ylabel=labels[k])
        legend_below(figure, entries)
    return figure


def rank_figure(draws: np.ndarray, labels: Sequence[str], heading: str, warning: str | None) -> Figure:
    """Each chain's ranks among all the draws. Chains that agree are flat. Ties are ranked at random."""
    draws = draws[:_MOST_CHAINS, :: 1 + draws.shape[1] // 50_000]
    order = np.random.default_rng(0).permutation(draws[..., 0].size)
    with panels(len(labels), heading, warning=warning) as (figure, grid):
        for k, axes in enumerate(grid):
            ranks = np.empty(len(order))
            ranks[order] = stats.rankdata(draws[..., k].ravel()[order], "ordinal") / len(order)
            shares = np.array(
                [np.histogram(chain, _RANK_BINS, (0, 1))[0] for chain in ranks.reshape(len(draws), -1)]
            )
            heights = 0.85 * shares / shares.max()
            for c, height in enumerate(heights):
                axes.stairs(
                    c + height,
                    np.linspace(0, 1, _RANK_BINS + 1),
                    baseline=c,
                    fill=True,
                    color=style.CYCLE[c % 6],
                )
                axes.hlines(c + heights.mean(), 0, 1, color=style.INK, linewidth=0.7, linestyle="--")
            axes.set_yticks(np.arange(len(draws)) + 0.4, [f"Chain {c + 1}" for c in range(len(draws))])
            axes.set_xlabel(f"Rank of {labels[k]}")
    return figure


def target_figure(
    ordered: np.ndarray,
    log_target: Callable[[np.ndarray], np.ndarray],
    label: str,
    heading: str,
    warning: str | None,
) -> Figure:
    """The draws under the target, which is scaled to hold as much as they do over the range shown."""
    with panels(1, heading, warning=warning) as (figure, (axes,)):
        draw_distribution(axes, ordered, smooth=False)
        low, high = np.clip(axes.get_xlim(), ordered[0], ordered[-1])
        whole = bool((ordered == np.round(ordered)).all()) and high - low < 2000
        edges = np.linspace(low, high, 601)
        x = np.arange(np.ceil(low), high + 1) if whole else (edges[1:] + edges[:-1]) / 2
        with np.errstate(all="ignore"):
            density = np.exp((values := log_target(x)) - values.max())
            density *= (
                np.mean((low <= ordered) & (ordered <= high))
                / density.sum()
                / (1 if whole else edges[1] - low)
            )
        (line,) = axes.plot(
            x, density, "o" if whole and len(x) < 60 else "-", color=style.ORANGE, markersize=4
        )
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.05 * np.quantile(np.nan_to_num(density, posinf=0), 0.99)))
        axes.set_xlabel(label)
        legend_below(figure, {"Draws": Patch(color=style.PALE), "Target": line})
    return figure


def states_figure(table: pd.DataFrame, heading: str, warning: str | None) -> Figure:
    """Sampled frequencies, with the exact probabilities and the error to expect."""
    with panels(1, heading, warning=warning) as (figure, (axes,)):
        x = np.arange(len(table))
        if len(table) <= 40:
            bars = axes.bar(x, table["frequency"], color=style.PALE)
            exact = axes.errorbar(
                x, table["stationary"], 2 * table["mc_error"], fmt="o", color=style.ORANGE, markersize=4
            )
            labels = table.index.astype(str)
            axes.set_xticks(x, labels, rotation=90 if sum(labels.str.len() + 2) > 70 else 0)
            legend_below(figure, {"Sampled": bars, "Exact, with two Monte Carlo errors": exact})
        else:
            (sampled,) = axes.plot(x, table["frequency"], color=style.PALE)
            legend_below(
                figure,
                {"Sampled": sampled, "Exact": axes.plot(x, table["stationary"], color=style.ORANGE)[0]},
            )
        axes.set(xlabel="State" if len(table) <= 40 else "States in order", ylabel="Probability")
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.05))
    return figure


def running_mean_figure(values: np.ndarray, heading: str) -> Figure:
    counts = np.unique(np.geomspace(min(30, len(values) // 2 + 1), len(values), 300).round().astype(int))
    deviations = values - values.mean()
    mean = np.cumsum(deviations)[counts - 1] / counts
    square = np.cumsum(deviations**2)[counts - 1] / counts
    reach = 2 * np.sqrt(np.maximum(square - mean**2, 0) / (counts - 1))
    mean = mean + values.mean()
    with panels(1, heading) as (figure, (axes,)):
        band = axes.fill_between(counts, mean - reach, mean + reach, color=style.PALE, linewidth=0)
        (line,) = axes.plot(counts, mean, color=style.BLUE)
        axes.set(xscale="log", xlabel="Draws", ylabel="Estimate")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params(axis="x", which="minor", labelbottom=False)
        legend_below(figure, {"Mean so far": line, "Two standard errors": band})
    return figure
