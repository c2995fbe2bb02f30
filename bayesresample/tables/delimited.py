"""Text with separators, as a table of cells labelled by line."""

import csv
import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables import numbers
from bayesresample.tables.cells import MISSING, Reading, as_cells, distinct, folded, tidy
from bayesresample.tables.columns import are_whole
from bayesresample.tables.dates import ISO, read_iso
from bayesresample.tables.header import HEAD_ROWS, Rows, find_header, is_datum

MOST_CELLS = 500_000_000
_SEPARATORS = ("\t", ";", ",", "|")
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def _records(data: bytes, separator: str, start: int = 0) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's first line, the byte that follows it, and its cells."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        for found in _LINE.finditer(data, start):
            end = found.end()
            yield found[0].decode()

    reader, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1
    try:
        for row in reader:
            yield line, end, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} cannot be read ({error}). Check for a quote that is never closed."
        ) from None


def _head(data: bytes, separator: str, header: int | None = None) -> tuple[Rows, dict[int, int]]:
    """The first rows, and the byte at which each ends. Comments do not count, and wide rows count more."""
    rows, ends, weight = {}, {}, 0.0
    for line, end, row in _records(data, separator):
        if separator == " " and row[:1] == ["#"]:
            row[:2] = [" ".join(row[:2])]
        rows[line], ends[line] = list(map(tidy, row)), end
        if line > (header or 0) and any(row) and not row[0].startswith(("# ", "##")):
            weight += min(max(len(row) / 50, 1), 10)
        if weight > HEAD_ROWS:
            break
    return rows, ends


def _find_separator(data: bytes) -> str:
    """The one that gives rows of one width with a header to match. A lone column gets an unused one."""
    if declared := re.match(rb'"?sep=([\t -~])"?\s', data):
        return declared[1].decode()

    def rows_by(separator: str) -> list[list[str]]:
        rows = _head(data, separator)[0].values() if data.find(separator.encode(), 0, 10**6) >= 0 else ()
        return [row for row in rows if any(row)]

    def merit(separator: str) -> float:
        rows = rows_by(separator)
        body = [row for row in rows if not row[0].startswith("#")] or rows
        width, count = Counter(map(len, body)).most_common(1)[0] if body else (0, 0)
        # Commas that split only the numbers, and never the header, are decimal.
        headed = any(len(row) >= width - (width > 2) and not all(map(is_datum, row[-2:])) for row in rows)
        usable = width > 1 and (headed or separator != "," or len(rows[0]) >= width)
        return round(count / len(body) + 0.05 * (separator != ","), 2) if usable else 0

    best, separator = max(
        ((merit(separator), separator) for separator in _SEPARATORS), key=lambda pair: pair[0]
    )
    if best:
        return separator
    spaced = [list(filter(None, row)) for row in rows_by(" ")]
    widths = [len(row) for row in spaced if not row[0].startswith("#")]
    has_number = any(re.fullmatch(numbers.NUMBER, cell) for row in spaced[1:] for cell in row)
    # R's header has one cell fewer than its rows.
    is_spaced = has_number and len(set(widths[1:])) == 1 and 1 < widths[0] in (widths[1], widths[1] - 1)
    return " " if is_spaced else "\x1f"


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether a cell starts as 01 does, other than in 01:30 or 01/02."""
    every = np.frombuffer(data, np.uint8)
    for start in range(0, len(every), 2**17):
        part = every[start : start + 2**17 + 2]
        starts_cell = (part[:-2] <= ord('"')) | (part[:-2] == ord(separator))
        if (padded := starts_cell & (part[1:-1] == ord("0")) & (part[2:] - ord("0") < 10)).any():
            following = every.take(start + np.flatnonzero(padded) + 3, mode="clip")
            if not np.isin(following, list(b":/.-")).all():
                return True
    return False


def _are_ids(column: pd.Series) -> bool:
    """Single words with a digit, or long ones. The first test is much the quicker."""
    is_plain = column.str.isalnum().all() and not column.str.isalpha().any()
    return is_plain or column.str.fullmatch("[-A-Za-z_]*[0-9][-0-9A-Za-z_]*|[-A-Za-z_]{12,}").all()


@dataclass
class _Body:
    """The rows under the header.

    pandas reads numbers many times faster than it hands over text. So it is left to read them, and a
    column is read again as text unless its numbers are sure to be those that its text would give.
    """

    data: bytes
    start: int  # in bytes
    first_line: int
    file: Path | None  # if it has the same bytes, and one line above the body
    separator: str
    sample: list[list[str]]  # each column's first filled cells
    labels: Collection[int]
    named: Collection[int]

    def parse(self, decimal: str, as_text: Collection[int]) -> pd.DataFrame:
        numeric = [
            k not in as_text and all(is_datum(cell) or cell in MISSING for cell in cells)
            for k, cells in enumerate(self.sample)
        ]
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                warnings.simplefilter("error", pd.errors.ParserWarning)
                table = pd.read_csv(
                    self.file or stream,  # From a path it parses on all cores.
                    compression=None,
                    skiprows=int(bool(self.file)),
                    sep=self.separator,
                    names=range(len(self.sample)),
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    decimal=decimal,
                    dtype=dict.fromkeys(as_text, "str"),
                    keep_default_na=False,
                    na_values={k: ["", *MISSING] if own else [""] for k, own in enumerate(numeric)},
                )
        except (pd.errors.ParserError, pd.errors.ParserWarning):
            self._widen()
            return self.parse(decimal, as_text)
        table.index = self._lines(table)
        read = {k: self._text(own) if own.dtype == "str" else own for k, own in table.items()}
        return pd.DataFrame(read, copy=False)

    def _text(self, column: pd.Series) -> pd.Series:
        """To make categories of very many cells is slow, and needless for ISO times or IDs like P0001."""
        if column.name in self.labels or len(column) < 10_000 or not column[:1000].is_unique:
            return as_cells(column)
        if sum(map(is_datum, column[:20].dropna())) > 10:
            times = read_iso(column) if column.str.fullmatch(ISO).all() else None
            return as_cells(column) if times is None or times.hasnans else times
        return column if column.name not in self.named and _are_ids(column) else as_cells(column)

    def _lines(self, table: pd.DataFrame) -> pd.Index:
        """Quoted cells may hold line breaks. If they hold whole rows, a stray quote has swallowed those."""
        lines = pd.RangeIndex(self.first_line, self.first_line + len(table), name="line")
        if b'"' not in self.data or self.data.count(b"\n", self.start, -1) < len(table):
            return lines
        for _, cells in table.select_dtypes("str").items():
            breaks = cells.str.count("\n").fillna(0).to_numpy(dtype=int)
            separators = cells[breaks > 0].str.count(re.escape(self.separator))
            if breaks.any() and (separators == breaks[breaks > 0] * (table.shape[1] - 1)).all():
                line = lines[np.flatnonzero(breaks)[0]]
                raise InputError(f"A quote on line {line} is closed only on a later row. Remove it.")
            lines = lines + (np.cumsum(breaks) - breaks)
        return lines

    def _widen(self) -> None:
        """For a late row with more cells than the first ones, which may yet prove to be a footnote."""
        widths = [len(row) for _, _, row in _records(self.data, self.separator, self.start)]
        if max(widths) <= len(self.sample) or max(widths) * len(widths) > MOST_CELLS:
            raise InputError("The rows cannot be told apart. Check for a quote that is never closed.")
        self.sample += [[]] * (max(widths) - len(self.sample))

    def unsure(self, table: pd.DataFrame) -> set[int]:
        """The columns in which pandas may have lost digits, or has mixed numbers with text."""
        found, whole = set(), set()
        for k, column in table.items():
            if column.dtype.kind not in "fi":
                found |= set() if column.dtype.kind == "M" or column.dtype in ("str", "category") else {k}
            elif np.fmax.reduce(values := column.to_numpy(), initial=0) >= 2**53:
                found.add(k)
            elif are_whole(np.nan_to_num(values[:100])):
                whole.add(k)
        return found | (whole if whole and _has_padded_number(self.data, self.separator) else set())

    def blank_rows(self, table: pd.DataFrame) -> np.ndarray:
        """A row of marks such as NA is not blank, though pandas has made it look so."""
        blank = np.ones(len(table), dtype=bool)
        for _, column in sorted(table.items(), key=lambda item: item[1].dtype.kind != "i"):
            if not (blank := blank & column.isna().to_numpy()).any():
                return blank
        n_last = int(blank.sum())
        # Blank lines are mostly the last, and then the rest need not be split.
        lines = self.data[-10_000:].splitlines()[1:][-n_last:]
        if len(lines) < n_last or not blank[-n_last:].all():
            every = self.data.splitlines()
            lines = [every[line - 1] for line in table.index[blank]]
        blank[blank] = [b"n" not in line.lower() for line in lines]
        return blank


def _could_be_numbering(sample: list[list[str]], data: bytes) -> set[int]:
    """The columns that may have both 1.1 and 1.10. One cell like 2.05 shows that a column is numbers."""
    dotted = re.compile(numbers.DOTTED)
    found = {k for k, cells in enumerate(sample) if all(dotted.fullmatch(c) or c in MISSING for c in cells)}
    return found if found and re.search(rb"\.[0-9]+0(?![0-9])", data) else set()


def _read_body(body: _Body, as_text: set[int], reading: Reading) -> pd.DataFrame:
    """It settles the decimal mark too. The first rows suggest one, and later rows may overrule it."""
    sampled = pd.Series(list(itertools.chain(*body.sample)), dtype="str")
    shown = numbers.file_decimal([sampled], body.separator, reading)
    guess = "," if shown == "," != body.separator else "."
    table = body.parse(guess, as_text)
    if unsure := body.unsure(table):
        table = body.parse(guess, as_text := as_text | unsure)
    texts = [distinct(cells) for _, cells in table.items() if cells.dtype == "category"]
    if any(own.str.contains("[.,]").any() for own in texts):
        shown = numbers.file_decimal([sampled, *texts], body.separator, reading)
    reading.shown_decimal = shown
    floats = table.select_dtypes(float) if shown != guess else ()
    own_marks = {
        k: numbers.file_decimal([pd.Series(body.sample[k], dtype="str")], ";", reading) for k in floats
    }
    unsure = {k for k, mark in own_marks.items() if mark != guess}
    return body.parse(guess, as_text | unsure) if unsure else table


def read_delimited(
    data: bytes, file: Path | None, header: int | None, skip: Collection[int], reading: Reading
) -> pd.DataFrame:
    """From UTF-8, which ``file`` also holds. A column without a name has "", and one past the header None."""
    separator = _find_separator(data)
    rows, ends = _head(data, separator, header)
    names, last = find_header({k: row for k, row in rows.items() if k not in skip}, header, reading)
    if not (filled := [row for line, row in rows.items() if line > last and any(row)]):
        return pd.DataFrame()
    if separator != "," and all(len(row) == len(names) + 1 and row[-1] for row in filled):
        names = ["", *names]  # As R writes a table with row names.
    first = min(line for line in rows if line > last)
    sample = [list(filter(None, cells)) for cells in itertools.zip_longest([""] * len(names), *filled)]
    labels, named = (
        {k for k, name in enumerate(names) if folded(name) in map(folded, own)}
        for own in (reading.labels, reading.named)
    )
    body = _Body(data, ends[last], first, file if first == 2 else None, separator, sample, labels, named)
    table = _read_body(body, labels | _could_be_numbering(sample, data), reading)
    blank = body.blank_rows(table)
    table.columns = pd.Index(names + [None] * (table.shape[1] - len(names)), dtype=object)
    return table[~blank] if blank.any() else table
