"""Where the table lies in a file: its separator, its header, and the rows around it that are not data."""

import csv
import io
import itertools
import re
from collections import Counter

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import is_date, is_missing, is_number, tidy

Rows = list[list[str]]
SAMPLE_ROWS = 300
_SEPARATORS = ("\t", ";", ",", "|")
_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%°µ²].*|[kmMcdn]?[gJmlLs]|kcal|h|min|days?|weeks?|years?|units?")
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|totales|sum|suma|summe|gesamt"
    r"|mean|average|avg|media|promedio|median|sd|合計|平均)\W*",
    re.I,
)
_FOOTNOTE = re.compile(
    r"#|\*|```|(source|notes?|fuente|nota|generated|exported|end of)\b|\(?\d+ (rows?|records?)", re.I
)


def split_rows(text: str, separator: str) -> Rows:
    """The first rows, with their cells tidied."""
    reader = csv.reader(io.StringIO(text[:2_000_000], newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [list(map(tidy, row)) for row in itertools.islice(reader, SAMPLE_ROWS)]
    except csv.Error as error:
        raise InputError(
            f"This is not a table of text ({error}). Check for a quote that is never closed."
        ) from None


def find_separator(text: str) -> str:
    """The one that gives rows of one width with a header to match.

    A lone column gets one that never occurs.
    """
    if declared := re.match(r'"?sep=(.)"?\s', text):
        return declared[1]

    def merit(separator: str) -> tuple[float, bool]:
        rows = [row for row in split_rows(text, separator) if any(row) and not row[0].startswith("#")]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        # Commas that split only the numbers, and never the header, are decimal.
        headed = any(
            len(row) >= width - (width > 2) and not all(map(is_number, row[-2:])) for row in rows[:40]
        )
        usable = width > 1 and (headed or separator != "," or len(rows[0]) >= width)
        return (round(count / len(rows) + 0.05 * (separator != ","), 2), True) if usable else (0, False)

    best = max(_SEPARATORS, key=merit)
    if merit(best)[1]:
        return best
    spaced = [[cell for cell in row if cell] for row in split_rows(text, " ") if any(row)]
    return " " if len({len(row) for row in spaced}) == 1 and len(spaced[0]) > 1 else "\x1f"


def _is_datum(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _recurs(row: list[str], later: Rows) -> bool:
    """Whether some text of a row comes again below it, as a label does and a column's name does not."""
    others = [other for other in later if other != row]
    return any(
        cell and not _is_datum(cell) and any(other[k : k + 1] == [cell] for other in others)
        for k, cell in enumerate(row)
    )


def is_units_row(row: list[str], later: Rows) -> bool:
    filled = [(k, cell) for k, cell in enumerate(row) if not is_missing(cell)]
    over_numbers = any(any(other[k : k + 1] and is_number(other[k]) for other in later) for k, _ in filled)
    return over_numbers and all(_UNIT.fullmatch(cell) and not _is_datum(cell) for _, cell in filled)


def find_header(rows: Rows) -> int:
    """The first row as wide as the table, unless names follow it after some lines about the file."""
    filled = [0 if row and row[0].startswith(("# ", "sep=")) else sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError("The file is empty. It needs a header and one row per observation.")
    width = np.quantile([count for count in filled if count], 0.75, method="higher")
    full = [
        k
        for k, count in enumerate(filled)
        if count > width / 2 or (count and count == width - 1 and not rows[k][0])
    ]
    header = full[0]
    for k in full[1:8]:
        names = [cell for cell in rows[k] if cell]
        later = rows[k + 1 :]
        only_text = not any(_is_datum(cell) or is_missing(cell) for cell in names)
        heads_data = any(map(_is_datum, next(filter(any, later), [])))
        is_new = rows[k] != rows[header] and not _recurs(rows[k], later) and not is_units_row(rows[k], later)
        after_data = width == 1 and any(_is_datum(cell) for row in rows[:k] for cell in row)
        if only_text and heads_data and is_new and filled[k] >= width and not after_data:
            header = k
    names = [cell for cell in rows[header] if cell]
    numbers = [cell for cell in names if _is_datum(cell)]
    if numbers and (
        len(numbers) == len(names) or len(numbers) < 2 or _recurs(rows[header], rows[header + 1 :])
    ):
        raise InputError(
            f"The table seems to have no header: line {header + 1} has {', '.join(names[:5])}. Add a row of "
            f"names above it or, if those are the names, pass header={header + 1} (--header)."
        )
    return header


def rows_after_the_data(table: pd.DataFrame) -> int:
    """How many rows at the end are totals, footnotes or blank."""
    tail = [
        [tidy(str(cell)) for cell in row if pd.notna(cell)] for row in table.iloc[-12:].to_numpy(dtype=object)
    ]
    tail = [[cell for cell in row if cell] for row in tail]
    count = 0
    for k in range(len(tail) - 1, 0, -1):
        row = tail[k]
        lone_text = len(row) == 1 and not _is_datum(row[0]) and table.shape[1] > 1
        is_note = (
            bool(row)
            and (lone_text or table.shape[1] == 1)
            and bool(_FOOTNOTE.match(row[0]) or (lone_text and not tail[k - 1]))
        )
        is_summary = bool(row and _SUMMARY.fullmatch(row[0])) and (table == row[0]).sum().sum() <= 1
        if row and not (is_note or is_summary):
            break
        count += 1
    return count


def ends_in_totals(table: pd.DataFrame) -> bool:
    """Whether the last row is the sum of the others in every numeric column that it fills."""
    numbers = table.select_dtypes("number")
    last = numbers.iloc[-1].dropna() if len(table) > 4 else pd.Series()
    return bool((last > 2).any()) and all(
        np.isclose(numbers[name].sum(), 2 * total, rtol=1e-6) for name, total in last.items()
    )
