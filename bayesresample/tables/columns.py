"""What a column holds: numbers, dates or labels. All of its cells decide, and no other column's."""

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables import labels, numbers
from bayesresample.tables.cells import (
    NO_NUMBER,
    Reading,
    distinct,
    first_with,
    matching,
    spread,
    uses,
    without,
)
from bayesresample.tables.dates import DATE, read_dates

_CODES = (-999, -9999)


def read_column(column: pd.Series, reading: Reading) -> pd.Series:
    """From cells of text, or from numbers that a parser has already read."""
    if column.dtype == "category":
        column = without(column, distinct(column).isin(reading.na or ()) | (uses(column) == 0))
        if column.name in reading.labels:
            return labels.in_order(labels.read_labels(column, reading))
        values = _values(column, reading)
        if values is None:
            cells = labels.read_labels(column, reading)
            return spread(cells, distinct(cells))
        column = values
    return _whole_if_possible(_without_codes(column, reading)) if column.dtype.kind in "fi" else column


def _values(column: pd.Series, reading: Reading) -> pd.Series | None:
    """The column as numbers or dates, or None if it holds labels."""
    cells = without(column, distinct(column).str.lower().isin(NO_NUMBER))
    texts = numbers.narrow(distinct(cells))
    if texts.empty and not distinct(column).isin(["-", "missing"]).any():
        return pd.Series(np.nan, cells.index, name=cells.name)
    if len(texts) and texts.str.lower().isin(["true", "false"]).all():
        return spread(cells, texts.str.lower().eq("true").astype(float))
    unit = numbers.first_unit(texts)
    is_measured = cells.name in reading.numbers or (len(texts) > labels.FEW_LABELS and unit.startswith(" "))
    unit = unit if unit and is_measured and numbers.are_numbers(texts.str.removesuffix(unit)).all() else ""
    is_number = numbers.are_numbers(texts.str.removesuffix(unit) if unit else texts)
    if is_number.any() and _holds_numbers(cells, is_number, reading):
        return _numbers(cells, unit, reading)
    if _are_most(cells, matching(texts, DATE).to_numpy()):
        dates = read_dates(cells, reading)
        if dates.notna().all():
            return spread(cells, dates)
        if cells.name in reading.named and dates.notna().mean() > 0.5:
            raise _stray(cells, dates.isna(), "dates")
    return None


def _are_most(cells: pd.Series, chosen: np.ndarray) -> bool:
    """Whether the chosen cells are most of the distinct ones, or fill most of the rows."""
    return bool(chosen.any()) and (chosen.mean() > 0.5 or np.average(chosen, weights=uses(cells)) >= 0.5)


def _holds_numbers(cells: pd.Series, is_number: np.ndarray, reading: Reading) -> bool:
    """Where numbers and words are mixed, the words are strays, or else all are labels."""
    declared = cells.name in reading.numbers
    if is_number.all():
        return declared or not _is_numbering(cells, reading)
    texts = distinct(cells)
    if not declared and not _are_most(cells, is_number | matching(texts, numbers.BOUND).to_numpy()):
        return False
    if cells.name in reading.named or not _are_alike(texts, uses(cells), is_number):
        raise _stray(cells, ~is_number, "numbers")
    reading.warn(
        f"{cells.name!r} was read as labels, because it has {first_with(cells, ~is_number)[2]} among its "
        "numbers. If that marks a missing value, list it in na=."
    )
    return False


def _are_alike(texts: pd.Series, counts: np.ndarray, is_number: np.ndarray) -> bool:
    """Whether words are labels like the whole numbers beside them, as in K, 1, 2, 3 or 136, 136A."""
    if not texts[is_number].str.isdigit().all():
        return False
    words = texts[~is_number]
    are_codes = matching(words, "[A-Za-z]*[0-9]+[-0-9A-Za-z]*").all()
    recur = np.median(counts[~is_number]) >= 3 and np.median(counts[is_number]) >= 3
    are_varied = len(words) > (3 if are_codes else max(labels.FEW_LABELS, is_number.sum() / 4))
    return are_varied or (recur and (are_codes or is_number.sum() <= labels.FEW_LABELS))


def _stray(cells: pd.Series, is_stray: np.ndarray, kind: str) -> InputError:
    text, line, where = first_with(cells, is_stray)
    header = f" If it names the columns, pass header={line}." * (
        line in cells.index[:10] and text[0].isalpha()
    )
    return InputError(
        f"{cells.name!r} holds {kind}, but has {where}. Correct it, or pass na={text!r} (--na) if it marks a "
        f"missing value, or labels={cells.name!r} (--labels) if the column holds labels. If the line is not "
        f"data, pass skip_lines={line} (--skip-lines).{header}"
    )


def _is_numbering(cells: pd.Series, reading: Reading) -> bool:
    """Whether the cells are labels that would lose something as numbers: 1 and 01, or 18 digits."""
    texts, is_workbook = distinct(cells), reading.true_numbers is not None
    if texts.str.isdigit().all():
        bare = texts.str.lstrip("0")
        is_long = bool((bare.str.len() > 15).any()) and texts.astype(float).max() >= 2**53
        is_padded = texts.str.match("0.").any()
        return is_long or (is_padded and (is_workbook or not bare.is_unique))
    if not matching(texts, numbers.DOTTED).all():
        return matching(texts, r"\([0-9]+\)|[0-9]+-").all()
    merged = texts.str.rstrip("0").duplicated(keep=False)
    if merged.any() and not is_workbook:
        text, _, where = first_with(cells, merged & texts.str.endswith("0"))
        raise InputError(
            f"{cells.name!r} has both {text.rstrip('0')!r} and {where}. If they are different labels, pass "
            f"labels={cells.name!r} (--labels). If they are one number, pass numbers={cells.name!r} "
            "(--numbers)."
        )
    return merged.any()


def _numbers(cells: pd.Series, unit: str, reading: Reading) -> pd.Series:
    values, texts = numbers.read_numbers(cells, reading, unit), numbers.narrow(distinct(cells))
    if unit or texts.str.contains("[^-+.,0-9eE]").any():
        symbols = numbers.symbols(texts) if not unit else pd.Series(unit.strip(), texts.index)
        usual = symbols[symbols != ""].mode().max()
        # 0.15 beside 12% could be 15%, whereas 6 beside $5 is surely $6.
        if (other := (symbols != usual) & (values != 0) & ((symbols != "") | (usual == "%"))).any():
            raise InputError(
                f"{cells.name!r} is in {usual}, but has {first_with(cells, other)[2]}. Use one unit."
            )
        if pd.notna(usual):
            reading.notes.append(f"{cells.name!r} is in {usual}.")
    return spread(cells, values)


def _without_codes(column: pd.Series, reading: Reading) -> pd.Series:
    """Numbers, less those that ``na`` lists. A lone -999 is asked about."""
    values = column.to_numpy()
    if reading.na is not None:
        listed = np.isin(values, pd.to_numeric(pd.Series(reading.na, dtype="str"), errors="coerce"))
        return column.mask(listed) if listed.any() else column
    lowest = np.fmin.reduce(values, initial=0)
    if lowest in _CODES and not ((values > lowest) & (values < lowest / 10)).any():
        raise InputError(
            f"{column.name!r} has {lowest:g} on line {column.idxmin()}, far from its other values. If that "
            f"marks a missing value, pass na={lowest:g} (--na={lowest:g}). If it is real, pass na=NA."
        )
    return column


def are_whole(values: np.ndarray) -> bool:
    return all((part == np.round(part)).all() for part in (values[:100], values))


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """So that blank rows, which make floats of a column, leave no trace."""
    is_whole = column.dtype.kind == "f" and are_whole(column.to_numpy()) and column.abs().max() < 2**53
    return column.astype("int64") if is_whole else column
