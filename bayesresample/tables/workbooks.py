"""A sheet of a workbook, as a table of cells labelled by line."""

import io
import itertools
from collections.abc import Collection
from typing import Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from bayesresample.errors import InputError
from bayesresample.tables.cells import Reading, as_cells, distinct, listed, tidy, written
from bayesresample.tables.header import HEAD_ROWS, find_header
from bayesresample.tables.numbers import file_decimal


def _holds_table(sheet: CalamineSheet) -> bool:
    rows = sheet.to_python(nrows=50)
    with_numbers = sum(any(isinstance(cell, int | float) for cell in row) for row in rows)
    return with_numbers > 2 or sum(sum(cell != "" for cell in row) > 1 for row in rows) > 3


def _chosen_sheet(book: CalamineWorkbook, name: str | None, reading: Reading) -> str:
    """The one that is named, or the only one in view that holds a table."""
    visible = [own.name for own in book.sheets_metadata if own.visible == SheetVisibleEnum.Visible]
    if name is None:
        sheets = [book.get_sheet_by_name(own, load_merged_cells=False) for own in visible]
        tables = list(filter(_holds_table, sheets)) or sorted(sheets, key=lambda own: own.height)[-1:]
        name = tables[0].name if len(tables) == 1 else None
        if name and len(book.sheet_names) > 1:
            reading.notes.append(f"Of the sheets {listed(book.sheet_names)}, only {name} was read.")
    if name is None or name not in book.sheet_names:
        raise InputError(f"The workbook has the sheets {listed(visible)}. Name one with sheet= (--sheet).")
    return name


def read_workbook(
    raw: bytes, name: str | None, header: int | None, skip: Collection[int], reading: Reading
) -> pd.DataFrame:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        name = _chosen_sheet(book, name, reading)
        try:
            merged = (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).merged_cell_ranges
        except MergedCellsNotSupported:
            merged, sheet = [], book.get_sheet_by_name(name, load_merged_cells=False)
        values: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        raise InputError(
            f"The file is not a workbook that can be read ({error}). Save it again, or as CSV."
        ) from None
    reading.true_numbers = {written(cell) for row in values for cell in row if isinstance(cell, float)}
    rows = [[cell.value if isinstance(cell, CellError) else written(cell) for cell in row] for row in values]
    # A label in cells that are merged downwards belongs to each of their rows. A number is counted once.
    for (top, left), (bottom, _) in merged:
        if top < len(rows) and left < len(rows[top]) and rows[top][left] not in reading.true_numbers:
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    head = itertools.islice(enumerate(rows, 1), (header or 0) + HEAD_ROWS)
    names, last = find_header({k: list(map(tidy, row)) for k, row in head if k not in skip}, header, reading)
    table = pd.DataFrame(rows[last:], pd.RangeIndex(last + 1, len(rows) + 1, name="line"), dtype="str")
    if table.empty:
        return table
    table = pd.DataFrame({k: as_cells(column) for k, column in table.items()}).dropna(how="all")
    reading.shown_decimal = file_decimal([distinct(cells) for _, cells in table.items()], "\t", reading)
    return table.set_axis(names, axis=1)
