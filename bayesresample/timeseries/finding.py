"""A fit's finding, in words."""

from typing import TYPE_CHECKING

import numpy as np

from bayesresample.core.diagnostics import ALARM, worst_figures
from bayesresample.display.text import number, percent
from bayesresample.timeseries.grid import time_labels

if TYPE_CHECKING:
    from bayesresample.timeseries.result import SeriesFit

_MOST_WINDOWS_TOLD = 8


def windows_told(fit: "SeriesFit", level: float, rope: float | None, simultaneous: bool = True) -> list[str]:
    data = fit.data
    table = fit.summary(level)
    labels = time_labels(fit.times)
    told = []
    runs = fit._runs(simultaneous, level, rope)
    for first, last, sign in runs[:_MOST_WINDOWS_TOLD]:
        peak = first + int(np.argmax(sign * table["estimate"].to_numpy()[first : last + 1]))
        estimate, low, high = (
            number(table[name].iloc[peak], None, 3) for name in ("estimate", "low", "high")
        )
        when = f"at {labels[first]}" if first == last else f"from {labels[first]} to {labels[last]}"
        side = "higher" if sign > 0 else "lower"
        size = "ratio" if data.log else "difference"
        told.append(
            f"{data.names['group']} {data.labels[1]} is {side} {when}; the {size} reaches {estimate} at "
            f"{labels[peak]} ({percent(level)} interval {low} to {high})"
        )
    return told + [f"and in {len(runs) - len(told)} more windows"] * (len(runs) > len(told))


def data_told(fit: "SeriesFit") -> str:
    data, counts = fit.data, fit.data.cell_sums()
    rows = "{:,.0f} and {:,.0f}".format(*counts.sum(axis=1))
    units = (
        " independent rows"
        if data.subject is None
        else " rows of {:,} and {:,} subjects".format(*data.n_subjects)
    )
    return (
        f"{rows}{units} at {len(fit.times):,} times, {np.sum(counts == 0):,} empty cells, "
        f"{data.n_missing:,} incomplete rows left out"
    )


def lines(fit: "SeriesFit", level: float, rope: float | None) -> list[str]:
    data, (chains, draws) = fit.data, fit.divergent.shape
    beyond = "" if rope is None else f" by more than {rope:g}"
    return [
        *([] if fit.converged else [ALARM]),
        f"{data.quantity} over {data.names['time']}: {data.direction} (the reference is {data.labels[0]})",
        f"Where the groups differ{beyond}, by the {percent(level)} simultaneous credible band:",
        *(f"  {line}" for line in windows_told(fit, level, rope) or ["nowhere"]),
        f"By {percent(level)} pointwise intervals, which do not allow for looking at every time:",
        *(f"  {line}" for line in windows_told(fit, level, rope, False) or ["nowhere"]),
        f"Data: {data_told(fit)}",
        f"Engine: {fit.engine}, {chains} chains of {draws:,} draws, seed {fit.seed}",
        f"Checks: {worst_figures(fit.diagnostics)}, {fit.divergences} divergences",
    ]
