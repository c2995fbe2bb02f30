"""A fit's finding, in words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import number
from bayesresample.timeseries.grid import time_labels

if TYPE_CHECKING:
    from bayesresample.timeseries.result import SeriesFit

Runs = Sequence[tuple[int, int, int]]
_MOST_WINDOWS_TOLD = 8


def windows_told(fit: "SeriesFit", runs: Runs) -> list[str]:
    data, table, labels, told = fit.data, fit.summary(), time_labels(fit.times), []
    for first, last, sign in runs[:_MOST_WINDOWS_TOLD]:
        peak = first + int(np.argmax(sign * table["estimate"].to_numpy()[first : last + 1]))
        estimate, low, high = (number(table[name].iloc[peak]) for name in ("estimate", "low", "high"))
        when = f"at {labels[first]}" if first == last else f"from {labels[first]} to {labels[last]}"
        size = (
            f"the {'ratio' if data.log else 'difference'} reaches {estimate} at {labels[peak]} (95% "
            f"interval {low} to {high})"
        )
        told.append(
            f"{data.names['group']} {data.labels[1]} is {'higher' if sign > 0 else 'lower'} {when}; {size}"
        )
    return told + [f"and {len(runs) - len(told)} more: see windows()"] * (len(runs) > len(told))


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


def lines(fit: "SeriesFit", simultaneous: Runs, pointwise: Runs) -> list[str]:
    data, (chains, draws) = fit.data, fit.divergent.shape
    return [
        *([] if fit.converged else ["NOT CONVERGED: do not rely on these numbers. See the note below."]),
        f"{'Ratio of' if data.log else 'Difference in'} {data.names['value']} over {data.names['time']}: "
        f"{data.direction} (the reference is {data.labels[0]})",
        "Where the groups differ, by the 95% simultaneous credible band:",
        *(f"  {line}" for line in windows_told(fit, simultaneous) or ["nowhere"]),
        "By 95% pointwise intervals, which do not allow for looking at every time:",
        *(f"  {line}" for line in windows_told(fit, pointwise) or ["nowhere"]),
        f"Data: {data_told(fit)}",
        f"Engine: {fit.engine}, {chains} chains of {draws:,} draws, seed {fit.seed}",
        f"Checks: {worst_figures(fit.diagnostics)}, {fit.divergences} divergences",
    ]
