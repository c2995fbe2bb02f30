"""Each group's own statistic, and the probability that it is the highest or the lowest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesresample.report.exhibits import PrintedColumn, PrintedTable
from bayesresample.report.rounding import Rounding, probability
from bayesresample.report.wording import capitalised, chance, with_units


def _shares_on_top(draws: np.ndarray) -> np.ndarray:
    """Groups that tie on a draw share it."""
    on_top = draws == draws.max(axis=1, keepdims=True)
    return (on_top / on_top.sum(axis=1, keepdims=True)).mean(axis=0)


@dataclass(frozen=True)
class Ranking:
    """Which end is best depends on the outcome, so both are given."""

    labels: Sequence[str]
    estimates: np.ndarray
    words: str  # for the statistic
    units: str
    is_mean: bool
    draws: np.ndarray | None = None  # (draw, group)
    source: str = ""  # of the draws

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame({"group": self.labels, "estimate": self.estimates})
        if self.draws is None:
            return table
        return table.assign(p_highest=_shares_on_top(self.draws), p_lowest=_shares_on_top(-self.draws))

    @property
    def is_news(self) -> bool:
        """The table of the data has the means already."""
        return self.draws is not None or not self.is_mean

    def finding(self) -> list[str]:
        if self.draws is None:
            return []
        table = self.table.set_index("group")
        high, low = (
            f"{own.idxmax()} (probability {chance(own.max())})"
            for own in (table["p_highest"], table["p_lowest"])
        )
        return [
            f"By the {self.source}, the {self.words} is most probably highest for {high}, "
            f"and lowest for {low}."
        ]

    def printed(self, rounded: Rounding) -> PrintedTable:
        table = self.table
        columns = [
            PrintedColumn("Group", self.labels, False),
            PrintedColumn(with_units(capitalised(self.words), self.units), [*map(rounded, self.estimates)]),
        ]
        caption = f"The {self.words}, in each group."
        if self.draws is not None:
            columns += [
                PrintedColumn(f"P({end})", [*map(probability, table[f"p_{end}"])])
                for end in ("highest", "lowest")
            ]
            caption += f" The probabilities that it is the highest and the lowest are the {self.source}'s."
        return PrintedTable(caption, columns)
