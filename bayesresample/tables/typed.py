"""Formats that store their columns' types: Parquet, Feather, Stata, SPSS and SAS."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables import columns, labels
from bayesresample.tables.cells import Reading, as_cells, folded, listed, written

# How each format starts, by the name of the function that reads it.
_STARTS = {
    "read_parquet": rb"PAR1[\x00-\x1f]",
    "read_feather": rb"ARROW1\0|FEA1\0",
    "read_dta": rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01",
    "read_sav": rb"\$FL[23]",
    "read_sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
    "read_xport": rb"HEADER RECORD\*{7}",
}


def typed_format(raw: bytes) -> str | None:
    return next((reader for reader, start in _STARTS.items() if re.match(start, raw)), None)


def _with_value_labels(column: pd.Series, meanings: Mapping[Any, str], reading: Reading) -> pd.Series:
    """Labels in the order of their codes, if each code has one. A scale with labelled ends stays numbers."""
    is_label, is_number, is_named = (
        folded(column.name) in map(folded, names)
        for names in (reading.labels, reading.numbers, reading.named)
    )
    codes = [code for code in sorted(column.dropna().unique()) if written(code) not in (reading.na or ())]
    found = {code: meanings.get(code, written(code)) for code in codes if is_label or code in meanings}
    if len(set(found.values())) == len(codes) and not is_number:
        return column.map(found).astype(pd.CategoricalDtype(list(found.values())))
    if found and (is_named or not reading.named):
        told = listed([f"{written(code)} is {meaning!r}" for code, meaning in found.items()])
        reading.warn(f"{column.name!r} was read as its codes, of which {told}. List missing ones in na=.")
    return column


def _statistical(reader: str, raw: bytes, file: Path | None, encoding: str | None, reading: Reading) -> Any:
    import pyreadstat

    table, about = getattr(pyreadstat, reader)(io.BytesIO(raw), encoding=encoding)
    meanings = about.variable_value_labels
    if reader == "read_sas7bdat" and file:
        # SAS keeps value labels in a catalogue beside the data.
        catalogues = [file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat")]
        if catalogue := next(filter(Path.is_file, catalogues), None):
            formats = pyreadstat.read_sas7bcat(catalogue, encoding=encoding)[1].value_labels
            meanings = {name: formats[own] for name, own in about.variable_to_label.items() if own in formats}
    for name, own in meanings.items():
        table[name] = _with_value_labels(table[name], own, reading)
    return table


def read_typed(
    reader: str, raw: bytes, file: Path | None, encoding: str | None, reading: Reading
) -> pd.DataFrame:
    """Its rows are counted from 1."""
    try:
        if reader in ("read_parquet", "read_feather"):
            table = getattr(pd, reader)(io.BytesIO(raw))
        else:
            table = _statistical(reader, raw, file, encoding, reading)
    except ImportError:
        raise InputError('This format needs an extra: pip install "bayesresample[formats]".') from None
    except (MemoryError, Warning):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        raise InputError(f"The file cannot be read ({error}). Save it again, or as CSV.") from None
    table = table.reset_index(drop=table.index.names == [None] and table.index.dtype.kind == "i")
    return table.rename(columns=str).set_axis(pd.RangeIndex(1, len(table) + 1))


def typed_column(column: pd.Series, reading: Reading) -> pd.Series:
    """The column keeps its type, unless it is declared to hold labels or numbers."""
    if column.dtype == "category":
        return column.cat.remove_categories(column.cat.categories.intersection(reading.na or []))
    kind = pd.api.types.infer_dtype(column)
    if kind == "string":
        column = column.astype("str").mask(column.isin(["", *(reading.na or ())]))
    if column.name in reading.labels:
        cells = as_cells(column.astype("category").cat.rename_categories(written))
        return labels.in_order(
            cells.cat.remove_categories(cells.cat.categories.intersection(reading.na or []))
        )
    if kind == "string" and column.name in reading.numbers:
        return columns.read_column(as_cells(column), reading)
    if kind in ("decimal", "floating") or (kind == "integer" and column.abs().max() < 2**53):
        return columns.read_column(column.astype(float), reading)
    return column
