"""Reading a table from a file as people really save it.

Four rules hold throughout. Every cell that is not empty is in the table, or on a line that a note names.
A row is data unless it is proved not to be. Labels are text as it was typed. A stray cell among numbers is
pointed out.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.files import PathLike
from bayesresample.tables import sources
from bayesresample.tables.cells import Reading, folded, lines_named, listed, written
from bayesresample.tables.columns import read_column
from bayesresample.tables.delimited import read_delimited
from bayesresample.tables.labels import carry_down
from bayesresample.tables.rows import data_rows
from bayesresample.tables.typed import read_typed, typed_column, typed_format
from bayesresample.tables.wide import could_hold_values, lengthen

_ColumnReader = Callable[[pd.Series, Reading], pd.Series]


def read_table(
    path: PathLike | IO[Any],
    *,
    columns: Sequence[str] | None = None,
    labels: Sequence[str] = (),
    numbers: Sequence[str] = (),
    wide: str | Sequence[str] | None = None,
    names: tuple[str | None, str] = (None, "value"),
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    skip_lines: int | Sequence[int] = (),
    keep_lines: int | Sequence[int] = (),
    decimal: str | None = None,
    dayfirst: bool | None = None,
    na: Any = None,
    keep_case: bool = False,
    by_line: bool = False,
) -> pd.DataFrame:
    """Read a table from a text file, a workbook, or a Parquet, Feather, Stata, SPSS or SAS file.

    The separator, decimal mark, header row, dates and marks for missing are found from the file. Where
    it could be read in two ways, the error names the line and the option that settles it.

    Parameters
    ----------
    path
        A path, an open file, or ``"-"`` for standard input. The file may be compressed.
    columns
        The columns that matter. They are found whatever their case and spacing, and take this spelling.
        Slips of case among their labels are merged. Other columns are left as text where they are ambiguous.
    labels, numbers
        Columns that hold labels, such as groups and IDs, and columns that hold numbers. Labels are kept
        as they were typed, as categories in which 2 comes before 10.
    wide, names
        ``"time"`` or ``"group"`` for a table with a column per time or group, or a list of such columns.
        It is made long, with two new columns called ``names``, and ``row`` to pair by.
    sheet, encoding, header
        A workbook's sheet; an encoding other than UTF-8, UTF-16 and Windows-1252; the header's line.
    skip_lines, keep_lines
        Lines that are not data, and lines that are data though they look like summaries or footnotes.
    decimal, dayfirst, keep_case
        The decimal mark; the order of dates; and whether labels that differ only by case are different.
    na
        Further marks for missing. If it lists words, a label such as ``NA`` is missing only if it is listed.
    by_line
        Whether to label rows by their line in the file, rather than from 0.

    Returns
    -------
    DataFrame
        ``attrs["notes"]`` lists the lines that were left out and the cells that were changed. Notes about
        dropped or changed data are also given as a `ReliabilityWarning`.

    Examples
    --------
    >>> import io
    >>> table = read_table(io.StringIO("Trial 7\\n\\nDose;Gain\\nlow;1,5\\nhigh ;2,25"))
    >>> table.values.tolist()
    [['low', 1.5], ['high', 2.25]]
    >>> table.attrs["notes"]
    ['The header is on line 3. Left out above it: line 1.']
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal={decimal!r} must be "." or ",".')
    if isinstance(wide, str) and wide not in ("time", "group"):
        raise InputError(f'wide={wide!r} must be "time", "group" or a list of columns.')
    marks = None if na is None else [written(mark) for mark in _several(na)]
    labels, listed_wide = _several(labels), [] if isinstance(wide, str) else _several(wide)
    kept, numbers = [*_several(columns), *labels], [*_several(numbers), *listed_wide]
    reading = Reading(decimal, dayfirst, keep_case, marks, labels, numbers, [*kept, *numbers])
    table, read_one = _cells(path, sheet, encoding, header, _lines(skip_lines), _lines(keep_lines), reading)
    table, repeated = _named(table, reading.named)
    for name in repeated.values():
        if wide is None and (not columns or name in reading.named):
            raise InputError(
                f"Several columns are named {name!r}. Give each its own name, in one row. If the names are "
                "on another line, pass header= (--header)."
            )
    for name in (*labels, *numbers):
        if name not in (*table, *_several(columns), *listed_wide):
            raise InputError(f"{name!r} is not a column. The columns are {listed(table.columns)}.")
    if isinstance(wide, str):
        reading.wide = list(filter(could_hold_values, table.columns))
    table = _converted(
        table, read_one, [*reading.named, *reading.wide] if columns else table.columns, reading
    )
    if wide is not None:
        table = lengthen(table, wide, names, kept, repeated, reading)
    table = table.rename_axis(None) if by_line else table.reset_index(drop=True)
    table.attrs = {"notes": reading.notes}
    return table


def _several(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]


def _lines(given: Any) -> set[int]:
    if not all(isinstance(line, int | np.integer) and line > 0 for line in _several(given)):
        raise InputError(f"Lines are whole numbers from 1, unlike {given!r}.")
    return set(_several(given))


def _cells(
    path: Any,
    sheet: str | None,
    encoding: str | None,
    header: int | None,
    skip: set[int],
    keep: set[int],
    reading: Reading,
) -> tuple[pd.DataFrame, _ColumnReader]:
    """The rows of data, and the function that reads one of their columns."""
    stored, file = sources.content(path)
    raw = sources.unpacked(stored) if isinstance(stored, bytes) else stored
    if isinstance(raw, bytes) and (reader := typed_format(raw)):
        return _without_lines(read_typed(reader, raw, file, encoding, reading), skip, reading), typed_column
    if isinstance(raw, bytes) and raw.startswith(sources.WORKBOOKS):
        from bayesresample.tables.workbooks import read_workbook

        table = read_workbook(raw, sheet, header, skip, reading)
    else:
        data = sources.as_utf8(raw, encoding, reading)
        table = read_delimited(data, file if data is stored else None, header, skip, reading)
    table = _without_lines(table, skip, reading)
    return table if table.empty else data_rows(table, keep, reading), read_column


def _without_lines(table: pd.DataFrame, skip: set[int], reading: Reading) -> pd.DataFrame:
    if skip:
        reading.notes.append(f"Left out as asked: {lines_named(skip)}.")
    return table.drop(index=list(skip), errors="ignore") if skip else table


def _named(table: pd.DataFrame, wanted: Collection[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    """With a name of its own for each column, spelt as wanted. Also, the heading of each that repeats one."""
    if table.empty:
        raise InputError("The table is empty: it has a header, but no rows under it.")
    given = list(table.columns)
    for name in wanted:
        near = {own for own in given if own and folded(own) == folded(name)}
        if len(near) == 1 and not near & set(wanted):
            given = [name if own in near else own for own in given]
    names, repeated = dict[str, int](), {}
    for k, name in enumerate(given):
        if not name and table.iloc[:, k].isna().all():
            continue
        if name is None:
            raise InputError(
                f"Line {table.iloc[:, k].first_valid_index()} has more fields than the header. "
                "Put quotes around any cell that holds the separator, or name every column."
            )
        if name in names:
            repeated[f"{name} (column {k + 1})"] = name
        names[f"{name} (column {k + 1})" if name in names else name or f"column {k + 1}"] = k
    used = table if len(names) == len(given) else table.iloc[:, list(names.values())]
    return used.set_axis(list(names), axis=1), repeated


def _converted(
    table: pd.DataFrame, read_one: _ColumnReader, matter: Collection[str], reading: Reading
) -> pd.DataFrame:
    """A column that does not matter is not worth a question or a note."""
    lenient = replace(reading, keep_case=True, na=reading.na or [], is_quiet=True, notes=[])
    read = {}
    for name, column in table.items():
        try:
            read[name] = read_one(column, reading if name in matter else lenient)
        except InputError:
            if name in matter:
                raise
            read[name] = column.astype("str")
    return carry_down(pd.DataFrame(read, copy=False), reading.labels, reading)
