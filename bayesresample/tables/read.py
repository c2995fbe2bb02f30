"""Reading a table from a file as people really save it."""

import csv
import io
import os
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError, ReliabilityWarning, warn
from bayesresample.tables import cells, layout
from bayesresample.tables.cells import Conventions
from bayesresample.tables.wide import lengthen

MOST_BYTES = 2**31
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: Any,
    *,
    columns: Sequence[str] | None = None,
    wide: str | Sequence[str] | None = None,
    names: tuple[str | None, str] = (None, "value"),
    sheet: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    na: Any = None,
    keep_case: bool = False,
    by_line: bool = False,
) -> pd.DataFrame:
    """Read a CSV, TSV or Excel file, a file object, or standard input (``"-"``).

    The separator, decimal mark, header row, dates and marks for missing are found from the file. Where
    it could be read in two ways, the error names the option that settles it. ``attrs["notes"]`` lists the
    rows that were left out and the labels that were merged.

    Parameters
    ----------
    columns
        The columns that matter. They are found whatever their case and spacing, and take this spelling.
        Other columns are left as text where they are ambiguous.
    wide, names
        ``"time"`` or ``"group"`` for a table with a column per time or group, or a list of such columns.
        It is made long, with two new columns called ``names``, and ``row`` to pair by.
    sheet, encoding, header
        A workbook's sheet; an encoding other than UTF-8, UTF-16 and Windows-1252; the header's line.
    decimal, dayfirst, na, keep_case
        The decimal mark; the order of dates; further marks for missing; and whether labels that differ
        only by case are different.
    by_line
        Whether to label rows by their line in the file, rather than from 0.

    Examples
    --------
    >>> import io
    >>> read_table(io.StringIO("Trial 7\\n\\nDose;Gain\\nlow;1,5\\nhigh ;2,25\\nTotal;3,75")).values.tolist()
    [['low', 1.5], ['high', 2.25]]
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal={decimal!r} must be "." or ",".')
    conventions = Conventions(
        decimal, dayfirst, keep_case, None if na is None else list(map(str, np.atleast_1d(na)))
    )
    raw = _content(path)
    if isinstance(raw, bytes) and raw.startswith(_WORKBOOKS):
        text, separator = _sheet_as_text(raw, sheet), "\t"
    else:
        text = _decoded(raw, encoding)
        separator = layout.find_separator(text)
    table = _parse(text, _source(path, raw, text), separator, header, conventions)
    wanted = [*(columns or ()), *(() if wide is None or isinstance(wide, str) else wide)]
    table = _respelt(table, wanted)
    table = _converted(
        _without_other_rows(table, conventions), wanted if wide is None and columns else None, conventions
    )
    if layout.ends_in_totals(table):
        conventions.notes.append(f"Line {table.index[-1]} is the total of the others, and was left out.")
        table = table.iloc[:-1]
    if wide is not None:
        table = lengthen(table, wide, names, columns or (), conventions)
    table = _with_integers(table if by_line else table.reset_index(drop=True))
    table.attrs["notes"] = [
        warn(note, ReliabilityWarning) if "merged" in note else note for note in conventions.notes
    ]
    return table


def _content(path: Any) -> bytes | str:
    if hasattr(path, "read") or path == "-":
        return (sys.stdin.buffer if path == "-" else path).read()
    try:
        if os.path.getsize(file := Path(path).expanduser()) > MOST_BYTES:
            raise InputError(
                f"{path} is past the limit of 2 GB. Read it with pandas, and pass the DataFrame."
            )
        return file.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _decoded(raw: bytes | str, encoding: str | None) -> str:
    if isinstance(raw, bytes) and encoding:
        try:
            raw = raw.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"The file cannot be read as encoding={encoding!r}: {error}.") from None
    elif isinstance(raw, bytes):
        import charset_normalizer

        found = charset_normalizer.from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if found is None:
            raise InputError(
                "The file is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding= (--encoding)."
            )
        raw = str(found)
    return raw.removeprefix("\ufeff").removesuffix("\x1a")


def _source(path: Any, raw: bytes | str, text: str) -> Any:
    """The text as pandas takes it: the file itself if that is the same, as it parses a file on all cores."""
    encoded = text.encode(errors="replace")
    if encoded == raw and isinstance(path, str | os.PathLike) and path != "-" and Path(path).is_file():
        return Path(path).absolute()
    return io.BytesIO(encoded)


def _sheet_as_text(raw: bytes, sheet: str | None) -> str:
    """The sheet that holds the table, in the form of a text file, which then gets the same clean-up."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). Save it again, or as CSV."
        ) from None
    tables = [
        name
        for name, rows in sheets.items()
        if sum(sum(cell != "" for cell in row) > 1 for row in rows[:50]) > 3
    ]
    if (sheet is None and len(tables) > 1) or (sheet is not None and sheet not in sheets):
        raise InputError(f"The workbook has the sheets {', '.join(sheets)}. Name one with sheet= (--sheet).")
    rows = sheets[sheet or (tables[0] if tables else max(sheets, key=lambda name: len(sheets[name])))]

    def written(cell: Any) -> Any:
        if not isinstance(cell, float):
            return cell
        if cell.is_integer():
            return int(cell)
        # A fourth decimal shows that the point of a true number does not group thousands.
        return f"{cell!r}0" if re.fullmatch(r"-?\d+\.\d{3}", repr(cell)) else cell

    out = io.StringIO()
    csv.writer(out, delimiter="\t").writerows(map(written, row) for row in rows)
    return out.getvalue()


def _column_kinds(by_column: list[list[str]], separator: str, conventions: Conventions) -> dict[int, str]:
    """From the first rows: the columns that must not be parsed as numbers.

    It settles the decimal mark too.
    """
    shown = set().union(*map(cells.decimal_marks, by_column))
    doubtful = [k for k, column in enumerate(by_column) if cells.could_be_grouped(column)]
    if conventions.decimal is None and len(shown) == 1:
        conventions.decimal = shown.pop()
    elif (
        conventions.decimal is None
        and separator != ";"
        and not any("," in cell for k in doubtful for cell in by_column[k])
    ):
        conventions.decimal = "."
    # Labels that recur are parsed as categories, which makes no string for each row.
    kinds = {k: "category" for k, column in enumerate(by_column) if cells.are_labels(column)}
    return kinds | dict.fromkeys(doubtful if conventions.decimal != "." else (), "str")


def _parse(
    text: str, source: Any, separator: str, header: int | None, conventions: Conventions
) -> pd.DataFrame:
    """The rows under the header, labelled by line. Columns that are plainly numbers arrive as numbers."""
    rows = layout.split_rows(text, separator)
    if header is not None and not 1 <= header <= len(rows):
        raise InputError(f"header={header} must be a line from 1 to {len(rows)}.")
    top = layout.find_header(rows) if header is None else header - 1
    start = top + 1 + (len(rows) > top + 1 and layout.is_units_row(rows[top + 1], rows[top + 2 :]))
    names, body = rows[top], rows[start:]
    lengths = [len(row) for row in body if any(row)]
    if (
        separator != ","
        and lengths
        and min(lengths) == len(names) + 1
        and all(row[-1] for row in body if any(row))
    ):
        names = ["", *names]  # As R writes a table with row names.
    width = max([len(names), *lengths])
    kinds = _column_kinds(
        [[row[k] for row in body if k < len(row)] for k in range(width)], separator, conventions
    )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            table = pd.read_csv(
                source,
                compression=None,
                sep=separator,
                names=range(width),
                index_col=False,
                skiprows=start,
                skip_blank_lines=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=cells.ALWAYS_MISSING + (conventions.na or []),
                decimal="," if conventions.decimal == "," and separator != "," else ".",
                dtype=kinds,
            )
    except pd.errors.ParserError as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(
            f"The rows do not fit the header ({cause}). Check for a stray separator or quote."
        ) from None
    table.index += start + 1
    for k in range(len(names), width):
        if (extra := table[k].notna() & (table[k] != "")).any():
            raise InputError(
                f"Line {extra.idxmax()} has more fields than the header. Put quotes around any cell with a "
                f"{separator!r}."
            )
    table = table[[k for k, name in enumerate(names) if name or table[k].notna().any()]]
    return table.set_axis([names[k] or f"column {k + 1}" for k in table.columns], axis=1)


def _folded(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def _respelt(table: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    if not table.columns.is_unique:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"Several columns are named {name!r}. Give each its own name.")
    near = {
        name: [own for own in table.columns if _folded(own) == _folded(name)]
        for name in wanted
        if name not in table
    }
    return table.rename(
        columns={own[0]: name for name, own in near.items() if len(own) == 1 and own[0] not in wanted}
    )


def _without_other_rows(table: pd.DataFrame, conventions: Conventions) -> pd.DataFrame:
    """Less totals, footnotes, comments and repeats of the header."""
    end = len(table) - layout.rows_after_the_data(table)
    dropped = list(table.iloc[end:].dropna(how="all").index)
    table = table.iloc[:end]
    if all(kind.kind == "O" for kind in table.dtypes):
        again = table.iloc[:, -1].astype("str").map(_folded, na_action="ignore") == _folded(table.columns[-1])
        again &= table.iloc[:, 0].astype("str").map(_folded, na_action="ignore") == _folded(table.columns[0])
        dropped = [*table.index[again], *dropped]
        table = table[~again]
    if table.dtypes.iloc[0].kind == "O" and table.iloc[:, -1].hasnans:
        comments = table.iloc[:, -1].isna() & table.iloc[:, 0].astype("str").str.startswith("# ")
        dropped = [*table.index[comments], *dropped]
        table = table[~comments]
    if dropped:
        conventions.notes.append(
            f"Lines that are not data were left out: {', '.join(map(str, sorted(dropped)[:10]))}."
        )
    return table


def _converted(table: pd.DataFrame, wanted: Sequence[str] | None, conventions: Conventions) -> pd.DataFrame:
    columns = {}
    for name, column in table.items():
        try:
            own = (
                conventions
                if wanted is None or name in wanted
                else Conventions(conventions.decimal, None, True, [])
            )
            if column.dtype.kind == "O":
                column = cells.convert(
                    name, column if column.dtype == "category" else column.astype("str"), own
                )
            if column.dtype.kind in "fi":
                cells.check_codes(name, column.to_numpy(), own)
        except InputError:
            if own is conventions:
                raise
        columns[name] = column.astype("str") if column.dtype == "category" else column
    table = pd.DataFrame(columns, copy=False)
    if all(
        column.hasnans for column in sorted(columns.values(), key=lambda column: column.dtype.kind == "O")
    ):
        table = table.dropna(how="all")
    if table.empty:
        raise InputError("The table is empty: it has a header, but no rows under it.")
    return table


def _with_integers(table: pd.DataFrame) -> pd.DataFrame:
    """So that blank rows, which make floats of a column, leave no trace."""

    def is_whole(values: np.ndarray) -> bool:
        return all(
            ((part == np.round(part)) & (np.abs(part) < 2**53)).all() for part in (values[:100], values)
        )

    whole = [
        name
        for name, column in table.items()
        if column.dtype.kind == "b" or (column.dtype.kind == "f" and is_whole(column.to_numpy()))
    ]
    return table.astype(dict.fromkeys(whole, "int64"))
