"""What a column holds: numbers, dates or labels. All of its cells decide, and no other column's."""

import re
from typing import Any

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

_CODES = (-99, -99.9, -99.99, -999, -999.9, -9999, -99999, 999, 9999, 99999)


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
    unit = unit if unit and is_measured and _are_most(cells, texts.str.endswith(unit).to_numpy()) else ""
    is_number = numbers.are_numbers(texts.str.removesuffix(unit))
    if _holds_numbers(cells, is_number, reading):
        return _numbers(cells, unit, reading)
    if _are_most(cells, matching(texts, DATE).to_numpy()):
        dates = read_dates(cells, reading)
        if dates.notna().all():
            return spread(cells, dates)
        if dates.notna().mean() > 0.5:
            _point_out(cells, dates.isna(), "dates", reading, may_be_labels=True)
    return None


def _are_most(cells: pd.Series, chosen: np.ndarray) -> bool:
    """Whether the chosen cells are several and half of the distinct ones, or fill half of the rows."""
    if not chosen.any():
        return False
    return bool(chosen.mean() >= 0.5 and chosen.sum() > 1) or np.average(chosen, weights=uses(cells)) >= 0.5


def _holds_numbers(cells: pd.Series, is_number: np.ndarray, reading: Reading) -> bool:
    """Where numbers and words are mixed, the words are strays, or else all are labels."""
    texts, declared = distinct(cells), cells.name in reading.numbers
    if len(texts) and is_number.all():
        return declared or not _is_numbering(cells, reading)
    if declared and (is_number.any() or matching(texts, "[<>]?[0-9].*").any()):
        _point_out(cells, ~is_number, "numbers", reading)
    if is_number.any() and _are_most(cells, is_number | matching(texts, numbers.BOUND).to_numpy()):
        _point_out(cells, ~is_number, "numbers", reading, _are_ids(texts, uses(cells), is_number))
    return False


def _are_ids(texts: pd.Series, counts: np.ndarray, is_number: np.ndarray) -> bool:
    """Whether the words are labels like the many whole numbers beside them, as 136A is beside 136."""
    if is_number.sum() <= labels.FEW_LABELS or not texts[is_number].str.isdigit().all():
        return False
    words = texts[~is_number]
    if not matching(words, "[A-Za-z]*[0-9]+[-0-9A-Za-z]*").all():
        return len(words) > max(labels.FEW_LABELS, is_number.sum() / 4)
    return len(words) > 3 or min(np.median(counts[~is_number]), np.median(counts[is_number])) >= 3


def _point_out(
    cells: pd.Series, is_stray: Any, kind: str, reading: Reading, may_be_labels: bool = False
) -> None:
    """Stop at stray cells, or only warn of them in a column that may well be labels and was not named."""
    text, line, where = first_with(cells, is_stray)
    if may_be_labels and cells.name not in (*reading.named, *reading.wide):
        reading.warn(
            f"{cells.name!r} was read as labels, because it has {where} among its {kind}. If that marks a "
            "missing value, list it in na=."
        )
        return
    advice = f"Correct it, or pass na={text!r} (--na) if it marks a missing value"
    if is_stray.all():
        raise InputError(
            f"{cells.name!r} must hold numbers, but has {where}. Write each as one plain number."
        )
    if re.fullmatch(f"{numbers.BOUND}|{numbers.NUMBER}[+]", text):
        advice = "Leaving out values past a limit with na= (--na) would bias the result. Give them numbers"
    advice += f", or pass labels={cells.name!r} (--labels) if the column holds labels."
    if uses(cells)[distinct(cells) == text][0] == 1:
        advice += f" If the line is not data, pass skip_lines={line} (--skip-lines)."
        advice += f" If it names the columns, pass header={line}." * (
            line in cells.index[:5] and text[0].isalpha()
        )
    raise InputError(f"{cells.name!r} holds {kind}, but has {where}. {advice}")


def _is_numbering(cells: pd.Series, reading: Reading) -> bool:
    """Whether the cells are labels that would lose something as numbers: 007, 1 and 01, or 18 digits."""
    texts, is_workbook = distinct(cells), reading.true_numbers is not None
    if texts.str.isdigit().all():
        bare = texts.str.lstrip("0")
        is_long = bool((bare.str.len() > 15).any()) and texts.astype(float).max() >= 2**53
        # Months and hours are padded to two digits.
        is_padded = texts.str.match("0." if is_workbook else "0..").any()
        return is_long or is_padded or not bare.is_unique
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
    """Numbers, less those that ``na`` lists. A code such as -999, far from the rest, is asked about."""
    if reading.na:
        column = column.mask(column.isin(pd.to_numeric(pd.Series(reading.na, dtype="str"), errors="coerce")))
    values = column.to_numpy()
    for end in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        if end in _CODES and not ((values / end > 0.1) & (values != end)).any() and column.nunique() > 1:
            doubt = (
                f"{column.name!r} has {end:g} on line {column.eq(end).idxmax()}, far from its other values. "
                f"If that marks a missing value, pass na={end:g} (--na={end:g})."
            )
            if reading.na is None:
                raise InputError(f"{doubt} If it is real, name the file's own mark, as in na=NA (--na NA).")
            reading.warn(doubt)
    return column


def are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _whole_if_possible(column: pd.Series) -> pd.Series:
    """So that blank rows, which make floats of a column, leave no trace."""
    is_whole = column.dtype.kind == "f" and are_whole(column.to_numpy()) and column.abs().max() < 2**53
    return column.astype("int64") if is_whole else column
