"""Rows under the header that are proved not to be data: comments, footnotes, headers and summaries."""

import contextlib
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import Reading, distinct, lines_named, matching, rows_with, spread, uses
from bayesresample.tables.header import COMMENT, is_datum
from bayesresample.tables.numbers import read_numbers

_FOOTNOTE = re.compile(
    rf"{COMMENT}|[*†]+ ?[a-z]|(sources?|notes?|fuente|nota|quelle) ?:|(generated|exported|end of) "
    r"|\(?\d+ (rows?|records?)\b",
    re.I,
)
_TOTAL = "(?:grand |sub-?)?totals?|totale|totales|sum|suma|summe|gesamt|合計"
_MEAN = "mean|average|avg|media|promedio|mittelwert|moyenne|平均"
_STATISTICS: dict[str, Callable[[np.ndarray], list[float]]] = {
    f"(?:.{{1,30}} )?(?:{_TOTAL})(?: .{{1,30}})?|overall|all": lambda x: [x.sum(), x.mean()],
    f"(?:.{{1,30}} )?(?:{_MEAN})(?: .{{1,30}})?": lambda x: [x.mean()],
    "median": lambda x: [np.median(x)],
    "s[.]?d|std|st[d.]* ?dev|standard deviation": lambda x: [x.std(ddof=1), x.std()],
    "s[.]?e[.]?m?|std[.]? ?err(?:or)?|standard error": lambda x: [x.std(ddof=1) / np.sqrt(len(x))],
    "var|variance": lambda x: [x.var(ddof=1), x.var()],
    "min|minimum": lambda x: [x.min()],
    "max|maximum": lambda x: [x.max()],
    "n|count": lambda x: [len(x)],
}
_SUMMARY = r"(?i:(?:{})[.:]?(?: ?\(.*\))?)"
_OTHERS = "|".join(names for names in _STATISTICS if _TOTAL not in names and _MEAN not in names)
# Unlike SD, Max or Total cholesterol, these are seldom the label of a row of data.
_SURE_SUMMARY = re.compile(f"(?:{_TOTAL}|{_MEAN}|median)[.:]?", re.I)


def names_a_summary(name: str) -> bool:
    """Whether a heading is Total, Mean or SD, say, and no more."""
    return bool(_SURE_SUMMARY.fullmatch(name) or re.fullmatch(_SUMMARY.format(_OTHERS), name))


def _text_columns(table: pd.DataFrame) -> list[pd.Series]:
    return [column for _, column in table.items() if column.dtype == "category"]


def _filled(table: pd.DataFrame, position: int) -> list[str]:
    return [str(cell) for cell in table.iloc[position] if pd.notna(cell)]


def _positions_with(cells: pd.Series, chosen: pd.Series) -> list[int]:
    return np.flatnonzero(rows_with(cells, chosen)).tolist() if chosen.any() else []


def _comments_and_headers(table: pd.DataFrame) -> list[int]:
    found = []
    if (first := table.iloc[:, 0]).dtype == "category":
        opened = _positions_with(first, distinct(first).str.match(COMMENT))
        found = [position for position in opened if not any(map(is_datum, _filled(table, position)[1:]))]
    named = [column for name, column in table.items() if name]
    if named and all(column.dtype == "category" for column in named):
        same = [rows_with(cells, distinct(cells).str.lower() == cells.name.lower()) for cells in named]
        found += np.flatnonzero(np.all(same, axis=0)).tolist()
    return found


def _footnotes(table: pd.DataFrame) -> list[int]:
    """Last rows without a value, from one that starts as a footnote does, or is a phrase set apart."""
    start = len(table)
    for position in range(len(table) - 1, max(len(table) - 100, 0), -1):
        row = _filled(table, position)
        opens = bool(row and _FOOTNOTE.match(row[0]))
        is_lone = len(row) == 1 < table.shape[1] and not is_datum(row[0])
        if not (is_lone or (opens and not any(map(is_datum, row[1:])))):
            break
        if opens or (" " in row[0] and table.index[position] > table.index[position - 1] + 1):
            start = position
    return list(range(start, len(table)))


def _numeric_columns(table: pd.DataFrame, reading: Reading) -> list[np.ndarray]:
    columns = [column.to_numpy() for _, column in table.items() if column.dtype.kind in "fi"]
    for cells in _text_columns(table):
        with contextlib.suppress(InputError):  # It is raised when the column is read, if that matters.
            if (values := read_numbers(cells, reading)).notna().any():
                columns.append(spread(cells, values).to_numpy())
    return columns


def _last_digit(typed: float) -> float:
    return 10.0 ** -next((k for k in range(12) if round(typed, k) == typed), 12)


def _agrees(typed: float, true: float) -> bool:
    return abs(typed - true) <= 0.5 * _last_digit(typed) + 1e-9 * abs(true)


@dataclass
class _Candidate:
    """A row that has a summary's label."""

    position: int
    label: str
    statistic: str
    adds_up: bool = False

    @property
    def is_sure(self) -> bool:
        return bool(_SURE_SUMMARY.fullmatch(self.label))

    @property
    def kind(self) -> tuple[str, bool]:
        return self.statistic, self.is_sure

    def summarises(self, columns: list[np.ndarray], rows: np.ndarray) -> bool:
        """Whether at least half of its numbers are its statistic of those rows."""
        agree = []
        for values in columns:
            if np.isfinite(typed := float(values[self.position])):
                x = values[rows][np.isfinite(values[rows])].astype(float)
                agree.append(len(x) > 1 and any(_agrees(typed, v) for v in _STATISTICS[self.statistic](x)))
        return any(agree) and 2 * sum(agree) >= len(agree)


def _candidates(table: pd.DataFrame) -> list[_Candidate]:
    patterns = {names: re.compile(_SUMMARY.format(names)) for names in _STATISTICS}
    found = dict[int, _Candidate]()
    for cells in _text_columns(table):
        texts = distinct(cells)
        if not (is_summary := matching(texts, _SUMMARY.format("|".join(_STATISTICS)))).any():
            continue
        # A summary needs two rows of data above it, so its label is on a third of the rows at most.
        is_summary &= uses(cells) <= len(table) / 3
        meant = {text: next(k for k in patterns if patterns[k].fullmatch(text)) for text in texts[is_summary]}
        positions = _positions_with(cells, is_summary)
        for position, label in zip(positions, cells.iloc[positions].tolist(), strict=True):
            found.setdefault(position, _Candidate(position, label, meant[label]))
    return [found[position] for position in sorted(found)]


def _check_arithmetic(candidates: list[_Candidate], columns: list[np.ndarray]) -> None:
    """Against the rows since the last summaries, or all the data above, or for a first row all below."""
    is_data = np.ones(len(columns[0]), dtype=bool)
    failures, start, last = Counter[tuple[str, bool]](), 0, -1
    for row in candidates:
        # A label that keeps failing is a group's, and need not be tried on its every row.
        if failures[row.kind] > 3 and row.position < len(is_data) - 12:
            continue
        since = start if last == row.position - 1 else last + 1
        spans = [(since, row.position), (0, row.position)] if row.position else [(1, len(is_data))]
        row.adds_up = any(row.summarises(columns, a + np.flatnonzero(is_data[a:b])) for a, b in spans)
        if row.adds_up:
            is_data[row.position], start, last = False, since, row.position
        else:
            failures[row.kind] += 1


def _summaries(table: pd.DataFrame, keep: Collection[int], reading: Reading) -> list[int]:
    """Rows with a summary's label and its arithmetic. One with only a part of that proof is asked about."""
    candidates = [row for row in _candidates(table) if table.index[row.position] not in keep]
    if not candidates or not (columns := _numeric_columns(table, reading)):
        return []
    _check_arithmetic(candidates, columns)
    occurs = Counter(row.label for row in candidates)
    adds_up = Counter(row.label for row in candidates if row.adds_up)
    # A label that recurs, and mostly without the arithmetic, is a group's.
    rows = [row for row in candidates if occurs[row.label] <= max(2 * adds_up[row.label], 1)]
    positions, fitting = {row.position for row in rows}, {row.position for row in rows if row.adds_up}
    last_of_data = next(position for position in range(len(table) - 1, -2, -1) if position not in positions)
    # One row may fit by chance. Proof is a Total or Mean that is last or has company, or a pattern of them.
    are_proved = max(adds_up.values(), default=0) > 2 or any(
        (row.is_sure and (row.position > last_of_data or row.position + 1 in fitting))
        or (row.position > last_of_data and len(fitting) > 1)
        for row in rows
        if row.adds_up
    )
    for row in rows:
        is_at_foot = row.position > last_of_data
        if row.adds_up:
            is_doubtful = not are_proved and (row.is_sure or is_at_foot)
        else:
            is_doubtful = (is_at_foot and row.is_sure) or (are_proved and row.position - 1 in fitting)
            is_doubtful |= are_proved and adds_up[row.label] > 0
        if is_doubtful:
            fit = "its numbers fit that" if row.adds_up else "its numbers do not fit the rows above"
            raise _doubt([table.index[row.position]], f"is labelled {row.label!r}, and {fit}")
    if not are_proved:
        return []
    if 0 < len(rest := table.index[max(fitting) + 1 :]) <= 3 and rest[0] not in keep:
        raise _doubt(list(rest), "follows the summaries")
    return sorted(fitting)


def _doubt(lines: list[int], reason: str) -> InputError:
    given, it = (lines[0], "it is") if len(lines) == 1 else (lines, "it and those below are")
    return InputError(
        f"Line {lines[0]} {reason}. If {it} not data, pass skip_lines={given} (--skip-lines). If {it} data, "
        f"pass keep_lines={given} (--keep-lines)."
    )


def _is_mean(columns: list[np.ndarray], position: int) -> bool:
    """Whether the row is the mean of those above, to more digits than one row in a thousand would be."""
    chance = 1.0
    for values in columns:
        typed, above = float(values[position]), values[:position][np.isfinite(values[:position])]
        if len(above) < 2 or not _agrees(typed, above.mean()):
            return False
        chance *= _last_digit(typed) / max(above.std(), _last_digit(typed))
    return chance < 1e-3


def _is_sum(columns: list[np.ndarray], position: int) -> bool:
    """Small counts add up by chance."""
    is_large = sum(x[position] for x in columns) > 20
    return is_large and all(np.isclose(np.nansum(x[:position]), x[position], rtol=1e-9) for x in columns)


def _check_unlabelled(table: pd.DataFrame, keep: Collection[int], reading: Reading) -> None:
    """Last rows of bare numbers are asked about if they start with a sum or a mean."""
    last = range(len(table) - 1, max(len(table) - 6, 3), -1)
    bare = list(itertools.takewhile(lambda position: all(map(is_datum, _filled(table, position))), last))
    columns = _numeric_columns(table, reading) if bare else []
    for position in reversed(bare):
        filled = [values for values in columns if np.isfinite(values[position])]
        for what, fits in (("sum", _is_sum), ("mean", _is_mean)):
            if table.index[position] not in keep and fits(filled, position):
                lines = table.index[position:].tolist()
                raise _doubt(lines, f"has no label, and is the {what} of the rows above")


def data_rows(table: pd.DataFrame, keep: Collection[int], reading: Reading) -> pd.DataFrame:
    """The table without the rows that are not data. The lines in ``keep`` are data."""
    for what, find in (
        ("comments or repeats of the header", _comments_and_headers),
        ("footnotes", _footnotes),
        ("summaries of other rows", lambda rest: _summaries(rest, keep, reading)),
    ):
        if lines := [line for line in table.index[find(table)] if line not in keep]:
            reading.warn(f"Left out as {what}: {lines_named(lines)}.")
            table = table.drop(index=lines)
    _check_unlabelled(table, keep, reading)
    return table
