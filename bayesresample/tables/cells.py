"""Cells of text, and what the user has said about them.

A column of text is held as a categorical Series that is named and is labelled by line, so that work is
done once for each distinct cell. Patterns use only what both ``re`` and Arrow understand.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import ReliabilityWarning, warn

MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"]
NO_VALUE = [".", "?", "\\N", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!", "#NAME?"]
# These may well name a group, so they are missing only among numbers and dates.
_DASHES_AND_WORDS = ["-", "--", "\u2013", "\u2014", "missing", "n.a.", "NaT"]
NO_NUMBER = {mark.lower() for mark in (*MISSING, *NO_VALUE, *_DASHES_AND_WORDS)}
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_INVISIBLE = dict.fromkeys([0x200B, 0xFEFF]) | dict.fromkeys([0xA0, 0x2009, 0x202F], " ")


@dataclass
class Reading:
    """The options of `read_table` that concern cells, and what has been learnt about the file."""

    decimal: str | None = None
    dayfirst: bool | None = None
    keep_case: bool = False
    na: list[str] | None = None
    labels: Collection[str] = ()
    numbers: Collection[str] = ()
    named: Collection[str] = ()
    wide: Collection[str] = ()  # the columns that may hold a wide table's values
    shown_decimal: str | None = None  # the mark that the file as a whole uses
    true_numbers: Collection[str] | None = None  # in a workbook, the cells that it stores as numbers
    is_quiet: bool = False
    notes: list[str] = field(default_factory=list)

    def warn(self, note: str) -> None:
        """Note that data were dropped or changed."""
        self.notes.append(note if self.is_quiet else warn(note, ReliabilityWarning))


def tidy(text: str) -> str:
    """Without the differences that nobody can see."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE).rstrip("\x1a")
    return re.sub("  +", " ", text.strip()) if "  " in text else text.strip()


def written(cell: Any) -> str:
    """A value from a typed file, as text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return str(cell)


def folded(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return "".join(name.translate(FULL_WIDTH).replace("_", " ").split()).casefold()


def as_cells(column: pd.Series) -> pd.Series:
    """A column of text as tidy categories. Empty cells are missing."""
    if column.dtype != "category":
        codes, texts = pd.factorize(column)
        column = pd.Series(pd.Categorical.from_codes(codes, texts), column.index, name=column.name)
    texts = distinct(column)
    untidy = texts.str.contains("[^ -~]|^ | $|  |^$")
    return respelt(column, texts.mask(untidy, texts[untidy].map(tidy))) if untidy.any() else column


def distinct(cells: pd.Series) -> pd.Series:
    return pd.Series(cells.cat.categories, dtype="str")


def matching(texts: pd.Series, pattern: str) -> pd.Series:
    """Which texts match in full. pandas is faster on many, but takes milliseconds to compile each time."""
    if len(texts) > 2000:
        return texts.str.fullmatch(pattern)
    return pd.Series(list(map(re.compile(pattern).fullmatch, texts.tolist())), texts.index, dtype=bool)


def uses(cells: pd.Series) -> np.ndarray:
    """How many rows have each distinct cell."""
    return np.bincount(cells.array.codes.astype(np.intp) + 1, minlength=len(cells.cat.categories) + 1)[1:]


def respelt(cells: pd.Series, texts: pd.Series) -> pd.Series:
    """With new text for each distinct cell. Equal texts become one, and empty ones missing."""
    codes, texts = pd.factorize(texts.mask(texts == ""))
    recoded = pd.Categorical.from_codes(np.append(codes, -1)[cells.array.codes], texts)
    return pd.Series(recoded, cells.index, name=cells.name)


def without(cells: pd.Series, unwanted: Any) -> pd.Series:
    """With some distinct cells made missing."""
    return respelt(cells, distinct(cells).mask(unwanted)) if unwanted.any() else cells


def spread(cells: pd.Series, values: pd.Series) -> pd.Series:
    """From a value for each distinct cell to one for each row."""
    return pd.Series(values.array.take(cells.array.codes, allow_fill=True), cells.index, name=cells.name)


def rows_with(cells: pd.Series, chosen: Any) -> np.ndarray:
    """Whether each row has one of the chosen distinct cells."""
    return np.append(chosen, False)[cells.array.codes]


def first_with(cells: pd.Series, chosen: Any) -> tuple[str, Any, str]:
    """The first of the chosen cells, its line, and the words that point to it in a message."""
    rows = np.flatnonzero(rows_with(cells, chosen))
    text, line = cells.iloc[rows[0]], cells.index[rows[0]]
    where = {"line": "on line", "column": "in column"}.get(cells.index.name, "at row")
    return text, line, f"{text[:60]!r} {where} {line}" + f" (and {len(rows) - 1:,} more)" * (len(rows) > 1)


def listed(entries: Collection[Any], most: int = 12) -> str:
    shown = ", ".join(map(str, list(entries)[:most]))
    return shown if len(entries) <= most else f"{shown} and {len(entries) - most:,} more"


def lines_named(lines: Collection[int]) -> str:
    """Such as "line 4" or "lines 1-3, 9"."""
    ordered = np.sort(list(lines))
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    spans = [f"{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs]
    return f"{'lines' if len(lines) > 1 else 'line'} {listed(spans, 50)}"
