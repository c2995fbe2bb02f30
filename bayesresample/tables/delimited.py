"""Text with separators, as a table of cells labelled by line."""

import csv
import io
import itertools
import re
import statistics
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables import numbers
from bayesresample.tables.cells import MISSING, Reading, as_cells, distinct, folded, tidy
from bayesresample.tables.columns import are_whole
from bayesresample.tables.header import HEAD_ROWS, Rows, find_header, is_datum

MOST_CELLS = 500_000_000
_SEPARATORS = ("\t", ";", ",", "|")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")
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


def _is_spaced(rows: list[list[str]]) -> bool:
    """Whether spaces give rows of one width, and other separators at the top are only decimal commas."""
    rows = [list(filter(None, row)) for row in rows if not row[0].startswith("#")]
    widths = {len(row) for row in rows[1:]}
    return (
        len(widths) == 1
        and 1 < len(rows[0]) in (max(widths), max(widths) - 1)  # R gives its row names no heading.
        and any(re.fullmatch(numbers.NUMBER, cell) for row in rows[1:] for cell in row)
        and all(is_datum(cell) or not set(cell) & set(_SEPARATORS) for row in rows[:2] for cell in row)
    )


def _merit(rows: list[list[str]], separator: str) -> float:
    """The share of rows that have the usual width, plus the share of their text that is whole values."""
    body = [row for row in rows if not row[0].startswith("#")] or rows
    width = statistics.mode(map(len, body)) if body else 0
    usual = [row for row in body if len(row) == width]
    if width < 2 or (separator == "," and len(rows[0]) == 1 and all(is_datum(",".join(r)) for r in usual)):
        return 0
    # Only decimal commas, among semicolons, may split every row alike by chance.
    if len(usual) == len(body) and not (separator == "," and ";" in "".join(usual[-1])):
        return 3
    cells = [cell for row in usual[:20] for cell in row[:20]]
    return len(usual) / len(body) + len("".join(filter(is_datum, cells))) / max(len("".join(cells)), 1)


def _find_separator(data: bytes, reading: Reading) -> str:
    """A lone column gets one that is not used."""
    if declared := re.match(rb'"?sep=([\t -~])"?\s', data):
        return declared[1].decode()

    def rows_by(separator: str) -> list[list[str]]:
        rows = _head(data, separator)[0].values() if data.find(separator.encode(), 0, 10**6) >= 0 else ()
        return [row for row in rows if any(row)]

    if _is_spaced(rows_by(" ")):
        return " "
    merits = {separator: _merit(rows_by(separator), separator) for separator in _SEPARATORS}
    if any(merits.values()):
        return max(merits, key=merits.__getitem__)
    lines = [line.decode(errors="ignore").strip('"') for line in data[:5000].splitlines()[1:]]
    pieces = [re.split("[ \t;,]+", line) for line in lines if not is_datum(line)]
    if sum(sum(map(is_datum, own)) > 1 for own in pieces) > len(lines) / 2:
        reading.warn(
            "The file was read as one column, though its lines hold several numbers. Put one separator "
            "between all cells, and quotes only around a cell that holds it."
        )
    return "\x1f"


def _has_row_names(rows: list[list[str]]) -> bool:
    """Whether the rows start with distinct names that have no heading, as R writes them."""
    names, *body = rows or [[]]
    return (
        {len(row) for row in body} == {len(names) + 1}
        and len({row[0] for row in body}) == len(body)
        and sum(bool(row[-1]) for row in body) > len(body) / 2
    )


def _has_padded_number(data: bytes, separator: str) -> bool:
    """Whether a cell starts as 01 does, other than in 01:30 or 01/02."""
    every = np.frombuffer(data, np.uint8)
    for start in range(0, len(every), 2**17):
        part = every[start : start + 2**17 + 3]
        before, first, second, third = part[:-3], part[1:-2], part[2:-1], part[3:]
        padded = ((before <= ord('"')) | (before == ord(separator))) & (first == ord("0"))
        if (padded & (second - ord("0") < 10) & (third != ord(":")) & (third - ord("-") > 2)).any():
            return True
    return bool(re.search(rb"(?<![0-9.:/-])0[0-9]$", data[-3:]))


def _are_iso(cells: list[str]) -> bool:
    return {bool(_ISO.fullmatch(cell)) for cell in cells if cell not in MISSING} == {True}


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
    na: list[str]

    def parse(self, decimal: str, as_text: Collection[int]) -> pd.DataFrame:
        numeric = [
            k not in as_text and all(is_datum(cell) or cell in MISSING for cell in cells)
            for k, cells in enumerate(self.sample)
        ]
        iso = [k for k, cells in enumerate(self.sample) if _are_iso(cells)]
        stream = io.BytesIO(self.data)
        stream.seek(self.start)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)
                warnings.filterwarnings("ignore", "Could not infer format")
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
                    parse_dates=[k for k in iso if k not in as_text],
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
        """To make categories of very many cells is slow, and needless for IDs like P0001."""
        are_many = column.name not in self.named and len(column) >= 10_000 and column[:1000].is_unique
        are_ids = are_many and sum(map(is_datum, column[:20].dropna())) <= 10 and _are_ids(column)
        return column if are_ids else as_cells(column)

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

    def unsure(self, table: pd.DataFrame, began: pd.Timestamp) -> set[int]:
        """The columns in which pandas may have lost digits, or has mixed numbers with text."""
        found, whole = set(), set()
        for k, column in table.items():
            if column.dtype.kind == "M":
                # pandas takes "now" and "today" for times, and knows nothing of a date that marks a gap.
                is_now = column.between(began, pd.Timestamp.now()).any()
                found |= {k} if is_now or any(map(_ISO.fullmatch, self.na)) else set()
            elif column.dtype.kind not in "fi":
                found |= set() if column.dtype in ("str", "category") else {k}
            elif np.fmax.reduce(values := column.to_numpy(), initial=0) >= 2**53:
                found.add(k)
            elif are_whole(np.nan_to_num(values[:100])):
                whole.add(k)
        return found | (whole if whole and _has_padded_number(self.data, self.separator) else set())

    def blank_rows(self, table: pd.DataFrame) -> np.ndarray:
        """A row of marks such as NA is not blank, though pandas has made it look so."""
        blank = table.isna().to_numpy().all(axis=1)
        if n_blank := int(blank.sum()):
            # Blank lines are mostly the last, and then the rest need not be split.
            lines = self.data[-10_000:].splitlines()[1:][-n_blank:]
            if len(lines) < n_blank or not blank[-n_blank:].all():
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
    began = pd.Timestamp.now()
    table = body.parse(guess, as_text)
    if unsure := body.unsure(table, began):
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
    separator = _find_separator(data, reading)
    rows, ends = _head(data, separator, header)
    top = [line for line, row in rows.items() if line >= (header or 1) and any(row) and row[0][:1] != "#"]
    if separator != "," and _has_row_names([rows[line] for line in top]):
        rows[top[0]].insert(0, "")
    names, last = find_header({k: row for k, row in rows.items() if k not in skip}, header, reading)
    if not (filled := [row for line, row in rows.items() if line > last and any(row)]):
        return pd.DataFrame()
    first = min(line for line in rows if line > last)
    sample = [list(filter(None, cells)) for cells in itertools.zip_longest([""] * len(names), *filled)]
    labels, named = (
        {k for k, name in enumerate(names) if folded(name) in map(folded, own)}
        for own in (reading.labels, reading.named)
    )
    file = file if first == 2 else None
    body = _Body(data, ends[last], first, file, separator, sample, labels, named, reading.na or [])
    table = _read_body(body, labels | _could_be_numbering(sample, data), reading)
    blank = body.blank_rows(table)
    table.columns = pd.Index(names + [None] * (table.shape[1] - len(names)), dtype=object)
    return table[~blank] if blank.any() else table
