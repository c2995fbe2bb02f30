"""The header: the first row that can be one, and the rows under it that still describe the columns."""

import itertools
import re
import statistics
from collections.abc import Collection
from dataclasses import dataclass

from bayesresample.errors import InputError
from bayesresample.tables.cells import FULL_WIDTH, NO_NUMBER, Reading, folded, lines_named, listed
from bayesresample.tables.dates import DATE
from bayesresample.tables.numbers import BOUND, NUMBER

Rows = dict[int, list[str]]  # by line
HEAD_ROWS = 100
COMMENT = "#(?:$|[ #]|[A-Za-z]+:? )|```"
_OPENS_COMMENT = re.compile(f"{COMMENT}|sep=")
_DATUM = re.compile(f"{NUMBER}|{BOUND}|{DATE}")
_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°µμ²].*|[kmMcdn]?[gJmlLs]|kcal|mmHg|h|min|days?|weeks?|years?|units?|[$€£]"
)
_RULE = re.compile("[-+:= ]*[-=]{3}[-+:= ]*")
_SURVEY = re.compile(r'\{"ImportId".*|(Open-Ended )?Response')


def is_datum(cell: str) -> bool:
    return bool(_DATUM.fullmatch(cell if cell.isascii() else cell.translate(FULL_WIDTH)))


def _is_word(cell: str) -> bool:
    return bool(cell) and cell.lower() not in NO_NUMBER and not is_datum(cell)


def _is_comment(row: list[str]) -> bool:
    """The names "#" and "# of eggs" are not."""
    return bool(_OPENS_COMMENT.match(row[0])) and not (re.match("#$|# of ", row[0]) and any(row[1:]))


def _count(row: list[str]) -> int:
    return sum(map(bool, row))


def _at(row: list[str], k: int) -> str:
    return row[k] if k < len(row) else ""


def _size(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", cell) else None


@dataclass
class _Below:
    """The rows under a line, against which that line is judged."""

    columns: list[list[str]]
    numeric: list[int]  # the columns of numbers or dates

    @classmethod
    def of(cls, rows: Rows, line: int) -> "_Below":
        body = [row for at, row in rows.items() if at > line and row != rows[line] and not _is_comment(row)]
        # Among rows with values, a few with none may describe the columns or head another table.
        valued = [row for row in body if any(map(is_datum, row))]
        body = valued if len(valued) >= max(min(len(body) - 2, 0.8 * len(body)), 1) else body
        width = max(map(len, [rows[line], *body]))
        columns = [[row[k] for row in body if _at(row, k)] for k in range(width)]
        data = [(sum(map(is_datum, cells[:30])), sum(map(_is_word, cells[:30]))) for cells in columns]
        return cls(columns, [k for k, (values, words) in enumerate(data) if values >= max(words, 1)])

    def repeats(self, row: list[str], any_digits: bool = False) -> bool:
        """Whether a word of the row comes again in its column, as a label does and a name does not."""

        def key(cell: str) -> str:
            return re.sub(r"\d+", "0", cell) if any_digits else cell

        pairs = zip(row, self.columns, strict=False)
        return any(_is_word(cell) and key(cell) in map(key, column) for cell, column in pairs)

    def fits(self, row: list[str]) -> bool:
        """Whether the row has values, and no word, where the rows below have values."""
        cells = [_at(row, k) for k in self.numeric]
        return any(map(is_datum, cells)) and not any(map(_is_word, cells))

    def is_named_by(self, row: list[str]) -> bool:
        """Names may be numbers, as times are, if something else shows that the row is not data."""
        data = {k: row[k] for k in self.numeric if is_datum(_at(row, k))}
        n_words = sum(_is_word(_at(row, k)) for k in self.numeric)
        if not data:
            return n_words > 1 or not self.numeric or not self.repeats(row, any_digits=True)
        sizes = [size for size in map(_size, data.values()) if size is not None]
        are_adjacent = 1 < len(data) == max(data) - min(data) + 1
        in_order = are_adjacent and sizes in (sorted(set(sizes)), sorted(set(sizes), reverse=True))
        over_labels = any(
            _is_word(cell) and 0 < len(set(column)) <= len(column) / 2
            for cell, column in zip(row, self.columns, strict=False)
        )
        stands_out = any(self._stands_out(cell, self.columns[k]) for k, cell in data.items())
        counts_up = len(sizes) > 2 and sizes == [sizes[0] + k for k in range(len(sizes))]
        signs = (n_words > 0) + in_order + (stands_out or over_labels or counts_up or not row[0])
        return signs > 1 and not self.repeats(row) and not all(map(is_datum, row))

    @staticmethod
    def _stands_out(cell: str, column: list[str]) -> bool:
        """Whether it is a date over numbers, or lies further from them than their range."""
        size, sizes = _size(cell), [size for size in map(_size, column) if size is not None]
        if not sizes:
            return False
        low, high = min(sizes), max(sizes)
        if size is None:
            return bool(re.fullmatch(DATE, cell))
        return not 2 * low - high <= size <= 2 * high - low


def _first_candidate(rows: Rows) -> int:
    """The first row that fills most of the table's width."""
    counts = {line: _count(row) for line, row in rows.items() if not _is_comment(row)}
    if not counts:
        raise InputError("The file is empty. It needs a header and one row per observation.")
    width = statistics.median_high(sorted(counts.values())[len(counts) // 2 :])
    return next(line for line, count in counts.items() if count + (not rows[line][0]) / 2 > width / 2)


def _past_a_preamble(rows: Rows, first: int, after_gaps: Collection[int]) -> int:
    """A later row of names, if the rows above it are too narrow for it, or are set apart and are not data."""
    lines = [line for line, row in rows.items() if line >= first and not _is_comment(row)]
    for k, line in enumerate(lines[1:50], 1):
        row, above = rows[line], [rows[at] for at in lines[:k]]
        is_wider = all(_count(other) + (not other[0]) < _count(row) for other in above)
        # Lines about the table are neither wider nor more than its own.
        is_apart = line in after_gaps and k < len(lines) - k and _count(row) >= _count(above[-1])
        if not (is_wider or is_apart):
            continue
        below = _Below.of(rows, line)
        if any(map(below.fits, above[1:])) and (not is_wider or _count(above[-1]) > _count(above[0])):
            break
        is_names = all(_is_word(_at(row, k)) for k in below.numeric)
        is_names |= is_wider and not is_datum(row[0]) and below.is_named_by(row)
        came_before = any(_at(other, j) == row[j] for other in above for j in below.numeric if _at(row, j))
        is_new = not came_before and not below.repeats(row, any_digits=True)
        heads_data = any(below.fits(rows[at]) for at in lines[k + 1 : k + 3])
        if heads_data and is_names and is_new and not _is_units(row, below):
            return line
    return first


def _names_numbers(rows: Rows, line: int, wanted: set[str]) -> bool:
    """Whether the row has a name that the user gave, once, over a column of numbers."""
    if not (found := [k for k, cell in enumerate(rows[line]) if folded(cell) in wanted and _is_word(cell)]):
        return False
    below = _Below.of(rows, line)
    return any(k in below.numeric and rows[line][k] not in below.columns[k] for k in found)


def _find(rows: Rows, wanted: set[str], after_gaps: Collection[int]) -> int:
    line = _past_a_preamble(rows, _first_candidate(rows), after_gaps)
    if not wanted & set(map(folded, rows[line])):
        line = next((at for at in rows if _names_numbers(rows, at, wanted)), line)
    below = _Below.of(rows, line)
    if below.is_named_by(rows[line]):
        return line
    # Headings over replicates fill few cells, and NumPy writes its header as a comment.
    above = rows.get(line - 1, [""])
    if _count(above) > 1 and (len(above) == len(rows[line]) or not _is_comment(above)):
        return line - 1
    if len(above) == len(rows[line]) == 1 and re.fullmatch(r"# \w+", above[0]):
        return line - 1
    if wanted & set(map(folded, filter(_is_word, rows[line]))):
        return line
    raise InputError(
        f"The table seems to have no header: line {line} has {listed(list(filter(None, rows[line])), 5)}. "
        f"Add a row of names above it or, if those are the names, pass header={line} (--header)."
    )


def _is_units(row: list[str], below: _Below) -> bool:
    words = [cell for cell in row if cell and cell.lower() not in NO_NUMBER]
    over_numbers = any(_is_word(_at(row, k)) for k in below.numeric)
    return over_numbers and all(_UNIT.fullmatch(cell) and not is_datum(cell) for cell in words)


def _last_header_line(rows: Rows, line: int) -> int:
    """Past a row of units, or the questions and codes that a survey's export puts under the names."""
    last = line
    for at in [at for at in rows if at > line][:2]:
        row = rows[at]
        if any(map(is_datum, row)):
            break
        below = _Below.of(rows, at)
        repeats_a_name = any(cell and cell == name for cell, name in zip(row, rows[line], strict=False))
        is_survey = repeats_a_name or any(map(_SURVEY.fullmatch, row))
        is_survey = is_survey and not below.repeats(row) and row != rows[line]
        if is_survey or _is_units(row, below) or _RULE.fullmatch(" ".join(row)):
            last = at
    return last


def find_header(rows: Rows, header: int | None, reading: Reading) -> tuple[list[str], int]:
    """The names, and the last line before the data. ``rows`` are the first of the file."""
    after_gaps = {line for last, line in itertools.pairwise(rows) if not any(rows[last])}
    rows = {line: row for line, row in rows.items() if any(row)}
    if header is not None and header not in rows:
        raise InputError(f"header={header} must be a line that has names. The first line is 1.")
    line = header or _find(rows, set(map(folded, reading.named)), after_gaps)
    last = _last_header_line(rows, line)
    if above := [at for at in rows if at < line]:
        others = [rows[at] for at in above if not _is_comment(rows[at])]
        has_data = any(1 < _count(row) >= _count(rows[line]) or any(map(is_datum, row)) for row in others)
        tell = reading.warn if has_data and header is None else reading.notes.append
        tell(f"The header is on line {line}. Left out above it: {lines_named(above)}.")
    if under := [at for at in rows if line < at <= last]:
        reading.notes.append(f"Left out as units or descriptions of the columns: {lines_named(under)}.")
    names = [" ".join(name.split()) for name in rows[line]]
    if _is_comment(names) and names[0] not in reading.named:
        names[0] = names[0].removeprefix("# ")
    return names, last
