"""A fit's finding and its data, in words."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import number, percent
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.grid import time_labels

_MOST_WINDOWS_TOLD = 12


def title(data: SeriesData, contrasts: Sequence[Contrast]) -> str:
    return f"{data.quantity} over {data.names['time']}: {data.compared(contrasts)}"


def windows_told(
    data: SeriesData, contrasts: Sequence[Contrast], summary: pd.DataFrame, windows: pd.DataFrame
) -> list[str]:
    """A line for each row of a fit's windows, with sizes from its summary."""
    labels = dict(zip(data.grid.times, time_labels(data.grid.times), strict=True))
    by_name = {data.contrast_name(contrast): contrast for contrast in contrasts}
    told = []
    for window in windows.head(_MOST_WINDOWS_TOLD).to_dict("records"):
        name = window.get("contrast", next(iter(by_name)))
        inside = summary[summary["contrast"] == name].loc[window["start"] : window["end"]]
        peak = int(np.argmax(window["sign"] * inside["estimate"]))
        estimate, low, high = (
            number(inside[column].iloc[peak], None, 3) for column in ("estimate", "low", "high")
        )
        start, end = labels[window["start"]], labels[window["end"]]
        first, second = map(data.group_name, by_name[name])
        told.append(
            f"{first} is {'higher' if window['sign'] > 0 else 'lower'} than {second} "
            f"{f'at {start}' if start == end else f'from {start} to {end}'}; the "
            f"{data.effect} reaches {estimate} at {labels[inside.index[peak]]} "
            f"({percent(inside['level'].iloc[0])} interval {low} to {high})"
        )
    return told + [f"and in {len(windows) - len(told)} more windows"] * (len(windows) > len(told))


def _counts_told(counts: np.ndarray) -> str:
    *others, last = (f"{count:,.0f}" for count in counts)
    return f"{', '.join(others)} and {last}"


def data_told(data: SeriesData) -> str:
    counts = data.cell_sums()
    counts = counts[:, counts.any(axis=0)]
    units = (
        " independent rows" if data.subject is None else f" rows of {_counts_told(data.n_subjects)} subjects"
    )
    if data.n_paired:
        units += f" ({len(data.seen_in):,} in all, {data.n_paired:,} of them seen in several groups)"
    return (
        f"{_counts_told(counts.sum(axis=1))}{units} at {counts.shape[1]:,} times, {np.sum(counts == 0):,} "
        f"empty cells, {data.n_missing:,} incomplete rows left out"
    )


def adjustments_told(data: SeriesData) -> list[str]:
    """What the differences are adjusted for, as clauses."""
    equal = f"the groups are taken as equal up to {data.names['time']} {data.baseline}"
    whose = "study's population" if data.family.has_events else f"average {data.unit_name}"
    adjusted = f"the curves are those of the {whose}, adjusted for {listing(data.terms)}"
    return [equal] * bool(data.n_equal) + [adjusted] * bool(data.covariates)


def checks_told(diagnostics: pd.DataFrame) -> str:
    """What is constant by construction, as a difference at the baseline is, has no diagnostics."""
    worst = worst_figures(diagnostics.dropna(subset="ess_bulk"))
    return f"{worst}, {diagnostics['divergences'].iloc[0]} divergences"


def family_told(data: SeriesData) -> str:
    """A sentence for a report's methods, or nothing for Gaussian rows."""
    family = data.family
    if not family.has_events:
        return f"The noise was Student's t with {family.df:g} degrees of freedom." * math.isfinite(family.df)
    return (
        f"The outcome's family was {family.label}, the curves added up on the scale of the "
        f"{'log odds' if family.has_trials else 'logarithm'}, and the results are population averages."
    )
