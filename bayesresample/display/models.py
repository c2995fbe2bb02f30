"""The figure of a rebalancing."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesresample.display import style
from bayesresample.display.distributions import legend_below, panels


def counts_figure(counts: pd.DataFrame, heading: str) -> Figure:
    """The rows of each class, before and after."""
    with panels(1, heading) as (figure, (axes,)):
        x, entries = np.arange(len(counts)), {}
        for (name, column), side, colour in zip(
            counts.items(), (-0.2, 0.2), (style.PALE, style.BLUE), strict=True
        ):
            entries[str(name).capitalize()] = bars = axes.bar(x + side, column, 0.38, color=colour)
            axes.bar_label(bars, fmt="{:,.0f}")
        axes.set_xticks(x, counts.index.astype(str))
        axes.set(xlabel=counts.index.name, ylabel="Rows")
        axes.margins(y=0.1)
        legend_below(figure, entries)
    return figure
