"""Tables and figures as a report shows them, whatever its format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bayesresample.display.text import number, percent
from bayesresample.report.rounding import Rounding, probability
from bayesresample.report.wording import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 400
_HEADINGS = {
    "pvalue": "p-value",
    "pvalue_low": "Lower limit of p",
    "pvalue_high": "Upper limit of p",
    "unadjusted": "Unadjusted p",
    "p_positive": "P(higher)",
    "p_negligible": "P(negligible)",
    "p_highest": "P(highest)",
    "p_lowest": "P(lowest)",
    "se": "SE",
    "model_se": "Model's SE",
    "r_hat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
}
_ON_THE_SCALE = ("estimate", "se", "model_se", "bias", "mean", "median", "corrected")
_LAST = ("kind", "null")
_NOT_PRINTED = (
    "high",
    "band_high",
    "level",
    "approach",
    "converged",
    "estimates",
    "adjustment",
    "distribution",
)


class Picture(NamedTuple):
    caption: str
    draw: Callable[[], "Figure"]


class PrintedColumn(NamedTuple):
    heading: str
    cells: Sequence[str]
    is_number: bool = True


@dataclass(frozen=True)
class PrintedTable:
    """Text cells under headings. An empty first cell means that a row carries on from the one above."""

    caption: str
    columns: Sequence[PrintedColumn]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


Part = str | PrintedTable | Picture
Sections = Mapping[str, Sequence[Part]]  # by heading


class Text(NamedTuple):
    """A report in the order in which it is read."""

    title: str
    finding: Sequence[str]
    sections: Sections

    def without_pictures(self) -> "Text":
        kept = {
            name: [own for own in parts if not isinstance(own, Picture)]
            for name, parts in self.sections.items()
        }
        return self._replace(sections={name: parts for name, parts in kept.items() if parts})


def without_repeats(cells: Sequence[str]) -> list[str]:
    return [cell * (k == 0 or cell != cells[k - 1]) for k, cell in enumerate(cells)]


def range_text(rounded: Rounding, low: float, high: float) -> str:
    return "" if np.isnan(low) else f"{rounded(low)} to {rounded(high)}"


def estimate_text(rounded: Rounding, estimate: float, low: float, high: float) -> str:
    return "" if np.isnan(estimate) else f"{rounded(estimate)} ({range_text(rounded, low, high)})"


def statistic_text(statistic: float, distribution: Any = None) -> str:
    value = (
        f"{statistic:z,.2f}" if abs(statistic) >= 1 or isinstance(distribution, str) else f"{statistic:z.3g}"
    )
    return f"{distribution} = {value}" if isinstance(distribution, str) else value


def rounding_of(table: pd.DataFrame) -> Rounding:
    """One for a whole table of intervals, by their usual width."""
    if "low" not in table:
        return Rounding()
    widths = (table["high"] - table["low"]).to_numpy(float)
    widths = widths[np.isfinite(widths) & (widths > 0)]
    return Rounding.for_error(np.median(widths) / 4 if len(widths) else 0, table["high"].abs().max())


def _cells(table: pd.DataFrame, name: Any, roundings: Sequence[Rounding]) -> list[str]:
    values = table[name]
    if name in ("low", "band_low"):
        return list(map(range_text, roundings, values, table[name.replace("low", "high")]))
    if name in _ON_THE_SCALE:
        return [rounded(value) for rounded, value in zip(roundings, values, strict=True)]
    if name == "statistic":
        return list(map(statistic_text, values, table.get("distribution", [None] * len(table))))
    write: Callable[[Any], str] = number if values.dtype.kind == "f" else str
    if name in ("pvalue_low", "pvalue_high", "unadjusted") or str(name).startswith(("p_", "pvalue")):
        write = probability
    elif name in ("r_hat", "ess_bulk", "ess_tail"):
        write = ("{:.3f}" if name == "r_hat" else "{:,.0f}").format
    elif values.dtype.kind in "mM":
        values = values.astype(str)  # which leaves out a time of day that no row has
    return ["" if pd.isna(value) else write(value) for value in values]


def printed(
    table: pd.DataFrame,
    caption: str,
    roundings: Rounding | Mapping[str, Rounding] | None = None,
    labels: Mapping[str, str] | None = None,
    headings: Mapping[str, str] | None = None,
) -> PrintedTable:
    """Any of the package's tables, with each interval in one cell. The mappings are by its ``quantity``."""
    if len(table) > MOST_ROWS:
        caption += (
            f" The first {MOST_ROWS} of {len(table):,} rows are shown. The CSV and JSON reports have all."
        )
    table = table.iloc[:MOST_ROWS].dropna(axis=1, how="all")
    if roundings is None and "quantity" in table:
        roundings = {name: rounding_of(table[table["quantity"] == name]) for name in table["quantity"]}
    if isinstance(roundings, Mapping):
        each = [roundings[name] for name in table["quantity"]]
    else:
        each = [roundings or rounding_of(table)] * len(table)
    level = f"{percent(table['level'].iloc[0])} " if "level" in table else ""
    named = _HEADINGS | {
        "low": f"{level}interval",
        "band_low": f"{level}simultaneous band",
        **(headings or {}),
    }
    columns = []
    # On a narrow screen, words are what may scroll out of sight.
    for name in sorted(table.columns.drop(list(_NOT_PRINTED), errors="ignore"), key=_LAST.__contains__):
        cells = _cells(table, name, each)
        if name == "quantity":
            cells = [(labels or {}).get(cell, cell) for cell in cells]
        heading = named.get(name) or capitalised(str(name).replace("_", " "))
        columns.append(PrintedColumn(heading, cells, table[name].dtype.kind in "fiu"))
    if table.columns[0] not in ("method", "estimate") and not columns[0].is_number | (len(columns) == 1):
        columns[0] = columns[0]._replace(cells=without_repeats(columns[0].cells))
    return PrintedTable(caption, columns)
