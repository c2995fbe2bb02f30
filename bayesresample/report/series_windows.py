"""The periods in which a series' groups differ, as sentences and as a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesresample.display.text import percent
from bayesresample.report.exhibits import (
    MOST_ROWS,
    PrintedColumn,
    PrintedTable,
    estimate_text,
    range_text,
    rounding_of,
    without_repeats,
)
from bayesresample.report.rounding import Rounding
from bayesresample.report.wording import joined, with_units
from bayesresample.timeseries.data import Contrast
from bayesresample.timeseries.grid import time_labels
from bayesresample.timeseries.result import SeriesFit

_MOST_SENTENCES = 6


class _Window(NamedTuple):
    pair: Contrast
    side: str
    start: str
    end: str
    peak: str  # the time of the largest estimate
    numbers: tuple[float, float, float]  # that estimate, and its pointwise limits


@dataclass(frozen=True)
class Windows:
    fit: SeriesFit
    level: float
    rope: float | None
    units: str  # of the values

    @property
    def neutral(self) -> float:
        return float(self.fit.data.as_given(0.0))

    @property
    def is_ratio(self) -> bool:
        return self.neutral == 1

    @property
    def own_units(self) -> str:
        """Of a contrast."""
        return "" if self.is_ratio else self.units

    @property
    def beyond(self) -> str:
        if self.rope is None:
            return ""
        return f" by more than {'a factor of ' * self.is_ratio}{self.rope:g} {self.own_units}".rstrip()

    @property
    def _band(self) -> str:
        return f"{percent(self.level)} simultaneous credible band"

    @cached_property
    def summary(self) -> pd.DataFrame:
        return self.fit.summary(self.level, rope=self.rope)

    @cached_property
    def rounding(self) -> Rounding:
        """For every time and contrast."""
        return rounding_of(self.summary)

    @cached_property
    def time_labels(self) -> pd.Series:
        return pd.Series(time_labels(self.fit.times), self.fit.times)

    @property
    def _is_numbered(self) -> bool:
        return pd.api.types.is_numeric_dtype(self.fit.times)

    def named(self, time: str) -> str:
        """Such as "week 3". A date says what it is."""
        return f"{self.fit.data.names['time']} {time}" if self._is_numbered else time

    @cached_property
    def _found(self) -> list[_Window]:
        fit, found = self.fit, []
        blocks = dict(list(self.summary.groupby("contrast")))
        pairs = dict(zip(fit.contrasts, fit.pairs, strict=True))
        for own in fit.windows(level=self.level, rope=self.rope).to_dict("records"):
            name = own.get("contrast", fit.contrasts[0])
            inside = blocks[name].loc[own["start"] : own["end"]]
            peak = inside.index[np.argmax(own["sign"] * inside["estimate"])]
            start, end, at = self.time_labels.loc[[own["start"], own["end"], peak]]
            estimate, low, high = inside.loc[peak, ["estimate", "low", "high"]]
            side = "higher" if own["sign"] > 0 else "lower"
            found.append(_Window(pairs[name], side, start, end, at, (estimate, low, high)))
        return found

    def _sentence(self, window: _Window) -> str:
        data, (estimate, low, high) = self.fit.data, window.numbers
        first, second = map(data.group_name, window.pair)
        when = f"from {self.named(window.start)} to {window.end}"
        size = f"{self.rounding(estimate)} {self.own_units}".rstrip()
        return (
            f"By the {self._band}, {first} is {window.side} than {second}{self.beyond} "
            f"{f'at {self.named(window.start)}' if window.start == window.end else when}. The "
            f"{self.fit.data.effect} reaches {size} at {self.named(window.peak)} "
            f"({percent(self.level)} credible interval {range_text(self.rounding, low, high)})."
        )

    def told(self) -> list[str]:
        if not self._found:
            return [f"The {self._band} shows no time at which the groups differ{self.beyond}."]
        sentences = [*map(self._sentence, self._found[:_MOST_SENTENCES])]
        if more := len(self._found) - len(sentences):
            sentences.append(f"The table of windows has {more:,} more.")
        data, differing = self.fit.data, {window.pair for window in self._found}
        if alike := [data.group_name(pair[0]) for pair in self.fit.pairs if pair not in differing]:
            sentences.append(f"The band shows no difference{self.beyond} for {joined(alike)}.")
        return sentences

    def printed(self) -> list[PrintedTable]:
        """No table if there is no window."""
        data, found = self.fit.data, self._found[:MOST_ROWS]
        size = with_units(f"Peak {self.fit.data.effect}", self.own_units)
        columns = [
            PrintedColumn("Comparison", without_repeats([data.direction(own.pair) for own in found]), False),
            PrintedColumn("From", [own.start for own in found], self._is_numbered),
            PrintedColumn("To", [own.end for own in found], self._is_numbered),
            PrintedColumn(size, [estimate_text(self.rounding, *own.numbers) for own in found]),
            PrintedColumn("Peak at", [own.peak for own in found], self._is_numbered),
        ]
        caption = (
            f"The windows of {data.names['time']} in which the groups differ{self.beyond}, by the "
            f"{self._band}. A peak is the largest posterior median, with its pointwise credible interval."
        )
        caption += f" The first {MOST_ROWS} are shown." * (len(found) < len(self._found))
        return [PrintedTable(caption, columns)] if found else []
