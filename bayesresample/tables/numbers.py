"""The spellings of numbers: decimal marks, grouped thousands, percentages, money and units."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import FULL_WIDTH, Reading, distinct, first_with, matching

_SIGN = "[-+\u2212]"
_SYMBOL = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺₪])"
_CODE = "(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|kr|zł)"


def _spelling(decimal: str, group: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (group == ",")
    plain = f"(?:[0-9]+(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    digits = f"(?:{plain}|(?:{grouped}{lakhs})(?:[{decimal}][0-9]*)?)"
    before, after = f"(?:{_SYMBOL} ?|{_CODE} )?", f"(?: ?(?:%|{_SYMBOL})| {_CODE})?"
    signed = f"{_SIGN}?{before}{digits}|{before}{_SIGN}{digits}|{before}{digits}-"
    return rf"(?:(?:{signed}|{before}\({before}{digits}{after}\)){after})"


_WITH = {".": _spelling(".", ","), ",": _spelling(",", ".")}
NUMBER = f"(?:{_WITH['.']}|{_WITH[',']})"
BOUND = f"(?:[<>≤≥]=? ?{NUMBER})"
# Numbering such as 1.9, 1.10, in which a last zero matters.
DOTTED = r"[0-9]+\.(?:0|[1-9][0-9]*)"
_INFINITE = "[-+]?(?i:inf|infinity)"
_WITH_UNIT = re.compile(f"{NUMBER}( ?[A-Za-zµμ°][^ ]*)")


def narrow(texts: pd.Series) -> pd.Series:
    """With full-width digits and signs as plain ones."""
    return texts if texts.str.isascii().all() else texts.str.translate(FULL_WIDTH)


def are_numbers(texts: pd.Series) -> np.ndarray:
    return matching(texts, f"{NUMBER}|{_INFINITE}").to_numpy()


def _fits(texts: pd.Series, true_numbers: Iterable[str] | None) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The cells that show a decimal point, a decimal comma, or a mark that could also group thousands."""
    marked = texts.str.contains("[.,]") & ~texts.isin(true_numbers or ())
    point, comma = (marked & matching(texts, _WITH[mark]) for mark in ".,")
    return point & ~comma, comma & ~point, point & comma


def file_decimal(columns: Iterable[pd.Series], separator: str, reading: Reading) -> str | None:
    """The decimal mark that the cells of some columns agree on, if any."""
    if reading.decimal:
        return reading.decimal
    texts = pd.concat(columns, ignore_index=True)
    point, comma, either = _fits(texts, reading.true_numbers)
    if comma.any():
        # Between commas, "1,2" is as likely to be a list of answers, and says nothing of other columns.
        return None if point.any() or separator == "," else ","
    return "." if point.any() or (separator != ";" and not texts[either].str.contains(",").any()) else None


def _decimal_commas(cells: pd.Series, texts: pd.Series, reading: Reading) -> pd.Series:
    """Which cells have a decimal comma. For one like 1.234, the user decides, or its column, or the file."""
    point, comma, either = _fits(texts, reading.true_numbers)
    if not either.any():
        return comma
    own = [mark for mark, shown in ((".", point), (",", comma)) if shown.any()]
    mark = reading.decimal or (own[0] if len(own) == 1 else None if own else reading.shown_decimal)
    # One slip, as in 1.234, 1.345, 1,5, must not multiply the rest by a thousand.
    if (
        own == [","]
        and not reading.decimal
        and texts[either].str.contains(".", regex=False).sum() > comma.sum()
    ):
        mark = None
    if mark is None:
        raise InputError(
            f"{cells.name!r} has {first_with(cells, either)[2]}, where the mark could be decimal or could "
            """group thousands. Pass decimal="." or decimal="," (--decimal)."""
        )
    return comma | (either & (mark == ","))


def read_numbers(cells: pd.Series, reading: Reading, unit: str = "") -> pd.Series:
    """The value of each distinct cell, or NaN if it is no number. ``unit`` may follow each."""
    every = narrow(distinct(cells)).str.removesuffix(unit)
    commas, texts = _decimal_commas(cells, every, reading), every[are_numbers(every)]
    digits = texts.str.replace("^[^0-9.,]*([0-9.,].*[0-9]|[0-9])[^0-9]*$", r"\1", regex=True)
    digits = digits.where(~commas, digits.str.replace(".", "").str.replace(",", "."))
    sizes = digits.str.replace("[, '\u2019]", "", regex=True).astype(float).abs()
    return sizes.mask(texts.str.contains("^[^0-9]*[-\u2212(]|-[^0-9]*$"), -sizes).reindex(every.index)


def first_unit(texts: pd.Series) -> str:
    """The unit, such as " kg", that follows the number in the first cell."""
    found = _WITH_UNIT.fullmatch(texts.iloc[0]) if len(texts) else None
    return found[1] if found and not re.fullmatch(NUMBER, found[0]) else ""


def symbols(texts: pd.Series) -> pd.Series:
    """The sign of per cent or of a currency in each number."""
    return texts.str.replace("[-+\u2212().,0-9 '\u2019]|[eE][-+]?[0-9]|(?i:inf(?:inity)?)", "", regex=True)
